#!/usr/bin/env bats
# "dm diff", the history of runs, and their pruning.
# shellcheck disable=SC2016 # for make, and for other shells
load helpers

setup() { common_setup; }

both() { dm -s src -p quick debian:13 "$@"; }

@test "a failure is new, then old though its line moves; a new cause behind it is new; then mended" {
	echo good >src/HEAD
	run -0 both --no-tests
	lacks "$output" Against
	good=$(json .id)
	run -0 dm diff
	has "$output" "No cell of this run has an earlier result"

	plant plant.h '#ifdef __clang__' '#error first' '#endif'
	run -1 both --no-tests
	same "${lines[-1]}" "Against run $good: 1 new failure. See: dm diff"
	first=$(json .id)
	run -1 dm diff
	has "$output" "only clang"
	has "$output" "only the source differs"

	sed -i '1i /* a line */' src/tools/perf/plant.h
	run -1 both --no-tests
	run -0 dm diff
	same "$(changes 0 '.kind, .since.id, .last_good.source.head')" "old-failure|$first|good"
	run -1 dm diff "$good"
	same "$(changes 1 '.kind, .since.id' "$good")" "new-failure|$first"

	plant plant.h '#error second'
	run -1 both --no-tests
	same "$(changes 1 '.kind, (.cells | length), .only')" "new-failure|2|null|old-failure|1|null"

	: >src/tools/perf/plant.h
	run -0 both --no-tests
	run -0 dm diff
	same "$(changes 0 .kind)" "mended|mended"
}

# bats test_tags=quick
@test "a skip, a vanished test and a lost feature are regressions; a narrower run loses nothing" {
	plant suite '4|Broken|echo one thing; false' '5|Giving up|false'
	run -1 one_cell
	run -0 one_cell --tests Sums
	same "$(changes 0 .kind)" ""
	sed -i -e 's/^1|Sums|true/1|Sums|exit 2/' -e /Last/d -e 's/one thing/another error/' \
		-e 's/up|false/up|exit 2/' src/tools/perf/suite
	plant plant.h '#define ZLIB "OFF"'
	run -1 one_cell
	run -1 dm diff
	same "$(changes 1 '.kind + " " + (.text | split(":")[0]) + " " + .sides[0]')" \
		"new-failure test Broken source|now-skipped test Sums is skipped source|vanished test Last source|lost-feature feature zlib is off source|failure-now-skipped test Giving up is skipped source"
	has "$output" "1 FAIL that became a Skip"
	has "$(exits 1 dm diff --format markdown)" "## Lost features"
	sed -i 's/hardware, skipping; exit 2/hardware; false/' src/tools/perf/suite
	run -1 one_cell
	run -1 dm diff
	has "$(grep -A3 'test Second part' <<<"$output")" "a Skip became a FAIL"
	lacks "$(grep -A5 'test Second part' <<<"$output")" "no earlier run shows it good"
}

@test "new warnings are listed only between whole builds, and so is a change of size" {
	sed -i 's/ -Werror//' src/tools/perf/Makefile
	one_cell --no-tests
	plant plant.h '#warning careful' 'char ballast[99999] = { 1 };'
	one_cell --no-tests --clean
	run -0 dm diff
	same "$(changes 0 .kind)" "new-warning|size"
	has "$output" "careful"
	journal=$(dirname "$(find "$HOME" -name summary | sort | head -1)")/journal.jsonl
	sed -i 's/"warnings":\[\],//' "$journal"
	same "$(changes 0 .kind)" size
}

@test "a build that takes far longer is listed, and a flaky test with how often" {
	share_tries
	plant suite '4|Moody|[ ! -e moody ] || ! mkdir /tries/first'
	one_cell --results r
	touch src/tools/perf/moody
	one_cell --results r --clean
	sed -i -E '1s/"seconds":[0-9.]+/"seconds":60.5/' "r/$(dm report --results r --format json | jq -r .id)/journal.jsonl"
	same "$(changes 0 '.text | sub("^[0-9]+ s"; "N s")' --results r)" \
		"N s -> 60 s|test Moody: flaky in 1 of 2 runs; it failed 1 of 3 tries"
}

@test "labels, projects and untrusted runs have histories of their own, and an error hides nothing" {
	one_cell --no-tests
	plant plant.h '#error broken'
	run -1 one_cell --no-tests --label Next
	lacks "$output" Against
	run -1 one_cell --no-tests --label next
	has "$output" "1 old failure"
	run -1 one_cell --no-tests --untrusted
	BUILD_CMD=false run -1 one_cell
	lacks "$output" Against
	plant plant.mk "\$(O)/perf: kill" 'kill:;kill -9 $$PPID'
	run -3 one_cell --no-tests
	run -3 dm diff
	: >src/tools/perf/plant.mk
	run -1 one_cell --no-tests
	same "$(changes 1 .kind)" new-failure
}

# redate DAYS: as if the clock had been so far behind, or ahead, during the latest run.
redate() {
	local id new

	id=$(dm report --results r --format json | jq -r .id)
	new=$(date -u -d "$1 days ago" +%Y%m%d-000000-000)
	sed -i "s/$id/$new/" "r/$id/plan.json"
	rm "r/$id/summary"
	mv "r/$id" "r/$new"
	REDATED+=("$new")
}

@test "runs are in the order in which they were made, whatever the clock said" {
	one_cell --no-tests --results r
	redate -1
	plant plant.h '#error broken'
	run -1 one_cell --no-tests --results r
	same "$(changes 1 .kind --results r)" new-failure
	has "$(dm report --results r --format mail)" "Subject: [dm] FAIL"
}

@test "old runs are pruned only if asked, but for the latest 30, each cell's last good one and its first bad one" {
	for days in 90 80 70 60 50; do
		[ $days != 70 ] || plant plant.h '#error broken'
		exits $((days <= 70)) one_cell --no-tests --results r
		redate $days
	done
	DM_KEEP_DAYS=soon refused 'DM_KEEP_DAYS: "soon"' dm gc --results r
	lacks "$(DM_KEEP_DAYS=30 dm gc --results r)" Removed
	mkdir r/mine r/20000101-000000-000
	echo damaged >r/20000101-000000-000/plan.json
	for n in $(seq 10 37); do
		copy=${REDATED[4]%000}0$n
		cp -R "r/${REDATED[4]}" "r/$copy"
		sed -i "s/${REDATED[4]}/$copy/" "r/$copy/plan.json"
		rm -f "r/$copy/summary"
	done
	lacks "$(dm gc --results r; DM_KEEP_DAYS=forever dm gc --results r)" Removed
	has "$(DM_KEEP_DAYS=85 dm gc --results r)" "Removed 1 old run "
	DM_KEEP_DAYS=30 run -1 one_cell --no-tests --results r
	same "$(cd r && echo ./*-000000-000 mine | tr -d ./)" "20000101-000000-000 ${REDATED[1]} ${REDATED[2]} ${REDATED[4]} mine"
	same "$(changes 0 '.since.id, .last_good.id' --results r)" "${REDATED[2]}|${REDATED[1]}"
}

@test "a nightly that cannot start says so, in place of the last night's Ok" {
	echo me@example.org >"$HOME/.dm.destination"
	export DM_MAIL_CMD="sh -c 'cat >mailed'"
	one_cell --no-tests --label nightly
	PERF_TARBALL='gone<b>.tar' run -2 dm --label nightly debian:13
	for told in "$output" "$(cat mailed)" "$(cat dm.log/summary)" "$(dm report --format markdown)" \
		"$(dm report --format junit)" "$(dm report --format html)" "$(cat "$HOME"/.local/state/dm/results/index.html)"; do
		[[ $told == *"did not run: gone"*"No such file"* ]]
	done
	lacks "$(cat "$HOME"/.local/state/dm/results/index.html)" '<b>.tar'
	one_cell --no-tests --label other
	run -2 one_cell -s gone.tar
	same "$(json .label)" other
	has "$(dm report --label Nightly --format mail)" "Subject: [dm] ERROR: it did not run: gone"
	same "$(dm report --label nightly --format json | jq -r .status)" error
	run -3 dm diff --label nightly
	has "$output" "did not run"
	refused 'no run with the label "weekly"' dm report --label weekly

	echo '{' >bad.json
	run -2 dm -p nightly -m bad.json -s src
	has "$(json .problem)" bad.json
	plant plant.h '#error broken'
	run -1 one_cell --no-tests --label nightly
	same "$(changes 1 .kind --label nightly)" new-failure
}

@test "a run is found by its label and its cells, whatever has become of its summary" {
	one_cell --no-tests --label first --results r
	for damage in 'rm' 'truncate -s 20' 'truncate -s -9' 'sed -i 1s/first/other/'; do
		$damage r/*/summary
		same "$(dm report --label first --results r --format json | jq -r .label)" first
		has "$(dm log --results r debian:13/GCC/default)" "make -k"
		refused "no run to resume" dm --resume --results r
	done
}
