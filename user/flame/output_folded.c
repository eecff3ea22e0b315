// SPDX-License-Identifier: GPL-2.0
/* Folded stacks: a line for each, of its frames between semicolons and then its nanoseconds. */
#include "flame/output.h"
#include "lib/util.h"

static void print_path(FILE *out, const struct flame *flame, const struct flame_node *node)
{
	if (node->parent) {
		print_path(out, flame, &flame->nodes[node->parent]);
		fputc(';', out);
	}
	for (const char *at = node->name; *at; at++) {
		if (*at == ';')
			fputs("\\x3b", out);
		else
			fputc(*at, out);
	}
	if (node->frame == FLAME_KERNEL)
		fputs("_[k]", out);
}

void print_flame_folded(FILE *out, const struct flame_view *view)
{
	const struct flame *flame = view->flame;

	for (const struct flame_node *node = flame->nodes; node < flame->nodes + flame->count; node++) {
		if (!node->self_ns && !node->base_self_ns)
			continue;
		print_path(out, flame, node);
		if (flame->query.base)
			fprintf(out, " %llu %llu\n", node->base_self_ns / max(flame->base_sketches, 1),
				node->self_ns / max(flame->sketches, 1));
		else
			fprintf(out, " %llu\n", node->self_ns);
	}
}
