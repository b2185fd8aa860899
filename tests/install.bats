#!/usr/bin/env bats
# Installing, the package, the manual page and completion.
load helpers

setup() { common_setup; }

# The binary under test is up to date, so nothing is compiled.
make_goal() { MAKEFLAGS='' make -s -C "$TOP" O="$BUILD" -o "$BUILD/dm" "$@"; }

@test "an installed dm goes by its own files, and uninstall leaves none" {
	make_goal install DESTDIR="$PWD/st age" PREFIX=/opt/dm
	root="$PWD/st age/opt/dm"
	same "$(find "$root" -type f ! -perm -444)" ""
	sed -i 's/"quick"/"brisk"/' "$root/share/dm/matrix.json"
	ln -s "$root/bin/dm" link
	./link -s src -p brisk --cc gcc debian:13
	[[ $(./link --version) =~ ^dm\ [0-9.]+\+[0-9a-f]{8}$ ]]
	make_goal uninstall DESTDIR="$PWD/st age" PREFIX=/opt/dm
	same "$(find "$root" ! -type d)" ""
}

@test "the package has all that dm reads, and names its libraries" {
	command -v dpkg-shlibdeps >/dev/null || cannot_run "dpkg-dev is not installed"
	make_goal deb
	has "$(dpkg-deb -f "$BUILD"/dm_*.deb Depends)" libjansson
	dpkg-deb -x "$BUILD"/dm_*.deb root
	for dir in images profiler/workloads runner/cache/tracer; do
		diff -r "$TOP/$dir" "root/usr/share/dm/$dir"
	done
}

# package NAME PROGRAM FIELD...: PROGRAM always succeeds. dpkg drops a package that has no file.
package() {
	mkdir -p "$1/DEBIAN" "$1/usr/bin"
	printf '%s\n' "Package: $1" 'Version: 1' 'Architecture: all' 'Maintainer: -' 'Description: -' "${@:3}" \
		>"$1/DEBIAN/control"
	ln -s true "$1/usr/bin/${2:-dummy-$1}"
	dpkg-deb -b "$1" host >/dev/null
}

# ./host has install-deps, and all that it asks for. The conflicts are those of the real packages.
make_repository() {
	mkdir host
	sed s,/sys/fs/cgroup,/tmp/cgroup, "$TOP/scripts/install-deps" >host/install-deps
	package podman podman 'Depends: crun | runc'
	package crun crun
	package runc runc
	package containerd.io runc 'Conflicts: runc' 'Provides: runc' 'Replaces: runc'
	package docker-ce docker 'Depends: containerd.io'
	package git-email '' 'Conflicts: newer-git'
	package newer-git ''
	package the-rest '' "Provides: $(grep -oE '\b[a-z][a-z0-9.+-]+' host/install-deps | sort -u |
		grep -vxE 'podman|runc|crun|git-email|containerd.io' | paste -sd,)"
	(cd host && dpkg-scanpackages . >Packages)
}

# after_deps CODE: the status of CODE in a container with that repository, and what it then has.
# shellcheck disable=SC2016 # for the container's shell
after_deps() {
	dm shell --root -s host debian:13 -- bash -c '
		deps() { sh /src/install-deps "$@"; }
		both_cgroups() { mkdir -p /tmp/cgroup/unified; }
		echo "deb [trusted=yes] copy:/src ./" >/etc/apt/sources.list
		{ apt-get update && eval "$0"; } >&2
		echo $? $(dpkg -l | sed -En "s/^ii +(containerd.io|docker-ce|git-email|newer-git|podman|runc) .*/\1/p")
	' "$1" </dev/null
}

@test "make deps installs podman only where no engine answers or the tests need it, and removes nothing" {
	make_repository
	same "$(after_deps 'deps run')" "0 podman"
	same "$(after_deps 'both_cgroups && deps run')" "0 podman runc"
	docker='both_cgroups && apt-get install -y docker-ce'
	same "$(after_deps "$docker && deps run")" "0 containerd.io docker-ce"
	same "$(after_deps "$docker && deps")" "0 containerd.io docker-ce git-email podman"
	same "$(after_deps "$docker && ln -sf false /usr/bin/docker && deps run")" "0 containerd.io docker-ce podman"
	same "$(after_deps 'apt-get install -y newer-git && deps')" "1 newer-git"
}

@test "the workflow for GitHub installs only what dm needs to run" {
	read -ra words < <(sed -n 's/.*run: make -C dm \([^&]*\)&&.*/\1/p' "$TOP/contrib/gate.yml")
	has "$(make_goal -n "${words[@]}")" "scripts/install-deps run"
	has "$(make_goal -n deps run)" "scripts/install-deps run"
	lacks "$(make_goal -n deps)" run
}

@test "the manual page has every command and option" {
	groff -man -ww -Tascii -P-cbou -rLL=999n "$TOP/docs/dm.1" >page 2>warnings
	same "$(cat warnings)" ""
	for command in $(dm --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
		has "$(cat page)" "dm $command"
		for option in $(dm "$command" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p'); do
			has "$(cat page)" "$option"
		done
	done
}

completes() {
	COMP_LINE=$1 COMP_POINT=${#1}
	_dm dm
	same "${COMPREPLY[*]}" "$2"
}

@test "completion knows commands, options, images, profiles and cells" {
	# shellcheck source=contrib/dm.bash
	. "$TOP/contrib/dm.bash"
	completes 'dm rep' report
	completes 'dm check --unt' --untrusted
	completes 'dm -p quick debian:13-mu' 13-musl
	matrix '.profiles.private = {}'
	completes 'dm --profile=pr' 'pre-merge private'
	completes 'dm --variant default,no-libe' default,no-libelf
	one_cell --no-tests
	completes 'dm log debian:13/g' 13/gcc/default
}
