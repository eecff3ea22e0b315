/* SPDX-License-Identifier: GPL-2.0 */
/* Compare the module's sketches with the truth log. */
#ifndef SCENARIOS_SCORE_H
#define SCENARIOS_SCORE_H

#include "recording.h"

/**
 * struct score - how well one run was rebuilt
 * @requests: those that the clients made
 * @exact: requests whose points all lie in one latency sample, alone
 * @unlinked: requests whose points do not all lie in one latency sample
 * @sketches: those that hold a point
 * @mixed: sketches that hold points of two or more requests
 */
struct score {
	unsigned int requests;
	unsigned int exact;
	unsigned int unlinked;
	unsigned int sketches;
	unsigned int mixed;
};

/* Also prints the points and sketches of the first @explain inexact requests. */
struct score score_recording(const struct recording *rec, unsigned int explain);

#endif
