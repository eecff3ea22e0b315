/* SPDX-License-Identifier: GPL-2.0 */
/* When, within a capture, some sketches were common. */
#ifndef SKETCH_CLUSTERS_ONSET_H
#define SKETCH_CLUSTERS_ONSET_H

#include "clusters/rows.h"

struct period {
	bool found;		/* if not, they were spread throughout */
	bool ended;		/* other sketches followed it */
	__u64 from_ns, until_ns;	/* the starts of its first and last sketch */
	double share;		/* of the marked sketches, those inside */
};

/* The stretch in which @marked outnumber @others by more than chance allows. */
struct period period_of(const struct group *marked, const struct group *others);

#endif
