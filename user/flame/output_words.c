// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "flame/functions.h"
#include "flame/output.h"

struct str flame_title(const struct flame_view *view)
{
	const struct flame *flame = view->flame;
	struct str time = time_str(flame->nodes[0].ns);

	switch (flame->query.kind) {
	case FLAME_ON_CPU:
		return strf("On the CPU: %s in %llu samples", time.text, flame->samples);
	case FLAME_OFF_CPU:
		return strf("Blocked: %s in %llu waits", time.text, flame->waits);
	case FLAME_WAKERS:
		return strf("Blocked, and woken by whom: %s in %llu waits", time.text, flame->waits);
	default:
		return strf("On the CPU or blocked: %s in %llu samples and %llu waits", time.text,
			    flame->samples, flame->waits);
	}
}

struct str flame_subject(const struct flame_view *view)
{
	const struct flame *flame = view->flame;
	struct str only;

	if (!view->choice)
		return strf("%s", "");
	only = strf("of %s (%llu sketches)", view->choice->only_str.text, flame->sketches);
	if (!flame->query.base)
		return only;
	return strf("%s, against %s (%llu)", only.text, view->choice->base_str.text,
		    flame->base_sketches);
}

struct str excess_str(const struct flame *flame, __u64 ns, __u64 base_ns)
{
	double excess_ns = flame_excess_ns(flame, ns, base_ns);

	return strf("%c%s", excess_ns < 0 ? '-' : '+', time_str(fmin(fabs(excess_ns), 1e18)).text);
}
