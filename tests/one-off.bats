#!/usr/bin/env bats
# One-off builds, repeated tests, crashes, and the distro's own perf.
# shellcheck disable=SC2016 # for make, and for other shells
load helpers

setup() { common_setup; }

CELL=debian:13/gcc/default

# fails_every N: the test Moody fails at each Nth try in one run of moody. With "! ", it passes then.
fails_every() {
	sed -i /Moody/d src/tools/perf/suite
	plant suite "4|Moody|echo try >>/tries/n; n=\$(wc -l </tries/n); ${2:-}[ \$((n % $1)) != 0 ] || { echo error in try \$n; false; }"
}

moody() {
	rm -f tries/n
	one_cell "$@"
}

@test "--make builds with its arguments, is rerun with them, and is compared only with its like" {
	plant plant.mk 'FLAGS += $(MORE)' '$(info more: $(MORE); other: $(OTHER))'
	plant plant.h '#ifdef BAD' '#error as asked' '#endif'
	one_cell --make "MORE='-DA -DB' OTHER=2"
	same "$(json '.cells[] | .name, (.tests | length)')" "debian:13/gcc/custom 4"
	has "$(dm log debian:13/gcc/custom)" "more: -DA -DB; other: 2"
	run -1 one_cell --make "MORE='-DA -DBAD'" --no-tests
	lacks "$output" Against
	again=$(sed -n 's/^ *rerun: //p' <<<"$output")
	run -1 eval "$again"
	has "$output" "1 old failure"
	same "$(one_cell -n --make A=1 --make B=2 --variant default | paste -sd ' ')" "$CELL debian:13/gcc/custom"
}

# bats test_tags=quick
@test "arguments of make in the wrong place or shape are refused, with the right one" {
	refused "use --make 'A=1 B=2'" one_cell A=1 B=2
	refused '"-g" is not NAME=VALUE' one_cell --make 'EXTRA_CFLAGS=-O0 -g'
	refused "use --cc" one_cell --make CC=clang
	refused "dm sets O itself" one_cell --make O=/tmp
	refused "--make" one_cell --make "A='1"
	refused "--make" one_cell --make ' '
	refused "from 1 to 1000" one_cell --repeat 0
	refused "no tests to repeat" one_cell --repeat 2 --no-tests
}

@test "--repeat counts every try, past the cache, and a test that goes from rarely to mostly failing is a regression" {
	share_tries
	fails_every 20
	moody --tests Moody,Sums
	run -1 moody --tests Moody,Sums --repeat 20
	has "$output" "Moody: failed 1 of 20 tries"
	has "$output" "Sums: failed 0 of 20 tries"
	has "$output" "--repeat 20"
	same "$(json '.cells[0].tests[] | .status, .passes, .failures, (.output | length)')" "pass 20 0 20 fail 19 1 20"
	has "$(dm report --format html)" "error in try 20"

	run -0 moody --tests Moody,Sums
	same "$(json '.cells[0].tests[] | has("cached_from")')" "true false"
	same "$(changes 0 .text)" "test Moody: flaky in 1 of 3 runs; it failed 1 of 22 tries"
	run -1 moody --tests Moody --repeat 20
	same "$(changes 0 .kind)" "old-failure|flaky"

	fails_every 5 '! '
	run -1 moody --tests Moody --repeat 20
	same "$(changes 1 'select(.regression) | .kind, .text')" \
		"fails-more-often|test Moody: it failed 2 of 42 tries before, and now 16 of 20"
	run -1 moody --tests Moody --repeat 20
	same "$(changes 0 .kind)" "old-failure|flaky"
	sed -i 's/^4|Moody|.*/4|Moody|true/' src/tools/perf/suite
	moody --tests Moody --repeat 20
	same "$(changes 0 .kind)" "mended|flaky"
	fails_every 5
	run -1 moody --tests Moody --repeat 5
	same "$(changes 1 .kind)" "new-failure|flaky"
}

@test "a test that crashes has a backtrace, and dm shell runs it as dm did, under a debugger" {
	printf 'static void fall_over(int *p) { *p = 1; }\nint main(void) { fall_over(0); }\n' >src/tools/perf/crash.c
	plant suite '4|Crashing|echo "in $PWD with $COLUMNS"; gcc -g crash.c -o crash && ./crash'
	run -1 one_cell
	has "$(dm log $CELL Crashing)" "crash(fall_over+0x"
	has "$(dm report --format html)" "crash(fall_over+0x"
	same "$(json '.cells[0].tests[-1] | .status, .failures')" "fail 1"

	run -0 dm shell $CELL --test crash
	has "$output" "in /tmp/perf-tests with 250"
	has "$output" "FAILED"
	run -0 dm shell $CELL --test 2.1 -- gdb -batch -ex 'break run_test' -ex run -ex backtrace --args
	has "$output" " in main"
	has "$(dm shell $CELL --test 1 -- strace -f -e trace=execve 2>&1)" '"true"'
	refused "could mean 2.1 (First part), 2.2 (Second part)" dm shell $CELL --test part
	refused 'has no "nothing"' dm shell $CELL --test nothing
	refused "needs a cell" dm shell debian:13 --test 1
}

@test "the variant packaged tests the distro's perf with no source, and no other cell can find that perf" {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || cannot_run "kernel.perf_event_paranoid is above 2"
	PERF_TARBALL=gone.tar run -0 dm --variant packaged --cc gcc --tests 'time utils,call-graph,data-symbol' debian:13
	has "$output" "tools build test for the distros' packages"
	has "$output" "perf $(json '.images[0].packages["linux-perf"]' | sed 's/-.*//'), of Debian"
	same "$(json '.cells[] | .name, .features.libelf, (.tests[], .checks[] | .status)')" \
		"debian:13/gcc/packaged true pass skip pass"
	has "$(dm shell debian:13/gcc/packaged --test 'time utils' 2>&1)" "Ok"
	run -1 dm shell debian:13 -- sh -c 'command -v perf || python3 -c "import perf"'

	one_cell --variant default,packaged --tests 'Sums,time utils'
	same "$(json '.cells[].tests[].name')" "Sums time utils"
}

@test "the gate builds each commit in a cell that compiles it, never in a packaged one" {
	start_repository
	commit_all Base
	plant plant.h '#error broken'
	commit_all Break
	sed -i '$d' src/tools/perf/plant.h
	commit_all Mend
	run -1 dm check -s src HEAD~2.. --variant packaged,no-libelf --cc gcc --no-tests debian:13
	has "$output" "First bad commit: $(cite HEAD~)"
	refused "not built from any commit" dm check -s src HEAD~2.. --variant packaged debian:13
}
