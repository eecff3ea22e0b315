#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One workload under the module, trace-cmd and an ftrace instance at once. The imports are held
# against each other, against the module's capture, and against the workload's own log.
# shellcheck disable=SC2016 # The dollars belong to jq and other programs.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"

cases=(records imports_every_line texts_equal_the_binary calls_match_the_log switches_match_the_log
	sketches_match_the_module forks_join_the_parent why_finds_the_lock says_what_each_lacks
	instances_are_merged another_clock_is_left_out a_near_clock_is_left_out fields_equal_the_text)
imports=(trace.dat report.txt flags.txt instance.txt)
workload=$here/workloads/import_load
tracefs=/sys/kernel/tracing
instance=$tracefs/instances/sketch-import

# holds FILTER COMMAND...: of the command's JSON, with the workload's in $log.
holds()
{
	sketch "${@:2}" --json >out.json && jq -e --argjson log "$(<load.json)" "$1" out.json
}

before_case()
{
	[[ $1 != fields_equal_the_text || -e $instance/options/fields ]] ||
		skip='this kernel has no such option'
}

# The instance has named system calls and process ids; trace-cmd has numbers and none.
records()
{
	[[ -d $tracefs/instances ]] || mount -t tracefs none "$tracefs"
	mkdir -p "$instance" && echo 0 >"$instance/tracing_on" &&
		echo 2048 >"$instance/buffer_size_kb" && echo 1 >"$instance/options/record-tgid" &&
		echo sched:sched_{switch,waking,process_fork} syscalls:sys_{enter,exit}_{futex,getppid} \
			>"$instance/set_event" &&
		trace-cmd start -C mono -b 4096 -e sched_switch -e sched_waking -e sched_wakeup \
			-e 'sched_process_*' -e task_newtask -e raw_syscalls -e 'syscalls:sys_*_futex' &&
		echo 1 >"$instance/tracing_on" &&
		sketch record -o module.sketch -- "$workload" >load.json &&
		echo 0 >"$instance/tracing_on" && trace-cmd stop &&
		cat "$instance/trace" >instance.txt && trace-cmd extract -o trace.dat &&
		trace-cmd report -t >report.txt && trace-cmd report -t -l >flags.txt
}

imports_every_line()
{
	for input in "${imports[@]}"; do
		holds '.events > 1000 and .unreadable == [] and .losses.lost_events == null' \
			import "$input" -o "$input.sketch" || return
	done
}

# Without the names, for which the text has only a guess until a task's first switch.
events_of()
{
	sketch events "$1.sketch" --json | sed -n 's/,"comm":"[^"]*"//; /"time_ns"/p'
}

texts_equal_the_binary()
{
	events_of trace.dat >binary && (($(wc -l <binary) > 1000)) &&
		events_of report.txt | diff binary - && events_of flags.txt | diff binary -
}

calls_match_the_log()
{
	for input in "${imports[@]}"; do
		for player in 0 1; do
			holds "(.syscalls | INDEX(.name)) as \$calls | \$calls.getppid.count == \$log.rounds and
				\$calls.futex.count == \$log.players[$player].futexes" \
				stats "$input.sketch" --pid "$(jq ".players[$player].tid" load.json)" || return
		done
	done
}

# Its first turn on a CPU follows no switch of its own, and it may be preempted after it has counted.
switches_match_the_log()
{
	local turns='(.threads | INDEX(.tid)) as $threads |
		[$log.players[] | .switches as $own | $threads["\(.tid)"] | .wakeups + .preemptions - $own]'
	local wanted

	wanted=$(holds "$turns" sched module.sketch) &&
		jq -e 'all(. >= 1 and . <= 10)' <<<"$wanted" || return
	for input in "${imports[@]}"; do
		holds "($turns) == $wanted" sched "$input.sketch" || return
	done
}

# Only those with a player as root. The recordings begin at different points of the launch.
sketches_match_the_module()
{
	local shapes='[.shapes[] | select(.path | test("^(ask.*>a:2|a:2.*>ask)")) | [.path, .count, .partial]] | sort'
	local wanted found

	wanted=$(holds "$shapes" show module.sketch) && echo "module: $wanted" &&
		holds "$shapes | map(.[1]) | add | . > \$log.rounds / 2 and . <= \$log.rounds" \
			show module.sketch || return
	for input in trace.dat flags.txt report.txt; do
		found=$(holds "$shapes" show "$input.sketch") && echo "$input: $found" &&
			[[ $found == "$wanted" ]] || return
	done
}

forks_join_the_parent()
{
	for input in trace.dat flags.txt report.txt module; do
		holds 'any(.shapes[]; .path | endswith("import_load>fighter"))' show "$input.sketch" || return
	done
}

why_finds_the_lock()
{
	for input in "${imports[@]}" module; do
		holds 'any(.findings[]; .cause == "lock" and .culprit == "fighter" and
			.object == "futex \($log.mutex)")' why "$input.sketch" || return
	done
}

says_what_each_lacks()
{
	holds '.lacks == []' why module.sketch &&
		holds '.lacks | index("processes") and (index("context") | not)' why trace.dat.sketch &&
		holds '.lacks | index("context") and index("arch")' why report.txt.sketch &&
		holds '.lacks == ["descriptors", "interrupts", "block", "memory", "masks", "cgroups"]' \
			why instance.txt.sketch
}

# An event that two buffers have counts once.
instances_are_merged()
{
	local version wanted

	for version in 6 7; do
		trace-cmd record --file-version $version -o both.dat -C mono -e sched_waking \
			-e sched_process_fork -B sch -C mono -e sched_switch -e sched_waking sleep 0.1 &&
			trace-cmd report both.dat >both.txt || return
		wanted="(.kinds | INDEX(.name)) as \$kinds | [.buffers[].name] == [\"[top]\", \"sch\"] and
			\$kinds.sched_switch.count == $(grep -c ' sched_switch:' both.txt) and
			\$kinds.sched_waking.count >= $(grep -c '^sch:.* sched_waking:' both.txt) and
			\$kinds.sched_waking.count < 0.75 * $(grep -c ' sched_waking:' both.txt) and
			([.buffers[] | .read + .repeated] | add) == $(grep -c ' sched_[a-z_]*:' both.txt)"
		holds "$wanted" import both.dat -o both.sketch || return
	done
}

another_clock_is_left_out()
{
	for version in 6 7; do
		trace-cmd record --file-version $version -o clocks.dat -C tai -e sched_waking \
			-B sch -C mono -e sched_switch sleep 0.1 &&
			holds '[.kinds[].name] == ["sched_switch"] and .buffers[0].other_clock > 0 and
				.losses.lost_buffers == 1' import clocks.dat -o clocks.sketch || return
	done
}

# The local clock starts earlier in the boot than mono does, by a second or so.
a_near_clock_is_left_out()
{
	trace-cmd record -o near.dat -C mono -e sched_waking \
		-B sch -C local -e sched_switch -e sched_waking sleep 0.1 &&
		holds '.buffers[0].read == 0 and .buffers[0].other_clock > 0 and
			.losses.lost_buffers == 1' import near.dat -o near.sketch
}

fields_equal_the_text()
{
	echo 1 >"$instance/options/fields" && cat "$instance/trace" >fields.txt &&
		holds '.unreadable == []' import fields.txt -o fields.sketch &&
		events_of instance.txt >text && events_of fields | diff text -
}

clean_up()
{
	[[ ! -d $instance ]] || rmdir "$instance"
	trace-cmd stop && echo >"$tracefs/set_event" && echo 1 >"$tracefs/buffer_size_kb"
	[[ ! ${OUT-} ]] || cp -r "$work" "$OUT/import"
}

enter_work_folder
load_module || bail_out 'the module does not load'
run_cases "${cases[@]}"
finish
