# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Bash completion. Commands and options come from sealedctl's own help.

_sealedctl_names() {
	local link

	for link in /dev/mapper/*; do
		[ "$link" = /dev/mapper/control ] || [ ! -e "$link" ] ||
			echo "${link##*/}"
	done
	awk '/^[ \t]*[^# \t\r]/ { print $1 }' /etc/sealedtab 2>/dev/null
}

_sealedctl() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
	local program=${COMP_WORDS[0]} command='' commands help words earlier

	COMPREPLY=()
	commands=$("$program" --help |
		sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')
	for earlier in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[ "$earlier" != -- ] || return 0
		[[ $command || $'\n'$commands$'\n' != *$'\n'"$earlier"$'\n'* ]] ||
			command=$earlier
	done
	[ -z "$command" ] || help=$("$program" "$command" --help)

	if [ -z "$command" ]; then
		words="$commands --help --version"
	elif [ "$before" = --on-spare-full ]; then
		words='auto fail commit'
	elif [ "$before" = --compat ]; then
		words='0.1 0.2 0.3'
	elif [ "$before" = --sector-size ]; then
		words='512 4096'
	elif [[ $word = -* ]]; then
		words=$(sed -n 's/^  ... \(--[a-z-]*\).*/\1/p' <<<"$help")
	elif grep -Eq -- "^  (${before//[^[:alnum:]-]/}, --[a-z-]+|... ${before//[^[:alnum:]-]/}) [^ ]" <<<"$help"; then
		: # an option's value
	elif [[ ${help%%$'\n'*} = *@(NAME|DEVICE|SOURCE)* ]]; then
		# compgen would run what a name has between backticks.
		words=$(_sealedctl_names | grep -x '[[:alnum:]#+.:=@_-]*')
	fi
	mapfile -t COMPREPLY < <(compgen -W "${words:-}" -- "$word")
}

# With no match, bash offers files.
complete -o default -F _sealedctl sealedctl
