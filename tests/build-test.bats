#!/usr/bin/env bats
# The profile build-test, on a tests/make of the same shape as perf's. tests/full/ runs perf's own.
# shellcheck disable=SC2016 # make's "$"
load helpers

setup() {
	common_setup
	mkdir src/tools/perf/tests
	cat >src/tools/perf/tests/make <<-'END'
		PERF_O := $(or $(O),.)
		make_no_libelf := NO_LIBELF=1
		make_Flags := EXTRA_CFLAGS="-DONE -DTWO" NO_SUCH=1
		make_doc := doc
		make_install := install
		make_tags := tags
		make_libextra := LIBEXTRA=1
		make_rare := NO_LIBELF=1
		make_unused := NO_LIBELF=1
		run := make_pure $(addprefix make_,no_libelf Flags)
		run += make_doc make_install make_tags make_libextra
		# run += make_unused
		ifneq ($(wildcard /no/such/tool),)
		run += make_rare
		endif
		run_O := $(addsuffix _O,$(run))
		test_make_doc_O := true
		test_make_tags := test -f tags
		test_make_tags_O := test -f tags
		test_make_install_O := for file in bin/perf etc/perf; do [ -x $$TMP_DEST/$$file ] || echo "  failed to find: $$file"; done
		test = $(or $(test_$1),test -x $(PERF_O)/perf)
		test_O = $(or $(test_$1),test -x $$TMP_O/perf)
		all: $(run) tarpkg make_kernelsrc
		make_kernelsrc:
	END
	sed -i '1i O ?= .' src/tools/perf/Makefile
	plant plant.mk 'doc:' $'\techo manual >$(O)/manual' 'tags:' $'\ttouch tags' \
		'install: all' $'\tinstall -D $(O)/perf $(DESTDIR)/bin/perf' $'\tinstall -D -m 644 suite $(DESTDIR)/etc/perf' \
		'ifdef LIBEXTRA' 'probed := $(shell mkdir -p $(O)/feature; echo "#include <extra.h>" | $(CC) -xc - >$(O)/feature/test-libextra.make.output 2>&1)' 'endif'
}

entries() {
	dm -s src -p build-test debian:13 "$@"
}

results() {
	json '.cells[] | .variant + "=" + .status'
}

@test "each entry is a cell under its own name, and one that cannot be built here says why" {
	run -0 entries
	same "$(results)" "make_pure=pass make_no_libelf=pass make_Flags=pass make_doc=pass make_install=pass make_tags=pass make_libextra=skip make_rare=skip tarpkg=pass make_kernelsrc=skip"
	has "$output" "the image lacks libextra: its feature test found no header extra.h"
	has "$output" 'leaves it out in this image, by its line: ifneq ($(wildcard /no/such/tool),)'
	has "$output" "it runs a Makefile of the whole kernel"
	same "$(json '.notes[] | select(.kind == "unknown-option") | .text[:8], .cells[]')" "NO_SUCH: debian:13/gcc/make_Flags"
	same "$(json '.cells[0,1,8] | .features.libelf, .checks[0].status')" "true skip false skip true skip"
	run -0 dm log debian:13/gcc/make_flags
	has "$output" "'EXTRA_CFLAGS=-DONE -DTWO'"
}

@test "--variant picks an entry under any profile, and names the choices" {
	run -0 dm -n -s src --cc gcc --variant MAKE_FLAGS,no-libelf debian:13
	same "${lines[*]}" "debian:13/gcc/make_Flags debian:13/gcc/no-libelf"
	refused 'the source has no variant "make_unused"; choose from make_pure, make_no_libelf' entries --variant make_unused
	refused "read from the source" dm -n -p build-test debian:13
	echo 'ifeq (' >>src/tools/perf/tests/make
	refused "tests/make cannot be read" entries
	rm src/tools/perf/tests/make
	refused "tests/make is missing" entries
}

@test "the file is read in a container, never on the host" {
	plant tests/make "x := \$(shell touch $PWD/escaped)"
	run -0 entries --variant make_pure
	[ ! -e escaped ]
}

@test "a fault that one entry shows fails that entry, though its own check would pass" {
	plant plant.h '#ifndef HAVE_LIBELF' '#error without libelf' '#endif'
	sed -i 's/echo manual >/no-such-tool >/; /bin.perf$/d' src/tools/perf/plant.mk
	run -1 entries --variant make_pure,make_no_libelf,make_doc,make_install
	same "$(results)" "make_pure=pass make_no_libelf=fail make_doc=fail make_install=fail"
	has "$output" "did not install bin/perf"
	lacks "$output" "etc/perf"
	run -1 sh -c "$(sed -n 's/^ *rerun: //p' <<<"$output" | head -1)"
	same "$(results)" "make_no_libelf=fail"
}

@test "an entry fails when its own check does" {
	sed -i 's/touch tags/true/' src/tools/perf/plant.mk
	run -1 entries --variant make_tags
	has "$output" "the entry's own check failed: test -f tags"
}

@test "a tool that make asks for is a Skip only if the image lacks it" {
	plant plant.mk 'doc: tools' 'tools:' $'\t$(error "You need to install no-such-tool for man pages")'
	run -3 entries --variant make_doc
	has "$output" "the image has no no-such-tool"
	sed -i 's/install no-such-tool/install sed/' src/tools/perf/plant.mk
	run -1 entries --variant make_doc
}

@test "an entry is built incrementally, and anew when its arguments change" {
	plant plant.h '#ifdef THREE' '#error three' '#endif'
	run -0 entries --variant make_flags
	plant plant.h 'int one;'
	run -0 entries --variant make_flags
	same "$(json '.cells[0].incremental')" true
	sed -i 's/-DTWO/-DTHREE/' src/tools/perf/tests/make
	run -1 entries --variant make_flags
	has "$output" "#error three"
}

@test "an entry that makes nothing fails, though its own check is only \"true\"" {
	plant tests/make 'make_help := help' 'run += make_help' 'run_O += make_help_O' 'test_make_help_O := true' \
		'test_make_no_libelf_O := true'
	printf '%s\n' 'all doc help:;@:' >src/tools/perf/Makefile
	run -1 entries --variant make_no_libelf,make_doc,make_help
	same "$(results)" "make_no_libelf=fail make_doc=fail make_help=pass"
	has "$output" "made no perf, nor any other goal"
}
