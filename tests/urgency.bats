#!/usr/bin/env bats
# How soon a failure is known: tests side by side, their order, the first error, and --fail-fast.
# shellcheck disable=SC2016 # for the container's shell
load helpers

setup() {
	common_setup
}

# suites COUNT COMMAND: the stand-in has that many tests, "Test 1" and so on, which run COMMAND.
suites() {
	seq "$1" | while read -r i; do echo "$i|Test $i|$2"; done >src/tools/perf/suite
}

# change NUMBER COMMAND
change() {
	sed -i "$1c$1|Test $1|$2" src/tools/perf/suite
}

statuses() {
	json '.cells[0].tests[].status'
}

# For each test that ran BEGAN, the time and its number, in the order of their starts.
starts() {
	dm log debian:13/gcc/default | awk '/^ *[0-9]+: Test/ { test = $1 + 0 } /^began/ { print $2, test }' | sort -n
}

BEGAN='echo began $(date +%s.%N)'

@test "suites run side by side, each container with its own files, and are stored in order" {
	suites 10 "$BEGAN; mkdir /tmp/mine && sleep 1 && rmdir /tmp/mine"
	one_cell -j 1
	same "$(json '.cells[0].tests[] | .id + .status + (.flaky | tostring)')" "$(echo {1..10}passfalse)"
	starts | awk '$1 - last < 1 { overlap = 1 } { last = $1 } END { exit !overlap }'
}

@test "a test that fails or hangs in company is tried again alone before it counts" {
	matrix '.test_timeout = 3'
	suites 10 true
	mkdir company
	chmod 777 company
	engine_with -v "$PWD/company:/company"
	change 10 'mkdir /company/ten || exit 0; exit 1'
	change 9 'mkdir /company/nine || exit 0; sleep 60'
	change 8 false
	run -1 one_cell -j 1
	same "$(json '.cells[0].tests[7:][] | .status, (.output | length)')" "fail 2 pass 2 pass 2"
}

@test "what failed last time starts first, and then the slowest" {
	suites 10 "$BEGAN"
	change 3 "$BEGAN; sleep 2"
	change 5 "$BEGAN; false"
	run -1 one_cell -j 1
	suites 10 "$BEGAN; sleep 1"
	one_cell -j 1
	same "$(starts | head -3 | grep -c ' [35]$')" 2
}

@test "the first error of a build from scratch is printed once, with its path from the top" {
	plant plant.h 'int typo = ;' 'int another = ;'
	exits 1 one_cell 2>errors
	same "$(grep -c '^tools/perf/plant.h:[0-9]*:12: error: .* (debian:13/gcc/default)$' errors)" 1
	matrix '.expect = [{cause: "expected expression", reason: "known"}]'
	one_cell 2>errors
	lacks "$(cat errors)" tools/perf/plant.h
}

@test "--fail-fast stops at a test that fails twice, and caches nothing as a whole suite" {
	suites 4 true
	share_tries
	change 1 'rm /tries/failed && exit 0; touch /tries/failed; exit 1'
	change 2 false
	run -1 one_cell --fail-fast
	same "$(statuses)" "pass fail skip skip"
	has "$(json '.cells[0].tests[3].reason')" "--fail-fast stopped"
	run -1 one_cell
	same "$(statuses)" "pass fail pass pass"
	matrix '.expect = [{test: "Test 2", reason: "known"}]'
	one_cell --fail-fast
	same "$(json '.cells[0].tests[2,3].status')" "pass pass"
}

@test "--fail-fast stops make and the other cells, and --resume runs those" {
	plant plant.mk 'ifeq ($(CC),gcc)' 'all: first second' 'first second:' $'\t@echo $@.c:1:1: error: bad; false' endif
	run -1 dm -s src -p quick --cc gcc,clang -j 1 --fail-fast debian:13
	same "$(json '.complete, (.cells[0].causes | length), .cells[].status')" "false 1 fail error"
	run -1 dm --resume
	same "$(json '.complete, .cells[].status')" "true fail pass"
}
