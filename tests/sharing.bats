#!/usr/bin/env bats
# Cells that take files from each other's builds. The variant "other" lacks the macro HAVE_EXTRA.
# shellcheck disable=SC2016 # make's "$"
load helpers
load hosts

setup() {
	common_setup
	rm -rf src
	cp -R "$TOP/tests/modular" src
	matrix '.variants.other = {make: "NO_EXTRA=1"} | .profiles.audited = {clean: true, unattended: true, tests: "none", variant: ["default", "other"]}'
	sed -i 's|$(CC) $(FLAGS)|$(CC) -Wp,-MD,$@.d $(if $(NO_EXTRA),,-DHAVE_EXTRA) $(FLAGS)|' src/tools/perf/Makefile
}

teardown() { stop_hosts; }

# both OPTION...: build both variants.
both() {
	one_cell --no-tests --variant default,other "$@" >table 2>&1
}

# How many commands "other" took from a donor.
taken() {
	dm log "${1:-debian:13/gcc/other}" | sed -n 's/^=== dm: \([0-9]*\) commands took.*/\1/p' | grep . || echo 0
}

says() {
	dm shell "debian:13/gcc/$1" -- perf | sed 's/.*: //'
}

# generate RECIPE: what the command prints becomes the second number that the program says.
generate() {
	sed -i '/@echo GEN/d' src/tools/perf/Makefile
	plant Makefile '$(O)/table.h:' $'\t@echo GEN; echo "#define TABLE $$('"$1"')" >$@'
}

@test "a variant takes the objects that never name its macros, and gives the binary of a clean build" {
	local sum=(dm shell debian:13/gcc/other -- sha256sum /tmp/build/perf/perf) shared

	plant first/value.h '#ifndef HAVE_EXTRA' '#undef VALUE' '#define VALUE 2' '#endif'
	both
	same "$(taken), $(says default), $(says other)" "3, 11 1, 21 1"
	same "$(json '.cells[] | .shared, .incremental')" "false false true false"
	same "$(dm log debian:13/gcc/other | grep -cE '^(CC|GEN|LINK)')" 5
	shared=$("${sum[@]}")
	one_cell --no-tests --variant other --clean
	same "$(taken) $("${sum[@]}")" "0 $shared"
}

@test "cells keep one copy of a large object, which an edit for one leaves alone in the other" {
	copies() { find "$XDG_CACHE_HOME/dm/builds" -path '*/output/left.o' ! -path '*/previous/*' -printf '%i\n' | sort -u | wc -l; }

	plant left.c 'char large[2 << 20] = { 1 };'
	both
	same "$(copies)" 1
	plant left.c 'int more;'
	one_cell --no-tests --variant other
	same "$(copies)" 2
	one_cell --no-tests
	same "$(json '.cells[].incremental')" true
}

@test "a build that others wait for goes before those that nothing waits for" {
	both --cc gcc,clang -j1
	same "$(sed -n 's|^\[.*\] debian:13/\(.*\): build.*|\1|p' table | xargs)" "gcc/default clang/default gcc/other clang/other"
}

@test "the donor is the build whose make had the fewest arguments, and else the run's first" {
	donors() { zstdcat -f results/*/logs/*.build.log* | sed -n 's|.* from the build of .*/\(.*\) ===|\1|p' | uniq -c | xargs; }

	mkdir src/tools/perf/tests
	cat >src/tools/perf/tests/make <<-'END'
		run := make_pure make_a make_b make_c make_d
		run_O := $(addsuffix _O,$(run))
		$(foreach entry,a b c d,$(eval make_$(entry) := NO_EXTRA=$(entry)))
		test_O = test -x $$TMP_O/perf
	END
	dm -s src -p build-test --no-tests -j1 debian:13
	same "$(donors)" "4 make_pure"
	rm -r results
	dm -s src -p build-test --no-tests -j1 --clean --variant make_a,make_b,make_c,make_d debian:13
	same "$(donors)" "3 make_a"
}

@test "objects that the donor itself took, despite a folder of headers that it lacks, put no build in doubt" {
	plant Makefile 'ifndef NO_EXTRA' 'FLAGS += -I$(O)/lib' '$(addprefix $(O)/,$(objects)): | $(O)/lib' 'endif' \
		'$(O)/lib:' $'\tmkdir $@'
	one_cell --no-tests --make 'FLAGS2=1 FLAGS3=1'
	one_cell --no-tests --variant other
	same "$(taken)" 5
	one_cell --no-tests
	has "$(dm log debian:13/gcc/default)" "took their files from the build of debian:13/gcc/other"
}

@test "a link that only one cell makes, as libbpf's fixdep, and a semaphore stop no sharing; a listed folder must be the same" {
	plant Makefile '$(O)/perf: | $(if $(NO_EXTRA),,$(O)/link)' '$(O)/link: $(O)/table.h' $'\tln -s table.h $@' \
		'$(O)/table.h: | $(O)/folder/one' '$(O)/folder/one:' $'\tmkdir $(O)/folder; touch $@ $(if $(MORE),$@2)'
	plant gen.py 'import multiprocessing, os' 'multiprocessing.Lock()' 'print(len(os.listdir("/tmp/build/perf/folder")))'
	generate 'python3 gen.py'
	both
	same "$(taken), $(says other)" "6, 11 1"
	one_cell --no-tests --variant other,default --clean
	has "$(dm log debian:13/gcc/default)" "commands took their files"
	one_cell --no-tests --make 'NO_EXTRA=1 MORE=1'
	same "$(says custom)" "11 2"
}

@test "a macro counts if it is pasted together, split over lines, or used by another option" {
	plant left.c '#define PASTE(a, b) a##b' '#if !PASTE(HAVE_, EXTRA)' 'int pasted;' '#endif'
	plant right.c "#ifndef HAVE_EX\\" 'TRA' 'int split;' '#endif'
	plant main.c '#if !INDIRECT' 'int indirect;' '#endif'
	plant Makefile '$(O)/main.o: FLAGS += -DINDIRECT=HAVE_EXTRA'
	both
	same "$(dm shell debian:13/gcc/other -- nm /tmp/build/perf/perf | grep -cE ' (pasted|split|indirect)$')" 3
	same "$(taken)" 1
}

@test "any other option, or another generated header, makes a cell compile for itself" {
	plant Makefile '$(O)/left.o: FLAGS += $(if $(NO_EXTRA),-Ithird)' \
		'$(O)/main.o: FLAGS += $(if $(NO_EXTRA),-O1)'
	mkdir src/tools/perf/third
	generate 'echo 1$(NO_EXTRA)'
	both
	same "$(taken), $(says other)" "0, 11 11"
}

@test "a command that can see a variable in which the cells differ is run in each" {
	local recipe

	plant gen.sh 'echo 1$NO_EXTRA'
	plant gen.py 'import os' 'print(1 + 10 * ("_".join(["NO", "EXTRA"]) in os.environ))'
	plant gen.pl 'print 1, $ENV{"NO_" . "EXTRA"}'
	for recipe in 'echo 1$$NO_EXTRA' 'sh gen.sh' 'python3 gen.py' 'perl gen.pl' \
		'echo 1$$(env | sed -n s/^NO_EX.RA=//p)'; do
		sed -i '/^$(O).table.h:$/d' src/tools/perf/Makefile
		generate "$recipe"
		both --clean
		same "$recipe: $(says default), $(says other)" "$recipe: 11 1, 11 11"
	done
}

@test "each cell shows the warnings of the commands whose files it takes" {
	plant left.c '#pragma GCC diagnostic warning "-Wcpp"' '#warning from the compiler'
	generate 'echo "table.txt:1: warning: from a generator" >&2; echo 1'
	both
	same "$(taken)" 4
	has "$(dm log debian:13/gcc/other)" "warning: #warning from the compiler"
	has "$(dm log debian:13/gcc/other)" "warning: from a generator"
}

@test "a program that the build makes is looked at for the variables that it names" {
	plant tool.c '#include <stdio.h>' '#include <stdlib.h>' \
		'int main(void) { printf("1%s", getenv("UNSET") ?: ""); }'
	plant Makefile '$(O)/table.h: $(O)/tool' '$(O)/tool:' $'\t$(CC) tool.c -o $@'
	generate '$(O)/tool'
	both
	same "$(taken), $(says other)" "6, 11 1"
	sed -i s/UNSET/NO_EXTRA/ src/tools/perf/tool.c
	both --clean
	same "$(says other)" "11 11"
}

@test "an object that its recipe changes, or whose source it makes, is not taken" {
	plant Makefile '$(O)/left.o:' \
		$'\t$(CC) -Wp,-MD,$@.d $(FLAGS) -c left.c -o $@; $(if $(NO_EXTRA),,objcopy --add-symbol added=1 $@)' \
		'$(O)/main.o:' \
		$'\techo "int made$(NO_EXTRA);" >$@.h; $(CC) -Wp,-MD,$@.d -include $@.h -c main.c -o $@'
	both
	same "$(dm shell debian:13/gcc/other -- nm /tmp/build/perf/perf | grep -oE '(added|made1?)$')" made1
}

@test "a header that only one variant generates, and that hides another, is seen" {
	sed -i 's/-Ifirst/-I$(O) &/' src/tools/perf/Makefile
	plant Makefile 'ifdef NO_EXTRA' '$(O)/left.o: | $(O)/value.h' 'endif' \
		'$(O)/value.h:' $'\techo "#define VALUE 5" >$@'
	both
	same "$(says default), $(says other)" "11 1, 51 1"
	has "$(dm log debian:13/gcc/other)" "is in doubt, so it is made here: the two differ in value.h"
}

@test "such a header counts in each folder of the output that is searched, and in no other" {
	plant Makefile 'FLAGS := -I$(O)/a -I$(O)/b $(FLAGS)' '$(addprefix $(O)/,$(objects)): | $(O)/a' '$(O)/a:' \
		$'\tmkdir -p $@ $(O)/b/sub $(O)/c/sub; $(if $(WHERE),echo "#define VALUE 2" >$(O)/$(WHERE)/sub/more.h)'
	mkdir src/tools/perf/first/sub
	mv src/tools/perf/first/{value.h,sub/more.h}
	plant first/value.h '#include <sub/more.h>'
	one_cell --no-tests
	one_cell --no-tests --make WHERE=c
	lacks "$(dm log debian:13/gcc/custom)" "in doubt"
	one_cell --no-tests --make WHERE=b
	has "$(dm log debian:13/gcc/custom)" "the two differ in b/sub/more.h"
	same "$(says custom)" "21 1"
}

@test "a new variant draws on the cache, but not on what an edit has changed, nor in a clean run" {
	one_cell --no-tests
	echo '#define SHADOWED 3' >src/tools/perf/first/shadowed.h
	one_cell --no-tests --variant other
	same "$(taken), $(says other)" "3, 13 1"
	echo 'TABLE 7' >src/tools/perf/table.txt
	one_cell --no-tests --variant other
	same "$(says other)" "13 7"
	one_cell --no-tests --variant other --clean
	same "$(taken)" 0
}

@test "going back to a commit or a branch finds its objects, and gives its binary" {
	local sum=(dm shell debian:13/gcc/default -- sha256sum /tmp/build/perf/perf) first

	plant left.c 'char ballast[2000000] = { 1 };'
	one_cell --no-tests
	first=$("${sum[@]}")
	cp -R src before
	sed -i 's/VALUE 1/VALUE 3/' src/tools/perf/first/value.h
	one_cell --no-tests
	same "$(taken debian:13/gcc/default), $(says default)" "0, 31 1"
	one_cell --no-tests -s before
	same "$(taken debian:13/gcc/default) $("${sum[@]}")" "1 $first"

	# With a new file, make runs. Then an earlier build that is damaged is not used.
	plant new.txt
	plant right.c 'int more;'
	one_cell --no-tests
	same "$(taken debian:13/gcc/default), $(says default)" "1, 31 1"
	echo changed >>"$(echo "$XDG_CACHE_HOME"/dm/builds/*/previous/output/left.o)"
	one_cell --no-tests -s before
	same "$(taken debian:13/gcc/default) $("${sum[@]}")" "0 $first"
}

@test "the edit that mends a build takes what the failed one had compiled" {
	one_cell --no-tests
	sed -i 's/-O2/-O1/' src/tools/perf/Makefile
	plant right.c 'int typo = ;'
	exits 1 one_cell --no-tests
	sed -i '$d' src/tools/perf/right.c
	one_cell --no-tests
	same "$(taken debian:13/gcc/default)" 2
}

@test "an unattended clean run builds one cell again with no donor, and compares the programs" {
	dm -s src -p audited --cc gcc debian:13
	has "$(dm log debian:13/gcc/other)" "the audit has found the same program"
	# No scan for names can see this one.
	generate 'set | grep -c ^NO_EX.RA='
	run -3 dm -s src -p audited --cc gcc debian:13
	has "$output" "its program differs when it shares work with other cells"
}

@test "on another host, a clean run's cells share too, and one is audited" {
	serve_ssh one
	generate 'set | grep -c ^NO_EX.RA='
	run -3 dm -s src -p audited --cc gcc --host one:1 debian:13
	has "$output" "its program differs when it shares work with other cells"
}
