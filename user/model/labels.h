/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What outputs for people call a tier. A label is short, and differs from that of any other tier.
 * A legend then says where each tier that was mentioned runs. Both are safe for a terminal.
 */
#ifndef SKETCH_MODEL_LABELS_H
#define SKETCH_MODEL_LABELS_H

#include "model/names.h"

/* "nginx", "python3 app.py" or "nginx (web.service)". These two mention their tiers. */
struct str tier_label(const struct capture *capture, __u16 tier);
struct str path_label(const struct capture *capture, const struct sketch_sketch *sketch);

/* A pod's or a container's cgroup by their names. Any other escaped text is only made readable. */
struct str cgroup_label(const struct capture *capture, const char *escaped);

void mention_tier(const struct capture *capture, __u16 tier);
void forget_mentions(const struct capture *capture);

/* Rows such as "pool, GC" and "java Shop, shop.service, port 8080". Servers come first. */
struct legend {
	struct texts labels, places;
};

struct legend legend_of(const struct capture *capture);
void legend_free(struct legend *legend);

#endif
