// SPDX-License-Identifier: GPL-2.0
/* Picks a query's pieces, adds up those with the same stacks, and merges the stacks. */
#include <stdlib.h>
#include <string.h>

#include "capture/records.h"
#include "export/text.h"
#include "lib/util.h"
#include "model/names.h"
#include "model/profile.h"

enum side { SIDE_NEITHER, SIDE_ONLY, SIDE_BASE };

struct sum {
	struct key key;
	const struct piece *example;
	__u64 ns, base_ns;
};

struct branch {
	struct key key;
	struct flame_node node;
	struct branch **children;
	size_t nr_children;
};

struct label {
	struct key key;
	char text[];
};

struct builder {
	struct profile *profile;
	struct flame *flame;
	struct map sums, branches;
	struct branch *root;
};

const char *flame_kind_name(enum flame_kind kind)
{
	static const char *const names[FLAME_KINDS] = { "on-cpu", "off-cpu", "wakers", "wall" };

	return names[kind];
}

const char *flame_frame_name(enum flame_frame frame)
{
	static const char *const names[FLAME_FRAMES] = { "root", "tier", "user", "kernel", "note" };

	return names[frame];
}

static __u64 choose(const struct profile *profile, const struct flame_sketches *sketches,
		    __u8 *sides, enum side side)
{
	struct map keys = {};
	__u64 count = 0;

	for (size_t i = 0; sketches && i < sketches->count; i++) {
		const struct group *group = &sketches->groups[i];

		for (size_t at = 0; at < group->count; at++)
			map_get(&keys, sketch_key(group->table->example.shape,
						  group_row(group, at)->start_ns,
						  group_row(group, at)->latency_ns), sizeof(struct key));
	}
	for (size_t i = 0; keys.count && i < profile->nr_sketches; i++) {
		if (map_find(&keys, profile->sketches[i])) {
			sides[i + 1] = side;
			count++;
		}
	}
	map_free(&keys);
	return count;
}

static bool is_asked_for(const struct capture *capture, const struct flame_query *query,
			 const struct piece *piece)
{
	if (query->kind != FLAME_WALL && (piece->type == PIECE_SAMPLE) != (query->kind == FLAME_ON_CPU))
		return false;
	return focus_matches(&query->focus, &capture->tiers[piece->tier], piece->tid, piece->tgid);
}

/* The gap that it belongs in, if it is not to be drawn. */
static __u64 *left_out(const struct capture *capture, struct flame *flame, const struct piece *piece)
{
	bool of_kernel = is_kernel_tier(capture, piece->tier);
	bool of_recorder = capture->facts.recorder && piece->tgid == capture->facts.recorder;

	if (piece->type == PIECE_SAMPLE)
		return NULL;
	if ((of_kernel || of_recorder) && !focus_is_set(&flame->query.focus) && !flame->query.only)
		return &flame->gaps.background_ns;
	if (piece->idle && flame->query.no_idle)
		return &flame->gaps.idle_ns;
	return piece->type == PIECE_OUTSIDE ? &flame->gaps.outside_ns : NULL;
}

static void add_up(struct builder *builder, const struct piece *piece, enum side side)
{
	struct flame *flame = builder->flame;
	struct key key = { (__u64)piece->tier << 32 | piece->stack, piece->type, 0 };
	struct sum *sum;

	if (flame->query.kind == FLAME_WAKERS)
		key.c = (__u64)piece->waker_stack << 32 | (__u64)piece->waker_tier << 8 | piece->kind;
	sum = map_get(&builder->sums, key, sizeof(*sum));
	sum->example = piece;
	if (side == SIDE_BASE) {
		sum->base_ns += piece->ns;
		return;
	}
	sum->ns += piece->ns;
	flame->samples += piece->type == PIECE_SAMPLE;
	flame->waits += piece->type != PIECE_SAMPLE;
}

static void pick(struct builder *builder)
{
	const struct profile *profile = builder->profile;
	__u8 *sides = must_zalloc(profile->nr_sketches + 1, sizeof(*sides));
	struct flame *flame = builder->flame;

	flame->base_sketches = choose(profile, flame->query.base, sides, SIDE_BASE);
	flame->sketches = choose(profile, flame->query.only, sides, SIDE_ONLY);
	for (size_t i = 0; i < profile->nr_pieces; i++) {
		const struct piece *piece = &profile->pieces[i];
		enum side side = sides[piece->sketch] ?: flame->query.only ? SIDE_NEITHER : SIDE_ONLY;
		__u64 *gap;

		if (!side || !piece->ns || !is_asked_for(profile->capture, &flame->query, piece))
			continue;
		gap = left_out(profile->capture, flame, piece);
		if (!gap)
			add_up(builder, piece, side);
		else if (side == SIDE_ONLY)
			*gap += piece->ns;
	}
	free(sides);
}

/* Equal names have one address, which is what the branches are found by. */
static const char *label_of(struct profile *profile, const char *text)
{
	size_t size = strlen(text) + 1;
	struct label *label = map_get(&profile->labels, text_key(text), sizeof(*label) + size);

	if (!label->text[0])
		memcpy(label->text, text, size);
	return label->text;
}

static struct branch *grow(struct builder *builder, struct branch *parent, struct flame_node node,
			   const struct sum *sum)
{
	struct key key = { (size_t)parent, (size_t)node.name, node.frame };
	struct branch *branch = map_get(&builder->branches, key, sizeof(*branch));

	if (!branch->node.name) {
		branch->node = node;
		if (parent) {
			branch->node.depth = parent->node.depth + 1;
			branch->node.of_waker |= parent->node.of_waker;
			*array_add(parent->children, parent->nr_children) = branch;
		}
	}
	branch->node.ns += sum->ns;
	branch->node.base_ns += sum->base_ns;
	return branch;
}

static struct flame_node label_node(struct builder *builder, enum flame_frame frame, const char *text)
{
	return (struct flame_node){ .name = label_of(builder->profile, text), .frame = frame };
}

/* Adds to *@kinds a bit for each enum symbol_kind in the stack. */
static struct branch *grow_stack(struct builder *builder, struct branch *branch, __u32 stack,
				 const struct sum *sum, unsigned int *kinds)
{
	static const enum flame_frame frames[SYMBOL_KINDS] = {
		FLAME_USER, FLAME_USER, FLAME_KERNEL, FLAME_NOTE, FLAME_NOTE, FLAME_NOTE,
	};
	const struct symbols *symbols = &builder->profile->capture->symbols;
	__u32 names[STACK_MAX_DEPTH];
	unsigned int count = stack_names(symbols, stack, names);
	bool outwards = branch->node.of_waker;

	if (!count)
		return grow(builder, branch, label_node(builder, FLAME_NOTE, "[no stack]"), sum);
	for (unsigned int i = 0; i < count; i++) {
		const struct symbol *symbol = &symbols->names[names[outwards ? i : count - 1 - i]];

		*kinds |= 1U << symbol->kind;
		branch = grow(builder, branch, (struct flame_node){
			.name = symbol->text,
			.frame = frames[symbol->kind],
			.of_program = symbol->kind == SYMBOL_USER || symbol->kind == SYMBOL_UNNAMED,
		}, sum);
	}
	return branch;
}

static struct branch *grow_waker(struct builder *builder, struct branch *branch,
				 const struct sum *sum, unsigned int *kinds)
{
	const struct piece *piece = sum->example;
	bool by_task = piece->waker_tier != SKETCH_TIER_NONE;
	struct str text = strf("[woken by %s]",
			       by_task ? tier_str(builder->profile->capture, piece->waker_tier).text :
					 ske_kind_name(piece->kind));
	struct flame_node node = label_node(builder, FLAME_NOTE,
					    piece->type == PIECE_OPEN ? "[still waiting]" : text.text);

	node.of_waker = true;
	branch = grow(builder, branch, node, sum);
	return by_task ? grow_stack(builder, branch, piece->waker_stack, sum, kinds) : branch;
}

static void merge(struct builder *builder, const struct sum *sum)
{
	const struct piece *piece = sum->example;
	struct str tier = tier_str(builder->profile->capture, piece->tier);
	struct flame_gaps *gaps = &builder->flame->gaps;
	enum flame_kind kind = builder->flame->query.kind;
	struct branch *branch = grow(builder, NULL, builder->root->node, sum);
	unsigned int kinds = 0;

	branch = grow(builder, branch,
		      label_node(builder, FLAME_TIER, tier.text[0] ? tier.text : "[nameless]"), sum);
	branch = grow_stack(builder, branch, piece->stack, sum, &kinds);
	if (kind == FLAME_WAKERS)
		branch = grow_waker(builder, branch, sum, &kinds);
	else if (kind == FLAME_WALL && piece->type != PIECE_SAMPLE)
		branch = grow(builder, branch, label_node(builder, FLAME_NOTE, "[blocked]"), sum);
	branch->node.self_ns += sum->ns;
	branch->node.base_self_ns += sum->base_ns;

	gaps->stackless_ns += piece->stack == NO_STACK ? sum->ns : 0;
	gaps->open_ns += piece->type == PIECE_OPEN ? sum->ns : 0;
	gaps->unnamed_ns += kinds & 1U << SYMBOL_UNNAMED ? sum->ns : 0;
	gaps->unnamed_runtime_ns += kinds & 1U << SYMBOL_UNNAMED_RUNTIME ? sum->ns : 0;
	gaps->incomplete_ns += kinds & 1U << SYMBOL_GAP ? sum->ns : 0;
}

static int by_name(const void *left, const void *right)
{
	const struct flame_node *a = &(*(struct branch *const *)left)->node;
	const struct flame_node *b = &(*(struct branch *const *)right)->node;

	return strcmp(a->name, b->name) ?: compare(a->frame, b->frame) ?:
	       compare(a->of_program, b->of_program);
}

/* It goes no deeper than two stacks of STACK_MAX_DEPTH. */
static void lay_out(struct flame *flame, struct branch *branch, size_t parent, __u64 offset_ns)
{
	size_t index = flame->count;

	branch->node.parent = parent;
	branch->node.offset_ns = offset_ns;
	*array_add(flame->nodes, flame->count) = branch->node;
	flame->depth = max(flame->depth, branch->node.depth);
	array_sort(branch->children, branch->nr_children, sizeof(void *), by_name);
	for (size_t i = 0; i < branch->nr_children; i++) {
		lay_out(flame, branch->children[i], index, offset_ns);
		offset_ns += branch->children[i]->node.ns;
	}
	free(branch->children);
}

struct flame flame_of(struct profile *profile, struct flame_query query)
{
	struct flame flame = { .query = query };
	struct builder builder = { .profile = profile, .flame = &flame };
	const struct sum *sum;

	builder.root = grow(&builder, NULL, label_node(&builder, FLAME_ROOT, "all"), &(struct sum){});
	pick(&builder);
	map_for_each(sum, &builder.sums)
		merge(&builder, sum);
	lay_out(&flame, builder.root, 0, 0);
	flame_add_notes(&flame, profile);
	map_free(&builder.sums);
	map_free(&builder.branches);
	return flame;
}

void flame_free(struct flame *flame)
{
	texts_free(&flame->notes);
	free(flame->nodes);
}
