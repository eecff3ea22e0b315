#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sketch import" on hand-written recordings, on damaged ones, and on others' with known answers.
# shellcheck disable=SC2016 # The dollars belong to jq and other programs.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit

# shellcheck source=tests/lib/reader.sh
. tests/lib/reader.sh

sample=tests/imports/ftrace.txt
shared=../shared/data
out=$dir/out.sketch

cases=(known_figures all_formats_agree text_as_saved lost_and_unreadable_lines cut_last_line
	other_architecture every_command_says_what_is_lacking idle_cpu_is_qualified refusals
	damaged_dat damaged_ctf libraries_are_not_linked built_without_libraries)
outside=(lisa_answers bug446190_answers many_threads_answers)

import()
{
	"$sketch" import "$@" -o "$out" --json >"$dir/summary" 2>"$dir/err"
}

# holds FILTER COMMAND [ARGUMENT...]: of the command's JSON for the last import.
holds()
{
	"$sketch" "$2" "$out" "${@:3}" --json | jq -e "$1"
}

# lists FILE [ARGUMENT...]: its single events.
lists()
{
	import "$1" && "$sketch" events "$out" "${@:2}"
}

# refuses PATTERN PATH [ARGUMENT...]: and the older output is left as it was.
refuses()
{
	echo older >"$out"
	import "${@:2}"
	(($? == 2)) && cat "$dir/err" && grep -qe "$1" "$dir/err" && [[ $(<"$out") == older ]] &&
		[[ ! -e $out.partial ]]
}

# Worked out by hand from the sample.
known_figures()
{
	import "$sample" && jq -e '.events == 20 and .unused == 1 and .losses == {}' "$dir/summary" &&
		holds '.total | .wakeup.count == 2 and .queued_ns == 70000 and .cpu_ns == 6040000' sched &&
		holds '[.syscalls[] | [.name, .count, .total_ns, .errors]] ==
			[["read", 1, 2000000, 1], ["futex", 2, 1070000, 0]]' stats &&
		holds '.shapes[0].path == "web\\x20app>db:1\\x20[x]"' show
}

all_formats_agree()
{
	lists "$sample" >"$dir/wanted" && lists tests/imports/trace-cmd.txt | diff "$dir/wanted" - &&
		lists "$sample" --class sched >"$dir/wanted" &&
		trace-cmd convert --file-version 7 --compression zstd -i "$dir/good.dat" -o "$dir/7.dat" &&
		lists "$dir/7.dat" | diff "$dir/wanted" - &&
		lists "$dir/good.dat" | diff "$dir/wanted" - && lists "$dir/good.ctf" | diff "$dir/wanted" -
}

text_as_saved()
{
	local edits=('s/$/\r/' '/^#/d' 's/ (.\{7\})//' 's/\] [^ ]\{5\} /] /' 's/^ *//' 's/$/  \n/'
		'1s/^/\xef\xbb\xbf/' 's/ *(.\{7\}) \[00\(.\)\] \(.....\) / \1\2 /'
		's/ ==> next/ next/; s/prev_state=S/prev_state=1/'
		's/sys_enter: NR 0 .*/sys_read(fd: 3, buf: 7ffd1000, count: 400)/
		 s/sys_exit: NR 0 = -5/sys_read -> 0xfffffffb/')

	lists "$sample" >"$dir/wanted" || return
	for edit in "${edits[@]}"; do
		echo "$edit"
		sed "$edit" "$sample" | lists /dev/stdin | diff "$dir/wanted" - && [[ ! -s $dir/err ]] ||
			return
	done
}

lost_and_unreadable_lines()
{
	sed -e '1i$ cat trace' -e '18iCPU:1 [LOST 12 EVENTS]' -e '19s/irq=24/irq=/' \
		"$sample" >"$dir/in" && import "$dir/in" && grep 'in, line 1: ' "$dir/err" &&
		grep 'in, line 21: ' "$dir/err" &&
		holds '.losses | .lost_events == 12 and .lost_gaps == 1 and .lost_unreadable == 2' sched &&
		{ "$sketch" sched "$out" --limit 'migrations<1'; (($? == 1)); }
}

cut_last_line()
{
	for cut in 30 120 170; do
		head -c "-$cut" "$sample" >"$dir/in" && import "$dir/in" && grep 'line 26: ' "$dir/err" &&
			jq -e '.events == 19 and .unreadable == [{line: 26}]' "$dir/summary" || return
	done
	head -c -1 "$sample" >"$dir/in" && import "$dir/in" && grep 'line 26: .* no end' "$dir/err" &&
		jq -e '.events == 20' "$dir/summary"
}

other_architecture()
{
	sed 's/NR 202/NR 98/; s/NR 0/NR 63/' "$sample" >"$dir/in" && import "$dir/in" --arch aarch64 &&
		holds '[.syscalls[].name] == ["read", "futex"] and (.lacks | index("arch") | not)' stats &&
		refuses 'unknown architecture' "$dir/in" --arch vax
}

every_command_says_what_is_lacking()
{
	sed '/sys_/d; s/sched_waking/sched_wakeup/' "$sample" >"$dir/in" && import "$dir/in" || return
	for command in show why sched stats mine clusters; do
		echo "$command"
		"$sketch" "$command" "$out" | tr -s ' \n' ' ' | grep -q 'sched_waking.*system calls.*CPU masks' &&
			holds '.lacks | index("waking") and index("syscalls") and index("cgroups")' \
				"$command" || return
	done
	cp "$out" "$dir/first" && import "$sample" &&
		holds '.notes | any(test("lacks.*sched_waking"))' diff --vs "$dir/first"
}

# Two threads take turns on CPU 0 while CPU 1 idles: pinned, or not, for all that is recorded.
idle_cpu_is_qualified()
{
	awk 'BEGIN {
		print "x-9 [001] 1.000000: sched_switch: x:9 [120] S ==> swapper/1:0 [120]"
		for (i = 0; i < 200; i++)
			printf "w-%d [000] %.6f: sched_switch: w:%d [120] R ==> w:%d [120]\n",
				1 + i % 2, 1 + i / 100, 1 + i % 2, 2 - i % 2
	}' >"$dir/in" && import "$dir/in" &&
		holds '.findings[0] | .cause == "idle-cpu" and (.object | test("affinity")) and
			(.next | test("not certain")) and (.evidence | test("in their mask") | not)' why &&
		holds '.total | .preemptions > 190 and (has("beside_idle_ns") or has("throttled_ns") | not)' sched
}

refuses_text()
{
	cat >"$dir/in" && refuses "$1" "$dir/in"
}

refusals()
{
	refuses 'cannot open' "$dir/none" && refuses 'no CTF trace' tests/imports &&
		refuses 'give its folder' "$dir/good.ctf/metadata" && refuses 'line 1: ' /dev/zero &&
		refuses_text 'holds no events' </dev/null && seq 10 | refuses_text 'line 1: ' &&
		gzip <"$sample" | refuses_text 'is compressed' &&
		iconv -t UTF-16 "$sample" | refuses_text UTF-16 &&
		sed 's/10\.0/100/' "$sample" | refuses_text 'line 7: the clock counts ticks' &&
		sed 's/10\.0/20.0/' "$sample" | cat - "$sample" | refuses_text 'line 33: the time goes back' &&
		cp "$sample" "$dir/in" && ! "$sketch" import "$dir/in" -o "$dir/in" && cmp "$sample" "$dir/in"
}

# survives PATH FILE FROM LENGTH: with bytes changed, it is imported or refused by name.
survives()
{
	cp "$2" "$dir/whole"
	for ((seed = 0; seed < ${DAMAGES:-25}; seed++)); do
		perl -0777 -pe "BEGIN { srand($seed) }
			for my \$i (0 .. 2) { substr(\$_, $3 + rand($4), 1) = chr(rand(256)) }" \
			"$dir/whole" >"$2"
		import "$1"
		case $? in
		0) holds .complete sched >/dev/null ;;
		2) grep -q "^sketch: $1" "$dir/err" ;;
		*) false ;;
		esac || { echo "seed $seed: $(<"$dir/err")"; return 1; }
	done
	cp "$dir/whole" "$2"
}

damaged_dat()
{
	cp "$dir/good.dat" "$dir/in.dat" && survives "$dir/in.dat" "$dir/in.dat" 10 1500 &&
		survives "$dir/in.dat" "$dir/in.dat" 8192 80 || return
	# The length of the third page, and then of CPU 0's last.
	for case in '3 after offset .* CPU 0' '5 last page'; do
		perl -0777 -pe "substr(\$_, ${case%% *} * 4096 + 9, 1) = 'z'" "$dir/good.dat" |
			refuses_text "damaged.*${case#* }" || return
	done
	for size in 12 700 4200 8300; do
		head -c $size "$dir/good.dat" | refuses_text 'cut short or damaged' || return
	done
}

damaged_ctf()
{
	cp -r "$dir/good.ctf" "$dir/in.ctf" && survives "$dir/in.ctf" "$dir/in.ctf/metadata" 0 800 &&
		survives "$dir/in.ctf" "$dir/in.ctf/channel0_0" 0 250 &&
		truncate -s 100 "$dir/in.ctf/channel0_1" && refuses 'cut short or damaged' "$dir/in.ctf"
}

libraries_are_not_linked()
{
	ldd "$sketch" >"$dir/linked" && ! grep -E 'tracecmd|babeltrace|seccomp' "$dir/linked"
}

# The two readers alone, as a build with no headers makes them.
built_without_libraries()
{
	cc -D_GNU_SOURCE -Iuser -Ikmod -I. -o "$dir/bare" user/import/{dat,ctf}.c \
		user/lib/{error,util}.c -x c - -ldl <<-'END' || return
		#include "import/readers.h"
		int main(void)
		{
			struct error dat, ctf;

			if (!read_dat("", (struct event_sink){}, &dat) || !read_ctf("", (struct event_sink){}, &ctf))
				return 1;
			return printf("%s\n%s\n", dat.text, ctf.text) < 0;
		}
	END
	[[ $("$dir/bare" | grep -c 'built without lib\(tracecmd\|babeltrace2\),') == 2 ]]
}

# counts EVENTS TYPE=COUNT...: of the events read, and of those that the capture holds.
counts()
{
	jq -e ".events == $1 and .unreadable == []" "$dir/summary" &&
		"$sketch" events "$out" --class sched,process --json >"$dir/events" || return
	for pair in "${@:2}"; do
		[[ $(grep -c "\"type\":\"${pair%=*}\"" "$dir/events") == "${pair#*=}" ]] || return
	done
}

lisa_answers()
{
	import "$shared/lisa-trace.txt" && counts 2941 switch=1856 waking=1068
}

bug446190_answers()
{
	tar -C "$dir" -xf "$shared/bug446190.ctf.tar.gz" && import "$dir/bug446190" && counts 31556 &&
		holds '(.lacks | index("waking")) and (.syscalls | length == 55 and
			(map(.count) | add) == 1801 and ((map(.total_ns) | add) / 1801e3 | round) == 15628 and
			((map(.max_ns) | max) / 1e6 | round) == 5904)' stats
}

many_threads_answers()
{
	tar -C "$dir" -xf "$shared/many-threads.ctf.tar.gz" && import "$dir/many-threads" &&
		counts 240644 switch=28325 waking=6743 fork=8003
}

tests/imports/write-binary dat "$dir/good.dat" && tests/imports/write-binary ctf "$dir/good.ctf" || exit
run_cases "${cases[@]}"
for name in "${outside[@]}"; do
	check_with "$shared" "$name" "$name"
done
finish
