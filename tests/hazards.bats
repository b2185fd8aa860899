#!/usr/bin/env bats
# Faults that fail no build and no test: races of the makefiles, "make clean", and a sanitizer's reports.
# shellcheck disable=SC2016 # make's "$"
load helpers

setup() { common_setup; }

modular() {
	rm -rf src
	cp -R "$TOP/tests/modular" src
}

races() { json '.cells[0].races | keys[]'; }

gate() { dm check -s src --cc gcc --lto off --variant default --no-tests base..main debian:13 2>progress; }

begin_series() {
	start_repository
	commit_all base
	git -C src tag base
}

@test "a read of a generated file that no rule orders is a race, even with one job, and after a replay" {
	modular
	echo 'objects += late.o' >>src/tools/perf/Build
	plant late.c '#include "table.h"'
	one_cell --no-tests -j 1
	same "$(json '.cells[0].races[]')" "a parallel build can make late.o while table.h, which it reads, is missing or half written"
	has "$(dm report)" "Races in the makefiles"
	plant late.c 'int edited;'
	one_cell --no-tests -j 1
	has "$(dm log debian:13/gcc/default)" "without make"
	same "$(races)" table.h
	plant Makefile '$(O)/late.o: | prepare' 'prepare: headers' 'headers: $(O)//table.h' '.PHONY: prepare headers'
	one_cell --no-tests -j 1
	same "$(json '.cells[0].races')" "{}"
}

# For <perf/api.h>, clang asks whether each -I folder has a folder "perf", and so finds the program.
@test "to ask what a file is, is no race; to run it is one, also in a command that is a hit" {
	modular
	mkdir src/tools/perf/second/perf
	plant second/perf/api.h 'int api;'
	plant module.c '#include <perf/api.h>'
	plant Makefile '.DEFAULT_GOAL = all' 'all: $(O)/perf $(O)/module.so' \
		'$(O)/module.so:' $'\t$(CC) -I$(O) -Isecond -c module.c -o $@'
	one_cell --no-tests -j 1 --cc clang
	same "$(json '.cells[].races')" "{}"
	plant Makefile 'all: $(O)/ran' '$(O)/ran:' $'\t$(O)/perf version >$@'
	for comment in first second; do
		plant Makefile "# $comment"
		one_cell --no-tests -j 1 --cc clang
		has "$(json '.cells[].races.perf')" "can make ran while perf"
	done
	same "$(made debian:13/clang/default)" ""
}

@test "rules order the commands of other makes too, and so do the lines of one rule" {
	modular
	plant sub.mk '$(O)/%.h:' $'\techo "int $*;" >$@' '$(O)/%.i:' $'\tcat $(O)/$*.h >$@'
	plant Makefile 'SUB = $(MAKE) -f sub.mk' '$(O)/perf: | lines shell ordered writer unordered' \
		'lines:' $'\t$(SUB) $(O)/a.h' $'\t$(SUB) $(O)/a.i' 'shell:' $'\t$(SUB) $(O)/b.h && $(SUB) $(O)/b.i' \
		'ordered: writer' $'\t$(SUB) $(O)/c.i' 'writer:' $'\t$(SUB) $(O)/c.h $(O)/d.h' 'unordered:' $'\t$(SUB) $(O)/d.i'
	one_cell --no-tests -j 1
	same "$(races)" d.h
	plant Makefile '.NOTPARALLEL:'
	one_cell --no-tests -j 1
	same "$(json '.cells[0].races')" "{}"
}

@test "the gate blames a new race, also for a header that would hide another, and not an old one" {
	modular
	echo 'objects += late.o' >>src/tools/perf/Build
	plant late.c '#include "table.h"'
	sed -i 's|-Ifirst -Isecond|-I$(CURDIR)/first -Isecond -I$(O)/include|' src/tools/perf/Makefile
	plant Makefile '$(O)/perf: | $(O)/include/value.h' '$(O)/include/value.h:' $'\tinstall -D -m 644 first/value.h $@'
	begin_series
	echo 'objects += later.o' >>src/tools/perf/Build
	plant later.c '#include "table.h"'
	commit_all "another reader"
	run -0 gate -j 1
	sed -i 's|^FLAGS = |&-I$(O)/include |' src/tools/perf/Makefile
	commit_all reorder
	plant left.c 'int later;'
	commit_all last
	run -1 gate -j 1
	same "$(json '.gate.regressions[] | .subject, .text')" \
		"reorder a parallel build can make left.o while include/value.h, which it reads, is missing or half written"
}

@test "an edit that reads a further generated file has make's rules looked at again" {
	modular
	echo 'objects += late.o' >>src/tools/perf/Build
	plant late.c 'int late;'
	one_cell --no-tests -j 1
	plant late.c '#include "table.h"'
	one_cell --no-tests -j 1
	same "$(changes 1 .kind)" new-hazard
}

@test "a race has the same name in a build in the tree" {
	modular
	mkdir -p src/tools/perf/tests
	printf '%s\n' 'run := make_pure' 'all: $(run) tarpkg' >src/tools/perf/tests/make
	sed -i '1i O ?= $(CURDIR)' src/tools/perf/Makefile
	echo 'objects += late.o' >>src/tools/perf/Build
	plant late.c '#include "table.h"'
	one_cell --no-tests -j 1 --variant default,tarpkg
	same "$(json '.cells[].races | keys[]')" "table.h table.h"
}

@test "when a makefile changes, the gate cleans a used and an empty output, and builds in the tree" {
	mkdir src/tools/perf/tests
	printf '%s\n' 'run := make_pure' 'all: $(run) tarpkg' >src/tools/perf/tests/make
	sed -i '1i O ?= .' src/tools/perf/Makefile
	plant plant.mk 'clean:' $'\trm -f $(O)/perf'
	begin_series
	plant plant.mk '# harmless'
	commit_all harmless
	run -0 gate
	has "$(json '.gate.coverage.added_cells[]')" "debian:13/gcc/tarpkg, for tools/perf/plant.mk"
	for fault in 's/rm -f/rm/' 's/rm -f/! ls/' '1i $(if $(filter .,$(O)),$(error only in the tree))'; do
		git -C src reset -q --hard base
		sed -i "$fault" src/tools/perf/plant.mk
		commit_all faulty
		run -1 gate
		same "$(json '.gate.regressions[].subject')" faulty
		[[ $fault == 1i* ]] || has "$output" 'CC=gcc clean'
	done
	has "$output" "only in the tree"
}

@test "a build that fails only for an expected warning keeps that verdict, and is tested without -Werror" {
	sed -i 's/-Werror/-Wall $(if $(filter 0,$(WERROR)),,-Werror)/' src/tools/perf/Makefile
	plant plant.h 'static int idle;'
	matrix '.expect = [{cause: ["idle", "all warnings"], reason: "it is known"}]'
	for _ in 1 2; do
		run -0 one_cell
		same "$(json '.cells[0] | .status, .build_status, .expected, .cached, .tests[0].status')" "fail fail true false pass"
	done
	has "$(json '.cells[0].causes[0].text')" "-Werror=unused-variable"
	has "$output" "built again with WERROR=0"
	has "$(dm report --format junit)" 'name="test step"'
	plant plant.mk 'FLAGS += $(if $(LTO),$(if $(NO_RUST),,-Wl,--require-defined=in_rust))'
	run -0 one_cell --lto on
	has "$output" "again with WERROR=0 NO_RUST=1"
	plant suite '4|Broken|false'
	run -1 one_cell
	has "$output" "builds: 0 pass, 0 skip, 0 fail, 1 xfail"
	plant plant.h 'void gone(void); void use(void) { gone(); }'
	run -1 one_cell
	has "$output" "undefined reference to"
	plant plant.h 'static int other;'
	run -1 one_cell
	lacks "$(dm log debian:13/gcc/default)" WERROR=0
}

@test "the suite runs under the sanitizers; an old leak fails no test, and a new one is a regression" {
	plant plant.h 'static void *volatile kept;' 'static void old_leak(void) { kept = malloc(1); kept = NULL; }' \
		'__attribute__((constructor)) static void start(void) { old_leak(); /* more */ }'
	sed -i 's/-O2/-O0/' src/tools/perf/Makefile
	plant suite '4|Version|perf version'
	one_cell --variant asan
	same "$(json '.cells[0].tests[-1] | .name, .status')" "Version pass"
	has "$(json '.cells[0].sanitizer_reports[]')" "leak in old_leak, start"
	sed -i '1i /* a line more */' src/tools/perf/plant.h
	one_cell --variant asan
	lacks "$(changes 0 .kind)" hazard
	sed -i 's|/\* more \*/|kept = malloc(2); kept = NULL;|' src/tools/perf/plant.h
	one_cell --variant asan
	has "$(changes 1 '.kind + " " + .text')" "new-hazard leak in start"
}
