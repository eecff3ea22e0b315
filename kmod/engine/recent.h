/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A total's recent part costs nothing to keep: it is the growth since the older of two marks,
 * which are taken in turn. So "recent" is from one period to two.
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

static inline void ske_checkpoints_take(struct ske_checkpoints *checkpoints, u64 total)
{
	*checkpoints = (struct ske_checkpoints){ checkpoints->newer, total };
}

/* Goes with adding one total to another. */
static inline void ske_checkpoints_add(struct ske_checkpoints *into,
				       const struct ske_checkpoints *from)
{
	into->older += from->older;
	into->newer += from->newer;
}

#endif
