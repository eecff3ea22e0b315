/* SPDX-License-Identifier: GPL-2.0 */
/* Whether tracing is on, and the steps that span probes and stitchers. */
#ifndef SKE_TRACER_H
#define SKE_TRACER_H

#include <linux/mutex.h>

#include "cost.h"
#include "engine/counters.h"
#include "engine/recent.h"

enum ske_tracer_state {
	SKE_STOPPED,
	SKE_TRACING,
	SKE_PAUSED,	/* by the budget, or while the tables grow */
};

#define SKE_PPM	1000000

struct ske_tracer {
	struct mutex lock;	/* covers the rest, and every change of state; taken first */
	enum ske_tracer_state state;
	u64 since_ns;		/* the load or the last reset */
	u64 changed_ns;		/* of @state */
	u64 traced_ns, paused_ns;
	struct ske_checkpoints checkpoint_ns;	/* when the last two checkpoints were due */
	struct ske_checkpoints elapsed, counters[SKE_COUNTERS];
	struct ske_cost cost;	/* while not stopped, up to @changed_ns */
	struct ske_cost cost_at_change;

	/* As of the last ske_tracer_sync(). */
	u64 recent_ns;		/* how far back the recent figures reach */
	u32 coverage_ppm;
};

extern struct ske_tracer ske_tracer;

int ske_tracer_init(void);
void ske_tracer_exit(void);
void ske_tracer_sweep(void);

/* These need the lock. */
int ske_tracer_start(void);
void ske_tracer_stop(enum ske_tracer_state state);
void ske_tracer_reset(bool keep_tiers);
void ske_tracer_sync(void);
u64 ske_tracer_now(void);
u64 ske_tracer_elapsed_ns(void);
struct ske_cost ske_tracer_cost(void);
void ske_tracer_counters(u64 counters[SKE_COUNTERS]);

#endif
