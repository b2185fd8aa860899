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

# The names are spelt out here, so that no change to the reference's layout can leave nothing to check.
@test "the help, the manual page and the parser agree on each command's options" {
	local -A options=(
		[run]='--source --rev --profile --cc --variant --lto --tests --no-tests --make --kernel --fail-fast --jobs --dry-run
			--verbose --label --resume --repeat --matrix --recordings --no-cross --host --slurm --shard --timeout --network
			--clean --untrusted --cache-limit'
		[check]='--source --base --format --profile --cc --variant --lto --tests --no-tests --make --kernel --jobs --dry-run
			--verbose --label --matrix --recordings --no-cross --host --slurm --timeout --network --clean --untrusted --cache-limit'
		[report]='--format --label --features' [runs]=--label [diff]='--format --label' [log]='--run --all'
		[shell]='--test --source --root --network' [explain]=--format [images]=--pull [profiles]='--matrix --variants'
		[kernels]='--source --rev --image --jobs --verbose' [gc]=--cache-limit [doctor]='' [merge]='' [worker]=''
	)
	make_goal "$BUILD/dm.1"
	groff -man -ww -Tascii -P-cbou -rLL=999n "$BUILD/dm.1" >page 2>warnings
	same "$(cat warnings)" ""
	same "$(dm --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p' | sort | xargs)" "$(printf '%s\n' "${!options[@]}" | sort | xargs)"
	for command in "${!options[@]}"; do
		same "$(dm "$command" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p' | xargs)" \
			"$(xargs <<<"${options[$command]} --results --cache --help")"
		has "$(cat page)" "   dm $command"$'\n'
		for option in ${options[$command]}; do
			has "$(cat page)" "$option"
			has "$(dm "$command" "$option" 1 --help)" "Usage: dm"
		done
		refused 'Unknown option --none' dm "$command" --none
	done
	refused 'Unknown option --resume' dm check --resume
}

@test "each format that the help names is one that the command knows" {
	for command in report diff 'explain -' 'check a..b'; do
		read -ra words <<<"$command"
		formats=$(dm "${words[0]}" --help | sed -n 's/^  -f, --format \([a-z|-]*\).*/\1/p')
		run -2 dm "${words[@]}" --format none
		same "${output##*choose from }" "${formats//|/, }"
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
	completes 'dm report -f j' 'json junit'
	completes 'dm --lto o' 'on off'
	completes 'dm -p quick debian:13-mu' 13-musl
	matrix '.profiles.private = {}'
	completes 'dm --profile=pr' 'pre-merge private'
	completes 'dm --variant default,no-libe' default,no-libelf
	one_cell --no-tests
	completes 'dm log debian:13/g' 13/gcc/default
}
