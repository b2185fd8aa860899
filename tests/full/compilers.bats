#!/usr/bin/env bats
# The newest perf with the oldest and newest compilers that its users have. No recipe ships these:
# clang 22 is Debian's, and the two gccs are conda-forge's.
load ../helpers
load real

setup() { common_setup; }

teardown() { podman rmi --ignore localhost/dm/debian:13-compilers; }

# A conda-forge gcc has a sysroot of its own, so a wrapper points it at the image's libraries. It
# knows the folder in which it was installed, so it has the same path in the image.
add_gcc() {
	local tool

	micromamba create -q -y -p "$PWD/context/gcc-$1" -c conda-forge "gcc_impl_linux-64=$1" "gxx_impl_linux-64=$1"
	for tool in gcc g++; do
		printf '#!/bin/sh\nexec %s --sysroot=/ -B/usr/bin -B/usr/lib/x86_64-linux-gnu "$@"\n' \
			"$PWD/context/gcc-$1/bin/x86_64-conda-linux-gnu-$tool" >"context/bin/$tool-$1"
	done
}

@test "gcc 8, gcc 16 and clang 22 each build it, and raise no false alarm" {
	command -v micromamba >/dev/null || cannot_run "micromamba is not installed"
	mkdir -p context/bin
	add_gcc 8
	add_gcc 16
	chmod +x context/bin/*
	cat >context/Containerfile <<-END
		FROM localhost/dm/debian:13
		RUN apt-get -q update && apt-get -q install -y --no-install-recommends clang-22 lld-22 llvm-22-dev
		COPY . $PWD/context/
		ENV PATH=\$PATH:$PWD/context/bin
	END
	podman_runs build --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 --network host \
		--layers=false --tag localhost/dm/debian:13-compilers context
	run -0 dm -s "$(kernel_source debian:13)" -p quick --cc gcc-8,gcc-16,clang-22 debian:13-compilers
	printf '# %s\n' "${lines[@]}" >&3
	same "$(json '.cells[] | select([.tests[] | select(.status == "pass")] | length > 150) | .compiler')" \
		"gcc-8 gcc-16 clang-22"
	same "$(json '.cells[2].features | .libllvm, .bpf_skeletons')" "true true"
	run -0 dm log debian:13-compilers/clang-22/default
	has "$output" "CXX=clang++-22 CLANG=clang-22 LLVM_CONFIG=llvm-config-22"
}
