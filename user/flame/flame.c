// SPDX-License-Identifier: GPL-2.0
/* Adding up a query's samples, merging their stacks into a tree, and summing it by function. */
#include <stdlib.h>
#include <string.h>

#include "flame/flame.h"

static void note_share(struct flame *flame, __u64 ns, const char *text)
{
	double share = 100.0 * ns / max(flame->nodes[0].ns, 1);

	if (share >= 0.1)
		texts_add(&flame->notes, "%.1f%% %s", share, text);
	else if (ns)
		texts_add(&flame->notes, "Under 0.1%% %s", text);
}

static void note_left_out(struct flame *flame, __u64 ns, const char *text)
{
	if (ns)
		texts_add(&flame->notes, "Left out: %s of %s", time_str(ns).text, text);
}

static void note_recording(struct flame *flame, const struct profile *profile)
{
	const struct capture *capture = profile->capture;
	const struct symbols_header *header = &capture->symbols.header;
	__u64 records = capture->loss.lost + capture->loss.lost_ring;
	struct texts *notes = &flame->notes;

	if (capture->filter)
		texts_add(notes, "Left out: the rest, as %s.", filter_str(capture->filter).text);
	if (header->flags & SYMBOLS_NO_LIBDW)
		texts_add(notes, "The recorder was built without libdw, so user frames show only their files.");
	if (header->flags & SYMBOLS_FOREIGN_PIDS)
		texts_add(notes, "The recorder ran in a pid namespace of its own, and named no user frame.");
	if (header->flags & SYMBOLS_NO_SIDEBAND)
		texts_add(notes, "The recorder was refused perf events, so short-lived programs are unnamed.");
	if (header->flags & SYMBOLS_MAP_REFUSED)
		texts_add(notes, "A perf map was ignored: it was older than its process, another user's, a link or no plain file.");
	if (header->flags & SYMBOLS_TOO_LARGE)
		texts_add(notes, "Some code is unnamed because its symbols passed a limit of size.");
	if (header->lost_mappings)
		texts_add(notes, "%llu records of what programs mapped were lost, so names may be wrong.",
			  header->lost_mappings);
	if (header->folded)
		texts_add(notes, "%llu stacks were cut short by a full table.", header->folded);
	if (capture->trace.lost)
		texts_add(notes, "%llu of %llu events were lost, so busy times are under-counted.",
			  capture->trace.lost, capture->trace.lost + capture->trace.kept);
	if (records && (flame->query.kind != FLAME_ON_CPU || flame->query.only))
		texts_add(notes, "%llu waits and sketches were lost, and are not drawn.", records);
	if (profile->dropped)
		texts_add(notes, "The last %llu records are past the limit of %u of a kind, and are not drawn.",
			  profile->dropped, PROFILE_MAX_RECORDS);
}

static void note_unnamed_code(struct flame *flame, const struct symbols *symbols)
{
	DECLARE_HASHMAP(struct { const void *key; }) said = {};

	for (size_t i = 0; i < flame->count; i++) {
		const struct flame_node *node = &flame->nodes[i];
		const char *advice = node->of_program ? naming_advice(symbols, node->name) : NULL;

		if (advice && !hashmap_find(&said, advice)) {
			hashmap_get(&said, advice);
			texts_add(&flame->notes, "%s", advice);
		}
	}
	hashmap_free(&said);
}

static void flame_add_notes(struct flame *flame, const struct profile *profile)
{
	const struct flame_missing *missing = &flame->missing;

	note_share(flame, missing->stackless_ns, "has no stack.");
	note_share(flame, missing->unnamed_ns, "has a frame with no symbol, shown as [its file].");
	note_unnamed_code(flame, &profile->capture->symbols);
	note_share(flame, missing->unnamed_runtime_ns,
		   "has a frame with no symbol in the C or C++ library.");
	note_share(flame, missing->incomplete_ns,
		   "has frames missing, at [gap] or [incomplete]; 'man sketch-flame' says why.");
	note_share(flame, missing->open_ns,
		   "is in waits that had not ended when the recording did.");
	note_left_out(flame, missing->outside_ns,
		      "waits that began while no stacks were being taken.");
	note_left_out(flame, missing->idle_ns, "waits for new work.");
	note_left_out(flame, missing->background_ns, "waits by kernel threads and the recorder.");
	note_recording(flame, profile);
}

enum side { SIDE_NEITHER, SIDE_ONLY, SIDE_BASE };

struct sum {
	struct sum_key {
		__u32 stack, waker_stack;
		__u16 tier, waker_tier;
		__u8 type, kind;
	} __packed key;
	const struct stack_sample *example;
	__u64 ns, base_ns;
};

struct tree_node {
	struct tree_key {
		const void *parent, *name;
		__u8 frame;
	} __packed key;
	struct flame_node node;
	struct tree_node **children;
	size_t nr_children;
};

struct builder {
	const struct profile *profile;
	struct flame *flame;

	DECLARE_HASHMAP(struct sum) sums;
	DECLARE_HASHMAP(struct tree_node) tree;
	struct tree_node *root;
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

static __u64 mark_sketches(const struct profile *profile, const struct flame_sketches *sketches,
			   __u8 *sides, enum side side)
{
	DECLARE_HASHMAP(struct { struct sketch_key key; }) keys = {};
	__u64 count = 0;

	for (size_t i = 0; sketches && i < sketches->count; i++) {
		const struct group *group = &sketches->groups[i];

		for (size_t at = 0; at < group->count; at++)
			hashmap_get(&keys, (struct sketch_key){
				group_row(group, at)->start_ns, group_row(group, at)->latency_ns,
				group->table->example.shape,
			});
	}
	for (size_t i = 0; keys.count && i < profile->nr_sketches; i++) {
		if (hashmap_find(&keys, profile->sketches[i])) {
			sides[i + 1] = side;
			count++;
		}
	}
	hashmap_free(&keys);
	return count;
}

static bool is_asked_for(const struct model *model, const struct flame_query *query,
			 const struct stack_sample *sample)
{
	if (query->kind != FLAME_WALL &&
	    (sample->type == SAMPLE_ON_CPU) != (query->kind == FLAME_ON_CPU))
		return false;
	return focus_matches(&model->focus, &model->capture->tiers[sample->tier], sample->tid,
			     sample->tgid);
}

/* The counter for a sample that is not to be drawn, or NULL. */
static __u64 *left_out(const struct model *model, struct flame *flame,
		       const struct stack_sample *sample)
{
	if (sample->type == SAMPLE_ON_CPU)
		return NULL;
	if (!flame->query.only && !is_watched(model, sample->tier, sample->tid, sample->tgid))
		return &flame->missing.background_ns;
	if (sample->idle && flame->query.no_idle)
		return &flame->missing.idle_ns;
	return sample->type == SAMPLE_OUTSIDE ? &flame->missing.outside_ns : NULL;
}

static void add_up(struct builder *builder, const struct stack_sample *sample, enum side side)
{
	struct flame *flame = builder->flame;
	struct sum_key key = { .stack = sample->stack, .tier = sample->tier, .type = sample->type };
	struct sum *sum;

	if (flame->query.kind == FLAME_WAKERS) {
		key.waker_stack = sample->waker_stack;
		key.waker_tier = sample->waker_tier;
		key.kind = sample->kind;
	}
	sum = hashmap_get(&builder->sums, key);
	sum->example = sample;
	if (side == SIDE_BASE) {
		sum->base_ns += sample->ns;
		return;
	}
	sum->ns += sample->ns;
	flame->samples += sample->type == SAMPLE_ON_CPU;
	flame->waits += sample->type != SAMPLE_ON_CPU;
}

static void add_up_samples(struct builder *builder)
{
	const struct profile *profile = builder->profile;
	__u8 *sides = must_zalloc(profile->nr_sketches + 1, sizeof(*sides));
	struct flame *flame = builder->flame;

	flame->base_sketches = mark_sketches(profile, flame->query.base, sides, SIDE_BASE);
	flame->sketches = mark_sketches(profile, flame->query.only, sides, SIDE_ONLY);
	for (size_t i = 0; i < profile->nr_samples; i++) {
		const struct stack_sample *sample = &profile->samples[i];
		enum side side = sides[sample->sketch] ?:
				 (flame->query.only ? SIDE_NEITHER : SIDE_ONLY);
		__u64 *left_out_ns;

		if (!side || !sample->ns || !is_asked_for(profile->model, &flame->query, sample))
			continue;
		left_out_ns = left_out(profile->model, flame, sample);
		if (!left_out_ns)
			add_up(builder, sample, side);
		else if (side == SIDE_ONLY)
			*left_out_ns += sample->ns;
	}
	free(sides);
}

static struct tree_node *add_frame(struct builder *builder, struct tree_node *parent,
				   struct flame_node node, const struct sum *sum)
{
	struct tree_node *at =
		hashmap_get(&builder->tree, (struct tree_key){ parent, node.name, node.frame });

	if (!at->node.name) {
		at->node = node;
		if (parent) {
			at->node.depth = parent->node.depth + 1;
			at->node.of_waker |= parent->node.of_waker;
			*array_add(parent->children, parent->nr_children) = at;
		}
	}
	at->node.ns += sum->ns;
	at->node.base_ns += sum->base_ns;
	return at;
}

/* Equal names have one address, so the tree can be keyed by addresses. */
static struct flame_node label_node(struct builder *builder, enum flame_frame frame,
				    const char *text)
{
	return (struct flame_node){
		.name = hashmap_get(&builder->flame->labels, text)->key, .frame = frame,
	};
}

/* Adds to *@kinds a bit for each enum symbol_kind in the stack. */
static struct tree_node *add_stack(struct builder *builder, struct tree_node *at, __u32 stack,
				   const struct sum *sum, unsigned int *kinds)
{
	static const enum flame_frame frames[SYMBOL_KINDS] = {
		FLAME_USER, FLAME_USER, FLAME_KERNEL, FLAME_NOTE, FLAME_NOTE, FLAME_NOTE,
	};
	const struct symbols *symbols = &builder->profile->capture->symbols;
	__u32 names[STACK_MAX_DEPTH];
	unsigned int count = stack_names(symbols, stack, names);
	bool outwards = at->node.of_waker;

	if (!count)
		return add_frame(builder, at, label_node(builder, FLAME_NOTE, "[no stack]"), sum);
	for (unsigned int i = 0; i < count; i++) {
		const struct symbol *symbol = &symbols->names[names[outwards ? i : count - 1 - i]];

		*kinds |= 1U << symbol->kind;
		at = add_frame(builder, at, (struct flame_node){
			.name = symbol->text,
			.frame = frames[symbol->kind],
			.of_program = symbol->kind == SYMBOL_USER || symbol->kind == SYMBOL_UNNAMED,
		}, sum);
	}
	return at;
}

static struct tree_node *add_waker(struct builder *builder, struct tree_node *at,
				   const struct sum *sum, unsigned int *kinds)
{
	const struct stack_sample *sample = sum->example;
	bool by_task = sample->waker_tier != SKETCH_TIER_NONE;
	struct str waker = by_task ? tier_str(builder->profile->capture, sample->waker_tier) :
				     strf("%s", ske_kind_name(sample->kind));
	struct str text = sample->type == SAMPLE_OPEN ? strf("[still waiting]") :
							strf("[woken by %s]", waker.text);
	struct flame_node node = label_node(builder, FLAME_NOTE, text.text);

	node.of_waker = true;
	at = add_frame(builder, at, node, sum);
	return by_task ? add_stack(builder, at, sample->waker_stack, sum, kinds) : at;
}

static void merge(struct builder *builder, const struct sum *sum)
{
	const struct stack_sample *sample = sum->example;
	struct str tier = tier_str(builder->profile->capture, sample->tier);
	struct flame_missing *missing = &builder->flame->missing;
	enum flame_kind kind = builder->flame->query.kind;
	struct tree_node *at = add_frame(builder, NULL, builder->root->node, sum);
	unsigned int kinds = 0;

	at = add_frame(builder, at,
		       label_node(builder, FLAME_TIER, tier.text[0] ? tier.text : "[nameless]"),
		       sum);
	at = add_stack(builder, at, sample->stack, sum, &kinds);
	if (kind == FLAME_WAKERS)
		at = add_waker(builder, at, sum, &kinds);
	else if (kind == FLAME_WALL && sample->type != SAMPLE_ON_CPU)
		at = add_frame(builder, at, label_node(builder, FLAME_NOTE, "[blocked]"), sum);
	at->node.self_ns += sum->ns;
	at->node.base_self_ns += sum->base_ns;

	missing->stackless_ns += sample->stack == NO_STACK ? sum->ns : 0;
	missing->open_ns += sample->type == SAMPLE_OPEN ? sum->ns : 0;
	missing->unnamed_ns += kinds & 1U << SYMBOL_UNNAMED ? sum->ns : 0;
	missing->unnamed_runtime_ns += kinds & 1U << SYMBOL_UNNAMED_RUNTIME ? sum->ns : 0;
	missing->incomplete_ns += kinds & 1U << SYMBOL_GAP ? sum->ns : 0;
}

static int by_name(const void *left, const void *right)
{
	const struct flame_node *a = &(*(struct tree_node *const *)left)->node;
	const struct flame_node *b = &(*(struct tree_node *const *)right)->node;

	return strcmp(a->name, b->name) ?: compare(a->frame, b->frame) ?:
	       compare(a->of_program, b->of_program);
}

/* It goes no deeper than two stacks of STACK_MAX_DEPTH. */
static void lay_out(struct flame *flame, struct tree_node *at, size_t parent, __u64 offset_ns)
{
	size_t index = flame->count;

	at->node.parent = parent;
	at->node.offset_ns = offset_ns;
	*array_add(flame->nodes, flame->count) = at->node;
	array_sort(at->children, at->nr_children, sizeof(void *), by_name);
	for (size_t i = 0; i < at->nr_children; i++) {
		lay_out(flame, at->children[i], index, offset_ns);
		offset_ns += at->children[i]->node.ns;
	}
	free(at->children);
}

struct flame flame_of(const struct profile *profile, struct flame_query query)
{
	struct flame flame = { .query = query };
	struct builder builder = { .profile = profile, .flame = &flame };
	const struct sum *sum;

	builder.root =
		add_frame(&builder, NULL, label_node(&builder, FLAME_ROOT, "all"), &(struct sum){});
	add_up_samples(&builder);
	hashmap_for_each(sum, &builder.sums)
		merge(&builder, sum);
	lay_out(&flame, builder.root, 0, 0);
	flame_add_notes(&flame, profile);
	hashmap_free(&builder.sums);
	hashmap_free(&builder.tree);
	return flame;
}

void flame_free(struct flame *flame)
{
	texts_free(&flame->notes);
	hashmap_free(&flame->labels);
	free(flame->nodes);
}

double flame_excess_ns(const struct flame *flame, __u64 ns, __u64 base_ns)
{
	return (double)ns / max(flame->sketches, 1) -
	       (double)base_ns / max(flame->base_sketches, 1);
}

static struct flame_function *function_of(union flame_functions *functions,
					  const struct flame_node *node)
{
	struct flame_function *function = hashmap_get(functions, node->name);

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

union flame_functions flame_functions(const struct flame *flame)
{
	union flame_functions functions = {};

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
		qsort_r(functions.entries, functions.count, sizeof(void *), most_first,
			(void *)flame);
	return functions;
}
