#!/usr/bin/env bats
# The order of the gate's work, and what it gives to people: the reply, its mails and the page.
# shellcheck disable=SC2016 # for other shells
load helpers

NOISE='echo cannot find the test file /tmp/x$$'

# Patch 2 breaks a test, 3 breaks the build, 4 mends that, and 5 breaks clang's build.
setup_file() {
	BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR common_setup
	start_repository
	export GIT_AUTHOR_EMAIL=dm@example.org
	plant suite "4|It's piped|echo one step; $NOISE; echo another step; ! grep -q broken plant.h || { echo processing of SAMPLE went wrong; $NOISE; false; }" \
		'5|Records as root|echo no such hardware, skipping; exit 2'
	mkdir -p src/tools/perf/tests/shell
	plant tests/shell/plant_root.sh '#!/bin/sh' '# Records as root'
	commit_all base
	git -C src tag base
	plant plant.h '__attribute__((used)) static int unused(void)' '{' '	return 1;' '}'
	commit_all "Add a function"
	plant plant.h 'int broken;'
	commit_all "Break a test"
	plant plant.h 'int typo = ;'
	commit_all "Break the build"
	sed -i /typo/d src/tools/perf/plant.h
	commit_all "Mend it"
	plant plant.h '#ifdef __clang__' '#error only here' '#endif'
	commit_all "Break clang"
	git -C src format-patch -q -o "$PWD/mail" --cover-letter --thread --base=base base
	sed -i 's/\*\*\* SUBJECT HERE \*\*\*/perf plant: Five changes/' mail/0000*
	git -C src branch series
	git -C src reset -q --hard base
	cat mail/* | exits 1 dm check -s src --lto off --variant default --results r - debian:13 >reply 2>progress
}

setup() {
	isolate "$BATS_FILE_TMPDIR"
	export WRONG_STATUSES=$BATS_TEST_TMPDIR/wrong-statuses
	RUN=$(dirname r/*/patches)
}

report() { dm report "$RUN" --format "$1"; }

# first_line TEXT: its number in the gate's progress.
first_line() { grep -n -m1 -F -- "$1" progress | cut -d: -f1; }

# at REV COMMANDS: run them on this host, in a tree that has REV, with no dm.
at() {
	rm -rf "$BATS_TEST_TMPDIR/tree"
	git clone -q src "$BATS_TEST_TMPDIR/tree"
	git -C "$BATS_TEST_TMPDIR/tree" checkout -q "$(git -C src rev-parse "$1")"
	(cd "$BATS_TEST_TMPDIR/tree" && TMPDIR=$BATS_TEST_TMPDIR PATH=/usr/bin:/bin sh -ec "$2" 2>&1)
}

@test "the plan comes first, then the tip's failures, and the base is asked only about what did not pass" {
	has "$(head -1 progress)" "checking 5 patches of perf plant: Five changes, in 2 cells. The plan is to:"
	for text in 'error: only here' "test \"It's piped\" has failed a try" 'without the tests that the tip passed' \
		"bisecting 5 commits for: test It's piped" 'found in patch 2/5' 'to see which lines the tests run'; do
		first_line "$text"
	done >"$BATS_TEST_TMPDIR/order"
	same "$(sed 1d "$BATS_TEST_TMPDIR/order" | sort -n | xargs)" "$(sed 1d "$BATS_TEST_TMPDIR/order" | xargs)"
	[ "$(head -1 "$BATS_TEST_TMPDIR/order")" -lt "$(first_line 'without the tests')" ]
	same "$(wc -l <"$BATS_TEST_TMPDIR/order")" 6
	sed -n 's|^\[\([0-9]\)/6 \([0-9]*\):\([0-9]*\)\].*|\1 \2\3|p' progress | sort -c -n -k1,1 -k2,2
	same "$(grep -c '^\[[0-9]*/[0-9]*\]' progress)" 0
	same "$(dm report --results r "$(report json | jq -r .gate.base_run)" --format json |
		jq -r '[.cells[0].tests[] | select(.passes > 0) | .name] | join(", ")')" "First part, It's piped"
}

@test "each patch has a row, and the reply has none of dm's words" {
	same "$(report json | jq -r '.gate.patches[] | "\(.status) \(.text)"')" "pass builds; not exercised: no test was seen to run its 2 lines
fail breaks the test \"It's piped\"
fail breaks the build
pass builds
fail breaks the build (only clang)"
	has "$(cat reply)" $'  FAIL  2/5 Break a test\n          breaks the test'
	has "$(cat reply)" "Series: perf plant: Five changes"
	run -1 grep -iE '\bcells?\b|coverage map|\bdm |[0-9]{8}-[0-9]{6}' reply
	same "$(grep -v '^      ' reply | awk 'length > 78')" ""
}

@test "the reply quotes what a test did not print before, and the compiler's caret" {
	has "$(cat reply)" $'is this:\n\n      another step\n      processing of SAMPLE went wrong\n\n'
	lacks "$(cat reply)" "cannot find the test file"
	has "$(cat reply)" $'    7 | int typo = ;\n            |            ^'
}

@test "the reply counts the skipped tests, names those for the change, and says what the machine lacks" {
	has "$(tr -s ' \n' ' ' <reply)" "perf test was run: 3 passed, 1 failed and 2 were skipped."
	has "$(tr -s ' \n' ' ' <reply)" "no root"
	has "$(cat reply)" $'as root:\n    perf test -v \'Records as root\''
}

@test "the reply's commands give the same failure without dm, and do not on the patch before" {
	reproducer() { report json | jq -r --arg subject "$1" '.gate.regressions[] | select(.subject == $subject) | .reproducer'; }

	has "$(sed 's/^ *//' reply)" "$(reproducer "Break a test")"
	has "$(at series~3 "$(reproducer "Break a test")")" "FAILED!"
	lacks "$(at series~4 "$(reproducer "Break a test")")" "FAILED!"
	run -2 at series "$(reproducer "Break clang")"
	has "$output" "only here"
	at series~1 "$(reproducer "Break clang")"
}

@test "each bad patch gets a reply of its own, under that patch" {
	cd "$BATS_TEST_TMPDIR"
	export GIT_COMMITTER_EMAIL=me@example.org
	RUN=$BATS_FILE_TMPDIR/work/$RUN report mail >mbox
	mkdir split
	same "$(git mailsplit -osplit mbox)" 3
	for pair in 0001:0002 0002:0003 0003:0005; do
		same "$(sed -n 's/^In-Reply-To: //p' "split/${pair%:*}")" \
			"$(sed -n 's/^Message-ID: //Ip' "$BATS_FILE_TMPDIR/work/mail/${pair#*:}"*)"
		same "$(grep -c '^First bad' "split/${pair%:*}")" 1
	done
	has "$(cat split/0001)" "processing of SAMPLE"
	lacks "$(cat split/0003)" "piped"
	has "$(git send-email --dry-run --from=me@example.org --confirm=never split)" "Subject: Re: [PATCH 5/5] Break clang"
}

# panel ID: of the page, as text.
panel() { report html | xmllint --html --xpath "string(//*[@id='$1'])" - 2>/dev/null; }

@test "the page links each failure to its patch, and has a panel for a break that is mended" {
	same "$(report html | xmllint --html --xpath 'string(//li[@id="c0-0"]//a[starts-with(@href, "#p")])' - 2>/dev/null)" \
		'patch 2/5 ("Break a test")'
	same "$(report html | xmllint --html --xpath 'count(//main//ul[@class="bad"]//a[starts-with(@href, "#p")])' - 2>/dev/null)" 2
	has "$(panel p2)" 'Mended by patch 4/5'
	has "$(panel c0)" "int typo"
	has "$(panel c0)" "perf plant: Five changes"
	has "$(panel t0)" "perf did not buildin debian:13/clang/default"
}

@test "each command of a mailed series' page gives the same failure" {
	local commands

	mapfile -t commands < <(report html | sed -n 's|.*<pre class="command">\(dm .*\)</pre>.*|\1|p' |
		sed "s/&apos;/'/g; s/&quot;/\"/g")
	same "${#commands[@]}" 4
	for command in "${commands[@]}"; do
		if [[ $command == "dm log "* ]]; then
			run -0 sh -c "$command"
		else
			run -1 sh -c "$command"
		fi
		[[ $command == *gcc* ]] || has "$output" "only here"
		[[ $command != *gcc* ]] || has "$output" "It's piped"
	done
}
