// SPDX-License-Identifier: GPL-2.0
/* What makes the sides less comparable than they seem. */
#include "diff/diff.h"
#include "lib/util.h"

#define MOST_LISTED	3

static const struct {
	const char *opening;
	bool may_be_shared;	/* one value on every run is no news */
	bool counted;
} facets[FACETS] = {
	[FACET_CPUS]	= { "The CPU count differs", true, true },
	[FACET_KERNEL]	= { "The kernel differs", true, true },
	[FACET_COMMAND]	= { "The command differs", true, true },
	[FACET_MODE]	= { "The module's mode differs, and with it the overhead", true, true },
	[FACET_LENGTH]	= { "The length of the recordings differs, and with it the totals", true, true },
	[FACET_LOSS]	= { "Data was lost or folded, which may bias the figures", false, true },
	[FACET_LACK]	= { "An imported recording lacks evidence", false, true },
	[FACET_CUT]	= { "A file is cut short or damaged, so it gives no duration" },
	[FACET_STOPPED]	= { "The module was not tracing" },
	[FACET_REPEAT]	= { "The same recording was given twice, and counts once" },
	[FACET_SHARED]	= { "The same recording is on both sides" },
};

static void list_side(char **note, const struct runs *runs, enum facet facet, unsigned int side)
{
	struct remark *remark;
	size_t listed = 0;

	map_for_each(remark, &runs->remarks[facet]) {
		if (!remark->runs[side] || listed++ >= MOST_LISTED)
			continue;
		if (listed == 1)
			append(note, " %c: %s", 'A' + side, remark->text);
		else
			append(note, ", %s", remark->text);
		if (facets[facet].counted && remark->runs[side] < runs->count[side])
			append(note, " (%u of %u runs)", remark->runs[side], runs->count[side]);
	}
	if (listed > MOST_LISTED)
		append(note, " and %zu more", listed - MOST_LISTED);
	if (listed)
		append(note, ".");
}

void write_notes(struct diff *diff)
{
	for (enum facet facet = 0; facet < FACETS; facet++) {
		char **note;

		if (diff->runs->remarks[facet].count <= facets[facet].may_be_shared)
			continue;
		note = texts_add(&diff->notes, "%s.", facets[facet].opening);
		list_side(note, diff->runs, facet, SIDE_A);
		list_side(note, diff->runs, facet, SIDE_B);
	}
}
