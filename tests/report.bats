#!/usr/bin/env bats
# Reports of stored runs, and "dm explain" on the logs of real tools.
# shellcheck disable=SC2016 # literal backticks
load helpers

setup() { common_setup; }

@test "the JSON has every key of the contract" {
	one_cell
	dm report --format json | jq -e '
		def has_all($keys): $keys - keys == [];
		has_all(["format", "id", "complete", "seconds", "source", "images", "cells"]) and
		(.source | has_all(["name", "sha256", "head"])) and
		(.images[0] | has_all(["name", "id", "status", "seconds", "facts"])) and
		(.cells[0] | has_all(["name", "image", "compiler", "lto", "variant", "kernel", "status",
			"build_status", "reason", "expected", "seconds", "cached", "causes", "features"]) and
			(.tests[0] | has_all(["id", "suite", "name", "status", "reason", "flaky"])) and
			(.checks[0] | has_all(["name", "status", "detail"])))'
}

@test "a run is found by id or path, and needs no cache or engine" {
	refused "there is no run in" dm report
	one_cell --results r
	id=$(basename r/2*)
	one_cell --results r --cc clang
	rm -rf "$XDG_CACHE_HOME"
	export DM_ENGINE=nothing
	same "$(dm report "$id" --results r)" "$(dm report "r/$id")"
	has "$(dm report --results r)" "clang version"
	has "$(dm log --results r debian:13/gcc/default)" "gcc -O2"
	refused "has debian:13/clang/default" dm log --results r debian:13/gcc/none
	refused "choose from text, markdown, json" dm report --results r --format pdf
}

@test "a journal that was cut loses only its last step, which shows as not run" {
	one_cell --results r
	journal=$(echo r/*/journal.jsonl)
	truncate -s "$(($(head -1 "$journal" | wc -c) + 40))" "$journal"
	same "$(dm report --results r --format json | jq -c '[.complete, (.cells[0] | .build_status, .status)]')" \
		'[false,"pass","error"]'
}

@test "a stored run of each format opens whole, and stored shards merge" {
	cp -R "$TOP/tests/stored" .
	stored=$PWD/stored
	for name in format-1 format-2 gate; do
		dm report "$stored/$name" >table
		diff "$stored/$name.txt" table
	done
	has "$(dm report --format html "$stored/gate")" "New failures"
	run -1 --separate-stderr dm merge "$stored"/shard-{1,2}
	same "$(grep -v '^ 1 ' <<<"$output")" "$(grep -v '^ 1 ' "$stored/shards.txt")" # but for the wall time
}

@test "text from a log or a tarball stays text" {
	printf 'abc\e[31m\nSubject: other\n' >src/HEAD
	printf 'all:\n\t@printf "x.c:1:1: error: \\033[2J<b>|*a*\\140 \\377\\r\\n"; false\n' >src/tools/perf/Makefile
	run -1 one_cell
	lacks "$output$(dm log debian:13/gcc/default)" $'\e'
	same "$(grep -c ^Subject dm.log/summary)" 1
	same "$(json '.cells[0].reason')" 'x.c:1:1: error: <b>|*a*` �'
	has "$(dm report --format markdown)" '- x.c:1:1: error: &lt;b&gt;\|\*a\*\` �'
}

@test "dm log leaves out the middle of a long log, unless all is asked for" {
	plant suite '4|Talks|seq 6000'
	one_cell
	[ "$(dm log debian:13/gcc/default | wc -l)" -lt 300 ]
	run -0 sh -c "$(dm log debian:13/gcc/default | sed -n 's/.* for all of them: \(.*\) ===$/\1/p')"
	has "$output" $'\n3000\n'
}

@test "every command has help with examples" {
	has "$(dm --help)" "doctor"
	for command in run check report runs diff log shell explain images kernels profiles doctor gc merge worker; do
		has "$(dm $command --help)" "Examples:"
	done
}

# explains TEXT PLACE SCRIPT: SCRIPT runs in the image, from a Makefile, among other jobs' lines.
explains() {
	mkdir -p case
	printf '%s\n' "$3" >case/script
	printf 'all:\n\t@echo "  CC      /tmp/a.o"; sh ./script\n' >case/Makefile
	exits 2 dm shell -s case debian:13 -- sh -c 'cp -R /src /tmp/c && make -C /tmp/c 2>&1' >log
	sed 's/$/\r\n  CC      \/tmp\/other.o\r/' log >mixed
	tr '\n' '\r' <log | sed 's/: /:\xc2\xa0/g' >pasted
	for file in pasted mixed log; do
		dm explain --format json $file >answer
		has "$(jq -r '.causes[0].text' answer)" "$1"
		same "$(jq -r '.causes[0] | "\(.file):\(.line)"' answer)" "$2"
	done
}

@test "explain knows compilers and assemblers" {
	explains "unused variable" x.c:2 'printf "int f(void) {\nint u; return 0; }" >x.c; gcc -Wall -Werror -fdiagnostics-color -c x.c'
	explains "'no.h' file not found" x.c:1 'echo "#include <no.h>" >x.c; clang -c x.c'
	explains "unrecognized command-line option" null:null 'gcc -fnonsense -c x.c'
	explains "no such instruction" x.s:1 'echo frob >x.s; gcc -c x.s'
	explains "internal compiler error: Segmentation" null:null 'echo "kill -SEGV \$\$" >w; touch x.c; gcc -wrapper sh,w -c x.c'
	explains "frontend command failed" null:null 'echo "#pragma clang __debug crash" >x.c; clang -c x.c'
	explains "#error No space left on device" x.c:1 'echo "#error No space left on device" >x.c; gcc -c x.c'
	same "$(jq .machine_error answer)" false
}

@test "explain knows GNU ld and lld" {
	program='echo "int gone(void); int main(void) { return gone() + gone(); }" >x.c'
	explains "undefined reference to \`gone'" null:null "$program; gcc x.c"
	same "$(jq '.causes | length' answer)" 1
	explains "undefined symbol: gone" x.c:1 "$program; clang -g -fuse-ld=lld x.c"
	explains "cannot find -lnone" null:null "$program; gcc x.c -lnone"
	explains "multiple definition of \`main'" null:null "$program; gcc -r x.c x.c"
}

@test "explain knows make, Python, bison, flex, CMake and missing tools" {
	explains "*** no libfoo.  Stop." m:1 'echo "\$(error no libfoo)" >m; make -f m'
	explains "No rule to make target 'b'" null:null 'echo "a: b" >m; make -k -f m'
	explains "JSONDecodeError: Expecting value" /tmp/c/x.py:2 'printf "import json\njson.loads(\"\")" >x.py; python3 x.py'
	explains "SyntaxError" /tmp/c/x.py:1 'echo "def (" >x.py; python3 x.py'
	explains "is used, but is not defined" x.y:2 'printf "%%%%\na: b;\n" >x.y; bison x.y'
	explains "undefined definition {no}" x.l:2 'printf "%%%%\n{no} ;\n" >x.l; flex x.l'
	explains "no good" CMakeLists.txt:2 'printf "project(p NONE)\nmessage(FATAL_ERROR \"no good\")" >CMakeLists.txt; cmake -Wno-dev .'
	explains "frob: not found" null:null 'frob'
}

@test "explain knows shellcheck" {
	printf '#!/bin/sh\necho "${a[0]}"\n' >x.sh
	for format in tty gcc; do
		shellcheck -f $format x.sh >log || true
		same "$(dm explain --format json - <log | jq -r '.causes[0] | "\(.file):\(.line) \(.text | test("SC[0-9]+"))"')" "x.sh:2 true"
	done
}

@test "explain passes over feature probes and harmless noise" {
	explains "#error real" x.c:1 'echo "#include <no.h>" >test-libfoo.c; gcc -c test-libfoo.c; frob
		echo "#error real" >x.c; gcc -c x.c'
	same "$(jq '.causes | length' answer)" 1
	has "$(dm explain /dev/null)" "No cause"
	refused "none: No such file" dm explain none
}

@test "dm log takes a suite's number or name, and the grid says that a check failed beside tests that passed" {
	one_cell
	for suite in 2 Group; do
		same "$(dm log debian:13/gcc/default $suite | sed -n 's/^=== \([0-9.]*\):.*/\1/p' | xargs)" "2.1 2.2"
	done
	journal=$(echo "$HOME"/.local/state/dm/results/2*/journal.jsonl)
	jq -c '(select(.record.checks[0]) | .record.checks[0].status) = "fail"' "$journal" >edited
	cp edited "$journal"
	has "$(dm report)" "FAIL 3/1/0, check"
}
