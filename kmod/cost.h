/* SPDX-License-Identifier: GPL-2.0 */
/* The module's estimate of the CPU time that it takes. */
#ifndef SKE_COST_H
#define SKE_COST_H

#include <linux/types.h>

struct ske_cost {
	u64 own_ns;		/* probes, the module's threads, and stitching for a view */
	u64 readers_ns;		/* the threads that read the stream, user time included */
	u64 busy_ns;		/* everything that the machine did */
};

/* For a stretch of the current task's CPU time. */
struct ske_stopwatch {
	u64 clock_ns, runtime_ns;
	unsigned long switches;
};

/* The totals since the load. */
struct ske_cost ske_cost_read(void);
void ske_cost_add_own(u64 ns);
void ske_cost_add_reader(u64 ns);

struct ske_stopwatch ske_stopwatch_start(void);
u64 ske_stopwatch_read(const struct ske_stopwatch *watch);

#endif
