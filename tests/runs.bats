#!/usr/bin/env bats
# Reading stored runs at the terminal: "dm runs", labels, "dm log" and the pull request.
# shellcheck disable=SC2016 # for other shells
load helpers

setup() { common_setup; }

CELL=debian:13/gcc/default

@test "dm runs lists the runs with their verdicts, and a label stands for its latest run" {
	has "$(dm runs 2>&1)" "there is no run in"
	has "$(dm --cache=c --results elsewhere runs 2>&1)" "there is no run in elsewhere"
	one_cell --label old
	one_cell --label next
	next=$(json .id)
	sed -i 's/^1|Sums|true/1|Sums|exit 2/' src/tools/perf/suite
	plant plant.h 'char ballast[400] = { 1 };'
	one_cell --label next
	same "$(dm runs | tail -n +2 | tr -s ' ' | cut -d' ' -f2-4 | paste -sd '|')" "next 1 regression|next Ok 1/0/0/0|old Ok 1/0/0/0"
	has "$(dm runs --label NEXT | tail -1)" "$next"
	before=$(dm runs)
	rm "$HOME"/.local/state/dm/results/*/summary
	same "$(dm runs)" "$before"

	same "$(changes 1 .kind old Next)" "now-skipped|size"
	[[ $(changes 1 'select(.kind == "size") | .text' old next) =~ \(\+[1-9]\.[0-9]%\)$ ]]
	same "$(dm report next --format json | jq -r .id)" "$(json .id)"
	has "$(dm log --run old $CELL | head -1)" "3 pass"
	refused '"dm runs" lists them' dm diff old other
}

@test "dm log starts with what failed, pages on a terminal, and each printed command works when pasted" {
	plant suite '4|Broken|seq 3000; echo the error; false'
	run -1 one_cell --results 'my r' --cache c
	lacks "$output" " left"
	run -0 dm log --results 'my r' $CELL
	has "${lines[0]}" "$CELL is FAIL"
	has "${lines[1]}" "FAIL: Broken: the error"
	same "$(dm explain - <<<"$output")" "$(tail -n +4 <<<"$output" | dm explain -)"
	mkdir elsewhere
	has "$(cd elsewhere && eval "$(grep -oP 'output: \K.*(?= ===)' <<<"${lines[2]}")")" "the error"

	TERM=xterm PAGER='head -n 900 >paged' script -qec "dm log --results 'my r' $CELL" /dev/null >seen
	has "$(sed '/: build ===/q' paged)" "    the error"
	same "$(cat seen)" ""
	has "$(TERM=xterm PAGER=no-such-pager script -qec "dm log --results 'my r' $CELL" /dev/null)" "the error"

	plant plant.h '#error broken'
	run -1 one_cell --results 'my r' --cache c --tests Sums
	again=$(sed -n 's/^ *rerun: //p' <<<"$output")
	has "$(exits 1 eval "${lines[-1]#*See: }")" "#error broken"
	same "$(dm log --results 'my r' $CELL | dm explain -)" "Root cause: plant.h:2:2: error: #error broken"
	: >src/tools/perf/plant.h
	eval "$again"
	same "$(dm report --results 'my r' --format json | jq -r '.cells[0].tests[].name')" Sums
	[ ! -e "$HOME/.local/state/dm/results" ] && [ ! -e "$XDG_CACHE_HOME/dm/builds" ]
}

@test "a pull request's tests come from the runs of its source, and what was not run is said" {
	mkdir src/tools/perf/tests
	printf '%s\n' 'run := make_pure' 'run_O := make_pure_O' 'test = true' 'test_O = test -x $$TMP_O/perf' 'all: $(run)' \
		>src/tools/perf/tests/make
	one_cell --no-tests
	run -0 dm report --format pull-request
	has "$output" "'perf test' was not run on this source"
	has "$output" "build-test' was not run on this source"

	one_cell
	one_cell --make NO_LIBELF=1
	dm -s src -p build-test --variant make_pure debian:13
	run -0 dm report --format pull-request
	has "${lines[*]:0:6}" "'perf test': 3 passed, 0 failed and 1 was skipped."
	has "$(tr -s ' ' <<<"$output")" "debian:13 : Ok gcc"
	has "$(tr -s ' \n' ' ' <<<"$output")" "under Linux $(uname -r), with no"
	has "$(tr -s ' ' <<<"$output")" $'2: Group : 1/2 Ok\n 3: Last: of all : Ok'
	has "$(tr -s ' ' <<<"$output")" "make_pure : Ok"

	plant suite "4|$(printf 'Long name %.0s' {1..9})|echo failed: $(printf 'because %.0s' {1..20})at last; false"
	exits 1 one_cell
	run -0 dm report --format pull-request
	has "$output" "at last"
	same "$(awk 'length > 78 || /[0-9]{8}-[0-9]{6}/' <<<"$output")" ""

	plant plant.h '/* another source */'
	one_cell --no-tests
	has "$(dm report --format pull-request)" "'perf test' was not run on this source"
}

@test "a complete run's logs are compressed, and are read as they were" {
	plant plant.mk '$(shell seq 5000 >&2)'
	plant suite '4|Broken|seq 3000; echo the error; false'
	run -1 one_cell --results r --shard 1/1
	same "$(find r -name '*.log*' -printf '%f\n' | cut -d. -f2- | sort | xargs)" "build.log.zst test.log.zst"
	read -r offset bytes < <(dm report --results r --format json | jq -r '.cells[0].tests[-1].output[0] | "\(.offset) \(.bytes)"')
	has "$(zstdcat r/*/logs/*.test.log.zst | tail -c +$((offset + 1)) | head -c "$bytes")" $'3000\nthe error'
	has "$(cat dm.log/debian:13)" $'4999\n5000'
	has "$(cat r/*/report.html)" $'3000\nthe error'
	has "$(dm shell --results r $CELL </dev/null 2>&1)" "the build ran: "
	run -1 dm merge --results merged r/2*
	cp -R r plain
	zstd -qd --rm plain/*/logs/*.zst
	for results in r merged plain; do
		has "$(dm log --results $results $CELL)" $'4999\n5000'
		has "$(dm log --results $results $CELL Broken)" $'3000\nthe error'
		has "$(dm report --results $results --format junit)" $'3000\nthe error'
	done

	# A damaged log is named, and a step that is run again replaces it.
	truncate -s 100 r/*/logs/*.test.log.zst
	has "$(dm log --results r $CELL 2>&1 >/dev/null)" "test.log.zst: "
	sed -i '2,$d' r/*/journal.jsonl
	rm r/*/summary
	run -1 dm --resume --results r
	has "$(dm log --results r $CELL Broken)" $'3000\nthe error'
	has "$(dm log --results r $CELL)" $'4999\n5000'
}
