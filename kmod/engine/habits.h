/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A loop's habits: how many turns it leaves an input for, and which run of outputs it
 * then sends.
 */
#ifndef SKE_ENGINE_HABITS_H
#define SKE_ENGINE_HABITS_H

#include "odds.h"

/* An input that has been left for so many turns is left for good. */
#define SKE_MAX_TURNS	4

enum ske_input_kind {
	SKE_REQUEST,
	SKE_LAST_RESULT,	/* of a run of calls */
	SKE_EARLY_RESULT,	/* others of its run are still to come */
};

/* What is known of an input in some turn. */
struct ske_cue {
	u32 path;		/* of a result's call */
	u16 turns;		/* since it was read */
	u16 kind;
};

struct ske_cue ske_cue_of(const struct ske_node *input, u16 polls);
u32 ske_habit_weigh_acting(const struct walk *w, struct ske_cue cue, bool acts);
u32 ske_habit_weigh_next(const struct walk *w, struct ske_cue cue, u64 run, u32 symbol);
u64 ske_habit_count_run(const struct walk *w, struct ske_cue cue, struct ske_node *const *outputs,
			u32 length);
void ske_habit_count_track(struct ske_timeline *line, const struct ske_track *track);

/* A run is known by a hash of its calls' ports, which is 0 while it is empty. */
static inline u64 ske_run_extend(u64 run, const struct ske_node *call)
{
	return ske_mix(run + 1, call->port) | 1ULL << 63;
}

#endif
