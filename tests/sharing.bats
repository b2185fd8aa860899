#!/usr/bin/env bats
# Cells whose actions are hits for each other. The variant "other" lacks the macro HAVE_EXTRA.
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

# Build both variants, with gcc or $COMPILER, and from scratch if $CLEAN is set.
both() {
	dm -s src -p quick --cc "${COMPILER:-gcc}" --no-tests -j 1 --variant default,other debian:13 ${CLEAN:+--clean}
}

other() { made debian:13/gcc/other; }

# fails_alone TEXT: "default" passes, and "other" fails with TEXT, as it does with a plain make.
fails_alone() {
	exits 1 both
	same "$(json '.cells[].status')" "pass fail"
	has "$(dm log "$(json '.cells[1].name')")" "$1"
}

preprocessor_runs() {
	dm log "$1" | sed -n 's/^=== dm: .* with \([0-9]*\) runs of the preprocessor.*/\1/p'
}

says() {
	dm shell "debian:13/gcc/$1" -- perf | sed 's/.*: //'
}

# generate RECIPE: what the command prints becomes the second number that the program says.
generate() {
	sed -i '/@echo GEN/d; /^$(O).table.h:$/d' src/tools/perf/Makefile
	plant Makefile '$(O)/table.h:' $'\t@echo GEN; echo "#define TABLE $$('"$1"')" >$@'
}

@test "a variant takes the objects that its macros do not change, and gives the binary of a clean build" {
	local sum=(dm shell debian:13/gcc/other -- sha256sum /tmp/build/perf/perf) shared

	plant first/value.h '#ifndef HAVE_EXTRA' '#undef VALUE' '#define VALUE 2' '#endif'
	both
	same "$(other), $(says default), $(says other)" "left.o table.h perf, 11 1, 21 1"
	same "$(json '.cells[] | .shared, .incremental')" "false false true false"
	same "$(dm log debian:13/gcc/other | grep -cE '^(CC|GEN|LINK)')" 5
	shared=$("${sum[@]}")
	one_cell --no-tests --variant other --clean
	same "$(json '.cells[0].shared') $("${sum[@]}")" "false $shared"
}

@test "cells keep one copy of a large object" {
	plant left.c '__asm__(".pushsection .data; .incbin \"random\"; .popsection");'
	head -c 3000000 /dev/urandom >src/tools/perf/random
	both
	same "$(find "$XDG_CACHE_HOME/dm/blobs" -size +2M | wc -l)" 2 # with the program
}

@test "a build that others wait for goes before those that nothing waits for" {
	COMPILER=gcc,clang both >table 2>&1
	same "$(sed -n 's|^\[.*\] debian:13/\(.*\): build.*|\1|p' table | xargs)" "gcc/default clang/default gcc/other clang/other"
}

@test "a variant takes from any cell that has the same object" {
	plant left.c '#ifndef HAVE_EXTRA' 'int lean;' '#endif'
	plant right.c '#ifdef MORE' 'int more;' '#endif'
	plant Makefile 'FLAGS += $(if $(MORE),-DMORE)'
	both
	one_cell --no-tests --make MORE=1
	one_cell --no-tests -j 1 --make 'NO_EXTRA=1 MORE=1'
	same "$(made debian:13/gcc/custom)" "table.h perf"
}

@test "builds in a copy of the source take from each other" {
	mkdir src/tools/perf/tests
	sed -i '1i O = .' src/tools/perf/Makefile
	printf '%s\n' 'run := make_pure make_lean' 'make_lean := NO_EXTRA=1' 'test = test -x perf' >src/tools/perf/tests/make
	dm -s src -p build-test --no-tests -j1 debian:13
	same "$(made debian:13/gcc/make_lean)" source/tools/perf/table.h
}

@test "a script is a hit in spite of a semaphore, but a folder that it lists must be the same" {
	plant Makefile '$(O)/table.h: | $(O)/folder/one' '$(O)/folder/one:' $'\tmkdir $(O)/folder; touch $@ $(if $(MORE),$@2)'
	plant gen.py 'import multiprocessing, os' 'multiprocessing.Lock()' 'print("#define TABLE", len(os.listdir("/tmp/build/perf/folder")))'
	sed -i 's|@echo GEN;.*|python3 gen.py >$@|' src/tools/perf/Makefile
	both
	same "$(other), $(says other)" "folder/one, 11 1"
	one_cell --no-tests --make 'NO_EXTRA=1 MORE=1'
	same "$(says custom)" "11 2"
}

@test "a macro counts if it is pasted together, split over lines, or used by another option" {
	plant left.c '#define PASTE(a, b, c, d, e, f, g) a##b##c##d##e##f##g' '#if !PASTE(H, A, V, E, _, EX, TRA)' 'int pasted;' '#endif'
	plant right.c "#ifndef HAVE_EX\\" 'TRA' 'int split;' '#endif'
	plant main.c '#if !INDIRECT' 'int indirect;' '#endif'
	plant Makefile '$(O)/main.o: FLAGS += -DINDIRECT=HAVE_EXTRA'
	both
	same "$(dm shell debian:13/gcc/other -- nm /tmp/build/perf/perf | grep -cE ' (pasted|split|indirect)$')" 3
}

@test "the preprocessor runs only where the words of the files leave a doubt" {
	plant left.c '#ifdef HAVE_EXTRA' 'int extra;' '#endif'
	plant right.c '/* HAVE_EXTRA */'
	plant Makefile '$(O)/main.o: FLAGS += $(if $(NO_EXTRA),,-I/usr/include/linux/byteorder -D__STDC_LIMIT_MACROS)' \
		'ifndef NO_EXTRA' 'FLAGS += -I$(O)/library' '$(addprefix $(O)/,$(objects)): | $(O)/library' 'endif' \
		'$(O)/library:' $'\tmkdir $@'
	COMPILER=gcc,clang both
	for compiler in gcc clang; do
		same "$(preprocessor_runs debian:13/$compiler/default) $(preprocessor_runs debian:13/$compiler/other)" "0 2"
		same "$(made debian:13/$compiler/other | grep -o '[a-z]*\.o\b')" left.o
	done
}

@test "a macro counts if only a header of the image names it, even one that -MMD does not list" {
	plant left.c '#include <assert.h>' 'void check(int n) { assert(n); }'
	plant Makefile 'FLAGS += $(if $(NO_EXTRA),,-DNDEBUG)'
	for option in MD MMD; do
		sed -i "s/-Wp,-M*D/-Wp,-$option/" src/tools/perf/Makefile
		both
		has "$(dm shell debian:13/gcc/other -- nm /tmp/build/perf/perf)" __assert_fail
	done
}

@test "an -I that a variant lacks counts if a header was found there, or only tested for" {
	mkdir -p src/tools/perf/{third,deep/er}
	plant third/value.h '#define VALUE 3'
	plant deep/probed.h
	sed -i '1i #include "deep/probed.h"\n#if !__has_include(<../probed.h>)\nint not_deep;\n#endif' src/tools/perf/right.c
	plant main.c '#if !__has_include(<big_endian.h>)' 'int not_in_image;' '#endif'
	sed -i 's|-Ifirst|$(MORE) &|' src/tools/perf/Makefile
	plant Makefile 'ifndef NO_EXTRA' '$(O)/left.o: MORE = -I$(CURDIR)/third' '$(O)/right.o: MORE = -I$(CURDIR)/deep/er' \
		'$(O)/main.o: MORE = -I/usr/include/linux/byteorder' 'endif'
	for COMPILER in gcc clang; do
		both
		run -0 dm shell debian:13/$COMPILER/other -- sh -c 'perf; nm /tmp/build/perf/perf | grep -c " not_"'
		same "${lines[0]##*: } ${lines[1]}" "11 1 2"
	done
}

@test "such an -I counts however the test is spelt, and however the folder is" {
	mkdir -p src/tools/perf/deep/er
	plant deep/probed.h
	sed -i '1i #include "deep/probed.h"\n#define PASTE(a, b) a##b\n#if !PASTE(__has_, include)(<../probed.h>)\nint not_deep;\n#endif' \
		src/tools/perf/right.c
	plant main.c '#include <../probed.h>'
	plant Makefile 'ifndef NO_EXTRA' '$(O)/right.o $(O)/main.o: FLAGS += -I$(CURDIR)/deep/er//' 'endif'
	for COMPILER in gcc clang; do
		fails_alone "../probed.h"
	done
	sed -i '$d' src/tools/perf/main.c
	for COMPILER in gcc clang; do
		both
		has "$(dm shell debian:13/$COMPILER/other -- nm /tmp/build/perf/perf)" not_deep
	done
}

@test "an -I of the image counts if only the assembler finds a file there" {
	plant Makefile 'FLAGS += $(if $(NO_EXTRA),,-I/usr/include/x86_64-linux-gnu/gnu -I/usr/include/aarch64-linux-gnu/gnu)'
	local spellings=('.include' '.INCBIN' '.inc" "bin' '\056inc\142in' '.macro take how, what; .inc\\how \"\\what\"; .endm; take bin,')

	for COMPILER in gcc clang; do
		for directive in "${spellings[@]}"; do
			cp "$TOP/tests/modular/tools/perf/right.c" src/tools/perf
			plant right.c "__asm__(\".pushsection .data; $directive \\\"stubs.h\\\"\\n.popsection\");"
			fails_alone stubs.h
		done
	done
}

@test "an -I counts if the variant has it too, but does not make its folder" {
	plant Makefile 'FLAGS += -Wmissing-include-dirs -I$(O)/library' '$(O)/library:' $'\tmkdir $@' \
		'ifndef NO_EXTRA' '$(addprefix $(O)/,$(objects)): | $(O)/library' 'endif'
	fails_alone "library: No such file or directory"
}

@test "a warning that a variant's own options do not cause is not in its log" {
	plant Makefile 'FLAGS += -Wno-error -DLEVEL=1 $(if $(NO_EXTRA),,-DLEVEL=2)'
	both
	has "$(dm log debian:13/gcc/default)" redefined
	lacks "$(dm log debian:13/gcc/other)" redefined
}

@test "an option that only the preprocessor objects to fails the variant that has it" {
	plant Makefile 'FLAGS += $(WRONG)'
	for wrong in '-DLEVEL=2 $(if $(NO_EXTRA),-DLEVEL=1)' '$(if $(NO_EXTRA),-D__STDC_VERSION__=1)' \
		'-Wmissing-include-dirs $(if $(NO_EXTRA),-Inowhere)'; do
		plant Makefile "WRONG = $wrong"
		CLEAN=1 fails_alone "all warnings being treated as errors"
	done
}

@test "a macro that only silences a warning counts, and so does a comment" {
	plant left.c 'int same(int x) { return x == x; }'
	plant Makefile 'FLAGS += -Wtautological-compare $(if $(NO_EXTRA),,-Dx=x)'
	COMPILER=clang fails_alone "self-comparison"
	sed -i 's/ $(if $(NO_EXTRA),,-Dx=x)//' src/tools/perf/Makefile
	sed -i '1i #ifdef HAVE_EXTRA\n#define x x\n#endif' src/tools/perf/left.c
	COMPILER=clang fails_alone "self-comparison"
	cp "$TOP/tests/modular/tools/perf/left.c" src/tools/perf
	plant left.c 'int fall(int n) { switch (n) { case 1: n++;' '/* fall through */' 'case 2: n++; } return n; }'
	plant Makefile 'FLAGS += -Wimplicit-fallthrough'
	both
	sed -i 's/fall through/fell forward/' src/tools/perf/left.c
	exits 1 both
}

@test "an -I that found nothing may be left out, but other options and generated headers count" {
	plant Makefile '$(O)/left.o: FLAGS += $(if $(NO_EXTRA),,-I$(CURDIR)/third)' \
		'$(O)/main.o: FLAGS += $(if $(NO_EXTRA),-O1)'
	mkdir src/tools/perf/third
	generate 'echo 1$(NO_EXTRA)'
	both
	same "$(other), $(says other)" "main.o table.h right.o perf, 11 11"
}

@test "an object that lists its macros or options, or includes a binary file by -I, is a plain make's" {
	local sum=(dm shell debian:13/gcc/other -- sha256sum /tmp/build/perf/perf) shared

	mkdir src/tools/perf/{full,lean}
	plant full/data full
	plant lean/data lean
	plant right.c '__asm__(".pushsection .data; .incbin \"data\"; .popsection");'
	plant Makefile '$(O)/left.o: FLAGS += -g3' '$(O)/right.o: FLAGS += -I$(if $(NO_EXTRA),lean,full)'
	both
	shared=$("${sum[@]}")
	one_cell --no-tests --variant other --clean
	same "$("${sum[@]}")" "$shared"
}

@test "a command that can see a variable in which the cells differ is run in each, however it looks" {
	local name='"NO_" + "EXTRA"' python=(
		'os.getenv(NAME)' 'os.environb.get((NAME).encode())' 'dict(os.environ).get(NAME)' 'posix.environ.get((NAME).encode())'
		'os.path.expandvars("$" + NAME) == "1"' 'os.popen("echo $" + NAME).read().strip()'
		'NAME in open("/proc/self/environ").read()' 'NAME in repr(os.environ)'
		'__import__("ctypes").CDLL("libc.so.6").getenv((NAME).encode())'
	)
	local commands=('echo $$NO_EXTRA' 'sh gen.sh' 'perl gen.pl' 'set | grep ^NO_EX.RA=' 'env | grep ^NO_EX.RA='
		'echo $$MAKEFLAGS | grep -o NO_EX.RA' './tool' 'python3 -S gen0.py' 'python3 -E gen0.py')

	plant gen.sh 'echo $NO_EXTRA'
	plant gen.pl 'print $ENV{"NO_" . "EXTRA"}'
	plant tool '#!/bin/bash' 'name=NO_; name+=EXTRA; echo ${!name}'
	chmod +x src/tools/perf/tool
	for n in "${!python[@]}"; do
		plant "gen$n.py" 'import os, posix' "print('x' if ${python[n]//NAME/$name} else '', end='')"
		commands+=("python3 gen$n.py")
	done
	for n in "${!commands[@]}"; do
		plant Makefile "\$(O)/perf: | \$(O)/saw$n" "\$(O)/saw$n:" $'\t'"${commands[n]} >\$@ || :"
	done
	both
	for variant in default other; do
		dm shell debian:13/gcc/$variant -- sh -c 'cd /tmp/build/perf; grep -l . saw* | wc -l'
	done >counts
	same "$(xargs <counts)" "0 ${#commands[@]}"
}

@test "a tool is a hit unless a variable that it read differs, or it has other input" {
	plant gen.py 'import os, sys' 'print("#define TABLE", os.getenv("LEVEL") or sys.stdin.read() or 1)'
	sed -i 's|@echo GEN;.*|$(BEFORE) python3 gen.py >$@|' src/tools/perf/Makefile
	both
	same "$(other)" ""
	one_cell --no-tests --make LEVEL=3
	same "$(says custom)" "11 3"
	for level in 4 5; do
		one_cell --no-tests --make "'BEFORE=echo $level |'"
		same "$(says custom)" "11 $level"
	done
}

@test "the source's own sitecustomize runs, and is watched too" {
	mkdir src/tools/perf/site
	plant site/sitecustomize.py 'import builtins, os' 'builtins.LEVEL = 2 if os.getenv("NO_EXTRA") else 1'
	plant gen.py 'import os' 'assert os.environ["PYTHONPATH"] == "site"' 'print("#define TABLE", LEVEL)'
	sed -i 's|@echo GEN;.*|PYTHONPATH=site python3 gen.py >$@|' src/tools/perf/Makefile
	both
	same "$(says default), $(says other)" "11 1, 11 2"
}

@test "each cell shows the warnings of the commands whose files it takes" {
	plant left.c '#pragma GCC diagnostic warning "-Wcpp"' '#warning from the compiler'
	plant gen.py 'import sys' 'print("table.txt:1: warning: from a generator", file=sys.stderr)' 'print("#define TABLE 1")'
	sed -i 's|@echo GEN;.*|python3 gen.py >$@|' src/tools/perf/Makefile
	plant main.c '#pragma GCC diagnostic warning "-Wunused-variable"' 'static int unused;'
	both
	same "$(other)" left.o
	has "$(dm log debian:13/gcc/other)" "defined but not used"
	has "$(dm log debian:13/gcc/other)" "warning: #warning from the compiler"
	has "$(dm log debian:13/gcc/other)" "warning: from a generator"
}

@test "an object that its command changes, or whose source it makes, is not taken" {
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
}

@test "such a header is seen when a replay has restored it, by a compiler and by a script" {
	sed -i 's/-Ifirst/-I$(O) &/; s/-DHAVE_EXTRA//' src/tools/perf/Makefile
	plant gen.py 'import os' 'print("#define TABLE", 1 + os.path.exists("/tmp/build/perf/value.h"))'
	sed -i 's|@echo GEN;.*|python3 gen.py >$@|' src/tools/perf/Makefile
	plant Makefile 'ifdef NO_EXTRA' '$(O)/left.o $(O)/table.h: | $(O)/value.h' 'endif' \
		'$(O)/value.h:' $'\techo "#define VALUE 5" >$@'
	both
	plant left.c 'int edit;'
	plant gen.py '# an edit'
	both
	has "$(dm log debian:13/gcc/other)" "only the commands that the change affects"
	same "$(says default), $(says other)" "11 1, 51 2"
}

@test "such a header counts in each folder of the output that is searched, and in no other" {
	plant Makefile 'FLAGS := -I$(O)/a -I$(O)/b $(FLAGS)' '$(addprefix $(O)/,$(objects)): | $(O)/a' '$(O)/a:' \
		$'\tmkdir -p $@ $(O)/b/sub $(O)/c/sub; $(if $(WHERE),echo "#define VALUE 2" >$(O)/$(WHERE)/sub/more.h)'
	mkdir src/tools/perf/first/sub
	mv src/tools/perf/first/{value.h,sub/more.h}
	plant first/value.h '#include <sub/more.h>'
	one_cell --no-tests
	one_cell --no-tests --make WHERE=c
	lacks "$(made debian:13/gcc/custom)" left.o
	one_cell --no-tests --make WHERE=b
	same "$(says custom)" "21 1"
}

@test "a new variant draws on the cache, but not on what an edit has changed, nor in a clean run" {
	one_cell --no-tests
	echo '#define SHADOWED 3' >src/tools/perf/first/shadowed.h
	one_cell --no-tests -j 1 --variant other
	same "$(other), $(says other)" "left.o table.h perf, 13 1"
	echo 'TABLE 7' >src/tools/perf/table.txt
	one_cell --no-tests --variant other
	same "$(says other)" "13 7"
	one_cell --no-tests -j 1 --variant other --clean
	same "$(other)" "main.o left.o table.h right.o perf"
}

@test "going back to any commit or branch finds its objects, and gives its binary" {
	local sum=(dm shell debian:13/gcc/default -- sha256sum /tmp/build/perf/perf) sums=()

	for n in 1 2 3 4; do
		sed -i "s/VALUE ./VALUE $n/" src/tools/perf/first/value.h
		[ $n != 3 ] || plant new.txt
		cp -R src branch$n
		one_cell --no-tests
		sums[n]=$("${sum[@]}")
	done
	rm -r "$XDG_CACHE_HOME/dm/records"
	for n in 1 3 2 4; do
		one_cell --no-tests -s branch$n
		same "$(made)/$("${sum[@]}")" "/${sums[n]}"
	done
}

@test "the edit that mends a build takes what the failed one had compiled" {
	one_cell --no-tests
	sed -i 's/-O2/-O1/' src/tools/perf/Makefile
	plant right.c 'int typo = ;'
	exits 1 one_cell --no-tests
	sed -i '$d' src/tools/perf/right.c
	one_cell --no-tests
	same "$(made)" "right.o perf"
}

# No trace sees the clock.
read_clock() {
	plant gen.py 'import time' 'print("#define TABLE", time.time_ns() % 1000000007)'
	sed -i 's|@echo GEN;.*|python3 gen.py >$@|' src/tools/perf/Makefile
}

@test "an unattended clean run builds one cell again with no hits, and compares the programs" {
	dm -s src -p audited --cc gcc debian:13
	has "$(dm log debian:13/gcc/other)" "the audit has found the same program"
	read_clock
	run -3 dm -s src -p audited --cc gcc debian:13
	has "$output" "its program differs when it shares work with other cells"
}

@test "on another host, a clean run's cells share too, and one is audited" {
	serve_ssh one
	read_clock
	run -3 dm -s src -p audited --cc gcc --host one:1 debian:13
	has "$output" "its program differs when it shares work with other cells"
}
