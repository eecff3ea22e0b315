// SPDX-License-Identifier: GPL-2.0
/* The stitcher threads. Each wakes when a ring is filling, and ten times a second while tracing. */
#include <linux/kthread.h>
#include <linux/sched.h>
#include <linux/ktime.h>

#include "params.h"
#include "probes/probes.h"
#include "tracer.h"
#include "workers.h"

#define PERIOD	(HZ / 10)

/* Reparenting a call across shards takes two rounds, for each tier that defers calls. */
#define DRAIN_ROUNDS	8

struct ske_worker *ske_workers __read_mostly;
/* The workers' stitchers as an array, through which they find each other's inboxes. */
static struct ske_stitcher **shards;

/* Stitch what is in the rings now. Any task may do this, so nobody waits for a starved worker. */
static void drain(struct ske_worker *worker)
{
	u32 passes;

	mutex_lock(&worker->lock);
	for (passes = ske_stitcher_begin(worker->stitcher, ktime_get_ns()); passes; passes--) {
		ske_stitcher_pass(worker->stitcher, passes);
		cond_resched();
	}
	mutex_unlock(&worker->lock);
}

void ske_workers_drain(void)
{
	unsigned int round, i;

	for (round = 0; round < DRAIN_ROUNDS; round++)
		for (i = 0; i < ske_params.stitchers; i++)
			if (!round || ske_inbox_has_records(ske_workers[i].stitcher))
				drain(&ske_workers[i]);
}

static void run_on_stitchers(void (*function)(struct ske_stitcher *s))
{
	unsigned int i;

	for (i = 0; i < ske_params.stitchers; i++) {
		mutex_lock(&ske_workers[i].lock);
		function(ske_workers[i].stitcher);
		mutex_unlock(&ske_workers[i].lock);
	}
}

/* Tracing has stopped, and every thread is flushed. */
void ske_workers_finish(void)
{
	ske_workers_drain();
	run_on_stitchers(ske_stitcher_decide_all);
	ske_workers_drain();
	run_on_stitchers(ske_stitcher_finish_all);
}

void ske_workers_reset(void)
{
	ske_workers_drain();
	run_on_stitchers(ske_stitcher_reset);
}

static int run(void *data)
{
	struct ske_worker *worker = data;
	unsigned long due = jiffies + PERIOD;

	while (!kthread_should_stop()) {
		set_current_state(TASK_IDLE);
		if (!READ_ONCE(worker->kicked) && !kthread_should_stop())
			schedule_timeout(READ_ONCE(ske_tracer.state) == SKE_TRACING ?
					 max_t(long, due - jiffies, 1) : MAX_SCHEDULE_TIMEOUT);
		__set_current_state(TASK_RUNNING);
		/* Pairs with ske_workers_kick(): records whose kick was skipped are seen. */
		smp_store_mb(worker->kicked, false);
		drain(worker);
		if (time_before(jiffies, due))
			continue;
		due = jiffies + PERIOD;
		mutex_lock(&worker->lock);
		ske_stitcher_expire(worker->stitcher);
		mutex_unlock(&worker->lock);
		if (worker == ske_workers)
			ske_tracer_sweep();
	}
	return 0;
}

/* In any context but a probe's. */
void ske_workers_kick(void)
{
	unsigned int i;

	/* Many CPUs kick at once, and all but the first only read the flag. Pairs with run(). */
	smp_mb();
	for (i = 0; i < ske_load_acquire(&ske_params.stitchers); i++) {
		if (READ_ONCE(ske_workers[i].kicked))
			continue;
		WRITE_ONCE(ske_workers[i].kicked, true);
		wake_up_process(ske_workers[i].task);
	}
}

/* With @before, also make the previews that a view shows: see ske_stitcher_preview(). */
static void gather(const u64 *before)
{
	struct ske_stitcher *first = ske_workers[0].stitcher;
	unsigned int i;

	mutex_lock(&ske_workers[0].lock);
	if (before) {
		ske_shapes_drop_previews(&first->shapes);
		ske_stitcher_preview(first, first, *before);
	}
	for (i = 1; i < ske_params.stitchers; i++) {
		mutex_lock_nested(&ske_workers[i].lock, SINGLE_DEPTH_NESTING);
		if (before)
			ske_stitcher_preview(ske_workers[i].stitcher, first, *before);
		ske_stitcher_move(first, ske_workers[i].stitcher);
		mutex_unlock(&ske_workers[i].lock);
	}
	if (before)
		ske_shapes_complete_previews(&first->shapes);
	mutex_unlock(&ske_workers[0].lock);
}

/* Move every shard's totals into the first. */
void ske_workers_gather(void)
{
	gather(NULL);
}

void ske_workers_gather_for_view(u64 before)
{
	gather(&before);
}

void ske_workers_set_sink(const struct ske_sink *sink)
{
	unsigned int i;

	for_each_possible_cpu(i)
		WRITE_ONCE(ske_probes_cpu(i)->has_sink, sink);
	for (i = 0; i < ske_params.stitchers; i++) {
		mutex_lock(&ske_workers[i].lock);
		ske_workers[i].stitcher->sink = sink;
		mutex_unlock(&ske_workers[i].lock);
	}
}

/* Write a record straight to the stream, if it has readers. Needs the tracer's lock. */
void ske_workers_emit(const struct sketch_header *record)
{
	const struct ske_sink *sink = ske_workers[0].stitcher->sink;

	if (!sink)
		return;
	sink->record(sink->data, record);
	sink->flush(sink->data);
}

u64 ske_workers_runtime_ns(void)
{
	unsigned int i;
	u64 total = 0;

	for (i = 0; i < ske_params.stitchers; i++)
		total += READ_ONCE(ske_workers[i].task->se.sum_exec_runtime);
	return total;
}

static struct ske_stitcher *create_stitcher(const struct ske_sizes *sizes, unsigned int shard)
{
	struct ske_stitcher *stitcher = ske_stitcher_create(&(struct ske_stitcher_config) {
		.pending = sizes->pending,
		.shapes = ske_params.shapes,
		.edges = sizes->edges,
		.tiers = ske_params.tiers,
		.nr_rings = num_possible_cpus(),
		.max_age_ns = ske_params.max_age_ms * SKE_MS,
	});
	unsigned int cpu, i = 0;

	if (!stitcher)
		return NULL;
	stitcher->shards = shards;
	stitcher->shard_mask = sizes->stitchers - 1;
	for_each_possible_cpu(cpu)
		stitcher->rings[i++] = &ske_probes_cpu(cpu)->rings[shard];
	return stitcher;
}

/* Allocate each worker's stitcher and thread. A new thread sleeps until hand_over(). */
static int prepare_workers(const struct ske_sizes *sizes)
{
	struct task_struct *task;
	unsigned int i;

	for (i = 0; i < sizes->stitchers; i++) {
		struct ske_worker *worker = &ske_workers[i];

		worker->successor = create_stitcher(sizes, i);
		if (!worker->successor)
			return -ENOMEM;
		if (worker->task)
			continue;
		task = kthread_create(run, worker, "sketchd/%u", i);
		if (IS_ERR(task))
			return PTR_ERR(task);
		worker->task = task;
		/* Its work grows with the workload, which must not starve it. */
		set_user_nice(task, MIN_NICE);
	}
	return 0;
}

/* Leaves the old stitcher, if any, in @worker->successor. */
static void hand_over(struct ske_worker *worker, const struct ske_sink *sink)
{
	mutex_lock(&worker->lock);
	swap(worker->stitcher, worker->successor);
	shards[worker - ske_workers] = worker->stitcher;
	worker->stitcher->sink = sink;
	if (worker->successor)
		ske_stitcher_inherit(worker->stitcher, worker->successor);
	mutex_unlock(&worker->lock);
	wake_up_process(worker->task);
}

static int rebuild(const struct ske_sizes *sizes)
{
	const struct ske_sink *sink = ske_workers->stitcher ? ske_workers->stitcher->sink : NULL;
	int error = prepare_workers(sizes);
	unsigned int i;

	for (i = 0; i < sizes->stitchers; i++) {
		if (!error)
			hand_over(&ske_workers[i], sink);
		ske_stitcher_destroy(ske_workers[i].successor);
		ske_workers[i].successor = NULL;
	}
	return error;
}

/* Tracing must be off, and the rings drained. */
int ske_workers_grow(const struct ske_sizes *sizes)
{
	int error;

	if (sizes->stitchers == ske_params.stitchers && sizes->pending == ske_params.pending &&
	    sizes->edges == ske_params.edges)
		return 0;
	error = rebuild(sizes);
	if (error)
		return error;
	ske_params.pending = sizes->pending;
	ske_params.edges = sizes->edges;
	if (sizes->stitchers == ske_params.stitchers)
		return 0;
	ske_store_release(&ske_params.stitchers, sizes->stitchers);
	return ske_rings_divide(sizes->stitchers);
}

int ske_workers_init(void)
{
	unsigned int i;
	int error;

	ske_workers = ske_zalloc(ske_params.most_stitchers, sizeof(*ske_workers));
	shards = ske_zalloc(ske_params.most_stitchers, sizeof(*shards));
	if (!ske_workers || !shards) {
		ske_zfree(shards);
		ske_zfree(ske_workers);
		return -ENOMEM;
	}
	for (i = 0; i < ske_params.most_stitchers; i++)
		mutex_init(&ske_workers[i].lock);
	error = rebuild(&ske_params.sizes);
	if (error)
		ske_workers_exit();
	return error;
}

/* Tracing has stopped, so no new kick can come. */
void ske_workers_exit(void)
{
	unsigned int i;

	ske_probes_sync_kicks();
	for (i = 0; i < ske_params.most_stitchers; i++)
		if (ske_workers[i].task)
			kthread_stop(ske_workers[i].task);
	for (i = 0; i < ske_params.most_stitchers; i++)
		ske_stitcher_destroy(ske_workers[i].stitcher);
	ske_zfree(shards);
	ske_zfree(ske_workers);
}
