/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A loop's habits: how many turns it leaves an input for, and which run of outputs it
 * then sends.
 */
#ifndef SKE_ENGINE_LOOP_MODEL_H
#define SKE_ENGINE_LOOP_MODEL_H

#include "probability.h"

/* An input that has been left for so many turns is left for good. */
#define SKE_MAX_ITERATIONS	4

enum ske_input_kind {
	SKE_REQUEST,
	SKE_LAST_RESULT,	/* of a run of calls */
	SKE_EARLY_RESULT,	/* others of its run are still to come */
};

/* What is known of an input in some turn. */
struct ske_input_traits {
	u32 path;		/* of a result's call */
	u16 iterations;		/* since it was read */
	u16 kind;
};

struct ske_input_traits ske_input_traits_of(const struct ske_node *input, u16 polls);
u32 ske_loop_score_acting(const struct walk *w, struct ske_input_traits traits, bool acts);
u32 ske_loop_score_next(const struct walk *w, struct ske_input_traits traits, u64 run, u32 symbol);
u64 ske_loop_count_run(const struct walk *w, struct ske_input_traits traits,
		       struct ske_node *const *outputs, u32 length);
void ske_loop_count_track(struct ske_timeline *line, const struct ske_track *track);

/* A run is known by a hash of its calls' ports, which is 0 while it is empty. */
static inline u64 ske_run_extend(u64 run, const struct ske_node *call)
{
	return ske_mix(run + 1, call->port) | 1ULL << 63;
}

#endif
