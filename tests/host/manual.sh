#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual against the tree, the commands' own output and the module's source.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/reader.sh
. tests/lib/reader.sh

abi=Documentation/ABI/testing
good=tests/captures/report/stack.sketch
mapfile -t pages < <(find Documentation -type f ! -name '*.png' ! -name '.*' | sort)

# The interpreter of rst2man is the one that has docutils.
parses()
{
	$(sed -n '1s/^#! *//p' "$(command -v rst2man)") tests/lib/pages.py "$dir" "${pages[@]}" \
		>"$dir/links" && grep -oP '\]\(\K[^)]+' README.md | sed 's/^/README.md /' >>"$dir/links"
}

targets()
{
	local page target

	while read -r page target; do
		realpath -m --relative-to=. "$(dirname "$page")/${target%#*}"
	done <"$dir/links"
}

# all_exist, of the paths on standard input. There must be some, or the search has gone wrong.
all_exist()
{
	local path seen=0 absent=0

	while read -r path; do
		seen=1
		[[ -e $path ]] || { echo "there is no $path"; absent=1; }
	done
	((seen && !absent))
}

# all_in FILE...: each line of standard input is in one of them, as whole words.
all_in()
{
	local word seen=0 absent=0

	while read -r word; do
		seen=1
		grep -qP "(?<![\w-])\Q$word\E(?![\w-])" "$@" || { echo "${1##*/} lacks $word"; absent=1; }
	done < <(sort -u)
	((seen && !absent))
}

links_resolve()
{
	targets | all_exist
}

pages_are_linked()
{
	targets >"$dir/targets"
	printf '%s\n' "${pages[@]}" | grep -v /common- | all_in "$dir/targets"
}

paths_in_the_manual_exist()
{
	grep -ohP '(?<![\w/])(kmod|user|scripts|tests)/[\w/.-]*\w' README.md "${pages[@]}" |
		grep -vx 'kmod/sketch.ko\|user/sketch' | all_exist
}

paths_to_the_manual_exist()
{
	grep -rIohP 'Documentation/[\w/.-]*\w' Makefile Documentation kmod user tests \
		--exclude-dir={node_modules,.obj} --exclude='.*' --exclude=manual.sh | all_exist
}

options_in()
{
	grep -oP '(?<![\w-])(--[a-z][a-z-]*|-[a-z]\b)'
}

# sketch(1) gives the long forms of -d and -o.
options_agree()
{
	"$sketch" "$1" --help >"$dir/help" && grep '^Example: sketch ' "$dir/help" &&
		sed "/^Example/d; s/'[^']* [^']*'//g; s/-d, --duration/-d/; s/-o, --output/-o/" "$dir/help" |
		options_in | all_in "$dir/sketch-$1.rst" &&
		grep -E "^(\| )?\`\`sketch $1 |^\|  " "Documentation/man/sketch-$1.rst" | options_in |
		all_in "$dir/help"
}

# keys_are_told COMMAND ARGUMENT...: but for those that are data, such as the names of events.
keys_are_told()
{
	"$sketch" "$@" --json | jq -r 'del(.. | objects | (.vector, .losses, .figures, .events, .waits |
		objects)[]) | .. | objects | keys[]' | all_in "$dir"/sketch{"-$1",}.rst
}

# A command on a file of the tests must print every line that the page shows after it.
examples_are_real()
{
	local line ran=0 wrong=0 shown=''

	ln -s "$PWD/tests" "$dir/tests"
	while IFS= read -r line; do
		if [[ $line =~ ^\ +\$\ sketch\ (.*\ tests/.*) ]]; then
			# shellcheck disable=SC2086
			env -C "$dir" "$sketch" ${BASH_REMATCH[1]} >"$dir/out" || return
			ran=1 shown=1
		elif [[ $line == [^\ ]* ]]; then
			shown=''
		elif [[ $shown && $line && $line != *\ ... ]] && ! grep -qFxe "${line:2}" "$dir/out"; then
			echo "not printed: $line"
			wrong=1
		fi
	done < <(cat "${pages[@]}")
	((ran && !wrong))
}

parameters_are_told()
{
	local name least most default

	grep -oP '^(RANGED|module_param\w*)\(\K\w+' kmod/params.c |
		sed 's,^,/sys/module/sketch/parameters/,' | all_in $abi/sysfs-module-sketch || return
	while IFS=', ' read -r name least most; do
		default=$(grep -oP "^\t\.$name = \K\d+" kmod/params.c)
		((!least)) || default=${default:-automatic}
		grep -A1 "/$name$" $abi/sysfs-module-sketch | grep " $least-$most, default ${default:-0}\." ||
			{ echo "$name is $least-$most, default ${default:-0}"; return 1; }
	done < <(grep -oP '^RANGED\(\K\w+, \d+, \d+' kmod/params.c)
}

files_are_told()
{
	{
		grep -oP '^\t\{ "\K\w+(?=", \w+, \w+ \})' kmod/export/views.c |
			sed 's,^,/sys/kernel/debug/sketch/,'
		grep -ohP '^\t\{ "\K\w+(?=".*true \})|proc_create\("\K\w+' kmod/export/*.c |
			sed 's,^,/proc/sketch/,'
	} | sort | diff - <(grep -ohP '^What:\s+\K.*\w$' $abi/{debugfs,procfs}-sketch | sort)
}

view_keys_are_told()
{
	{
		grep -oP '("| |\\n)\K[a-z][a-z0-9_]*(?==[%"])' kmod/export/views.c
		sed -n '/\[SKE_EVENTS\] = /,/}/p' kmod/export/text.c | grep -oP '"\K\w+(?=")'
	} | all_in $abi/debugfs-sketch
}

control_words_are_told()
{
	grep -oP 'if \(is\(word, "\K\w+|skip\(&word, "\K\w+(?==")' kmod/export/parse.c |
		sed 's/^/``/' | all_in $abi/procfs-sketch
}

for case in parses links_resolve pages_are_linked paths_in_the_manual_exist \
	paths_to_the_manual_exist examples_are_real parameters_are_told files_are_told \
	view_keys_are_told control_words_are_told; do
	check $case $case
done
for command in $commands; do
	check "$command: its help and its page" options_agree "$command"
done
"$sketch" import tests/imports/ftrace.txt -o "$dir/events" >/dev/null
for words in {why,show,clusters,use,flame,stats,mine,sched}" $good" "show $good --slowest" \
	"why tests/captures/report/lock.sketch" "show $(echo tests/captures/hosts/?/link.sketch)" \
	"stats $dir/events" "import tests/imports/ftrace.txt -o $dir/events" \
	"diff $(echo tests/captures/report/plain-* --vs tests/captures/report/plain-*)"; do
	# shellcheck disable=SC2086
	check "${words%% *}: JSON keys" keys_are_told $words
done
finish
