/* SPDX-License-Identifier: GPL-2.0 */
/* Per-CPU history for explaining run queue delays; see queueing.c. */
#ifndef SKE_ENGINE_QUEUEING_H
#define SKE_ENGINE_QUEUEING_H

#include "shim.h"

#define SKE_STRETCHES	8
#define SKE_THROTTLES	4

struct ske_cpu;
struct ske_thread;

struct ske_runner {
	u32 tid, tgid;
	u16 tier;
	u8 prio;
};

/*
 * Only its own CPU writes this. Others read @idle and @throttles racily, and may
 * misjudge one wait.
 */
struct ske_history {
	char before[64];
	struct ske_idling {
		u64 since;		/* 0 while it is busy */
		u64 next;
		struct ske_span {
			u64 from, until;
		} spans[SKE_STRETCHES];
	} idle;
	char padding[64];		/* keeps a busy CPU's writes off the lines of @idle */
	struct ske_throttle {
		const void *group;	/* only compared */
		u64 ns;
	} throttles[SKE_THROTTLES];
	struct ske_run {
		struct ske_span span;
		struct ske_runner runner;
	} runs[SKE_STRETCHES];
	u32 next_run;
};

/* What the probes found out about one wait in the run queue. */
struct ske_queue_evidence {
	u64 from, until;
	u64 throttled_ns;		/* when its group was last throttled, or 0 */
	/* longest idle time of another CPU in, or not in, its mask */
	u64 inside_ns, outside_ns;
	struct ske_runner last;		/* who had the CPU just before */
	bool moved;			/* it was preempted on another CPU */
};

static inline u8 ske_prio_byte(int prio)
{
	return prio < 0 ? 0 : prio;
}

void ske_history_clear(struct ske_history *history, u64 now);
void ske_history_wake(struct ske_history *history, u64 now);
void ske_history_ran(struct ske_history *history, const struct ske_thread *t, u64 now);
void ske_history_throttle(struct ske_history *history, const void *group, u64 now);
u64 ske_history_throttled(const struct ske_history *history, const void *group);
u64 ske_history_idled(const struct ske_history *history, u64 from, u64 until);
void ske_queue_explain(struct ske_cpu *cpu, const struct ske_thread *t,
		       const struct ske_queue_evidence *evidence, struct sketch_queue *queue);

#endif
