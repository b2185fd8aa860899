#!/usr/bin/env bats
# "dm check" and "dm diff" on real perf.
load ../helpers
load real

setup() {
	common_setup
	export GIT_AUTHOR_NAME=dm GIT_AUTHOR_EMAIL=dm@localhost GIT_COMMITTER_NAME=dm GIT_COMMITTER_EMAIL=dm@localhost
	"$TOP/scripts/perf-tree" "$(kernel_source debian:13 6.12)" linux
	git -C linux init -q -b main
	git -C linux add -Af
	git -C linux commit -q -m base
	git -C linux tag base
}

teardown() {
	! podman image exists localhost/dm/thin:1 || podman rmi localhost/dm/thin:1
}

# patch FILE SUBJECT LINE...
patch() {
	printf '%s\n' "${@:3}" >>"linux/tools/perf/$1"
	git -C linux commit -q -a -m "$2"
}

gate() {
	run "$1" --separate-stderr dm check -s linux --lto off --variant default base..main debian:13
	printf '# %s\n' "${lines[@]}" >&3
}

first_bad() { git -C linux log -1 --abbrev=12 --format='First bad commit: %h ("%s")' "$1"; }

@test "the commit that breaks only clang is blamed, and so is one that the next mends" {
	for file in evlist evsel strlist thread_map units; do
		line="/* $file */"
		[ $file != strlist ] || line='static inline int strlist__unused(void) { return 0; }'
		patch util/$file.c "perf $file: Add to it" "$line"
	done
	gate -1
	same "$(grep ^First <<<"$output")" "$(first_bad main~2)"
	has "$output" "only clang"
	git -C linux rebase -q --onto main~3 main~2
	gate -0

	git -C linux reset -q --hard main~3
	patch util/units.c "perf units: Call a helper" 'int units__one(void);' 'int units__two(void);' \
		'int units__two(void) { return units__one() + 1; }'
	patch util/units.c "perf units: Add the helper" 'int units__one(void) { return 1; }'
	gate -1
	same "$(grep ^First <<<"$output")" "$(first_bad main~1)"
	has "$output" "It is mended by"
}

@test "a new skip is put down to the source, and a lost feature to the image" {
	run_thin() { dm -s linux -p quick --cc gcc --variant debug --tests 'expression,demangle' thin:1; }
	derive thin:1 true
	run_thin
	edit tests/expr.c '/^static int test__expr/,/^}/ s/^\treturn ret;/\treturn ret ?: TEST_SKIP;/'
	run_thin
	run -1 dm diff
	printf '# %s\n' "${lines[@]}" >&3
	same "$(changes 1 '.kind, .sides[]')" "now-skipped|source"

	podman rmi localhost/dm/thin:1
	derive thin:1 'dpkg --remove libnuma-dev'
	run_thin
	run -1 dm diff
	printf '# %s\n' "${lines[@]}" >&3
	has "$(changes 1 'select(.regression) | .text, .sides[]')" "feature libnuma is off|image"
	has "$output" "libnuma-dev"
}

@test "a cross image that is present is added for another machine's file" {
	need_image debian:13-x-arm64
	mkdir -p src/tools/perf/arch/arm64
	plant arch/arm64/cpu.c 'int cpu;'
	plant plant.h '#ifdef __aarch64__' '#include "arch/arm64/cpu.c"' '#endif'
	start_repository
	commit_all base
	plant arch/arm64/cpu.c 'int this is not C;'
	commit_all "Break arm64"
	run -0 --separate-stderr dm check -s src --cc gcc --no-tests --no-cross main~..main debian:13
	has "$output" "That takes a cross image for arm64."
	run -1 --separate-stderr dm check -s src --cc gcc --no-tests main~..main debian:13
	same "$(json '.gate.regressions[] | .subject, .cells[]')" "Break arm64 debian:13-x-arm64/gcc/default"
}
