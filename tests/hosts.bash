# shellcheck shell=bash disable=SC2154 # KEPT is from helpers.bash
# An sshd for each host, and a Slurm cluster, on loopback. Each host has a cache of its own.

# Installing the package would start an sshd on every interface. It is unpacked, with what it lacks.
find_sshd() {
	local package

	SSHD=$(PATH=$PATH:/usr/sbin:$KEPT/sshd/usr/sbin command -v sshd) && return
	mkdir -p "$KEPT/sshd"
	for package in $(apt-get -s install --no-install-recommends openssh-server | awk '/^Inst lib/ { print $2 }') \
		openssh-server; do
		(cd "$KEPT/sshd" && apt-get download "$package" && dpkg-deb -x "$package"_*.deb .) ||
			cannot_run "there is no sshd"
	done
	SSHD=$KEPT/sshd/usr/sbin/sshd
}

# host_variables NAME [STORE]
host_variables() {
	(
		use_store "${2:-$STORE}"
		mkdir -p "$1/cache/dm"
		ln -s "$BATS_RUN_TMPDIR/facts" "$1/cache/dm/facts-5"
		echo "XDG_CACHE_HOME=$PWD/$1/cache XDG_STATE_HOME=$PWD/$1/state CONTAINERS_STORAGE_CONF=$CONTAINERS_STORAGE_CONF"
	)
}

# serve_ssh NAME [STORE]. ssh looks for its files in the real home, so ./bin/ssh points it to these.
serve_ssh() {
	local port helper view=()

	find_sshd
	port=$(free_port)
	[ "$(id -u)" != 0 ] || mkdir -p /run/sshd
	if [ ! -e key ]; then
		ssh-keygen -q -t ed25519 -N '' -f key
		mkdir bin
		printf '#!/bin/sh\nexec %s -F %s "$@"\n' "$(command -v ssh)" "$PWD/ssh_config" >bin/ssh
		chmod +x bin/ssh
		PATH=$PWD/bin:$PATH
	fi
	echo "$1 $(cat key.pub)" >>known_hosts
	printf '%s\n' "Host $1" 'HostName 127.0.0.1' "Port $port" "HostKeyAlias $1" "IdentityFile $PWD/key" \
		"UserKnownHostsFile $PWD/known_hosts" 'BatchMode yes' 'IdentityAgent none' >>ssh_config
	printf '%s\n' "ListenAddress 127.0.0.1:$port" "HostKey $PWD/key" "AuthorizedKeysFile $PWD/key.pub" \
		'StrictModes no' 'PidFile none' 'PasswordAuthentication no' \
		"SetEnv $(host_variables "$@") ASAN_OPTIONS=$ASAN_OPTIONS G_DEBUG=$G_DEBUG" >"$1.conf"
	for helper in Session Auth; do
		[ ! -e "${SSHD%/*/*}/lib/openssh/sshd-${helper,}" ] ||
			echo "Sshd${helper}Path ${SSHD%/*/*}/lib/openssh/sshd-${helper,}" >>"$1.conf"
	done
	# As root it wants a user of its own, which it alone is shown.
	if [ "$(id -u)" = 0 ] && ! getent passwd sshd >/dev/null; then
		{ cat /etc/passwd; echo 'sshd:*:65533:65534::/run/sshd:/bin/false'; } >"$1.passwd"
		# shellcheck disable=SC2016 # for that shell
		view=(unshare -m --propagation slave sh -c 'mount --bind "$0" /etc/passwd && exec "$@"' "$1.passwd")
	fi
	LD_LIBRARY_PATH=$KEPT/sshd/usr/lib/$(gcc -dumpmachine) "${view[@]}" "$SSHD" -D -e -f "$PWD/$1.conf" \
		>"$1.said" 2>&1 3>&- &
	echo $! >"$1.pid"
	disown
	eventually grep -q 'Server listening' "$1.said"
}

descendants() {
	local child

	echo "$1"
	for child in $(pgrep -P "$1"); do descendants "$child"; done
}

# strike SIGNAL NAME: the host's daemon, and all that it has started.
strike() {
	# shellcheck disable=SC2046 # a list of ids
	kill "-$1" $(descendants "$(cat "$2.pid")") 2>/dev/null || true
}

stop_hosts() {
	local file

	for file in *.pid; do
		[ ! -e "$file" ] || strike KILL "${file%.pid}"
	done
}

# The nodes one and two, of one CPU each.
serve_slurm() {
	local node

	command -v slurmctld slurmd srun munged | wc -l | grep -qx 4 ||
		cannot_run "slurmctld, slurmd, slurm-client and munge are not installed"
	[ "$(id -u)" = 0 ] || cannot_run "slurmd needs root"
	export SLURM_CONF=$PWD/slurm.conf
	head -c 64 /dev/urandom | install -m 600 /dev/stdin munge.key
	munged --foreground --force --key-file=munge.key --socket="$PWD/munge" --pid-file="$PWD/munge.id" \
		--seed-file="$PWD/munge.seed" >munge.said 2>&1 3>&- &
	echo $! >munge.pid
	cat >slurm.conf <<-EOF
		ClusterName=dm
		SlurmctldHost=$(hostname -s)(127.0.0.1)
		SlurmctldPort=$(free_port)
		CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
		AuthInfo=socket=$PWD/munge
		SlurmUser=root
		StateSaveLocation=$PWD/slurm
		SlurmdSpoolDir=$PWD/spool-%n
		SlurmctldPidFile=$PWD/slurmctld.id
		SlurmdPidFile=$PWD/%n.id
		ProctrackType=proctrack/linuxproc
		SelectType=select/cons_tres
		SelectTypeParameters=CR_CPU
		SlurmdParameters=config_overrides
		MailProg=/bin/true
		NodeName=one NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=$(free_port) CPUs=1
		NodeName=two NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=$(free_port) CPUs=1
		PartitionName=all Nodes=ALL Default=YES
	EOF
	eventually test -S munge
	slurmctld -D >slurmctld.said 2>&1 3>&- &
	echo $! >slurmctld.pid
	for node in one two; do
		echo "export $(host_variables $node)" >$node.env
		slurmd -D -N $node >$node.said 2>&1 3>&- &
		echo $! >$node.pid
	done
	disown -a
	export DM_REMOTE=". $PWD/\$SLURMD_NODENAME.env; exec dm"
	eventually nodes_are_idle
}

nodes_are_idle() { [ "$(sinfo -h -t idle -o %D)" = 2 ]; }

queue_is_empty() { [ -z "$(squeue -h)" ]; }
