#!/usr/bin/env bats
# How "dm check" adds tests and cells for a change, and what it says was left out.
# shellcheck disable=SC2016 # for make, and for other shells
load helpers

# The stand-in gets a second object, whose functions its tests call by $CALL, and lists the scripts
# in tests/shell as tests. None of these is in the set "fast".
setup() {
	common_setup
	start_repository
	mkdir -p src/tools/perf/tests/shell
	plant sums.h '#define STEP 1' 'int call(const char *name);'
	plant sums.c '#include <string.h>' '#include "sums.h"' \
		'static int add(int a, int b)' '{' '	if (a < 0)' '		return -1;' '	return a + b;' '}' \
		'static int next(int a)' '{' '	return a + STEP;' '}' \
		'int call(const char *name)' '{' '	return strcmp(name, "add") ? next(1) != 2 : add(2, 2) != 4;' '}'
	plant plant.h 'int call(const char *name);' \
		'__attribute__((constructor)) static void start(void) { if (getenv("CALL")) exit(call(getenv("CALL"))); }' \
		'#define fopen(name, mode) popen("sh list", "r")'
	plant list 'cat suite; n=10' \
		'for f in tests/shell/*.sh; do [ ! -e $f ] || echo "$((n += 1))|$(sed -n "2s/^# //p" $f)|sh $f"; done'
	plant suite '4|Adds|CALL=add perf' '5|Counts|CALL=next perf' '6|Stay in fast: parse|true'
	plant plant.mk 'LIBS += $(O)/sums.o $(LDFLAGS)' '$(O)/perf: $(O)/sums.o $(O)/perf.o' '$(O)/sums.o: sums.h' \
		'$(O)/%.o: %.c' $'\t$(CC) $(FLAGS) -c $< -o $@'
	sed -i 's| perf.c | $(O)/perf.o |' src/tools/perf/Makefile
	script old.sh "An old script" true
	commit_all base
	git -C src tag base
}

# script FILE NAME COMMAND
script() { plant "tests/shell/$1" '#!/bin/sh' "# $2" "$3"; }

# change FILE SCRIPT SUBJECT
change() {
	sed -i "$2" "src/tools/perf/$1"
	commit_all "$3"
}

gate() { dm check -s src --cc gcc --lto off --variant default "$@" base..main debian:13 2>progress; }

tests_run() { json '.cells[0].tests[].name'; }

@test "the whole suite is run, and the lines that none ran are listed" {
	change sums.c 's/return -1/return -2/; s/a + b/b + a/' "Add the other way round"
	run -0 gate
	has "$(tests_run)" "Adds Counts Stay in fast: parse An old script"
	has "${lines[0]}" ", but no test ran 1 changed line"
	has "$output" "Tests ran 1 of 2 changed lines."
	has "$output" $'\n    tools/perf/sums.c:6'
	same "$(json '.gate.coverage | .changed, .run, .not_run[].line')" "2 1 6"

	git -C src reset -q --hard base
	change sums.c 's/a + b/b + a/' "Only what runs"
	run -0 gate
	lacks "${lines[0]}" but
	has "$(cat progress)" "line-counts: build Ok, cached" # the base's
	same "$(json '.gate.patches[].text')" "builds; its lines ran"

	change sums.c 's/if (a < 0)/if (a < 0 \&\& b < 0)/' "Ask for more"
	run -0 gate
	has "${lines[0]}" "but tests ran only a part of 1 changed line"
	same "$(json '.gate.coverage.partly_run[].line')" 5
	same "$(json '.gate.patches[].text')" "builds; its lines ran builds; its lines ran, some only in part"

	change sums.c 's/a + STEP/a - STEP/' "Count down"
	change sums.c '1i /* Sums. */' "Add a comment"
	run -1 gate
	same "$(json '.gate.regressions[] | .subject, (.text | split(":")[0])')" "Count down test Counts"
}

@test "a changed macro, and changed data, are tested too" {
	change sums.h 's/STEP 1/STEP 2/' "Take longer steps"
	run -1 gate
	has "$output" "First bad commit: $(cite main)"

	git -C src reset -q --hard base
	change list '$a # A comment.' "Change a script"
	run -0 gate
	has "$(json .gate.verdict)" "but it is not known whether tests use 1 changed file"
	same "$(json '.gate.patches[].text')" "builds; it is not known whether any test uses what it changes"
	change suite 's/Sums|true/Sums|false/' "Change data"
	run -1 gate
	has "$output" "First bad commit: $(cite main)"
}

@test "a series' own tests are run: one that fails or is removed is blamed, and one that skips is named" {
	script skips.sh "A script that skips" 'echo no such hardware, skipping; exit 2'
	commit_all "Add one that skips"
	run -0 gate
	has "${lines[0]}" "but it skipped 1 changed test"
	same "$(json '.gate.coverage.skipped_tests[].name')" "A script that skips"

	script fails.sh "A script that fails" false
	commit_all "Add one that fails"
	rm src/tools/perf/tests/shell/old.sh
	commit_all "Remove one"
	run -1 gate
	same "$(json '.gate.regressions[].subject')" "Add one that fails Remove one"
	same "$(json '.gate.patches[0].text')" "builds; not exercised: its test was skipped"
}

@test "a cell is added for what no other compiles, and what none at hand can is listed" {
	mkdir -p src/tools/perf/{Documentation,arch/s390}
	echo 'int s390;' >src/tools/perf/arch/s390/cpu.c
	plant tests/make 'make_extra := EXTRA=1' 'make_no_libelf := NO_LIBELF=1' 'make_doc := doc' \
		'make_install := install' 'run := make_extra make_no_libelf make_doc make_install' 'run_O := $(addsuffix _O,$(run))' 'test = true' 'test_O = true'
	plant Build 'perf-$(CONFIG_EXTRA) += extra.o'
	plant extra.c 'int extra;'
	plant Documentation/perf-sums.txt 'include::options.txt[]'
	plant Documentation/options.txt sound
	plant plant.mk 'ifdef EXTRA' 'all: $(O)/extra.o' endif 'doc:' $'\tgrep sound Documentation/options.txt >$(O)/page'
	plant plant.mk 'install:' $'\tcp suite $(O)/'
	plant sums.c '#ifndef HAVE_LIBELF' 'int without;' '#endif' '#ifdef NEVER' 'int never;' '#endif'
	commit_all "More files"
	git -C src tag -f base
	change extra.c '$a int this is not C;' "Break an option"
	change sums.c 's/int without;/#error without libelf/' "Break a branch"
	change Documentation/options.txt s/sound/damaged/ "Break a page"
	change plant.mk 's/cp suite/cp missing/' "Break an install rule"
	run -1 gate --no-tests
	same "$(json '[.gate.regressions[] | .subject + ": " + (.cells[0] | split("/")[2])] | unique[]')" \
		"Break a branch: make_no_libelf Break a page: make_doc Break an install rule: make_install Break an option: make_extra"
	same "$(json '.gate.coverage.not_compiled | length')" 0

	git -C src reset -q --hard base
	change arch/s390/cpu.c '$a int this is not C;' "Break another machine"
	change sums.c 's/int never;/neither is this/' "Break what is never on"
	echo 'int main;' >src/kernel.c
	commit_all "Change the kernel"
	run -0 gate --no-tests
	has "$(json .gate.verdict)" "nothing compiled the changes in 2 files, and it does not build or test 1 changed file"
	has "$output" $'tools/perf/arch/s390/cpu.c:2\n      That takes a cross image for s390.'
	has "$output" "tools/perf/sums.c:21"
}

@test "a commit that builds from scratch, but not over the base's output, is blamed" {
	plant plant.mk '$(O)/perf.h:' $'\techo "#define ONE 1" >$@' '$(O)/sums.o: $(O)/perf.h' 'FLAGS += -I$(O)'
	change sums.c '1i #include "perf.h"' "Generate a header"
	git -C src tag -f base
	change sums.c '$a int one = ONE;' Innocent
	sed -i s/ONE/UNIT/ src/tools/perf/sums.c
	change plant.mk s/ONE/UNIT/ "Rename, with no rule to make the header anew"
	change sums.c '$a int two;' Last
	run -1 gate --no-tests
	has "$output" "First bad commit: $(cite main~1)"
	has "$output" "UNIT"
	has "$output" "A build from scratch passes."
}

@test "a run that asks for coverage leaves a build for the gate to start from" {
	matrix '.profiles.quick.coverage = true'
	one_cell --rev base
	change sums.c 's/a + b/b + a/' "Add the other way round"
	run -0 gate
	has "$(cat progress)" "line-counts: build Ok, cached"
}

@test "a known fault does not hide which commit adds a failure, though that masks a part of it" {
	plant plant.mk 'all: known later' 'known:;@echo "k.c:1:1: error: known one"; false' \
		'later: page;@echo "k.c:2:1: error: known two"; false' 'page:;@echo "fatal: not a git repository"; grep -q sound page.txt'
	plant page.txt sound
	commit_all "Known faults"
	git -C src tag -f base
	matrix '.expect = [{cause: "error: known", reason: "it is old"}]'
	change sums.c '$a int more;' "Add to it"
	run -3 gate --no-tests
	has "$output" "Its build has only known failures with gcc on debian:13."
	change page.txt s/sound/damaged/ "Damage it"
	run -1 gate --no-tests
	has "$output" "First bad commit: $(cite main)"
	lacks "$output" "git repository"
}
