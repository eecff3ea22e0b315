// SPDX-License-Identifier: GPL-2.0
#include "flame/cmd.h"

static int show_folded(const struct options *options, const struct flame_view *view,
		       struct error *error)
{
	print_flame_folded(stdout, view);
	/* The format has no place for them. */
	for (size_t i = 0; i < view->flame->notes.count; i++)
		say("note: %s", view->flame->notes.items[i]);
	return 0;
}

int export_folded(const struct options *options, struct error *error)
{
	if (options->query.subject != SUBJECT_SHAPES)
		return fail(error, STATUS_INPUT,
			    "folded stacks are not of one sketch; give --shape, --cluster or --where");
	return with_flame(options, show_folded, error);
}
