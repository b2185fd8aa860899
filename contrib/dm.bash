# shellcheck shell=bash
# Completion for dm, which is asked for its own commands, options, images and profiles.

_dm_images() { "$1" images list 2>/dev/null | awk '$1 ~ /^[a-z0-9]/ { print $1 }'; }

_dm_choices() {
	local dm=$1 command=$2 previous=$3 word=$4

	# The help lists the values of an option that has only a few, as in "--lto on|off|both".
	"$dm" "$command" --help | grep -E -- "^  (-., )?${previous//[^a-z-]/_}[ ,]" | grep -oE '[a-z-]+(\|[a-z-]+)+' |
		tr '|' '\n' | grep . && return
	case $command:$previous in
	*:-p | *:--profile) "$dm" profiles 2>/dev/null ;;
	*:--variant) "$dm" profiles --variants 2>/dev/null ;;
	*:--cc) echo gcc clang ;;
	*:--kernel) echo distro baseline all-branches host none ;;
	*:-s | *:--source | *:-m | *:--matrix | *:--recordings | *:--results | *:--cache) ;;
	images:images | kernels:kernels) echo list build ;;
	*) false ;;
	esac && return
	case $command:$word in
	*:-*) "$dm" "$command" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p' ;;
	run:* | check:* | images:* | shell:*) _dm_images "$dm" ;;
	report:* | diff:*) "$dm" runs 2>/dev/null | awk 'NR > 1 { print $1 }' ;;
	log:*) "$dm" report --format json 2>/dev/null | sed -n 's/^ "name": "\(.*\)",$/\1/p' ;;
	esac
}

# Bash splits words at the colon of an image's name, and at a list's commas does not.
_dm() {
	local line=${COMP_LINE:0:COMP_POINT} words word listed command=run commands choices

	word=${line##*[ =]}
	read -ra words <<<"${line%"$word"}"
	listed=${word%"${word##*,}"}
	commands=$("$1" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')
	! grep -qxF -- "${words[1]:--}" <<<"$commands" || command=${words[1]}
	choices=$(_dm_choices "$1" "$command" "${words[-1]%=}" "$word")
	[ ${#words[@]} != 1 ] || choices+=" $commands --version"
	COMPREPLY=()
	read -rd '' -a words <<<"$choices" || true
	for choices in "${words[@]/#/$listed}"; do
		[[ $choices != "$word"* ]] || COMPREPLY+=("${choices#"${word%"${word##*[:@]}"}"}")
	done
}

complete -o default -F _dm dm
