/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A total's recent part costs nothing to keep: it is the growth since the older of two marks,
 * which are taken in turn. So "recent" is from one period to two.
 */
#ifndef SK_ENGINE_RECENT_H
#define SK_ENGINE_RECENT_H

#include "shim.h"

#define SK_MARK_PERIOD_NS	(30 * SK_SECOND)

struct sk_marks {
	u64 older, newer;
};

static inline u64 sk_recent(u64 total, const struct sk_marks *marks)
{
	return sk_elapsed(marks->older, total);
}

static inline void sk_marks_take(struct sk_marks *marks, u64 total)
{
	*marks = (struct sk_marks){ marks->newer, total };
}

/* Goes with adding one total to another. */
static inline void sk_marks_add(struct sk_marks *into, const struct sk_marks *from)
{
	into->older += from->older;
	into->newer += from->newer;
}

#endif
