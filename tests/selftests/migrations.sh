#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Migrations in "sketch sched", in the views and in an import, against ftrace's sched_migrate_task.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"

cases=(records_beside_ftrace every_thread_agrees views_agree import_agrees
	import_without_the_event_is_a_lower_bound scheduler_only_mode_agrees)
tracefs=/sys/kernel/tracing
trace=$tracefs/instances/sketch-migrations

# spin MICROSECONDS: it reads the clock, since on PREEMPT_RT it would keep a timer from firing.
spin()
{
	local end=$((${EPOCHREALTIME/[.,]/} + $1))

	while ((${EPOCHREALTIME/[.,]/} < end)); do :; done
}

# A sleeper is sent back and forth between its wake-ups, and a spinner while it is queued behind
# real-time ones. Then hackbench runs.
load()
{
	local victim

	cp /bin/sh victim && taskset -pc 0,1 $BASHPID || return
	rm -f alarm && mkfifo alarm || return
	./victim -c 'while read -r _; do :; done' <alarm &
	victim=$!
	for cpu in 0 1 0 1 0 1; do
		sleep 0.1
		taskset -pc $cpu $victim >&2
		echo
	done >alarm
	wait
	./victim -c 'while :; do :; done' &
	victim=$!
	for cpu in 0 1; do
		taskset -c $cpu chrt -f 1 bash -c "$(declare -f spin); spin 400000" &
	done
	chrt -f 3 sh -c "for cpu in 0 1 0 1 0 1 0 1; do taskset -pc \$cpu $victim; done"
	kill $victim
	wait
	hackbench -g 2 -f 5 -l 150
}

# Prints "TID MOVES QUEUED" for each thread of the load. It shares no code with the import.
ftrace_counts()
{
	awk '
	function pid() { return substr($0, index($0, " pid=") + 5) + 0 }
	/: sched_waking: / { waking[pid()] = 1 }
	/: sched_wakeup: / { waking[pid()] = 0 }
	/: sched_migrate_task: / && substr($(NF - 1), 10) != substr($NF, 10) {
		moves[pid()]++
		queued[pid()] += !waking[pid()]
	}
	/: sched_switch: prev_comm=(hackbench|victim) / {
		ours[substr($0, index($0, "prev_pid=") + 9) + 0]
	}
	END { for (tid in ours) print tid, moves[tid] + 0, queued[tid] + 0 }' ftrace | sort -n
}

sketch_counts()
{
	sketch sched "$1" --json | jq -r '.threads[] |
		select(.name | test("^(hackbench|victim)$")) |
		"\(.tid) \(.migrations) \(.migrations_queued)"' | sort -n
}

records_beside_ftrace()
{
	[[ -d $tracefs/instances ]] || mount -t tracefs none "$tracefs"
	mkdir -p "$trace" && echo mono >"$trace/trace_clock" &&
		echo 4096 >"$trace/buffer_size_kb" &&
		echo sched:sched_{waking,wakeup,switch,migrate_task,process_fork} \
			>"$trace/set_event" &&
		: >"$trace/trace" && echo 1 >"$trace/tracing_on" &&
		echo reset >/proc/sketch/control &&
		sketch record -o capture -- bash -c "$(declare -f spin load); load" &&
		cat /proc/sketch/{stats,cpus} >views && echo 0 >"$trace/tracing_on" || return
	cat "$trace/trace" >ftrace &&
		! grep -h '^overrun' "$trace"/per_cpu/*/stats | grep -v ': 0$' &&
		ftrace_counts >theirs &&
		awk '{ moves += $2; queued += $3 }
		     END { print "# ftrace has", moves, "moves of the load,", queued, "while queued"
			   exit NR < 20 || queued < 7 || moves == queued }' theirs
}

every_thread_agrees()
{
	sketch_counts capture | diff theirs -
}

# The views cover the whole machine, for less time than ftrace and for more than the load.
views_agree()
{
	awk -v all="$(grep -c ': sched_migrate_task: ' ftrace)" '
	NR == FNR { moves += $2; queued += $3; next }
	sub(/^migrations=/, "") { stats = $0 + 0 }
	sub(/^queued_moves=/, "") { stats_queued = $0 + 0 }
	/^cpu=/ && sub(/.* migrations=/, "") { cpus += $1 }
	END {
		print moves, cpus, stats, all, "queued:", queued, stats_queued
		exit !(moves <= cpus && cpus <= all && moves <= stats && stats <= all &&
		       queued <= stats_queued && stats_queued < stats)
	}' theirs views
}

import_agrees()
{
	sketch import ftrace -o imported && sketch_counts imported | diff theirs -
}

import_without_the_event_is_a_lower_bound()
{
	grep -v sched_migrate_task ftrace >fewer && sketch import fewer -o bound &&
		sketch sched bound | grep '^migrations  at least [1-9]' &&
		sketch sched bound --json |
		jq -e --argjson all "$(grep -c sched_migrate_task ftrace)" \
			'.total | .migrations == null and .migrations_queued == null and
				.migrations_at_least < $all'
}

scheduler_only_mode_agrees()
{
	echo mode=sched >/proc/sketch/control && records_beside_ftrace && every_thread_agrees
}

clean_up()
{
	[[ ! -d $trace ]] || rmdir "$trace"
}

enter_work_folder
load_module || bail_out 'the module does not load'
run_cases "${cases[@]}"
finish
