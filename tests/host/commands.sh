#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# All the commands side by side: one style of help, options, units and errors.
# shellcheck disable=SC2086 # A reader is a list of words.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/reader.sh
. tests/lib/reader.sh

good=tests/captures/report/stack.sketch
events=$dir/events.sketch
readers=(why show clusters use flame stats mine sched "report -o $dir/page" "diff $good --vs"
	"export --format "{chrome,dot,folded,jsonl,otlp,prometheus})

helps()
{
	"$sketch" "$1" --help >"$dir/help" && grep "^usage: sketch $1 " "$dir/help" &&
		cmp "$dir/help" <("$sketch" "$1" -h) && cmp "$dir/help" <("$sketch" help "$1") &&
		! grep -E '.{101}' "$dir/help"
}

# With --help after them, the options are looked up and nothing is run.
example_parses()
{
	local words

	mapfile -t words < <("$sketch" "$1" --help | sed -n 's/ [&|].*//; s/^Example: sketch //p' | xargs -n 1)
	[[ ${words[0]-} == "$1" ]] && exits 0 usage "${words[@]}" --help
}

refuses_bad_files()
{
	exits 2 "^sketch: cannot open $dir/absent: No such file" "$@" "$dir/absent" &&
		exits 2 '^sketch: COPYING is not a sketch capture' "$@" COPYING
}

tells_of_damage()
{
	"$sketch" "$@" "$dir/damaged" &>"$dir/out" && grep 'damaged' "$dir/out"
}

# No command uses colour, so NO_COLOR has nothing to turn off, even on a terminal.
has_no_colour()
{
	script -qec "$sketch $*" /dev/null </dev/null >"$dir/out" && [[ -s $dir/out ]] &&
		! grep -aP '\e\[[0-9;]*m' "$dir/out"
}

# As after "| head": it ends by SIGPIPE, and says nothing of it.
ends_quietly()
{
	perl -e 'pipe my $in, my $out; close $in; open STDOUT, ">&", $out;
		$SIG{PIPE} = "DEFAULT"; exec @ARGV' "$sketch" "$@" 2>"$dir/err"
	(($? == 141)) && ! grep -v '^sketch: note' "$dir/err"
}

spares_its_input()
{
	cp "$2" "$dir/input" && ln -sf input "$dir/link" &&
		exits 2 'would replace' "$1" "$dir/input" -o "$dir/link" && cmp "$2" "$dir/input"
}

says_what_it_wrote()
{
	"$sketch" "$1" "$good" -o "$dir/$1" 2>&1 | grep -Fx "sketch: wrote $dir/$1" && [[ -s $dir/$1 ]]
}

# alike ARGUMENTS ARGUMENTS
alike()
{
	"$sketch" $1 >"$dir/one" && "$sketch" $2 >"$dir/other" && cmp "$dir/one" "$dir/other"
}

# reads_a_pipe_alike CAPTURE OPTION...
reads_a_pipe_alike()
{
	"$sketch" show <(cat "$1") "${@:2}" >"$dir/one" && cmp "$dir/one" <("$sketch" show "$@")
}

# A capture of over 2 GiB: the same one, with chunks of a type that readers skip.
write_huge()
{
	perl -e 'print pack("LLQ", 99, 1 << 18, 0), "\0" x (1 << 18)' | zstd -q --check >"$dir/frame"
	head -c 16 "$good"
	perl -0777 -ne 'print((pack("LL", length, 16 + (1 << 18)) . $_) x 8200)' "$dir/frame"
	tail -c +17 "$good"
}

# page_has FILTER CAPTURE
page_has()
{
	"$sketch" report "$2" -o "$dir/page" &&
		grep -o '{.*"gaps":.*}' "$dir/page" | jq -e "$1"
}

"$sketch" import tests/imports/ftrace.txt -o "$events" >/dev/null
cp "$good" "$dir/damaged"
printf wrong | dd of="$dir/damaged" bs=1 seek=$(($(stat -c %s "$good") * 7 / 8)) conv=notrunc status=none

check "help" exits 0 '^Example: sketch ' help
for command in $commands; do
	check "$command: help" helps $command
	check "$command: its example" example_parses $command
	check "$command: wrong option" \
		exits 2 "^sketch: unknown option '--wrong'; see 'sketch $command --help'$" $command --wrong
done
for reader in "${readers[@]}" events; do
	name=${reader//$dir\//} file=$good
	[[ $reader != events ]] || file=$events
	check "$name: bad files" refuses_bad_files $reader
	[[ $reader == events ]] || check "$name: damaged file" tells_of_damage $reader
	check "$name: no colour" has_no_colour $reader "$file"
	[[ $reader == report* ]] || check "$name: closed pipe" ends_quietly $reader "$file"
done
for words in {why,show,clusters,use,flame,stats,mine,sched,record,watch}" -d" "events $events --from" \
	"export $good --format chrome --to" "report $good -o $dir/page --at" "mine $good --window"; do
	check "${words%% *} ${words##* }: bad unit" exits 2 "^sketch: bad time '5min'" $words 5min
done
for reader in why stats sched "report -o $dir/page" "diff $good --vs"; do
	check "${reader%% *}: no such thread" \
		exits 2 'no thread that matches --comm nobody was active' $reader "$good" --comm nobody
done
check "a value where none goes" exits 2 '--json takes no value' why "$good" --json=1
for command in record report flame import; do
	check "$command: empty -o" exits 2 '-o needs the name of a file' $command -o ''
done
for command in report flame; do
	check "$command: -o is its input" spares_its_input $command "$good"
	check "$command: says what it wrote" says_what_it_wrote $command
done
check "import: -o is its input" spares_its_input import tests/imports/ftrace.txt

check "nanoseconds" alike "events $events --to 2000000ns" "events $events --to 2ms"
check "--from zero" alike "events $events --from 0ms" "events $events"
check "--overlap zero" alike "mine $good --overlap 0ms" "mine $good"
check "--at zero" "$sketch" report "$good" --at 0 -o "$dir/page"
check "mine --from is --source" alike "mine $events --from slices" "mine $events --source slices"
check "... which is not the default" exits 0 '"source": "slices"' mine "$events" --source slices --json

write_huge >"$dir/huge"
check "show reads over 2 GiB" alike "show $dir/huge" "show $good"
check "... and so does export" alike "export $dir/huge --format dot" "export $good --format dot"
check "... and --slowest" alike "show $dir/huge --slowest" "show $good --slowest"
check "... and --sketch" alike "show $dir/huge --sketch 78" "show $good --sketch 78"
check "a pipe is held, to the same effect" reads_a_pipe_alike "$good" --slowest --json
check "... up to a limit" exits 2 'limit of 2 GiB' show <(cat "$dir/huge") --slowest

check "exemplars that the module dropped are no gap in a report" \
	page_has '.gaps == [] and any(.notes[]; .text | test("folded_exemplars=115"))' "$good"
check "... nor missing detail in a note" exits 0 'own views lack detail: folded_exemplars=115' \
	show "$good"
check "... but damage is a gap" page_has '.gaps[0] | test("damaged")' "$dir/damaged"
finish
