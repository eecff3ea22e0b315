/* SPDX-License-Identifier: GPL-2.0 */
/* The module's estimate of the CPU time that it takes. */
#ifndef SK_COST_H
#define SK_COST_H

#include <linux/types.h>

struct sk_cost {
	u64 own_ns;		/* probes, the module's threads, and stitching for a view */
	u64 readers_ns;		/* the threads that read the stream, user time included */
	u64 busy_ns;		/* everything that the machine did */
};

/* For a stretch of the current task's CPU time. */
struct sk_stopwatch {
	u64 clock_ns, runtime_ns;
	unsigned long switches;
};

/* The totals since the load. */
struct sk_cost sk_cost_read(void);
void sk_cost_add_own(u64 ns);
void sk_cost_add_reader(u64 ns);

struct sk_stopwatch sk_stopwatch_start(void);
u64 sk_stopwatch_read(const struct sk_stopwatch *watch);

#endif
