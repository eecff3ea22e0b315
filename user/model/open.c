// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "model/open.h"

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

bool open_wait(const struct capture *capture, const struct thread_facts *thread,
	       struct sketch_wait *wait)
{
	bool queued = thread->state == THREAD_QUEUED;
	__u64 first_ns = capture->first_ns, last_ns = capture->last_ns, start_ns;

	last_traced(&capture->gaps, &first_ns, &last_ns);
	start_ns = max(span(thread->state_ns, last_ns), first_ns);
	*wait = (struct sketch_wait){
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
	/* After a gap, the module counts every wait anew. */
	return start_ns > first_ns + (first_ns > capture->first_ns ? OPEN_NS : 0);
}
