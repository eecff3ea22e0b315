# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for sketch. The words come from the commands' own option tables.

_sketch()
{
	local word=${COMP_WORDS[COMP_CWORD]} words=''

	if ((COMP_CWORD == 1)); then
		words="--help --version $("$1" --complete)"
	else
		words=$("$1" --complete "${COMP_WORDS[1]}" "${COMP_WORDS[COMP_CWORD - 1]}")
	fi
	# Anything else is a file.
	[[ $COMP_CWORD == 1 || $word == -* || $words != -* ]] || words=''
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
}

complete -o default -F _sketch sketch
