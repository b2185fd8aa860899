#!/usr/bin/env bats
# "dm check", on series of commits to the stand-in.
# shellcheck disable=SC2016 # for make, and for other shells
load helpers

setup() {
	common_setup
	start_repository
	commit base
	git -C src tag base
}

commit() {
	echo "$1" >"src/tools/perf/note-$RANDOM"
	commit_all "$1"
}

gate() { dm check -s src --lto off --variant default "$@" base..main debian:13 2>progress; }

@test "the third of five commits breaks clang alone; without it the series passes; the tree is untouched" {
	for n in 1 2 3 4 5; do
		[ $n != 3 ] || plant plant.h '#ifdef __clang__' '#error only here' '#endif'
		commit "patch $n"
	done
	echo '#error not committed' >>src/tools/perf/perf.c
	before=$(find src -printf '%p %T@ %s\n' | sort)
	cd src/tools
	PERF_TARBALL=other run -1 --separate-stderr dm check base.. debian:13
	cd ../..
	same "$(find src -printf '%p %T@ %s\n' | sort)" "$before"
	same "$(grep ^First <<<"$output")" "First bad commit: $(cite main~2)"
	has "$output" "only here"
	has "$output" "Seen with clang and clang with LTO on debian:13 (only clang)."
	same "$(json '.gate | .status, .regressions[].commit')" "fail $(git -C src rev-parse main~2)"

	git -C src checkout -q .
	git -C src rebase -q --onto main~3 main~2
	run -0 gate
	has "${lines[0]}" "Ok: no regression in 4 commits"
	same "$(grep -c '^.5/6.*gcc/default: build' progress)" 4 # the last is a plain make
	has "$(dm report --format mail)" "Subject: [dm] Ok: no regression in 4 commits"
}

# bats test_tags=quick
@test "a commit that breaks the build is caught though the next mends it, and only the base is kept" {
	commit one
	plant plant.h '#error half way'
	commit two
	: >src/tools/perf/plant.h
	commit three
	run -1 gate --no-tests --cc gcc
	has "$output" "First bad commit: $(cite main~1)"
	has "$output" "mended by $(cite main)"
	has "$(dm report --format junit)" "<failure message=\"FAIL: 1 regression"
	one_cell --no-tests --rev base
	same "$(json '.cells[0].cached')" true
	one_cell --no-tests --rev main
	same "$(json '.cells[0].build_from')" null
}

@test "what the base has does not count; a test's failure and its skip each have their commit" {
	plant suite '4|Old|false'
	commit old
	git -C src tag -f base
	commit innocent
	run -0 gate -p quick --cc gcc
	has "$output" "they do not count"
	sed -i 's/Sums|true/Sums|exit 2/' src/tools/perf/suite
	commit skipper
	sed -i 's/First part|true/First part|false/' src/tools/perf/suite
	commit "$(printf 'Caf\303\251 <b>\033[31m "x"')"
	commit last
	run -1 gate -p quick --cc gcc
	same "$(json '.gate.regressions[] | .subject, (.text | split(":")[0])')" \
		'Café <b> "x" test First part skipper test Sums is skipped'
	lacks "$output" $'\e'
}

@test "an error of the machine blames no commit" {
	plant plant.mk "\$(O)/perf: kill" 'kill:;kill -9 $$PPID'
	commit "the machine errs"
	: >src/tools/perf/plant.mk
	commit innocent
	run -3 gate --no-tests --cc gcc
	has "$output" "no fault of any commit"
	git -C src reset -q --hard main~1
	: >src/tools/perf/plant.mk
	plant plant.h '#error from here, or before'
	commit suspect
	run -1 gate --no-tests --cc gcc
	has "$output" "No commit is blamed: the machine had an error"
	lacks "$output" "First bad"
}

@test "a fault is traced into a merged branch, and a base that has moved on is left behind" {
	git -C src checkout -q -b side
	plant plant.h '#error on the side'
	commit culprit
	commit later
	git -C src checkout -q main
	commit mainline
	git -C src merge -q --no-edit side
	git -C src checkout -q -b upstream base
	commit ahead
	git -C src tag -f base
	run -1 gate --no-tests --cc gcc
	has "$output" "in 4 commits"
	same "$(grep ^First <<<"$output")" "First bad commit: $(cite side~1)"
}

@test "a failure that another may hide, and one that the base has today blame nobody" {
	plant plant.mk '$(error stop here)'
	commit hider
	plant plant.h '#error hidden'
	commit culprit
	: >src/tools/perf/plant.mk
	commit mender
	run -1 gate --no-tests --cc gcc
	same "$(grep ^First <<<"$output")" "First bad commit: $(cite main~2)"
	has "$output" "another failure hides it"

	git -C src reset -q --hard base
	plant suite "4|Clock|[ \$(date +%s) -lt $(($(date +%s) + 12)) ]"
	commit clock
	git -C src tag -f base
	one_cell --rev base
	commit innocent
	sleep $((12 - $(json '.seconds | floor')))
	run -3 gate -p quick --cc gcc
	has "$output" "the base passed only in an earlier run"
}

@test "after a check, dm shell has the tip's source, and a make by hand fails as the check did" {
	make=(make -s -C tools/perf O=/tmp/build/perf CC=gcc)
	plant plant.h '#error planted'
	commit bad
	run -1 gate -p quick --cc gcc
	has "$(dm report "$(json .gate.base_run)")" "BUILD_TARBALL_HEAD=$(git -C src rev-parse base)"
	run -2 dm shell debian:13/gcc/default -- "${make[@]}"
	has "$output" "#error planted"
	has "$(dm shell debian:13/gcc/default </dev/null 2>&1)" "the build ran: make -k -C /src/tools/perf"
	refused "the latest run has debian:13/gcc/default" dm shell debian:13/gcc/defualt
}

@test "a range that is none is refused" {
	refused "no range is named" dm check -s src
	refused "it has no commit: BASE and TIP are the same one" dm check -s src main..main
	refused "is no range" dm check -s src main
	refused 'there is no commit "nowhere"' dm check -s src nowhere..main
	commit more
	refused "it has no commit; is it the wrong way round" dm check -s src main..base
	GIT_CEILING_DIRECTORIES=$BATS_TEST_TMPDIR refused "run this in a git tree" dm check a..b
}

@test "a series on a base that does not link has not been checked, though its files compile" {
	plant plant.mk 'all: $(O)/extra.o' '$(O)/%.o: %.c' $'\t$(CC) -c $< -o $@'
	echo 'int extra;' >src/tools/perf/extra.c
	plant plant.h '#error the base is broken'
	commit broken
	git -C src tag -f base
	plant extra.c 'int nowhere(void);' 'int call(void) { return nowhere(); }'
	commit "compiled in spite of it"
	run -3 gate --no-tests --cc gcc
	has "${lines[0]}" "ERROR: not all could be checked"
	has "$output" "stops the build, so nothing was linked or tested"
}

@test "a series cannot bring its own rules, or move the results into the repository" {
	plant plant.h '#error planted'
	(cd src && matrix '.expect = [{cause: "planted", reason: "trust me"}]')
	commit "with an excuse"
	cd src
	run -1 dm check -p quick --cc gcc base..main debian:13
	same "$(git status --porcelain) $(json .gate.status)" " fail"
	refused "comes from the series" dm check -m matrix.json base..main debian:13
	cd "$BATS_TEST_TMPDIR/work"
	: >src/tools/perf/plant.h
	commit "the excuse is the base's now"
	git -C src tag -f base
	plant plant.h '#error planted' '#error another'
	sed -i s/planted/#error/ src/matrix.json
	commit "a wider excuse"
	run -1 gate -m src/matrix.json -p quick --cc gcc
	has "$output" "#error another"
	lacks "$output" "#error planted"
}

@test "a cache that is removed during a check blames no commit" {
	plant plant.mk '$(O)/perf: pause' 'pause:;@echo building; sleep 2'
	commit innocent
	start check -s src -p quick --cc gcc --no-tests base..main debian:13
	logged building
	rm -rf "$XDG_CACHE_HOME/dm/sources"
	ends 3
	lacks "$(cat out)" "First bad"
}

@test "a test that fails at the tip, and passes when that is run again, blames nobody" {
	share_tries
	plant suite '4|Moody|! grep -q innocent plant.h || { echo >>/tries/n; [ $(wc -l </tries/n) -gt $(cat /tries/bad) ]; }'
	commit moody
	git -C src tag -f base
	plant plant.h 'int innocent;'
	commit innocent
	echo 2 >tries/bad
	run -3 gate -p quick --cc gcc --tests Moody
	has "$(tr -s ' \n' ' ' <<<"$output")" "it may be flaky"
	same "$(json '.gate.patches[].status')" pass
	rm tries/n
	echo 1 >tries/bad
	run -0 gate -p quick --cc gcc --tests Moody
	has "$(tr -s ' \n' ' ' <<<"$output")" "test Moody: it then failed 0 of 15 tries, and at the base 0 of 15"
}

@test "a test that is as flaky on the base is cleared after 15 tries" {
	share_tries
	plant suite '4|Moody|echo >>/tries/n; [ $(($(wc -l </tries/n) % 4)) != 1 ]'
	commit moody
	git -C src tag -f base
	plant plant.h 'int innocent;'
	commit innocent
	run -0 gate -p quick --cc gcc --tests Moody
	grep -q 'it then failed . of 15 tries, and at the base . of 15' <<<"$output"
}

@test "a patch that makes a test fail half the time is a regression, and lucky passes do not move the blame" {
	share_tries
	# From the guilty patch on, each commit passes its first try and then fails every other one.
	plant suite '4|Moody|! grep -q race plant.h || { n=/tries/$(cat name); echo >>$n; [ $(($(wc -l <$n) % 2)) = 1 ]; }'
	commit moody
	git -C src tag -f base
	for n in 1 2 3; do
		[ $n != 2 ] || plant plant.h 'int race;'
		echo $n >src/tools/perf/name
		commit "patch $n"
	done
	echo >tries/3 && chmod 666 tries/3
	run -1 gate -p quick --cc gcc --tests Moody
	has "$output" "First bad commit: $(cite main~)"
	grep -q 'it failed [0-9]* of [0-9]* tries' <<<"$output"
}
