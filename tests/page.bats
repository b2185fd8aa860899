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
	same "$(seen '[.focusInPanel, .copyButtons > 22, .closed, .focusIsBack] | join(" ")')" "true true true true"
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
