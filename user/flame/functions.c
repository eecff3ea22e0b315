// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "flame/functions.h"
#include "lib/map.h"
#include "lib/util.h"

double flame_excess_ns(const struct flame *flame, __u64 ns, __u64 base_ns)
{
	return (double)ns / max(flame->sketches, 1) - (double)base_ns / max(flame->base_sketches, 1);
}

static struct flame_function *function_of(struct map *functions, const struct flame_node *node)
{
	struct flame_function *function = map_get(functions, (struct key){ .a = (size_t)node->name },
						  sizeof(*function));

	function->name = node->name;
	function->frame = node->frame;
	return function;
}

static bool is_function(const struct flame_node *node)
{
	return !node->of_waker &&
	       (node->of_program || node->frame == FLAME_USER || node->frame == FLAME_KERNEL);
}

static bool is_recursion(const struct flame *flame, const struct flame_node *node)
{
	for (size_t at = node->parent; at; at = flame->nodes[at].parent)
		if (flame->nodes[at].name == node->name)
			return true;
	return false;
}

/* Failing one of the program's, the innermost function of any kind; failing that, NULL. */
static const struct flame_node *owner_of(const struct flame *flame, size_t at)
{
	const struct flame_node *any = NULL;

	for (; at; at = flame->nodes[at].parent) {
		const struct flame_node *node = &flame->nodes[at];

		if (is_function(node) && node->of_program)
			return node;
		if (is_function(node) && !any)
			any = node;
	}
	return any;
}

static int most_first(const void *left, const void *right, void *flame)
{
	const struct flame_function *a = *(void *const *)left, *b = *(void *const *)right;
	double more = flame_excess_ns(flame, a->own_ns, a->base_own_ns) -
		      flame_excess_ns(flame, b->own_ns, b->base_own_ns);

	return compare_reals(0, more) ?: compare(b->ns, a->ns) ?: strcmp(a->name, b->name);
}

struct map flame_functions(const struct flame *flame)
{
	struct map functions = {};

	for (size_t i = 1; i < flame->count; i++) {
		const struct flame_node *node = &flame->nodes[i];
		const struct flame_node *owner = node->self_ns || node->base_self_ns ?
						 owner_of(flame, i) : NULL;
		struct flame_function *function;

		if (is_function(node) && !is_recursion(flame, node)) {
			function = function_of(&functions, node);
			function->ns += node->ns;
			function->base_ns += node->base_ns;
		}
		if (owner) {
			function = function_of(&functions, owner);
			function->own_ns += node->self_ns;
			function->base_own_ns += node->base_self_ns;
		}
	}
	if (functions.count)
		qsort_r(functions.entries, functions.count, sizeof(void *), most_first, (void *)flame);
	return functions;
}
