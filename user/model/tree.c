// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "model/tree.h"
#include "lib/util.h"

struct builder {
	struct tree tree;
	const struct sketch_slice **left;	/* by time; NULL once placed */
	unsigned int count;
};

static int by_start(const void *left, const void *right)
{
	const struct sketch_slice *const *a = left, *const *b = right;

	return compare((*b)->header.flags & SKETCH_SLICE_ROOT,
		       (*a)->header.flags & SKETCH_SLICE_ROOT) ?:
	       compare((*a)->start_ns, (*b)->start_ns) ?: compare((*a)->id, (*b)->id);
}

static bool has_parent(const struct builder *builder, const struct sketch_slice *slice)
{
	for (unsigned int i = 0; i < builder->count; i++)
		if (builder->left[i] && builder->left[i]->id == slice->parent)
			return true;
	return false;
}

static void place(struct builder *builder, unsigned int index, int parent, unsigned int depth)
{
	const struct sketch_slice *slice = builder->left[index];
	int self = builder->tree.count++;

	if (parent >= 0 && !(slice->header.flags & SKETCH_SLICE_CONTINUED))
		depth++;
	builder->tree.nodes[self] = (struct tree_node){ slice, parent, depth };
	builder->left[index] = NULL;
	for (unsigned int i = 0; i < builder->count; i++)
		if (builder->left[i] && builder->left[i]->parent == slice->id)
			place(builder, i, self, depth);
}

struct tree tree_of(const struct capture *capture, const struct sketch *sketch)
{
	struct builder builder = {
		.tree.nodes = must_zalloc(sketch->nr_slices, sizeof(struct tree_node)),
		.left = must_zalloc(sketch->nr_slices, sizeof(*builder.left)),
		.count = sketch->nr_slices,
	};

	for (unsigned int i = 0; i < builder.count; i++)
		builder.left[i] = &capture->slices[sketch->first_slice + i];
	array_sort(builder.left, builder.count, sizeof(*builder.left), by_start);

	for (unsigned int i = 0; i < builder.count; i++)
		if (builder.left[i] && !has_parent(&builder, builder.left[i]))
			place(&builder, i, -1, 0);
	/* Only a cycle of parents is left. */
	for (unsigned int i = 0; i < builder.count; i++)
		if (builder.left[i])
			place(&builder, i, -1, 0);
	free(builder.left);
	return builder.tree;
}

void tree_free(struct tree *tree)
{
	free(tree->nodes);
}
