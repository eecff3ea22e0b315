// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/why/open.h"

__u16 open_tier(const struct capture *capture, const struct thread_facts *thread)
{
	for (size_t i = capture->nr_tiers - 1; i >= SKETCH_FIXED_TIERS; i--)
		if (!strcmp(capture->tiers[i].name, thread->tier) &&
		    !strcmp(capture->tiers[i].cgroup, thread->cgroup))
			return i;
	return SKETCH_TIER_OTHER;
}

const struct thread_facts *open_runner(const struct capture *capture,
				       const struct thread_facts *thread)
{
	const struct cpu_facts *cpu = map_find(&capture->facts.cpus, (struct key){ .a = thread->cpu });

	return cpu && cpu->runner ? &capture->facts.threads[cpu->runner - 1] : NULL;
}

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
	const struct capture *capture = evidence->capture;
	bool queued = thread->state == THREAD_QUEUED;
	__u64 first_ns = capture->first_ns, last_ns = capture->last_ns, start_ns;
	struct sketch_wait wait;

	last_traced(&capture->gaps, &first_ns, &last_ns);
	start_ns = later(span(thread->state_ns, last_ns), first_ns);
	/* A daemon may have been blocked for days, by design. After a gap, its wait counts anew. */
	if (!queued && !has_focus(evidence) &&
	    start_ns <= first_ns + (first_ns > capture->first_ns ? OPEN_NS : 0))
		return;
	wait = (struct sketch_wait){
		.header.type = SKETCH_REC_WAIT,
		.object = thread->object,
		.tier = open_tier(capture, thread),
		.kind = thread->kind,
		.reason = queued ? SKETCH_WHY_CPU : thread->reason,
		.space = thread->kind == SKETCH_KIND_FUTEX ? thread->tgid : 0,
		.tid = thread->tid,
		.tgid = thread->tgid,
		.prio = thread->prio,
		.start_ns = start_ns,
		.woken_ns = queued ? start_ns : last_ns,
		.ran_ns = last_ns,
	};
	order_add(order, last_ns)->wait = wait;
	if (queued)
		add_starved(capture, thread, &wait, order);
}

void open_waits_add(const struct evidence *evidence, struct order *order)
{
	const struct facts *facts = &evidence->capture->facts;

	for (size_t i = 0; i < facts->nr_threads; i++)
		if (facts->threads[i].state != THREAD_RUNNING && facts->threads[i].state_ns >= OPEN_NS)
			add_open(evidence, &facts->threads[i], order);
}
