# SPDX-License-Identifier: GPL-2.0
# Print the results of "measure" as tables. Fails if sketch skipped any of the work.
# With -v timed=1 they are nanoseconds, from repeated runs, and are set against no goal.

BEGIN {
	title["syscall"] = "plain system call"
	title["pipe"] = "pipe round trip"
	title["futex"] = "futex round trip"
	title["nginx"] = "nginx, 612 bytes"
	title["remote"] = "nginx, remote client"
	title["server"] = "  without the client"
	title["dual"] = "nginx, dual-stack"
	title["unix"] = "nginx, Unix socket"
	title["gzip"] = "nginx, gzip of 16 KB"
	title["redis"] = "redis, GET by 16"
	title["go"] = "Go, with one call"
	title["node"] = "Node, with one call"
	target["syscall"] = 110
	target["pipe"] = 2000
	target["futex"] = 1800
	target["nginx"] = target["remote"] = target["dual"] = 5
	target["gzip"] = 1
	for (workload in title)
		if (workload !~ /^(syscall|pipe|futex)$/)
			in_percent[workload] = 1
}

{
	if ($2 == "none" && !runs[$1, $2])
		workloads[++nr_workloads] = $1
	else if ($2 != "none" && !seen[$2]++)
		tracers[++nr_tracers] = $2
	add_run($1, $2, $3 + 0)
}

$2 ~ /^(events|stacks|perf|perfcpu)$/ {
	if ($2 == "events")
		bytes[$1] = $4 ? $5 / $4 : 0
	if ($6 && $2 ~ /^perf/)
		notes = notes title[$1] ": " $2 " lost events, so its figure is too low\n"
	else if ($6)
		faults = faults "FAILED: " title[$1] ": events were lost\n"
	next
}

NF > 3 {
	audits++
	if ($4 < 0.99 * $5 || $4 > 1.01 * $5)
		faults = faults "FAILED: " title[$1] ", " $2 ": counted " $4 " of " $5 "\n"
	if ($6)
		faults = faults "FAILED: " title[$1] ", " $2 ": records were lost\n"
}

# Keep the runs in order. The cost is their median, and the spread is half of their range.
function add_run(workload, tracer, value,    key, n, i)
{
	key = workload SUBSEP tracer
	n = ++runs[key]
	for (i = n; i > 1 && run[key, i - 1] > value; i--)
		run[key, i] = run[key, i - 1]
	run[key, i] = value
	cost[key] = (run[key, int((n + 1) / 2)] + run[key, int(n / 2) + 1]) / 2
	spread[key] = (run[key, n] - run[key, 1]) / 2
}

function added(workload, tracer,    more)
{
	more = cost[workload, tracer] - cost[workload, "none"]
	return workload in in_percent ? 100 * more / cost[workload, "none"] : more
}

function figure(workload, value)
{
	return sprintf(workload in in_percent ? "%.2f%%" : "%.0f", value)
}

function print_heading(workload,    i)
{
	printf "\n%-21s %9s", workload in in_percent ? "Added to a request" : \
		timed ? "Nanoseconds added" : "Instructions added", "untraced"
	for (i = 1; i <= nr_tracers; i++)
		printf " %8s", tracers[i]
	print has_goals ? "   goal for sketch" : ""
}

function print_row(workload,    i)
{
	printf "%-21s %9.0f", title[workload], cost[workload, "none"]
	for (i = 1; i <= nr_tracers; i++)
		printf " %8s", ((workload, tracers[i]) in cost) ? \
			figure(workload, added(workload, tracers[i])) : ""
	if (has_goals && workload in target)
		printf " %8s %s", figure(workload, target[workload]),
			(added(workload, "sketch") <= target[workload] ? "met" : "MISSED")
	print ""
}

function print_spread(workload,    i, unit)
{
	unit = workload in in_percent ? cost[workload, "none"] / 100 : 1
	printf "%-21s %9.0f", "  spread, +/-", spread[workload, "none"]
	for (i = 1; i <= nr_tracers; i++)
		printf " %8s", figure(workload, spread[workload, tracers[i]] / unit)
	print ""
}

function judge(value, goal)
{
	return sprintf("%.1f, for a goal of %d: %s", value, goal, value <= goal ? "met" : "MISSED")
}

END {
	has_goals = !timed && "sketch" in seen
	if (("redis", "bpf") in cost)
		target["redis"] = added("redis", "bpf") / 2
	for (n = 1; n <= nr_workloads; n++) {
		if (n == 1 || (workloads[n] in in_percent) != (workloads[n - 1] in in_percent))
			print_heading(workloads[n])
		print_row(workloads[n])
		if (timed)
			print_spread(workloads[n])
	}
	print ""
	if (has_goals && "redis" in target)
		print "The goal for redis is half of bpf."
	if (("pipe", "record") in cost)
		print "Under record, instructions a pipe round trip: " \
			judge(added("pipe", "record"), 7000)
	if (!timed && ("pipe", "sched") in cost)
		print "In scheduler-only mode, a pipe round trip: " \
			judge(added("pipe", "sched"), 900)
	if ("syscall" in bytes)
		print "With --events, instructions a system call: " judge(added("syscall", "events"), 400)
	if (bytes["nginx"])
		print "With --events, bytes an event of nginx: " judge(bytes["nginx"], 8)
	if (audits && !faults)
		print "In " audits " checked runs, sketch lost nothing and counted within 1%."
	printf "%s%s", notes, faults
	exit faults != ""
}
