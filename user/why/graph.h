/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The wait-for graph. A wait for a lock, for room or inside the kernel is harmful; one for work
 * is not. Each harmful wait is followed into what its waker did meanwhile, and so on to the end.
 */
#ifndef SKETCH_WHY_GRAPH_H
#define SKETCH_WHY_GRAPH_H

#include "why/evidence.h"

/* Wake-ups by one thread that are this close come from one event. */
#define TOGETHER_NS	(MSEC / 4)

/* The waits of one tier on one thing that ended in the same place. */
struct blame {
	struct key key;
	__u16 victim;
	__u16 holder;	/* the waker; SKETCH_TIER_NONE if the wait itself is the end */
	__u8 reason, kind;
	__u32 space;
	__u64 object;
	struct end end;
	bool inverted;	/* the holder queued behind a task less urgent than the victim */
	__u8 victim_prio;
	__u64 count, ns, first_ns, last_ns;
};

/* Both in the order of time. */
void graph_add_wait(struct evidence *evidence, struct thread *thread, const struct sketch_wait *wait);
void graph_add_queue(struct thread *thread, const struct sketch_queue *queue);

/* Does the chain end at the holder, for want of a cause that a detector names? */
bool ends_at_holder(const struct blame *blame);

#endif
