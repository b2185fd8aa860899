#!/usr/bin/env bats
# Real perf, healthy and with planted faults. Each test takes minutes.
load ../helpers
load real

setup() { common_setup; }

outcome() {
	json ".cells[0] | (.tests + .checks)[] | select(.name == \"$1\") | .status, .reason // .detail"
}

@test "planted faults are blamed on the right test or check, and a volatile buf1 is whole" {
	unpack debian:13 6.12
	edit Makefile.config 's/-Wdeclaration-after-statement//; $ a CFLAGS += -Wno-error'
	edit tests/workloads/datasym.c 's/^static buf buf1/static volatile buf buf1/'
	plant_in tests/bitmap.c test__bitmap_print 'return TEST_FAIL;'
	plant_in tests/is_printable_array.c test__is_printable_array 'for (;;) __asm__ volatile("");'
	plant_in tests/unit_number__scnprintf.c test__unit_number__scnprint '*(volatile int *)8 = 0;'
	plant_in util/annotate-data.c annotated_data_type__update_samples 'offset = 0;'
	plant_in util/machine.c has_stitched_lbr 'return false;'
	plant_in util/machine.c thread__resolve_callchain_unwind 'max_stack = 20;'
	# Recordings then name another file, and create_gcov writes its empty profile.
	edit builtin-record.c '/^int cmd_record(/,/^{/ s|^{|{ if (!strcmp(argv[argc - 1], "./hot")) argv[argc - 1] = "./types";|'
	matrix '.test_timeout = 90'
	run -1 dm -s linux --cc clang --lto on --variant default debian:13
	printf '# %s\n' "${lines[@]}" >&3
	has "$(outcome 'Print bitmap')" fail
	same "$(outcome is_printable_array)" "fail timed out after 90 s"
	same "$(outcome unit_number__scnprintf)" "fail crashed: Segmentation fault"
	same "$(json '[.cells[0].tests[] | select(.status == "fail")] | length')" 3
	has "$(outcome data-symbol)" "pass buf1 is 57 bytes in .data"
	lacks "$output" "Expected to fail" # the known failure is only of a source without "volatile"
	has "$(outcome data-type)" "fail global: samples went to in_global.cold at offset 0, not to hot at 8"
	has "$(outcome call-graph)" "fail dwarf: 0 of"
	has "$(outcome lbr-stitch)" "fail generated: 33 frames, and 33 with --stitch-lbr"
	has "$(outcome autofdo)" "fail create_gcov wrote an empty profile"
}

@test "the variants of 6.12 lack their libraries, and pass their smoke tests" {
	run -0 dm -s "$(kernel_source debian:13 6.12)" --cc gcc --variant no-libelf,no-libbpf debian:13
	same "$(json '.cells[] | .features.libelf, .features.bpf, .checks[0].detail')" \
		"false false perf runs, records and reports true false perf runs, records and reports"
}
