// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "model/detail.h"
#include "lib/util.h"

struct details details_of(const struct capture *capture, const struct timeline *timeline,
			  struct selection selection, size_t limit)
{
	struct details details = { .count = earlier(selection.count, limit) };

	details.left_out = selection.count - details.count;
	details.items = must_zalloc(details.count, sizeof(*details.items));
	for (size_t i = 0; i < details.count; i++) {
		struct detail *detail = &details.items[i];

		detail->sketch = selection.sketches[i];
		detail->tree = tree_of(capture, detail->sketch);
		detail->path = path_of(timeline, detail->sketch, &detail->tree);
	}
	selection_free(&selection);
	return details;
}

void details_free(struct details *details)
{
	for (size_t i = 0; i < details->count; i++) {
		tree_free(&details->items[i].tree);
		path_free(&details->items[i].path);
	}
	free(details->items);
}
