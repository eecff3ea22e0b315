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

/* A call that is grafted across shards takes two, for each tier that defers calls. */
#define DRAIN_ROUNDS	8

struct sk_worker *sk_workers __read_mostly;
/* The workers' stitchers again, for them to find each other's inboxes. */
static struct sk_stitcher **shards;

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
	unsigned int round, i;

	for (round = 0; round < DRAIN_ROUNDS; round++)
		for (i = 0; i < sk_params.stitchers; i++)
			if (!round || sk_stitcher_has_mail(sk_workers[i].stitcher))
				drain(&sk_workers[i]);
}

static void call_on_stitchers(void (*function)(struct sk_stitcher *s))
{
	unsigned int i;

	for (i = 0; i < sk_params.stitchers; i++) {
		mutex_lock(&sk_workers[i].lock);
		function(sk_workers[i].stitcher);
		mutex_unlock(&sk_workers[i].lock);
	}
}

/* Tracing has stopped, and every thread is flushed. */
void sk_workers_finish(void)
{
	sk_workers_drain();
	call_on_stitchers(sk_stitcher_decide_all);
	sk_workers_drain();
	call_on_stitchers(sk_stitcher_finish_all);
}

void sk_workers_reset(void)
{
	sk_workers_drain();
	call_on_stitchers(sk_stitcher_reset);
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
	for (i = 0; i < sk_load_acquire(&sk_params.stitchers); i++) {
		if (READ_ONCE(sk_workers[i].kicked))
			continue;
		WRITE_ONCE(sk_workers[i].kicked, true);
		wake_up_process(sk_workers[i].task);
	}
}

/* With @before, also make the previews that a view shows: see sk_stitcher_preview(). */
static void gather(const u64 *before)
{
	struct sk_stitcher *first = sk_workers[0].stitcher;
	unsigned int i;

	mutex_lock(&sk_workers[0].lock);
	if (before) {
		sk_shapes_drop_previews(&first->shapes);
		sk_stitcher_preview(first, first, *before);
	}
	for (i = 1; i < sk_params.stitchers; i++) {
		mutex_lock_nested(&sk_workers[i].lock, SINGLE_DEPTH_NESTING);
		if (before)
			sk_stitcher_preview(sk_workers[i].stitcher, first, *before);
		sk_stitcher_move(first, sk_workers[i].stitcher);
		mutex_unlock(&sk_workers[i].lock);
	}
	if (before)
		sk_shapes_complete_previews(&first->shapes);
	mutex_unlock(&sk_workers[0].lock);
}

/* Move every shard's totals into the first. */
void sk_workers_gather(void)
{
	gather(NULL);
}

void sk_workers_gather_for_view(u64 before)
{
	gather(&before);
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

static struct sk_stitcher *create_stitcher(const struct sk_sizes *sizes, unsigned int shard)
{
	struct sk_stitcher *stitcher = sk_stitcher_create(&(struct sk_stitcher_config) {
		.pending = sizes->pending,
		.shapes = sk_params.shapes,
		.edges = sizes->edges,
		.tiers = sk_params.tiers,
		.nr_rings = num_possible_cpus(),
		.max_age_ns = sk_params.max_age_ms * SK_MS,
	});
	unsigned int cpu, i = 0;

	if (!stitcher)
		return NULL;
	stitcher->shards = shards;
	stitcher->shard_mask = sizes->stitchers - 1;
	for_each_possible_cpu(cpu)
		stitcher->rings[i++] = &sk_probes_cpu(cpu)->rings[shard];
	return stitcher;
}

/* Make what each worker will need. A new thread sleeps until it is given its stitcher. */
static int prepare_workers(const struct sk_sizes *sizes)
{
	struct task_struct *task;
	unsigned int i;

	for (i = 0; i < sizes->stitchers; i++) {
		struct sk_worker *worker = &sk_workers[i];

		worker->successor = create_stitcher(sizes, i);
		if (!worker->successor)
			return -ENOMEM;
		if (worker->task)
			continue;
		task = kthread_create(run, worker, "sketchd/%u", i);
		if (IS_ERR(task))
			return PTR_ERR(task);
		worker->task = task;
		/* Its work is in proportion to the load's, which must not crowd it out. */
		set_user_nice(task, MIN_NICE);
	}
	return 0;
}

/* Leaves the old stitcher, if there was one, in the successor's place. */
static void hand_over(struct sk_worker *worker, const struct sk_sink *sink)
{
	mutex_lock(&worker->lock);
	swap(worker->stitcher, worker->successor);
	shards[worker - sk_workers] = worker->stitcher;
	worker->stitcher->sink = sink;
	if (worker->successor)
		sk_stitcher_inherit(worker->stitcher, worker->successor);
	mutex_unlock(&worker->lock);
	wake_up_process(worker->task);
}

static int rebuild(const struct sk_sizes *sizes)
{
	const struct sk_sink *sink = sk_workers->stitcher ? sk_workers->stitcher->sink : NULL;
	int error = prepare_workers(sizes);
	unsigned int i;

	for (i = 0; i < sizes->stitchers; i++) {
		if (!error)
			hand_over(&sk_workers[i], sink);
		sk_stitcher_destroy(sk_workers[i].successor);
		sk_workers[i].successor = NULL;
	}
	return error;
}

/* Tracing is off, and all is stitched. */
int sk_workers_grow(const struct sk_sizes *sizes)
{
	int error;

	if (sizes->stitchers == sk_params.stitchers && sizes->pending == sk_params.pending &&
	    sizes->edges == sk_params.edges)
		return 0;
	error = rebuild(sizes);
	if (error)
		return error;
	sk_params.pending = sizes->pending;
	sk_params.edges = sizes->edges;
	if (sizes->stitchers == sk_params.stitchers)
		return 0;
	sk_store_release(&sk_params.stitchers, sizes->stitchers);
	return sk_rings_divide(sizes->stitchers);
}

int sk_workers_init(void)
{
	unsigned int i;
	int error;

	sk_workers = sk_zalloc(sk_params.most_stitchers, sizeof(*sk_workers));
	shards = sk_zalloc(sk_params.most_stitchers, sizeof(*shards));
	if (!sk_workers || !shards) {
		sk_zfree(shards);
		sk_zfree(sk_workers);
		return -ENOMEM;
	}
	for (i = 0; i < sk_params.most_stitchers; i++)
		mutex_init(&sk_workers[i].lock);
	error = rebuild(&sk_params.sizes);
	if (error)
		sk_workers_exit();
	return error;
}

/* Tracing has stopped, so no new kick can come. */
void sk_workers_exit(void)
{
	unsigned int i;

	sk_probes_sync_kicks();
	for (i = 0; i < sk_params.most_stitchers; i++)
		if (sk_workers[i].task)
			kthread_stop(sk_workers[i].task);
	for (i = 0; i < sk_params.most_stitchers; i++)
		sk_stitcher_destroy(sk_workers[i].stitcher);
	sk_zfree(shards);
	sk_zfree(sk_workers);
}
