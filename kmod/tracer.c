// SPDX-License-Identifier: GPL-2.0
/* Start, stop, reset, and bringing the tables up to date for a view. */
#include <linux/cpumask.h>
#include <linux/sched.h>
#include <linux/ktime.h>

#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "workers.h"

/* This many threads' slices fit into a quarter of the default ring. */
#define THREADS_PER_DRAIN	512

struct sk_tracer sk_tracer = {
	.lock = __MUTEX_INITIALIZER(sk_tracer.lock),
};

static void set_state(enum sk_tracer_state state)
{
	u64 now = ktime_get_ns();

	if (sk_tracer.state == SK_TRACING)
		sk_tracer.traced_ns += now - sk_tracer.changed_ns;
	else if (sk_tracer.state == SK_PAUSED)
		sk_tracer.paused_ns += now - sk_tracer.changed_ns;
	sk_tracer.changed_ns = now;
	sk_tracer.state = state;
}

static void flush_threads(enum sk_flush how)
{
	u32 step = min(sk_params.ring_kb / sk_params.stitchers, (u32)THREADS_PER_DRAIN), first;

	step = max(step, 16U);
	for (first = 0; first < sk_params.threads; first += step)
		if (sk_probes_flush_threads(first, min(step, sk_params.threads - first), how))
			sk_workers_drain();
}

/* Close the slices that have been open for long. Skipped while somebody else is at it. */
void sk_tracer_sweep(void)
{
	if (!mutex_trylock(&sk_tracer.lock))
		return;
	if (sk_tracer.state == SK_TRACING)
		flush_threads(SK_FLUSH_OLD);
	mutex_unlock(&sk_tracer.lock);
}

int sk_tracer_start(void)
{
	int error;

	lockdep_assert_held(&sk_tracer.lock);
	if (sk_tracer.state == SK_TRACING)
		return 0;
	error = sk_probes_attach(sk_tracer.metered);
	set_state(error ? SK_STOPPED : SK_TRACING);
	return error;
}

void sk_tracer_stop(enum sk_tracer_state state)
{
	bool tracing = sk_tracer.state == SK_TRACING;
	unsigned int i;

	lockdep_assert_held(&sk_tracer.lock);
	set_state(state);
	if (!tracing)
		return;
	sk_probes_detach();
	sk_workers_drain();
	flush_threads(SK_FLUSH_END);
	sk_workers_drain();
	for (i = 0; i < sk_params.stitchers; i++) {
		mutex_lock(&sk_workers[i].lock);
		sk_stitcher_finish_all(sk_workers[i].stitcher);
		mutex_unlock(&sk_workers[i].lock);
	}
}

/* Tracing must not be on. A stream's reader still needs the tiers that it has been told of. */
void sk_tracer_reset(bool keep_tiers)
{
	unsigned int i;

	lockdep_assert_held(&sk_tracer.lock);
	sk_workers_drain();
	for (i = 0; i < sk_params.stitchers; i++) {
		mutex_lock(&sk_workers[i].lock);
		sk_stitcher_reset(sk_workers[i].stitcher);
		mutex_unlock(&sk_workers[i].lock);
	}
	sk_probes_reset(keep_tiers);
	sk_tracer.since_ns = ktime_get_ns();
	sk_tracer.changed_ns = sk_tracer.since_ns;
	sk_tracer.traced_ns = 0;
	sk_tracer.paused_ns = 0;
}

/* Make the first stitcher's tables hold all the work finished up to now. */
void sk_tracer_sync(void)
{
	u64 began = ktime_get_ns();
	unsigned int i;

	lockdep_assert_held(&sk_tracer.lock);
	if (sk_tracer.state == SK_TRACING) {
		sk_workers_drain();
		sk_probes_flush_running();
		flush_threads(SK_FLUSH_ALL);
		sk_workers_drain();
	}
	for (i = 0; i < sk_params.stitchers; i++) {
		mutex_lock(&sk_workers[i].lock);
		sk_stitcher_finish_answered(sk_workers[i].stitcher, began);
		mutex_unlock(&sk_workers[i].lock);
	}
	sk_workers_gather();
}

/* The moment that the views describe. */
u64 sk_tracer_now(void)
{
	return sk_tracer.state == SK_TRACING ? ktime_get_ns() : sk_probes_ended_ns();
}

static u64 time_in(enum sk_tracer_state state)
{
	return sk_tracer.state == state ? ktime_get_ns() - sk_tracer.changed_ns : 0;
}

u64 sk_tracer_elapsed_ns(void)
{
	return sk_tracer.traced_ns + time_in(SK_TRACING);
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
	counters[SK_LOST_BUDGET_NS] = sk_tracer.paused_ns + time_in(SK_PAUSED);
}

int sk_tracer_init(void)
{
	int error;

	mutex_lock(&sk_tracer.lock);
	sk_tracer.since_ns = ktime_get_ns();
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
