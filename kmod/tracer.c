// SPDX-License-Identifier: GPL-2.0
/* Starts, stops and resets tracing, and brings the tables up to date for a view. */
#include <linux/cpumask.h>
#include <linux/sched.h>
#include <linux/ktime.h>

#include "budget.h"
#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "maintenance.h"
#include "workers.h"

/* This many threads' slices fit into a quarter of the default ring. */
#define THREADS_PER_DRAIN	512

struct ske_tracer ske_tracer = {
	.lock = __MUTEX_INITIALIZER(ske_tracer.lock),
};

static struct ske_cost cost_until(const struct ske_cost *now)
{
	const struct ske_cost *then = &ske_tracer.cost_at_change;
	struct ske_cost cost = ske_tracer.cost;

	if (ske_tracer.state != SKE_STOPPED) {
		cost.own_ns += now->own_ns - then->own_ns;
		cost.readers_ns += now->readers_ns - then->readers_ns;
		cost.busy_ns += ske_elapsed(then->busy_ns, now->busy_ns);
	}
	return cost;
}

/* The cost since the load or the last reset. */
struct ske_cost ske_tracer_cost(void)
{
	struct ske_cost now = ske_cost_read();

	return cost_until(&now);
}

static u64 time_in(enum ske_tracer_state state)
{
	return ske_tracer.state == state ? ktime_get_ns() - ske_tracer.changed_ns : 0;
}

u64 ske_tracer_elapsed_ns(void)
{
	return ske_tracer.traced_ns + time_in(SKE_TRACING);
}

static u64 paused_ns(void)
{
	return ske_tracer.paused_ns + time_in(SKE_PAUSED);
}

/* Tell the stream's readers that tracing has ended, or with @until_ns, that it begins again. */
static void emit_gap(u64 until_ns)
{
	struct sketch_gap gap = {
		.header = { .type = SKETCH_REC_GAP, .size = sizeof(gap) },
		.from_ns = ske_probes_ended_ns(),
		.until_ns = until_ns,
	};

	ske_workers_emit(&gap.header);
}

static void set_state(enum ske_tracer_state state)
{
	struct ske_cost cost = ske_cost_read();
	u64 now = ktime_get_ns();

	ske_tracer.cost = cost_until(&cost);
	ske_tracer.cost_at_change = cost;
	if (ske_tracer.state == SKE_TRACING)
		ske_tracer.traced_ns += now - ske_tracer.changed_ns;
	else if (ske_tracer.state == SKE_PAUSED)
		ske_tracer.paused_ns += now - ske_tracer.changed_ns;
	ske_tracer.changed_ns = now;
	WRITE_ONCE(ske_tracer.state, state);
}

static void flush_threads(enum ske_flush how)
{
	u32 step = min(ske_params.ring_kb / ske_params.stitchers, (u32)THREADS_PER_DRAIN), first;

	step = max(step, 16U);
	for (first = 0; first < ske_params.threads; first += step)
		if (ske_probes_flush_threads(first, min(step, ske_params.threads - first), how))
			ske_workers_drain();
}

/* Flush old slices and do periodic maintenance. Skipped if the tracer's lock is busy. */
void ske_tracer_sweep(void)
{
	if (!mutex_trylock(&ske_tracer.lock))
		return;
	if (ske_tracer.state == SKE_TRACING) {
		flush_threads(SKE_FLUSH_OLD);
		ske_totals_checkpoint();
		ske_tiers_reclaim();
		ske_probes_attach_late();
		if (ske_tables_must_grow())
			ske_budget_kick();
	}
	mutex_unlock(&ske_tracer.lock);
}

/* On failure the state is unchanged. */
int ske_tracer_start(void)
{
	u64 began;
	int error;

	lockdep_assert_held(&ske_tracer.lock);
	if (ske_tracer.state == SKE_TRACING)
		return 0;
	ske_totals_checkpoint();
	/* A window under a budget may be over before the first sweep. */
	ske_tiers_reclaim();
	if (ske_tables_must_grow())
		ske_tables_grow();
	began = ktime_get_ns();
	error = ske_probes_attach();
	if (error) {
		pr_warn_ratelimited("cannot attach the probes: error %d\n", error);
		return error;
	}
	set_state(SKE_TRACING);
	emit_gap(began);
	ske_workers_kick();
	return 0;
}

void ske_tracer_stop(enum ske_tracer_state state)
{
	bool tracing = ske_tracer.state == SKE_TRACING;

	lockdep_assert_held(&ske_tracer.lock);
	if (state == ske_tracer.state)
		return;
	set_state(state);
	if (!tracing)
		return;
	ske_probes_detach();
	ske_workers_drain();
	flush_threads(SKE_FLUSH_END);
	ske_workers_finish();
	emit_gap(0);
}

static void begin_figures(void)
{
	u64 now = ktime_get_ns();

	ske_tracer.since_ns = now;
	ske_tracer.changed_ns = now;
	ske_tracer.checkpoint_ns = (struct ske_checkpoints){ now, now };
	ske_tracer.elapsed = (struct ske_checkpoints){};
	memset(ske_tracer.counters, 0, sizeof(ske_tracer.counters));
}

/* Tracing must be off. @keep_tiers is for stream readers, which still use the ids sent to them. */
void ske_tracer_reset(bool keep_tiers)
{
	lockdep_assert_held(&ske_tracer.lock);
	ske_workers_reset();
	ske_probes_reset(keep_tiers);
	begin_figures();
	ske_tracer.traced_ns = 0;
	ske_tracer.paused_ns = 0;
	ske_tracer.cost = (struct ske_cost){};
}

/* Bring the first stitcher's tables up to date with all work finished so far. */
void ske_tracer_sync(void)
{
	struct ske_stopwatch watch = ske_stopwatch_start();
	u64 began = ktime_get_ns(), traced = ske_tracer_elapsed_ns(), paused = paused_ns();

	lockdep_assert_held(&ske_tracer.lock);
	if (ske_tracer.state != SKE_STOPPED)
		ske_totals_checkpoint();
	if (ske_tracer.state == SKE_TRACING) {
		ske_workers_drain();
		ske_probes_flush_running();
		flush_threads(SKE_FLUSH_ALL);
		ske_workers_drain();
	}
	ske_workers_gather_for_view(began);
	/* After "stop", the recent figures stay as they were. */
	ske_tracer.recent_ns = ske_elapsed(ske_tracer.checkpoint_ns.older,
					   ske_tracer.state == SKE_STOPPED ? ske_tracer.changed_ns :
									     ktime_get_ns());
	ske_tracer.coverage_ppm =
		paused ? mul_u64_u64_div_u64(traced, SKE_PPM, traced + paused) : SKE_PPM;
	ske_cost_add_own(ske_stopwatch_read(&watch));
}

/* The moment that the views describe. */
u64 ske_tracer_now(void)
{
	return ske_tracer.state == SKE_TRACING ? ktime_get_ns() : ske_probes_ended_ns();
}

/* Sums without the writers' locks: each counter is one word. */
void ske_tracer_counters(u64 counters[SKE_COUNTERS])
{
	unsigned int i, j;

	memset(counters, 0, SKE_COUNTERS * sizeof(*counters));
	for (j = 0; j < SKE_COUNTERS; j++) {
		for (i = 0; i < ske_params.stitchers; i++)
			counters[j] += READ_ONCE(ske_workers[i].stitcher->counters[j]);
		for_each_possible_cpu(i)
			counters[j] += READ_ONCE(ske_probes_cpu(i)->counters[j]);
	}
	for (i = 0; i < ske_params.stitchers; i++)
		counters[SKE_SKETCHES] +=
			ske_elapsed(READ_ONCE(ske_workers[i].stitcher->counters[SKE_SKETCHES]),
				    READ_ONCE(ske_workers[i].stitcher->shown_sketches));
	counters[SKE_LOST_BUDGET_NS] = paused_ns();
}

int ske_tracer_init(void)
{
	int error;

	mutex_lock(&ske_tracer.lock);
	begin_figures();
	error = ske_tracer_start();
	mutex_unlock(&ske_tracer.lock);
	return error;
}

void ske_tracer_exit(void)
{
	mutex_lock(&ske_tracer.lock);
	if (ske_tracer.state == SKE_TRACING)
		ske_probes_detach();
	set_state(SKE_STOPPED);
	mutex_unlock(&ske_tracer.lock);
}
