/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A loop's habits: how many turns it leaves an input for, and which run of outputs it
 * then sends.
 */
#ifndef SK_ENGINE_HABITS_H
#define SK_ENGINE_HABITS_H

#include "odds.h"

/* An input that has been left for so many turns is left for good. */
#define SK_MAX_TURNS	4

enum sk_input_kind {
	SK_REQUEST,
	SK_LAST_RESULT,		/* of a run of calls */
	SK_EARLY_RESULT,	/* others of its run are still to come */
};

/* What is known of an input in some turn. */
struct sk_cue {
	u32 path;		/* of a result's call */
	u16 turns;		/* since it was read */
	u16 kind;
};

struct sk_cue sk_cue_of(const struct sk_node *input, u16 polls);
u32 sk_habit_weigh_acting(const struct walk *w, struct sk_cue cue, bool acts);
u32 sk_habit_weigh_next(const struct walk *w, struct sk_cue cue, u64 run, u32 symbol);
u64 sk_habit_count_run(const struct walk *w, struct sk_cue cue, struct sk_node *const *outputs,
		       u32 length);
void sk_habit_count_track(struct sk_timeline *line, const struct sk_track *track);

/* A run is known by a hash of its calls' ports, which is 0 while it is empty. */
static inline u64 sk_run_extend(u64 run, const struct sk_node *call)
{
	return sk_mix(run + 1, call->port) | 1ULL << 63;
}

#endif
