/* SPDX-License-Identifier: GPL-2.0 */
/* Telling two modes from one mode with a long tail. */
#ifndef SKETCH_CLUSTERS_VALLEY_H
#define SKETCH_CLUSTERS_VALLEY_H

#include "clusters/levels.h"

struct valley_rule {
	unsigned int width;	/* the least, in levels */
	unsigned int depth;	/* each mode is this many times as dense as the valley */
};

struct valley {
	unsigned int level;	/* the first of the upper side */
	double score;		/* in standard deviations; 0 if there is no valley */
};

/* The clearest valley that has @least sketches or more in the mode on each side. */
struct valley valley_find(const __u32 tally[LEVELS], struct valley_rule rule, size_t least);

#endif
