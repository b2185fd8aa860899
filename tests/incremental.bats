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

# built OPTION...: the files that were made anew, in a build that passes.
built() {
	one_cell --no-tests -j 1 "$@" >table 2>&1
	made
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
	differential "${SEED:-1}" 30
}

@test "only what a change reaches is made again, and the table and the log say so" {
	same "$(built)" "main.o left.o table.h right.o perf"
	echo 'TABLE 7' >src/tools/perf/table.txt
	same "$(built) $(says)" "table.h right.o perf 11 7"
	has "$(cat table)" "Ok (i)"
	has "$(cat dm.log/debian:13)" "changed since the last good build: tools/perf/table.txt"
	same "$(json '.cells[0] | .cached, .incremental')" "false true"
	echo '#define SHADOWED 3' >src/tools/perf/first/shadowed.h
	same "$(built) $(says)" "left.o perf 13 7"
	plant Build 'objects += new.o'
	plant new.c 'int new;'
	same "$(built)" "new.o perf"
	same "$(built --clean) $(json '.cells[0].incremental')" "main.o left.o table.h right.o new.o perf false"
}

@test "a hit does not run, and its log has all that it and make once printed" {
	stamps() { dm log debian:13/gcc/default | grep -E '^(CC|GEN|LINK)' | sort; }

	sed -i 's/@echo [A-Z]*\( $\*\)\?/& $$(date +%N)/' src/tools/perf/Makefile
	plant Makefile '$(warning from make)'
	plant main.c '#pragma GCC diagnostic warning "-Wcpp"' '#warning old'
	built
	for edit in left.c Makefile; do
		stamps >before
		plant $edit ''
		plant left.c "int in_${edit%.c};"
		same "$(built)" "left.o perf"
		same "$(stamps | diff before - | sed -n 's/^> \(.*\) [0-9]*$/\1/p' | xargs)" "CC left LINK"
		same "$(dm log debian:13/gcc/default | grep -cE 'warning: #warning old|: from make')" 2
	done
	plant left.c '#pragma GCC diagnostic warning "-Wcpp"' '#warning new'
	built
	has "$(changes 0 '.kind + " " + .text')" "new-warning left.c"
	sed -i '/#warning/d' src/tools/perf/main.c
	built
	lacks "$(dm log debian:13/gcc/default)" "#warning old"
}

@test "a large object that a replay leaves in the cache is there for a shell, and for an edit that comes to need it" {
	head -c 1000000 /dev/urandom >src/tools/perf/random
	plant Makefile '$(O)/table.h: $(O)/copy' '$(O)/copy:' $'\tcp random $(O)/large.o' $'\twc -c <$(O)/large.o >$@'
	sed -i 's,GEN; sed .* table.txt,GEN; sh gen.sh,' src/tools/perf/Makefile
	plant gen.sh 'echo "#define TABLE 1"'
	built
	plant left.c 'int edited;'
	same "$(built)" "left.o perf"
	dm shell debian:13/gcc/default -- cmp /tmp/build/perf/large.o /src/tools/perf/random
	plant gen.sh '[ ! -e /tmp/build/perf/large.o ] || printf "#undef TABLE\n#define TABLE 2\n"'
	built
	same "$(says)" "11 2"
}

@test "a replayed command has the variables that differ from run to run" {
	sed -i 's,GEN; sed .* table.txt,GEN; sh gen.sh,' src/tools/perf/Makefile
	plant gen.sh 'echo "#define TABLE 1"'
	built --fail-fast
	echo 'echo "#define TABLE ${JOBS?}${HOSTNAME:+0}"' >src/tools/perf/gen.sh
	same "$(built --fail-fast) $(says)" "table.h right.o perf 11 10"
}

@test "objects of one name in two folders do not keep clang from a replay" {
	mkdir src/tools/perf/sub
	plant sub/left.c '#include <value.h>' 'int other = VALUE;'
	plant Build 'objects += sub/left.o'
	plant Makefile '$(shell mkdir $(O)/sub)'
	dm -s src -p quick --cc clang --no-tests -j 1 debian:13
	sed -i 's/VALUE 1/VALUE 3/' src/tools/perf/first/value.h
	dm -s src -p quick --cc clang --no-tests -j 1 debian:13
	same "$(made debian:13/clang/default)" "left.o sub/left.o perf"
	lacks "$(dm log debian:13/clang/default)" "own make is run"
}

@test "a command whose inputs come out the same is a hit, even in a replay" {
	built
	plant first/value.h '/* no object changes */'
	same "$(built)" left.o
}

@test "with --fail-fast, a typo needs no make, unless the build could pass in spite of it" {
	built --fail-fast
	cp src/tools/perf/left.c .
	plant left.c 'int typo = ;'
	exits 1 one_cell --no-tests --fail-fast
	has "$(json '.cells[0].reason')" "left.c:8:"
	same "$(json '.cells[0].causes | length')" 1
	lacks "$(dm log debian:13/gcc/default)" "own make is run"
	cp left.c src/tools/perf
	plant spare.c 'int spare;'
	plant Makefile '$(O)/perf: | $(O)/spare' '$(O)/spare:' $'\t-$(CC) -c spare.c -o $@'
	built --fail-fast
	plant spare.c 'int typo = ;'
	built --fail-fast
	has "$(cat dm.log/debian:13)" "own make is run"
}

@test "an edit that needs a file which is being made again finds it, as it does under make" {
	sed -i 's/-Isecond -I$(O)/-I$(O) -Isecond/' src/tools/perf/Makefile
	plant second/table.h '#define TABLE 5'
	plant Build 'objects += last.o'
	plant last.c 'int last;'
	built
	echo 'TABLE 7' >src/tools/perf/table.txt
	plant last.c '#include <table.h>' '#if TABLE == 5' 'int wrong;' '#endif'
	built
	lacks "$(dm shell debian:13/gcc/default -- nm /tmp/build/perf/perf)" wrong
}

@test "an edited file is compiled before those that only include a changed header" {
	built
	plant first/value.h '/* edited */'
	plant right.c 'int edited;'
	same "$(built)" "right.o left.o perf"
}

@test "a change that the build never read runs no command, and a new HEAD no container, unless it is read" {
	plant notes.txt one
	built
	plant notes.txt two
	same "$(built)" ""
	echo 1111 >src/HEAD
	same "$(built) $(json '.cells[0].cached, .source.head')" " true 1111"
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

@test "a Makefile that drops a link, a folder or a chmod that its rules need fails" {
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
	same "$(built) $(says)" "left.o perf 31 1"
	has "$(cat dm.log/debian:13)" "only the commands that the change affects are run"
	plant left.c 'int typo = ;'
	fails
	sed 's/VALUE/3/' left.c >src/tools/perf/left.c
	built
	same "$(json '.cells[0].cached') $(says)" "true 31 1"
}

@test "the last good build outlasts a broken Makefile, a time-out and a BUILD_CMD" {
	built
	cp src/tools/perf/Makefile .
	plant Makefile '$(error broken)'
	fails
	cp Makefile src/tools/perf
	plant left.c 'int one;'
	same "$(built)" "left.o perf"
	BUILD_CMD=true exits 0 one_cell >table 2>&1
	plant left.c 'int two;'
	same "$(built)" "left.o perf"
	sed -i 's/@echo GEN;/& grep -q TABLE table.txt || sleep 100;/' src/tools/perf/Makefile
	built --timeout 15
	cp src/tools/perf/table.txt .
	echo slow >src/tools/perf/table.txt
	exits 1 one_cell --no-tests -j 1 --timeout 15 >table 2>&1
	echo 'TABLE 7' >src/tools/perf/table.txt
	same "$(built --timeout 15) $(says)" "table.h right.o perf 11 7"
}

@test "another dm checks the build again, and compiles nothing unless it traces builds differently" {
	built
	mkdir -p other/bin other/share/dm
	cp "$(type -P dm)" other/bin
	(cd "$TOP" && cp -R --parents matrix.json images profiler runner/cache/tracer "$OLDPWD/other/share/dm")
	echo >>other/share/dm/profiler/known.json
	PATH=$PWD/other/bin:$PATH
	same "$(built) $(json '.cells[0].cached') $(says)" " false 11 1"
	echo >>other/share/dm/runner/cache/tracer/tracer.h
	same "$(built)" "main.o left.o table.h right.o perf"
}

@test "a command that failed, and left its file, is run again" {
	built
	sed -i 's/table.txt >$@/&; grep -q 1 table.txt/' src/tools/perf/Makefile
	echo 'TABLE 2' >src/tools/perf/table.txt
	fails
	fails
	echo 'TABLE 12' >src/tools/perf/table.txt
	same "$(built) $(says)" "table.h right.o perf 11 12"
}

@test "files that two commands write, that pass outside the output, or that a glob finds, are followed" {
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
	same "$(built)" "right.o perf"
	has "$(cat dm.log/debian:13)" "own make is run"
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

@test "a file that a command only asks about counts, however it asks" {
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
		echo "TABLE $((1000 + RANDOM))" >src/tools/perf/table.txt
		same "$(built) $(says)" "table.h right.o perf 11 $(cut -c7- src/tools/perf/table.txt)"
	done
}

@test "a command that the tracer cannot follow is run each time, and the others are hits" {
	plant odd.c '#include <sys/inotify.h>' 'int main(void) { return inotify_init1(0) < 0; }'
	sed -i 's|@echo GEN;|& $(CC) odd.c -o $(O)/odd \&\& $(O)/odd \&\& rm $(O)/odd \&\& sed -n p table.txt >/dev/null \&\&|' src/tools/perf/Makefile
	sed -i 's|@echo GEN|& $$(date +%N)|' src/tools/perf/Makefile
	built
	has "$(cat table)" "run in every build, since that command made the system call"
	built
	same "$(json '.cells[0].cached')" true
	has "$(json '.cells[0].no_reuse')" inotify_init1
	stamp=$(dm log debian:13/gcc/default | grep ^GEN)
	plant left.c 'int edited;'
	same "$(built)" "left.o perf"
	lacks "$(dm log debian:13/gcc/default)" "$stamp"
	cp "$TOP/tests/modular/tools/perf/Makefile" src/tools/perf
	same "$(built)/$(no_reuse)" "table.h/"
}

@test "a command that writes after it has ended, or leaves a process behind, is run each time" {
	for late in '{ (sleep 1; echo "#define TABLE 4") \& } >$@' 'echo >$@; (sleep 1; echo "#define TABLE 4" >$@) \& :' \
		'sleep 100 \& echo "#define TABLE 4" >$@'; do
		cp "$TOP/tests/modular/tools/perf/Makefile" src/tools/perf
		sed -i "s|@echo GEN;.*|$late|; s|^.(O)/right.o: .*|& pause|" src/tools/perf/Makefile
		plant Makefile 'pause:' $'\tsleep 2'
		built
		plant Makefile '# make runs'
		same "$late: $(built | cut -d' ' -f1) $(says)" "$late: table.h 11 4"
	done
}

@test "a build that cannot be traced, or that had a network, says so under the table" {
	built --network
	same "$(no_reuse)" "nothing of this build can be reused, since it had a network"
	built
	engine_with --env=LD_PRELOAD=libm.so.6
	built
	for _ in 1 2; do
		plant left.c 'int edited;'
		built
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
	same "$(built)" "table.h"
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
		echo "TABLE $((1000 + RANDOM))" >src/tools/perf/table.txt
		same "$address: $(built) $(says)" "$address: table.h right.o perf 11 $(cut -c7- src/tools/perf/table.txt)"
	done
}

@test "a server that works for another command, and its client, are run in every build" {
	for address in "${ADDRESSES[@]}" @datagrams; do
		serving "$address"
		sed -i 's,GEN; \(sed .*\) table.txt,GEN; ./client | \1,' src/tools/perf/Makefile
		plant Makefile '$(O)/table.h: $(O)/started' '$(O)/started:' $'\t./server & touch $@'
		built
		has "$address: $(cat dm.log/debian:13)" "run in every build, since that command"
		echo 'TABLE 7' >src/tools/perf/table.txt
		built
		same "$address: $(says)" "$address: 11 7"
	done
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
		mkdir -p /tmp/work/dm; cd /tmp/work/dm
		cc="gcc -m32 -static -D_GNU_SOURCE"
		names=$(echo "#include <sys/syscall.h>" | $cc -dM -E - |
			sed -n "s/^#define __NR_\([a-z0-9_]*\) .*/[__NR_\1]=\"\1\",/p" | tr -d "\n")
		$cc "-DCALL_NAMES=$names" /src/tracer.c /src/actions.c /src/paths.c /src/sockets.c -o tracer
		$cc /src/socketcall.c -o one; cp one make
		for parent in one make; do
			: >events; ./tracer 1 ./$parent; echo "$parent: $(tr "\0" "\n" <events | sed -n "s/^?[0-9]* //p" | head -1)."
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
	same "$(built)" "unit7.o perf"
}

@test "every path that strace sees a command touch is in its trace" {
	with_strace one_cell --no-tests
	run -0 "$TOP/tests/tools/compare-trace" traced/calls traced/events
	sed -zi '/table.txt$/d' traced/events
	run -1 "$TOP/tests/tools/compare-trace" traced/calls traced/events
	has "$output" /src/tools/perf/table.txt
}

@test "a damaged entry of the cache is never used, whichever it is" {
	built
	cp -a "$XDG_CACHE_HOME/dm" healthy
	dm shell debian:13/gcc/default -- cat /tmp/build/perf/left.o >left.o
	# The same object with one other byte, and its old time.
	perl -0777 -pe 's/\xb8\x0b/\xb8\x0c/ or die' left.o | zstd -q >damaged
	touch -r "$(blob left.o)" damaged
	mv damaged "$(blob left.o)"
	plant right.c 'int one;'
	same "$(built) $(says)" "left.o right.o perf 11 1"
	for folder in blobs actions builds; do
		rm -rf "$XDG_CACHE_HOME/dm"
		cp -a healthy "$XDG_CACHE_HOME/dm"
		find "$XDG_CACHE_HOME/dm/$folder" -type f -exec perl -0777 -pi -e 'substr($_, length() / 2, 1) ^= "\1"' {} +
		plant Makefile "# $folder"
		built
		same "$folder: $(says)" "$folder: 11 1"
	done
}

@test "what a shell does to its copy of a build reaches no later build" {
	built
	dm shell debian:13/gcc/default -- sh -c 'echo "#define TABLE 9" >/tmp/build/perf/table.h'
	plant right.c 'int one;'
	same "$(built) $(says)" "right.o perf 11 1"
}

@test "--untrusted starts from the kept build, and leaves the cache as it was" {
	state() { (cd "$XDG_CACHE_HOME/dm" && find actions blobs builds records sources -type f -exec cksum {} + | sort); }
	built
	before=$(state)
	plant Makefile '$(shell chmod -R u+w /tmp/build; for o in /tmp/build/*/left.o; do echo >$$o; done; rm $(O)/left.o)'
	plant right.c 'int one;'
	same "$(built --untrusted)" "right.o perf"
	cp "$TOP/tests/modular/tools/perf/Makefile" src/tools/perf
	same "$(built --untrusted)" "right.o perf"
	same "$(state)" "$before"
	same "$(built) $(says)" "right.o perf 11 1"
}

@test "a change is found though the cache's copy of the last source has it too" {
	built
	echo 'TABLE 7' | tee src/tools/perf/table.txt "$XDG_CACHE_HOME"/dm/sources/*/tools/perf/table.txt
	same "$(built) $(says)" "table.h right.o perf 11 7"
}
