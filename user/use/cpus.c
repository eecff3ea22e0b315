// SPDX-License-Identifier: GPL-2.0
/* The CPUs: from the kernel's counters, else from the module's, else from slices and waits. */
#include <stdlib.h>

#include "use/rows.h"

/* With more to spare than this, a queue is the doing of a quota or a mask, and not of the CPU. */
#define BUSY_PERCENT	75

static struct use_row *add_row(struct use *use, enum use_resource resource, const char *name,
			       double cpus, double busy, double queued)
{
	struct use_row *row = row_add(use, resource, name,
				      resource == USE_CPUS ? "sketch stats FILE" : "sketch sched FILE");

	row_set(row, USE_UTILISATION, busy, "% busy", HOT_PERCENT);
	row_set(row, USE_SATURATION, queued, "queued",
		busy >= BUSY_PERCENT ? HOT_WAITERS * cpus : NEVER_HOT);
	return row;
}

static double ticks(const struct meter *meter, const char *key)
{
	const struct reading *reading = meter_reading(meter, key);

	/* The kernel moves time between idle and iowait after the fact, so either may fall. */
	return reading->last_ns > reading->first_ns ? (double)reading->last - reading->first : NAN;
}

static void add_metered(struct use *use, enum use_resource resource, const char *name,
			const struct meter *meter, double cpus, double queued)
{
	double user = ticks(meter, "user") + ticks(meter, "nice"), system = ticks(meter, "system");
	double interrupt = ticks(meter, "irq") + ticks(meter, "softirq");
	double steal = ticks(meter, "steal"), iowait = ticks(meter, "iowait");
	double busy = user + system + interrupt + steal, all = busy + iowait + ticks(meter, "idle");
	struct use_row *row = add_row(use, resource, name, cpus, percent_of(busy, all), queued);

	row_figure(row, "user_percent", percent_of(user, all));
	row_figure(row, "system_percent", percent_of(system, all));
	row_figure(row, "interrupt_percent", percent_of(interrupt, all));
	row_figure(row, "steal_percent", percent_of(steal, all));
	row_figure(row, "iowait_percent", percent_of(iowait, all));
	row_figure(row, "switches_per_s", rate_of(meter_reading(meter, "switches")));
}

/* The module counts only while it traces. Older captures give no time for its readings. */
static double share_of_traced(const struct use *use, const struct reading *ns)
{
	__u64 traced_ns = ns->last_ns ? traced_between(&use->capture->gaps, ns->first_ns, ns->last_ns) :
					use->traced_ns;

	if (!ns->seen || !traced_ns || use->losses.stopped || use->capture->state != CAPTURE_WHOLE)
		return NAN;
	return (ns->last_ns ? increase_of(ns) : growth_of(ns)) / traced_ns;
}

static void add_metered_cpu(struct use *use, const struct meter *meter)
{
	const struct reading *queued_ns = meter_reading(meter, "queued_ns");
	struct key key = { .a = strtoull(meter->name, NULL, 10) };
	const struct cpu_facts *traced = map_find(&use->capture->facts.cpus, key);

	add_metered(use, USE_CPU, escape(meter->name).text, meter, 1,
		    queued_ns->seen || !traced ? rate_of(queued_ns) / SEC :
						 share_of_traced(use, &traced->queued_ns));
}

static void add_traced_cpus(struct use *use)
{
	const struct cpu_facts *cpu;

	map_for_each(cpu, &use->capture->facts.cpus)
		if (cpu->busy_ns.seen)
			add_row(use, USE_CPU, strf("%llu", cpu->key.a).text, 1,
				percent_of(share_of_traced(use, &cpu->busy_ns), 1),
				share_of_traced(use, &cpu->queued_ns));
}

static double sum_of(const struct use *use, size_t first, enum use_metric metric)
{
	double sum = first < use->nr_rows ? 0 : NAN;

	for (size_t i = first; i < use->nr_rows; i++) {
		const struct use_row *row = &use->rows[i];

		sum += row->measures[metric].state == USE_KNOWN ? row->measures[metric].value : NAN;
	}
	return sum;
}

/* A sum over slices or waits, against the time traced. */
static double from_records(const struct use *use, __u64 ns)
{
	return use->traced->nr_waits && use->traced_ns ? (double)ns / use->traced_ns : NAN;
}

void cpus_add_rows(struct use *use)
{
	const struct meter *all = facts_meter(&use->capture->facts, "cpus", "");
	size_t first = use->nr_rows, cpus;
	double busy, queued;

	if (!each_meter(use, "cpu", add_metered_cpu))
		add_traced_cpus(use);
	cpus = use->nr_rows - first ?: use->capture->hello.cpus;
	busy = sum_of(use, first, USE_UTILISATION) / max(cpus, 1);
	queued = sum_of(use, first, USE_SATURATION);
	if (isnan(busy))
		busy = percent_of(from_records(use, use->traced->run_ns), cpus);
	if (isnan(queued) && !lacks(&use->losses, LACK_WAKEUPS))
		queued = from_records(use, use->traced->queued_ns);
	if (all)
		add_metered(use, USE_CPUS, "all", all, cpus, queued);
	else
		add_row(use, USE_CPUS, "all", cpus, busy, queued);
}
