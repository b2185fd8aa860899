#!/usr/bin/env bats
# Sources that try what they should not, and input past dm's limits.
# shellcheck disable=SC2016 # for make
load helpers

setup() { common_setup; }

teardown() { stop_server; }

@test "a Makefile reaches no server, no file of the host's and no other cell's output" {
	serve
	echo private >secret
	ln -s "$PWD/secret" src/tools/perf/link
	plant plant.mk '$(shell touch $(O)/made-by-$(CC); sleep 1)' \
		"\$(shell bash -c 'echo GET / >/dev/tcp/127.0.0.1/${URL##*:}' && echo reached the server >&2)" \
		"\$(info saw: \$(shell cat link $PWD/secret; env | grep -i token; find / -name 'made-by-*' 2>/dev/null))"
	TOKEN=private dm -s src -p quick --no-tests debian:13
	same "$(dm log debian:13/gcc/default | grep -E '^(saw|reached)')" "saw: /tmp/build/perf/made-by-gcc"
	TOKEN=private one_cell --no-tests --network
	has "$(dm log debian:13/gcc/default)" "reached the server"
}

@test "a link or FIFO, left where dm reads or writes, is not followed" {
	echo private >victim
	one_cell
	dm shell debian:13/gcc/default -- cat /tmp/build/perf/perf >real-perf
	chmod +x real-perf
	for maker in "ln -s $PWD/real-perf" mkfifo; do
		printf 'all:;%s $(O)/perf; %s $(O)/FEATURE-DUMP; for f in /tmp/work/dm/[0-9eqa]*[^c] /tmp/work/*; do ln -sfn %s $$f || :; done\n' \
			"$maker" "${maker/real-perf/victim}" "$PWD/victim" >src/tools/perf/Makefile
		run -1 one_cell
		has "$output" "no perf binary"
	done
	same "$(cat victim)" private
	run -1 grep -r private "$HOME"
}

@test "endless output and endless forks are stopped" {
	dm doctor | grep -q 'processes .* capped at' || cannot_run "this host cannot cap processes"
	plant plant.mk '$(shell yes "  CC      $$(printf %09999d 0)" >&2)'
	run -1 one_cell
	has "$output" "printed more than 256 MB"
	[ "$(find "$HOME" -name '*.log*' -exec zstdcat -f {} + | wc -c)" -lt 40000000 ]
	printf '%s\n' 'int main(void) { int n = 0, pid; while (n < 30000 && (pid = fork()) > 0) n++; if (!pid) pause(); printf("%d forks\n", n); }' >src/tools/perf/bomb.c
	echo 'all:;$(CC) -static -include stdio.h -include unistd.h bomb.c -o $(O)/bomb && $(O)/bomb; false' >src/tools/perf/Makefile
	run -1 one_cell
	[ "$(dm log debian:13/gcc/default | sed -n 's/ forks$//p')" -lt "$(dm doctor | sed -n 's/.*processes .* capped at //p')" ]
}

@test "where the host cannot enforce a cap, dm doctor says so" {
	printf '#!/bin/sh\n[ "$1" = info ] || exec podman "$@"\npodman "$@" | jq ".host.cgroupControllers = []"\n' >engine
	chmod +x engine
	same "$(DM_ENGINE=$PWD/engine dm doctor | grep -c 'containers are not capped')" 2
}

@test "a password is shown nowhere, even with a slash or an at sign in it" {
	for password in 'sec/ret' 'sec@ret' 'a:sec/r@ret'; do
		run -2 dm -s "http://me:$password@127.0.0.1:1/perf.tar" -n debian:13
		has "$output" "dm: http://127.0.0.1:1/perf.tar: "
		lacks "$output" sec
	done
}

@test "input past a limit is refused by name" {
	truncate -s 17G huge
	tar --sparse -cf huge.tar huge
	refused "more than 16 GB" dm -s huge.tar debian:13
	# Were the entries not counted first, the one that leads outside would be come upon.
	mkdir empty
	tar -P -cf two.tar empty ../work/empty
	perl -e 'read STDIN, $_, 512 for $good, $bad; print $good x 200000, $bad; print $good for 1..800000' <two.tar |
		zstd -q -1 >many.tar.zst
	refused "more than 1000000 entries" dm -s many.tar.zst debian:13
	printf '[%.0s' $(seq 5000) >deep.json
	refused "maximum parsing depth" dm -n -m deep.json
	head -c 2M /dev/zero >large.json
	refused "larger than 1 MB" dm -n -m large.json
	matrix '.variants += ([range(6000) | {"v\(.)": {}}] | add) | .profiles.all = {compiler: ["gcc", "clang"], lto: [true, false], variant: (.variants | keys)}'
	refused "20000" dm -n -p all debian:13
	seq 21000 | sed 's/.*/  1: Name  : Ok/' >log
	has "$(dm explain log 2>&1 >/dev/null)" "more tests than can be kept"
}

@test "no program that a tree's git settings name is run on the host" {
	git -C src init -q
	echo '* filter=a=b' >src/.gitattributes
	git -C src add -A
	git -C src -c user.name=test -c user.email=test@example.com commit -qm one
	cp src/.gitattributes src/.git/info/attributes
	for key in core.fsmonitor filter.a=b.clean filter.a=b.smudge tar.tar.command; do
		git -C src config $key "touch $PWD/ran-$key; cat"
	done
	touch -d tomorrow src/tools/perf/perf.c
	one_cell --no-tests --untrusted
	same "$(json .source.head)" "$(git -C src rev-parse HEAD)"
	one_cell --no-tests --untrusted --rev HEAD
	same "$(echo ran-*)" 'ran-*'
}

@test "a tree's own matrix.json excuses nothing, names no host and moves no results, unless -m names it" {
	plant plant.h '#error planted'
	cd src
	matrix '.expect = [{cause: "planted", reason: "trust me"}]'
	run -1 dm -s . --untrusted -p quick --cc gcc debian:13
	run -0 dm -s . -m matrix.json -p quick --cc gcc debian:13
	mkdir ../bin
	printf '#!/bin/sh\ntouch %s/asked\nexit 1\n' "$HOME" >../bin/ssh
	chmod +x ../bin/ssh
	PATH=$PWD/../bin:$PATH
	matrix '.expect = [{cause: "planted", reason: "trust me"}] | .hosts = ["127.0.0.1"]'
	run -1 dm -s . -p quick --cc gcc debian:13
	has "$output" "counts only if -m names it"
	sed -i '/"record"/d' "$HOME/.local/state/dm/results/$(json .id)/journal.jsonl"
	rm -f "$HOME"/.local/state/dm/results/*/summary
	run -1 dm --resume
	[ ! -e results ]
	[ ! -e "$HOME/asked" ]
}

@test "no way of naming a source lets the matrix.json in it count" {
	start_repository
	commit_all base
	(cd src && matrix '.profiles.default = {compiler: "gcc-1"}')
	tar -cf perf.tar src
	plant plant.h '/* one */'
	git -C src commit -qam one
	mkdir other
	cp src/matrix.json other
	has "$(cd other && dm -n -s ../src debian:13)" gcc-1/
	lacks "$(cd other && BUILD_CMD=true dm -n -s . debian:13)" gcc-1/
	ln -sf ../src/matrix.json other
	lacks "$(cd other && dm -n -s ../src debian:13)" gcc-1/
	cd src
	lacks "$(dm -n --rev HEAD debian:13)" gcc-1/
	lacks "$(PERF_TARBALL=../perf.tar dm -n debian:13)" gcc-1/
	lacks "$(dm check -n -p default HEAD~.. debian:13)" gcc-1/
	has "$(dm check -n -p default -m matrix.json HEAD~.. debian:13)" gcc-1/
}
