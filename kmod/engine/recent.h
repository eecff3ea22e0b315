/* SPDX-License-Identifier: GPL-2.0 */
/*
 * "Recent" figures at no cost to the probes. Each total is checkpointed periodically,
 * and its recent part is the growth since the older of the last two checkpoints. So
 * "recent" covers between one and two periods.
 */
#ifndef SKE_ENGINE_RECENT_H
#define SKE_ENGINE_RECENT_H

#include "shim.h"

#define SKE_CHECKPOINT_NS	(30 * SKE_SECOND)

struct ske_checkpoints {
	u64 older, newer;
};

static inline u64 ske_recent(u64 total, const struct ske_checkpoints *checkpoints)
{
	return ske_elapsed(checkpoints->older, total);
}

static inline u64 ske_total_or_recent(u64 total, const struct ske_checkpoints *checkpoints,
				      bool recent)
{
	return recent ? ske_recent(total, checkpoints) : total;
}

static inline void ske_checkpoints_take(struct ske_checkpoints *checkpoints, u64 total)
{
	*checkpoints = (struct ske_checkpoints){ checkpoints->newer, total };
}

/* Use this whenever one total is added to another. */
static inline void ske_checkpoints_add(struct ske_checkpoints *into,
				       const struct ske_checkpoints *from)
{
	into->older += from->older;
	into->newer += from->newer;
}

#endif
