// SPDX-License-Identifier: GPL-2.0
#include "why/open.h"

static void add_starved(const struct capture *capture, const struct thread_facts *thread,
			const struct sketch_wait *wait, struct order *order)
{
	const struct thread_facts *runner = open_runner(capture, thread);

	if (!runner)
		return;
	order_add(order, capture->last_ns + 1)->queue = (struct sketch_queue){
		.header.type = SKETCH_REC_QUEUE,
		.tid = thread->tid,
		.tier = wait->tier,
		.behind_tier = open_tier(capture, runner),
		.behind_tid = runner->tid,
		.prio = thread->prio,
		.behind_prio = runner->prio,
		.cpu = thread->cpu,
		.ran_ns = wait->ran_ns,
		.part_ns[SKETCH_QUEUE_NEIGHBOUR] = span(wait->woken_ns, wait->ran_ns),
	};
}

static void add_open(const struct evidence *evidence, const struct thread_facts *thread,
		     struct order *order)
{
	bool queued = thread->state == THREAD_QUEUED;
	struct sketch_wait wait;

	/* A daemon may have been blocked for days, by design. */
	if (!open_wait(evidence->capture, thread, &wait) && !queued && !has_focus(evidence))
		return;
	order_add(order, wait.ran_ns)->wait = wait;
	if (queued)
		add_starved(evidence->capture, thread, &wait, order);
}

void open_waits_add(const struct evidence *evidence, struct order *order)
{
	const struct facts *facts = &evidence->capture->facts;

	for (size_t i = 0; i < facts->nr_threads; i++)
		if (facts->threads[i].state != THREAD_RUNNING && facts->threads[i].state_ns >= OPEN_NS)
			add_open(evidence, &facts->threads[i], order);
}
