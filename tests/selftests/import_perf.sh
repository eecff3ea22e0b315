#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One workload under the module and 'perf sched record' at once, and perf's other ways to record.
# The imports are held against the module's capture, and against what perf itself counts.
# shellcheck disable=SC2016 # The dollars belong to jq and other programs.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"

cases=(records reads_every_event agrees_with_the_module texts_equal_the_binary
	counts_what_perf_lost_in_a_pipe)
workload=$here/workloads/import_load
# Two copies, so that their threads compete.
load=(sh -c '"$0" & "$0"; wait' "$workload")

# holds FILTER COMMAND...: of the command's JSON.
holds()
{
	sketch "${@:2}" --json >out.json && jq -e "$1" out.json
}

records()
{
	[[ -d /sys/kernel/tracing/events ]] || mount -t tracefs none /sys/kernel/tracing
	perf sched record -N -B --no-bpf-event -g -k mono -o perf.data -- \
		"$SKETCH_BIN" record -o module.sketch -- "${load[@]}" >/dev/null
}

reads_every_event()
{
	local kinds

	kinds=$(perf script -i perf.data -F event | tr -d ' ' | cut -d: -f2 |
		jq -Rsc 'split("\n")[:-1] | group_by(.) | map({ (.[0]): length }) | add') &&
		holds "(.kinds | map({ (.name): .count }) | add) == $kinds and .events > 1000 and
			.unreadable == [] and .losses.lost_events == null and .losses.lost_switches == null" \
			import perf.data -o perf.sketch
}

# The two take their times at different points of a tracepoint, and each delays the other. A
# median can fall between two clusters, where one late event moves it far, so one tier's may differ.
# An import that lost a switch gives a count of zero as unknown.
agrees_with_the_module()
{
	for capture in module perf; do
		holds '[.tiers[] | select(.name | test("^(ask|a:2|fighter)"))] | INDEX(.name) | map_values({
			wakeups, preemptions, migrations, cpu_ns, queued_ns, wakeup_p50_ns: .wakeup.p50_ns,
			wakeup_p99_ns: .wakeup.p99_ns, run_p50_ns: .run.p50_ns, run_p99_ns: .run.p99_ns })' \
			sched $capture.sketch >$capture.json || return
		jq -r --arg name $capture 'to_entries[] | "# \($name) \(.key) \(.value)"' $capture.json
	done
	jq -es '. as [$own, $perf] |
		def errors($key): [$perf | to_entries[] | .value[$key] / $own[.key][$key] - 1 | fabs] | sort;
		($perf | length == 3 and all(to_entries[]; $own[.key] as $wanted | .value |
			.wakeups > 300 and .wakeups == $wanted.wakeups and
			(.preemptions // 0) == $wanted.preemptions)) and
		all(errors("cpu_ns", "queued_ns")[2], errors("wakeup_p50_ns", "run_p50_ns")[1]; . < 0.15)
	' module.json perf.json
}

# By default perf prints no process ids.
events_of()
{
	sketch events "$1" --json | sed -n 's/,"comm":"[^"]*"//; s/,"pid":[0-9]*//; /"time_ns"/p'
}

texts_equal_the_binary()
{
	events_of perf.sketch >binary && (($(wc -l <binary) > 1000)) || return
	for options in '' '-F comm,pid,tid,cpu,time,event,trace'; do
		echo "perf script $options"
		# shellcheck disable=SC2086
		perf script -i perf.data --ns $options | holds '.unreadable == []' import - -o text.sketch &&
			events_of text.sketch | diff binary - || return
	done
}

# With a buffer of one page, and perf stopped while the events come.
counts_what_perf_lost_in_a_pipe()
{
	local gaps

	perf record --no-bpf-event -a -m 1 -e sched:sched_switch -e sched:sched_waking -o - -- \
		sh -c 'kill -STOP $PPID; "$0" >&2; kill -CONT $PPID; "$0" >&2' "$workload" |
		tee lost.data | holds '.format == "perf.data"' import - -o lost.sketch &&
		gaps=$(perf script -i lost.data -D | sed -n 's/.*PERF_RECORD_LOST: .*lost://p' | jq -sc) &&
		jq -e "$gaps as \$gaps | .losses | .lost_events > 100 and .lost_events == (\$gaps | add) and
			.lost_gaps == (\$gaps | length)" out.json
}

clean_up()
{
	[[ ! ${OUT-} ]] || cp -r "$work" "$OUT/import_perf"
}

enter_work_folder
load_module || bail_out 'the module does not load'
run_cases "${cases[@]}"
finish
