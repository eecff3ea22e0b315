/* SPDX-License-Identifier: GPL-2.0 */
/* How one group of sketches differs from another of its shape. */
#ifndef SKETCH_CLUSTERS_CONTRAST_H
#define SKETCH_CLUSTERS_CONTRAST_H

#include "clusters/levels.h"
#include "clusters/rows.h"

enum difference_kind {
	DIFFERS_IN_TIME,
	DIFFERS_IN_OVERLAP,	/* takes back what parallel stages both counted */
	DIFFERS_IN_EVENT,
};

struct difference {
	enum difference_kind kind;
	__u16 tier, what;	/* a part or an event */
	double fast, slow;	/* means */
	double effect;		/* their distance in standard deviations */
	__s64 gap_ns;		/* 0 for an event */
};

struct contrast {
	__s64 gap_ns;			/* in mean latency; the sum of the items' */
	bool equal_work;
	struct difference *items;	/* the largest effect first */
	size_t count;
};

/* Neither group may be empty. The caller frees the items. */
struct contrast contrast_of(const struct group *slow, const struct group *fast,
			    const struct event_classes *classes);

__u64 mean_latency(const struct group *group);

#endif
