#!/usr/bin/env bats
# Which results are taken from the cache, and how it is kept within its limit.
# shellcheck disable=SC2016,SC2030,SC2031 # for other shells; each test has its own variables
load helpers

EVERY_OTHER_TRY='rm /tries/failed || ! touch /tries/failed'

setup() { common_setup; }

# cached OPTION...: after a run that exits with $ENDS or 0, whether nothing ran for its cells.
cached() {
	exits "${ENDS:-0}" one_cell "$@" >table 2>&1
	json '.cells[].cached'
}

# bats test_tags=quick
@test "the same content in a new tarball starts no container, and the table shows no old time" {
	printf '#!/bin/sh\necho "$*" >>%s/calls\nexec podman "$@"\n' "$PWD" >engine
	chmod +x engine
	export DM_ENGINE=$PWD/engine
	plant plant.mk 'all: slow' 'slow:' $'\tsleep 1'
	same "$(cached)" false
	first=$(json .id) tests=$(json '.cells[0].tests')
	find src -exec touch -d yesterday {} +
	tar czf new.tgz src
	rm calls
	run -0 --separate-stderr dm -s new.tgz -p quick --cc gcc debian:13
	lacks "$(cat calls)" 'run --rm'
	[[ ${lines[1]} =~ ^\ +1\ +0\.00\ debian:13.*\|\ cached:\ 1\ of\ 1$ ]]
	has "$output" "Ok 3/1/0 (cached)"
	same "$(json '.cells[0] | .cached, .seconds == 0, .build_from, .tests_from')" "true true $first $first"
	same "$(json '.cells[0].tests')" "$tests"
	rm -rf "$XDG_CACHE_HOME"
	has "$(dm log debian:13/gcc/default 3)" "the last one ran"
	has "$(dm log debian:13/gcc/default)" "build, cached from run $first"
}

@test "a source that is reverted has its tests cached, and its own binary" {
	cached
	cp -R src first
	plant plant.h '#define ZLIB "OFF"'
	same "$(cached) $(json '.cells[0].features.zlib')" "false false"
	rm -rf src && mv first src
	same "$(cached) $(json '.cells[0].features.zlib')" "false true"
	has "$(cat table)" "Ok 3/1/0 (t)"
	has "$(dm shell debian:13/gcc/default -- perf version --build-options)" "zlib: [ on"
	same "$(cached --tests sums) $(json '.cells[0] | .features.zlib, .tests[].id')" "false true 1"
	same "$(cached --tests last) $(json '.cells[0].build_from != null')" "false true"
	has "$(cat table)" "Ok 1/0/0 (b)"
	has "$(cat dm.log/debian:13)" "changed since the last good build: tools/perf/plant.h ==="
	mkdir src/tools/perf/empty
	same "$(cached)" false
}

@test "a key has the variant's flags, and the contents of VMLINUX and PERF_SRC_DIR" {
	mkdir dir
	echo 1 | tee vmlinux >dir/file
	export VMLINUX=vmlinux PERF_SRC_DIR=dir
	same "$(cached --no-tests) $(cached --no-tests)" "false true"
	for file in vmlinux dir/file; do
		cp -p $file stamp
		echo 2 >$file
		touch -r stamp $file
		same "$(cached --no-tests)" false
	done
	matrix '.variants.default.make = "NO_LIBELF=1"'
	same "$(cached --no-tests) $(json '.cells[0].features.libelf')" "false false"
}

@test "what the host lets tests do is in their key, and not in the build's" {
	cached
	(ulimit -S -l 8 && cached)
	same "$(json '.cells[0] | .build_from != null, .tests_from')" "true null"
}

@test "a failure, even an expected one, an error, a time-out and a flaky pass are all run again" {
	twice() {
		local ENDS=$2

		cached "${@:3}"
		same "$(cached "${@:3}") $(json '.cells[0].status')" "false $1"
		cp "$TOP"/tests/standin/tools/perf/{suite,plant.*} src/tools/perf
	}
	share_tries
	plant suite "4|Moody|$EVERY_OTHER_TRY"
	twice pass 0
	matrix '.expect = [{test: "sour", reason: "lemons"}]'
	plant suite '4|Sour|false'
	twice fail 0
	plant plant.h '#error broken'
	twice fail 1
	plant plant.mk 'all: full' 'full:' $'\t$(CC) -S perf.c -o /dev/full'
	twice error 3
	plant plant.mk 'all: slow' 'slow: $(O)/perf' $'\tsleep 60'
	twice fail 1 --timeout 2
	same "$(cached --network) $(cached)" "false false"
}

# bats test_tags=quick
@test "a failed or flaky test runs again, and the others come from the cache" {
	share_tries
	plant suite '4|Sour|echo lemons; false' "5|Moody|$EVERY_OTHER_TRY"
	ENDS=1 cached
	first=$(json .id) statuses=$(json '.cells[0].tests[].status')
	same "$(ENDS=1 cached) $(json '.cells[0].tests[].status')" "false $statuses"
	same "$(json '.cells[0].tests[].cached_from')" "$first $first $first $first null null"
	has "$(cat table)" "(4 cached)"
	has "$(dm log debian:13/gcc/default last)" "the last one ran"
	has "$(dm log debian:13/gcc/default sour)" lemons
	ENDS=1 cached
	same "$(json '.cells[0].tests[0].cached_from')" "$first"
	same "$(dm log debian:13/gcc/default sums | grep 'cached from')" "=== dm: Sums: Ok, cached from run $first ==="
	ENDS=1 cached --clean
	same "$(json '[.cells[0].tests[].cached_from] | unique[]')" null
	plant plant.h '#define ZLIB "OFF"'
	ENDS=1 cached
	same "$(json '[.cells[0].tests[].cached_from] | unique[]')" null
}

@test "a profile's keys, not its name, make it clean and unattended" {
	matrix '.profiles += {dawn: {compiler: "gcc", clean: true, unattended: true},
		nightly: {compiler: "gcc", clean: false, unattended: false}}'
	cached --no-tests
	same "$(cached --no-tests -p nightly) $(cached --no-tests -p dawn)" "true false"
	run -2 one_cell -p nightly -s gone.tar
	same "$(json .status)" pass
	run -2 one_cell -p dawn -s gone.tar
	same "$(json .status)" error
}

@test "nightly takes nothing from the cache, and reports a verdict that differs from it" {
	matrix '.profiles.nightly = {compiler: "gcc", clean: true}'
	# No key can hold what an engine adds of its own accord.
	printf '#!/bin/bash\nexec podman "${@/--pull=never/--env=RIPE=$RIPE}"\n' >engine
	chmod +x engine
	export DM_ENGINE=$PWD/engine RIPE=yes
	plant suite '4|Ripe|[ $RIPE = yes ]'
	same "$(cached) $(cached)" "false true"
	run -0 dm -s src -p nightly debian:13
	same "$(json '.cells[0] | .cached, .incremental, .build_from')" "false false null"
	lacks "$output" "differ from the cached"
	first=$(json .id)
	RIPE=no
	run -1 dm -s src -p nightly debian:13
	has "$output" $'differ from the cached ones:\n'"    in run $first, test Ripe was Ok; now it is FAIL"
	run -1 one_cell
}

@test "a build that is a Skip is cached too" {
	matrix '.variants.default.links = "-lno-such-library"'
	same "$(ENDS=3 cached) $(ENDS=3 cached) $(json '.cells[0].status')" "false true skip"
}

@test "a superseded large file leaves the cache, and small ones stay for going back" {
	plant plant.mk 'all: $(O)/fat' '$(O)/fat:' $'\thead -c 3000000 /dev/urandom | cat - plant.h >$@'
	cached
	dm shell debian:13/gcc/default -- cat /tmp/build/perf/perf >first
	plant plant.h 'int edited;'
	cached
	same "$(find "$XDG_CACHE_HOME/dm/blobs" -size +2M | wc -l)" 1
	[ -e "$(blob first)" ]
}

@test "a damaged result is made again" {
	plant plant.mk 'FLAGS += -DHEAD=$(shell cat ../../HEAD)'
	cached
	for record in "$XDG_CACHE_HOME"/dm/records/*/record.json; do truncate -s 50 "$record"; done
	same "$(cached) $(json '.cells[0].status') $(cached)" "false pass true"
	rm -r "$XDG_CACHE_HOME"/dm/builds
	same "$(cached)" true
}

# six OPTION...: build six cells of 1 MB each, and count those that were built on.
six() {
	plant plant.h "int edit$RANDOM$RANDOM;"
	dm -s src -p classic "$@" debian:13 >table 2>&1
	json '[.cells[] | select(.incremental)] | length'
}

@test "a run that is larger than the limit gains from what fits, every time" {
	plant plant.mk 'all: $(O)/fat' '$(O)/fat:' $'\thead -c 1000000 /dev/urandom >$@'
	export DM_CACHE_LIMIT=' 3.9 mb'
	same "$(six) $(six) $(six)" "0 3 3"
	[ "$(du -sc "$XDG_CACHE_HOME"/dm/{actions,blobs,builds,records,sources} | tail -1 | cut -f1)" -le 3808 ]
	same "$(six --cache-limit 1G) $(six --cache-limit 1G)" "3 6"
	refused '--cache-limit: "lots" is no size' dm -s src --cache-limit lots
	DM_CACHE_LIMIT=-1 refused 'DM_CACHE_LIMIT: "-1" is no size' dm gc
}

@test "dm gc says what it frees, and spares what a running dm has" {
	plant plant.mk 'all: $(O)/fat' '$(O)/fat:' $'\thead -c 3000000 /dev/urandom >$@'
	cached
	mkdir "$XDG_CACHE_HOME/dm/tmp/dm-scratch-killed"
	head -c 2000000 /dev/urandom >"$XDG_CACHE_HOME/dm/tmp/dm-scratch-killed/file"
	[[ $(dm gc) =~ ^Freed\ 2\.0\ MB\.\ The\ cache\ holds\ 3\.[0-9]\ MB\;\ its\ limit\ is\ 50\.0\ GB\.$ ]]
	same "$(cached)" true

	mkdir -p mine/{tmp,sources,builds}/keep
	dm gc --cache mine --cache-limit 0
	same "$(echo mine/*/keep)" "mine/builds/keep mine/sources/keep mine/tmp/keep"

	plant suite '4|Waits|touch /tmp/work/up; until [ -e /tmp/work/go ]; do sleep 0.1; done; cat /src/HEAD'
	start -s src -p quick --cc gcc debian:13
	eventually compgen -G "$XDG_CACHE_HOME/dm/unfinished/*/work-*/up"
	has "$(dm gc --cache-limit 0 2>&1)" "another dm is running"
	touch "$(dirname "$XDG_CACHE_HOME"/dm/unfinished/*/work-*/up)/go"
	ends 0
	[[ $(dm gc --cache-limit 0) =~ ^Freed\ [1-9].*\ The\ cache\ holds\ 0\ bytes ]]
	sed -i /Waits/d src/tools/perf/suite
	same "$(cached) $(json '.cells[0].status')" "false pass"
}

@test "a test's result is for the binary that it ran" {
	plant plant.mk 'FLAGS += -Wl,--defsym,stamp=$(shell date +%s%N)'
	same "$(cached) $(cached)" "false true"
	rm -r "$XDG_CACHE_HOME"/dm/builds
	same "$(cached --tests sums) $(cached) $(json '.cells[0].tests_from')" "false false null"
}

@test "a run's log and the cache's copy of it are independent" {
	for _ in first cached; do
		cached
		find "$HOME" -name '*.log*' -exec truncate -s 0 {} +
	done
	same "$(cached)" true
	has "$(dm log debian:13/gcc/default 3)" "the last one ran"
}
