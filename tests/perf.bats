#!/usr/bin/env bats
# One real build of perf, with its whole suite and every check.
load helpers

setup() { common_setup; }

@test "perf 6.12 builds with clang and LTO, and only its data symbol fails, as expected" {
	"$TOP/scripts/perf-tree" "$(kernel_source debian:13 6.12)" perf
	run -0 dm -s perf --cc clang --lto on --variant default debian:13
	echo "$output"
	has "$output" " left  build debian:13/clang+lto/default"
	[ "$(json '[.cells[0].tests[] | select(.status == "pass")] | length')" -ge 90 ]
	same "$(json '[.cells[0].tests[] | select(.status == "skip" and .reason == "")] | length')" 0
	same "$(json '.cells[0].checks[] | .name + "=" + .status')" \
		"data-symbol=fail data-type=pass call-graph=pass lbr-stitch=pass autofdo=pass"
	same "$(json '.cells[0].checks[0].detail')" "split into buf1.0 and buf1.1 in .bss"
	has "$(json '.cells[0].checks[3].detail')" "33 frames, and 44 with --stitch-lbr"
	run -0 dm log debian:13/clang+lto/default call-graph
	has "$output" "--call-graph fp"
	lacks "$output" create_gcov
	same "$(json '.cells[0].features | .libelf, .libtraceevent, .bpf_skeletons')" "true true true"
}
