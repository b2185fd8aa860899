#!/usr/bin/env bats
# What a host has too little of. tests/full/workstations.bats has whole hosts of other kinds.
# shellcheck disable=SC2016 # for other shells
load helpers

setup() {
	common_setup
}

# tests COUNT COMMAND: the stand-in has that many, all alike.
tests() {
	for number in $(seq "$1"); do echo "$number|Test $number|$2"; done >src/tools/perf/suite
}

# rootless MANAGER: print how dm would start a container, if podman were rootless with that manager.
rootless() {
	cat >engine <<-END
		#!/bin/bash
		case " \$* " in
		*" --rm "*) echo "\$*" ;;
		" info "*) podman "\$@" | jq '.host += {cgroupVersion: "v2", cgroupManager: "$1",
			cgroupControllers: ["memory", "pids"], security: {rootless: true}}' ;;
		*) exec podman "\$@" ;;
		esac
	END
	chmod +x engine
	DM_ENGINE=$PWD/engine dm shell debian:13 -- true </dev/null
}

@test "tests that record side by side each have a whole allowance of locked memory" {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || cannot_run "kernel.perf_event_paranoid is above 2"
	tests 20 'echo user $(id -u); /usr/share/dm/packaged/perf record -N -e cpu-clock:u -o /tmp/data sleep 2'
	umask 077
	one_cell -j 2
	same "$(json '[.cells[0].tests[] | [.status, .flaky == true]] | unique | tojson')" '[["pass",false]]'
	same "$(dm log debian:13/gcc/default | grep '^user ' | sort -u | wc -l)" 4
	has "$(dm doctor | grep memlock)" "each test container has its own user"
}

@test "what a test leaves in the work folder is removable by dm's group" {
	tests 1 'mkdir -m 700 /tmp/work/private; touch /tmp/work/private/file'
	printf '#!/bin/bash\npodman "$@"; status=$?\nfind %q -name private -printf "%%m\\n" >>%q\nexit $status\n' \
		"$XDG_CACHE_HOME/dm/unfinished" "$PWD/modes" 2>/dev/null >engine
	chmod +x engine
	DM_ENGINE=$PWD/engine one_cell
	same "$(cat modes)" 770
}

@test "few containers start at once, they fit the limit of open files, and none outlives dm" {
	tests 70 'sleep 1'
	cat >engine <<-END
		#!/bin/bash
		[[ " \$* " == *" --rm "* ]] || exec podman "\$@"
		echo "starts \$\$" >>"$PWD/events"
		podman "\$@" | { IFS= read -r line; echo "up \$\$" >>"$PWD/events"; echo "\$line"; cat; }
		echo "ended \$\$" >>"$PWD/events"
	END
	chmod +x engine
	export DM_ENGINE=$PWD/engine
	ulimit -n 240
	has "$(dm doctor | grep 'at once')" "20 containers; more containers would need more open files"
	dm -s src -p quick -j 128 debian:13
	same "$(json '[.cells[].tests[] | select(.status == "pass")] | length')" 140
	# Turns are dealt anew each minute, when a second set of eight may start.
	same "$(awk '/^starts/ { starting++; live++ } /^up/ { starting-- } /^ended/ { live-- }
		starting > 16 || live > 20 { print "too many:", starting, live; exit }' events)" ""
	run -1 pgrep -f "$XDG_CACHE_HOME"
}

@test "without a session bus, rootless podman is asked for no cap" {
	dm shell debian:13 -- true </dev/null
	has "$(rootless systemd)" "--memory="
	run -0 rootless cgroupfs
	has "$output" "--userns=keep-id"
	lacks "$output" "--memory="
	lacks "$output" "--pids-limit="
}

@test "dm doctor does not claim a cap that the engine accepts and ignores" {
	printf '#!/bin/bash\nfor word; do [[ $word == --memory* ]] || words+=("$word"); done\nexec podman "${words[@]}"\n' >engine
	chmod +x engine
	has "$(DM_ENGINE=$PWD/engine dm doctor | grep ' memory ')" "not capped"
}

@test "without KVM, the table says how many tests ran, and the command that would run more" {
	run -0 one_cell
	has "$output" "3 of 4 tests ran; to run more, as root in a guest: dm -s src -p quick --kernel distro --cc gcc --lto off --variant default debian:13"
	has "$(dm doctor | grep KVM)" 'DM_KVM is "no"'
	tests 2 true
	run -0 one_cell
	lacks "$output" "to run more"
}
