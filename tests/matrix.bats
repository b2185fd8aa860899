#!/usr/bin/env bats
# matrix.json, profiles and the options that choose cells.
# shellcheck disable=SC2016 # make's "$"
load helpers

setup() { common_setup; }

cells() {
	dm -n debian:13 "$@" | sed 's,^debian:13/,,; s/  */ /' | paste -sd ' '
}

SIX="gcc/default gcc/no-libelf gcc/no-libbpf clang/default clang/no-libelf clang/no-libbpf"

# bats test_tags=quick
@test "the shipped profiles" {
	same "$(cells -s src -p classic)" "$SIX"
	same "$(cells -s src)" "$SIX gcc+lto/default clang+lto/default"
	same "$(cells -p nightly --kernel none)" \
		"$(cells) gcc/minimal gcc/static gcc/debug gcc/refcnt gcc/no-libtraceevent gcc/no-python gcc/asan gcc/line-counts"
	same "$(cells -p quick)" "gcc/default clang/default"
	same "$(cells -p pre-merge)" "gcc/default clang/default gcc/no-libelf gcc/asan clang+lto/default"
	[ ! -e dm.log ]
	[ ! -e "$HOME/.local/state/dm/results" ]
}

@test "a matrix of the first release gives the cells that it gave" {
	same "$(cells -m "$TOP/tests/stored/matrix-1.json" -p nightly)" "$SIX gcc+lto/default clang+lto/default"
}

@test "BPF skeletons get a cell where they are opt-in" {
	echo '#define PERF_VERSION "6.6.9"' >src/PERF-VERSION-FILE
	same "$(cells -s src -p classic)" "$SIX gcc/bpf-skel"
	echo '#define PERF_VERSION "6.7.rc1"' >src/PERF-VERSION-FILE
	same "$(cells -s src -p classic)" "$SIX"
}

@test "an axis option replaces that axis" {
	same "$(cells --cc Clang --variant default --lto both)" "clang/default clang+lto/default"
	same "$(cells --variant no-libelf)" "gcc/no-libelf clang/no-libelf"
	same "$(cells -p quick --lto on --cc gcc,gcc)" "gcc+lto/default"
	same "$(cells -p quick --cc gcc-14,gcc-3)" \
		"gcc-14/default gcc-3/default Skip: the image has no gcc-3"
}

@test "exclude, include and conditions" {
	matrix '.exclude = [{compiler: "clang*", variant: "no-*"}, {lto: true, when: {libc: "glibc", gcc: ">=14"}},
			    {compiler: "gcc", when: {bits: "32"}}] |
		.include = [{compiler: "clang", variant: "no-libbpf"}, {image: "other:*", compiler: "gcc-9"}]'
	same "$(cells)" "gcc/default gcc/no-libelf gcc/no-libbpf clang/default clang/no-libbpf"
	matrix '.exclude = [{image: "debian:*"}]'
	refused "selects no cell" dm -n debian:13
}

# bats test_tags=quick
@test "a mistake names the file, the place and the choices" {
	mistake() {
		matrix '.expect = [{test: "x", when: {}, reason: "y"}] | '"$1"
		refused "matrix.json: $2" dm -n debian:13
	}
	mistake '.profils = {}' 'unknown key "profils"; choose from format, variants'
	mistake '.profiles.quick.compilr = "gcc"' 'profiles.quick: unknown key "compilr"; choose from extends, image, compiler'
	mistake '.profiles.classic.variant[1] = "nolibelf"' 'profiles.classic.variant[1]: "nolibelf" is unknown; choose from default, no-libelf'
	mistake '.profiles.quick.compiler = "gcc*"' 'profiles.quick.compiler: "gcc*" is no compiler'
	mistake '.profiles.quick.lto = "on"' 'profiles.quick.lto: must be true or false'
	mistake '.profiles.classic.extends = "default"' 'profiles.classic.extends: goes round in a circle'
	mistake '.expect[0].when.verison = "6"' 'expect[0].when.verison: there is no such fact; choose from version'
	mistake '.expect[0].when.version = "<six"' 'expect[0].when.version: must be a string: a glob, or comparisons'
	mistake 'del(.expect[0].reason)' 'expect[0]: needs "reason"'
	mistake '.expect = [{image: "debian:13", reason: "all of it"}]' 'expect[0]: must name one test, check or cause'
	mistake '.expect = [{cause: ["x", "*"], reason: "all of it"}]' 'expect[0].cause[1]: would hide every fault'
	mistake '.format = 2' 'format: must be the whole number 1'
	mistake '.Format = 1' 'the key "Format" comes twice'
	printf '{\n"format": 1,\n}\n' >matrix.json
	refused "matrix.json:3: " dm -n debian:13
}

@test "a matrix that extends the shipped one adds to it and overrides it" {
	echo '{"Extends": "Shipped", "variants": {"mine": {"make": ["X=1"]}},
	       "profiles": {"quick": {"extends": "quick", "variant": ["default", "mine"]}, "classic": {"compiler": "gcc"}}}' >matrix.json
	same "$(cells -p quick)" "gcc/default gcc/mine clang/default clang/mine"
	same "$(cells -p classic)" "gcc/default"
	same "$(cells -p pre-merge --variant asan --cc gcc --lto off)" "gcc/asan"
	echo '{"extends": "shipped"}' >matrix.json
	same "$(cells -s src -p classic)" "$SIX"
	echo '{"extends": "other.json"}' >matrix.json
	refused 'matrix.json: extends: ' dm -n debian:13
	matrix 'del(.profiles["pre-merge"])'
	refused "choose from" dm -n -p pre-merge debian:13
}

@test "bad options name their choices" {
	refused "choose from classic, default, quick" dm -n -p fast
	refused "choose from default, no-libelf" dm -n --variant x
	refused "choose from on, off, both" dm -n --lto yes
	refused "choose from gcc, clang" dm -n --cc 'gcc;id'
	refused "from 1 to" dm -n -j 0
	refused "from 1 to" dm -n --timeout soon
	refused "Unknown option --frob" dm --frob
	refused 'no image matches "debain:13"; choose from' dm -n debain:13
	refused "none.json: No such file" dm -n -m none.json
}

@test "a matrix as people save it gives the same cells" {
	wanted=$(cells -s src)
	{ printf '\xef\xbb\xbf\r\n'; sed 's/$/\r\n/' "$TOP/matrix.json"; } >windows.json
	same "$(cells -s src -m windows.json)" "$wanted"
	sed 's/"profiles"/"Profiles"/; s/"gcc"/"GCC"/; s/"default"/"Default"/' "$TOP/matrix.json" >case.json
	same "$(cells -s src -m case.json)" "$wanted"
	iconv -t UTF-16 "$TOP/matrix.json" >wide.json
	refused "UTF-16" dm -n -m wide.json
}

@test "a matrix past the limits is refused" {
	head -c 2000000 /dev/zero | tr '\0' ' ' >big.json
	refused "larger than 1 MB" dm -n -m big.json
	matrix '.profiles.classic.compiler = [range(10000) | "gcc-\(.)"]'
	refused "more than 20000 cells" dm -n debian:13
}

@test "./matrix.json wins over the user's, and has the results beside it" {
	matrix '.profiles.default = {compiler: "gcc-1"}'
	mkdir -p "$HOME/.config/dm"
	mv matrix.json "$HOME/.config/dm"
	has "$(cells)" gcc-1/default
	matrix '.profiles.default = {compiler: "gcc-2"}'
	run -3 dm -s src debian:13
	has "$(cat results/*/plan.json)" gcc-2
}

@test "several assignments in one string are several arguments, and a value may have spaces" {
	plant plant.mk '$(info A=[$(A)] B=[$(B)])'
	for case in 'A=1 B=2|A=[1] B=[2]' 'A=-O0 -g|A=[-O0 -g] B=[]' "A='x y' B=2|A=[x y] B=[2]" 'A=-D B=2 -g|A=[-D B=2 -g] B=[]'; do
		matrix ".variants.default.make = \"${case%|*}\""
		run -0 one_cell --no-tests
		has "$(dm log debian:13/gcc/default)" "${case#*|}"
	done
	has "$output" "is one argument; give a list"
}

@test "an image that a rule misspells is said" {
	run -0 dm -n debian:13
	lacks "$output" "matches no image"
	for key in exclude include; do
		matrix ".$key += [{image: \"debain:13\", compiler: \"clang\"}]"
		run -0 dm -n debian:13
		has "$output" '"debain:13" matches no image or recipe here'
	done
}

@test "a profile is not clean or unattended for being called nightly" {
	matrix '.profiles.nightly = {}'
	run -2 dm -p nightly -s gone.tar debian:13
	[ ! -e results ]
}
