#!/usr/bin/env bats
# Steps over ssh, and shards.
# shellcheck disable=SC2016 # for make
load helpers
load hosts

setup() { common_setup; }

teardown() { stop_hosts; }

FOUR=(-s src -p quick --variant 'default,no-libelf' debian:13)

@test "over ssh the verdicts and logs are a local run's, and each cell goes back to its warm build" {
	serve_ssh one
	serve_ssh two
	plant plant.h '#if defined(__clang__) && !defined(HAVE_LIBELF)' '#error planted' '#endif'
	run -1 dm "${FOUR[@]}"
	wanted=$(verdicts)
	run -1 dm "${FOUR[@]}" --host one:1 --host two:1
	same "$(verdicts)" "$wanted"
	same "$(json '[.cells[].host] | unique[]')" "one two"
	has "$(dm log debian:13/gcc/default Last)" "the last one ran"
	hosts=$(json '.cells[].host')
	echo unread >src/tools/perf/README
	matrix '.hosts = ["two:1", "one:1"]'
	run -1 dm "${FOUR[@]}" --results "$HOME/.local/state/dm/results"
	rm matrix.json
	same "$(json '.cells[].host')" "$hosts"
	same "$(cat {one,two}/cache/dm/builds/* | jq -r .build_key | sort -u | wc -l)" 4
}

@test "a lost host's steps go to another; with none left they are errors, and are resumed" {
	serve_ssh one
	serve_ssh two
	plant suite "4|Slow|echo waiting; sleep 2"
	start "${FOUR[@]}" --host one:1 --host two:1
	eventually grep -rqsx waiting two/cache/dm/tmp
	strike KILL two
	ends 0
	has "$(cat out)" "two: its worker was lost"
	same "$(json '.cells[] | select(.variant == "default") | .host, (.tests | length)')" "one 5 one 5"
	run -3 dm "${FOUR[@]}" --cc gcc --host two
	has "$output" "no host is left for it; two: no worker started: ssh: connect"
	run -0 dm --resume --host one
}

@test "a step that is an error on one host is tried on another" {
	serve_ssh one
	printf '#!/bin/sh\n[ "$1" = info ] || [ "$1" = image ] || exit 125\nexec podman "$@"\n' >engine
	chmod +x engine
	DM_REMOTE="[ -n \"\$SSH_CONNECTION\" ] || export DM_ENGINE=$PWD/engine; $BUILD/dm" \
		run -0 dm -s src -p quick --no-tests debian:13 --host local:1 --host one:1
	has "$output" "trying elsewhere"
	same "$(json '.cells[].host')" "one one"
}

@test "a host that falls silent is lost, and a stop ends the work on the others" {
	serve_ssh one
	plant plant.mk '$(shell echo asleep >&2; sleep 900)'
	start -s src -p quick --cc gcc debian:13 --host one
	logged asleep
	worker=$(pgrep -f "^$BUILD/dm worker" | grep -Fx "$(descendants "$(cat one.pid)")")
	[ -n "$(containers "$worker")" ]
	kill "$DM"
	ends 143
	eventually test ! -e "/proc/$worker"
	same "$(containers "$worker")" ""

	strike STOP one
	DM_ENGINE_TIMEOUT=3 run -3 one_cell --host one
	has "$output" "no sign of life for 3 s"
}

@test "a worker of another version is refused, and so is what is no host" {
	LC_ALL=C sed "s/$(dm --version | cut -d+ -f2)/00000000/g" "$BUILD/dm" >other
	chmod +x other
	DM_REMOTE=$PWD/other refused "+00000000, and this one is" one_cell --host local
	refused "is not USER@NAME[:SLOTS]" one_cell --host=-oProxyCommand=x
	refused "is not USER@NAME[:SLOTS]" one_cell --host one:0
}

@test "a host of another architecture builds its own images, and no other's" {
	[ "$(uname -m)" = x86_64 ] || cannot_run "this needs x86-64, to pass for i686"
	DM_REMOTE="setarch i686 dm" run -3 one_cell --host local --no-tests
	same "$(json '.cells[] | .name, .status')" "debian:13/gcc/default error debian:13-i686/gcc/default pass"
	has "$output" "local is of another architecture"
}

@test "three shards merge into the table of one run; a missing one is not run; another source is refused" {
	plant plant.h '#if defined(__clang__) && !defined(HAVE_LIBELF)' '#error planted' '#endif'
	run -1 dm "${FOUR[@]}"
	wanted=$(verdicts)
	for n in 1 2 3; do
		exits $((n == 1)) dm "${FOUR[@]}" --shard $n/3 --results "shard$n"
	done
	run -1 dm merge shard{3,1,2}/2*
	same "$(verdicts)" "$wanted"
	has "$(dm log debian:13/clang/no-libelf)" planted
	lacks "$output" "was run by dm"
	sed -i 's/"dm":"[^"]*"/"dm":"0.9"/' shard2/2*/plan.json
	run -1 dm merge shard{1,2}/2*
	has "$output" "shard 2/3 was run by dm 0.9"
	has "$output" "shard 3/3 is missing"
	same "$(json '.complete, ([.cells[] | select(.reason | startswith("not run"))] | length)')" "false 1"
	refused "are both shard 1/3" dm merge shard1/2* shard1/2*
	refused "is no shard" dm merge "$(json .id)"
	plant plant.h 'int other;'
	dm "${FOUR[@]}" --shard 3/3 --results other --no-tests
	refused "are of different sources" dm merge shard1/2* other/2*
}

@test "shards are even and whole, with a kernel cell beside its build" {
	for n in 1 2 3 4; do
		dm -n -p nightly --shard $n/4 debian:13 | cut -d' ' -f1 >"part$n"
		same "$(sed -n 's/@.*//p' "part$n" | grep -cvFxf "part$n")" 0
	done
	same "$(sort part?)" "$(dm -n -p nightly debian:13 | cut -d' ' -f1 | sort)"
	same "$(wc -l part? | awk '/part/ { print $1 }' | sort -u | paste -sd ' ')" "5 6"
	refused "is not I/N" dm -n --shard 0/4
}
