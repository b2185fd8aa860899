#!/usr/bin/env bats
# The newest perf as root and on other machines: healthy, and with faults that no container finds.
load ../helpers
load ../guests
load real

setup() {
	common_setup
	keep_guests
}

# caught IMAGE TEST FILE SCRIPT: TEST passes in IMAGE's guest, and fails only there after the edit.
caught() {
	unpack debian:13
	need_image "$1"
	dm -s linux -p quick --cc gcc --kernel distro --tests "$2" "$1"
	same "$(under distro "$2")" "pass "
	edit "$3" "$4"
	run -1 dm -s linux -p quick --cc gcc --kernel distro --tests "$2" "$1"
	same "$(json '.cells[].status')" "pass fail"
	has "$(under distro "$2")" fail
}

@test "a wrong argument in perf trace is caught under the distro's kernel" {
	caught debian:13 "perf trace enum augmentation tests" builtin-trace.c \
		's/\(arg->args + sizeof(unsigned long) \* \)idx;/\1(idx + 1);/'
}

@test "a fault in arch/arm64 is caught in an arm64 guest" {
	caught debian:13-x-arm64 "Test dwarf unwind" arch/arm64/tests/regs_load.S 's/str x30, /str x29, /'
}

@test "a fault of byte order is caught in an s390x guest, of an image that is one line of the user's" {
	command -v qemu-system-s390x >/dev/null || cannot_run "QEMU for s390x is not installed"
	mkdir -p "$HOME/.config/dm/images/debian"
	sed -n '/x-s390x/ { s/debian:13/debian:12/; s/trixie/bookworm/p }' "$TOP/images/debian/releases" \
		>"$HOME/.config/dm/images/debian/releases"
	caught debian:12-x-s390x "Sample parsing" util/evsel.c \
		's/data->pid = u.val32\[0\]/data->pid = (u32)u.val64/'
}

@test "the whole suite has no false alarm under the distro's kernel, on this machine or on arm64" {
	need_image debian:13-x-arm64
	run -0 dm -s "$(kernel_source debian:13)" -p quick --cc gcc --kernel distro debian:13 debian:13-x-arm64
	printf '# %s\n' "${lines[@]}" >&3
	same "$(json '.cells[] | select(.kernel == null) | .ran_anywhere > 4 * (.ran_nowhere | length)')" "true true"
}
