/* SPDX-License-Identifier: GPL-2.0 */
/* Whether tracing is on, and the steps that span probes and stitchers. */
#ifndef SK_TRACER_H
#define SK_TRACER_H

#include <linux/mutex.h>

#include "cost.h"
#include "engine/counters.h"
#include "engine/recent.h"

enum sk_tracer_state {
	SK_STOPPED,
	SK_TRACING,
	SK_PAUSED,	/* by the budget, or while the tables grow */
};

#define SK_PPM	1000000

struct sk_tracer {
	struct mutex lock;	/* covers the rest, and every change of state; taken first */
	enum sk_tracer_state state;
	u64 since_ns;		/* the load or the last reset */
	u64 changed_ns;		/* of @state */
	u64 traced_ns, paused_ns;
	struct sk_marks marked_ns;	/* when the marks of the totals were due */
	struct sk_cost cost;	/* while not stopped, up to @changed_ns */
	struct sk_cost cost_at_change;

	/* As of the last sk_tracer_sync(). */
	u64 recent_ns;		/* how far back the recent figures reach */
	u32 coverage_ppm;
};

extern struct sk_tracer sk_tracer;

int sk_tracer_init(void);
void sk_tracer_exit(void);
void sk_tracer_sweep(void);

/* These need the lock. */
int sk_tracer_start(void);
void sk_tracer_stop(enum sk_tracer_state state);
void sk_tracer_reset(bool keep_tiers);
void sk_tracer_sync(void);
u64 sk_tracer_now(void);
u64 sk_tracer_elapsed_ns(void);
struct sk_cost sk_tracer_cost(void);
void sk_tracer_counters(u64 counters[SK_COUNTERS]);

#endif
