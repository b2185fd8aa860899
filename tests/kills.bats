#!/usr/bin/env bats
# Kills, signals and resuming.
# shellcheck disable=SC2016 # for make
load helpers
load kills

setup() { common_setup; }

teardown() {
	[ -z "${OTHER:-}" ] || kill "$OTHER"
	[ -z "${FOREIGN:-}" ] || podman rm --force "$FOREIGN"
}

@test "10 SIGKILLs, each followed by a resume" {
	kills "${SEED:-1}" 10
}

@test "a resume has the run's own source, and outlasts a power cut's damage" {
	refused "there is no run to resume" dm --resume
	plant suite '4|Slow|echo waiting; sleep 2'
	tar -cf perf.tar src
	start -s perf.tar -p quick --cc gcc debian:13
	logged waiting
	refused "there is no run to resume" dm --resume
	has "$(dm report)" "default  running test"
	lacks "$(dm report)$(dm report --format mail)" ERROR
	kill -9 "$DM"
	ends 137
	has "$(dm report)" "This run is incomplete."
	printf '{"at":1,"record":{"st' >>"$(find "$HOME" -name journal.jsonl)"
	find "$XDG_CACHE_HOME/dm/sources" "$XDG_CACHE_HOME/dm/unfinished" -name 'perf*' -type f -exec truncate -s 0 {} +
	mv perf.tar first.tar
	plant plant.h '#error another source'
	tar -cf perf.tar src
	refused "perf.tar has changed since" dm --resume
	mv first.tar perf.tar
	VMLINUX=perf.tar run -2 dm --resume
	has "$output" "VMLINUX"
	refused "there is no run to resume" dm --resume --label other
	sed -i 's/"dm":"[^"]*"/"dm":"0.9"/' "$(find "$HOME" -name plan.json)"
	run -0 dm --resume
	has "$output" "begun by dm 0.9"
	same "$(json '.complete, (.cells[0].tests | length)')" "true 5"
}

@test "a container that will not end with its dm goes at the next command; others stay" {
	FOREIGN=$(podman create --label dm.owner=other:1 localhost/dm/debian:13 true)
	cp -R src live
	echo '$(shell echo alive >&2; sleep 60)' >>live/tools/perf/plant.mk
	start -s live -p quick --cc clang debian:13
	OTHER=$DM
	plant plant.mk '$(shell echo freezing >&2; sleep 0.2; kill -STOP -1; sleep 60)'
	start -s src -p quick --cc gcc debian:13
	logged alive
	logged freezing
	sleep 2
	kill -9 "$DM"
	ends 137
	sleep 1
	[ -n "$(containers "$DM")" ]
	dm report
	same "$(containers "$DM")" ""
	[ -n "$(containers "$OTHER")" ]
	podman container exists "$FOREIGN"
}

@test "SIGTERM and SIGHUP stop a run, and a stdout that is closed or gone loses nothing" {
	one_cell >&-
	same "$(json '.complete, .status')" "true pass"
	one_cell --clean 2>&1 | :
	same "$(json '.complete, .status, .cells[0].cached')" "true pass false"
	for signal in 15 1; do
		echo "\$(shell echo asleep $signal >&2; sleep 900)" >src/tools/perf/plant.mk
		start -s src -p quick --cc gcc debian:13
		logged "asleep $signal"
		kill -$signal "$DM"
		ends $((128 + signal))
		same "$(containers "$DM")$(json .complete)" false
	done
}

@test "two runs at once, on one cache and one results folder, are both right" {
	one_cell
	cp -R src other
	echo '#define ZLIB "OFF"' >>other/tools/perf/plant.h
	for _ in 1 2; do
		echo "int more$RANDOM;" | tee -a {src,other}/tools/perf/plant.h
		start -s other -p quick debian:13
		dm -s src -p quick debian:13
		ends 0
	done
	for dir in "$HOME"/.local/state/dm/results/2*; do
		dm report --format json "$dir" | jq -e '.source.name as $name | all(.cells[]; .features.zlib == ($name == "src"))'
	done
	same "$(grep -c href "$HOME/.local/state/dm/results/index.html")" 5
}

@test "a resume that is interrupted while it makes a build again tests no other source's binary" {
	mkdir slow
	printf '#!/bin/sh\n[ ! -e /slow/on ] || { touch /tmp/work/slow; sleep 60; }\nexec /usr/bin/gcc "$@"\n' >slow/gcc
	chmod +x slow/gcc
	engine_with "--volume=$PWD/slow:/slow:z" "--volume=$PWD/slow/gcc:/usr/local/bin/gcc:z"
	plant suite '4|Zlib|echo testing; sleep 2; perf version -v | grep "zlib.*on"'
	cp -R src good
	plant plant.h '#define ZLIB "OFF"'
	start -s src -p quick --cc gcc --results r debian:13
	logged testing
	kill -9 "$DM"
	ends 137
	rm -r "$XDG_CACHE_HOME/dm/unfinished"
	dm -s good -p quick --cc gcc --no-tests debian:13
	touch slow/on
	start --resume --results r
	eventually compgen -G "$XDG_CACHE_HOME/dm/unfinished/*/work-*/slow"
	kill -TERM "$DM"
	ends 143
	rm slow/on
	run -1 dm --resume --results r
	run -1 one_cell
}

@test "a run of format 1 is resumed, and the cache keeps its results" {
	one_cell --results r
	rm -r r/*/{summary,sequence}
	sed -i 's/"format":2/"format":1/' r/*/plan.json
	head -1 r/*/journal.jsonl | jq -c 'del(.record.made_from, .record.binary)' >first
	cp first r/*/journal.jsonl
	run -0 dm --resume --results r
	one_cell
	same "$(json '.cells[0].cached')" true
}

@test "a dm that is stopped for longer than its time-outs blames nothing for that" {
	matrix '.test_timeout = 8'
	plant plant.mk '$(O)/perf: pause' 'pause:;@echo building; sleep 0.5; seq 100000'
	plant suite '4|Long|echo testing; sleep 0.5; seq 100000'
	start -s src -p quick --cc gcc --timeout 25 debian:13
	for pause in 'building 26' 'testing 9'; do
		logged "${pause% *}"
		kill -STOP "$DM"
		sleep "${pause#* }"
		kill -CONT "$DM"
	done
	ends 0
}
