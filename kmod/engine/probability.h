/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Probability estimates for the linker's models. Observations are counted per service
 * in a fixed hash table, and blended with a prior that dominates while there are few of
 * them. All arithmetic is fixed-point: CERTAIN is a probability of 1, and SKE_BIT is a
 * cost of one bit.
 */
#ifndef SKE_ENGINE_PROBABILITY_H
#define SKE_ENGINE_PROBABILITY_H

#include "tracks.h"

#define CERTAIN		(1U << 24)
#define ONE_IN(n)	(CERTAIN / (n))
/* The weights of one observation, and of a prior. */
#define UNCERTAIN_WEIGHT	1
#define SURE_WEIGHT	4
#define PRIOR_WEIGHT	24

enum trait_id {
	SYMBOL = 1, RELATION, DISTANCE, AGE, ORDER, JOIN, OWNING, UNASKED, BATCHING, ACTING, RUN
};

/* The symbol of a call is its port. These are the other symbols. */
enum symbol { ANSWER = 1 << 16, START, START_CALLING_ITSELF, END };

struct walk {
	struct ske_timeline *line;
	u16 weight;		/* of what is learnt; 0 only scores */
};

static inline u32 cost_of(u32 probability)
{
	u32 whole = fls64(probability | 1) - 1;

	return (24 - whole) * SKE_BIT - ((u64)probability * SKE_BIT >> whole) % SKE_BIT;
}

static __always_inline struct ske_cell *cell_of(struct ske_cell *cells, u64 key)
{
	return &cells[key >> (64 - SKE_MODEL_BITS)];
}

static inline u32 count_of(const struct walk *w, u64 key)
{
	const struct ske_cell *cell = cell_of(w->line->linker->counts, key);

	return cell->tag == (u16)(key >> 32) ? cell->value : 0;
}

/* On a collision, the new key decrements the old count, and takes the cell when that runs out. */
static inline void add_count(const struct walk *w, u64 key)
{
	struct ske_cell *cell = cell_of(w->line->linker->counts, key);

	if (cell->tag == (u16)(key >> 32))
		cell->value = min(cell->value + w->weight, 0xffff);
	else if (cell->value > w->weight)
		cell->value -= w->weight;
	else
		*cell = (struct ske_cell){ key >> 32, w->weight };
}

static inline u64 context_of(const struct walk *w, enum trait_id trait, u64 context)
{
	return ske_mix(ske_hash64((u64)w->line->tgid << 8 | trait), context);
}

/*
 * The probability of @value in @context, smoothed with @prior. A walk with a weight
 * also counts it.
 */
static inline u32 estimate(const struct walk *w, enum trait_id trait, u64 context, u32 value,
			   u32 prior)
{
	u64 all = context_of(w, trait, context), one = ske_mix(all, value + 1);
	u32 seen = count_of(w, one), total = max(count_of(w, all), seen);

	if (w->weight) {
		add_count(w, all);
		add_count(w, one);
	}
	return div64_u64((u64)seen * CERTAIN + (u64)prior * PRIOR_WEIGHT, total + PRIOR_WEIGHT);
}

/*
 * The counts come from inferred links, and would reinforce their errors. So the prior
 * keeps a share.
 */
static inline u32 smoothed_cost(u32 learnt, u32 prior, u32 one_in)
{
	return cost_of(learnt - learnt / one_in + prior / one_in);
}

/* Scoring repeats the same few estimates, so cache them until ske_timeline_refresh(). */
#define memoized(w, trait, question, cost) ({						\
	u64 key__ = ske_mix(ske_hash64(question), (u64)(w)->line->generation << 8 | (trait));	\
	struct ske_cell *memo__ = cell_of((w)->line->linker->memos, key__);		\
											\
	if ((w)->weight || memo__->tag != (u16)(key__ >> 32))				\
		*memo__ = (struct ske_cell){ key__ >> 32, cost };			\
	(u32)memo__->value;								\
})

static inline u32 symbol_of(const struct ske_node *output)
{
	return ske_node_is_call(output) ? output->port : ANSWER;
}

#endif
