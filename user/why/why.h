/* SPDX-License-Identifier: GPL-2.0 */
/* From a capture's records, as they are read, to ranked findings. */
#ifndef SKETCH_WHY_WHY_H
#define SKETCH_WHY_WHY_H

#include "lib/text.h"
#include "model/losses.h"
#include "why/findings.h"

struct diagnosis {
	struct evidence evidence;
	struct findings findings;
	struct losses losses;
	char *time_spent;	/* one line */
	struct texts caveats;	/* what could change the answer */
	const char *no_data;	/* NULL, or why there was nothing to diagnose */
	bool saw_focus;		/* some thread was in focus */

	struct visitor visitor;
	struct order *order;
	struct map unfinished;	/* once.h */
	struct map *notes;	/* of each detector */
};

/* Becomes the capture's visitor. Read the capture, then call diagnosis_finish(). */
struct diagnosis *diagnosis_new(struct capture *capture, struct focus focus);
void diagnosis_finish(struct diagnosis *diagnosis);
void diagnosis_free(struct diagnosis *diagnosis);

/* overview.c */
void describe_time(struct diagnosis *diagnosis);
void list_caveats(struct diagnosis *diagnosis);

#endif
