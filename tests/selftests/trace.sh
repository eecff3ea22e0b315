#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sketch record --events" against ftrace's record of the same run, and against what was done.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"

cases=(records_beside_ftrace counts_agree every_type_is_seen time_never_runs_back
	interleaved_writes_are_in_order arguments_are_right threads_are_named swap_agrees_with_vmstat
	only_chosen_classes_are_kept compat_calls_are_named goes_on_whatever_the_control_file_says
	stalled_recorder_shows_its_loss killed_recorder_leaves_a_capture)
workloads=$here/workloads
trace=/sys/kernel/tracing/instances/sketch-trace
cgroup=$cgroups/sketch-trace
disk=/dev/vda

# Each tracepoint, and the type that it becomes.
types='sys_enter enter sys_exit exit page_fault_user fault
	irq_handler_entry irq_entry irq_handler_exit irq_exit
	softirq_entry softirq_entry softirq_exit softirq_exit
	hrtimer_expire_entry timer timer_expire_entry timer
	sched_switch switch sched_waking waking sched_migrate_task migrate
	sched_process_fork fork sched_process_exec exec sched_process_exit task_exit
	signal_generate signal block_rq_issue block_issue block_rq_complete block_done
	mm_vmscan_memcg_reclaim_begin reclaim_begin mm_vmscan_memcg_reclaim_end reclaim_end
	inet_sock_set_state socket_state kfree_skb drop tcp_retransmit_skb retransmit'
for vector in local_timer reschedule call_function{,_single} irq_work; do
	types+=" ${vector}_entry irq_entry ${vector}_exit irq_exit"
done

start_ftrace()
{
	mkdir -p "$trace" && echo 4096 >"$trace/buffer_size_kb" &&
		xargs -n 2 <<<"$types" | cut -d ' ' -f 1 >"$trace/set_event"
}

swapped()
{
	awk '$1 == "pswpin" || $1 == "pswpout" { print $2 }' /proc/vmstat | xargs
}

records_beside_ftrace()
{
	echo +memory >"${cgroup%/*}/cgroup.subtree_control" && mkdir "$cgroup" || return
	mkswap "$disk" && swapon "$disk" && swapped >vmstat && start_ftrace || return
	sketch record --events -o capture -- "$workloads/event_mix" "$cgroup" >port 2>said
	echo 0 >"$trace/tracing_on"
	swapped >>vmstat
	cat said && grep -q 'lost none' said && ! grep 'left out' said || return
	cat "$trace/trace" >ftrace && sketch events capture >listing &&
		! grep -h '^overrun' "$trace"/per_cpu/*/stats | grep -v ': 0$'
}

# From lines of "CPU TYPE IS-EDGE", count between each CPU's first and last switch to an edge.
tally()
{
	awk '
	$1 in begun { since[$1 " " $2]++ }
	$3 {
		begun[$1]
		for (key in since)
			if (key + 0 == $1)
				count[key] = since[key]
	}
	END { for (key in count) print key, count[key] }' | sort
}

counts_agree()
{
	awk -v types="${types//$'\n'/ }" '
	BEGIN { for (n = split(types, words); n; n -= 2) type[words[n - 1] ":"] = words[n] }
	match($0, /\[[0-9]+\] [^ ]+ +[0-9.]+: [a-z_]+:/) {
		split(substr($0, RSTART + 1, RLENGTH - 1), words)
		print words[1] + 0, type[words[4]], /next_comm=edge /
	}' ftrace | tally >theirs
	awk 'NR > 1 && $5 != "mark" && $5 != "swap" { print $2, $5, / switch .*whom=edge$/ }' listing |
		tally >ours
	diff theirs ours && [[ -s ours ]]
}

every_type_is_seen()
{
	diff <(xargs -n 2 <<<"$types" | cut -d ' ' -f 2 | sort -u) <(cut -d ' ' -f 2 ours | sort -u)
}

# The reader would hide a late event by moving it, which shows as a run of equal times.
time_never_runs_back()
{
	awk 'NR > 2 && $1 < last { bad = 1 } $1 == last { same++ } { last = $1 }
	     END { print same + 0, "of", NR, "equal"; exit bad || same > NR / 100 }' listing
}

interleaved_writes_are_in_order()
{
	awk '{ print $1, "size=" length($0) + 1 }' lines >written
	sketch events capture --class fs | awk '/ enter call=write fd=77 / { print $4, $8 }' >traced
	diff written traced && (($(cut -d ' ' -f 1 written | uniq | wc -l) > 10))
}

has()
{
	local pattern

	for pattern; do
		grep -qE -- "$pattern" listing || { echo "nothing matches $pattern"; return 1; }
	done
}

arguments_are_right()
{
	has ' mark text=from here$' ' enter call=msgsnd (fd|id)=[0-9]+ size=33$' \
		' enter call=read fd=999 size=12345$' ' exit call=read result=-9' \
		' exit call=unknown_syscall result=-38' ' exit call=rt_sigreturn ' \
		' signal signal=10 ' ' left +task_exit status=768' ' left +switch .*state=dead' \
		' exec .*file=/.*/true$' " retransmit port=[1-9][0-9]* remote_port=$(<port)$" \
		" socket_state .*port=$(<port) remote_port=0" ' drop .*protocol=2048' \
		" block_issue device=(dev:)?($(<"/sys/block/${disk##*/}/dev")|vda) .*write=1" \
		' reclaim_begin order=0 cgroup=1' ' irq_entry .*name=virtio'
}

# A move to another cgroup changes the tier.
threads_are_named()
{
	! awk '$4 == "?"' listing | grep . && has ' true +exit call=execve' &&
		sketch events capture --cgroup "/${cgroup##*/}" | grep -q event_mix
}

swap_agrees_with_vmstat()
{
	awk -F '[ =]' 'NR == FNR { pages[0] = $1 - pages[0]; pages[1] = $2 - pages[1]; next }
		/ swap out=/ { seen[$(NF - 2)] += $NF }
		END {
			print "in", pages[0], seen[0], "out", pages[1], seen[1]
			exit !pages[0] || pages[0] != seen[0] || pages[1] != seen[1]
		}' vmstat listing
}

only_chosen_classes_are_kept()
{
	sketch record --events=fs,mark -o capture -- bash -c 'echo $$ >/proc/sketch/mark' &&
		sketch events capture >listing && has ' bash +mark ' ' enter call=write fd=1 ' &&
		! awk 'NR > 1 && $5 !~ /^(enter|exit|mark)$/ || / call=(mmap|brk)/' listing | grep . &&
		! sketch record --events=fs,disk -o capture 2>said && grep "'disk'" said
}

compat_calls_are_named()
{
	[[ -x $workloads/service32 ]] || return 0
	sketch record --events=syscall,fs -o capture -- "$workloads/service32" 5 &&
		sketch events capture >listing && (($(grep -c ' enter call=lseek fd=0' listing) == 5))
}

# shellcheck disable=SC2016 # The inner shell expands them.
goes_on_whatever_the_control_file_says()
{
	sketch record --events -o capture -- bash -c '
		for line in mode=sched stop "reset start" comm=nobody; do
			echo "$line" >/proc/sketch/control && /bin/echo "$line" >/proc/sketch/mark
		done' && sketch events capture >listing && (($(grep -c ' echo  *mark ' listing) == 4))
}

# Start a recorder as $recorder, and wait until it records.
start_recorder()
{
	rm -f capture said
	"$SKETCH_BIN" record "$1" -o capture 2>said &
	recorder=$!
	until grep -qs 'recording to' said; do
		kill -0 "$recorder" && sleep 0.1 || return
	done
}

stalled_recorder_shows_its_loss()
{
	local i

	load_module trace_kb=128 && start_recorder --events=mark || return
	kill -STOP "$recorder"
	for ((i = 0; i < 2000; i++)); do
		printf '%0200d\n' "$i"
	done >/proc/sketch/mark
	sketch record --events -o second -d 1ms 2>refusal
	kill -CONT "$recorder" && kill "$recorder" && wait "$recorder" || return
	grep busy refusal && grep 'of 2000 events were lost' said && sketch events capture >listing &&
		awk -F = '/ mark / { n++ } / lost / { n += $2 } END { exit n != 2000 }' listing &&
		has ' lost '
}

killed_recorder_leaves_a_capture()
{
	local tries

	start_recorder --events=mark && echo last >/proc/sketch/mark || return
	for ((tries = 0; tries < 50; tries++)); do
		! sketch events capture | grep -q last || break
		sleep 0.2
	done
	kill -KILL "$recorder"
	wait "$recorder"
	sketch events capture >listing 2>said && has 'text=last' && grep 'cut short' said &&
		rmmod sketch
}

clean_up()
{
	[[ ! -d $trace ]] || rmdir "$trace"
	[[ ! -d $cgroup ]] || rmdir "$cgroup"
	! grep -q "^$disk " /proc/swaps || swapoff "$disk"
}

enter_work_folder
load_module || bail_out 'the module does not load'
run_cases "${cases[@]}"
awk '{ sum += $3 } END { print "#", sum, "events were counted beside ftrace" }' ours
finish
