# shellcheck shell=bash
# For tests that boot guests.

# keep_guests: kernels and roots take minutes to get, so they are kept for later tests and runs.
keep_guests() {
	command -v qemu-system-x86_64 >/dev/null || cannot_run "QEMU is not installed"
	for dir in guests kernels kernel-names roots; do
		mkdir -p "$KEPT/cache/$dir"
		ln -s "$KEPT/cache/$dir" "$XDG_CACHE_HOME/dm/$dir"
	done
}

# suite LINE...: these are the stand-in's tests.
suite() {
	printf '%s\n' "$@" >src/tools/perf/suite
}

# under KERNEL NAME: a test's or check's status and reason.
under() {
	json ".cells[] | select(.kernel == \"$1\") | (.tests + .checks)[] | select(.name == \"$2\") | .status, .reason // .detail"
}
