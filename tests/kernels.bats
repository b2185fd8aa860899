#!/usr/bin/env bats
# Kernel cells, as far as they go without a kernel. guests.bats and full/kernels.bats boot some.
# shellcheck disable=SC2016 # for other shells
load helpers

setup() { common_setup; }
teardown() { [ -z "${MADE:-}" ] || podman rmi "localhost/dm/$MADE"; }

booted() {
	dm -n debian:13 "$@" | grep -o '^[^ ]*@[^ ]*' | sed 's,^debian:13/,,' | paste -sd ' '
}

@test "nightly boots each kernel under two cells, and --kernel replaces its kernels" {
	same "$(booted -p nightly)" \
		"$(echo {gcc,clang}/default@{distro,baseline,all-branches})"
	same "$(booted -p nightly --kernel Baseline --cc gcc)" gcc/default@baseline
	same "$(booted -p nightly --kernel none)$(booted -p nightly --no-tests)$(booted)" ""
	matrix '.exclude = [{kernel: "all-*", compiler: "clang"}]'
	same "$(booted -p quick --kernel baseline,all-branches)" \
		"gcc/default@baseline gcc/default@all-branches clang/default@baseline"
	has "$(dm -n -p quick debian:13)" clang/default
}

@test "a kernel that is not built is a Skip that gives the command, and never Ok" {
	run -0 one_cell --kernel baseline
	same "$(json '.cells[] | .kernel, .status')" "null pass baseline skip"
	has "$output" "the kernel baseline is not built; type: dm kernels build -s KERNEL_SOURCE baseline"
	has "$(dm kernels list)" "all-branches         not built"
	dm shell debian:13/gcc/default@baseline -- perf </dev/null
	plant plant.h '#error no build'
	run -1 one_cell --kernel baseline
	same "$(json '.cells[1] | .status, .build_status')" "fail fail"
	has "$output" "builds: 0 pass, 0 skip, 1 fail"
}

@test "a kernel that QEMU cannot boot is an ERROR" {
	command -v qemu-system-x86_64 >/dev/null || cannot_run "QEMU is not installed"
	mkdir a,b
	echo 'no kernel' >a,b/bzImage
	cd a,b
	run -3 dm -s ../src -p quick --cc gcc --kernel Junk=bzImage debian:13
	same "$(json '.cells[] | .name, .status')" "debian:13/gcc/default pass debian:13/gcc/default@junk error"
	has "$(json '.cells[1].reason')" "the guest did not boot: qemu"
}

@test "bad kernels, fragments and sources are refused before anything runs" {
	refused 'no kernel "basline"; choose from all-branches, baseline' dm -n --kernel basline
	refused "none/bzImage: there is no kernel" dm -n --kernel none/bzImage
	refused 'two kernels are called "bzimage"' dm -n --kernel a/bzImage,b/bzImage
	refused "cannot both be given" dm -n --kernel baseline --no-tests
	refused "--kernel gives no cell" dm -n -p nightly --variant asan --kernel baseline debian:13
	refused "no source is named" dm kernels build
	refused "not a whole kernel's source" dm kernels build -s src
	echo 'LOCKDEP on' >mine.config
	refused 'mine.config: "LOCKDEP on" is not "CONFIG_NAME=VALUE"' dm kernels build -s src mine.config
	matrix '.include = [{kernel: "baseline"}]'
	refused 'include[0].kernel: kernel cells are made by' dm -n
}

@test "a fragment in the user's folder is a kernel" {
	mkdir -p "$HOME/.config/dm/images/kernels"
	echo CONFIG_PROVE_LOCKING=y >"$HOME/.config/dm/images/kernels/lockdep.config"
	has "$(dm kernels list)" "lockdep              not built"
	same "$(booted -p quick --cc gcc --kernel lockdep)" gcc/default@lockdep
}

@test "a kernel's check that is asked of a container is a Skip" {
	run -0 one_cell --tests branch-profile
	same "$(json '.cells[0].checks[] | .status, .detail')" "skip it runs only in kernel cells"
}

@test "nightly boots its distro's kernel for a cross image too, and a kernel is only for its machine" {
	MADE=sham:1-x-arm64
	mkdir -p "$HOME/.config/dm/images/debian"
	echo "$MADE trixie kind=cross" >"$HOME/.config/dm/images/debian/releases"
	derive $MADE 'printf "#!/bin/sh\n[ \"\$1\" != -dumpmachine ] || exec echo aarch64-linux-gnu\nexec gcc \"\$@\"\n" >/usr/bin/arm-gcc && chmod +x /usr/bin/arm-gcc' \
		--change 'ENV CROSS_COMPILE=arm-'
	same "$(dm -n -p nightly debian:13 $MADE | grep -o '^[^ ]*-x-[^ ]*@.*')" $MADE/gcc/default@distro
	{ head -c 514 /dev/zero; echo HdrS; } >pc
	{ head -c 56 /dev/zero; echo ARMd; } >arm
	run -0 dm -n -p quick --cc gcc --kernel ./pc,./arm debian:13 $MADE
	same "$(grep @ <<<"$output" | tr -s ' ')" "debian:13/gcc/default@pc
debian:13/gcc/default@arm Skip: the kernel arm is for aarch64, and this perf is for x86_64-linux-gnu
$MADE/gcc/default@pc Skip: the kernel pc is for x86_64, and this perf is for aarch64-linux-gnu
$MADE/gcc/default@arm"
}

@test "--kernel host is refused unless a trusting root asks for it by name, on this host" {
	refused "so it is refused with --untrusted" one_cell --kernel host --untrusted
	refused "for this host alone" one_cell --kernel distro,Host --host local
	git -C src init -q
	git -C src add .
	for subject in one two; do
		git -C src -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m $subject
	done
	refused "so it is refused in dm check" dm check -s src --kernel host HEAD~..HEAD debian:13
	matrix '.profiles.quick.kernel = "host"'
	refused 'a profile cannot have the kernel "host"' one_cell
	same "$(booted -p quick --cc gcc --kernel none)" ""
}

# module FILE [DEPENDENCY]: an object that depmod takes for a module. It needs DEPENDENCY's symbol.
module() {
	local name=${1##*/}

	mkdir -p "${1%/*}"
	printf 'int __ksymtab_in_%s; char version[] __attribute__((section(".modinfo"))) = "license=GPL";\n' "${name%%.*}" >module.c
	printf 'char names[] __attribute__((section("__ksymtab_strings"))) = "in_%s";\n' "${name%%.*}" >>module.c
	[ -z "${2:-}" ] || echo "extern int in_$2; int *use = &in_$2;" >>module.c
	gcc -c module.c -o "${1%.xz}"
	[[ $1 != *.xz ]] || xz "${1%.xz}"
}

# boot_modules KERNEL: those that dm has made ready for its initramfs, in order.
boot_modules() {
	rm -rf "$XDG_CACHE_HOME/dm/kernels"
	dm -n -p quick --kernel "$1" debian:13 >/dev/null
	for file in "$XDG_CACHE_HOME"/dm/kernels/*/boot-modules/*; do
		[ ! -e "$file" ] || { readelf -h "$file" >/dev/null && basename "$file"; }
	done | paste -sd ' '
}

# deb NAME PATH...: a package of these paths of ./root, in ./packages.
deb() {
	mkdir -p packages "$1/DEBIAN"
	printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' "$1" >"$1/DEBIAN/control"
	(cd root && cp -R --parents "${@:2}" "../$1")
	dpkg-deb --build "$1" "packages/$1_1_all.deb" >/dev/null
}

@test "a kernel's modules are found beside it, in its packages or in its build folder" {
	modules=root/usr/lib/modules/9.1+x
	wanted="00-9pnet.ko 01-9p.ko"
	module $modules/kernel/net/9pnet.ko.xz
	module $modules/kernel/fs/9p.ko.xz 9pnet
	module $modules/kernel/fs/other.ko
	module root/usr/lib/modules/9.1/kernel/fs/virtio_pci.ko
	mkdir root/boot
	echo 'Linux version 9.1+x (builder)' >root/boot/vmlinuz-9.1+x
	printf '\nCONFIG_9P_FS=m\n' >root/boot/config-9.1+x
	ln -s vmlinuz-9.1+x root/boot/vmlinuz
	cp root/boot/vmlinuz root/renamed
	for kernel in root/boot/vmlinuz-9.1+x root/boot/vmlinuz root/renamed ./root 'root/boot/vmlinuz-*'; do
		same "$(boot_modules "$kernel")" "$wanted"
	done

	deb linux-binary boot/vmlinuz-9.1+x boot/config-9.1+x
	deb linux-modules usr/lib/modules/9.1+x
	echo junk >packages/linux-image-dbg_1_all.deb
	same "$(boot_modules packages/)/$(boot_modules 'rc=packages/linux-*.deb')" "$wanted/$wanted"
	deb linux-bare boot/vmlinuz-9.1+x
	for name in binary bare; do
		refused "are in another package" dm -n --kernel packages/linux-${name}_1_all.deb
	done
	refused "give their folder or a pattern" dm -n --kernel packages/linux-modules_1_all.deb
	echo another >root/boot/vmlinuz-9.2
	refused "it matches 2 files" dm -n --kernel "root/boot/vmlinuz-*"
	deb linux-image boot/vmlinuz-9.2
	refused "there are several kernels" dm -n --kernel packages/
	truncate -s 300 packages/linux-image_1_all.deb
	refused "linux-image_1_all.deb: " dm -n --kernel packages/

	mkdir -p build/arch/x86/boot build/include/config
	echo kernel >build/arch/x86/boot/bzImage
	echo 9.3 >build/include/config/kernel.release
	module build/net/9p/9pnet.ko
	module build/fs/9p/9p.ko 9pnet
	module build/drivers/virtio_pci.ko
	printf '%s\n' fs/9p/9p.o net/9p/9pnet.o >build/modules.order
	same "$(boot_modules ./build)/$(boot_modules build/arch/x86/boot/bzImage)" "$wanted/$wanted"
}

@test "a kernel's modules are found in its .rpm" {
	command -v rpmbuild >/dev/null || cannot_run "rpmbuild is not installed"
	module root/lib/modules/9.1.x86_64/kernel/fs/9p.ko.xz
	echo kernel >root/lib/modules/9.1.x86_64/vmlinuz
	printf '%s\n' 'Name: kernel-core' 'Version: 1' 'Release: 1' 'Summary: none' 'License: none' \
		'%description' '%install' "cp -R $PWD/root/lib %{buildroot}" '%files' /lib/modules >spec
	rpmbuild -bb --quiet --define "_topdir $PWD/rpm" --define '__os_install_post %nil' spec
	mv rpm/RPMS/*/*.rpm .
	same "$(boot_modules ./*.rpm)" 00-9p.ko
}
