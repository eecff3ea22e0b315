// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/util.h"
#include "model/order.h"
#include "sched/delays.h"
#include "sched/runs.h"
#include "sched/shares.h"

/* Slices serve only to end a thread's last run, which no wait record follows. */
static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	if (sketch->head.header.flags & SKETCH_EXEMPLAR)
		return;
	for (const struct sketch_slice *slice = slices; slice < slices + sketch->nr_slices; slice++) {
		struct sched_thread *thread = slice->tid ? runs_thread(data, slice->tid) : NULL;

		if (thread && slice->end_ns >= thread->active_ns) {
			thread->active_ns = slice->end_ns;
			thread->active_tier = slice->tier;
		}
	}
}

/* Times are doubled to leave a place for a queue record just after its wait. */
static void take_wait(void *data, const struct sketch_wait *wait)
{
	struct sched *sched = data;

	sched->has_evidence |= wait->nr_allowed != 0;
	order_add(sched->order, 2 * wait->ran_ns)->wait = *wait;
}

static void take_queue(void *data, const struct sketch_queue *queue)
{
	struct sched *sched = data;

	sched->has_evidence = true;
	order_add(sched->order, 2 * queue->ran_ns + 1)->queue = *queue;
}

static void measure(void *data, const union off_cpu *record)
{
	if (record->header.type == SKETCH_REC_WAIT)
		delays_add_wait(data, &record->wait);
	else
		delays_add_queue(data, &record->queue);
}

struct sched *sched_new(const struct capture *capture, struct focus focus)
{
	struct sched *sched = must_zalloc(1, sizeof(*sched));

	sched->visitor = (struct visitor){
		.sketch = take_sketch, .wait = take_wait, .queue = take_queue, .data = sched
	};
	sched->capture = capture;
	sched->focus = focus;
	sched->order = order_new(measure, sched);
	return sched;
}

static int by_number(const void *left, const void *right)
{
	const struct key *a = left, *b = right;

	return compare(a->a, b->a) ?: compare(a->b, b->b);
}

static int by_queued(const void *left, const void *right)
{
	const struct sched_row *a = left, *b = right;

	return compare(b->figures.sums[SUM_QUEUED_NS], a->figures.sums[SUM_QUEUED_NS]) ?:
	       by_number(left, right);
}

static int by_delay(const void *left, const void *right)
{
	const struct preemption *a = left, *b = right;

	return compare(b->delay_ns, a->delay_ns) ?: by_number(left, right);
}

void sched_finish(struct sched *sched)
{
	const struct facts *facts = &sched->capture->facts;
	const struct cpu_facts *cpu;
	struct sched_thread *thread;

	order_flush(sched->order);
	for (size_t i = 0; i < facts->nr_threads; i++)
		delays_add_open(sched, &facts->threads[i]);
	map_for_each(thread, &sched->threads)
		runs_end_last(sched, thread);
	shares_work_out(sched);

	for (unsigned int table = 0; table < SCHED_TABLES; table++)
		map_sort(&sched->rows[table], table == BY_CPU ? by_number : by_queued);
	map_sort(&sched->preemptions, by_delay);
	map_for_each(cpu, &facts->cpus)
		sched->has_topology |= cpu->has_topology;
	losses_of(sched->capture, &sched->losses);
	/* An import's queue records take every CPU as allowed, and none as throttled. */
	sched->has_evidence &= !lacks(&sched->losses, LACK_MASKS);
}

const char *sched_lacks(const struct sched *sched, enum sum_id sum)
{
	if (sum >= SUM_MIGRATIONS_SMT && sum <= SUM_MIGRATIONS_REMOTE && !sched->has_topology)
		return "the capture has no CPU topology";
	if ((sum == SUM_MISPLACED || sum == SUM_BESIDE_IDLE_NS || sum == SUM_THROTTLED_NS) &&
	    !sched->has_evidence)
		return "the capture does not say why threads were queued";
	return NULL;
}

void sched_free(struct sched *sched)
{
	struct sched_row *row;

	for (unsigned int table = 0; table < SCHED_TABLES; table++) {
		map_for_each(row, &sched->rows[table])
			figures_free(&row->figures);
		map_free(&sched->rows[table]);
	}
	figures_free(&sched->total);
	map_free(&sched->preemptions);
	map_free(&sched->threads);
	map_free(&sched->cpus);
	free(sched->order);
	free(sched);
}
