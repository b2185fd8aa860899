#!/usr/bin/env bats
# Incremental builds of real perf, byte for byte against clean ones.
# shellcheck disable=SC2034,SC2030,SC2031 # for differential.bash; each test has its own variables
load ../helpers
load ../differential
load ../strace

setup() { common_setup; }

@test "after each of 15 random edits of 6.12, dm's perf and Python module are a clean build's" {
	rm -rf src
	"$TOP/scripts/perf-tree" "$(kernel_source debian:13 6.12)" src
	UNITS=(util/evlist.c builtin-top.c util/python.c ../lib/perf/cpumap.c ../lib/bpf/ringbuf.c tests/bp_signal.c)
	HEADER=util/top.h SHADOW=util/include/linux/hash.h SHADOWED=linux/hash.h
	INPUT=util/bpf_skel/lock_data.h INPUT_EDIT='s/^\(#define MAX_E.TRIES\).*/\1 100N/'
	MAKEFILE=../lib/subcmd/Makefile FLAGS_NAME=CFLAGS LIST=util/Build LIST_NAME=perf-util-y
	PRODUCTS='perf python/*.so dlfilters/*.so'
	differential 5 15
}

@test "after each of 30 random edits of the newest perf, six cells that share have the binaries of plain makes" {
	local cells=(debian:13/{gcc,clang}/{default,no-libelf,no-libbpf}) cell verdict
	local kinds=(unit header input shadow flags new_file) kind step

	rm -rf src
	"$TOP/scripts/perf-tree" "$(kernel_source debian:13)" src
	# The optimizer would double the time. "make bench" compares optimized binaries.
	sed -i 's/ -O3$/ -O0/; /CFLAGS += .*-D_FORTIFY_SOURCE/d' src/tools/perf/Makefile.config
	UNITS=(util/evlist.c builtin-top.c util/python.c ../lib/perf/cpumap.c util/symbol.c)
	HEADER=util/hist.h SHADOW=util/include/linux/hash.h SHADOWED=linux/hash.h
	INPUT=util/bpf_skel/lock_data.h INPUT_EDIT='s/^\(#define MAX_E.TRIES\).*/\1 100N/'
	MAKEFILE=../lib/subcmd/Makefile FLAGS_NAME=CFLAGS LIST=util/Build LIST_NAME=perf-util-y
	PRODUCTS='perf python/*.so dlfilters/*.so'
	RANDOM=7
	for ((step = 1; step <= ${EDITS:-30}; step++)); do
		pick "${kinds[@]}"
		kind=$PICKED
		"edit_$kind" $step
		# A plain make takes minutes, so each edit has one cell compared, in turn.
		cell=${cells[step % 6]}
		plain_digests "$cell" >plain 3>&- &
		dm -s src -p classic debian:13 >table 2>&1
		wait $!
		verdict=equal
		same "$(dm shell "$cell" -- sh -c "$SUMS" "$PRODUCTS")" "$(cat plain)" || verdict=DIFFERENT
		echo "$step $kind: $cell is $verdict; $(json '[.cells[] | select(.shared)] | length') shared" |
			tee -a verdicts | sed 's/^/# /' >&3
	done
	lacks "$(cat verdicts)" DIFFERENT
	grep -q '[1-6] shared' verdicts
}

# plain_digests CELL
plain_digests() {
	local -A options=([default]=V=0 [no-libelf]=NO_LIBELF=1 [no-libbpf]=NO_LIBBPF=1)
	local -A compilers=([gcc]=CC=gcc [clang]='CC=clang CXX=clang++')
	local compiler variant

	IFS=/ read -r _ compiler variant <<<"$1"
	dm shell -s src debian:13 -- sh -c \
		"make -C tools/perf O=/tmp/build/perf ${compilers[$compiler]} ${options[$variant]} >&2 && $SUMS" \
		"$PRODUCTS" 2>plain.log
}

# against_strace VERSION
against_strace() {
	rm -rf src
	"$TOP/scripts/perf-tree" "$(kernel_source debian:13 "$1")" src
	with_strace one_cell --variant debug --no-tests
	run -0 "$TOP/tests/tools/compare-trace" traced/calls traced/events
	echo "# $output" >&3
}

@test "every path that strace sees a command of 6.12 touch is in its trace" { against_strace 6.12; }

@test "and so is every one of the newest perf's" { against_strace ''; }
