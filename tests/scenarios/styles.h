/* SPDX-License-Identifier: GPL-2.0 */
/* Put a server style under load, and score what the module made of it. */
#ifndef SCENARIOS_STYLES_H
#define SCENARIOS_STYLES_H

#include "score.h"

struct style {
	const char *name;
	void (*front)(void *server);
	void (*back)(void *server);
	int nr_back_ends;
};

/* Ended by an entry without a name. */
extern const struct style styles[];

const struct style *style_find(const char *name);

/* Makes at least @requests requests. @explain is as for score_recording(). */
struct score style_run(const struct style *style, unsigned int clients, unsigned int requests,
		       unsigned int explain);

/* At least 99% of the requests are exact, and under 0.1% of the sketches mixed. */
bool style_meets_limits(const struct score *score);

#endif
