#!/usr/bin/env bats
# Recipes, and the way from a registry to an image. tests/full/fleet.bats does this with Debian.
# shellcheck disable=SC2016 # for other shells
load helpers

setup() {
	common_setup
	remove_other_images
	FAMILY=$HOME/.config/dm/images/box
	mkdir -p "$FAMILY"
}

teardown() {
	stop_server
	remove_other_images
}

# push_base TEXT: busybox, with TEXT in /edition, is in the registry as "box" and not in the store.
push_base() {
	mkdir -p base/bin base/tmp
	cp "$(static_busybox)" base/bin
	for applet in sh cat dirname env ln; do ln -sf busybox "base/bin/$applet"; done
	echo "$1" >base/edition
	tar -C base -c . | podman import --change 'ENV PATH=/bin' - localhost/pushed
	podman push localhost/pushed "$REGISTRY/box:1"
	podman rmi localhost/pushed
}

# A family whose packages are busybox's applets.
write_family() {
	cat >"$FAMILY/Containerfile" <<-'END'
		ARG base
		FROM $base
		COPY install required optional /usr/share/dm/
		RUN /usr/share/dm/install sh -ec 'for p; do busybox --list | busybox grep -qx $p; ln -sf busybox /bin/$p; done' -
	END
	printf '%s\n' 'ls ?sed ?no-such' '[broken]' 'vital-$part' >"$FAMILY/packages"
	printf '%s\n' "box:0 $REGISTRY/absent:1" "box:1 $REGISTRY/box:1 kind=broken part=organ" \
		"box:2 $REGISTRY/box:1 cc=-O1 EXTRA_CFLAGS='\$cc -g'" >"$FAMILY/releases"
}

in_box() {
	dm shell box:2 -- "$@" </dev/null
}

@test "a base is pulled; a missing optional package is reported; a failure stops no other image" {
	serve_registry
	push_base first
	write_family
	run -3 --separate-stderr dm images build 'box:*'
	same "$(tr -s ' ' <<<"$output" | cut -d' ' -f1,3-7 | paste -sd '|')" \
		"box:0 ERROR podman failed; its last|box:1 ERROR podman failed; its last|box:2 Ok, without the optional no-such"
	has "$(dm images list box:2)" "lacks no-such"
	same "$(in_box sh -c 'ls /bin/sed; echo $EXTRA_CFLAGS; cat /edition' | paste -sd ' ')" "/bin/sed -O1 -g first"

	push_base second
	dm images build box:2
	same "$(in_box cat /edition)" first
	dm images build --pull box:2
	same "$(in_box cat /edition)" second
}

@test "there is a recipe for each of the fleet, and the list says which have never been built" {
	run -0 dm images list
	same "$(grep -v -e 'never built' -e ' lacks ' <<<"$output" | cut -d' ' -f1 | sed 's/^debian://' | paste -sd ' ')" \
		"IMAGE 13 11 12 13-i386 13-musl 13-x-arm64 13-x-armhf 13-x-mips 13-x-mips64el 13-x-ppc64el 13-x-riscv64 13-x-s390x"
	same "$(grep 'never built' <<<"$output" | cut -d: -f1 | uniq | paste -sd ' ')" \
		"almalinux alpine amazonlinux archlinux centos debian fedora gentoo manjaro opensuse oraclelinux rockylinux ubuntu"
}

@test "a family of the user's takes the files that it lacks from the shipped one of its name" {
	mkdir "$FAMILY/../debian"
	echo 'box:4 localhost/dm/debian:13' >"$FAMILY/../debian/releases"
	echo 'make ?no-such' >"$FAMILY/../debian/packages"
	has "$(dm images build box:4)" "Ok, without the optional no-such"
}

# A repository at $URL with the package "extra", and a family that runs "install $1" on it.
apt_family() {
	serve
	mkdir -p extra/DEBIAN
	printf '%s\n' 'Package: extra' 'Version: 1' 'Architecture: all' 'Maintainer: -' 'Description: -' \
		>extra/DEBIAN/control
	dpkg-deb -b extra www/extra.deb
	(cd www && dpkg-scanpackages . >Packages)
	echo 'box:5 localhost/dm/debian:13' >"$FAMILY/releases"
	echo '?extra ?no-such' >"$FAMILY/packages"
	cat >"$FAMILY/Containerfile" <<-END
		ARG base
		FROM \$base
		COPY install required optional /usr/share/dm/
		RUN echo 'deb [trusted=yes] $URL ./' >/etc/apt/sources.list; apt-get update; /usr/share/dm/install $1
	END
}

@test "a download that fails is tried again, and then fails the image; it is never a lack" {
	apt_family 'apt-get install -y'
	printf 12 >www/extra.deb.faults
	has "$(dm images build box:5)" "Ok, without the optional no-such"
	rm www/extra.deb
	run -3 dm images build box:5
	has "$output" "Failed to fetch $URL/./extra.deb"
	rm www/Packages
	run -3 dm images build box:5
	has "$output" "failed 3 times: apt-get -q update"
}

@test "a failed download is no lack even where a script hides which package manager runs" {
	apt_family "sh -c 'get=get; apt-\$get install -y \"\$@\"' -"
	rm www/extra.deb
	run -3 dm images build box:5
	has "$output" "Failed to fetch $URL/./extra.deb"
}

@test "a recipe for other hosts is a Skip when it is built, and is left out of a run" {
	echo 'box:6 trixie:hppa hosts=parisc,vax' >"$FAMILY/releases"
	reason="this host is $(uname -m), and the recipe is for parisc,vax"
	same "$(dm images build box:6 | tr -s ' ')" "box:6 : Skip: $reason"
	has "$(dm images list box:6)" "$reason"
	has "$(one_cell --no-tests box:6 2>&1)" "box:6 is left out: $reason"
	same "$(json '.cells[].image')" debian:13
	run -2 dm shell box:6
	has "$output" "$reason"
}

@test "a release that has ended comes from its archive, unless the user's mirror still has it" {
	mkdir bin
	printf '#!/bin/bash\necho "${@: -1}" >>%q\nfalse\n' "$PWD/mirrors" >bin/mmdebstrap
	chmod +x bin/mmdebstrap
	export PATH=$PWD/bin:$PATH
	DM_DEBIAN_MIRROR='' run -3 dm images build debian:11
	DM_DEBIAN_MIRROR=http://mirror.invalid/debian run -3 dm images build debian:11 debian:12
	same "$(cut -d/ -f3 mirrors | paste -sd ' ')" \
		"archive.debian.org deb.debian.org mirror.invalid archive.debian.org mirror.invalid"
}

@test "releases as people save them are read, and a mistake is named" {
	printf '\xef\xbb\xbf# mine\r\n\r\nBox:3  Trixie  Never-Built\r\n' >"$FAMILY/releases"
	has "$(dm images list box:3)" "never built"
	echo 'box:3' >"$FAMILY/releases"
	refused 'releases: "box:3" is not "IMAGE BASE' dm images list
	echo 'box:3 --hook=id' >"$FAMILY/releases"
	refused 'is not "IMAGE BASE' dm images list
	echo 'box:3 trixie' | iconv -t UTF-16 >"$FAMILY/releases"
	refused "not text in UTF-8" dm images list
}

@test "a run keeps its images' package versions" {
	one_cell --no-tests
	same "$(json '.images[0].packages.make')" "$(dm shell debian:13 -- dpkg-query -W -f '${Version}' make </dev/null)"
}

@test "an image that lacks build ids or asciidoc gives Skips, where debian:13 gives failures" {
	derive box:bare 'rm /usr/bin/asciidoc; specs=$(gcc -dumpspecs | sed "s/--build-id//")
		printf "%s\n\n" "$specs" >"$(gcc -print-file-name=)specs"'
	mkdir src/tools/perf/tests
	plant tests/make 'make_doc := doc' 'run := make_doc' 'run_O := make_doc_O' 'test_O = true'
	plant plant.mk 'doc:' $'\tasciidoc --no-such-option'
	plant suite '4|Probes|echo Failed to read build id of perf; false'
	run -1 dm -s src -p quick --cc gcc --variant default,make_doc debian:13
	same "$(json '.cells[].status')" "fail fail"
	run -0 dm -s src -p quick --cc gcc --variant default,make_doc box:bare
	has "$(json '.cells[0].tests[-1].reason')" "needs a compiler that links with --build-id"
	same "$(json '.cells[1] | .status, .reason')" "skip the image has no asciidoc"
}
