#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sketch stats" and "sketch events" against a workload's own log and getrusage().
# shellcheck disable=SC2016 # The dollars belong to jq and other programs.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"

# record OPTION...: leaves the workload's log in "truth", and its statistics in "json".
record()
{
	rm -f capture
	sketch record -o capture "$@" -- "$here/workloads/logged" >truth &&
		sketch stats capture --json --comm logged >json
}

# holds FILTER: $log is the workload's log, $it its process, and call(NAME) one of its calls.
holds()
{
	jq -e --slurpfile logs truth '$logs[0] as $log | (.processes[] | select(.pid == $log.pid)) as $it |
		def call($name): $it.syscalls[] | select(.name == $name);
		def near($truth; $part): (. - $truth | fabs) <= $truth * $part;'"$1" json && return
	cat truth
	sketch stats capture --comm logged
	return 1
}

records_events()
{
	record --events && holds '.losses.lost_events == null and $it.name == "logged" and $it.threads == 2' &&
		sed 's/^/# /' truth && jq -rc '"# \(.total | del(.waits))"' json
}

counts_calls_and_errors()
{
	holds '(call("getppid") | .count == $log.calls and .errors == 0) and
		(call("fchdir") | .count == $log.calls and .errors == $log.calls and .last_error == "EBADF")'
}

# The workload reads its clock outside the call, and the host may stop it in between.
times_calls()
{
	holds 'call("clock_nanosleep") | .count == $log.naps and .cpu_ns < .total_ns / 2 and
		.total_ns >= $log.asked_ns and .total_ns <= $log.slept_ns and .max_ns <= $log.longest_ns'
}

cpu_time_agrees_with_getrusage()
{
	holds '$it.user_ns + $it.kernel_ns + $it.interrupt_ns == $it.cpu_ns and
		($it.cpu_ns | near($log.user_ns + $log.system_ns; 0.1)) and
		($it.switches | . >= $log.switches and . <= $log.switches + 40)'
}

# The kernel only samples this split at its ticks; the workload knows its two phases exactly.
user_and_kernel_time_agree()
{
	holds '($it.user_ns / ($it.user_ns + $it.kernel_ns) - $log.user_ns / ($log.user_ns + $log.system_ns) |
			fabs < 0.2) and
		$it.user_ns + $it.interrupt_ns > 0.8 * $log.spun_ns and
		call("pread64").cpu_ns + $it.interrupt_ns > 0.8 * $log.copied_ns and
		call("pread64").cpu_ns < 1.1 * $log.copied_ns'
}

# A nap may be over before the thread has left its CPU.
names_the_waits()
{
	holds '$it.waits.sleep | .count >= $log.naps - 2 and .count <= $log.naps and
		.total_ns > 0.6 * $log.asked_ns and .total_ns <= $log.slept_ns'
}

periods_add_up()
{
	holds '([.periods[].cpu_ns] | add) == .total.cpu_ns and ([.periods[].calls] | add) == .total.calls and
		(.machine | .busy_ns + .idle_ns > 0.95 * .capacity_ns)'
}

lists_the_same_calls()
{
	local pid calls fd

	read -r pid calls fd < <(jq -r '"\(.pid) \(.calls) \(.fd)"' truth)
	sketch events capture --pid "$pid" --class fs >listed || return
	grep -m2 fchdir listed
	(($(grep -c ' exit call=fchdir result=-9 error=EBADF$' listed) == calls)) &&
		grep -m1 " enter call=pread64 fd=$fd size=1048576$" listed && ! grep -m1 getppid listed &&
		tail -n +2 listed | sort -csg -k1,1
}

filters_by_time_and_cpu()
{
	sketch events capture --json --cpu 1 --class irq,sched --from 100ms --to 0.5s |
		jq -e '.start_ns as $start | .events | length > 0 and all(.cpu == 1 and
			(.type | test("^(irq_|switch|waking|migrate)")) and
			(.time_ns - $start | . >= 1e8 and . <= 5e8))'
}

without_events_the_rest_is_unknown()
{
	record && holds 'call("getppid") == { name: "getppid", count: $log.calls, total_ns: null,
			max_ns: null, cpu_ns: null, errors: null } and
		[$it.user_ns, $it.kernel_ns, $it.interrupt_ns] == [null, null, null] and
		($it.cpu_ns | near($log.user_ns + $log.system_ns; 0.1))' || return
	sketch events capture 2>stderr
	(($? == 2)) && grep 'no single events' stderr
}

enter_work_folder
load_module || bail_out 'the module does not load'
run_cases records_events counts_calls_and_errors times_calls cpu_time_agrees_with_getrusage \
	user_and_kernel_time_agree names_the_waits periods_add_up lists_the_same_calls \
	filters_by_time_and_cpu without_events_the_rest_is_unknown
finish
