# shellcheck shell=bash
# Shared by the tests of the command line. Each test has its own home, cache and results. Images
# are in a podman store of the tests' own, so the user's are neither seen nor touched.

bats_require_minimum_version 1.5.0

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=${BUILD:-$TOP/build/san}
KEPT=${KEPT:-${XDG_CACHE_HOME:-$HOME/.cache}/dm-tests}
STORE=$KEPT/store
export KEPT

# use_store DIR
use_store() {
	mkdir -p "$1"
	# The run root's path must be short.
	printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrootless_storage_path = "%s"\nrunroot = "%s"\n' \
		"$1/graph" "$1/graph" \
		"${XDG_RUNTIME_DIR:-/tmp}/dm-tests-$(cksum <<<"$1" | cut -d' ' -f1)" >"$1/storage.conf.$BASHPID"
	mv "$1"/storage.conf{".$BASHPID",} # another test's podman may be reading it
	export CONTAINERS_STORAGE_CONF=$1/storage.conf
}

# A test that cannot run says so, and in CI it fails.
cannot_run() {
	[ -z "${CI:-}" ] || { echo "cannot run: $*"; return 1; }
	skip "$*"
}

# dm must exit 0, even in a pipe or a $(...), unless "exits N" or "run -N" asks for another status.
dm() {
	local status=0

	command dm "$@" || status=$?
	[[ " ${FUNCNAME[*]} " != *" run "* ]] || return $status
	[ $status != "${WANTED_STATUS:-0}" ] || return 0
	echo "dm $* exited with $status, not ${WANTED_STATUS:-0}" >>"$WRONG_STATUSES"
	kill -USR1 $$
	return 1
}

# exits STATUS COMMAND...: each dm that COMMAND runs must end so.
exits() {
	local WANTED_STATUS=$1

	"${@:2}"
}

isolate() {
	WRONG_STATUSES=$1/wrong-statuses
	trap 'cat "$WRONG_STATUSES"; exit 1' USR1
	unset DM_REMOTE DM_ENGINE_TIMEOUT DM_MEMORY_LIMIT DM_KEEP_DAYS EMAIL PERF_TARBALL BUILD_TARBALL BUILD_CMD VMLINUX PERF_SRC_DIR DM_MAIL_CMD NO_COLOR
	unset XDG_CONFIG_HOME XDG_STATE_HOME http_proxy all_proxy ALL_PROXY
	export DM_ENGINE=podman PATH=$BUILD:$PATH HOME=$1/home XDG_CACHE_HOME=$1/cache
	# The tests are of a host without KVM, whose locked memory is short as on one of many CPUs.
	export DM_KVM=no
	ulimit -Sl 256
	export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 TSAN_OPTIONS=exitcode=99 G_DEBUG=fatal-criticals G_SLICE=always-malloc
	mkdir -p "$HOME" "$1/work"
	cd "$1/work" || return
	use_store "$STORE"
}

# need_image NAME: made once, by dm, and kept for later runs.
need_image() {
	command -v podman >/dev/null || cannot_run "podman is not installed"
	use_store "$STORE"
	! podman image exists "localhost/dm/$1" || return 0
	[ -z "${QUICK:-}" ] || cannot_run "the image is not made yet; \"make check-quick TEST=build\" makes it"
	DM_ENGINE=podman "$BUILD/dm" images build --cache "$KEPT/cache" "$1"
}

# Leave only debian:13 in the store. Tests that list every image do this first, since a test that was
# killed leaves its images behind.
remove_other_images() {
	podman images --format '{{.Repository}}:{{.Tag}}' |
		grep -vx -e localhost/dm/debian:13 -e '<none>:<none>' | xargs -r podman rmi --force
}

# Facts are measured once for all tests.
common_setup() {
	need_image debian:13
	isolate "$BATS_TEST_TMPDIR"
	mkdir -p "$XDG_CACHE_HOME/dm" "$BATS_RUN_TMPDIR/facts"
	ln -s "$BATS_RUN_TMPDIR/facts" "$XDG_CACHE_HOME/dm/facts-5"
	cp -R "$TOP/tests/standin" src
}

# plant FILE LINE...: add to a file in the stand-in's tools/perf.
plant() {
	printf '%s\n' "${@:2}" >>"src/tools/perf/$1"
}

start_repository() {
	export GIT_AUTHOR_NAME=dm GIT_AUTHOR_EMAIL=dm@localhost GIT_COMMITTER_NAME=dm GIT_COMMITTER_EMAIL=dm@localhost
	git -C src init -q -b main
}

# commit_all MESSAGE
commit_all() {
	git -C src add -A
	git -C src commit -q -m "$1"
}

# cite REV
cite() { git -C src log -1 --abbrev=12 --format='%h ("%s")' "$1"; }

# one_cell OPTION...: gcc's default variant of the stand-in.
one_cell() {
	dm -s src -p quick --cc gcc debian:13 "$@"
}

# json FILTER: of the latest run, on one line.
json() {
	dm report --format json | jq -r "$1" | paste -sd ' '
}

# made [CELL]: the files of the commands that were not hits in its last build, in their order.
made() {
	dm log "${1:-debian:13/gcc/default}" | sed -n 's/^=== dm: .* made a file anew: \(.*\) ===$/\1/p' | tail -1 | tr -d ,
}

# blob FILE: the path of the cache's copy of it.
blob() {
	echo "$XDG_CACHE_HOME/dm/blobs/$(sha256sum <"$1" | cut -d' ' -f1)"
}

# matrix FILTER: write ./matrix.json, as the shipped one after jq's FILTER.
matrix() {
	jq "$1" "$TOP/matrix.json" >matrix.json
}

# changes STATUS FILTER [ARGUMENT...]: of each change that "dm diff" finds, on one line.
changes() {
	exits "$1" dm diff --format json "${@:3}" | jq -r ".changes[] | $2" | paste -sd '|'
}

# podman_runs ARGUMENT...: podman, for what starts a container. crun refuses hybrid cgroups.
podman_runs() {
	if [ -d /sys/fs/cgroup/unified ]; then podman --runtime runc "$@"; else podman "$@"; fi
}

# The path of a static busybox. Installing its package would remove the busybox that Debian boots with.
static_busybox() {
	local program

	program=$(CONTAINERS_STORAGE_CONF=$STORE/storage.conf DM_ENGINE=podman XDG_CACHE_HOME=$KEPT \
		"$TOP/scripts/debian-file" dm debian:13 busybox-static /usr/bin/busybox)
	chmod +x "$program"
	echo "$program"
}

# derive NAME COMMAND [OPTION OF COMMIT...]: make the image NAME, which is debian:13 after COMMAND.
derive() {
	local id

	id=$(podman_runs create --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 --network none \
		--user 0 localhost/dm/debian:13 sh -c "$2")
	podman_runs start --attach "$id" >/dev/null
	podman commit --quiet "${@:3}" "$id" "localhost/dm/$1"
	podman rm "$id"
}

# engine_with OPTION...: each container is run with these too.
# shellcheck disable=SC2016 # for the script
engine_with() {
	printf '#!/bin/bash\nfor word; do [ "$word" != --rm ] || words+=(%s); words+=("$word"); done\nexec podman "${words[@]}"\n' \
		"${*@Q}" >engine
	chmod +x engine
	export DM_ENGINE=$PWD/engine
}

# share_tries: containers have a folder /tries, which outlasts them, since no try sees another's files.
share_tries() {
	mkdir -m 777 tries
	engine_with "--volume=$PWD/tries:/tries:z"
}

# containers PID: the ids of that dm's.
containers() {
	podman ps --all --quiet --filter "label=dm.owner=$(uname -n):$1"
}

# start ARGUMENT...: dm in the background, as $DM, with its output in ./out. "ends" follows.
start() {
	"$BUILD/dm" "$@" >out 2>&1 3>&- &
	DM=$!
}

# logged TEXT: wait for a line of a step's that is TEXT.
logged() {
	eventually grep -rqsx --include='*.log' -- "$1" "$HOME" .
}

# ends STATUS...: wait for $DM, which must end with one of these.
ends() {
	local status=0

	wait "$DM" || status=$?
	has " $* " " $status " || { cat out; false; }
}

verdicts() {
	json '.complete, (.cells[] | .name, .status, .reason, .features[], (.tests[], .checks[] | .status))'
}

same() {
	[ "$1" = "$2" ] || { printf 'got:    %s\nwanted: %s\n' "$1" "$2"; return 1; }
}

has() {
	[[ $1 == *"$2"* ]] || { printf 'no "%s" in:\n%s\n' "$2" "$1"; return 1; }
}

lacks() {
	[[ $1 != *"$2"* ]] || { printf '"%s" is in:\n%s\n' "$2" "$1"; return 1; }
}

# refused TEXT COMMAND...: it exits 2, with one line that has TEXT and nothing on stdout.
refused() {
	local message

	message=$(exits 2 "${@:2}" 2>&1 >stdout)
	has "$message" "$1"
	same "$(wc -l <<<"$message")/$(cat stdout)" 1/
}

# eventually COMMAND...
eventually() {
	for _ in $(seq 600); do
		"$@" && return
		sleep 0.1
	done
	return 1
}

# Serve ./www at $URL, logging to ./requests.
serve() {
	mkdir -p www
	"$BUILD/tests/tools/httpd" www requests >port 3>&- &
	SERVER=$!
	eventually test -s port
	URL=http://127.0.0.1:$(cat port)
	export URL no_proxy=127.0.0.1
}

free_port() {
	perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->sockport'
}

# Start a registry at $REGISTRY. It stands in for docker.io too, so that nothing is asked of that.
serve_registry() {
	local program

	# Installing the package would start a registry on every interface.
	program=$(XDG_CACHE_HOME=$KEPT "$TOP/scripts/debian-file" dm debian:13 docker-registry \
		/usr/bin/docker-registry)
	chmod +x "$program"
	REGISTRY=127.0.0.1:$(free_port)
	printf '{version: 0.1, storage: {filesystem: {rootdirectory: "%s"}}, http: {addr: "%s"}}\n' \
		"$PWD/registry" "$REGISTRY" >registry.yml
	printf '[[registry]]\nprefix = "%s"\nlocation = "%s"\ninsecure = true\n' \
		"$REGISTRY" "$REGISTRY" docker.io "$REGISTRY" >registries.conf
	export CONTAINERS_REGISTRIES_CONF=$PWD/registries.conf no_proxy=127.0.0.1
	"$program" serve registry.yml >registry.log 2>&1 3>&- &
	SERVER=$!
	eventually grep -q 'listening on' registry.log
}

stop_server() {
	[ -z "${SERVER:-}" ] || kill "$SERVER"
}

# kernel_source IMAGE [VERSION]: the path of Debian's tarball, by default the newest. It is kept.
kernel_source() {
	need_image "$1" >&2
	XDG_CACHE_HOME=$KEPT "$TOP/scripts/kernel-source" dm "$@"
}
