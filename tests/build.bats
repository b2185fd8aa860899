#!/usr/bin/env bats
# Builds of the stand-in, in real containers with real compilers.
# shellcheck disable=SC2016,SC2154 # make's "$"; bats sets $stderr
load helpers

setup() { common_setup; }

# plant_command COMMAND: run before the binary is built.
plant_command() {
	plant plant.mk '$(O)/perf: planted' 'planted:' $'\t'"$1"
}

@test "every cell of the default profile builds, and the table has the classic layout" {
	run -0 --separate-stderr dm -s src debian:13
	same "${lines[0]}" "Subject: tools build test for src"
	[[ ${lines[1]} =~ ^\ \ \ 1\ [\ 0-9]{5}\.[0-9]{2}\ debian:13\ {21}:\ Ok\ \ \ gcc\ .*\ ,\ .*clang\ version\ .*\ flex\ 2 ]]
	has "${lines[1]}" "builds: 8 pass, 0 skip, 0 fail | tests: 12 pass, 4 skip, 0 fail"
	same "${lines[2]}" "BUILD_TARBALL_HEAD=$(cat src/HEAD)"
	[[ ${lines[3]} =~ ^\ 1\ [0-9]+\.[0-9]{2}$ ]]
	has "$stderr" "[8/8]"
	lacks "$output$stderr" $'\e'
	same "$(cat dm.log/summary)" "$(dm report)"
	same "$output" "$(dm report)"
	same "$(json '.cells[0,1].features.libelf')" "true false"
	same "$(json '(.images[0].seconds - ([.cells[].seconds] | add) | fabs) < 0.01')" true
	same "$(json '.cells[1].checks[] | .name, .status')" "smoke skip"
}

@test "a build is not root, and has no network and a read-only source" {
	plant_command 'test $$(id -u) != 0 && test "$$(ls /sys/class/net)" = lo && grep " /src ro[, ]" /proc/self/mountinfo'
	one_cell --no-tests
	run -1 one_cell --no-tests --network
}

@test "a cause that cells share is named once, and its command reruns one of them" {
	plant plant.h 'int broken = undeclared_name;'
	run -1 --separate-stderr dm -s src debian:13
	has "${lines[1]}" ": FAIL gcc version 14"
	same "$(grep -c undeclared_name <<<"$output")" 1
	has "$output" "build FAIL in debian:13/gcc/default debian:13/gcc/no-libelf"
	same "$(json '.cells[0] | .status, .build_status, .causes[0].file, .causes[0].line')" "fail fail plant.h 2"
	has "$(dm log debian:13/clang/default)" "use of undeclared identifier"
	has "$(dm explain dm.log/debian:13)" "Root cause: plant.h:2:"
	run -1 sh -c "$(sed -n 's/^ *rerun: //p' <<<"$output")"
	same "$(json '.cells[].name')" debian:13/gcc/default
}

# bats test_tags=quick
@test "a build keeps going, so that every cause is known" {
	plant plant.h '#error first'
	plant plant.mk 'all: more' 'more:' $'\tno-such-tool'
	run -1 one_cell
	has "$(json '.cells[0].causes[].text')" "#error first make: no-such-tool: No such file"
}

@test "a failure that says nothing still has a reason" {
	plant_command '@exit 7'
	run -1 one_cell
	has "$(json '.cells[0].reason')" "planted] Error 7"
}

@test "a full disk and a killed compiler are errors, not failures" {
	plant_command '$(CC) -S perf.c -o /dev/full'
	run -3 one_cell
	has "$output" ": ERROR"
	has "$(json '.cells[0] | .status, .reason')" "No space left on device"
	echo 'kill -9 $$' >src/tools/perf/oom
	printf 'all:\n\t$(CC) -wrapper sh,oom -c perf.c -o $(O)/perf\n' >src/tools/perf/Makefile
	run -3 one_cell
	has "$(json '.cells[0] | .status, .reason')" "error gcc: fatal error: Killed signal"
}

@test "Ok means that the binary is what the cell's name says" {
	wrong() {
		cp "$TOP/tests/standin/tools/perf/plant.mk" src/tools/perf
		plant plant.mk "$1"
		run -1 one_cell --no-tests "${@:3}"
		has "$(json '.cells[0].reason')" "$2"
	}
	wrong 'override CC = clang' "was compiled by clang 19"
	wrong 'override CC = gcc' "was compiled by gcc 14" --cc clang
	wrong 'override CC = echo "int x;" | clang -g -c -xc - -o $@.o; gcc $@.o' "was compiled by gcc 14" --cc clang
	wrong 'FLAGS += -flto' "with LTO, though the cell has LTO off"
	wrong 'FLAGS += -g0 -flto -fuse-ld=lld' "with LTO, though the cell has LTO off" --cc clang
	wrong 'FLAGS += -fno-lto' "without LTO" --lto on
	wrong 'FLAGS += -fno-lto' "without LTO" --lto on --cc clang
	wrong 'LIBS = -DHAVE_LIBELF -lelf' "links to libelf.so.1" --variant no-libelf
	wrong 'LIBS = -DHAVE_LIBELF -static -lelf -lz -lzstd' "feature libelf" --variant no-libelf
	wrong 'override CC = echo "void _start(void) {}" | clang --target=aarch64-linux -fuse-ld=lld -nostdlib -xc - -o $@; :' \
		"wrong machine: 64-bit AARCH64" --cc clang
	wrong 'override CC = echo exit >$@; :' "not an ELF file"
	wrong 'override CC = ln -s /bin/true $@; :' "no such regular file"
	wrong 'override CC = :' "left no perf binary"
}

@test "LTO is proved without DWARF, and with GNU ld, on the least of programs" {
	echo 'int main(void) { return 0; }' >src/tools/perf/perf.c
	for flags in -g0 -fuse-ld=bfd; do
		plant plant.mk "FLAGS += $flags"
		dm -s src --variant default --no-tests debian:13
		same "$(json '.cells[].status')" "pass pass pass pass"
	done
}

@test "a source that ignores LTO=1 is a Skip, and a run of Skips exits 3" {
	sed -i '/^ifdef LTO/,/^endif/d' src/tools/perf/Makefile
	run -3 one_cell --lto on
	has "$output" ": Skip"
	has "$(json '.cells[0] | .status, .reason')" "skip this source ignores LTO=1"
}

@test "a variant that the source or the image cannot do is a Skip, and one that was ignored fails" {
	echo '#define PERF_VERSION "6.1.9"' >src/PERF-VERSION-FILE
	matrix '.variants.static.links = "-static -lnone"'
	run -0 one_cell --variant refcnt,static,asan
	same "$(json '.cells[].status')" "skip skip pass"
	has "$output" "the variant refcnt needs version >=6.4, not 6.1.9"
	has "$output" "the image's gcc cannot link with -static -lnone: /usr/bin/ld: cannot find -lnone"
	plant plant.mk 'override EXTRA_CFLAGS ='
	run -1 one_cell -m "$TOP/matrix.json" --variant static,asan
	has "$output" "links to libc.so.6, which the variant static must not"
	has "$output" "has no __asan_init, which the variant asan must"
}

@test "debug, refcnt and bpf-skel must show in the binary, unless the source knows nothing of them" {
	variants() { one_cell --no-tests --variant debug,refcnt,bpf-skel; }
	run -3 variants
	same "$(json '.cells[].reason | split(",")[0]')" \
		"this source ignores DEBUG this source ignores REFCNT_CHECKING this source ignores BUILD_BPF_SKEL"
	plant plant.mk 'FLAGS += $(if $(DEBUG),-O0) $(if $(BUILD_BPF_SKEL),-DSKELETONS)'
	plant plant.h 'static inline void INIT_LIST_HEAD(void) {}' 'void start(void) { INIT_LIST_HEAD(); }' \
		'#ifdef REFCNT_CHECKING' 'struct original_map { int count; } map;' '#endif' \
		'#ifdef SKELETONS' 'void bperf__load(void) {}' '#endif'
	variants
	same "$(json '.cells[].status')" "pass pass pass"
	plant plant.mk 'FLAGS += -O2 -USKELETONS -UREFCNT_CHECKING'
	run -1 variants
	same "$(json '.cells[].status')" "fail fail fail"
}

@test "an expected cause passes, is marked, and hides no other" {
	matrix '.expect = [{cause: "known*trouble", reason: "it is known", when: {version: "=6.12"}}]'
	run -0 one_cell --no-tests
	has "$output" "Expected to fail, but passed"
	plant plant.h '#error known old trouble'
	run -0 one_cell
	has "$output" "expected because it is known"
	same "$(json '.images[0].status, (.cells[0] | .status, .expected)')" "pass fail true"
	plant plant.mk 'all: quiet' 'quiet:' $'\t@exit 9'
	run -1 one_cell
	has "$(json '.cells[0].reason')" "quiet] Error 9"
	plant plant.h '#error news'
	run -1 one_cell
	has "$(json '.cells[0] | .expected, .reason')" "false plant.h:3:2: error: #error news"
}

@test "a time-out is a failure, and leaves no container" {
	plant_command 'yes'
	start -s src -p quick --cc gcc --timeout 2 debian:13
	ends 1
	same "$(json '.cells[0].reason')" "the build step timed out after 2 s"
	same "$(containers "$DM")" ""
}

@test "cells run side by side, within the slots" {
	plant_command '@echo slots $(JOBS) from $$(date +%s%N); sleep 2; echo until $$(date +%s%N)'
	order() {
		dm -s src -p quick --no-tests --clean "$@" debian:13 >/dev/null 2>&1
		grep -oE '^slots [0-9]+|(from|until) [0-9]{9,}' dm.log/debian:13 | sort -k2n |
			sed 's/ [0-9]\{9,\}//' | paste -sd ' '
	}
	same "$(order -j 1)" "slots 1 slots 1 from until from until"
	same "$(order -j5)" "slots 2 slots 3 from from until until"
}

# Start two cells, and wait until gcc's is stored and clang's hangs.
start_and_hang() {
	plant_command '@[ $(CC) = gcc ] || { echo hanging; sleep 600; }'
	env --default-signal=INT dm -s src -p quick -j 1 --no-tests --results r debian:13 >table 3>&- &
	pid=$!
	eventually grep -rqs '^hanging' r
	[ -n "$(containers $pid)" ]
}

@test "Ctrl-C stops the containers, keeps what finished, and prints the table so far" {
	start_and_hang
	has "$(dm report --results r)" "builds: 1 pass"
	kill -INT $pid
	status=0
	wait $pid || status=$?
	same "$status" 130
	same "$(containers $pid)" ""
	has "$(cat table)" "builds: 1 pass, 0 skip, 0 fail, 1 error"
	has "$(cat table)" "incomplete"
	same "$(dm report --results r --format json | jq -c '[.complete, .cells[].status]')" '[false,"pass","error"]'
	same "$(ls "$XDG_CACHE_HOME/dm/tmp")" ""
}

@test "a container does not outlive a dm that is killed" {
	start_and_hang
	kill -KILL $pid
	gone() { [ -z "$(containers $pid)" ]; }
	eventually gone
}

@test "a container that is killed at both tries is an error" {
	start_and_hang
	podman kill "$(containers $pid)"
	logged '=== dm: tried again.*'
	logged hanging
	podman kill "$(containers $pid)"
	status=0
	wait $pid || status=$?
	same "$status" 3
	has "$(cat table)" "the container ended early"
}

@test "on a terminal there is live progress, and colour" {
	plant_command 'sleep 1'
	TERM=xterm script -qec 'dm -s src -p quick --cc gcc debian:13' screen >/dev/null
	has "$(cat screen)" " so far  build debian:13/gcc/default"
	has "$(cat screen)" $'\e[1;32mOk'
	lacks "$(cat dm.log/summary)" $'\e'
}

@test "dm shell is where the cell was built, or in any image" {
	refused "no build of debian:13/gcc/default is kept" dm shell debian:13/gcc/default
	one_cell
	same "$(dm shell debian:13/gcc/default -- sh -c 'cat HEAD; perf version' | paste -sd ' ')" \
		"$(cat src/HEAD) perf version stand-in"
	same "$(echo 'id -u' | dm shell --root debian:13)" 0
	echo live >src/edited
	run -7 --separate-stderr dm shell -s src debian:13 -- sh -c 'cat edited; exit 7'
	same "$output" live
}

@test "a live tree has its own copy of a cell's build, which make brings up to date" {
	plant plant.mk '$(O)/perf: plant.h'
	one_cell
	before=$(find "$XDG_CACHE_HOME/dm/builds" -type f -printf '%p %T@\n')
	plant plant.h '#error planted'
	touch -d yesterday src/tools/perf/plant.h
	live() { dm shell -s src debian:13/gcc/default -- "$@"; }
	live touch /tmp/build/perf/mine
	run -2 live make -C tools/perf O=/tmp/build/perf
	has "$output" "#error planted"
	live test -e /tmp/build/perf/mine
	same "$(find "$XDG_CACHE_HOME/dm/builds" -type f -printf '%p %T@\n')" "$before"
}

@test "after an untrusted run, dm shell has no build that is not that run's" {
	one_cell
	one_cell --untrusted
	dm shell debian:13/gcc/default -- perf version
	matrix '.variants.default.make = "V=1"'
	one_cell --untrusted --results "$HOME/.local/state/dm/results"
	rm matrix.json
	run -1 dm shell debian:13/gcc/default -- test -e /tmp/build/perf/perf
	plant plant.h 'int one;'
	one_cell --untrusted
	plant plant.h 'int two;'
	refused "src has changed since" dm shell debian:13/gcc/default
}

@test "a newcomer's slips are put right, or named" {
	(cd src/tools/perf && dm -s . -p quick --cc gcc --tests part,data-type,data-symbl debian:13 2>../../../said)
	same "$(grep -o 'has "[^"]*" in its name' said)" 'has "data-symbl" in its name'
	test -s "$(sed -n 's/^dm: its page is //p' said)"
	has "$(dm log debian:13/gcc/default data-type)" "=== Skip: this perf has no annotate"
	refused "a source is given with -s" dm -n src
	refused "a cell is chosen as in" dm -n debian:13/gcc/default
	same "$(dm images list | sed -n '2s/ .*//p')" debian:13
}

@test "an option that the source does not know is said, unless it is marked as optional" {
	matrix '.variants.mine = {make: ["NO_LIBELF=1", "NO_LIBELVES=1", "?NO_DWARVES=1", "?EXTRA_CFLAGS=-O1"]}'
	run -0 one_cell --variant mine
	has "$output" NO_LIBELVES
	same "$(json '.cells[0].unknown_options[], .notes[-1].kind')" "NO_LIBELVES unknown-option"
	run -0 dm log debian:13/gcc/mine
	has "$output" "NO_LIBELF=1 NO_LIBELVES=1 EXTRA_CFLAGS=-O1"
}

@test "a feature that is off is listed with what its feature test lacked" {
	plant plant.h '#define ZLIB "OFF"'
	plant plant.mk 'all: probe' 'probe:' $'\tmkdir -p $(O)/feature' \
		$'\t-echo "#include <no_zlib.h>" | $(CC) -xc - -o $(O)/feature/test-zlib.bin >$(O)/feature/test-zlib.make.output 2>&1'
	run -0 one_cell
	lacks "$output" no_zlib.h
	has "$(dm report --features)" no_zlib.h
	has "$(json '.cells[0].features_off.zlib')" "found no header no_zlib.h"
}

@test "a clang cell builds C++ and BPF programs with that clang" {
	clang=$(dm shell debian:13 -- sh -c 'cd /usr/bin && echo clang-[0-9]*' </dev/null)
	run -0 dm -s src -p quick --cc "clang,$clang" debian:13
	has "$(dm log debian:13/clang/default)" "CC=clang CXX=clang++"
	has "$(dm log "debian:13/$clang/default")" "CXX=clang++${clang#clang} CLANG=$clang"
}

@test "symbols that rustc names as LLVM's LTO does are no sign of LTO" {
	plant plant.h '__asm__(".ident \"rustc version 1.85.0\"");' \
		'int rusty(void) __asm__("_ZN4core3fmt5write17h0123456789abcdefE.llvm.123");' 'int rusty(void) { return 1; }'
	run -0 dm -s src -p quick debian:13
	plant plant.h 'int plain(void) __asm__("plain.llvm.123");' 'int plain(void) { return 2; }'
	run -1 dm -s src -p quick --cc clang debian:13
	has "$output" LTO
}

@test "a build that leaves busy processes behind still ends" {
	plant plant.mk 'all: busy' 'busy: $(O)/perf' \
		$'\tfor n in 1 2 3 4 5 6 7 8; do while :; do : >$(O)/busy$$n; done >/dev/null 2>&1 & done'
	for _ in 1 2 3; do
		one_cell --no-tests --clean --timeout 20
	done
}
