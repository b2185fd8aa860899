#!/usr/bin/env bats
# The shipped Containerfiles under the real apt, dnf, zypper and pacman, all as Debian has them.
# Debian has neither apk nor Portage.
# shellcheck disable=SC2016 # for other shells
load ../helpers
load real

ROOT=localhost/package-managers

# Writes the repositories "core" and "more", each for every package manager, as a tar file.
# "broken" needs a package that does not exist, and "rotten" has a file of vital's.
write_repositories() {
	package() {
		local name=$1 file=usr/share/${2:-$1} needs=${3:-}

		mkdir -p "/tmp/$name/usr/share"
		echo "$name" >"/tmp/$name/$file"
		printf '%s\n' "Name: $name" 'Version: 1' 'Release: 1' 'Summary: -' 'License: -' 'BuildArch: noarch' \
			"${needs:+Requires: $needs}" %description %install "cp -R /tmp/$name/usr %{buildroot}" \
			%files "/$file" >/tmp/spec
		rpmbuild --quiet -bb --define "_rpmdir $PWD" --define "_rpmfilename $name.rpm" /tmp/spec
		printf '%s\n' "pkgname = $name" 'pkgver = 1-1' 'arch = any' ${needs:+"depend = $needs"} >/tmp/.PKGINFO
		tar -czf "$name.pkg.tar.gz" -C /tmp .PKGINFO -C "$name" usr
		mkdir "/tmp/$name/DEBIAN"
		printf '%s\n' "Package: $name" 'Version: 1' 'Architecture: all' 'Maintainer: -' 'Description: -' \
			${needs:+"Depends: $needs"} >"/tmp/$name/DEBIAN/control"
		dpkg-deb -b "/tmp/$name" "$name.deb"
	}
	mkdir -p /www/{core,more}
	{
		cd /www/core || exit
		package vital
		package extra
		package broken broken nothing
		package rotten vital
		cd /www/more || exit
		package other
		for repository in core more; do
			cd "/www/$repository" || exit
			createrepo_c .
			repo-add "$repository.db.tar.gz" ./*.pkg.tar.gz
			apt-ftparchive packages . >Packages
			apt-ftparchive release . >/tmp/Release
			mv /tmp/Release .
		done
	} >&2
	tar -C /www -ch --hard-dereference .
}

setup_file() {
	need_image debian:13
	podman image exists $ROOT ||
		mmdebstrap --variant=apt --dpkgopt=force-unsafe-io \
			--include=dnf,zypper,pacman-package-manager,makepkg,libarchive-tools,rpm,createrepo-c,apt-utils \
			trixie - ${DM_DEBIAN_MIRROR:+"$DM_DEBIAN_MIRROR"} |
		podman import --change 'ENV PATH=/usr/sbin:/usr/bin' - $ROOT
	isolate "$BATS_FILE_TMPDIR"
	podman tag $ROOT localhost/dm/box:tools
	dm shell --root box:tools -- bash -ec "$(declare -f write_repositories); write_repositories" \
		</dev/null >"$BATS_FILE_TMPDIR/www.tar"
	podman untag localhost/dm/box:tools localhost/dm/box:tools
}

setup() {
	common_setup
	serve
	tar -C www -xf "$BATS_FILE_TMPDIR/www.tar"
	mkdir -p base/etc/{apt,yum.repos.d,zypp/repos.d}
	printf '[options]\nSigLevel = Never\n' >base/etc/pacman.conf
	for name in core more; do
		echo "deb [trusted=yes] $URL/$name ./" >>base/etc/apt/sources.list
		printf '[%s]\nbaseurl=%s\ngpgcheck=0\nskip_if_unavailable=True\n' $name "$URL/$name" |
			tee base/etc/yum.repos.d/$name.repo >base/etc/zypp/repos.d/$name.repo
		printf '[%s]\nServer = %s\n' $name "$URL/$name" >>base/etc/pacman.conf
	done
	mkdir -p base/jvm/17/include
	touch base/jvm/17/include/jvmti.h
	printf '%s\n' '# tools/linux-tools-build-box:base' "FROM $ROOT" 'COPY etc /etc' \
		'COPY jvm /usr/lib64/jvm' >base/Dockerfile
	dm images build "$PWD/base"
}

teardown() {
	stop_server
	podman images --format '{{.Repository}}:{{.Tag}}' | grep '[/-]box:' | xargs -r podman rmi
}

# recipe FAMILY SETTING...: box:1 has that family's Containerfile.
recipe() {
	rm -rf "$HOME/.config/dm/images"
	FAMILY=$HOME/.config/dm/images/$1
	mkdir -p "$FAMILY"
	echo "box:1 localhost/tools/linux-tools-build-box:base ${*:2}" >"$FAMILY/releases"
}

# own_recipe COMMAND: box:1 has a Containerfile that does nothing but "install COMMAND".
own_recipe() {
	recipe box
	printf '%s\n' 'ARG base' 'FROM $base' 'COPY install required optional /usr/share/dm/' \
		"RUN /usr/share/dm/install $1" >"$FAMILY/Containerfile"
}

# builds STATUS PACKAGES
builds() {
	echo "$2" >"$FAMILY/packages"
	run "-$1" dm images build box:1
}

# lacks_only_what_is_refused SUFFIX INDEX: a package's file ends in SUFFIX.
lacks_only_what_is_refused() {
	# Two tries fail. dnf asks four times in each.
	head -c "${FAULTS:-2}" /dev/zero >"www/core/extra.$1.faults"
	builds 0 'vital ?absent ?extra ?broken ?other'
	has "$output" "Ok, without the optional absent broken"
	same "$(cat "www/core/extra.$1.faults")" ""
	same "$(dm shell box:1 -- cat /usr/share/{vital,extra,other} </dev/null | paste -sd ' ')" "vital extra other"

	builds 3 'vital absent ?extra'
	has "$output" "not optional cannot be installed"
	builds 3 'vital ?absent ?rotten'
	has "$output" "failed 3 times"
	rm "www/core/extra.$1"
	builds 3 'vital ?absent ?extra'
	has "$output" "failed 3 times"
	needs_every_index "$2"
}

needs_every_index() {
	rm -f "www/more/$1"
	builds 3 'vital ?other'
	has "$output" "failed 3 times"
}

@test "Debian's Containerfile, under apt" {
	recipe debian
	lacks_only_what_is_refused deb Packages
	own_recipe 'apt-get install -y'
	needs_every_index Packages
}

@test "Fedora's Containerfile, under dnf" {
	recipe fedora
	FAULTS=8 lacks_only_what_is_refused rpm repodata/repomd.xml
	own_recipe 'dnf -y install'
	needs_every_index repodata/repomd.xml
}

@test "Enterprise Linux's Containerfile, under dnf, turns a repository on" {
	echo enabled=0 >>base/etc/yum.repos.d/more.repo
	dm images build "$PWD/base"
	recipe enterprise repos=more
	FAULTS=8 lacks_only_what_is_refused rpm repodata/repomd.xml
}

@test "openSUSE's Containerfile, under zypper" {
	recipe opensuse
	builds 0 vital
	dm shell box:1 -- sh -c 'test -e "${EXTRA_MAKE_ARGS#JDIR=}/include/jvmti.h"' </dev/null
	lacks_only_what_is_refused rpm repodata/repomd.xml
	own_recipe 'zypper -n install'
	needs_every_index repodata/repomd.xml
}

@test "Arch's Containerfile, under pacman" {
	recipe arch keyrings=vital
	builds 0 vital
	dm shell box:1 -- sh -c 'test -e "$JDIR/include/jvmti.h"' </dev/null
	lacks_only_what_is_refused pkg.tar.gz more.db
	own_recipe 'pacman --noconfirm --disable-sandbox -S'
	needs_every_index more.db
}
