/* SPDX-License-Identifier: GPL-2.0 */
/* A few numbers for every sketch: enough to choose which to read again in full. */
#ifndef SKETCH_REPORT_CENSUS_H
#define SKETCH_REPORT_CENSUS_H

#include "model/shapes.h"
#include "report/density.h"

struct census_shape {
	struct key key;
	size_t rank;				/* its index in struct shapes */
	const struct stub *typical, *slowest;	/* of median latency, and of the greatest */
};

/* What is remembered of one sketch. */
struct stub {
	__u64 ordinal;		/* among all the sketch records of the capture */
	__u64 id, start_ns, latency_ns;
	struct window extent;	/* of its slices too */
	struct census_shape *shape;
};

/* Starts zeroed. */
struct census {
	struct stub *finished;		/* those with a latency; end up by start and latency */
	struct stub *unfinished;	/* ... and these oldest first, each once */
	size_t nr_finished, nr_unfinished;
	struct map shapes;
	__u64 records, slices;
};

/* A visitor's sketch(), whose data is a struct census. */
void census_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		const struct sketch_wait *copies);
void census_finish(struct census *census, const struct shapes *shapes);
void census_free(struct census *census);

/* These give NULL if there is none. */
const struct stub *census_find(const struct census *census, __u64 start_ns, __u64 latency_ns);
const struct census_shape *census_shape(const struct census *census, const struct shape *shape);

#endif
