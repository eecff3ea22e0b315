/* SPDX-License-Identifier: GPL-2.0 */
/* Sketches kept whole: the slowest of each shape, and some that never finished. */
#ifndef SK_ENGINE_EXEMPLARS_H
#define SK_ENGINE_EXEMPLARS_H

#include "members.h"

#define SK_EXEMPLARS		3	/* for each shape */
#define SK_UNFINISHED		8	/* each of open ones, provisional ones, and those that hit the age cap */
#define SK_EXEMPLAR_MEMBERS	2048	/* in all */

struct sk_exemplar {
	struct sketch_sketch sketch;
	struct sk_member *members;	/* NULL: this place is free */
};

struct sk_shape;
struct sk_stitcher;

bool sk_exemplar_keep(struct sk_stitcher *s, struct sk_shape *shape,
		      const struct sketch_sketch *sketch, struct sk_member *members);
bool sk_exemplar_keep_stuck(struct sk_stitcher *s, const struct sketch_sketch *sketch,
			    struct sk_member *members);
void sk_exemplar_drop(struct sk_stitcher *s, struct sk_exemplar *exemplar);
void sk_exemplars_visit(struct sk_stitcher *s, u64 now,
			void (*visit)(void *data, const struct sketch_sketch *sketch,
				      const struct sk_member *members), void *data);

#endif
