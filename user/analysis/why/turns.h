/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Many runtimes build locks from what looks like a signal. They are told by their use: several
 * threads take turns, each waking the next, and one of them is nearly always at work.
 */
#ifndef SKETCH_WHY_TURNS_H
#define SKETCH_WHY_TURNS_H

#include "analysis/why/graph.h"

/* Wake-ups by one thread that are this close come from one event. */
#define TOGETHER_NS	(MSEC / 4)

/* A wait on a futex that is no known lock. Its waker has been at work since @held_from. */
void turns_add(struct evidence *evidence, const struct sketch_wait *wait, __u64 held_from);

/* Some runtimes sleep by timing out on a futex that nobody ever wakes. */
bool turns_is_sleep(const struct evidence *evidence, const struct sketch_wait *wait);
void turns_sum_up(struct evidence *evidence);

/* If so, its object becomes the lock's: 0 where each thread has a futex of its own. */
bool turns_make_lock(const struct evidence *evidence, struct blame *blame);

#endif
