/* SPDX-License-Identifier: GPL-2.0 */
/* What a diagnosis and a mining found, in the form that triggers judge. It holds no pointer. */
#ifndef SKETCH_WATCH_SIGHTINGS_H
#define SKETCH_WATCH_SIGHTINGS_H

#include "mine/mine.h"
#include "watch/triggers.h"
#include "why/why.h"

#define SIGHTINGS_OF_A_KIND	32	/* the worst, or the best */

struct sightings {
	unsigned int count;
	struct sighting items[3 * SIGHTINGS_OF_A_KIND];
};

/* Is the tier of the program called @own? What that does itself must not set off a trigger. */
bool is_own_tier(const struct capture *capture, __u16 tier, const char *own);

void sightings_add_findings(struct sightings *sightings, const struct diagnosis *diagnosis,
			    const char *own);
/* Mines for what sightings_add_mining() needs. */
struct mining *sightings_mining_new(struct model *model);
void sightings_add_mining(struct sightings *sightings, const struct mining *mining,
			  const char *own);

#endif
