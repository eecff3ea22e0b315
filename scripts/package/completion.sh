# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for sketch. The words come from its --help, so they are never out of date.

_sketch()
{
	local word=${COMP_WORDS[COMP_CWORD]} words=''

	if ((COMP_CWORD == 1)); then
		words="--help --version $("$1" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')"
	elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --format ]]; then
		words='chrome dot folded jsonl prometheus'
	elif [[ $word == -* ]]; then
		words="--help $("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*')"
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
}

complete -o default -F _sketch sketch
