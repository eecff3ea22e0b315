// SPDX-License-Identifier: GPL-2.0
/* A worker wakes when a ring is filling, and otherwise ten times a second while tracing. */
#include <linux/kthread.h>
#include <linux/sched.h>
#include <linux/ktime.h>

#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "workers.h"

#define PERIOD	(HZ / 10)

struct sk_worker *sk_workers __read_mostly;

/* Stitch what is in the rings now. Whoever needs that done does it, so nobody waits on a thread. */
static void drain(struct sk_worker *worker)
{
	u32 passes;

	mutex_lock(&worker->lock);
	for (passes = sk_stitcher_begin(worker->stitcher, ktime_get_ns()); passes; passes--) {
		sk_stitcher_pass(worker->stitcher, passes);
		cond_resched();
	}
	mutex_unlock(&worker->lock);
}

void sk_workers_drain(void)
{
	unsigned int i;

	for (i = 0; i < sk_params.stitchers; i++)
		drain(&sk_workers[i]);
}

static int run(void *data)
{
	struct sk_worker *worker = data;
	unsigned long due = jiffies + PERIOD;

	while (!kthread_should_stop()) {
		set_current_state(TASK_IDLE);
		if (!READ_ONCE(worker->kicked) && !kthread_should_stop())
			schedule_timeout(READ_ONCE(sk_tracer.state) == SK_TRACING ?
					 max_t(long, due - jiffies, 1) : MAX_SCHEDULE_TIMEOUT);
		__set_current_state(TASK_RUNNING);
		/* Pairs with sk_workers_kick(): records whose kick was skipped are seen. */
		smp_store_mb(worker->kicked, false);
		drain(worker);
		if (time_before(jiffies, due))
			continue;
		due = jiffies + PERIOD;
		mutex_lock(&worker->lock);
		sk_stitcher_expire(worker->stitcher);
		mutex_unlock(&worker->lock);
		if (worker == sk_workers)
			sk_tracer_sweep();
	}
	return 0;
}

/* In any context but a probe's. */
void sk_workers_kick(void)
{
	unsigned int i;

	/* Many CPUs kick at once, and all but the first need only look. Pairs with run(). */
	smp_mb();
	for (i = 0; i < sk_params.stitchers; i++) {
		if (READ_ONCE(sk_workers[i].kicked))
			continue;
		WRITE_ONCE(sk_workers[i].kicked, true);
		wake_up_process(sk_workers[i].task);
	}
}

/* Move every shard's totals into the first, which the views then read. */
void sk_workers_gather(void)
{
	struct sk_stitcher *first = sk_workers[0].stitcher;
	unsigned int i;

	mutex_lock(&sk_workers[0].lock);
	for (i = 1; i < sk_params.stitchers; i++) {
		mutex_lock_nested(&sk_workers[i].lock, SINGLE_DEPTH_NESTING);
		sk_shapes_move(first, sk_workers[i].stitcher);
		sk_edges_move(&first->edges, &sk_workers[i].stitcher->edges);
		mutex_unlock(&sk_workers[i].lock);
	}
	mutex_unlock(&sk_workers[0].lock);
}

void sk_workers_set_sink(const struct sk_sink *sink)
{
	unsigned int i;

	for_each_possible_cpu(i)
		WRITE_ONCE(sk_probes_cpu(i)->each_wait, sink);
	for (i = 0; i < sk_params.stitchers; i++) {
		mutex_lock(&sk_workers[i].lock);
		sk_workers[i].stitcher->sink = sink;
		mutex_unlock(&sk_workers[i].lock);
	}
}

/* Give the stream, if it has readers, a record that no stitcher made. Needs the tracer's lock. */
void sk_workers_tell(const struct sketch_header *record)
{
	const struct sk_sink *sink = sk_workers[0].stitcher->sink;

	if (!sink)
		return;
	sink->record(sink->data, record);
	sink->flush(sink->data);
}

u64 sk_workers_runtime_ns(void)
{
	unsigned int i;
	u64 total = 0;

	for (i = 0; i < sk_params.stitchers; i++)
		total += READ_ONCE(sk_workers[i].task->se.sum_exec_runtime);
	return total;
}

static int create_stitcher(struct sk_worker *worker, unsigned int shard)
{
	struct sk_stitcher_config config = {
		.pending = sk_params.pending,
		.shapes = sk_params.shapes,
		.edges = sk_params.edges,
		.tiers = sk_params.tiers,
		.nr_rings = num_possible_cpus(),
		.max_age_ns = sk_params.max_age_ms * SK_MS,
	};
	unsigned int cpu, i = 0;

	mutex_init(&worker->lock);
	worker->stitcher = sk_stitcher_create(&config);
	if (!worker->stitcher)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		worker->stitcher->rings[i++] = &sk_probes_cpu(cpu)->rings[shard];
	return 0;
}

int sk_workers_init(void)
{
	struct task_struct *task;
	unsigned int i;
	int error = 0;

	sk_workers = sk_zalloc(sk_params.stitchers, sizeof(*sk_workers));
	if (!sk_workers)
		return -ENOMEM;
	for (i = 0; !error && i < sk_params.stitchers; i++)
		error = create_stitcher(&sk_workers[i], i);
	for (i = 0; !error && i < sk_params.stitchers; i++) {
		task = kthread_run(run, &sk_workers[i], "sketchd/%u", i);
		error = PTR_ERR_OR_ZERO(task);
		if (error)
			break;
		sk_workers[i].task = task;
		/* Its work is in proportion to the load's, which must not crowd it out. */
		set_user_nice(task, MIN_NICE);
	}
	if (error)
		sk_workers_exit();
	return error;
}

/* Tracing has stopped, so no new kick can come. */
void sk_workers_exit(void)
{
	unsigned int i;

	sk_probes_sync_kicks();
	for (i = 0; i < sk_params.stitchers; i++)
		if (sk_workers[i].task)
			kthread_stop(sk_workers[i].task);
	for (i = 0; i < sk_params.stitchers; i++)
		sk_stitcher_destroy(sk_workers[i].stitcher);
	sk_zfree(sk_workers);
}
