// SPDX-License-Identifier: GPL-2.0
/* No tracepoint reports a swap-in, so sample each CPU's counters at its switches and ticks. */
#include <linux/mm.h>

#include "sources.h"

struct swapped {
	unsigned long pages[2];	/* in, and out */
};

static struct swapped __percpu *seen;

static unsigned long swapped_pages(unsigned int cpu, bool out)
{
#if defined(CONFIG_VM_EVENT_COUNTERS) && defined(CONFIG_SWAP)
	return READ_ONCE(per_cpu(vm_event_states, cpu).event[out ? PSWPOUT : PSWPIN]);
#else
	return 0;
#endif
}

static unsigned long *seen_on(unsigned int cpu, bool out)
{
	return &per_cpu_ptr(seen, cpu)->pages[out];
}

/* The kernel adds a dead CPU's counts to a living one's. */
static unsigned long less_inherited(unsigned long pages, bool out)
{
	unsigned int cpu;

	for_each_present_cpu(cpu)
		if (!cpu_online(cpu) && READ_ONCE(*seen_on(cpu, out)) <= pages)
			pages -= min(pages, xchg(seen_on(cpu, out), 0));
	return pages;
}

static void sample(unsigned int cpu, bool out)
{
	unsigned long now = swapped_pages(cpu, out), before = READ_ONCE(*seen_on(cpu, out));

	if (likely(now == before))
		return;
	WRITE_ONCE(*seen_on(cpu, out), now);
	now = now > before ? less_inherited(now - before, out) : 0;
	if (now)
		ske_emit(SWAP, out, now);
}

void ske_swap_sample(void)
{
	unsigned long flags;

	local_irq_save(flags);
	sample(smp_processor_id(), false);
	sample(smp_processor_id(), true);
	local_irq_restore(flags);
}

/* Attaching takes a while. Swaps in that time are sampled, but their events are ignored. */
int ske_swap_start(void)
{
	unsigned int cpu;

	seen = alloc_percpu_gfp(struct swapped, GFP_KERNEL | __GFP_NOWARN);
	if (!seen)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		*seen_on(cpu, false) = swapped_pages(cpu, false);
		*seen_on(cpu, true) = swapped_pages(cpu, true);
	}
	return 0;
}

void ske_swap_stop(void)
{
	free_percpu(seen);
	seen = NULL;
}
