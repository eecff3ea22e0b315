/* SPDX-License-Identifier: GPL-2.0 */
/* The detail that was lost, folded or capped during a capture. */
#ifndef SKETCH_ANALYSIS_LOSSES_H
#define SKETCH_ANALYSIS_LOSSES_H

#include "capture/capture.h"

struct losses {
	struct {
		const char *name;	/* a key of the stats view */
		__u64 count;		/* never 0 */
	} items[CAPTURE_COUNTERS + 2];
	unsigned int count;
	bool stopped;			/* the module was not tracing at all */
};

void losses_of(const struct capture *capture, struct losses *losses);

#endif
