/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A total's recent part costs nothing to keep: it is the growth since the older of two marks,
 * which are taken in turn. So "recent" is from one period to two.
 */
#ifndef SKE_ENGINE_RECENT_H
#define SKE_ENGINE_RECENT_H

#include "shim.h"

#define SKE_MARK_PERIOD_NS	(30 * SKE_SECOND)

struct ske_marks {
	u64 older, newer;
};

static inline u64 ske_recent(u64 total, const struct ske_marks *marks)
{
	return ske_elapsed(marks->older, total);
}

static inline void ske_marks_take(struct ske_marks *marks, u64 total)
{
	*marks = (struct ske_marks){ marks->newer, total };
}

/* Goes with adding one total to another. */
static inline void ske_marks_add(struct ske_marks *into, const struct ske_marks *from)
{
	into->older += from->older;
	into->newer += from->newer;
}

#endif
