/* SPDX-License-Identifier: GPL-2.0 */
/* The shapes of a capture, or some of its sketches in full. */
#ifndef SKETCH_SHOW_SHOW_H
#define SKETCH_SHOW_SHOW_H

#include "lib/json.h"
#include "model/input.h"
#include "model/names.h"
#include "model/path.h"

#define MAX_UNFINISHED	16

struct query {
	bool slowest, by_id;	/* with neither, it asks for shapes */
	__u64 sketch;		/* if @by_id */
	__u64 shape;		/* or ANY_SHAPE */
	size_t limit;		/* on the sketches in each list */
};

struct details {
	const struct detail **items;
	size_t count, left_out;
};

struct show {
	struct model *model;
	const struct capture *capture;
	struct query query;

	const struct shape **shapes;	/* that match, in the model's order */
	size_t nr_shapes, nr_unfinished;
	__u64 nr_requests;
	struct details sketches, unfinished;

	struct excerpt excerpt;
	struct request found;		/* by its id */
	bool has_found, found_sample;
};

static inline bool wants_shapes(const struct query *query)
{
	return !query->slowest && !query->by_id;
}

/* Observes the model. Finish it after that; for sketches, this reads the capture again. */
struct show *show_new(struct model *model, struct query query);
int show_finish(struct show *show, struct error *error);
void show_free(struct show *show);

/* Read the files, or else the module's exemplars, and finish. Fails if an id is not there. */
int show_read(struct show *show, const struct input *input, struct error *error);
int option_sketch(const struct option *option, const char *text, struct error *error);

#define OPTION_SKETCH(query, help)	OPTION("--sketch", "ID", option_sketch, query, help)

void print_show_text(FILE *out, const struct show *show);
json_t *show_json(const struct show *show);
void print_sketches(FILE *out, const struct show *show);
json_t *sketch_json(const struct capture *capture, const struct detail *detail);
/* One screen of "show --every". The model must have its table of waits. */
void print_screen(FILE *out, const struct show *show, unsigned int columns, unsigned int rows);

/* What shapes and sketches share. */
void put_details(json_t *root, const char *key, const struct capture *capture,
		 const struct details *details);
void put_stage(json_t *object, const struct capture *capture, const struct sketch_sketch *head,
	       unsigned int index);
void put_vector(json_t *object, const struct capture *capture, const struct vector *vector);
/* One line of the first @limit events, with each count divided by @per. */
void print_vector(FILE *out, const struct capture *capture, const struct vector *vector, __u64 per,
		  size_t limit);

/* "show --every" on a terminal. */
int run_live_view(__u64 shape, __u64 every_ns, __u64 duration_ns, struct error *error);

#endif
