/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Why a thread was queued. Each CPU remembers its last few long stretches of
 * idling and of running; a long time queued is then set against those.
 */
#ifndef SK_ENGINE_QUEUEING_H
#define SK_ENGINE_QUEUEING_H

#include "shim.h"

#define SK_STRETCHES	8
#define SK_THROTTLES	4

struct sk_cpu;
struct sk_thread;

struct sk_runner {
	u32 tid, tgid;
	u16 tier;
	u8 prio;
};

/* Written by its CPU alone. Others read @idle and @throttles, and may misjudge one wait. */
struct sk_history {
	char before[64];
	struct sk_idling {
		u64 since;		/* 0 while it is busy */
		u64 next;
		struct sk_span {
			u64 from, until;
		} spans[SK_STRETCHES];
	} idle;
	char apart[64];			/* a busy CPU leaves the lines of @idle alone */
	struct sk_throttle {
		const void *group;	/* only compared */
		u64 ns;
	} throttles[SK_THROTTLES];
	struct sk_run {
		struct sk_span span;
		struct sk_runner runner;
	} runs[SK_STRETCHES];
	u32 next_run;
};

/* What the probes have found out about one time queued. */
struct sk_survey {
	u64 from, until;
	u64 throttled_ns;		/* when its group was last throttled, or 0 */
	u64 inside_ns, outside_ns;	/* the most that another CPU idled, by its mask */
	struct sk_runner last;		/* who had the CPU just before */
	bool moved;			/* it was preempted on another CPU */
};

static inline u8 sk_prio_byte(int prio)
{
	return prio < 0 ? 0 : prio;
}

void sk_history_clear(struct sk_history *history, u64 now);
void sk_history_wake(struct sk_history *history, u64 now);
void sk_history_ran(struct sk_history *history, const struct sk_thread *t, u64 now);
void sk_history_throttle(struct sk_history *history, const void *group, u64 now);
u64 sk_history_throttled(const struct sk_history *history, const void *group);
u64 sk_history_idled(const struct sk_history *history, u64 from, u64 until);
void sk_queue_explain(struct sk_cpu *cpu, const struct sk_thread *t, const struct sk_survey *survey,
		      struct sketch_queue *queue);

#endif
