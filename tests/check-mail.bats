#!/usr/bin/env bats
# "dm check" on a series that comes by mail, its notes, and the reply.
load helpers

setup() {
	common_setup
	start_repository
	export GIT_AUTHOR_EMAIL=dm@example.org GIT_COMMITTER_EMAIL=me@example.org
	commit_all base
	git -C src tag base
	plant plant.h '/* Café = one. */'
	commit_all "One"
	plant plant.h '#error two'
	commit_all "$(printf 'Tw\303\266 =?x?= \033[31m')"
	plant plant.h 'int three;'
	commit_all "Three"
	git -C src format-patch -q -o "$PWD/series" --cover-letter --thread --base=base \
		--to=list@example.org --cc='Someone <cc@example.org>' base
	git -C src reset -q --hard base
}

gate() { dm check -s src --cc gcc --lto off --variant default --no-tests "$@" debian:13; }

# Git renews the time of an object that it would have written, had the user's tree not had it.
list_tree() { find src -path '*/objects/*' -printf '%p %s\n' -o -printf '%p %T@ %s\n' | sort; }

# header NAME FILE
header() { sed -n "/^\$/q; s/^$1: //Ip" "$2"; }

@test "an mbox in any order, with replies and CRLF, is applied elsewhere; the reply answers the patch at fault" {
	printf 'From x Mon Sep 17 00:00:00 2001\nFrom: a@example.org\nSubject: Re: [PATCH 1/3] One\n\n> diff --git a b\nFine.\n\n' >reply
	sed -e 's/=/=3D/g; s/é/=C3=A9/; /^Subject/i Content-Transfer-Encoding: quoted-printable' \
		-e '1,/^$/ s/=3D/=/g' series/0001* >quoted
	cat series/0003* reply quoted series/0000* series/0002* quoted | sed 's/$/\r/' >mbox
	plant plant.h '#error HEAD is not the base'
	commit_all later
	before=$(list_tree)
	exits 1 gate --format mail - <mbox >reply.eml
	same "$(list_tree)" "$before"
	same "$(header In-Reply-To reply.eml)" "$(header Message-ID series/0002*)"
	same "$(header To reply.eml) $(header Cc reply.eml)" "dm@example.org list@example.org,"
	same "$(header From reply.eml)" "dm <me@example.org>"
	git mailinfo -k body patch <reply.eml >info
	has "$(cat info)" "Subject: Re: [PATCH 2/3] Twö"
	same "$(head -1 body)" "FAIL: 1 regression in 3 patches on $(git -C src rev-parse --short=12 base)"
	has "$(cat body)" 'First bad commit: patch 2/3 ("Twö'
	has "$(cat body)" '"[PATCH 1/3] One": it is a second copy'
	lacks "$(cat reply.eml)" $'\e'
	lacks "$(cat reply.eml)" Tested-by
	has "$(git send-email --dry-run --from=me@example.org --confirm=never reply.eml)" "RCPT TO:<cc@example.org>"
}

@test "a folder of patches passes on --base, and the reply goes under its cover letter" {
	sed -i 's/^+#error two/+int two;/; s/^ #error two/ int two;/; /^base-commit/d' series/*
	plant plant.h '#error HEAD is not the base'
	commit_all later
	refused '"[PATCH 1/3] One" does not apply' gate series
	gate --base base --format mail series >reply.eml
	same "$(header In-Reply-To reply.eml)" "$(header Message-ID series/0000*)"
	has "$(sed '1,/^$/d' reply.eml | head -1)" "Ok: no regression in 3 patches"
}

# bats test_tags=quick
@test "mail that is not a whole series is refused by name" {
	cat series/000[013]* >mbox
	refused "missing patch 2/3" gate mbox
	cat series/000[012]* >mbox
	refused "missing patch 3/3" gate mbox
	sed 's/^base-commit: .*/base-commit: 0123456789ab/' series/* >mbox
	refused "its base-commit, 0123456789ab, is not in this tree" gate mbox
	git -C src diff base ORIG_HEAD >bare.diff
	refused "a diff that is in no mail" gate bare.diff
	: >empty
	refused "it is empty" gate empty
	refused '--base is for mail' gate --base base base..main
	refused '"html" is unknown' gate --format html series
}

@test "the base's checkpatch.pl and a Fixes: that names nothing give notes, which fail nothing" {
	mkdir src/scripts
	tar -xf "$(kernel_source debian:13)" -C src/scripts --strip-components=2 --wildcards --occurrence '*/scripts/checkpatch.pl'
	commit_all checkpatch
	git -C src tag -f base
	echo 'exit 0;' >src/scripts/checkpatch.pl
	commit_all "$(printf 'Silence it\n\nFixes: 0123456789ab ("Nothing")\nFixes: %s' "$(cite base)")"
	run -0 --separate-stderr gate base..main
	has "$output" "checkpatch: ERROR: Missing Signed-off-by: line(s)"
	lacks "$output" "Unknown commit"
	same "$(json '.gate.notes[].text | select(contains("names no"))')" '"Fixes: 0123456789ab" names no commit in this tree'
}
