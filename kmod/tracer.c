// SPDX-License-Identifier: GPL-2.0
/* Start, stop, reset, and bringing the tables up to date for a view. */
#include <linux/cpumask.h>
#include <linux/sched.h>
#include <linux/ktime.h>

#include "budget.h"
#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "upkeep.h"
#include "workers.h"

/* This many threads' slices fit into a quarter of the default ring. */
#define THREADS_PER_DRAIN	512

struct sk_tracer sk_tracer = {
	.lock = __MUTEX_INITIALIZER(sk_tracer.lock),
};

static struct sk_cost cost_until(const struct sk_cost *now)
{
	const struct sk_cost *then = &sk_tracer.cost_at_change;
	struct sk_cost cost = sk_tracer.cost;

	if (sk_tracer.state != SK_STOPPED) {
		cost.own_ns += now->own_ns - then->own_ns;
		cost.readers_ns += now->readers_ns - then->readers_ns;
		cost.busy_ns += sk_elapsed(then->busy_ns, now->busy_ns);
	}
	return cost;
}

/* Since the load or the last reset. */
struct sk_cost sk_tracer_cost(void)
{
	struct sk_cost now = sk_cost_read();

	return cost_until(&now);
}

static u64 time_in(enum sk_tracer_state state)
{
	return sk_tracer.state == state ? ktime_get_ns() - sk_tracer.changed_ns : 0;
}

u64 sk_tracer_elapsed_ns(void)
{
	return sk_tracer.traced_ns + time_in(SK_TRACING);
}

static u64 paused_ns(void)
{
	return sk_tracer.paused_ns + time_in(SK_PAUSED);
}

/* Tell the stream's readers that tracing has ended, or with @until_ns, that it begins again. */
static void tell_gap(u64 until_ns)
{
	struct sketch_gap gap = {
		.header = { .type = SKETCH_REC_GAP, .size = sizeof(gap) },
		.from_ns = sk_probes_ended_ns(),
		.until_ns = until_ns,
	};

	sk_workers_tell(&gap.header);
}

static void set_state(enum sk_tracer_state state)
{
	struct sk_cost cost = sk_cost_read();
	u64 now = ktime_get_ns();

	sk_tracer.cost = cost_until(&cost);
	sk_tracer.cost_at_change = cost;
	if (sk_tracer.state == SK_TRACING)
		sk_tracer.traced_ns += now - sk_tracer.changed_ns;
	else if (sk_tracer.state == SK_PAUSED)
		sk_tracer.paused_ns += now - sk_tracer.changed_ns;
	sk_tracer.changed_ns = now;
	WRITE_ONCE(sk_tracer.state, state);
}

static void flush_threads(enum sk_flush how)
{
	u32 step = min(sk_params.ring_kb / sk_params.stitchers, (u32)THREADS_PER_DRAIN), first;

	step = max(step, 16U);
	for (first = 0; first < sk_params.threads; first += step)
		if (sk_probes_flush_threads(first, min(step, sk_params.threads - first), how))
			sk_workers_drain();
}

/* Close the slices that have long been open, and see to the upkeep. Skipped while somebody else is at it. */
void sk_tracer_sweep(void)
{
	if (!mutex_trylock(&sk_tracer.lock))
		return;
	if (sk_tracer.state == SK_TRACING) {
		flush_threads(SK_FLUSH_OLD);
		sk_upkeep_mark();
		sk_upkeep_tiers();
		sk_probes_attach_late();
		if (sk_upkeep_must_grow())
			sk_budget_kick();
	}
	mutex_unlock(&sk_tracer.lock);
}

/* If it fails, the state stays as it was. */
int sk_tracer_start(void)
{
	u64 began;
	int error;

	lockdep_assert_held(&sk_tracer.lock);
	if (sk_tracer.state == SK_TRACING)
		return 0;
	sk_upkeep_mark();
	/* A window under a budget may be over before the first sweep. */
	sk_upkeep_tiers();
	if (sk_upkeep_must_grow())
		sk_upkeep_grow();
	began = ktime_get_ns();
	error = sk_probes_attach();
	if (error) {
		pr_warn_ratelimited("cannot attach the probes: error %d\n", error);
		return error;
	}
	set_state(SK_TRACING);
	tell_gap(began);
	sk_workers_kick();
	return 0;
}

void sk_tracer_stop(enum sk_tracer_state state)
{
	bool tracing = sk_tracer.state == SK_TRACING;

	lockdep_assert_held(&sk_tracer.lock);
	if (state == sk_tracer.state)
		return;
	set_state(state);
	if (!tracing)
		return;
	sk_probes_detach();
	sk_workers_drain();
	flush_threads(SK_FLUSH_END);
	sk_workers_finish();
	tell_gap(0);
}

static void begin_figures(void)
{
	u64 now = ktime_get_ns();

	sk_tracer.since_ns = now;
	sk_tracer.changed_ns = now;
	sk_tracer.marked_ns = (struct sk_marks){ now, now };
}

/* Tracing must not be on. A stream's reader still needs the tiers that it has been told of. */
void sk_tracer_reset(bool keep_tiers)
{
	lockdep_assert_held(&sk_tracer.lock);
	sk_workers_reset();
	sk_probes_reset(keep_tiers);
	begin_figures();
	sk_tracer.traced_ns = 0;
	sk_tracer.paused_ns = 0;
	sk_tracer.cost = (struct sk_cost){};
}

/* Make the first stitcher's tables hold all the work finished up to now. */
void sk_tracer_sync(void)
{
	struct sk_stopwatch watch = sk_stopwatch_start();
	u64 began = ktime_get_ns(), traced = sk_tracer_elapsed_ns(), paused = paused_ns();

	lockdep_assert_held(&sk_tracer.lock);
	if (sk_tracer.state != SK_STOPPED)
		sk_upkeep_mark();
	if (sk_tracer.state == SK_TRACING) {
		sk_workers_drain();
		sk_probes_flush_running();
		flush_threads(SK_FLUSH_ALL);
		sk_workers_drain();
	}
	sk_workers_gather_for_view(began);
	/* After "stop", the recent figures stay as they were. */
	sk_tracer.recent_ns = sk_elapsed(sk_tracer.marked_ns.older,
					 sk_tracer.state == SK_STOPPED ? sk_tracer.changed_ns :
									 ktime_get_ns());
	sk_tracer.coverage_ppm = paused ? mul_u64_u64_div_u64(traced, SK_PPM, traced + paused) : SK_PPM;
	sk_cost_add_own(sk_stopwatch_read(&watch));
}

/* The moment that the views describe. */
u64 sk_tracer_now(void)
{
	return sk_tracer.state == SK_TRACING ? ktime_get_ns() : sk_probes_ended_ns();
}

/* Sums without the writers' locks: each counter is one word. */
void sk_tracer_counters(u64 counters[SK_COUNTERS])
{
	unsigned int i, j;

	memset(counters, 0, SK_COUNTERS * sizeof(*counters));
	for (j = 0; j < SK_COUNTERS; j++) {
		for (i = 0; i < sk_params.stitchers; i++)
			counters[j] += READ_ONCE(sk_workers[i].stitcher->counters[j]);
		for_each_possible_cpu(i)
			counters[j] += READ_ONCE(sk_probes_cpu(i)->counters[j]);
	}
	for (i = 0; i < sk_params.stitchers; i++)
		counters[SK_SKETCHES] +=
			sk_elapsed(READ_ONCE(sk_workers[i].stitcher->counters[SK_SKETCHES]),
				   READ_ONCE(sk_workers[i].stitcher->shown_sketches));
	counters[SK_LOST_BUDGET_NS] = paused_ns();
}

int sk_tracer_init(void)
{
	int error;

	mutex_lock(&sk_tracer.lock);
	begin_figures();
	error = sk_tracer_start();
	mutex_unlock(&sk_tracer.lock);
	return error;
}

void sk_tracer_exit(void)
{
	mutex_lock(&sk_tracer.lock);
	if (sk_tracer.state == SK_TRACING)
		sk_probes_detach();
	set_state(SK_STOPPED);
	mutex_unlock(&sk_tracer.lock);
}
