#!/usr/bin/env bats
# Real perf on every image that needs no registry, and a recipe on a base that is pulled.
load ../helpers
load real

TEN=(debian:{11,12,13,13-i386,13-musl} debian:13-x-{arm64,armhf,ppc64el,riscv64,s390x})

setup() { common_setup; }

teardown() { stop_server; }

# 6.12, with the header that it needs for strlcpy() before glibc 2.38.
unpack_for_all() {
	# Not every mirror has the libraries of these two machines, so they get only their compilers' libc.
	mkdir -p "$HOME/.config/dm/images/debian"
	sed -En "/-x-(ppc64el|s390x) / s/kind=cross +arch=\\w+/kind=bare-cross EXTRA_MAKE_ARGS='NO_LIBELF=1 NO_LIBTRACEEVENT=1'/p" \
		"$TOP/images/debian/releases" >"$HOME/.config/dm/images/debian/releases"
	for image in "${TEN[@]}"; do need_image "$image"; done
	unpack debian:13 6.12
	edit util/jitdump.c '0,/^#include/ s||#include <linux/string.h>\n&|'
}

# hit_by FILE: the images with a cause in it.
hit_by() {
	json ".cells[] | select(any(.causes[]; .file // \"\" | endswith(\"$1\"))) | .image"
}

# On i386 some tests fail, on faults of perf's own.
@test "6.12 builds on all ten images, and the cross-built ones run under qemu-user" {
	unpack_for_all
	run -1 dm -s linux --cc gcc --lto off --variant default "${TEN[@]}"
	printf '# %s\n' "${lines[@]}" >&3
	same "$(json '[.cells[].build_status] | unique[]')" pass
	same "$(json '.cells[] | select(.status != "pass") | .image, .status')" "debian:13-i386 fail"
	same "$(json '[.cells[].checks[] | select(.detail | test("under qemu-.*generated sample"))] | length')" 5
	same "$(json '.images[] | select(.facts.endian == "BIG" or .facts.libc == "musl") | .name')" \
		"debian:13-musl debian:13-x-s390x"
}

@test "%lu for a size_t fails on 32 bits alone, and a call of glibc's on musl alone" {
	unpack_for_all
	plant_in builtin-version.c cmd_version 'printf("%lu", sizeof(argc));'
	plant_in builtin-config.c cmd_config 'free(canonicalize_file_name("/"));'
	edit Makefile.config 's/-Wdeclaration-after-statement//; $ a CFLAGS += -Wno-declaration-after-statement'
	matrix '.variants.minimal.make += ["NO_JEVENTS=1", "NO_LIBLLVM=1", "DEBUG=1"]'
	run -1 dm -s linux --cc gcc --lto off --variant minimal --no-tests "${TEN[@]}"
	printf '# %s\n' "${lines[@]}" >&3
	same "$(hit_by builtin-version.c)" "debian:13-i386 debian:13-x-armhf"
	same "$(hit_by builtin-config.c)" debian:13-musl
	same "$(json '[.cells[] | select(.status == "pass")] | length')" 7

	# Mended, each of them builds on what it has.
	edit builtin-version.c 's/%lu", sizeof/%zu", sizeof/'
	edit builtin-config.c 's/canonicalize_file_name(/strdup(/'
	run -0 dm -s linux --cc gcc --lto off --variant minimal --no-tests "${TEN[@]}"
	printf '# %s\n' "${lines[@]}" >&3
	same "$(json '[.cells[].incremental] | unique[]')" true
}

@test "the newest perf builds for MIPS, and runs under qemu-user" {
	need_image debian:13-x-mips
	need_image debian:13-x-mips64el
	run -0 dm -s "$(kernel_source debian:13)" -p quick --cc gcc 'debian:13-x-mips*'
	same "$(json '.cells[] | .build_status, .checks[0].status')" "pass pass pass pass"
}

@test "a cross-built perf that crashes only when it runs big-endian fails there alone" {
	need_image debian:13-x-mips
	need_image debian:13-x-mips64el
	plant plant.h '__attribute__((constructor)) static void order(void) { volatile int one = 1; if (!*(volatile char *)&one) abort(); }'
	run -1 dm -s src -p quick --cc gcc 'debian:13-x-mips*'
	same "$(json '.cells[] | .image, .build_status')" "debian:13-x-mips fail debian:13-x-mips64el pass"
	has "$output" "perf version crashed: Aborted"
	has "$output" "perf runs under qemu-mips64el"
}

@test "Ubuntu's recipe builds on a Debian base from a registry, and has versioned compilers if asked" {
	serve_registry
	mmdebstrap --variant=apt trixie | podman import --change 'ENV PATH=/usr/sbin:/usr/bin' - localhost/pushed
	podman push localhost/pushed "$REGISTRY/library/ubuntu:24.04"
	podman rmi localhost/pushed
	mkdir -p "$HOME/.config/dm/images"
	cp -R "$TOP/images/debian" "$HOME/.config/dm/images"
	printf '[native]\ngcc-12 g++-12 clang-17 ?no-such-package\n' >>"$HOME/.config/dm/images/debian/packages"
	run -3 --separate-stderr dm images build ubuntu:22.04 ubuntu:24.04
	has "${lines[0]}" ERROR
	has "${lines[1]}" "Ok, without the optional no-such-package"
	run -0 dm -s "$(kernel_source debian:13 6.12)" --cc gcc-12,clang-17 --lto off --variant default \
		--tests call-graph,demangle ubuntu:24.04
	printf '# %s\n' "${lines[@]}" >&3
	podman rmi localhost/dm/ubuntu:24.04 docker.io/library/ubuntu:24.04
	same "$(json '.cells[] | .compiler, .status')" "gcc-12 pass clang-17 pass"
}
