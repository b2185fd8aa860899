#!/usr/bin/env bats
# Faults of the machine, caused for real. Each is in clang's cell, and gcc's goes on.
# shellcheck disable=SC2016 # for make
load helpers

setup() { common_setup; }

teardown() {
	stop_server
	! mountpoint -q small || as_root umount small
}

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

small_disk() {
	mkdir small
	as_root mount -t tmpfs -o size="$1" none small || cannot_run "a tmpfs cannot be mounted"
}

# signal_clients SIGNAL: those of $DM. Rootless podman has started itself again, as its own child.
signal_clients() {
	local client

	for client in $(pgrep -P "$DM" podman); do
		pkill "-$1" -P "$client" || true
		kill "-$1" "$client" || true
	done
}

# with_clang COMMAND
with_clang() { plant plant.mk 'ifeq ($(CC),clang)' "\$(shell $1)" endif; }

BOTH=(-s src -p quick -j1 --cc 'clang,gcc' --no-tests debian:13)

# spoilt TEXT [OPTION...]: clang's cell is an error, for that reason.
spoilt() {
	dm report --format json "${@:2}" >answer
	echo "# $(jq -r '.cells[0].reason' answer)" >&3
	same "$(jq -c '[.cells[].status]' answer)" '["error","pass"]'
	has "$(jq -r '.cells[0].reason' answer)" "$1"
}

@test "a full cache is an error, even if the build hides the cause" {
	small_disk 8m
	with_clang 'cat /dev/zero >$(O)/ballast 2>/dev/null; touch $(O)/perf'
	run -3 dm --cache small "${BOTH[@]}"
	spoilt "No space left on device"
	cat /dev/zero >small/ballast || true
	run -3 dm --cache small "${BOTH[@]}"
	has "$output" "No space left on device"
}

@test "a cache that fills up while mail is read is an error, and no fault of the mail" {
	start_repository
	commit_all base
	for n in 1 2 3 4 5; do
		plant "file$n" "$(seq "$n" 9000)"
		commit_all "$n"
	done
	git -C src format-patch --stdout --base=HEAD~5 HEAD~5 >mbox
	small_disk 16k
	for size in 16 208 400 592 640; do
		as_root mount -o remount,size="${size}k" small
		run -3 dm check --cache small -s src -p quick --cc gcc-1 mbox debian:13
	done
}

@test "full results are an error, and the run is resumed once there is room" {
	small_disk 1m
	head -c 900k /dev/zero >small/ballast
	with_clang 'seq 50000 >&2'
	run -3 dm --results small "${BOTH[@]}"
	has "$output" "No space left on device"
	lacks "$output" FAIL
	rm small/ballast
	run -0 dm --resume --results small
}

@test "an engine that is killed once is tried again, and one that hangs is no time-out" {
	with_clang 'echo asleep >&2; sleep 3'
	start "${BOTH[@]}"
	logged asleep
	signal_clients KILL
	ends 0
	has "$(dm log debian:13/clang/default)" "tried again, after: the container ended early"

	rm -r "$HOME/.local/state/dm/results"
	sed -i 's/asleep >&2; sleep 3/again >\&2; sleep 900/' src/tools/perf/plant.mk
	DM_ENGINE_TIMEOUT=6 start "${BOTH[@]}" --timeout 5
	for try in first second; do
		[ $try = first ] || logged '=== dm: tried again.*'
		logged again
		signal_clients STOP
	done
	ends 3
	spoilt "its engine hangs"
	same "$(containers "$DM")" ""

	printf '#!/bin/sh\nexec sleep 900\n' >engine
	chmod +x engine
	DM_ENGINE=$PWD/engine DM_ENGINE_TIMEOUT=1 run -3 dm "${BOTH[@]}"
	has "$output" "gave no answer in 1 s"
}

@test "a memory hog is killed, and that is an error in a build and in a test" {
	dm doctor | grep -q 'memory .* capped at' || cannot_run "this host cannot cap memory"
	export DM_MEMORY_LIMIT=300M
	plant plant.mk 'ifeq ($(CC),clang)' '$(O)/perf: hog' 'hog:;tail /dev/zero || false' endif
	run -3 dm "${BOTH[@]}"
	spoilt "out of memory"
	printf '%s\n' '$(shell tail /dev/zero)' >src/tools/perf/plant.mk
	run -3 one_cell --no-tests
	: >src/tools/perf/plant.mk
	plant suite '4|Hog|tail /dev/zero'
	run -3 one_cell
	has "$(json '.cells[0].reason')" "out of memory"
}

@test "a damaged snapshot, download or build is made again" {
	serve
	tar -czf www/perf.tar.gz src
	touch -d yesterday www/perf.tar.gz
	one_cell -s "$URL/perf.tar.gz"
	cache=$XDG_CACHE_HOME/dm
	sed -i 's/include/inklude/' "$cache"/sources/*/tools/perf/perf.c
	find "$cache"/{downloads,builds} -type f \( -name perf -o -path '*downloads*' ! -name '*.json' \) -exec truncate -s 99 {} +
	rm -r "$cache/records"
	run -0 one_cell -s "$URL/perf.tar.gz"
	has "$output" "was damaged, and is replaced"
	same "$(grep -c GET requests) $(json '.cells[0].cached')" "2 false"
	plant plant.h '#error another archive'
	tar -czf "$(find "$cache/downloads" -type f ! -name '*.json')" src
	run -0 one_cell -s "$URL/perf.tar.gz"
}

@test "a damaged run hides no other" {
	one_cell --results r --no-tests
	first=$(dm report --results r)
	one_cell --results r --no-tests
	echo damaged >"$(find r -name plan.json | sort | tail -1)"
	head -c 999 /dev/urandom | tee r/*/summary >/dev/null
	same "$(dm report --results r)" "$first"
	run -0 one_cell --results r --no-tests
	has "${lines[*]}" "no regression"
	has "$(cat r/index.html)" "cannot be read"
}

@test "an engine's disk that is full is an error, though the build passes or the test says nothing" {
	one_cell --no-tests
	engine_with --tmpfs=/tmp:exec,mode=1777,size=40m
	with_clang 'cat /dev/zero >/tmp/ballast 2>/dev/null; truncate -s -2M /tmp/ballast'
	run -3 dm "${BOTH[@]}"
	spoilt "the engine's disk is full"
	plant suite '4|Large|head -c 50M /dev/zero >large 2>/dev/null; status=$?; rm large; exit $status'
	run -3 one_cell
	DM_ENGINE=podman run -0 one_cell
}

@test "a cache that is removed in mid-run is an error" {
	plant plant.mk '$(O)/perf: pause' 'pause:;@echo building; sleep 2'
	start "${BOTH[@]}"
	logged building
	rm -rf "$XDG_CACHE_HOME/dm"
	ends 3
	same "$(json '[.cells[].status] | unique[]')" error
	has "$(cat out)" "the cache was removed"
	run -0 dm --resume
}

@test "a build that is ended from outside is an error, whichever of its processes gets the signal" {
	for kill in 'TERM $$PPID' 'HUP $$PPID' 'TERM $$$$'; do
		printf '%s\n' 'ifeq ($(CC),clang)' '$(O)/perf: end' "end:;kill -$kill; sleep 1" endif >src/tools/perf/plant.mk
		run -3 dm "${BOTH[@]}"
		lacks "$output" FAIL
	done
}

@test "a compiler that once does not answer is not taken for missing ever after" {
	export XDG_CACHE_HOME=$PWD/new-cache
	for trouble in 'kill -9 $$' 'exit 1'; do
		printf '#!/bin/sh\n%s\n' "$trouble" >clang
		chmod +x clang
		engine_with "--volume=$PWD/clang:/usr/local/bin/clang:z"
		run -3 dm -s src -p quick --cc clang --no-tests debian:13
	done
	DM_ENGINE=podman run -0 dm -s src -p quick --cc clang --no-tests debian:13
}

@test "tests are not judged where what they may do cannot be measured" {
	printf '#!/bin/bash\n[[ $* != *needs.c* ]] && exec /usr/bin/gcc "$@"\n' >gcc
	chmod +x gcc
	engine_with "--volume=$PWD/gcc:/usr/local/bin/gcc:z"
	run -3 one_cell
	has "$output" "could not be measured"
}
