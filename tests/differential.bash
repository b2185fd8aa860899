# shellcheck shell=bash disable=SC2154 # the caller sets the names in capitals
# Edits ./src at random, and holds each of dm's builds against a plain make in an empty folder.
# The variant is "debug", which has every feature and is the quickest to build.
#
# All paths are from tools/perf. UNITS are C files; HEADER is read by some of them; INPUT is read by
# a recipe that does not say so, and "$INPUT_EDIT" is a sed script for it, with N for a number;
# SHADOW hides <$SHADOWED>; MAKEFILE has the variable FLAGS_NAME; LIST lists objects as LIST_NAME.
# PRODUCTS are globs in the output folder.

KINDS=(unit same_stamp header input shadow flags new_file delete break revert kill branch rival)
# shellcheck disable=SC2016 # for the container's shell, which is given PRODUCTS
SUMS='cd /tmp/build/perf && sha256sum $0'

pick() {
	PICKED=${*:RANDOM % $# + 1:1}
}

add() {
	printf '%s\n' "${@:2}" >>"src/tools/perf/$1"
}

edit_unit() {
	pick "${UNITS[@]}"
	add "$PICKED" "int edit_$1 = $1;"
}

edit_same_stamp() {
	local file=src/tools/perf/${UNITS[0]}

	cp -p "$file" stamp
	sed -i -E "s/^(int same_size = )1[0-9]{3}/\1$((1000 + $1))/" "$file"
	touch -r stamp "$file"
	same "$(stat -c %s "$file")" "$(stat -c %s stamp)"
}

edit_header() {
	add "$HEADER" "#ifndef EDIT_$1" "#define EDIT_$1" \
		"static const int edit_$1 __attribute__((used)) = $1;" '#endif'
}

edit_input() {
	sed -i "${INPUT_EDIT//N/$1}w edited" "src/tools/perf/$INPUT"
	[ -s edited ]
}

edit_shadow() {
	grep -rqF --include='*.c' "#include <$SHADOWED>" src/tools/perf
	if [ -e "src/tools/perf/$SHADOW" ]; then
		rm "src/tools/perf/$SHADOW"
	else
		add "$SHADOW" '#pragma once' "#include_next <$SHADOWED>" \
			"static const int edit_$1 __attribute__((used)) = $1;"
	fi
}

edit_flags() { add "$MAKEFILE" "$FLAGS_NAME += -falign-functions=$((32 << $1 % 5))"; }

edit_new_file() {
	add "$(dirname "$LIST")/new$1.c" "int edit_$1 = $1;"
	add "$LIST" "$LIST_NAME += new$1.o"
}

edit_delete() {
	pick "${UNITS[@]}" "$HEADER"
	rm "src/tools/perf/$PICKED"
}

edit_break() {
	pick "${UNITS[@]}"
	add "$PICKED" "int gone(void); int edit_$1(void); int edit_$1(void) { return gone(); }"
}

edit_revert() {
	rm -rf src
	cp -a before src
}

# dm is killed once it has begun to compile.
edit_kill() {
	edit_header "$1"
	start -s src -p quick --cc gcc --variant debug --no-tests --results killed debian:13
	until grep -rqs 'CC ' killed || ! kill -0 "$DM"; do sleep 0.01; done
	kill -9 "$DM" || true
	ends 137 0
	rm -rf killed
}

edit_branch() {
	mv src left
	mv branch src
	mv left branch
}

# A second dm builds the same cell of the other branch meanwhile, and a third empties the cache.
edit_rival() {
	edit_unit "${1}00"
	start -s branch -p quick --cc gcc --variant debug --no-tests --results rival debian:13
	dm gc --cache-limit 0 >/dev/null 2>&1 3>&- &
	dm -s src -p quick --cc gcc --variant debug --no-tests debian:13 >table 2>&1
	wait $!
	ends 0
	edit_header "$1"
}

compare() {
	local wanted=fail status=1 got

	dm shell -s src debian:13 -- sh -c "if make -C tools/perf O=/tmp/build/perf CC=gcc DEBUG=1 >&2; then $SUMS; fi" \
		"$PRODUCTS" >digests 2>plain.log
	[ ! -s digests ] || wanted="pass $(cat digests)" status=0
	exits $status dm -s src -p quick --cc gcc --variant debug --no-tests debian:13 >table 2>&1
	got=$(json '.cells[0].status')
	[ "$got" != pass ] || got="pass $(dm shell debian:13/gcc/debug -- sh -c "$SUMS" "$PRODUCTS")"
	echo "# $1: $(json '.cells[0] | .status, "in \(.seconds | round) s", "incremental=\(.incremental)"')" >&3
	same "$got" "$wanted"
	[ "$(json '.cells[0].incremental')" = false ] || INCREMENTAL=$((INCREMENTAL + 1))
	VERDICT=${got%% *}
}

# differential SEED EDITS: every kind comes once before any comes again. A failure is reverted.
differential() {
	local left=() kind step

	RANDOM=$1 INCREMENTAL=0 VERDICT=pass
	add "${UNITS[0]}" 'int same_size = 1000;'
	dm -s src -p quick --cc gcc --variant debug --no-tests debian:13
	cp -a src before
	cp -a src branch
	for ((step = 1; step <= $2; step++)); do
		[ ${#left[@]} != 0 ] || left=("${KINDS[@]}")
		if [ "$VERDICT" = pass ]; then
			pick "${!left[@]}"
			kind=${left[PICKED]}
			unset "left[PICKED]"
		else
			kind=revert
		fi
		[ "$kind" = revert ] || { rm -rf before; cp -a src before; }
		"edit_$kind" $step
		echo "#define PERF_VERSION \"6.12.$step\"" >src/PERF-VERSION-FILE
		compare "$step $kind"
		[ "$VERDICT" = pass ] || [ "$kind" = break ] || [ "$kind" = delete ]
	done
	[ $INCREMENTAL -ge $(($2 / 2)) ]
}
