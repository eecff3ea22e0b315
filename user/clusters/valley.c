// SPDX-License-Identifier: GPL-2.0
/*
 * A tail only thins out, however heavy it is. A second mode shows as a stretch of levels that
 * holds far fewer sketches than some stretch of the same width on each side of it.
 */
#include "clusters/valley.h"
#include "lib/util.h"

/* Eight sketches beside an empty valley just pass. */
#define MIN_SCORE	2.8
#define MAX_WIDTH	(4 * OCTAVE)

/* @below[i] counts the sketches under level i. */
static __u32 within(const __u32 *below, int from, int until)
{
	return below[until < LEVELS ? until : LEVELS] - below[from > 0 ? from : 0];
}

static void try_width(struct valley *best, const __u32 *below, int width, unsigned int depth,
		      size_t least)
{
	__u32 upper[LEVELS + 1] = {}, lower = 0;

	for (int at = LEVELS - 1; at >= 0; at--)
		upper[at] = max(upper[at + 1], within(below, at, at + width));
	for (int at = 1; at + width < LEVELS; at++) {
		double floor = within(below, at, at + width), mode, score;

		lower = max(lower, within(below, at - width, at));
		mode = min(lower, upper[at + width]);
		if (mode < least || mode < depth * floor)
			continue;
		score = (mode - floor) / sqrt(mode + floor);
		if (score >= MIN_SCORE && score > best->score)
			*best = (struct valley){ at + (width + 1) / 2, score };
	}
}

struct valley valley_find(const __u32 tally[LEVELS], struct valley_rule rule, size_t least)
{
	__u32 below[LEVELS + 1] = {};
	struct valley best = {};

	for (unsigned int i = 0; i < LEVELS; i++)
		below[i + 1] = below[i] + tally[i];
	for (unsigned int width = rule.width; width <= MAX_WIDTH; width += (width + 1) / 2)
		try_width(&best, below, width, rule.depth, least);
	return best;
}
