/* SPDX-License-Identifier: GPL-2.0 */
/* One run's sketches, gathered by the names of their tiers. */
#ifndef SKETCH_DIFF_LATENCIES_H
#define SKETCH_DIFF_LATENCIES_H

#include "diff/runs.h"
#include "lib/map.h"
#include "model/model.h"

/* Starts zeroed, but for the first two. */
struct latencies {
	const struct capture *capture;
	struct focus focus;
	struct map shapes, routes;
};

/* A visitor's sketch(), whose data is a struct latencies. */
void latencies_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		   const struct sketch_wait *copies);
void latencies_report(struct latencies *latencies, struct runs *runs, unsigned int side);
void latencies_free(struct latencies *latencies);

#endif
