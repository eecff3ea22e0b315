/* SPDX-License-Identifier: GPL-2.0 */
/* Sketches that are kept in full; see exemplars.c. */
#ifndef SKE_ENGINE_EXEMPLARS_H
#define SKE_ENGINE_EXEMPLARS_H

#include "members.h"

#define SKE_EXEMPLARS		3	/* for each shape */
#define SKE_UNFINISHED		8	/* of each kind: open, provisional, and over the age cap */
#define SKE_EXEMPLAR_MEMBERS	2048	/* in all */

struct ske_exemplar {
	struct sketch_sketch sketch;
	struct ske_member *members;	/* NULL if the entry is free */
};

struct ske_shape;
struct ske_stitcher;

bool ske_exemplar_keep(struct ske_stitcher *s, struct ske_shape *shape,
		       const struct sketch_sketch *sketch, struct ske_member *members);
bool ske_exemplar_keep_stuck(struct ske_stitcher *s, const struct sketch_sketch *sketch,
			     struct ske_member *members);
void ske_exemplar_drop(struct ske_stitcher *s, struct ske_exemplar *exemplar);
void ske_exemplars_visit(struct ske_stitcher *s, u64 now,
			 void (*visit)(void *data, const struct sketch_sketch *sketch,
				       const struct ske_member *members), void *data);

#endif
