/* SPDX-License-Identifier: GPL-2.0 */
/* One visitor that passes every record on to several. */
#ifndef SKETCH_MODEL_VISITORS_H
#define SKETCH_MODEL_VISITORS_H

#include "capture/capture.h"

/* Starts zeroed. */
struct visitors {
	struct visitor all, *each;
	size_t count;
};

void visitors_add(struct visitors *visitors, struct visitor visitor);

/* Give them the sketches and waits that a capture has kept, as if it were being read. */
void visitors_replay(struct visitors *visitors, const struct capture *capture);

/* Leaves it as new. */
void visitors_free(struct visitors *visitors);

#endif
