/* SPDX-License-Identifier: GPL-2.0 */
/* The clusters of one shape. */
#ifndef SKETCH_CLUSTERS_FAMILY_H
#define SKETCH_CLUSTERS_FAMILY_H

#include "clusters/contrast.h"
#include "clusters/onset.h"
#include "clusters/split.h"

#define FAMILY_MAX_CLUSTERS	16

/* A stretch in which a cluster was slower than otherwise, though by too little to divide it. */
struct drift {
	struct period period;
	__u64 inside_ns, outside_ns;	/* median latencies */
	struct contrast contrast;
};

struct cluster {
	size_t id;
	struct group group;
	size_t outliers;		/* among its members */
	bool capped;			/* only the limit kept it from being divided */
	__u64 p50_ns, p90_ns, p99_ns, max_ns, mean_ns;
	struct contrast contrast;	/* with the fast cluster, for which it is empty */
	struct period period;
	struct drift drift;
};

struct family {
	struct group all;
	struct cluster *clusters;	/* the fast one, then the others by the time that they lose */
	size_t count;
	double lost_ns, total_ns;
};

/* Reorders the members of @all, of which there must be some. */
struct family family_of(struct group all, struct splitter *splitter,
			const struct event_classes *classes);
void family_free(struct family *family);

#endif
