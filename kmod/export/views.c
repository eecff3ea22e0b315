// SPDX-License-Identifier: GPL-2.0
/* The views for programs: one record a line, as key=value. */
#include <linux/cpumask.h>

#include "budget.h"
#include "export.h"
#include "memory.h"
#include "params.h"
#include "probes/probes.h"
#include "text.h"
#include "tracer.h"
#include "workers.h"

static void read_counters(u64 counters[SKE_COUNTERS])
{
	ske_tracer_counters(counters);
	counters[SKE_LOST_STREAM] = ske_stream_lost();
}

/* The result is valid until the next call. Needs the tracer's lock. */
const struct sketch_tier *ske_tier_or_other(u16 id)
{
	static struct sketch_tier record;

	if (!ske_tier_record(id, &record))
		ske_tier_record(SKETCH_TIER_OTHER, &record);
	return &record;
}

static const char *state_name(unsigned int state)
{
	return state == SKE_RUNNING ? "running" : state == SKE_QUEUED ? "queued" : "blocked";
}

/* Every name that a user can choose goes through here. */
static void put_text(struct seq_file *m, const char *before, const char *text)
{
	/* The tracer's lock is held. */
	static char escaped[SKE_ESCAPED(SKETCH_CGROUP_LEN)];

	ske_escape(escaped, sizeof(escaped), text);
	seq_printf(m, "%s%s", before, escaped);
}

static void end_row(struct seq_file *m)
{
	seq_printf(m, " coverage_ppm=%u\n", ske_tracer.coverage_ppm);
}

static unsigned int shape_rows(void)
{
	return ske_params.shapes + 1;
}

static const struct ske_shape *shape_at(unsigned int row)
{
	const struct ske_shape *shape = ske_shape_shown(&ske_workers[0].stitcher->shapes, row);

	return shape->nr_parts && !ske_shape_is_empty(shape) ? shape : NULL;
}

static void show_sketches(struct seq_file *m, unsigned int row)
{
	const struct ske_shape *shape = shape_at(row);
	const struct ske_histogram_checkpoints *checkpoints;
	unsigned int i;

	if (!shape)
		return;
	seq_printf(m, "shape=%u", shape->id);
	for (i = 0; i < shape->nr_parts; i++)
		put_text(m, i ? ">" : " path=", ske_tier_name(shape->parts[i].tier));
	seq_printf(m, " count=%llu p50_ns=%llu p99_ns=%llu total_ns=%llu max_ns=%llu partial=%llu",
		   shape->latency.count, ske_histogram_quantile(&shape->latency, NULL, 50),
		   ske_histogram_quantile(&shape->latency, NULL, 99), shape->latency.sum,
		   shape->latency.max, shape->partial);
	seq_printf(m, " background=%d", shape->background);
	checkpoints = &shape->checkpoints.latency;
	seq_printf(m, " recent_count=%llu recent_p50_ns=%llu recent_p99_ns=%llu recent_ns=%llu",
		   ske_recent(shape->latency.count, &checkpoints->count),
		   ske_histogram_quantile(&shape->latency, checkpoints, 50),
		   ske_histogram_quantile(&shape->latency, checkpoints, 99), ske_tracer.recent_ns);
	seq_printf(m, " uncertain=%llu unknown_ns=%llu open=%llu", shape->uncertain,
		   shape->unknown_ns, shape->open);
	end_row(m);
}

static void show_tiers(struct seq_file *m, unsigned int row)
{
	static const char * const times[SKETCH_TIMES] = {
		"run", "queued", "lock", "io", "sleep", "full", "peer", "after",
	};
	const struct ske_shape *shape = shape_at(row);
	unsigned int i, j;

	for (i = 0; shape && i < shape->nr_parts; i++) {
		const struct ske_part *part = &shape->parts[i];
		const struct sketch_tier *tier = ske_tier_or_other(part->tier);

		seq_printf(m, "shape=%u", shape->id);
		put_text(m, " tier=", ske_tier_name(part->tier));
		put_text(m, " caller=", i ? ske_tier_name(shape->parts[part->caller].tier) : "-");
		put_text(m, " program=", tier->program);
		put_text(m, " cgroup=", ske_tier_is_peer(tier) ? "" : tier->cgroup);
		seq_printf(m, " true_ns=%llu", part->true_ns);
		for (j = 0; j < SKETCH_TIMES; j++)
			seq_printf(m, " %s_ns=%llu", times[j], part->time_ns[j]);
		seq_printf(m, " calls=%llu", part->calls);
		end_row(m);
	}
}

static void put_event(struct seq_file *m, const struct ske_shape *shape,
		      const struct ske_part *part, unsigned int event, u64 count)
{
	if (!count)
		return;
	seq_printf(m, "shape=%u", shape->id);
	put_text(m, " tier=", ske_tier_name(part->tier));
	seq_printf(m, " event=%s count=%llu", ske_event_name(event), count);
	end_row(m);
}

static void show_vectors(struct seq_file *m, unsigned int row)
{
	const struct ske_shape *shape = shape_at(row);
	unsigned int i, j;

	for (i = 0; shape && i < shape->nr_parts; i++) {
		const struct ske_part *part = &shape->parts[i];

		for (j = 0; j < SKE_VECTOR_SIZE; j++)
			put_event(m, shape, part, SKETCH_EVENT_ID(part->vector[j]),
				  SKETCH_EVENT_COUNT(part->vector[j]));
		put_event(m, shape, part, SKE_EVENT_OTHER, part->other_events);
	}
}

static unsigned int edge_rows(void)
{
	return ske_params.edges + 1;
}

static void show_edges(struct seq_file *m, unsigned int row)
{
	const struct ske_edges *edges = &ske_workers[0].stitcher->edges;
	const struct ske_edge *edge = row < edges->size ? &edges->edges[row] : &edges->other;
	char object[SKE_OBJECT_TEXT];

	if ((row < edges->size && !edges->keys[row]) || !edge->count)
		return;
	seq_printf(m, "kind=%s object=%s", ske_kind_name(edge->kind),
		   edge == &edges->other ? "[other]" :
					   ske_object_text(object, edge->kind, edge->object));
	if (edge->waker == SKETCH_TIER_NONE)
		seq_printf(m, " waker=[%s]", ske_kind_name(edge->kind));
	else
		put_text(m, " waker=", ske_tier_name(edge->waker));
	put_text(m, " wakee=", ske_tier_name(edge->wakee));
	seq_printf(m, " count=%llu wait_ns=%llu max_ns=%llu reason=%s tgid=%u error_ns=%llu",
		   edge->count, edge->wait_ns, edge->max_ns, ske_reason_name(edge->reason),
		   edge->space, edge->error_ns);
	end_row(m);
}

static unsigned int queue_rows(void)
{
	return ske_params.tiers;
}

static void show_queues(struct seq_file *m, unsigned int row)
{
	static const char * const keys[SKETCH_QUEUE_REASONS] = {
		"quota", "idle_cpu", "affinity", "neighbour", "saturation", "waking",
	};
	const struct ske_queueing *queueing = &ske_workers[0].stitcher->edges.queueing[row];
	unsigned int i;

	if (!queueing->total_ns)
		return;
	put_text(m, "tier=", ske_tier_name(queueing->tier));
	put_text(m, " cgroup=", ske_tier_or_other(queueing->tier)->cgroup);
	seq_printf(m, " queued_ns=%llu max_ns=%llu", queueing->total_ns, queueing->max_ns);
	for (i = 0; i < SKETCH_QUEUE_REASONS; i++)
		seq_printf(m, " %s_ns=%llu", keys[i], queueing->part_ns[i]);
	put_text(m, " behind=",
		 queueing->behind == SKETCH_TIER_NONE ? "[idle]" : ske_tier_name(queueing->behind));
	end_row(m);
}

static unsigned int thread_rows(void)
{
	return ske_params.threads;
}

static void show_threads(struct seq_file *m, unsigned int row)
{
	const struct ske_snapshot *account;
	char object[SKE_OBJECT_TEXT];
	struct ske_thread_info t;

	if (!ske_probes_thread_info(row, ske_tracer_now(), &t))
		return;
	account = &t.account;
	seq_printf(m, "tid=%u tgid=%u", t.tid, t.tgid);
	put_text(m, " comm=", t.comm);
	put_text(m, " cgroup=", ske_tier_or_other(t.tier)->cgroup);
	seq_printf(m, " state=%s run_ns=%llu queued_ns=%llu blocked_ns=%llu",
		   state_name(account->state), account->run_ns, account->queued_ns,
		   account->blocked_ns);
	put_text(m, " tier=", ske_tier_name(t.tier));
	seq_printf(m, " age_ns=%llu state_ns=%llu partial=%d cpu=%u prio=%u kernel=%d",
		   account->age_ns, account->state_ns, t.partial, t.cpu, t.prio, t.kernel);
	if (account->state == SKE_BLOCKED)
		seq_printf(m, " kind=%s object=%s reason=%s", ske_kind_name(t.kind),
			   ske_object_text(object, t.kind, t.object), ske_reason_name(t.reason));
	end_row(m);
}

static unsigned int cpu_rows(void)
{
	return nr_cpu_ids;
}

/* Returns false for a CPU that is offline and has never run. */
bool ske_cpu_read_info(unsigned int cpu, struct ske_cpu_info *info)
{
	if (!cpu_possible(cpu))
		return false;
	ske_probes_cpu_info(cpu, ske_tracer_now(), info);
	return cpu_online(cpu) || info->events;
}

static void show_cpus(struct seq_file *m, unsigned int cpu)
{
	struct ske_cpu_info info;

	if (!ske_cpu_read_info(cpu, &info))
		return;
	seq_printf(m,
		   "cpu=%u busy_ns=%llu queued_ns=%llu switches=%llu migrations=%llu events=%llu",
		   cpu, info.busy_ns, info.queued_ns, info.switches, info.migrations, info.events);
	end_row(m);
}

static void show_filter(struct seq_file *m)
{
	if (ske_scope.pid)
		seq_printf(m, "filter_pid=%d\n", ske_scope.pid);
	if (ske_scope.cgroup) {
		put_text(m, "filter_cgroup=", ske_control_cgroup());
		seq_putc(m, '\n');
	}
	if (ske_scope.comm[0]) {
		put_text(m, "filter_comm=", ske_scope.comm);
		seq_putc(m, '\n');
	}
}

static void show_stats(struct seq_file *m, unsigned int row)
{
	struct ske_cost cost = ske_tracer_cost();
	u64 counters[SKE_COUNTERS];
	unsigned int i;

	read_counters(counters);
	seq_printf(m, "elapsed_ns=%llu\n", ske_tracer_elapsed_ns());
	seq_printf(m, "coverage_ppm=%u\n", ske_tracer.coverage_ppm);
	seq_printf(m, "cost_ns=%llu\nreaders_ns=%llu\nbusy_ns=%llu\n", cost.own_ns, cost.readers_ns,
		   cost.busy_ns);
	seq_printf(m, "held_ns=%llu\n", ske_budget_held_ns());
	seq_printf(m, "memory_bytes=%zu\n", ske_memory_bytes());
	for (i = 0; i < SKE_COUNTERS; i++)
		seq_printf(m, "%s=%llu\n", ske_counter_name(i), counters[i]);
	seq_printf(m, "mode_sched=%d\n", ske_scope.sched_only);
	for (i = 0; i < SKE_FEATURES; i++)
		seq_printf(m, "feature_%s=%s\n", ske_feature_name(i),
			   ske_feature_is_on(i) ? "on" : "off");
	show_filter(m);
}

const struct ske_view ske_views[] = {
	{ "summary", NULL, ske_summary_show },
	{ "sketches", shape_rows, show_sketches },
	{ "tiers", shape_rows, show_tiers },
	{ "vectors", shape_rows, show_vectors },
	{ "edges", edge_rows, show_edges },
	{ "queues", queue_rows, show_queues },
	{ "threads", thread_rows, show_threads },
	{ "cpus", cpu_rows, show_cpus },
	{ "stats", NULL, show_stats },
	{ "exemplars", NULL, ske_exemplars_show, true },
	{}
};
