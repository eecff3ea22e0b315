// SPDX-License-Identifier: GPL-2.0
/* Limits that somebody set: on tasks and descriptors, and on cgroups. */
#include <string.h>

#include "record/meters.h"
#include "use/rows.h"

#define HOT_THROTTLED	10	/* per cent of the periods */
#define HOT_REFAULTS	250	/* pages a second */

/* Past such a limit a call fails, and nobody waits. */
static struct use_row *add_count(struct use *use, enum use_resource resource, const char *name,
				 const char *next, const struct meter *meter)
{
	struct use_row *row = row_add(use, resource, name, next);
	double used = peak_of(meter_reading(meter, "used"));
	double limit = fmin(level_of(meter_reading(meter, "limit")),
			    level_of(meter_reading(meter, "ids")));

	row_set(row, USE_UTILISATION, percent_of(used, limit), "% of limit", HOT_PERCENT);
	row->measures[USE_SATURATION].state = USE_NONE;
	row_set(row, USE_ERRORS, increase_of(meter_reading(meter, "refused")), "refused", 1);
	row_figure(row, "used", used);
	row_figure(row, "limit", limit);
	return row;
}

static double share_used(const struct meter *meter)
{
	return (double)meter_reading(meter, "used")->peak / max(meter_reading(meter, "limit")->last, 1);
}

static void add_process(struct use *use, const struct meter *meter)
{
	add_count(use, USE_DESCRIPTORS, escape(meter->name).text,
		  strf("ls -l /proc/%llu/fd", meter_reading(meter, "pid")->last).text, meter);
}

/* The others that have a meter were merely the nearest to their limit until the next was found. */
static void add_processes(struct use *use)
{
	const struct meter *meter, *nearest = NULL;

	map_for_each(meter, &use->capture->facts.meters) {
		if (strcmp(meter->kind, "process"))
			continue;
		if (share_used(meter) > METER_NOTABLE)
			add_process(use, meter);
		if (!nearest || share_used(meter) > share_used(nearest))
			nearest = meter;
	}
	if (nearest && share_used(nearest) <= METER_NOTABLE)
		add_process(use, nearest);
}

static void add_descriptors(struct use *use)
{
	const struct meter *files = facts_meter(&use->capture->facts, "files", "");
	__u64 refused = use->traced->refusals;
	struct use_row *row;

	row = add_count(use, USE_DESCRIPTORS, "all",
			refused ? "sketch stats FILE" : "cat /proc/sys/fs/file-nr", files);
	/* None seen proves nothing: the calls that make descriptors may not have been recorded. */
	if (refused)
		row_set(row, USE_ERRORS, refused, "refused", 1);
	add_processes(use);
	if (meter_reading(files, "unseen")->last)
		texts_add(&use->notes, "The descriptors of %llu processes were not counted.",
			  meter_reading(files, "unseen")->last);
}

static void add_task_limit(struct use *use, const struct meter *meter)
{
	add_count(use, USE_TASK_LIMIT, escape(meter->name).text, "ps -eo nlwp,pid,comm,cgroup",
		  meter);
}

static struct use_row *add_cgroup(struct use *use, enum use_resource resource,
				  const struct cgroup_facts *cgroup)
{
	return row_add(use, resource, escape(cgroup->path).text,
		       why_str("--cgroup", cgroup->path).text);
}

static void add_cpu_quota(struct use *use, const struct cgroup_facts *cgroup)
{
	struct use_row *row = add_cgroup(use, USE_CPU_QUOTA, cgroup);
	double cpus = (double)cgroup->quota_us / max(cgroup->period_us, 1);

	row_set(row, USE_UTILISATION, percent_of(rate_of(&cgroup->usage_us) / 1e6, cpus),
		"% of quota", HOT_PERCENT);
	/* Periods only pass while it has work, so one throttled of two would say little. */
	row_set(row, USE_SATURATION,
		percent_of(rate_of(&cgroup->throttled) * cgroup->period_us, 1e6), "% throttled",
		HOT_THROTTLED);
	row->measures[USE_ERRORS].state = USE_NONE;
	row_figure(row, "quota_cpus", cpus);
	row_figure(row, "throttled_ns", 1000 * increase_of(&cgroup->throttled_us));
}

static void add_memory_limit(struct use *use, const struct cgroup_facts *cgroup)
{
	struct use_row *row = add_cgroup(use, USE_MEMORY_LIMIT, cgroup);
	double stalled = stall_percent(&cgroup->stalled_us), refaults = rate_of(&cgroup->refaults);
	bool at_limit = increase_of(&cgroup->limit_hits) > 0;

	/* The page cache fills any limit in time, and that alone does no harm. */
	row_set(row, USE_UTILISATION, percent_of(level_of(&cgroup->used_bytes), cgroup->memory_bytes),
		"% of limit", NEVER_HOT);
	/* Reading evicted pages back is not always counted as a stall. */
	if (isnan(stalled) || (at_limit && stalled < HOT_STALL && refaults >= HOT_REFAULTS))
		row_set(row, USE_SATURATION, refaults, "refaults/s", at_limit ? HOT_REFAULTS : NEVER_HOT);
	else
		row_set(row, USE_SATURATION, stalled, "% stalled", at_limit ? HOT_STALL : NEVER_HOT);
	row_set(row, USE_ERRORS, increase_of(&cgroup->oom_kills), "OOM kills", 1);
	row_figure(row, "used_bytes", level_of(&cgroup->used_bytes));
	row_figure(row, "limit_bytes", cgroup->memory_bytes);
	row_figure(row, "limit_hits", increase_of(&cgroup->limit_hits));
	row_figure(row, "stalled_percent", stalled);
	row_figure(row, "refaults_per_s", refaults);
}

static void add_io_limit(struct use *use, const struct cgroup_facts *cgroup)
{
	struct use_row *row = add_cgroup(use, USE_IO_LIMIT, cgroup);

	row_set(row, USE_SATURATION, stall_percent(&cgroup->io_stalled_us), "% stalled",
		HOT_THROTTLED);
	row->measures[USE_ERRORS].state = USE_NONE;
}

void limits_add_rows(struct use *use)
{
	const struct facts *facts = &use->capture->facts;
	const struct cgroup_facts *cgroup;

	add_count(use, USE_TASKS, "all", "ps -eo nlwp,pid,comm --sort=-nlwp",
		  facts_meter(facts, "tasks", ""));
	add_descriptors(use);
	each_meter(use, "pids", add_task_limit);
	map_for_each(cgroup, &facts->cgroups) {
		if (cgroup->quota_us)
			add_cpu_quota(use, cgroup);
		if (cgroup->memory_bytes)
			add_memory_limit(use, cgroup);
		if (cgroup->io_limited)
			add_io_limit(use, cgroup);
	}
}
