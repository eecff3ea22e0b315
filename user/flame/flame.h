/* SPDX-License-Identifier: GPL-2.0 */
/* The stacks of a capture, joined to its slices and waits, and merged into trees. */
#ifndef SKETCH_FLAME_FLAME_H
#define SKETCH_FLAME_FLAME_H

#include <stdio.h>

#include "clusters/clusters.h"
#include "lib/hashmap.h"
#include "lib/json.h"
#include "model/input.h"
#include "model/names.h"
#include "model/profile.h"

enum flame_kind {
	FLAME_ON_CPU,
	FLAME_OFF_CPU,	/* blocked; time queued for a CPU is in no graph */
	FLAME_WAKERS,	/* the same, and on top of each stack the waker's, innermost frame first */
	FLAME_WALL,	/* on the CPU and blocked together */
	FLAME_KINDS
};

enum flame_frame {
	FLAME_ROOT,
	FLAME_TIER,
	FLAME_USER,
	FLAME_KERNEL,
	FLAME_NOTE,	/* no function: "[no stack]", "[libc.so.6]", "[woken by app]" */
	FLAME_FRAMES
};

struct flame_node {
	const char *name;	/* escaped */
	enum flame_frame frame;
	bool of_waker;
	bool of_program;	/* a user frame, named or not, outside the C and C++ libraries */
	unsigned int depth;	/* the root's is 0 */
	size_t parent;		/* an index of nodes[] */
	__u64 ns, self_ns;	/* with and without its children */
	__u64 offset_ns;	/* of its left edge, from the root's */
	__u64 base_ns, base_self_ns;	/* the same, in the sketches that it is compared with */
};

/* Some sketches, as clustering groups them. */
struct flame_sketches {
	const struct group *groups;
	size_t count;
};

/* Zeroed, it asks for all time on the CPU. */
struct flame_query {
	enum flame_kind kind;
	bool no_idle;			/* leave out waits for new work */
	const struct flame_sketches *only;	/* or NULL */
	const struct flame_sketches *base;	/* to compare them with, or NULL */
};

/* Time that a graph draws with details missing, or leaves out. */
struct flame_missing {
	__u64 stackless_ns;		/* drawn as "[no stack]" */
	__u64 unnamed_ns;		/* with a frame that has no symbol ... */
	__u64 unnamed_runtime_ns;	/* ... in the C or C++ library, which is counted apart */
	__u64 incomplete_ns;		/* with frames that could not be unwound */
	__u64 open_ns;			/* in waits that had not ended */
	/* These are not drawn. */
	__u64 outside_ns;		/* in waits that began while no stacks were taken */
	__u64 idle_ns;			/* for query.no_idle */
	__u64 background_ns;		/* with no focus: kernel threads' and recorder's waits */
};

struct flame {
	struct flame_query query;
	/* The root, which is always there; then each node before its children, siblings by name. */
	struct flame_node *nodes;
	size_t count;
	__u64 samples, waits;		/* that nodes[0].ns is made of */
	__u64 sketches, base_sketches;	/* in query.only and query.base */
	struct flame_missing missing;
	struct texts notes;		/* sentences on what is missing or left out */

	DECLARE_HASHMAP(struct { const char *key; }) labels;	/* the names that are no symbol */
};

/* The profile must have been finished. */
struct flame flame_of(const struct profile *profile, struct flame_query query);
void flame_free(struct flame *flame);

/* "on-cpu", "off-cpu", "wakers", "wall"; and "root", "tier", "user", "kernel", "note" */
const char *flame_kind_name(enum flame_kind kind);
const char *flame_frame_name(enum flame_frame frame);

/* A graph's time in one function, whoever called it. Wakers' frames are left out. */
struct flame_function {
	const void *key;	/* the address of its name */
	const char *name;
	enum flame_frame frame;
	__u64 ns, base_ns;		/* with all that it calls */
	/* As the program's innermost function: in it, or in the C library or kernel for it. */
	__u64 own_ns, base_own_ns;
};

DEFINE_HASHMAP(flame_functions, struct flame_function);

/* By own time; in a comparison, by how much more of that each sketch has. The caller frees it. */
union flame_functions flame_functions(const struct flame *flame);

/* How much more time each sketch has than each of the base. */
double flame_excess_ns(const struct flame *flame, __u64 ns, __u64 base_ns);

/* Which sketches a graph is of, and which it is compared with. */
struct flame_selection {
	/* The caller fills these in, and zeroes the rest. */
	__u64 shape;		/* or ANY_SHAPE */
	size_t cluster;		/* or 0 */
	bool compare;

	struct flame_sketches only, base;
	struct str only_str, base_str;		/* such as "cluster 2 of wrk>app" */
	struct group *groups;
};

/* It points into the clustering, whose members it may reorder. The caller frees .groups. */
int selection_make(struct flame_selection *selection, const struct clustering *clustering,
		   struct error *error);

struct flame_view {
	const struct capture *capture;
	const struct flame *flame;
	const struct flame_selection *selection;	/* NULL for all sketches */
};

void print_flame_text(FILE *out, const struct flame_view *view);
json_t *flame_json(const struct flame_view *view);
void print_flame_svg(FILE *out, const struct flame_view *view);
void print_flame_folded(FILE *out, const struct flame_view *view);

/* For both text and SVG: what it shows; of which sketches; a difference, with its sign. */
struct str flame_title(const struct flame_view *view);
struct str flame_subject(const struct flame_view *view);
struct str excess_str(const struct flame *flame, __u64 ns, __u64 base_ns);

/* The options that choose a graph, but for --shape and the focus. */
extern struct option flame_options[];

/* Read the input, make the graph that flame_options ask for, and hand it to @show. */
int with_flame(const struct input *input, __u64 shape,
	       int (*show)(const struct flame_view *view, struct error *error),
	       struct error *error);

#endif
