# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# attach_NAME and detach_NAME for each tracer. The peers all watch the same four events.

# An instance of our own leaves alone whatever else is being traced.
ftrace=/sys/kernel/tracing/instances/sketch-bench

attach_none() { :; }
detach_none() { :; }

attach_empty() { insmod "$built/empty/empty.ko"; }
detach_empty() { rmmod empty; }

# The stitchers are bound to the one CPU whose time is counted.
attach_sketch()
{
	local stitcher

	insmod "$SKETCH_KO"
	[[ ${METAL_CPU-} ]] || return 0
	for stitcher in $(pgrep -P 2 '^sketchd/'); do
		taskset -pc "$METAL_CPU" "$stitcher" >/dev/null || { detach_sketch; return 1; }
	done
}

detach_sketch() { rmmod sketch; }

attach_sched() { attach_sketch; echo mode=sched >/proc/sketch/control; }
detach_sched() { detach_sketch; }

# Each workload gets a recording of its own; see start_recorder.
attach_events() { attach_sketch; }
detach_events() { detach_sketch; }
attach_record() { attach_sketch; }
detach_record() { detach_sketch; }
attach_watch() { attach_sketch; }
detach_watch() { detach_sketch; }
attach_stacks() { attach_sketch; }
detach_stacks() { detach_sketch; }

has_recorder()
{
	[[ $tracer =~ ^(record|watch|events|stacks)$ ]]
}

# No interval of watch ends during a run. Its reviews are held to 1% of a CPU over minutes, so one
# of them would swamp a run of a second. tests/bench/budget counts them.
start_recorder()
{
	local command=(record -o /tmp/events.sketch)

	case $tracer in
	watch) command=(watch --dir /tmp/saved --textfile /tmp/sketch.prom --every 1h) ;;
	events | stacks) command+=("--$tracer") ;;
	esac
	: >/tmp/recorder.log
	"$SKETCH_BIN" "${command[@]}" 2>>/tmp/recorder.log &
	recorder=$!
	until grep -qE 'recording to|watching' /tmp/recorder.log; do
		kill -0 "$recorder" || die "the recorder failed: $(</tmp/recorder.log)"
		sleep 1
	done
}

stop_recorder()
{
	kill "$recorder"
	wait "$recorder"
	if [[ $tracer == watch ]]; then
		mv /tmp/sketch.prom "/tmp/out/$workload-watch.prom"
	else
		mv /tmp/events.sketch "/tmp/out/$workload-$tracer.sketch"
	fi
}

# Set $recorded to the events kept, the bytes of the file, and whether any was lost.
count_events()
{
	recorded=$(sed -n 's/.*recorded \([0-9]*\) events, and lost none/\1/p' /tmp/recorder.log)
	recorded="${recorded:-0} $(stat -c %s "/tmp/out/$workload-$tracer.sketch") $((!recorded))"
}

# perf only copies stacks. Unwinding them comes later, and is not counted.
attach_perf() { :; }
detach_perf() { :; }
attach_perfcpu() { :; }
detach_perfcpu() { :; }

# "perf" takes the stacks that sketch does: 500 samples a second, each wait and each wake-up.
# "perfcpu" has perf's default: 4,000 samples a second, and nothing else.
start_perf()
{
	local events=(-e cpu-clock/freq=500/ -e sched:sched_waking -e sched:sched_switch
		--filter 'prev_state & 255')

	[[ $tracer == perf ]] || events=()
	rm -f /tmp/perf.ready
	perf record -a --call-graph dwarf --no-buildid --no-bpf-event -m 1M -o /tmp/perf.data \
		"${events[@]}" -- sh -c ': >/tmp/perf.ready; exec sleep infinity' 2>/tmp/perf.log &
	recorder=$!
	until [[ -e /tmp/perf.ready ]]; do
		kill -0 "$recorder" || die "perf failed: $(</tmp/perf.log)"
		sleep 1
	done
}

# Set $recorded, as count_events does.
stop_perf()
{
	kill "$recorder"
	wait "$recorder" || grep -q 'Captured and wrote' /tmp/perf.log || die "$(</tmp/perf.log)"
	recorded=$(stat -c %s /tmp/perf.data)
	recorded=$(perf report -i /tmp/perf.data --stats | awk -v bytes="$recorded" '
		$1 == "SAMPLE" && !samples { samples = $3 }
		$1 == "LOST" { lost = 1 }
		END { print samples + 0, bytes, lost + 0 }')
	rm /tmp/perf.data
}

attach_budget() { insmod "$SKETCH_KO" "pause_ms=$PAUSE_MS"; echo budget=2 >/proc/sketch/control; }
detach_budget() { detach_sketch; }

# Start a tracer that prints a line once it is attached.
start_resident()
{
	exec {resident_output}< <(exec "$@")
	resident=$!
	read -r -u "$resident_output" || die "$1 did not attach"
}

stop_resident()
{
	kill "$resident"
	cat <&"$resident_output" >/dev/null
	exec {resident_output}<&-
}

attach_bpf() { start_resident "$built/attach" "$built/baseline.bpf.o"; }
detach_bpf() { stop_resident; }

# BEGIN would run too early: before the other probes are attached.
attach_bpftrace()
{
	start_resident bpftrace -q -B line -e "$(<"$here/peers/baseline.bt")
		interval:s:1 /!@ready/ { @ready = 1; printf(\"ready\n\"); }"
}

detach_bpftrace() { stop_resident; }

# Nothing reads the buffer, so this is the cost of recording alone.
attach_ftrace()
{
	mkdir $ftrace
	echo raw_syscalls:sys_enter raw_syscalls:sys_exit sched:sched_switch sched:sched_waking \
		>$ftrace/set_event || { detach_ftrace; return 1; }
}

detach_ftrace() { rmdir $ftrace; }
