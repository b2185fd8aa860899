#!/usr/bin/env bats
# Builds that start from the last one, of a source whose Makefile would get them all wrong.
# shellcheck disable=SC2016,SC2034 # make's "$"; names for differential.bash
load helpers
load differential
load strace

setup() {
	common_setup
	rm -rf src
	cp -R "$TOP/tests/modular" src
}

# built OPTION...: the recipes that ran, in a build that passes.
built() {
	one_cell --no-tests -j 1 "$@" >table 2>&1
	dm log debian:13/gcc/default | grep -E '^(CC|GEN|LINK)' | paste -sd ' '
}

fails() {
	exits 1 one_cell --no-tests -j 1 >table 2>&1
}

says() {
	dm shell debian:13/gcc/default -- perf | sed 's/.*: //'
}

no_reuse() {
	json '.notes[] | select(.kind == "no-reuse") | .text'
}

@test "seeded random edits give the verdict and the binary of a clean build" {
	UNITS=(left.c right.c main.c) HEADER=first/value.h SHADOW=first/shadowed.h SHADOWED=shadowed.h
	INPUT=table.txt INPUT_EDIT='s/ .*/ N/' MAKEFILE=Makefile FLAGS_NAME=FLAGS
	LIST=Build LIST_NAME=objects PRODUCTS=perf
	differential "${SEED:-1}" 15
}

@test "only what a change reaches is made again, and the table and the log say so" {
	same "$(built)" "CC main CC left GEN CC right LINK"
	echo 'TABLE 7' >src/tools/perf/table.txt
	same "$(built) $(says)" "GEN CC right LINK 11 7"
	has "$(cat table)" "Ok (i)"
	has "$(cat dm.log/debian:13)" "warnings of the others are not shown"
	same "$(json '.cells[0] | .cached, .incremental')" "false true"
	echo '#define SHADOWED 3' >src/tools/perf/first/shadowed.h
	same "$(built) $(says)" "CC left LINK 13 7"
	plant Build 'objects += new.o'
	plant new.c 'int new;'
	same "$(built)" "CC new LINK"
	same "$(built --clean) $(json '.cells[0].incremental')" "CC main CC left GEN CC right CC new LINK false"
}

@test "an edited file is compiled before those that only include a changed header" {
	built
	plant first/value.h '/* edited */'
	plant right.c 'int edited;'
	same "$(built)" "CC right CC left LINK"
}

@test "a change that the build never read runs no recipe, and a new HEAD no container, unless it is read" {
	plant notes.txt one
	built
	plant notes.txt two
	same "$(built)" ""
	echo 1111 >src/HEAD
	same "$(built) $(json '.cells[0].cached, .source.head')" " true 1111"
	has "$(cat dm.log/debian:13)" "warnings of the others are not shown"
	plant Makefile 'include flags.cmd'
	plant flags.cmd '# none'
	built
	plant flags.cmd 'FLAGS += -no-such-flag'
	fails
	: >src/tools/perf/flags.cmd
	plant Makefile 'FLAGS += -DTABLE_TOO=$(shell cat ../../HEAD)'
	sed -i 's/TABLE/TABLE_TOO/' src/tools/perf/right.c
	built
	echo 2222 >src/HEAD
	built
	same "$(says)" "11 2222"
}

@test "an edit that needs a file before make has made it fails, as it does from scratch" {
	built
	plant left.c '#include <table.h>'
	fails
	has "$(json '.cells[0].reason')" "table.h: No such file"
}

@test "a generated file that comes to shadow a header is seen" {
	sed -i 's/-Ifirst/-I$(O) &/' src/tools/perf/Makefile
	built
	plant Makefile '$(O)/left.o: | $(O)/value.h' '$(O)/value.h:' $'\techo "#define VALUE 5" >$@'
	built
	same "$(says)" "51 1"
	sed -i 's/^$(O).left.o: |/$(O)\/right.o: |/' src/tools/perf/Makefile
	built
	same "$(says)" "11 1"
	plant Makefile '$(O)/left.o: | $(O)/value.h'
	built
	same "$(says)" "51 1"
}

@test "a Makefile that drops a link, a folder or a chmod that its recipes need fails" {
	dropping() {
		cp "$TOP/tests/modular/tools/perf/Makefile" src/tools/perf
		sed -i "$1" src/tools/perf/Makefile
		plant Makefile "${@:2}"
		built
		sed -i '$d' src/tools/perf/Makefile
		fails
	}
	dropping 's|-Ifirst|-I$(O)/link|' '$(shell ln -s $(CURDIR)/first $(O)/link)'
	dropping 's|@echo GEN;|& (cd $(O)/room) \&\&|' '$(shell mkdir $(O)/room)'
	dropping 's|@echo GEN;|& $(O)/gen \&\&|' '$(O)/table.h: $(O)/gen' '$(O)/gen:' \
		$'\techo "#!/bin/sh" >$@' $'\tchmod +x $@'
}

@test "a typo is shown before make has its say, and the edit that mends it starts from the last good build" {
	built
	cp src/tools/perf/left.c .
	for typo in 'int typo = ;' 'int another = ;'; do
		cp left.c src/tools/perf
		plant left.c "$typo"
		fails
		has "$(sed '/: build FAIL/,$d' table)" $'\ntools/perf/left.c:8:'
		same "$(dm shell debian:13/gcc/default -- tail -1 /src/tools/perf/left.c)" "$typo"
	done
	sed 's/VALUE/3/' left.c >src/tools/perf/left.c
	same "$(built) $(says)" "CC left LINK 31 1"
	has "$(cat dm.log/debian:13)" "only the commands that the change affects are run"
	plant left.c 'int typo = ;'
	fails
	sed 's/VALUE/3/' left.c >src/tools/perf/left.c
	built
	same "$(json '.cells[0].cached') $(says)" "true 31 1"
	same "$(find "$XDG_CACHE_HOME/dm" -name good)" ""
}

@test "the last good build outlasts a broken Makefile, a time-out and a BUILD_CMD" {
	built
	cp src/tools/perf/Makefile .
	plant Makefile '$(error broken)'
	fails
	cp Makefile src/tools/perf
	plant left.c 'int one;'
	same "$(built)" "CC left LINK"
	BUILD_CMD=true exits 0 one_cell >table 2>&1
	plant left.c 'int two;'
	same "$(built)" "CC left LINK"
	sed -i 's/@echo GEN;/& grep -q TABLE table.txt || sleep 100;/' src/tools/perf/Makefile
	built --timeout 15
	cp src/tools/perf/table.txt .
	echo slow >src/tools/perf/table.txt
	exits 1 one_cell --no-tests -j 1 --timeout 15 >table 2>&1
	echo 'TABLE 7' >src/tools/perf/table.txt
	same "$(built --timeout 15) $(says)" "GEN CC right LINK 11 7"
}

@test "another dm runs make again, and compiles nothing unless it traces builds differently" {
	built
	mkdir -p other/bin other/share/dm
	cp "$(type -P dm)" other/bin
	(cd "$TOP" && cp -R --parents matrix.json images profiler runner/cache/tracer "$OLDPWD/other/share/dm")
	echo >>other/share/dm/profiler/known.json
	PATH=$PWD/other/bin:$PATH
	same "$(built) $(json '.cells[0].cached') $(says)" " false 11 1"
	has "$(cat dm.log/debian:13)" "make runs, but skips"
	echo >>other/share/dm/runner/cache/tracer/tracer.h
	same "$(built)" "CC main CC left GEN CC right LINK"
}

@test "a recipe that failed, and left its file, is run again" {
	built
	sed -i 's/table.txt >$@/&; grep -q 1 table.txt/' src/tools/perf/Makefile
	echo 'TABLE 2' >src/tools/perf/table.txt
	fails
	fails
	echo 'TABLE 12' >src/tools/perf/table.txt
	same "$(built) $(says)" "GEN CC right LINK 11 12"
}

@test "files that two recipes write, that pass outside the output, or that a glob finds, are followed" {
	plant Makefile '$(O)/perf: | $(O)/more.o' '$(O)/more.o: $(O)/table.h' \
		$'\tcat parts/* >/tmp/parts' $'\tcat /tmp/parts >>$<' '$(O)/right.o: | $(O)/more.o'
	mkdir src/tools/perf/parts
	plant parts/a '#undef TABLE' '#define TABLE 2'
	built
	sed -i s/2/3/ src/tools/perf/parts/a
	built
	same "$(says)" "11 3"
	plant parts/b '#undef TABLE' '#define TABLE 4'
	built
	same "$(says)" "11 4"
}

@test "a file left outside the output, a program that was missing, and a link that dangled all count" {
	sed -i 's|@echo GEN;|& echo "int late;" >/tmp/late.h; ./hook >$@ \|\||' src/tools/perf/Makefile
	ln -s ../real.h src/tools/perf/first/shadowed.h
	built
	plant right.c '#include "/tmp/late.h"'
	same "$(built)" "CC right GEN CC right LINK"
	sed -i 's|echo "int late;" >/tmp/late.h;||; /late.h"$/d' src/tools/perf/{Makefile,right.c}
	built
	plant hook '#!/bin/sh' 'echo "#define TABLE 8"'
	chmod +x src/tools/perf/hook
	built
	same "$(says)" "11 8"
	plant real.h '#define SHADOWED 2'
	built
	same "$(says)" "12 8"
}

@test "a link that is turned, in the source or in the output, is followed" {
	echo 'TABLE 2' >src/tools/perf/two
	echo 'TABLE 3' >src/tools/perf/three
	ln -sf two src/tools/perf/table.txt
	built
	ln -sf three src/tools/perf/table.txt
	built
	same "$(says)" "11 3"
	sed -i 's| table.txt| $(O)/link|' src/tools/perf/Makefile
	plant Makefile '$(shell ln -s $(CURDIR)/three $(O)/link)'
	built
	sed -i 's|/three|/two|' src/tools/perf/Makefile
	built
	same "$(says)" "11 2"
}

@test "a generated file that make includes is followed, whatever its name" {
	for name in flags.d .flags.cmd; do
		cp "$TOP/tests/modular/tools/perf/Makefile" src/tools/perf
		plant Makefile "include \$(O)/$name" "\$(O)/$name:" $'\tcp flags.txt $@'
		echo 'FLAGS += -DGOOD' >src/tools/perf/flags.txt
		built
		echo 'FLAGS += -no-such-flag' >src/tools/perf/flags.txt
		fails
	done
}

@test "a file that a recipe only asks about counts, however it asks" {
	for question in 'realpath -e' 'stat -c %s' 'test -e' 'ls -d' 'readlink -e' 'busybox stat'; do
		cp "$TOP/tests/modular/tools/perf/Makefile" "$(static_busybox)" src/tools/perf
		sed -i "s|@echo GEN;|& ${question/busybox/./busybox} needed \&\&|" src/tools/perf/Makefile
		plant needed here
		built
		rm src/tools/perf/needed
		fails
	done
}

@test "a program that is static, has no environment or makes its own system calls is traced" {
	cp "$(static_busybox)" src/tools/perf
	plant raw.c '#include <sys/syscall.h>' '#include <unistd.h>' 'int main(void) { char text[99];' \
		'long fd = syscall(SYS_openat, -100, "table.txt", 0); return !write(1, text, read(fd, text, 99)); }'
	plant spawn.c '#include <stdlib.h>' 'int main(void) { return system("env -i /bin/cat table.txt"); }'
	for reader in './busybox cat table.txt' '$(O)/raw' '$(O)/spawn'; do
		cp "$TOP"/tests/modular/tools/perf/{Makefile,table.txt} src/tools/perf
		sed -i "s,GEN; \(sed .*\) table.txt,GEN; $reader | \1," src/tools/perf/Makefile
		plant Makefile '$(O)/table.h: $(O)/raw $(O)/spawn' '$(O)/raw $(O)/spawn:' $'\t@$(CC) $(@F).c -o $@'
		built
		echo 'TABLE 7' >src/tools/perf/table.txt
		same "$(built) $(says)" "GEN CC right LINK 11 7"
	done
}

@test "a build that makes a system call which the tracer does not know is not built on" {
	plant odd.c '#include <sys/inotify.h>' 'int main(void) { return inotify_init1(0) < 0; }'
	sed -i 's|@echo GEN;|& $(CC) odd.c -o $(O)/odd \&\& $(O)/odd \&\&|' src/tools/perf/Makefile
	built
	has "$(cat table)" "cannot be built on, since it made the system call"
	built
	same "$(json '.cells[0].cached')" true
	has "$(cat table)" "cannot be built on, since it made the system call"
	has "$(json '.cells[0].no_reuse')" inotify_init1
	echo 'TABLE 7' >src/tools/perf/table.txt
	same "$(built) $(says)" "CC main CC left GEN CC right LINK 11 7"
	cp "$TOP/tests/modular/tools/perf/Makefile" src/tools/perf
	built
	same "$(no_reuse)" "this build is from scratch: the last one could not be built on"
	plant left.c 'int edited;'
	same "$(built)/$(no_reuse)" "CC left LINK/"
}

@test "a build that cannot be traced, or that had a network, says so under the table" {
	built --network
	same "$(no_reuse)" "this build cannot be built on, since it had a network"
	built
	engine_with --env=LD_PRELOAD=libm.so.6
	built
	for _ in 1 2; do
		plant left.c 'int edited;'
		same "$(built)" "CC main CC left GEN CC right LINK"
		same "$(no_reuse)" "this build cannot be traced: the image sets LD_PRELOAD"
	done
}

# unharmed COMMAND PROGRAM: a build that needs COMMAND to pass in silence is made with no library.
unharmed() {
	sed -i "s,GEN;,& said=\$\$($1 2>\&1) \&\& test -z \"\$\$said\" \&\&," src/tools/perf/Makefile
	built
	same "$(says)" "11 1"
	has "$(no_reuse)" "$2 cannot load dm's library"
}

@test "a program of another word size, whose loader complains of the preloaded library, fails nothing" {
	[ "$(uname -m)" = x86_64 ] || cannot_run "this host runs no i386 programs"
	plant small.c 'int main(void) { return 0; }'
	plant Makefile '$(O)/table.h: $(O)/small' '$(O)/small:' $'\t@$(CC) -m32 small.c -o $@'
	unharmed '$(O)/small' /tmp/build/perf/small
}

# musl loads the library all the same, so this program stands for one that it harms.
@test "nor does a program of another libc" {
	cp "$(XDG_CACHE_HOME=$KEPT "$TOP/scripts/debian-file" dm debian:13 musl \
		"/usr/lib/$(uname -m)-linux-musl/libc.so")" src/tools/perf/musl.so
	chmod +x src/tools/perf/musl.so
	plant other.c '#include <stdlib.h>' 'int main(void) { return !!getenv("LD_PRELOAD"); }'
	plant Makefile '$(O)/table.h: $(O)/other' '$(O)/other:' \
		$'\t@$(CC) -nodefaultlibs other.c $(CURDIR)/musl.so -Wl,-dynamic-linker,$(CURDIR)/musl.so -o $@'
	unharmed '$(O)/other' /tmp/build/perf/other
}

@test "nor does a loader that only lists the library, though an edit brings it into a replay" {
	sed -i 's,GEN;,& sh hook \&\&,' src/tools/perf/Makefile
	plant hook true
	built
	plant hook '! ldd /bin/true | grep preload'
	built
	has "$(no_reuse)" "cannot load dm's library"
	echo : >src/tools/perf/hook
	same "$(built)" "GEN CC right LINK"
}

# serving ADDRESS: ./server copies table.txt to each client of ADDRESS, and ./client prints that.
serving() {
	cp "$TOP"/tests/modular/tools/perf/{Makefile,table.txt} "$TOP"/tests/sockets/* src/tools/perf
	plant Makefile "export ADDRESS = $1"
}

ADDRESSES=(/tmp/socket '$(O)/socket' @abstract 7000 any-port)

@test "a command may have a server for its own processes, at any kind of address" {
	for address in "${ADDRESSES[@]}"; do
		serving "$address"
		sed -i 's,GEN; \(sed .*\) table.txt,GEN; { ./server \& ./client; wait; } | \1,' src/tools/perf/Makefile
		built
		echo 'TABLE 7' >src/tools/perf/table.txt
		same "$address: $(built) $(says)" "$address: GEN CC right LINK 11 7"
	done
}

@test "a build in which a server works for another command is not built on" {
	for address in "${ADDRESSES[@]}" @datagrams; do
		serving "$address"
		sed -i 's,GEN; \(sed .*\) table.txt,GEN; ./client | \1,' src/tools/perf/Makefile
		plant Makefile '$(O)/table.h: $(O)/started' '$(O)/started:' $'\t./server & touch $@'
		built
		has "$address: $(cat dm.log/debian:13)" "cannot be built on, since it has a server"
	done
	echo 'TABLE 7' >src/tools/perf/table.txt
	same "$(built) $(says)" "CC main CC left GEN CC right LINK 11 7"
}

@test "a server that had no client is started again when another command comes to call it" {
	serving @abstract
	plant Makefile '$(O)/table.h: $(O)/started' '$(O)/started:' $'\t./server & touch $@'
	built
	sed -i 's,GEN; \(sed .*\) table.txt,GEN; ./client | \1,' src/tools/perf/Makefile
	built
	same "$(says)" "11 1"
}

@test "a tracer for i386 follows the same servers through socketcall" {
	[ "$(uname -m)" = x86_64 ] || cannot_run "this host runs no i386 programs"
	cp "$TOP"/runner/cache/tracer/* "$TOP"/tests/sockets/socketcall.c src
	dm shell -s src debian:13 -- sh -ec '
		mkdir -p /tmp/work; cd /tmp/work
		cc="gcc -m32 -static -D_GNU_SOURCE"
		names=$(echo "#include <sys/syscall.h>" | $cc -dM -E - |
			sed -n "s/^#define __NR_\([a-z0-9_]*\) .*/[__NR_\1]=\"\1\",/p" | tr -d "\n")
		$cc "-DCALL_NAMES=$names" /src/tracer.c /src/paths.c /src/sockets.c -o tracer
		$cc /src/socketcall.c -o one; cp one make
		for parent in one make; do
			./tracer 1 ./$parent; echo "$parent: $(tr "\0" "\n" <events | sed -n "s/^?[0-9]* //p")."
		done' >said
	same "$(paste -sd ' ' said)" "one: . make: has a server that works for another command."
}

@test "a build of many jobs is traced by several threads, which give each read to its own command" {
	for n in $(seq 24); do
		plant "unit$n.c" "#include \"unit$n.h\""
		plant "unit$n.h" "int unit$n;"
		plant Build "objects += unit$n.o"
	done
	with_strace one_cell --no-tests -j 17
	has "$(dm log debian:13/gcc/default)" " s in 3 threads"
	run -0 "$TOP/tests/tools/compare-trace" traced/calls traced/events
	plant unit7.h 'int edited;'
	same "$(built)" "CC unit7 LINK"
}

@test "every path that strace sees a recipe touch is in its trace" {
	with_strace one_cell --no-tests
	run -0 "$TOP/tests/tools/compare-trace" traced/calls traced/events
	sed -zi '/table.txt$/d' traced/events
	run -1 "$TOP/tests/tools/compare-trace" traced/calls traced/events
	has "$output" /src/tools/perf/table.txt
}

@test "a kept build that has been changed, or whose trace is cut, is not built on" {
	built
	dm shell debian:13/gcc/default -- sh -c 'echo "#define TABLE 9" >/tmp/build/perf/table.h'
	plant right.c 'int one;'
	same "$(built) $(says)" "CC main CC left GEN CC right LINK 11 1"
	has "$(cat table)" "from scratch: the last one has been changed since"
	truncate -s -4 "$XDG_CACHE_HOME"/dm/builds/*/trace
	plant right.c 'int two;'
	same "$(built)" "CC main CC left GEN CC right LINK"
}

@test "--untrusted starts from the kept build, and leaves the cache as it was" {
	state() { (cd "$XDG_CACHE_HOME/dm" && find builds records sources -type f -exec cksum {} + | sort); }
	built
	before=$(state)
	plant Makefile '$(shell chmod -R u+w /tmp/build; for o in /tmp/build/*/left.o; do echo >$$o; done; rm $(O)/left.o)'
	plant right.c 'int one;'
	same "$(built --untrusted)" "CC right LINK"
	cp "$TOP/tests/modular/tools/perf/Makefile" src/tools/perf
	same "$(built --untrusted)" "CC right LINK"
	same "$(state)" "$before"
	same "$(built) $(says)" "CC right LINK 11 1"
}

@test "the last build's source is checked before anything is told from it" {
	built
	echo 'TABLE 7' | tee src/tools/perf/table.txt "$XDG_CACHE_HOME"/dm/sources/*/tools/perf/table.txt
	same "$(built) $(says)" "CC main CC left GEN CC right LINK 11 7"
	has "$(cat table)" "was of a source that is gone or damaged"
}
