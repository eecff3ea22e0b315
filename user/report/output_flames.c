// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "report/data.h"

#define MOST_FRAMES	6000	/* of each graph */
#define MOST_NAME	200	/* bytes */

/* A child is never wider than its parent, so the frames that are this wide still form a tree. */
static __u64 narrowest_kept(const struct flame *flame)
{
	for (__u64 least_ns = 1;; least_ns *= 2) {
		size_t count = 0;

		for (size_t i = 0; i < flame->count; i++)
			count += flame->nodes[i].ns >= least_ns;
		if (count <= MOST_FRAMES || least_ns >> 63)
			return least_ns;
	}
}

/* The name of a C++ template can run to pages. */
static struct str frame_str(const char *name)
{
	int length = MOST_NAME;

	if (strlen(name) <= MOST_NAME)
		return strf("%s", name);
	while ((name[length] & 0xc0) == 0x80)
		length--;
	return strf("%.*s...", length, name);
}

static void add_frame(json_t *list, struct names *names, const struct flame_node *node)
{
	const __u64 row[] = {
		node->depth,
		node->offset_ns,
		node->ns,
		name_index(names, frame_str(node->name).text),
		name_index(names, flame_frame_name(node->frame)),
		node->of_waker,
	};

	add_numbers(list, row, ARRAY_SIZE(row));
}

static void put_flame(json_t *root, json_t *object, const struct flame *flame)
{
	const char *kind = flame_kind_name(flame->query.kind);
	__u64 least_ns = narrowest_kept(flame);
	struct names names = names_new(object);
	json_t *list = put_child(object, "nodes", json_array());

	put_string(object, "kind", kind);
	for (size_t i = 0; i < flame->count; i++)
		if (!i || flame->nodes[i].ns >= least_ns)
			add_frame(list, &names, &flame->nodes[i]);
	if (least_ns > 1)
		add_note(
			root, "flames",
			"The %s graph leaves out %zu frames of under %s each; their time is in their callers.",
			kind, flame->count - json_array_size(list), time_str(least_ns).text);
	put_notes(object, "notes", &flame->notes);
	names_free(&names);
}

void put_flames(json_t *root, const struct page *page)
{
	json_t *list = put_child(root, "flames", json_array());

	for (size_t i = 0; i < page->nr_flames; i++)
		put_flame(root, add_object(list), &page->flames[i]);
}
