/* SPDX-License-Identifier: GPL-2.0 */
/* The writers of the formats. */
#ifndef SKETCH_EXPORT_OUTPUT_H
#define SKETCH_EXPORT_OUTPUT_H

#include <stdio.h>

#include "capture/capture.h"
#include "export/metrics.h"
#include "show/show.h"

struct chrome;

/* Only what overlaps @from_ns to @until_ns after the capture's start is written. */
struct chrome *chrome_new(FILE *out, __u64 from_ns, __u64 until_ns);
void chrome_free(struct chrome *chrome);

/* A slice does not name its process. Reading the capture once with this visitor finds that out. */
const struct visitor *chrome_learner(struct chrome *chrome);

/* ... and its facts then tell of the threads that never waited. */
void chrome_learn_facts(struct chrome *chrome, const struct facts *facts);

/* Read @capture with this one, and then call chrome_finish(), which returns the events written. */
const struct visitor *chrome_writer(struct chrome *chrome, const struct capture *capture);
__u64 chrome_finish(struct chrome *chrome);

struct graph_node {
	__u64 sketches;
	__u64 certain, true_ns;		/* the true latency is of those that are not uncertain */
};

struct graph_edge {
	struct edge_key { __u16 from, to; } __packed key;
	__u64 sketches;
};

struct graph {
	struct graph_node *nodes;	/* as the capture's tiers; most have no sketches */
	HASHMAP(struct graph_edge) edges;
};

/* Which tier calls which, over the shapes that @show has. */
struct graph graph_of(const struct capture *capture, const struct show *show);
void graph_free(struct graph *graph);

/* The tier graph, or the first sketch. */
void print_dot(FILE *out, const struct show *show);

struct jsonl {
	FILE *out;
	const struct capture *capture;
	const char *host;	/* or NULL, for the name in the capture */
	__u64 sketches;
	struct visitor visitor;
};

/* Becomes the capture's visitor. Nothing is written while the host has no name. */
void jsonl_begin(struct jsonl *jsonl, struct capture *capture, const char *host, FILE *out);

/* Writes the closing row. False if the host has no name. */
bool jsonl_end(struct jsonl *jsonl);

void print_prometheus(FILE *out, const struct metrics *metrics);

/* Names lack their prefix, "sketch_". One that ends in "_total" is a counter, any other a gauge. */
void print_metric_help(FILE *out, const char *name, const char *help);

/*
 * @labels are names and values in turn, ended by NULL. If the name has "_seconds" in it, @value
 * is in nanoseconds; if "_ratio", in billionths.
 */
void print_metric_sample(FILE *out, const char *name, const char *const *labels, __u64 value);

/* Both of those, for a metric with no labels. */
void print_metric(FILE *out, const char *name, const char *help, __u64 value);

#define LABELS(...)	((const char *const[]){ __VA_ARGS__, NULL })

#endif
