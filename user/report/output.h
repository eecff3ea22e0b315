/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of 'sketch report': JSON, and a script that draws it. */
#ifndef SKETCH_REPORT_OUTPUT_H
#define SKETCH_REPORT_OUTPUT_H

#include <stdio.h>

#include "diff/diff.h"
#include "report/page.h"

/* What was read, and the options that narrowed it. */
struct report_source {
	const char *const *files[SIDES];	/* only a diff has SIDE_B */
	size_t counts[SIDES];
	struct focus focus;
};

/* The findings are @diagnosis's, which for one host is the page's own. */
void print_report(FILE *out, const struct report_source *source, const struct page *page,
		  const struct diagnosis *diagnosis);
void print_diff_report(FILE *out, const struct report_source *source, const struct diff *diff);

#endif
