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
scratch=$dir/tmp
mkdir "$scratch" || exit

cases=(known_figures all_formats_agree text_as_saved lost_and_unreadable_lines cut_last_line
	other_architecture every_command_says_what_is_lacking idle_cpu_is_qualified refusals
	damaged_dat damaged_ctf libraries_are_not_linked built_without_libraries
	one_job_in_every_text perf_script_variants perf_script_losses perf_script_refusals perf_data
	perf_missing_or_failing instances_are_merged systrace_pages names_other_formats
	compressed_and_piped archives archives_that_are_refused archive_names_stay_inside bombs
	killed_import_leaves_nothing perf_edges_are_no_loss other_edges_are a_32_bit_program)
outside=(lisa_answers bug446190_answers many_threads_answers)

import()
{
	TMPDIR=$scratch "$sketch" import "$@" -o "$out" --json >"$dir/summary" 2>"$dir/err"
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

# edges NAME: a task moves to each CPU in turn as their events start and stop, as perf does.
# Between those, app waits 2 ms for a CPU. hog is woken halfway, and is still queued at the end.
edges()
{
	sed "s/perf/$1/g" <<-EOF
		perf-5 [000] 1.000000: sched_switch: perf:5 [120] R ==> swapper/0:0 [120]
		perf-5 [001] 1.020000: sched_switch: perf:5 [120] S ==> swapper/1:0 [120]
		idle-0 [000] 1.100000: sched_wakeup: app:7 [120] CPU:000
		idle-0 [000] 1.102000: sched_switch: swapper/0:0 [120] R ==> app:7 [120]
		app-7 [000] 1.500000: sched_wakeup: hog:8 [120] CPU:000
		app-7 [000] 1.899000: sched_wakeup: perf:5 [120] CPU:000
		app-7 [000] 1.900000: sched_switch: app:7 [120] S ==> perf:5 [120]
		idle-0 [001] 1.950000: sched_switch: swapper/1:0 [120] R ==> perf:5 [120]
	EOF
}

perf_edges_are_no_loss()
{
	edges perf | import - && jq -e '.trimmed == 2 and .losses == {}' "$dir/summary" &&
		"$sketch" sched "$out" --limit 'app:wakeup.max<3ms' &&
		! "$sketch" sched "$out" --limit 'app:wakeup.max<2ms' &&
		"$sketch" sched "$out" --json | jq -e '.total.unfinished_ns == 400e6'
}

other_edges_are()
{
	edges cron | import - && jq -e '.trimmed == 0 and .losses.lost_switches > 0' "$dir/summary" &&
		! "$sketch" sched "$out" --limit 'app:wakeup.max<3ms'
}

# 3 is close on x86-64, and read on i386. An exec returns with the new program's number for it.
a_32_bit_program()
{
	import - --arch x86_64 <<-EOF &&
		sh-7 [000] 1.000001: sys_enter: NR 3 (0, 0, 0, 0, 0, 0)
		sh-7 [000] 1.000002: sys_enter: NR 59 (0, 0, 0, 0, 0, 0)
		old-7 [000] 1.000003: sys_exit: NR 11 = 0
		old-7 [000] 1.000004: sys_enter: NR 3 (0, 0, 0, 0, 0, 0)
		old-7 [000] 1.000005: sched_process_fork: comm=old pid=7 child_comm=old child_pid=8
		old-8 [001] 1.000006: sys_enter: NR 3 (0, 0, 0, 0, 0, 0)
		old-8 [001] 1.000007: sys_enter: NR 11 (0, 0, 0, 0, 0, 0)
		sh-8 [001] 1.000008: sys_exit: NR 59 = 0
		sh-8 [001] 1.000009: sys_enter: NR 3 (0, 0, 0, 0, 0, 0)
	EOF
		holds '[.events[].call // empty] | join(" ") ==
			"close execve execve read read execve execve close"' events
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
		refuses 'give its folder' "$dir/good.ctf/metadata" && refuses 'begins with zeroes' /dev/zero &&
		refuses_text 'holds no events' </dev/null && seq 10 | refuses_text 'line 1: ' &&
		iconv -t UTF-16 "$sample" | refuses_text UTF-16 &&
		sed 's/10\.0/100/' "$sample" | refuses_text 'line 7: the clock counts ticks' &&
		sed 's/10\.0/20.0/' "$sample" | cat - "$sample" | refuses_text 'line 33: the time goes back' &&
		cp "$sample" "$dir/in" && ! "$sketch" import "$dir/in" -o "$dir/in" && cmp "$sample" "$dir/in" &&
		! "$sketch" import - -o "$dir/in" <"$dir/./in" && cmp "$sample" "$dir/in"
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
	ldd "$sketch" >"$dir/linked" && ! grep -E 'tracecmd|babeltrace|seccomp|archive' "$dir/linked"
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

# is_one_job PATH: it is woken once, queues for 1 ms and runs for 2 ms.
is_one_job()
{
	import "$1" && [[ ! -s $dir/err ]] && jq -e '.losses == {}' "$dir/summary" &&
		holds '.threads[] | select(.tid == 50) |
			.wakeups == 1 and .queued_ns == 1000000 and .cpu_ns == 2000000' sched
}

one_job_in_every_text()
{
	for name in plain.txt perf-script.txt fields-option.txt old-systrace.html; do
		is_one_job "tests/imports/$name" && is_one_job - <"tests/imports/$name" &&
			sed '1s/^/\xef\xbb\xbf/; s/$/\r/' "tests/imports/$name" | is_one_job - &&
			tr '\n' '\r' <"tests/imports/$name" | is_one_job - || return
	done
	sed -E 's/0x[0-9a-f]+ \(([0-9]+)\)/\1/g; s/(switch|waking): /&[FAILED TO PARSE] /; s/ target.*//' \
		tests/imports/fields-option.txt | is_one_job - &&
		sed 's/=job/=j pid=3/' tests/imports/fields-option.txt | is_one_job - &&
		holds '.threads[] | select(.tid == 50) | .name == "j\\x20pid\\x3d3"' sched &&
		sed 's/^/sch: /' tests/imports/plain.txt | is_one_job - &&
		sed 's/job/1 2/g; s/ d..2. / /' tests/imports/plain.txt | is_one_job -
}

perf_script_variants()
{
	local ids='s/ \([0-9]\+\) \[000\]/'
	local edits=("$ids"' \1\/\1  [000]/' "$ids"' [000]/' "$ids"' \1   0/' "$ids"' 7 [000]/'
		's/^ *[a-z]* //' 's/\(\.[0-9]\{6\}\):/\1000:/' 's/\] /] K     /'
		's/\] /] 2024-05-01 10:00:00.123456 /' 's/: sched:/:          1   sched:/'
		's/boss/a-1 2 [3] x/g' 's/boss /b-1 /' 's/ job    50/ :-1    -1/' 's/sched_[a-z]*:/&k:/'
		's/$/ ffffffff8ad2510d __schedule+0x2d ([kernel.kallsyms])/'
		's/^ *//; s/$/\n\tffffffff8ad2510d f+0x1 (k)\n  core.c:12\n\t     7f00 [unknown] (a)\n/'
		's/prev_comm=\(.*\) prev_pid=\(.*\) prev_prio=120 prev_state=/\1:\2 [120] /
		 s/next_comm=\(.*\) next_pid=\(.*\) next_prio=120/\1:\2 [120]/
		 s/comm=job pid=50.*/job:50 [120] success=1 CPU:000/'
		'1i# ========\n# cmdline : perf sched record sh -c a\nb\n# event : name = x\n# ========\n#'
		'1i perf 0 [000] 0.000000: PERF_RECORD_COMM: bash:1/1\nPERF_RECORD_FINISHED_ROUND'
		'3a swapper 0 [000] 100.001001:  250000 cpu-clock:ppp:  ffffffff8b8e592d f (k)')

	for edit in "${edits[@]}"; do
		echo "$edit"
		sed "$edit" tests/imports/perf-script.txt | is_one_job - || return
	done
	# With '-F pid', a thread's events have the id of its process.
	sed '3a job 49 [000] 100.002000: sched:sched_stat_runtime: comm=job pid=50 runtime=1 [ns]
		4s/ 50 / 49 /' tests/imports/perf-script.txt | is_one_job - &&
		sed '2a swapper 0 [000] 100.000500: sched:sched_migrate_task: comm=a b pid=7 prio=120 orig_cpu=0 dest_cpu=1' \
			tests/imports/perf-script.txt | import - &&
		jq -e '.kinds[] | select(.name == "sched_migrate_task") | .used' "$dir/summary"
}

perf_script_losses()
{
	sed '2a swapper 0 [000] 100.000900: PERF_RECORD_LOST lost 52' tests/imports/perf-script.txt |
		import - && holds '(.losses | .lost_events == 52 and .lost_gaps == 1) and
			(.total.queued_ns // 0) == 0' sched &&
		head -c -30 tests/imports/perf-script.txt | import - && grep 'input, line 4: ' "$dir/err"
}

perf_script_refusals()
{
	sed 's/\[000\]//' tests/imports/perf-script.txt | refuses_text 'on which CPU.*without -F' &&
		echo 'bash 266 191.350367: 250000 cpu-clock:ppp: ffffffff8b8e592d f (k)' |
		refuses_text 'no tracepoint.*perf sched record'
}

# as_sample PATH: it has the sample's switches and wake-ups, and no temporary file is left.
as_sample()
{
	lists "$sample" --class sched </dev/null >"$dir/wanted" &&
		lists "$1" --class sched | diff "$dir/wanted" - && [[ ! $(ls -A "$scratch") ]]
}

perf_data()
{
	as_sample "$dir/good.perf" && jq -e '.format == "perf.data"' "$dir/summary" &&
		perf script -i "$dir/good.perf" | as_sample - &&
		tests/imports/write-binary perf "$dir/in" 77 && import "$dir/in" &&
		holds '.losses | .lost_events == 77 and .lost_gaps == 1' sched
}

perf_missing_or_failing()
{
	local real=$sketch

	head -c -20 "$dir/good.perf" | refuses_text "in cannot be read by 'perf script'.*cut short" &&
		head -c 12 "$dir/good.perf" | refuses "standard input cannot be read by 'perf script'" - &&
		mkdir "$dir/bin" && printf '#!/bin/sh\nPATH=%q exec %q "$@"\n' "$dir/bin" "$real" >"$dir/alone" &&
		chmod +x "$dir/alone" &&
		sketch=$dir/alone refuses 'perf cannot be run.*install.*perf script' "$dir/good.perf" &&
		printf '#!/bin/sh\n/bin/cat tests/imports/perf-script.txt; kill -SEGV $$\n' >"$dir/bin/perf" &&
		chmod +x "$dir/bin/perf" && sketch=$dir/alone refuses 'signal 11' "$dir/good.perf"
}

# merges READ TOP INSTANCE...: into the sample's events, with so many from each buffer.
merges()
{
	echo "$*"
	tests/imports/write-binary dat "$dir/in.dat" "${@:2}" && as_sample "$dir/in.dat" &&
		jq -e "[.buffers[].read] == $1 and .events == 10 and .losses == {}" "$dir/summary"
}

instances_are_merged()
{
	merges '[2, 8]' waking switch && merges '[0, 10]' none . && merges '[10, 0, 0]' . . switch &&
		merges '[2, 8]' waking . && jq -e '.buffers[1] == {name: "i1", read: 8, repeated: 2,
			other_clock: 0}' "$dir/summary" &&
		"$sketch" import "$dir/in.dat" -o "$out" | grep 'i1: 8 read, 2 left out' &&
		trace-cmd convert --file-version 7 --compression zstd -i "$dir/in.dat" -o "$dir/7.dat" &&
		as_sample "$dir/7.dat" || return
	for part in cpu0 tid101; do
		tests/imports/write-binary dat "$dir/in.dat" "$part" "^(?!.*$part)" && as_sample "$dir/in.dat" ||
			return
	done
}

systrace_pages()
{
	{
		echo '<!DOCTYPE html>'
		seq 2000
		echo '// x-1 [000] 1.23: sched_switch: a sample in the viewer'
		printf '<script class="trace-data" type="application/text">\n%s\n  </script>\n' \
			$'PROCESS DUMP\nUSER PID' "$(<"$sample")" '{"traceEvents": []}'
	} | as_sample - && [[ ! -s $dir/err ]] &&
		echo '<html><body>hello</body></html>' | refuses_text 'is a web page'
}

names_other_formats()
{
	local advice

	mkdir "$dir/ctf2" && printf '\x1e{"type":"preamble","version":2}\n' >"$dir/ctf2/metadata" &&
		refuses 'is CTF 2.*ctf-1.8' "$dir/ctf2" && tar -C "$dir" -cz ctf2 | refuses_text 'is CTF 2' &&
		printf '\x57\x1d\xd1\x75%031d\x02\x00' 0 >"$dir/ctf2/metadata" && refuses 'is CTF 2' "$dir/ctf2" &&
		printf '\x0a\x04\x40\x01\x50\x01\x0a\x02\x40\x02' | refuses_text 'Perfetto.*traceconv' &&
		refuses "atrace -z" tests/imports/atrace-z.ctrace &&
		advice=$(sed 's/.*or run: //; s/ FILE |.*//' "$dir/err") &&
		sh -c "$advice" <tests/imports/atrace-z.ctrace | is_one_job -
}

# shellcheck disable=SC2002 # A pipe is not a file.
compressed_and_piped()
{
	for input in "$sample" "$dir/good.dat" "$dir/good.perf"; do
		as_sample - <"$input" && as_sample /dev/stdin <"$input" && cat "$input" | as_sample - || return
		for packer in gzip bzip2 xz zstd lz4; do
			echo "$packer $input"
			"$packer" <"$input" >"$dir/packed" && as_sample "$dir/packed" &&
				cat "$dir/packed" | as_sample - &&
				head -c -20 "$dir/packed" | refuses_text 'cut short' || return
		done
	done
	# The end is met only after events have been read.
	{ cat "$sample" && seq -f '# %g' 200000; } | gzip | head -c -20 | refuses_text 'cut short'
}

archives()
{
	cp "$sample" "$dir/text" && gzip -k "$dir/good.dat" && echo 'how it was made' >"$dir/README" &&
		mkdir -p "$dir/sesión/ust" && cp -r "$dir/good.ctf" "$dir/sesión/kernel" &&
		sed 's/"kernel"/"ust"/' "$dir/good.ctf/metadata" >"$dir/sesión/ust/metadata" || return
	for input in text good.dat good.dat.gz good.perf good.ctf sesión; do
		echo "$input"
		tar -C "$dir" -cJ README "$input" | as_sample - && rm -f "$dir/in.zip" &&
			(cd "$dir" && LC_ALL=C.UTF-8 zip -qr in.zip "$input" README) && as_sample "$dir/in.zip" ||
			return
	done
}

archives_that_are_refused()
{
	tar -C "$dir" -c good.dat good.perf | refuses_text '2 recordings, such as good.dat and good.perf' &&
		tar -c COPYING Makefile | refuses_text 'has 2 files, but no recording' &&
		tar -C "$dir" -cf "$dir/1.tar" good.dat &&
		head -c 9000 "$dir/1.tar" | refuses_text 'cut short' &&
		head -c 700 "$dir/good.dat" | gzip | refuses_text "^sketch: $dir/in is cut short" &&
		tar -C "$dir" -cf "$dir/2.tar" 1.tar &&
		as_sample "$dir/2.tar" && tar -C "$dir" -c 2.tar | refuses_text 'over 2 deep' &&
		gzip <"$dir/good.dat" | scratch=$dir/none refuses_text 'set TMPDIR' &&
		[[ ! $(ls -A "$scratch") ]]
}

archive_names_stay_inside()
{
	mkdir "$dir/outside" && ln -s "$dir/outside" "$dir/link" || return
	for name in ../../../outside/x "$dir/outside/x" link/x; do
		tar -C "$dir" -cP --transform "s,^good.dat,$name," link good.dat | as_sample - &&
			[[ ! $(ls -A "$dir/outside") ]] || return
	done
}

bombs()
{
	perl -e 'print "#" x 7999, "\n" for 1 .. 40000' | zstd >"$dir/bomb" &&
		refuses 'over 256 MiB and 200 times' "$dir/bomb" &&
		truncate -s 1T "$dir/hole" && echo >>"$dir/hole" &&
		tar -C "$dir" -cS hole | refuses_text 'over 256 MiB' &&
		[[ ! $(ls -A "$scratch") ]]
}

killed_import_leaves_nothing()
{
	local pid tries

	mkfifo "$dir/fifo" || return
	TMPDIR=$scratch "$sketch" import "$dir/fifo" -o "$dir/killed.sketch" &
	pid=$!
	# More than the pipe holds, so the import has begun to save it.
	{ cat "$dir/good.dat" && head -c 2M /dev/zero && ls "$scratch"/*/*/* && kill -KILL $pid; } \
		>"$dir/fifo" || return
	wait $pid
	for ((tries = 0; tries < 200; tries++)); do
		[[ $(ls -A "$scratch") ]] || return 0
		sleep 0.05
	done
	return 1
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
	import "$shared/many-threads.ctf.tar.gz" &&
		counts 240644 switch=28325 waking=6743 fork=8003
}

for format in dat perf ctf; do
	tests/imports/write-binary $format "$dir/good.$format" || exit
done
run_cases "${cases[@]}"
for name in "${outside[@]}"; do
	check_with "$shared" "$name" "$name"
done
finish
