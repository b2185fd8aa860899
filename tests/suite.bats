#!/usr/bin/env bats
# How "perf test" is run and judged. tests/full/ plants the same faults in real perf.
# shellcheck disable=SC2016 # for the container's shell
load helpers

setup() {
	common_setup
	matrix '.test_timeout = 2'
}

verdicts() {
	json '.cells[0].tests[] | "\(.id)=\(.status)"'
}

# insert LINE...: before the last suite.
insert() {
	sed -i '/^3|/d' src/tools/perf/suite
	plant suite "$@" '3|Last|true'
}

# bats test_tags=quick
@test "every leaf is stored with its suite, status, reason and output" {
	one_cell
	same "$(verdicts)" "1=pass 2.1=pass 2.2=skip 3=pass"
	same "$(json '.cells[0].tests[2] | .suite, .name, .reason')" "Group Second part no such hardware, skipping"
	has "$(dm log debian:13/gcc/default 'last: of')" "the last one ran"
	lacks "$(dm log debian:13/gcc/default 2.2)" "the last one ran"
}

@test "tests are not root, have no network, cannot change the build, and are under seccomp" {
	insert '2.3|Walls|[ $(id -u) != 0 ] && [ "$(ls /sys/class/net)" = lo ] && ! touch /tmp/build/perf/x && touch here && grep "^Seccomp:.2" /proc/self/status'
	one_cell --network
	has "$(verdicts)" "2.3=pass"
	has "$(dm log debian:13/gcc/default)" "events: yes"
}

# bats test_tags=quick
@test "a failure fails the run though perf exits 0, and is plainly a test's" {
	insert '2.3|Sour, really|echo FAILED: 2 + 2 is 5; echo tidied; exit 1'
	run -1 one_cell
	has "$output" "Sour, really: FAILED: 2 + 2 is 5"
	has "$output" "test FAIL in debian:13/gcc/default"
	same "$(json '.cells[0] | .status, .build_status, (.tests[3].output | length)')" "fail pass 2"
	run -1 sh -c "$(sed -n 's/^ *rerun: //p' <<<"$output")"
	same "$(verdicts)" "2.3=fail"
}

@test "a test that fails and then passes is flaky, and both outputs are kept" {
	share_tries
	insert '2.3|Moody|if mkdir /tries/first; then echo first output; exit 1; fi; echo second output'
	run -0 one_cell
	has "$output" "(1 flaky)"
	same "$(json '.cells[0].tests[] | select(.flaky) | .name, .status')" "Moody pass"
	has "$(dm log debian:13/gcc/default moody)" "first output"
	has "$(dm log debian:13/gcc/default moody)" "second output"
}

@test "a retry finds nothing that the first try left" {
	insert '2.3|Here|! mkdir tried' '2.4|Home|! mkdir ~/tried' '2.5|Shared memory|! mkdir /dev/shm/tried' \
		'2.6|Work|! mkdir /tmp/work/tried'
	run -1 one_cell
	same "$(json '.cells[0].tests[3:7][] | .status, .failures')" "fail 2 fail 2 fail 2 fail 2"
}

@test "no retry forgives a crash or a sanitizer's report, unless known.json names it" {
	matrix '.test_timeout = 2 | .flaky = [{test: "Listed", tries: 4, reason: "moods"}]'
	share_tries
	insert '2.3|Dies|! mkdir /tries/a || kill -SEGV $$' '2.4|Listed|! mkdir /tries/b || kill -ABRT $$' \
		'2.5|Overflows|! mkdir /tries/c || { echo ERROR: AddressSanitizer: heap-buffer-overflow; false; }' \
		'2.6|perf annotate basic tests|! mkdir /tries/d || kill -SEGV $$'
	run -1 one_cell
	same "$(json '.cells[0].tests[3:7][] | .status, (.output | length)')" "fail 1 fail 1 fail 1 pass 2"
}

@test "a test that is known to be flaky gets more tries, and can still fail" {
	matrix '.flaky = [{test: "mood*", tries: 4, reason: "moods"}]'
	share_tries
	insert '2.3|Moody|echo >>/tries/a; [ $(wc -l </tries/a) = 4 ]' '2.4|Moodier|false'
	run -1 one_cell
	same "$(json '.cells[0].tests[3,4] | .status, .flaky, (.output | length)')" "pass true 4 fail false 4"
}

@test "a test that hangs, crashes or takes perf down fails alone" {
	insert '2.3|Hangs|echo waiting; sleep 600' '2.4|Crashes|kill -SEGV $$' \
		'2.5|Kills perf|kill -SEGV $PPID' '2.6|Stops perf|kill -STOP $PPID' \
		'2.7|Signals all|trap "" TERM; kill -TERM 0' '2.8|Innocent|true'
	run -1 one_cell
	same "$(verdicts)" "1=pass 2.1=pass 2.2=skip 2.3=fail 2.4=fail 2.5=fail 2.6=fail 2.7=fail 2.8=pass 3=pass"
	same "$(json '.cells[0].tests[3:7][] | .reason + ";"')" \
		"timed out after 2 s; crashed: Segmentation fault; perf crashed: Segmentation fault; timed out after 2 s;"
	has "$(dm log debian:13/gcc/default hangs)" waiting
}

@test "a perf that crashes outside any test is not Ok" {
	plant plant.h 'static void die(void) { if (!system("test -f crash-on && grep -aqe \"$(cat crash-on)\" /proc/$PPID/cmdline")) abort(); }' \
		'__attribute__((constructor)) static void arm(void) { atexit(die); }'
	echo list >src/tools/perf/crash-on
	run -1 one_cell
	has "$output" "perf test list crashed"
	echo 'test.1' >src/tools/perf/crash-on
	run -1 one_cell
	same "$(verdicts)" "1=fail 2.1=pass 2.2=skip 3=pass"
}

@test "when the step's time is up, the tests that are left are stored as not run" {
	insert '2.3|A|sleep 9' '2.4|B|sleep 9' '2.5|C|sleep 9' '2.6|D|sleep 9' '2.7|E|sleep 9'
	run -1 one_cell --timeout 4
	has "$output" "the test step timed out after 4 s"
	has "$(json '.cells[0].tests[-1] | .name, .status, .reason')" "Last skip not run"
}

@test "endless output is capped, and what a test prints is no verdict" {
	insert '2.3|Babbles|seq 200000; echo " 2.3: Babbles: no"; echo Ok; echo Babbles: Ok; exit 1'
	run -1 one_cell
	has "$(verdicts)" 2.3=fail
	has "$(dm log debian:13/gcc/default babbles)" "lines left out]"
	[ "$(dm log debian:13/gcc/default | wc -c)" -lt 400000 ]
}

@test "a suite that ran no test is never a pass" {
	run -3 one_cell --tests nothing-is-called-this
	has "$output" 'none has "nothing-is-called-this" in its name'
	lacks "$output" --resume
	run -0 one_cell --tests 'second part'
	has "$output" "every test and check was skipped"
	has "$output" "gcc/default: test Skip in"
	: >src/tools/perf/suite
	run -1 one_cell
	has "$output" "perf test ran no test"
	run -1 one_cell -p pre-merge --lto off --variant default
	has "$output" "perf test ran no test"
}

@test "a perf that cannot list its tests is run whole" {
	sed -i 's/"list"/"no list"/; s/argc < 3/argc < 2/; s/run_suite(argv\[argc - 1\])/run_suite(argc > 2 ? argv[2] : "")/' \
		src/tools/perf/perf.c
	insert '2.3|Sour|false'
	run -1 one_cell
	same "$(verdicts)" "1=pass 2.1=pass 2.2=skip 2.3=fail 3=pass"
}

@test "--tests takes parts of names, and the matrix can ask for more than a smoke test" {
	one_cell --tests 'SUM,first p'
	same "$(verdicts) $(json '.cells[0].checks | length')" "1=pass 2.1=pass 0"
	one_cell --tests group,data-symbol
	same "$(verdicts) $(json '.cells[0].checks[].name')" "2.1=pass 2.2=skip data-symbol"
	matrix '.variants["no-libelf"].tests = "all"'
	one_cell --variant no-libelf,no-libbpf
	same "$(json '.cells[].tests | length')" "4 0"
}

@test "a perf that crashes or gives up as it starts is not Ok, though no test is asked for" {
	plant plant.h '__attribute__((constructor)) static void die(void) { abort(); }'
	run -1 one_cell -p classic --variant no-libelf
	has "$output" "perf version crashed: Aborted"
	sed -i 's/abort()/exit(1)/' src/tools/perf/plant.h
	run -1 one_cell --no-tests
	has "$output" "perf version exited with status 1"
}

@test "a variant whose binary crashes in its smoke test fails" {
	plant plant.h '__attribute__((constructor)) static void die(int argc) { if (argc == 2) abort(); }'
	run -1 one_cell --variant no-libelf
	has "$output" "smoke: perf version crashed: Aborted"
}

@test "an expected failure is marked, hides no other, and is reported once it passes" {
	matrix '.expect = [{test: "sour", detail: "too sour", reason: "lemons"}]'
	insert '2.3|Sour|echo too sour; false'
	run -0 one_cell
	has "$output" "1 xfail"
	same "$(json '.cells[0] | .status, .expected, .tests[3].expected')" "fail true true"
	sed -i 's/too sour/too salty/' src/tools/perf/suite
	run -1 one_cell
	sed -i 's/; false//' src/tools/perf/suite
	run -0 one_cell
	has "$output" $'Expected to fail, but passed (mend the matrix\'s "expect"):\n    test sour (lemons)'
}

@test "a skip or a lost feature that a twin does not have is called out" {
	plant plant.h '#ifdef __clang__' '#define ZLIB "OFF"' '#endif'
	insert '2.3|Shy|perf version -v >list; grep "zlib.*on" list && exit; exit 2'
	run -0 dm -s src -p quick --variant default,no-libelf debian:13
	has "$output" 'test "Shy" passed in gcc/default but skipped'
	same "$(json '.notes[] | select(.kind | startswith("twin")) | .kind, .cells[]')" \
		"twin-skip debian:13/clang/default twin-feature debian:13/clang/default twin-feature debian:13/clang/no-libelf"
	lacks "$output" "libelf is on"
}

# datasym QUALIFIER NAME COMPILERS STATUS
datasym() {
	cat >src/tools/perf/plant.h <<-EOF
		static $1 struct { char first, unused[55], last; } $2 = { .unused = { 1 } };
		__attribute__((constructor)) static void touch(void)
		{
			while (getenv("SPIN"))
				$2.last += ++$2.first;
		}
	EOF
	exits "$4" dm -s src --variant default --cc "$3" --lto both --tests data-symbol debian:13
}

@test "data-symbol: whole, split by clang, renamed, gone, and absent" {
	echo '#define PERF_VERSION "6.15"' >src/PERF-VERSION-FILE
	datasym volatile workload_datasym_buf1 gcc,clang 0
	same "$(json '.cells[].checks[].status')" "pass pass pass pass"
	has "$(json '.cells[3].checks[].detail')" "workload_datasym_buf1 is 57 bytes in .data"
	datasym '' buf1 clang 1
	has "$(json '.cells[1].checks[].detail')" "split into buf1.0 and buf1.1 in .bss"
	datasym volatile another gcc 0
	has "$(json '.cells[0].checks[] | .status, .detail')" "skip this perf has no datasym workload"
	mkdir -p src/tools/perf/tests/workloads
	touch src/tools/perf/tests/workloads/datasym.c
	datasym volatile another gcc 1
	has "$(json '.cells[0].checks[] | .status, .detail')" "fail the variable is gone"
}

@test "the test that would never end is not run, in a source with that fault alone" {
	plant suite '4|perf all metrics test|true'
	mkdir -p src/tools/perf/tests/{shell,workloads}
	plant tests/shell/stat_all_metrics.sh 'perf test -w noploop 0.01'
	for call in atoi atof; do
		echo "$call(argv[0]);" >src/tools/perf/tests/workloads/noploop.c
		one_cell
		statuses+=("$(json '.cells[0].tests[-1] | .status, .reason[:7]')")
	done
	same "${statuses[*]}" "skip not run pass "
}

# exits_with STATUS PATTERN: perf does, whatever it has printed, if its arguments match.
exits_with() {
	printf '%s\n' '#include <unistd.h>' \
		"static void end(void) { if (!system(\"grep -aqe '$2' /proc/\$PPID/cmdline\")) _exit($1); }" \
		'__attribute__((constructor)) static void arm(void) { atexit(end); }' >src/tools/perf/plant.h
}

@test "a list or a suite that perf does not see through is not Ok" {
	exits_with 1 list
	run -1 one_cell
	has "$output" "perf test list exited with status 1"
	exits_with 143 list
	run -3 one_cell
	exits_with 1 test.1
	run -1 one_cell
	has "$output" "Sums: perf test exited with status 1, though it showed no failure"
	: >src/tools/perf/plant.h
	plant suite '4|Listed and never run|'
	run -3 one_cell
	has "$output" "perf lists it, but gave no result for it"
}

@test "many tries do not hide a fault that shows nine times in ten" {
	matrix '.flaky = [{test: "*often", tries: 50, reason: "a race"}]'
	share_tries
	insert '2.3|Passes often|echo >>/tries/a; [ $(($(wc -l </tries/a) % 3)) = 0 ]' \
		'2.4|Fails often|echo >>/tries/b; [ $(($(wc -l </tries/b) % 10)) = 0 ]'
	run -1 one_cell
	same "$(json '.cells[0].tests[3,4] | .status, .flaky')" "pass true fail false"
	has "$output" "it failed 45 of 50 tries"
}

@test "a word that names no test is said, in --tests and in a test set" {
	run -0 one_cell --tests 'sums,summs,!lost,!last'
	same "$(grep 'no test or check has' <<<"$output" | cut -d'"' -f2 | paste -sd ' ')" "summs lost"
	matrix '.test_sets.mine = ["Sums", "Frist part", "autofdo"] | .profiles.quick.tests = "mine"'
	for _ in first cached; do
		run -0 one_cell
		same "$(grep 'no test or check has' <<<"$output")" 'dm: no test or check has "Frist part" in its name'
	done
}
