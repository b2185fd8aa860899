#!/usr/bin/env bats
# No false alarm on a healthy perf of any version, each on an image that can build it.
load ../helpers
load real

setup() { common_setup; }

# green IMAGE VERSION OPTION...: the run passes, and its first cell really ran tests.
green() {
	need_image "$1"
	run -0 dm -s "$(kernel_source "$1" "$2")" --variant default --cc "${COMPILER:-gcc}" "${@:3}" "$1"
	printf '# %s\n' "${lines[@]}" >&3
	[ "$(json '[.cells[0].tests[] | select(.status == "pass")] | length')" -ge 50 ]
}

@test "5.10 on debian:11" {
	green debian:11 5.10 --lto off
}

@test "6.1 on debian:12, where its LTO cell is a Skip" {
	green debian:12 6.1
	same "$(json '.cells[].status')" "pass skip"
	same "$(json '.cells[0].checks[].status')" "pass skip pass pass pass skip"
}

@test "6.12, where clang's LTO splits the data symbol, as expected" {
	COMPILER=clang green debian:13 6.12 --lto on
	same "$(json '.cells[0].checks[0].detail')" "split into buf1.0 and buf1.1 in .bss"
}

@test "7.2" {
	green debian:13 7.2 --lto off
}

@test "the newest, with LTO on and off, three times in a row" {
	COMPILER=gcc,clang
	green debian:13 '' --lto both
	for seconds in 301 302; do
		matrix ".test_timeout = $seconds" # so that no test is taken from the cache
		green debian:13 '' --lto both
		same "$(json '[.cells[].cached] | any')" false
	done
}
