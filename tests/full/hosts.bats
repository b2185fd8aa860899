#!/usr/bin/env bats
# Real perf over ssh and Slurm, and in shards.
load ../helpers
load ../hosts

setup() { common_setup; }

teardown() {
	[ ! -e slurm.conf ] || { scancel --me; eventually queue_is_empty; }
	stop_hosts
	[ ! -e empty/storage.conf ] || CONTAINERS_STORAGE_CONF=empty/storage.conf podman rmi --all --force
	! mountpoint -q empty/graph/overlay || umount empty/graph/overlay
}

# A node's job steps are no children of its slurmd.
kill_node() {
	local step

	for step in $(pgrep slurmstepd); do
		! grep -qs "$PWD/spool-$1" <(ss -xlp | grep "pid=$step,") || descendants "$step" | xargs kill -9
	done
	strike KILL "$1"
	scontrol update nodename="$1" state=down reason=killed
}

@test "real perf has a local run's verdicts over ssh, on a host that had no image, and over Slurm, which loses a node" {
	"$TOP/scripts/perf-tree" "$(kernel_source debian:13 6.12)" perf
	real=(-s perf -p quick --variant debug --tests 'pars,hist,data-symbol,call-graph' debian:13)
	dm "${real[@]}"
	wanted=$(verdicts)

	serve_ssh near
	serve_ssh far "$PWD/empty"
	dm "${real[@]}" --host near:1 --host far:1
	same "$(verdicts)" "$wanted"
	echo "# ssh: $(json '.seconds, .cells[].host')" >&3

	serve_slurm
	start "${real[@]}" --slurm
	eventually grep -rqs ' CC ' two/cache/dm/tmp
	kill_node two
	ends 0
	sed 's/^/# /' out | grep -v '^#  ' >&3
	has "$(cat out)" "Slurm: its worker was lost"
	same "$(verdicts)" "$wanted"
	same "$(json '[.cells[].host] | unique[]')" one
}

# The table, without its seconds.
table() {
	dm report "$@" | sed -E 's/^( *[0-9]+) +[0-9]+\.[0-9]{2}/\1/'
}

@test "three shards of real perf, each with a cache of its own, merge into the table of one run" {
	"$TOP/scripts/perf-tree" "$(kernel_source debian:13 6.12)" perf
	real=(-s perf -p quick --cc clang --variant 'debug,minimal,no-libelf' --tests 'pars,hist,smoke' debian:13)
	dm "${real[@]}" --results whole
	for n in 1 2 3; do
		dm "${real[@]}" --shard $n/3 --cache "cache$n" --results "shard$n"
	done
	dm merge shard?/2*
	dm report | sed 's/^/# /' >&3
	same "$(table)" "$(table --results whole)"
	same "$(json '.cells[].cached')" "false false false"
}

@test "a stop cancels Slurm's jobs, those that wait too; and srun's refusal is an error" {
	serve_slurm
	# shellcheck disable=SC2016 # for make
	plant plant.mk '$(shell echo asleep >&2; sleep 900)'
	start -s src -p classic --slurm debian:13
	logged asleep
	kill "$DM"
	ends 143
	same "$(squeue -h -t pending,running)" ""
	eventually queue_is_empty
	run -3 one_cell --slurm='--partition none'
	has "$output" "nvalid partition"
}
