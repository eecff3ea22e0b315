/* SPDX-License-Identifier: GPL-2.0 */
/* The model of an event loop; see loop_model.c. */
#ifndef SKE_ENGINE_LOOP_MODEL_H
#define SKE_ENGINE_LOOP_MODEL_H

#include "probability.h"

/* After this many iterations, the loop is assumed never to act on an input. */
#define SKE_MAX_ITERATIONS	4

enum ske_input_kind {
	SKE_REQUEST,
	SKE_LAST_RESULT,	/* the last result of a run of calls */
	SKE_EARLY_RESULT,	/* other results of its run are outstanding */
};

/* What the model knows about an input in a given iteration. */
struct ske_input_traits {
	u32 path;		/* for a result, its call's path */
	u16 iterations;		/* since the input was read */
	u16 kind;
};

struct ske_input_traits ske_input_traits_of(const struct ske_node *input, u16 polls);
u32 ske_loop_score_acting(const struct walk *w, struct ske_input_traits traits, bool acts);
u32 ske_loop_score_next(const struct walk *w, struct ske_input_traits traits, u64 run, u32 symbol);
u64 ske_loop_count_run(const struct walk *w, struct ske_input_traits traits,
		       struct ske_node *const *outputs, u32 length);
void ske_loop_count_track(struct ske_timeline *line, const struct ske_track *track);

/* A run is identified by a hash of its calls' ports. The empty run is 0. */
static inline u64 ske_run_extend(u64 run, const struct ske_node *call)
{
	return ske_mix(run + 1, call->port) | 1ULL << 63;
}

#endif
