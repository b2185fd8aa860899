#!/usr/bin/env bats
# The gate and the nightly give an older and a newer stand-in the same commands.
# shellcheck disable=SC2016 # for jq
load helpers

COMMANDS=src/tools/perf/plant.h

setup() {
	common_setup
	cp "$TOP/tests/commands/commands.h" $COMMANDS
	start_repository
	commit_all base
	git -C src tag base
}

# edit SUBJECT SCRIPT: commit what sed makes of the commands.
edit() {
	sed -i "$2" $COMMANDS
	commit_all "$1"
}

# in_report SUBJECT CODE
in_report() { edit "$1" "/in report/a $2"; }

gate() {
	dm check -s src --cc gcc --lto off --variant "${VARIANT:-default}" --tests Sums "$@" base..main debian:13 2>progress
}

differences() { json '.gate.differences[] | "\(.subject): \(.command);"'; }
regressions() { json '.gate.regressions[] | "\(.subject): \(.text);"'; }

@test "each difference is shown once, under its commit; a new crash is a regression, and an old one is not" {
	edit reword 's/failed to open the/cannot read the/'
	edit refactor 's/lose_name/drop_name/'
	in_report crash 'if (strstr(option, "=dso")) abort();'
	edit heading 's/# Samples of/# Events of/'
	edit again 's/# Events of/# All events of/'
	run -1 gate
	same "$(regressions)" "crash: perf report --sort=dso -i memory.data: it now crashes (and 1 more command);"
	same "$(differences)" "reword: perf report; heading: perf report -i memory.data; again: perf report -i memory.data;"
	same "$(json '.gate.differences[2] | .before, .after, .count > 10, .commit')" \
		"# Events of PERFILE2 # All events of PERFILE2 true $(git -C src rev-parse main)"
	has "$output" "First bad commit: $(cite main~2)"
	has "$output" $'before: failed to open the recording\n      after:  cannot read the recording'
	has "${output#*they do not count}" "--sort=old_crash"
	same "$(head -c 8 "$HOME"/.local/state/dm/results/2*/recordings/swapped.data)" 2ELIFREP
}

@test "what varies from run to run is ignored, but not the words around it; the base's part is cached" {
	edit refactor 's/lose_name/drop_name/; s/# Samples of %s/# Samples" " of %s/'
	run -0 gate
	same "$(differences)" ""
	has "$output" "perf before and after the series was given the same "
	cached=$(echo "$XDG_CACHE_HOME"/dm/records/*/.outcomes)
	inode=$(stat -c %i "$cached")
	edit unit 's/ns elapsed/nanoseconds elapsed/'
	run -0 gate
	same "$(differences) $(stat -c %i "$cached")" "unit: perf stat; $inode"
	run -0 gate --clean
	[ "$(stat -c %i "$cached")" != "$inode" ]
}

@test "a command that now fails is a regression, unless its option is gone or its value was a bad one" {
	in_report stricter 'if (strstr(option, "--time")) return fputs("bad time\\n", stderr) > 0;'
	edit removed '/  --header  /d; /in report/a if (strstr(option, "--header")) return 129;'
	run -0 gate
	has "$(differences)" "stricter: perf report --time=1 -i branches.data; removed: "
	has "$(differences)" "removed: perf report --header -i "
	in_report broken 'if (strstr(option, "--max-stack=2")) return 3;'
	edit new '/  --max-stack /a "        --new             it is new\\n"'$'\n''/in report/a if (strstr(option, "--new")) abort();'
	run -1 gate
	has "$(regressions)" "broken: perf report --max-stack=2 -i "
	has "$(regressions)" "it worked, and now fails"
	has "$(regressions)" "new: perf report --new -i "
}

@test "a hang is a regression; twice the CPU time or memory is a difference" {
	in_report "all three" 'if (!strcmp(option, "--time=1")) pause();\
		if (!strcmp(option, "--time=bad")) while (clock() < CLOCKS_PER_SEC / 4) continue;\
		if (!strcmp(option, "--max-stack=bad")) memset(kept = malloc(99 << 20), 1, 99 << 20);'
	run -1 gate
	same "$(regressions)" "all three: perf report --time=1 -i branches.data: it now hangs;"
	same "$(json '.gate.differences[] | .kind, .command')" \
		"cpu-time perf report --time=bad -i branches.data memory perf report --max-stack=bad -i branches.data"
}

@test "only a sanitizer's new report is a regression, though an old leak's function is renamed" {
	sed -i 's/-O2/-O0/' src/tools/perf/Makefile
	commit_all unoptimized
	git -C src tag -f base
	edit "stat comes upon the old leak" '/bool is_report/a if (!strcmp(name, "stat") && !strchr(option, *"-")) return report("", "memory.data"), puts("more") < 0;'
	VARIANT=asan run -0 gate
	git -C src reset -q --hard base
	edit refactor 's/lose_name/drop_name/'
	VARIANT=asan run -0 gate
	in_report leak 'if (!strcmp(input, "swapped.data")) { kept = calloc(1, 9); kept = NULL; }'
	in_report overflow 'if (!strcmp(input, "memory.data")) printf("%d", 2147483647 + magic[0]);'
	in_report freed 'if (!strcmp(input, "branches.data")) { free(kept = malloc(1)); *kept = 1; }'
	VARIANT=asan run -1 gate
	same "$(json '.gate.regressions[].subject')" "leak overflow freed"
	has "$output" "after:  leak in report, main"
	has "$output" "after:  signed integer overflow: N + N cannot be represented in type 'int' in report, main"
	has "$output" "after:  heap-use-after-free in report, main"
}

@test "the user's recordings come from an option or the matrix, and other files are passed over" {
	mkdir own empty
	printf 'PERFFILE and the rest of it' >"own/-it's real.data"
	echo 'no recording, though long enough' >own/README
	in_report picky 'if (!strcmp(magic, "PERFFILE")) abort();'
	run -0 gate --recordings empty
	has "$(cat progress)" "empty has no recording"
	run -1 gate --recordings own
	has "$(regressions)" "perf report -i my--it_s_real.data: it now crashes"
	matrix '.recordings = "own"'
	run -1 gate
	[ ! -e "$(echo results/2*/recordings/my-*)" ]
	refused "missing is no folder" dm check -s src --recordings missing base..main debian:13
	refused "--recordings is for a comparison" dm -s src --recordings own debian:13
	for n in $(seq 100); do cp own/*.data "own/$n"; done
	refused "more than 100 files" dm check -s src base..main debian:13
}

@test "an unattended run is compared with the last of its label, whatever has been built since" {
	local night=(dm -s src -p night --label night debian:13)

	matrix '.profiles.night = {unattended: true, clean: true, tests: "smoke"}'
	"${night[@]}"
	first=$(json .id)
	in_report day 'return 7;'
	one_cell --no-tests
	dm gc
	git -C src reset -q --hard base
	in_report crash 'if (strstr(option, "=dso")) abort();'
	edit reword 's/failed to open the/cannot <b>read the/'
	run -0 "${night[@]}"
	has "$output" "1 broken command, 1 old failure, 1 change of behaviour"
	same "$(changes 1 .kind)" "broken-command|old-failure|behaviour"
	run -1 dm diff
	has "$output" $'after:  cannot <b>read the recording\n      against run '"$first"
	has "$(dm report --format html)" "cannot &lt;b&gt;read"
	has "$(dm runs)" "1 regression"
	run -0 "${night[@]}"
	same "$(json .behaviour)" null
}
