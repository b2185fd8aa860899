#!/usr/bin/env bats
# What classic dm's users keep: their images, variables, words and files.
# shellcheck disable=SC2016,SC2154 # for the container's shell; bats sets $stderr
load helpers

# dockerfile DIR NAME LINE...
dockerfile() {
	mkdir -p "$1"
	printf '%s\r\n' "# tools/linux-tools-build-$2" "FROM localhost/dm/debian:13" "${@:3}" >"$1/Dockerfile"
}

setup_file() {
	need_image debian:13
	isolate "$BATS_FILE_TMPDIR"
	remove_other_images
	dockerfile tree/alma/9 alma:9 \
		'RUN echo builder:x:1234:1234::/home/builder:/bin/sh >>/etc/passwd && install -d -o builder /git /home/builder' \
		'RUN mkdir /opt/bin && ln -s /bin/true /opt/bin/extra-tool' \
		'ENV EXTRA_CFLAGS="-DFROM_IMAGE -DALSO" EXTRA_PATH=/opt/bin EXTRA_MAKE_ARGS="ONE=1 TWO=2" EXTRA_MAKE_ARGS_CLANG=THREE=3' \
		'USER builder' 'ENTRYPOINT ["/bin/false"]'
	dockerfile tree/alma/10 alma:10 'RUN rm /usr/bin/ld.lld && ln -sf bash /bin/sh' 'ENV NO_BUILD_BPF_SKEL=1'
	dockerfile tree/alma/x alma:10-x-arm64 \
		'RUN printf "#!/bin/sh\nexec clang --target=aarch64-linux-gnu -fuse-ld=lld \"\$@\"\n" >/bin/aarch64-linux-gnu-clang && chmod +x /bin/aarch64-linux-gnu-clang' \
		'ENV ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-'
	dockerfile tree/debian debian:12 'COPY busybox /bin/' 'RUN ln -sf busybox /bin/sh' \
		'ENV NO_CLANG=1' 'USER 4321'
	cp "$(static_busybox)" tree/debian
	dockerfile tree/end-of-life/old old:1
	dm images build tree >built
}

teardown_file() {
	remove_other_images
	podman image prune -f
}

setup() { common_setup; }

# rows WORD...: numbers and names, from a run with no container.
rows() {
	exits 3 dm -s src -p classic --cc gcc-1 "$@" 2>/dev/null | awk '/^ +[0-9]+ .*: Skip/ { print $1 "=" $3 }' | paste -sd ' '
}

@test "a tree of Dockerfiles is built, but for end-of-life/" {
	same "$(awk '{ print $1, $3 }' "$BATS_FILE_TMPDIR/work/built" | paste -sd ' ')" \
		"alma:10 Ok alma:9 Ok alma:10-x-arm64 Ok debian:12 Ok"
	run -0 dm images list
	[[ $output =~ alma:9\ +classic.*14\..*19\..*glibc ]]
	[[ $output =~ debian:12\ +classic ]]
	lacks "$output" old:1
}

@test "one Dockerfile that fails does not stop the others" {
	dockerfile more/a bad:1 'RUN false'
	dockerfile more/b zgood:1 'ENV GOOD=1'
	run -3 --separate-stderr dm images build more
	podman rmi localhost/tools/linux-tools-build-zgood:1
	[[ ${lines[0]} =~ ^bad:1\ +:\ ERROR && ${lines[1]} =~ ^zgood:1\ +:\ Ok ]]
}

@test "order, -X, from, to, globs and ." {
	same "$(rows)" "1=alma:9 2=alma:10 3=alma:10-x-arm64 4=debian:12 5=debian:13"
	same "$(rows -X)" "1=alma:9 2=alma:10 3=debian:12 4=debian:13"
	same "$(rows from debian:12)" "4=debian:12 5=debian:13"
	has "$(dm report)" $'\n 2 '
	same "$(rows to alma:10-x-arm64)" "1=alma:9 2=alma:10"
	same "$(rows from alma:10 to debian:12)" "2=alma:10 3=alma:10-x-arm64"
	same "$(rows 'DEB*' alma:9)" "1=alma:9 2=debian:12 3=debian:13"
	dockerfile . alma:10
	same "$(rows .)" "1=alma:10"
	refused "selects no image" dm -n to alma:9
	refused '"from" needs an image' dm -n from
}

@test "an image with its own entry point, user and variables works as it is" {
	plant plant.h '#if !defined(FROM_IMAGE) || !defined(ALSO)' '#error no flags' '#endif'
	plant plant.mk 'all: look' 'look:' $'\textra-tool && touch /git/x ~/x && echo seen $$(id -u) $(CC) $(ONE)$(TWO)$(THREE)'
	dm -s src -p quick alma:9
	same "$(grep ^seen dm.log/alma:9 | paste -sd ' ')" "seen 1234 gcc 12 seen 1234 clang 123"
	sed -i 's/extra-tool/true/' src/tools/perf/plant.mk
	: >src/tools/perf/plant.h
	dm -s src -p quick debian:12
	has "$(cat dm.log/debian:12)" "seen 4321 gcc"
	same "$(ls "$XDG_CACHE_HOME/dm/tmp")" ""
}

@test "bash and busybox serve as sh, through a hang and a crash" {
	matrix '.test_timeout = 2'
	plant suite '4|Hangs|sleep 600' '5|Kills perf|kill -SEGV $PPID; :' '6|After|true'
	run -1 dm -s src -p quick --cc gcc alma:10 debian:12
	same "$(json '.cells[].tests[3:][].status')" "pass fail fail pass pass fail fail pass"
}

@test "a cell whose tools the image lacks is a Skip that names them" {
	echo 6.1 >src/PERF-VERSION-FILE
	run -0 dm -n -s src
	[[ $output =~ alma:10/clang\+lto/default\ +Skip:\ the\ image\ has\ no\ ld.lld ]]
	[[ $output =~ debian:12/clang/default\ +Skip:\ the\ image\ sets\ NO_CLANG ]]
	[[ $output =~ alma:10-x-arm64/gcc/default\ +Skip:\ the\ image\ has\ no\ aarch64-linux-gnu-gcc ]]
	has "$output" alma:9/gcc/bpf-skel
	lacks "$output" alma:10/gcc/bpf-skel
}

@test "a cross image's binary must be for its target, and is not shown as tested" {
	printf 'all:\n\techo "void _start(void) {}" | $(CC) -nostdlib -xc - -o $(O)/perf\n' >src/tools/perf/Makefile
	run -0 dm -s src -p quick --cc clang alma:10-x-arm64
	has "$output" "Ok untested"
	has "$output" "this host cannot run a perf for aarch64"
	sed -i 's/$(CC)/clang/' src/tools/perf/Makefile
	run -1 dm -s src -p quick --cc clang alma:10-x-arm64
	has "$output" "wrong machine"
}

@test "quick takes one image, and pre-merge the extremes" {
	same "$(dm -n -p quick | cut -d/ -f1 | uniq | wc -l)" 1
	run -0 dm -n -p pre-merge
	has "$output" alma:10-x-arm64/clang/default
	[ "${#lines[@]}" -le 7 ]
}

@test "a cause that images share is spelt out once" {
	plant plant.h '#error shared trouble'
	run -1 --separate-stderr dm -s src -p quick --cc gcc alma:9 debian:13
	same "$(grep -c 'shared trouble' <<<"$output")" 1
	has "$output" "the same cause as under alma:9"
}

@test "an image that is built again has no cached result, and no build to go on from" {
	for flags in -DONE -DTWO; do
		dockerfile more other:1 "ENV EXTRA_CFLAGS=$flags"
		dm images build more
		dm -s src -p quick --cc gcc --no-tests other:1
		podman rmi localhost/tools/linux-tools-build-other:1
		same "$(json '.cells[0] | .status, .cached, .incremental')" "pass false false"
		has "$(cat dm.log/other:1)" "-Werror $flags"
	done
}

@test "facts are measured once for each image id" {
	rm "$XDG_CACHE_HOME/dm/facts-5"
	printf '#!/bin/sh\necho "$*" >>%s/calls\nexec podman "$@"\n' "$PWD" >engine
	chmod +x engine
	DM_ENGINE=$PWD/engine dm -n alma:9
	DM_ENGINE=$PWD/engine dm -n alma:9
	same "$(grep -c 'run --rm' calls)" 1
	lacks "$(cat calls)" privileged
}

@test "BUILD_CMD runs once for each compiler, in a fresh copy, with classic dm's arguments" {
	mkdir -p project/.git dir
	echo kernel >vmlinux
	echo tree >dir/file
	cat >project/build.sh <<-'EOF'
		#!/bin/sh -e
		mkdir .git made
		if touch "$VMLINUX" 2>/dev/null; then exit 1; fi
		printf 'got CC=%s' "$CC"; printf ' [%s]' "$@"; echo " $(cat "$VMLINUX" /tmp/perf_src_dir/file | xargs)"
	EOF
	chmod +x project/build.sh
	VMLINUX=vmlinux PERF_SRC_DIR=dir BUILD_CMD="build.sh 'a b' \$HOME;" run -0 dm -s project alma:9
	has "$output" "Subject: tools build test for project build.sh"
	same "$(grep ^got dm.log/alma:9)" \
		'got CC= [a b] [$HOME;] [ONE=1] [TWO=2] [ARCH=] [CROSS_COMPILE=] [EXTRA_CFLAGS=-DFROM_IMAGE -DALSO] kernel tree
got CC=clang [a b] [$HOME;] [ONE=1] [TWO=2] [ARCH=] [CROSS_COMPILE=] [EXTRA_CFLAGS=-DFROM_IMAGE -DALSO] [THREE=3] [CC=clang] kernel tree'
	[ ! -e project/made ]
	VMLINUX=none refused "VMLINUX: none cannot be read" dm -s src alma:9
	BUILD_CMD='make' refused "unset BUILD_CMD" dm -s src --lto on alma:9
}

@test "BUILD_CMD's exit status is the verdict, here on a CMake project" {
	mkdir project
	printf 'cmake_minimum_required(VERSION 3.10)\nproject(p C)\nadd_executable(p p.c)\n' >project/CMakeLists.txt
	printf '#ifdef __clang__\n#error no clang\n#endif\nint main(void) { return 0; }\n' >project/p.c
	printf '#!/bin/sh\ncmake -B b && make -C b && b/p\n' >project/build.sh
	chmod +x project/build.sh
	tar czf project.tgz project
	BUILD_CMD=build.sh run -1 dm -s project.tgz debian:13
	has "$(json '.cells[] | .name, .status, .reason')" "gcc/default pass  debian:13/clang/default fail"
	has "$output" "p.c:2:2: error: no clang"
	BUILD_CMD="sh -c 'echo bye; exit 5'" run -1 dm -s project.tgz --cc gcc debian:13
	has "$output" "sh exited with status 5, after: bye"
}

@test "dm.log moves to dm.log.old, -v shows the log, and the summary is mailed" {
	printf '\xef\xbb\xbf\r\nlist@example.com\r\n' >"$HOME/.dm.destination"
	mkdir bin
	printf '#!/bin/sh\necho "$*" >%s/to\ncat >%s/mail\n' "$PWD" "$PWD" >bin/msmtp
	chmod +x bin/msmtp
	tar -cf perf.tar src
	export PERF_TARBALL=perf.tar
	PATH=$PWD/bin:$PATH run -0 --separate-stderr dm -p quick --cc gcc debian:13 -v
	has "$stderr" "debian:13/gcc/default: gcc -O2"
	same "$(cat to)" "-a gmail list@example.com"
	same "$(cat mail)" "$output"
	DM_MAIL_CMD=false run -0 dm -p quick --cc gcc debian:13 --no-tests
	has "$output" "the summary was not mailed"
	same "$(cat dm.log.old/summary)" "$(cat mail)"
	lacks "$(git init -q && git status --short)" dm.log
	lacks "$(cat dm.log/debian:13)" "perf test"
}

@test "only a run of classic dm's tarball, or an unattended one, is mailed" {
	# These need no container: the image has no such compiler.
	mailed() {
		rm -f mail
		exits 3 dm --cc gcc-1 --variant default --lto off --kernel none debian:13 "$@" >/dev/null 2>&1
		[ -e mail ] && echo yes || echo no
	}

	echo list@example.com >"$HOME/.dm.destination"
	export DM_MAIL_CMD="sh -c 'cat >mail'"
	tar -cf perf.tar src
	same "$(mailed -s src) $(mailed -s perf.tar --label mine) $(PERF_TARBALL=src mailed)" "no no no"
	same "$(PERF_TARBALL=perf.tar mailed -s src)" no
	same "$(PERF_TARBALL=perf.tar mailed) $(BUILD_TARBALL=perf.tar mailed)" "yes yes"
	matrix '.profiles.default.unattended = true'
	same "$(mailed -s src)" yes
	sed -i '/"complete"/d' "results/$(json .id)/journal.jsonl"
	rm -f results/*/summary
	same "$(mailed --resume)" yes
}

@test "with no image, or no engine, dm says what to type" {
	run -0 dm doctor
	has "$output" "starts, as a non-root user"
	has "$output" "for want of tracefs"
	DM_ENGINE=nothing run -3 dm doctor
	has "$output" "not installed"
	DM_ENGINE=nothing run -3 one_cell
	use_store "$BATS_TEST_TMPDIR/empty"
	refused "type: dm images build" dm
	DM_DEBIAN_MIRROR=file:///no/such/mirror run -3 one_cell
	has "$output" "making the image debian:13"
	has "$(json '.cells[0] | .status, .reason')" "error the image could not be made"
}

@test "an image that is removed in mid-run is an error on its own cells" {
	derive brief:1 'touch /brief'
	plant plant.mk '$(shell [ ! -e /brief ] || { echo asleep >&2; sleep 900; })'
	start -s src -p quick -j1 --cc gcc --no-tests brief:1 debian:13
	logged asleep
	podman rmi --force localhost/dm/brief:1
	ends 3
	same "$(json '.cells[].status')" "error pass"
	has "$(json '.cells[0].reason')" "image not known"
}
