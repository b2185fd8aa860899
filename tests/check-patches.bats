#!/usr/bin/env bats
# Which patches and which bytes "dm check" tests. No container runs: the image has no such compiler.
load helpers

setup() {
	common_setup
	start_repository
	printf 'a\r\nb\r\n' >src/tools/perf/dos.txt
	commit_all base
	git -C src tag base
}

# change NAME [LINE]: commit a line for the file NAME, with NAME as the subject.
change() {
	plant "$1" "${2:-one}"
	commit_all "$1"
}

# patches FOLDER OPTION...: those of the branch, which is then tagged FOLDER and taken back.
patches() {
	git -C src format-patch -q -o "$PWD/$1" "${@:2}" base
	git -C src tag "$1"
	git -C src reset -q --hard base
}

gate() { dm check -s "${TREE:-src}" -p quick --cc gcc-1 --no-tests "$@" debian:13; }

# tests REV ARGUMENT...: the gate's tip has the files of REV. Its reply is in ./reply.
tests() {
	local got

	exits 3 gate "${@:2}" >reply
	got=$(json .source.sha256)
	git -C src tag -f wanted "$1" >/dev/null
	same "$got" "$(checksum_of wanted)"
}

# Of a checkout that no setting has touched.
checksum_of() {
	rm -rf plain
	GIT_CONFIG_GLOBAL=/dev/null git clone -q --template= --no-checkout src plain
	mkdir plain/.git/info
	echo '* -text -ident -working-tree-encoding' >plain/.git/info/attributes
	GIT_CONFIG_GLOBAL=/dev/null git -C plain checkout -q "$1"
	exits 3 dm -s plain -p quick --cc gcc-1 debian:13 >/dev/null 2>&1
	json .source.sha256
}

id_of() { sed -n '/^$/q; s/^Message-ID: //Ip' "$1"; }

# as_b4 FILE...: as "b4 am" writes them.
as_b4() { sed -E '1s/.*/From git@z Thu Jan  1 00:00:00 1970/; /^(In-Reply-To|References|\t<)/d' -s "$@"; }

@test "a reply with a diff is tested, named or refused" {
	change a && patches v1 --thread
	change a two && patches v2 -v2
	sed 's/^Subject: /&Re: /' v2/* >answer
	cat v1/* answer >mbox
	refused '"Re: [PATCH v2] a" is a reply with a diff, and may be a new version' gate mbox
	tests v2 answer
	sed 's/^Subject: .*/Subject: Antw: [PATCH] a/' v2/* >answer
	cat v1/* answer >mbox
	refused "may replace or mend it" gate mbox
	sed 's/^From: .*/From: reviewer@example.org/' answer | cat v1/* - >mbox
	tests v1 mbox
	has "$(tr -s ' \n' ' ' <reply)" '"Antw: [PATCH] a": it is a reply, and not from'
}

@test "a patch that is added, reverted and added again is there at the tip" {
	change a
	git -C src revert --no-edit HEAD
	change a
	change a more
	patches series -N
	tests series series
	has "$(head -1 reply)" "in 4 patches"
}

@test "a RESEND is a copy if it is the same, and is refused if it is not" {
	change a && patches first
	plant b two && commit_all a && patches changed --subject-prefix='PATCH RESEND'
	cat first/* changed/* >mbox
	refused "may be two forms of one patch" gate mbox
	sed '1s/From [0-9a-f]*/From x/; s/PATCH/& RESEND/' first/* | cat first/* - >mbox
	tests first mbox
	has "$(tr -s ' \n' ' ' <reply)" '"[PATCH RESEND] a": it is a second copy'
}

@test "the versions of a backport are not a patch's number" {
	change a && patches one --subject-prefix='PATCH 5.10/5.15'
	tests one one
	change a && change b && patches two --subject-prefix='PATCH 6.1/6.6'
	tests two two
}

@test "a new version of one patch takes its place, and a part of a new series is refused" {
	change a && change b && change c && patches v1 --cover-letter --thread
	change a && change b two && change c && patches v2 -v2
	cat v1/* v2/*0002* >mbox
	tests v2 mbox
	has "$(tr -s ' \n' ' ' <reply)" '"[PATCH 2/3] b": a later version of this patch'
	sed 's|v2 2/3|v2|' v2/*0002* | cat - v1/* >mbox
	tests v2 mbox
	sed "s|^Subject: .*|&, renamed\nIn-Reply-To: $(id_of v1/0002*)|" v2/*0002* | cat v1/* - >mbox
	tests v2 mbox
	cat v1/* v2/*000[23]* >mbox
	refused "version 2 of the series is missing patch 1/3" gate mbox
	cat v2/* v1/* >mbox
	tests v2 mbox
	same "$(grep -c 'a later version of the series' reply)" 3
}

@test "a higher version does not displace another series, or one that may be later" {
	change a && change b && patches one
	change c && change d && patches other -v2
	cat one/* other/* >mbox
	refused "are not of one series" gate mbox
	change a two && change b && patches rfc -v2 --rfc
	cat rfc/* one/* >mbox
	refused "are not of one series" gate mbox
	change a && change b && change c && patches v1 -N
	change a two && change b two && patches v2 -N -v2
	cat v1/* v2/* >mbox
	refused 'version 2 may have dropped "[PATCH] c"' gate mbox
}

@test "an empty commit is one, and a patch that has lost its diff is not" {
	change a
	git -C src commit -q --allow-empty -m nothing
	change b
	git -C src format-patch --stdout --always base >mbox
	patches series
	for mail in mbox series; do
		tests series $mail
		has "$(head -1 reply)" "in 3 patches"
		has "$(tr -s ' \n' ' ' <reply)" "counts as an empty commit"
	done
	sed -i '/^diff --git/,$d' series/0003*
	refused "has a diffstat and no diff" gate series
}

@test "a file's carriage returns are kept, and those of the mail's transport are not" {
	change dos.txt $'c\r' && change new.txt $'d\r' && change unix.txt && patches series
	tests series series
	cat series/* | sed 's/$/\r/' >mbox
	tests series mbox
	for patch in series/*; do
		sed '/^$/Q' "$patch"
		printf 'Content-Transfer-Encoding: base64\n\n'
		sed '1,/^$/d; s/$/\r/' "$patch" | base64
	done >mbox
	tests series mbox
}

@test "the first patches of a series are tested, and the rest are named" {
	change a && change b && change c && change d && patches series --cover-letter --thread
	as_b4 series/000[12]* >mbox
	tests series~2 - <mbox
	has "$(head -1 reply)" "in 2 of 4 patches"
	has "$(tr -s ' \n' ' ' <reply)" "patches 3/4 to 4/4: they are not in the mail"
	has "$(tr -s ' \n' ' ' <reply)" "so the base is HEAD"
}

@test "a series is not put on HEAD when its base may be another commit" {
	change a && change b && patches series --cover-letter --thread --base=base
	change later
	mkdir b4
	as_b4 series/000[12]* >b4/s.mbx
	refused "lacks the cover letter" gate - <b4/s.mbx
	cat series/000[12]* >mbox
	refused "lacks the cover letter" gate mbox
	tests series --base base mbox
	tail -n +2 series/0000* >b4/s.cover
	tests series b4
	tests series b4/s.mbx
	sed 's/^Subject: .*] /Subject: /' series/000[12]* >b4/s.mbx
	tests series b4/s.mbx
	git -C src format-patch --stdout -1 --base=base series >mbox
	refused "needs other patches on top of its base-commit" gate mbox
}

@test "each diff in a folder or an attachment that is not tested is named" {
	change b && change a && change c && patches quilt -N
	mkdir quilt/old
	cp quilt/0003* quilt/old
	cp quilt/0003* quilt/c.orig
	mv quilt/0001* quilt/z.patch
	printf '%s\n' z.patch 0002-a.patch '# 0003-c.patch' >quilt/series
	printf 'From: r@example.org\nSubject: Re: [PATCH] a\nContent-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n\n%s\n' \
		"$(base64 quilt/0003*)" >quilt/answer
	tests quilt~ quilt
	for name in "old: " "c.orig: " "0003-c.patch: " '"Re: [PATCH] a": '; do
		has "$(cat reply)" "    $name"
	done
}

@test "a diff that git would pass over is refused" {
	change a && change b && patches series -N --attach
	tests series series
	tail -qn +2 series/* >joined.eml
	refused "has a diff that git does not find" gate joined.eml
}

@test "mail applies to an older base in a blobless clone" {
	change dos.txt $'c\r' && patches series --base=base
	change dos.txt later && change plant.h '/* later */'
	git -C src config uploadpack.allowFilter true
	unset GIT_NO_LAZY_FETCH
	git clone -q --filter=blob:none "file://$PWD/src" partial
	TREE=partial tests series series
	TREE=partial run -3 gate --untrusted series
	has "$output" "the partial clone lacks a file"
	TREE=partial tests main base..origin/main
}

@test "no setting or attribute of git changes the bytes that are tested" {
	printf '%s\n' 'plant.h eol=crlf ident' 'a export-subst' 'suite export-ignore' >src/.gitattributes
	commit_all attributes
	git -C src tag -f base
	# shellcheck disable=SC2016 # for git
	change a '$Id$ $Format:%H$ ' && change dos.txt $'c\r'
	chmod +x src/tools/perf/a
	ln -s a src/tools/perf/link
	commit_all modes && patches series
	git -C src replace "$(git -C src rev-parse base:tools/perf/perf.c)" "$(git -C src rev-parse base:tools/perf/suite)"
	echo 'perf.c export-ignore' >src/.git/info/attributes
	echo '* text ident filter=upper' >attributes
	for setting in core.autocrlf=true core.eol=crlf core.attributesFile="$PWD/attributes" core.symlinks=false \
		core.fileMode=false filter.upper.smudge='tr a-z A-Z' filter.upper.clean='tr a-z A-Z' tar.umask=0111 \
		apply.whitespace=fix apply.ignoreWhitespace=change am.keepcr=false mailinfo.quotedCr=strip commit.gpgSign=true; do
		git config --global "${setting%%=*}" "${setting#*=}"
		git -C src config "${setting%%=*}" "${setting#*=}"
	done
	tests series base..series
	tests series series
	sed -i 's/^ b\r$/ b  \r/' series/0002*
	refused "does not apply" gate series
}
