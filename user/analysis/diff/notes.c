// SPDX-License-Identifier: GPL-2.0
/* What makes the sides less comparable than they seem. */
#include <stdio.h>

#include "analysis/diff/diff.h"
#include "base/util.h"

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

static void list_side(FILE *out, const struct runs *runs, enum facet facet, unsigned int side)
{
	struct remark *remark;
	size_t listed = 0;

	map_for_each(remark, &runs->remarks[facet]) {
		if (!remark->runs[side] || listed++ >= MOST_LISTED)
			continue;
		if (listed == 1)
			fprintf(out, " %c: %s", 'A' + side, remark->text);
		else
			fprintf(out, ", %s", remark->text);
		if (facets[facet].counted && remark->runs[side] < runs->count[side])
			fprintf(out, " (%u of %u runs)", remark->runs[side], runs->count[side]);
	}
	if (listed > MOST_LISTED)
		fprintf(out, " and %zu more", listed - MOST_LISTED);
	if (listed)
		fputc('.', out);
}

void write_notes(struct diff *diff)
{
	for (enum facet facet = 0; facet < FACETS; facet++) {
		size_t size;
		char *text;
		FILE *out;

		if (diff->runs->remarks[facet].count <= facets[facet].may_be_shared)
			continue;
		out = must_have(open_memstream(&text, &size));
		fprintf(out, "%s.", facets[facet].opening);
		list_side(out, diff->runs, facet, SIDE_A);
		list_side(out, diff->runs, facet, SIDE_B);
		fclose(out);
		*array_add(diff->notes, diff->nr_notes) = must_have(text);
	}
}
