#!/usr/bin/env bats
# Real kernels in QEMU. The two of 6.12 are built once, and kept for later runs.
# shellcheck disable=SC2016 # for other shells
load ../helpers
load ../guests
load real

setup() {
	common_setup
	keep_guests
	if dm kernels list baseline all-branches | grep -q 'type: '; then
		dm kernels build -s "$(kernel_source debian:13 6.12)"
	fi
}

guest_cell() {
	dm -s src -p classic --cc gcc --variant default debian:13 "$@"
}

qemu_of() {
	pgrep -P "$1" -f 'qemu-system.*virtfs'
}

@test "dm's kernels have the four CPUs of the lock contention test, and the call that gives a cgroup's id" {
	suite '1|CPUs|[ "$(nproc)" = 4 ]' '2|Handles|grep -q " T __x64_sys_name_to_handle_at" /proc/kallsyms'
	guest_cell --kernel baseline,all-branches
	same "$(json '.cells[1,2].tests[].status')" "pass pass pass pass"
}

@test "a panic and a hung kernel each fail their own test, and the rest run in a new guest" {
	suite '1|Root|[ "$(id -u)" = 0 ] && [ -d /sys/kernel/tracing/events ] && ! touch /x && ! touch /src/x' \
		'2|Panic|echo c >/proc/sysrq-trigger' \
		'3|Hang|echo 0 >/proc/sys/kernel/panic && echo c >/proc/sysrq-trigger' \
		'4|After|true'
	matrix '.test_timeout = 20'
	run -1 guest_cell --timeout 900 --kernel baseline
	same "$(json '.cells[1].tests[].status')" "pass fail fail pass"
	has "$(under baseline Panic)" "Kernel panic - not syncing: sysrq triggered crash"
	has "$(dm log debian:13/gcc/default@baseline Panic)" "console: sysrq_handle_crash"
	has "$output" "--kernel baseline --tests=Panic"
}

@test "a guest that never boots, and one whose QEMU is killed, are errors" {
	id=$(jq -r .id "$KEPT/cache/kernel-names/baseline")
	head -c 100000 "$KEPT/cache/kernels/$id/bzImage" >stump
	truncate -r "$KEPT/cache/kernels/$id/bzImage" stump
	run -3 guest_cell --timeout 20 --kernel ./stump
	has "$(json '.cells[1] | .status, .reason')" "error the guest did not boot"

	suite '1|Wait|touch /tmp/work/up; sleep 600'
	start -s src -p classic --cc gcc --variant default --kernel baseline debian:13
	up="$XDG_CACHE_HOME/dm/unfinished/*/work-*/up"
	for _ in first second; do # dm tries the step once more
		eventually compgen -G "$up" || eventually compgen -G "$up"
		rm "$(compgen -G "$up")"
		kill -9 "$(qemu_of "$DM")"
	done
	ends 3
	has "$(json '.cells[1] | .status, .reason')" "error the guest ended early"
}

@test "a guest does not outlive a dm that is killed" {
	suite '1|Wait|sleep 600'
	start -s src -p classic --cc gcc --variant default --kernel baseline debian:13
	eventually qemu_of "$DM"
	qemu=$(qemu_of "$DM")
	kill -9 "$DM"
	ends 137
	eventually bash -c "! grep -qs qemu /proc/$qemu/cmdline"
}

@test "a test that passes under one kernel alone is called out; counters that stand still fail" {
	suite '1|Plain|[ ! -e /sys/kernel/tracing/trace_stat/branch_all ] || exit 2'
	touch src/tools/perf/builtin-record.c
	run -1 guest_cell --kernel baseline,all-branches --tests plain,branch-profile
	has "$output" 'test "Plain" passed under baseline but skipped'
	has "$(under all-branches branch-profile)" "those that write samples ran 0 times"
	has "$(under all-branches branch-profile)" fail
}

@test "an option that Kconfig drops is an error that names it" {
	printf '\xef\xbb\xbfconfig_profile_all_branches=Y\r\n\r\nCONFIG_FORTIFY_SOURCE=y\r\n' >both.config
	run -2 dm kernels build -s "$(kernel_source debian:13 6.12)" both.config
	has "$output" "ERROR CONFIG_PROFILE_ALL_BRANCHES=y did not survive into .config"
}

@test "6.12's openat tests pass under both kernels, and all-branches profiles its branches" {
	run -0 dm -s "$(kernel_source debian:13 6.12)" --cc gcc --lto off --variant default \
		--kernel baseline,all-branches --tests openat,branch-profile,bpf-branch debian:13
	printf '# %s\n' "${lines[@]}" "$(json '.cells[].checks[].detail')" >&3
	same "$(json '.cells[1,2].tests[].status')" "pass pass pass pass pass pass"
	same "$(json '.cells[1,2].checks[].status')" "skip skip pass skip"
	has "$(under all-branches bpf-branch)" "only the control ran"
}

@test "6.1's BPF programs are clean; one that lets \"if\" be a macro fails under all-branches alone" {
	unpack debian:12 6.1
	bpf_run() {
		run "-$1" dm -s linux --cc gcc --lto off --variant default --kernel baseline,all-branches \
			--tests bpf-branch,LLVM debian:12
		printf '# %s\n' "${lines[@]}" "$(json '.cells[].checks[].detail')" >&3
	}
	bpf_run 0
	same "$(json '[.cells[1,2] | (.tests + .checks)[].status] | unique[]')" pass
	has "$(under all-branches bpf-branch)" "tests/bpf-script-test-prologue.c has 0"
	edit tests/bpf-script-test-prologue.c 's|^#include <uapi/linux/fs.h>|&\n#include <linux/compiler.h>|; /^# undef if/d'
	bpf_run 1
	same "$(json '.cells[1,2].checks[].status')" "pass fail"
	[[ $(under all-branches bpf-branch) =~ _ftrace_branch\ relocations:\ tests/bpf-script-test-prologue.c\ has\ [1-9] ]]
}
