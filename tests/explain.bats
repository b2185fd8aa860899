#!/usr/bin/env bats
# "dm explain" on the output of the host's make and gcc, as wrappers and mailers pass it on.
# shellcheck disable=SC2016,SC2154 # make's dollars, and the $stderr that bats sets
# bats file_tags=quick
load helpers

setup() {
	isolate "$BATS_TEST_TMPDIR"
	unset MAKEFLAGS MAKELEVEL LANGUAGE
	export LC_ALL=C.UTF-8
}

# make_fails LINE...: ./log is the output of a Makefile of these lines.
make_fails() {
	printf '%s\n' "$@" >Makefile
	run ! make -s
	printf '%s\n' "$output" >log
}

compile_fails() {
	echo 'int f(int count, unsigned long limit) { return count < limit; }' >x.c
	make_fails 'all:; gcc -Wextra -Werror -c x.c'
	MESSAGE=$(grep ' error: ' log)
}

# root_is FILE TEXT PLACE [MACHINE]
root_is() {
	run -0 --separate-stderr dm explain --format json "$1"
	same "$(jq -r '.causes[0].text' <<<"$output")" "$2"
	same "$(jq -r '.causes[0] | "\(.file):\(.line)"' <<<"$output")" "$3"
	same "$(jq .machine_error <<<"$output")" "${4:-false}"
}

@test "a prefix on every line is taken off" {
	compile_fails
	for format in '#5 %d.25 ' '[%5d.000100] [  T42] ' '  | ' 'perf> ' '09:15:%02d '; do
		awk -v format="$format" '{ printf format, NR * 7; print }' log >prefixed
		root_is prefixed "$MESSAGE" x.c:1
	done
}

@test "a saved mail is decoded, from a file or a pipe" {
	compile_fails
	{
		printf 'From a@b Mon Sep 17 00:00:00 2001\nContent-Transfer-Encoding: quoted-printable\n\n'
		printf 'From what I see\nit is broken.\n\n'
		perl -MMIME::QuotedPrint -ne 'print encode_qp($_)' log
	} >saved
	root_is saved "$MESSAGE" x.c:1
	{
		printf 'Content-Transfer-Encoding: base64\n\n'
		{ seq 20000 && cat log; } | base64
	} | sed 's/$/\r/' >saved
	root_is - "$MESSAGE" x.c:1 < <(cat saved)
}

@test "a mail that has lost its boundaries, or has too many, is still read" {
	compile_fails
	printf 'Content-Type: multipart/mixed; boundary=b\n\n' >headers
	cat headers log >saved
	root_is saved "$MESSAGE" x.c:1
	{ cat headers && perl -e 'print "--b\n\n" x 50001' && cat log; } >saved
	root_is saved "$MESSAGE" x.c:1
	has "$stderr" "too large to decode"
}

@test "an mbox that cannot be read to its end says so" {
	printf 'From a@b Mon Sep 17 00:00:00 2001\nSubject: s\n\n%b\n\n' 'From here\non it breaks' more >saved
	run -0 dm explain saved
	has "$output" "the rest is not read"
}

@test "a mail that cannot be stored is an error" {
	{ printf 'Message-ID: <1@b>\n\n' && seq 20000; } >saved
	run -3 bash -c 'trap "" XFSZ; ulimit -f 8; exec dm explain saved'
	has "$output" "a temporary file for the mail: File too large"
}

@test "a wrapped message is joined" {
	compile_fails
	fold -s -w 76 log | sed 's/ $//; s/^/> /' >reply
	root_is reply "$MESSAGE" x.c:1
}

@test "a missing include has its place" {
	make_fails 'all:' 'include gone.mk'
	root_is log "Makefile:2: gone.mk: No such file or directory" Makefile:2
}

@test "make is understood in other languages" {
	# From glibc 2.39, LANGUAGE has no effect under a locale that is called C.UTF-8.
	cp -R /usr/lib/locale/C.utf8 xx_XX.utf8
	echo 'all:; echo "sh: 1: frob: not found"; exit 127' >Makefile
	for language in de ja ru zh_CN; do
		[ -e "/usr/share/locale/$language/LC_MESSAGES/make.mo" ] || skip "make has no translations here"
		run ! env LOCPATH="$PWD" LC_ALL=xx_XX.utf8 LANGUAGE=$language make -s
		echo "$output" >log
		lacks "$(cat log)" "Error 127"
		root_is log "sh: 1: frob: not found" null:null
	done
}

@test "the guess is a tool's complaint, and not its advice or a diff" {
	make_fails 'all:; printf "mkhdr: no tables\nTry one of:\n  foo\n  bar\n"; false'
	root_is log "mkhdr: no tables" null:null
	echo 'an error' >old
	echo 'a failure' >new
	make_fails 'all:; diff -u old new'
	root_is log "$(tail -1 log)" null:null
}

@test "a signal from outside is the machine's fault, and a crash is not" {
	for signal in TERM:true KILL:true SEGV:false ABRT:false; do
		make_fails "all:; ulimit -c 0; kill -${signal%:*} \$\$\$\$"
		root_is log "$(tail -1 log)" null:null "${signal#*:}"
	done
}

@test "an error before a signal stays the source's fault" {
	compile_fails
	mv log first
	make_fails 'all:; kill -KILL $$$$'
	cat first log >both
	root_is both "$MESSAGE" x.c:1
}
