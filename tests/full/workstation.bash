# shellcheck shell=bash
# Hosts like a maintainer's, in QEMU. Each has systemd, cgroup v2 and rootless podman, and dm is
# installed on it. tests/tools/make-workstation makes its disk, which is kept for later runs.

KEY=$KEPT/workstation-key

# on USER CODE: run bash CODE on the workstation, in a login session.
on() {
	ssh -F none -i "$KEY" -p "$PORT" -o BatchMode=yes -o StrictHostKeyChecking=no \
		-o UserKnownHostsFile=/dev/null -o LogLevel=error -o ConnectTimeout=120 \
		"$1@127.0.0.1" "set -eo pipefail; $2"
}

# without_session CODE: the same for tester, as cron or Slurm would run it.
without_session() {
	on root "while test -e /run/user/1000/bus; do sleep 1; done
		systemd-run --quiet --wait --pipe --expand-environment=no --uid tester \
			--working-directory /home/tester bash -eo pipefail -c ${1@Q}"
}

# power_on ARCH KERNEL_OPTIONS QEMU_OPTION...
power_on() {
	local dir=$KEPT/workstation-$1 machine=(qemu-system-x86_64 -cpu 'qemu64,-svm') console=ttyS0

	if [ "$1" = arm64 ]; then
		machine=(qemu-system-aarch64 -M 'virt,gic-version=3,virtualization=on' -cpu 'max,pauth-impdef=on')
		console=ttyAMA0
	fi
	PORT=$(free_port)
	"${machine[@]}" -nodefaults -display none -no-reboot -accel tcg,thread=single -smp 2 -m 6G \
		-kernel "$dir/kernel" -initrd "$dir/initrd" -serial file:console \
		-append "root=/dev/vda rw console=$console norandmaps mitigations=off nowatchdog loglevel=4 $2" \
		-drive "file=$dir/disk,format=raw,if=virtio,cache=unsafe" -device virtio-rng-pci \
		-netdev "user,id=net,hostfwd=tcp:127.0.0.1:$PORT-:22" -device virtio-net-pci,netdev=net,romfile= \
		"${@:3}" 3>&- &
	WORKSTATION=$!
	for _ in $(seq 200); do
		kill -0 "$WORKSTATION"
		on root true 2>/dev/null && return
		sleep 3
	done
	tail console
	return 1
}

power_off() {
	[ -z "${WORKSTATION:-}" ] || kill "$WORKSTATION"
}

# make_workstation ARCH: its first boot gives tester the image debian:13.
make_workstation() {
	local dir=$KEPT/workstation-$1 emulator=

	[ ! -e "$dir/ready" ] || return 0
	[ "$(id -u)/$(uname -m)" = 0/x86_64 ] || cannot_run "making a workstation takes root, on x86-64"
	[ -e "$KEY" ] || ssh-keygen -q -t ed25519 -N '' -f "$KEY"
	if [ "$1" = arm64 ]; then
		emulator=$(XDG_CACHE_HOME=$KEPT "$TOP/scripts/debian-file" dm debian:13 qemu-user /usr/bin/qemu-aarch64)
		chmod +x "$emulator"
	fi
	if [ ! -e "$dir/disk" ]; then
		rm -rf --one-file-system "$dir"
		mkdir "$dir"
		"$TOP/tests/tools/make-workstation" "$1" "$dir" "$KEY" "$emulator"
	fi
	power_on "$1" ''
	on tester 'podman import --change "ENV PATH=/usr/sbin:/usr/bin" /opt/image.tar localhost/dm/debian:13
		podman run --rm --network none --userns keep-id:uid=65534,gid=65534 localhost/dm/debian:13 true'
	on root 'systemd-run --on-active 1 systemctl reboot'
	wait "$WORKSTATION"
	touch "$dir/ready"
}

# install_dm ARCH: cross-compile it against the workstation's libraries, and install it there.
install_dm() {
	local dir=$KEPT/workstation-$1 target=x86_64-linux-gnu

	[ "$1" = amd64 ] || target=aarch64-linux-gnu
	mkdir -p "$dir/build" staged
	podman_runs run --rm --network none --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 \
		--security-opt label=disable -v "$TOP:/dm:ro" -v "$dir:/ws" -v "$PWD/staged:/staged" \
		-e PKG_CONFIG_SYSROOT_DIR=/ws/root \
		-e "PKG_CONFIG_LIBDIR=/ws/root/usr/lib/$target/pkgconfig:/ws/root/usr/share/pkgconfig" \
		localhost/dm/debian:13 make -s -C /dm -j2 O=/ws/build DESTDIR=/staged CFLAGS=-g \
		LDFLAGS=-fuse-ld=lld CC="clang --target=$target --sysroot=/ws/root" install
	tar -C staged -c usr/local | on root 'tar -C / -xm --no-overwrite-dir'
}

# workstation ARCH KERNEL_OPTIONS QEMU_OPTION...: boot one, whose disk forgets what the test does.
workstation() {
	make_workstation "$1"
	power_on "$@" -snapshot
	install_dm "$1"
}

# send_source: ./src is tester's ~/src.
send_source() {
	tar -c src | on tester 'rm -rf src; tar -xm'
}

# there FILTER: as json does, of tester's latest run.
there() {
	on tester 'dm report --format json' | jq -r "$1" | paste -sd ' '
}
