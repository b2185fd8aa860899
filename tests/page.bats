#!/usr/bin/env bats
# A run's page and the index, in Chromium.
load helpers

NASTY='<b>x</b><script>a()</script>&amp;]]>'

both() { dm -s src -p quick debian:13 --results "$BATS_FILE_TMPDIR/r" "$@"; }

# Three runs. The second is Ok, but has lost a test. The third has an old failure and many new ones.
setup_file() {
	BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR common_setup
	plant suite '4|Fading|true' "5|Only with clang|grep -q 'clang version' ./perf || exit 2"
	both --label lost
	sed -i 's/^4|Fading|true/4|Fading|exit 2/' src/tools/perf/suite
	both --label lost
	plant suite '6|Stale|echo an old error; false'
	printf '%040d\n' 1 >src/HEAD
	exits 1 both
	for n in $(seq 7 28); do
		plant suite "$n|Fresh $n|grep -q 'clang version' ./perf || exit 0; echo 'error $NASTY'; echo said by $n; false"
	done
	printf '2%039d\n' 2 >src/HEAD
	exits 1 both
}

setup() {
	isolate "$BATS_TEST_TMPDIR"
	cp -R "$BATS_FILE_TMPDIR/r" r
	PAGES=(r/*/report.html)
}

# look PAGE: tests/probe.html writes what it has seen to ./seen.
look() {
	command -v chromium >/dev/null || cannot_run "chromium is not installed"
	[ "$(id -u)" != 0 ] || root=--no-sandbox
	chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
		--disable-component-update --disable-sync --user-data-dir="$PWD/profile" ${root:+"$root"} \
		--host-resolver-rules='MAP * ~NOTFOUND' --allow-file-access-from-files --virtual-time-budget=9000 \
		--dump-dom "file://$TOP/tests/probe.html?$PWD/$1" 2>/dev/null 3>&- |
		sed -n 's/.*id="answer">\([^<]*\).*/\1/p' | base64 -d >seen
}

seen() { jq -r ".[0] | $1" seen; }

@test "on a phone, in light and dark, the page says what is new, and a key or a link reaches each failure" {
	look "${PAGES[3]}"
	same "$(jq -c '[.[0].ground != .[1].ground, (.[] | .contrast >= 4.5, .overflows, .foreign, .brokenLinks)]' seen)" \
		'[true,true,false,0,0,true,false,0,0]'
	same "$(seen '.headings | join(" ")')" "regressions cells tests timings history notes"
	has "$(seen .before)" "✗ 22 regressions tools build test"
	has "$(seen .before)" "new test Fresh 7: error $NASTY"
	has "$(seen .before)" "old test Stale: an old error"
	has "$(seen .before)" "dm check 000000000000..200000000000 --results"
	lacks "$(seen .before)" "said by 28"
	same "$(seen '.failuresOutOfSight')" 0

	has "$(seen .panel)" "said by 28"
	has "$(seen .panel)" "'--tests=Fresh 28' debian:13"
	same "$(seen '[.focusInPanel, .copyButtons > 22, .closed, .focusIsBack, .cellsAtTop] | join(" ")')" "true true true true true"
	grep -qE "^src, \w{3} [0-9]+ \w{3} 20[0-9]{2}, [0-9:]{5} UTC$" <<<"$(seen .panel)"
	has "$(seen .linked)" "new Fresh 10"
	has "$(seen .acrossCells)" $'Ok\nin debian:13/clang/default ('
	has "$(seen .acrossCells)" "in debian:13/gcc/default"
}

@test "the heading and the index say when an Ok run has a regression, and pages link to their neighbours" {
	has "$(grep -o '<h1>.*</h1>' "${PAGES[1]}")" "✗ 1 regression"
	same "$(grep -o '<span[^>]*>[^<]*' r/index.html | sed 's/.*>//' | paste -sd '|')" "✗ 22 regressions|✗ FAIL|✗ 1 regression|✓ Ok"
	same "$(sed -n 's|.*href="\([^"]*\)".*|r/\1|p' r/index.html | sort)" "$(ls r/*/report.html)"
	for page in "${PAGES[@]}"; do
		dm report --format html "${page%/*}" | cmp - "$page"
	done
	neighbours() { grep -o 'rel="[a-z]*" href="[^"]*' "$1" | sed 's|rel="||; s|" href="..| r|'; }
	same "$(neighbours "${PAGES[0]}")" "next ${PAGES[1]}"
	same "$(neighbours "${PAGES[1]}")" "prev ${PAGES[0]}"
	same "$(neighbours "${PAGES[3]}")" "prev ${PAGES[2]}"
}

# panel_of TEXT: of the latest run's page, the first panel whose heading starts so, as text.
panel_of() {
	dm report --format html | xmllint --html --xpath "string(//section[starts-with(h2, '$1')])" - 2>/dev/null
}

@test "a flaky test, an expected failure and a compiler's caret each show as what they are" {
	common_setup
	share_tries
	plant suite '4|Moody|[ -e /tries/seen ] || { touch /tries/seen; false; }' '5|Known|false'
	matrix '.expect = [{test: "Known", reason: "it is old"}]'
	one_cell
	has "$(dm report --format mail)" "1 of 1 cell passed; 1 flaky test"
	has "$(panel_of Moody)" "flaky it failed 1 of 2 tries"
	has "$(panel_of Known)" "xfail expected, because it is old"
	has "$(panel_of debian)" "✓ Ok 4/1/0, 1 xfail"
	plant plant.h '#ifdef __clang__' 'int typo = ;' '#endif'
	exits 1 dm -s src -p quick debian:13
	lacks "$(dm report --format mail | sed '/^$/q')" flaky
	has "$(exits 1 dm diff)" "clang was not built before"
	has "$(panel_of debian:13/clang | sed '/The build log/,$d')" "^"
}

@test "the commits since the last good run are listed, and each command of the page gives the same failure" {
	common_setup
	start_repository
	commit_all base
	git -C src commit -q --allow-empty -m Older
	cd src
	dm -s . -p quick --cc gcc debian:13
	has "$(head -1 dm.log/summary)" "for main ($(git rev-parse --short=12 HEAD))"
	sed -i 's/Sums|true/Sums|echo wrong sum; false/' tools/perf/suite
	git commit -qam "Break the sums"
	git commit -q --allow-empty -m Innocent
	exits 1 dm -s . -p quick --cc gcc debian:13
	for text in "$(exits 1 dm diff)" "$(dm report --format mail)"; do
		has "$text" "$(git log -2 --abbrev=12 --format='        %h %s')"$'\n      to find the commit'
	done
	mapfile -t commands < <(dm report --format html | sed -n 's|.*<pre class="command">\(.*\)</pre>.*|\1|p')
	same "$(printf '%s\n' "${commands[@]}" | cut -d' ' -f2 | xargs)" "check -s log"
	has "$(exits 1 dm diff)" "${commands[0]}"
	run -1 sh -c "${commands[0]}"
	has "$output" '("Break the sums")'
	run -1 sh -c "${commands[1]}"
	has "$output" "wrong sum"
	run -0 sh -c "${commands[2]}"
	has "$output" "wrong sum"

	git reset -q --hard HEAD~2
	echo '/* not committed */' >>tools/perf/plant.h
	dm -s . -p quick --cc gcc --label edits debian:13
	sed -i 's/Sums|true/Sums|false/' tools/perf/suite
	git commit -qam "Commit it"
	exits 1 dm -s . -p quick --cc gcc --label edits debian:13
	has "$(exits 1 dm diff)" "Commit it"
	lacks "$(exits 1 dm diff)" Older
}

@test "a killed run is in the index at once, as unfinished, and gets its page from the next dm" {
	common_setup
	plant suite '4|Endless|echo begun; sleep 600'
	start -s src -p quick --cc gcc debian:13 --results k
	logged begun
	has "$(dm runs --results k)" "under way"
	kill -9 "$DM"
	ends 137
	has "$(cat k/index.html)" "! unfinished"
	has "$(dm runs --results k)" "unfinished"
	dm gc --results k
	has "$(cat k/index.html)" 'report.html">'
	has "$(cat k/*/report.html)" "! unfinished"
}
