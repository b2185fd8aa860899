#!/usr/bin/env bats
# The newest perf in images that resemble today's distros.
load ../helpers
load real
load distros

setup_file() {
	BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR common_setup
	"$TOP/scripts/perf-tree" "$(kernel_source debian:13)" "$BATS_FILE_TMPDIR/perf"
}

setup() {
	common_setup
	rm -rf src
	cp -R "$BATS_FILE_TMPDIR/perf" src
}

teardown() { podman rmi --ignore localhost/dm/{like-alpine:3,like-rhel:8,python:3.14,newest:1}; }

# builds_incrementally IMAGE OPTION...: an edit of one file compiles that file alone.
builds_incrementally() {
	local cell

	run -0 dm -s src -p quick --no-tests "$@"
	printf '# %s\n' "${lines[@]}" >&3
	same "$(json '[.cells[] | .status, .no_reuse] | unique[]')" "null pass"
	plant builtin-top.c 'int dm_edit;'
	run -0 dm -s src -p quick --no-tests "$@"
	for cell in $(json '.cells[].name'); do
		run -0 dm log "$cell"
		has "$output" "only the commands that the change affects are run"
		same "$(made "$cell" | cut -d' ' -f1)" builtin-top.o
	done
	same "$(json '[.cells[].incremental] | unique[]')" true
}

# The tracer is set up for 64 jobs, but make runs only as many as this host has CPUs for.
@test "with Python 3.14, whose process pool is a server, and several threads of the tracer, an edit is incremental" {
	conda_image python:3.14 python=3.14 setuptools </dev/null
	builds_incrementally python:3.14 --cc gcc -j 64 --make "JOBS=$(nproc)"
	has "$(json '.images[0].facts.python3')" 3.14.
	has "$output" "in 8 threads"
}

@test "with musl and BusyBox, the suite raises no false alarm, and the table says why nothing is reused" {
	alpine_image
	run -0 dm -s src -p quick --cc gcc like-alpine:3
	printf '# %s\n' "${lines[@]}" >&3
	has "$output" "cannot load dm's library"
	same "$(json '.images[0].facts.libc')" musl
	has "$(json '.cells[0].tests[] | select(.name == "perf list tests") | .reason')" "needs a mktemp"
	[ "$(json '[.cells[0].tests[] | select(.status == "pass")] | length')" -gt 150 ]
}

@test "with RHEL 8's gcc, make and Python, the build fails, and the cause is jevents' own" {
	rhel8_image
	run -1 dm -s src -p quick --cc gcc --fail-fast like-rhel:8
	printf '# %s\n' "${lines[@]}" >&3
	same "$(json '.images[0].facts | .gcc, .make, .python3[:3]')" "8.5.0 4.2.1 3.6"
	same "$(json '.cells[0] | .build_status, .no_reuse')" "fail null"
	has "$(json '.cells[0].causes[0].file')" jevents.py
	has "$(json '.cells[0].causes[0].text')" TypeError:
}

# A new compiler often has a new warning for perf, which is no fault of dm's.
@test "the newest gcc, clang and Python build it, and then an edit incrementally" {
	conda_image newest:1 gcc_impl_linux-64 gxx_impl_linux-64 clang clangxx python setuptools </dev/null
	builds_incrementally newest:1 --make WERROR=0
}
