#!/usr/bin/env bats
# Debian's own kernel in QEMU, and this host's as root. tests/full/kernels.bats has the slow cases.
# shellcheck disable=SC2016 # for other shells
load helpers
load guests

setup() {
	common_setup
	keep_guests
}

ROOT='[ "$(id -u)" = 0 ] || { touch /tmp/own; chown 0 /tmp/own; exit 1; }'

@test "a stock kernel runs what the container skipped or excused, and has what tests expect" {
	suite '1|Anywhere|true' \
		"2|Excused|$ROOT" \
		'3|BTF and tracefs|[ -s /sys/kernel/btf/vmlinux ] && [ -e /sys/kernel/tracing/set_ftrace_pid ] || exit 2' \
		"4|Cgroups|$ROOT; mkdir /sys/fs/cgroup/test" \
		"5|Loopback|$ROOT; ping -c1 ::1 && ping -c1 127.0.0.1" \
		"6|Modules|$ROOT; ! grep -qw ^dummy /proc/modules && ip link add x type dummy && grep -qw ^dummy /proc/modules" \
		"7|CPUs and files|$ROOT; [ \$(nproc) = 4 ] && touch /tmp/x && ! touch /x && ! touch /src/x" \
		'8|Hardware|echo no such hardware, skipping; exit 2' \
		"9|Wrong as root|$ROOT; echo expected 1, got 2; exit 1" \
		'10|Wrong anywhere|echo expected 3, got 4; exit 1'
	run -1 one_cell --kernel distro
	same "$(json '.cells[0].tests[].status')" "pass skip skip skip skip skip skip skip skip fail"
	same "$(json '.cells[1] | .name, (.tests[] | .id + ":" + .status)')" \
		"debian:13/gcc/default@distro 2:pass 3:pass 4:pass 5:pass 6:pass 7:pass 8:skip 9:fail"
	same "$(json '.cells[0] | .ran_anywhere, (.ran_nowhere[] | .name, .reason)')" \
		"9 Hardware no such hardware, skipping"
	has "$output" "9 of 10: 2 in the container, 7 more under distro"
	has "$output" $'Tests that ran nowhere:\n    Hardware: no such hardware, skipping'
	has "$output" "--kernel distro '--tests=Wrong as root'"
	has "$(dm log debian:13/gcc/default@distro Loopback)" "1 received"
}

@test "a guest's tests follow the container's, in the cache and in the history" {
	suite '1|Moves|[ "$(id -u)" = 0 ] || [ -e /tmp/perf_src_dir/allowed ] || exit 2' "2|Stays|$ROOT"
	one_cell --kernel distro
	same "$(json '.cells[1].tests[].name')" "Moves Stays"
	run -0 one_cell --kernel distro
	lacks "$output" downloading
	same "$(json '.cells[].cached')" "true true"
	mkdir mounted
	touch mounted/allowed
	PERF_SRC_DIR=$PWD/mounted one_cell --kernel distro
	same "$(json '.cells[1].tests[].name')" Stays
	same "$(changes 0 .kind)" ""
}

@test "suites are shared among guests, and a panic in one fails only its own test" {
	for number in $(seq 12); do
		echo "$number|Test $number|$ROOT; touch /tmp/work/$number; until [ \$(ls /tmp/work | grep -c ^[0-9]) -gt 1 ]; do sleep 1; done; echo in \$(cat /proc/sys/kernel/random/boot_id) for $number."
	done >src/tools/perf/suite
	plant suite "13|Panic|$ROOT; echo c >/proc/sysrq-trigger"
	run -1 one_cell -j 1 --kernel distro
	same "$(json '[.cells[1].tests[] | select(.status == "pass").id] | join(",")')" "$(seq -s, 12)"
	has "$(under distro Panic)" "fail Kernel panic - not syncing: sysrq triggered crash"
	same "$(dm log debian:13/gcc/default@distro | sed -n 's/^in \(.*\) for.*/\1/p' | sort -u | wc -l)" 2
	for number in 2 7 12; do
		same "$(dm log debian:13/gcc/default@distro "Test $number" | grep -o 'for [0-9]*\.$')" "for $number."
	done
}

@test "a kernel that cannot be downloaded is an ERROR, and one that no recipe names a Skip" {
	mkdir -p "$HOME/.config/dm/images/debian"
	echo 'debian:13 trixie kernel=linux-image-none' >"$HOME/.config/dm/images/debian/releases"
	run -3 dm -s src -p quick --kernel distro debian:13
	same "$(json '.cells[].status')" "pass error pass error"
	same "$(json '.cells[3].reason')" \
		"the guest's kernel could not be had: Unable to locate package linux-image-none"
	same "$(grep -c downloading <<<"$output")" 1
	echo "debian:13 trixie kernel=''" >"$HOME/.config/dm/images/debian/releases"
	run -0 one_cell --kernel distro
	same "$(json '.cells[1] | .status, .reason')" \
		"skip no recipe names the packages of a kernel for debian:13"
}

@test "--kernel host runs the tests as root, says so, and leaves this host's processes unseen" {
	[ "$(id -u)" = 0 ] || cannot_run "--kernel host takes root"
	suite '1|Anywhere|true' \
		"2|Privileged|$ROOT; [ \$(uname -r) = $(uname -r) ] && mount -t tmpfs none /mnt" \
		"3|Apart|[ ! -e /proc/$$ ] || ! grep -q bats /proc/$$/cmdline"
	run -0 one_cell --kernel HOST
	has "$output" "tests run as root on this host, in a privileged container"
	same "$(json '.cells[] | .name, .tests[].status')" \
		"debian:13/gcc/default pass skip pass debian:13/gcc/default@host pass pass pass"
	same "$(json '.cells[1].guest')" "Linux $(uname -r), as root on this host"

	suite '1|Waits|[ "$(id -u)" != 0 ] || { echo waiting; sleep 600; }'
	start -s src -p quick --cc gcc --kernel host debian:13
	logged waiting
	kill "$DM"
	ends 3 143
	refused "which takes --kernel host again" dm --resume
	refused "which takes --kernel host again" dm --resume --kernel vhost/bzImage
}

@test "without KVM, a test that is only slow is a Skip, and one that spins has hung" {
	suite "1|Slow|$ROOT; touch /tmp/first-guest; while :; do /bin/true; /bin/true & /bin/true; done" \
		"2|Late once|$ROOT; [ -e /tmp/first-guest ] || exit 0; echo 'PID 1 does not have 2 threads'; exit 1" \
		"3|Late always|$ROOT; echo 'PID 1 does not have 2 threads'; exit 1" \
		"4|Spins|$ROOT; while :; do :; done" \
		"5|Late, then wrong|$ROOT; [ -e /tmp/first-guest ] || { echo expected 1, got 2; exit 1; }; echo timed out; exit 1"
	matrix '.test_timeout = 10'
	run -1 one_cell --kernel distro
	same "$(under distro Slow)" \
		"skip it was still at work after 50 s; needs a CPU at full speed (the guest is emulated)"
	same "$(json '.cells[1].tests[1] | .status, .flaky')" "pass false"
	same "$(under distro 'Late always')" "skip needs a CPU at full speed (the guest is emulated)"
	same "$(json '.cells[1].tests[4] | .status, (.output | length)')" "fail 3"
	same "$(json '[.cells[1].tests[] | select(.too_slow).id][]')" "1 3"
	same "$(under distro Spins)" "fail timed out after 50 s"
}

@test "without KVM, perf gets longer to read a process's maps, also in the guest of a retry" {
	suite "1|Patient|$ROOT; cat ~/.perfconfig; exit 1"
	run -1 one_cell --kernel distro
	same "$(dm log debian:13/gcc/default@distro Patient | grep -c '^proc-map-timeout')" 2
}

@test "the gate runs a series' own test in a guest, if it skips in a container and a kernel is at hand" {
	plant plant.h '#define fopen(name, mode) popen("cat suite; [ ! -e tests/shell/root.sh ] || echo \"9|Needs root|sh tests/shell/root.sh\"", "r")'
	start_repository
	commit_all base
	one_cell --kernel distro --tests Sums
	mkdir -p src/tools/perf/tests/shell
	plant tests/shell/root.sh '#!/bin/sh' '# Needs root' "$ROOT" 'echo expected 1, got 2; exit 1'
	commit_all "Add a test"
	run -0 --separate-stderr dm check -s src --cc gcc --lto off --variant default --kernel none main~..main debian:13
	has "${lines[0]}" "but it skipped 1 changed test"
	run -1 --separate-stderr dm check -s src --cc gcc --lto off --variant default main~..main debian:13
	same "$(json '.gate.regressions[] | .subject, .cells[]')" "Add a test debian:13/gcc/default@distro"

	# The guest has nothing left to run if the container runs the test.
	printf '%s\n' '#!/bin/sh' '# Needs root' true >src/tools/perf/tests/shell/root.sh
	commit_all "Need no root"
	plant tests/shell/root.sh true
	commit_all "Change the test"
	run -0 --separate-stderr dm check -s src --cc gcc --lto off --variant default main~..main debian:13
}
