/* SPDX-License-Identifier: GPL-2.0 */
/* The sketches of a run, read from the stream or the exemplars into memory. */
#ifndef SCENARIOS_RECORDING_H
#define SCENARIOS_RECORDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../../kmod/uapi/sketch.h"

struct recording {
	int fd;
	char *data;
	const struct sketch_sketch **sketches;
	size_t nr_sketches;
	const char **tiers;	/* names, by id */
};

/*
 * Nothing is read until recording_finish(), to leave the workload undisturbed,
 * so the module's stream_kb must hold the whole run. A loss ends the process.
 */
void recording_start(struct recording *rec);
void recording_finish(struct recording *rec);
void recording_of_exemplars(struct recording *rec);
void recording_free(struct recording *rec);

/* The slice that follows @slice, or with NULL the first. */
const struct sketch_slice *recording_next_slice(const struct sketch_sketch *sketch,
						const struct sketch_slice *slice);

#define for_each_slice(slice, sketch) \
	for (slice = NULL; (slice = recording_next_slice(sketch, slice));)

/* As in the sketches view. The next call overwrites the result. */
const char *recording_path(const struct recording *rec, const struct sketch_sketch *sketch);

/* Is this a latency sample that took @path? */
bool recording_matches(const struct recording *rec, const struct sketch_sketch *sketch,
		       const char *path);
size_t recording_count(const struct recording *rec, const char *path);

struct true_latency {
	uint64_t least_ns;
	uint64_t total_ns;
};

/* Of one tier, over the latency samples that took @path. */
struct true_latency recording_true_latency(const struct recording *rec, const char *path,
					   const char *tier);

/* As TAP comments. */
void recording_print(const struct recording *rec, const struct sketch_sketch *sketch);

#endif
