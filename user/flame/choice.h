/* SPDX-License-Identifier: GPL-2.0 */
/* Which sketches a flame graph is of, and which it is compared with. */
#ifndef SKETCH_FLAME_CHOICE_H
#define SKETCH_FLAME_CHOICE_H

#include "clusters/clusters.h"
#include "flame/flame.h"
#include "model/names.h"

struct choice {
	/* The caller fills these in, and zeroes the rest. */
	__u64 shape;		/* or ANY_SHAPE */
	size_t cluster;		/* or 0 */
	bool compare;

	struct flame_sketches only, base;
	struct str only_str, base_str;		/* such as "cluster 2 of wrk>app" */
	struct group *groups;
};

/* The choice points into the clustering, whose members it may reorder. Free it in either case. */
int choice_make(struct choice *choice, const struct clustering *clustering, struct error *error);
void choice_free(struct choice *choice);

#endif
