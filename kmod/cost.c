// SPDX-License-Identifier: GPL-2.0
/* Sums the module's CPU time and the machine's busy time. Cache effects are not measured. */
#include <linux/atomic.h>
#include <linux/kernel_stat.h>
#include <linux/ktime.h>
#include <linux/sched.h>

#include "cost.h"
#include "probes/probes.h"
#include "workers.h"

static atomic64_t own_ns, readers_ns;

static u64 busy_ns(void)
{
	struct kernel_cpustat stat;
	unsigned int cpu;
	u64 total = 0;

	for_each_possible_cpu(cpu) {
		kcpustat_cpu_fetch(&stat, cpu);
		total += stat.cpustat[CPUTIME_USER] + stat.cpustat[CPUTIME_NICE] +
			 stat.cpustat[CPUTIME_SYSTEM] + stat.cpustat[CPUTIME_IRQ] +
			 stat.cpustat[CPUTIME_SOFTIRQ];
	}
	return total;
}

struct ske_cost ske_cost_read(void)
{
	return (struct ske_cost){
		.own_ns =
			ske_probes_metered_ns() + ske_workers_runtime_ns() + atomic64_read(&own_ns),
		.readers_ns = atomic64_read(&readers_ns),
		.busy_ns = busy_ns(),
	};
}

void ske_cost_add_own(u64 ns)
{
	atomic64_add(ns, &own_ns);
}

void ske_cost_add_reader(u64 ns)
{
	atomic64_add(ns, &readers_ns);
}

struct ske_stopwatch ske_stopwatch_start(void)
{
	return (struct ske_stopwatch) {
		.clock_ns = ktime_get_ns(),
		.runtime_ns = READ_ONCE(current->se.sum_exec_runtime),
		.switches = READ_ONCE(current->nvcsw) + READ_ONCE(current->nivcsw),
	};
}

/* The scheduler only adds up a task's time at ticks and switches, so prefer the clock. */
u64 ske_stopwatch_read(const struct ske_stopwatch *watch)
{
	struct ske_stopwatch now = ske_stopwatch_start();

	if (now.switches == watch->switches)
		return now.clock_ns - watch->clock_ns;
	return now.runtime_ns - watch->runtime_ns;
}
