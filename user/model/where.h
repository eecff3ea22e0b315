/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What tells a tier from others of its name, in outputs that add tiers up. Unlike a label's
 * qualifier, it does not depend on the rest of the capture, and has no id that a restart changes.
 * So a service's replicas and restarts agree in it, and two services do not.
 */
#ifndef SKETCH_MODEL_WHERE_H
#define SKETCH_MODEL_WHERE_H

#include "model/names.h"

/* Such as "app.py,api.service". It is escaped, may be empty, and does not repeat the raw @name. */
struct str where_beside(const struct sketch_tier *tier, const char *name);

static inline struct str tier_where(const struct capture *capture, __u16 tier)
{
	return where_beside(&capture->tiers[tier], capture->tiers[tier].name);
}

/* "nginx(edge.service)", or only the name if @where is empty. */
struct str with_where(const char *name, const char *where);
struct str tier_where_str(const struct capture *capture, __u16 tier);

#endif
