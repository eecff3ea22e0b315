/* SPDX-License-Identifier: GPL-2.0 */
/* Conditional mining: narrow a capture's sketches, and cluster what is left. */
#ifndef SKETCH_CLUSTERS_CLUSTERS_H
#define SKETCH_CLUSTERS_CLUSTERS_H

#include "clusters/family.h"
#include "clusters/where.h"

struct clustering {
	/* The caller fills these in, and zeroes the rest. */
	const struct capture *capture;
	const struct rows *rows;
	const struct condition *conditions;
	unsigned int nr_conditions;
	void (*progress)(unsigned int percent);	/* may be NULL */

	struct family *families;	/* by the time that their slow clusters lose */
	size_t nr_families, nr_clusters;
	__u64 selected;			/* sketches that met the conditions */
	__u32 *members;			/* of every group */
};

/* Fails if a condition names a cluster that is not there. Free it in either case. */
int clustering_mine(struct clustering *clustering, struct error *error);
void clustering_free(struct clustering *clustering);

#endif
