// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "diff/diff.h"
#include "lib/util.h"

/* Of DIFF_ALPHA, when there are both kinds of figure. */
#define END_TO_END_SHARE	0.8

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "undecided", "same", "better", "worse", "mixed" };

	return names[verdict];
}

static void keep_moved(struct changes *family)
{
	size_t kept = 0;

	for (size_t i = 0; i < family->count; i++)
		if (change_moved(&family->items[i]))
			family->items[kept++] = family->items[i];
	family->count = kept;
}

/* By @least, a share of the latency, so that the parts of unlike shapes compare. */
static int largest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	double gap = fabs(b->shift.estimate) / b->least - fabs(a->shift.estimate) / a->least;

	return compare_reals(gap, 0);
}

void diff_runs(struct diff *diff, const struct runs *runs)
{
	struct changes *families = diff->families;
	double share;

	*diff = (struct diff){ .runs = runs };
	choose_figures(diff);
	share = !families[FAMILY_END_TO_END].count ? 0 :
		!families[FAMILY_SCHEDULER].count  ? 1 : END_TO_END_SHARE;
	judge_family(&families[FAMILY_END_TO_END], true, DIFF_ALPHA * share);
	judge_family(&families[FAMILY_SCHEDULER], true, DIFF_ALPHA * (1 - share));
	for (unsigned int id = FAMILY_PARTS; id < FAMILIES; id++) {
		judge_family(&families[id], false, DIFF_ALPHA);
		keep_moved(&families[id]);
	}
	array_sort(families[FAMILY_PARTS].items, families[FAMILY_PARTS].count,
		   sizeof(struct change), largest_first);
	reach_verdict(diff);
	write_notes(diff);
}

void diff_free(struct diff *diff)
{
	for (unsigned int id = 0; id < FAMILIES; id++)
		free(diff->families[id].items);
	texts_free(&diff->notes);
	free(diff->arrivals);
}
