#!/usr/bin/env bats
# The entries of the newest perf's own tests/make. They are built without optimising, for speed.
load ../helpers
load real

setup() {
	common_setup
	echo $'FROM localhost/dm/debian:13\nENV EXTRA_MAKE_ARGS="DEBUG=1 NO_JEVENTS=1 NO_SHELLCHECK=1"' |
		podman build --layers=false --tag localhost/dm/debian:13-quick -
}

teardown() { podman rmi --ignore localhost/dm/debian:13-quick; }

outcomes() {
	json '.cells[] | .variant + "=" + (if .expected then "xfail" else .status end)'
}

@test "every kind of entry is built and checked" {
	wanted=(make_help=pass make_perf_o=pass make_tags=pass make_doc=xfail make_minimal=pass
		make_static=xfail make_with_gtk2=pass make_install_prefix=pass make_python_perf_so=pass
		make_clean_all=pass tarpkg=pass make_kernelsrc=skip)
	run -0 dm -s "$(kernel_source debian:13)" -p build-test \
		--variant "$(IFS=, && echo "${wanted[*]%=*}")" debian:13-quick
	same "$(outcomes)" "${wanted[*]}"
}

@test "one fault shows in make_no_libdw alone, and one in make_doc alone" {
	"$TOP/scripts/perf-tree" "$(kernel_source debian:13)" linux
	edit builtin-version.c '$ a #ifndef HAVE_LIBDW_SUPPORT\n#error needs libdw\n#endif'
	edit Documentation/perf-version.txt '$ a ----\nan open block'
	run -1 dm -s linux -p build-test --variant make_no_libdw,make_doc,make_no_libnuma debian:13-quick
	same "$(outcomes)" "make_no_libdw=fail make_doc=fail make_no_libnuma=pass"
	has "$(json '.cells[0].causes[].text')" "needs libdw"
	has "$(json '.cells[1].causes[].text')" perf-version
}
