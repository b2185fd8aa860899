#!/usr/bin/env bats
# JUnit, Markdown and mail in other programs' parsers.
# shellcheck disable=SC2016 # for other languages
load helpers

NASTY='<b>x</b><script>a()</script>&amp;]]>'

# One run that is good, and one in which clang's build and gcc's test fail with hostile words.
setup_file() {
	BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR common_setup
	dm -s src -p quick debian:13 --results "$BATS_FILE_TMPDIR/r"
	plant plant.h '#ifdef __clang__' "#error $NASTY" '#endif'
	plant suite "4|# $NASTY|printf 'From me\\\\n.\\\\nerror: \\\\033[2J\\\\377\\\\357\\\\277\\\\277 %02000d' 0; false" \
		'5|Twin|true' '6|Twin|true'
	mv src $'caf\xc3\xa9\nBcc: x'
	exits 1 dm -s caf* -p quick debian:13 --results "$BATS_FILE_TMPDIR/r"
}

setup() {
	isolate "$BATS_TEST_TMPDIR"
	cp -R "$BATS_FILE_TMPDIR/r" r
}

report() { dm report --results r --format "$1"; }

@test "JUnit is well formed, its counts are true, and no two cases of a suite have one name" {
	report junit >junit.xml
	ask() { xmllint --xpath "$1" junit.xml; }
	same "$(ask 'sum(//testsuite/@tests)') $(ask 'sum(//testsuite/@failures)')" "$(ask 'count(//testcase)') 2"
	same "$(ask 'count(//testcase[@name = preceding-sibling::testcase/@name])')" 0
	same "$(ask 'string(//testsuite[1]/testcase[failure]/@name)')" "# $NASTY"
	has "$(ask 'string(//testsuite[2]//failure)')" "#error $NASTY"
}

@test "Markdown has the regressions first, no markup of the source's, and fits a job summary" {
	report markdown | cmark-gfm --unsafe -e table >page.html
	has "$(cat page.html)" "<strong>FAIL</strong>"
	same "$(grep -m1 '<h2>' page.html)" "<h2>New failures</h2>"
	run -1 grep -E '<(b|script)>' page.html
	same "$(grep -c '<h1>' page.html)" 1
	journal=$(find r -name journal.jsonl | sort | tail -1)
	jq -c 'if .record.tests[0] then .record.tests |= [range(3000) as $n | .[0] | .name = "\($n) " * 80 | .status = "fail"] else . end' \
		"$journal" >new
	mv new "$journal"
	report markdown >long.md
	[ "$(wc -c <long.md)" -lt 1048576 ]
	has "$(tail -1 long.md)" "left out"
}

@test "the mail is one whole message, whose subject is the verdict" {
	echo 'a@localhost, b@localhost' >~/.dm.destination
	EMAIL=me@localhost report mail >message
	git mailinfo -k body /dev/null <message >headers
	same "$(grep ^Subject headers)" \
		"Subject: [dm] FAIL: 2 of 2 cells failed; 2 new failures: tools build test for café Bcc: x"
	same "$(sed '/^$/q' message | grep -o '^[^ :]*:' | paste -sd ' ')" \
		"From: To: Subject: Date: MIME-Version: Content-Type: Content-Transfer-Encoding: Auto-Submitted:"
	has "$(cat body)" "New failures:"
	LC_ALL=C run -1 grep -P '^.{999}|\x1b|^From ' message
	iconv -f UTF-8 -t UTF-8 message >/dev/null
}

@test "an odd address stays as it is, and a subject cannot pose as an encoded word" {
	echo 'a.@localhost b@localhost' >~/.dm.destination
	sed -i 's/"name":"caf[^"]*"/"name":"=?UTF-8?Q?x=0ABcc:_e?="/' r/*/plan.json
	EMAIL='Jo Doe jo@' report mail >message
	same "$(head -3 message | xargs)" "From: Jo Doe jo@ To: a.@localhost, b@localhost"
	has "$(git mailinfo -k body /dev/null <message | grep ^Subject)" "for = ?UTF-8?Q?x=0ABcc:_e?="
}
