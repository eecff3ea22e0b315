// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "flame/functions.h"
#include "flame/output.h"

struct words flame_title(const struct flame_view *view)
{
	const struct flame *flame = view->flame;
	struct words time = time_words(flame->nodes[0].ns);

	switch (flame->query.kind) {
	case FLAME_ON_CPU:
		return words_of("On the CPU: %s in %llu samples", time.text, flame->samples);
	case FLAME_OFF_CPU:
		return words_of("Blocked: %s in %llu waits", time.text, flame->waits);
	case FLAME_WAKERS:
		return words_of("Blocked, and woken by whom: %s in %llu waits", time.text, flame->waits);
	default:
		return words_of("On the CPU or blocked: %s in %llu samples and %llu waits", time.text,
				flame->samples, flame->waits);
	}
}

struct words flame_subject(const struct flame_view *view)
{
	const struct flame *flame = view->flame;
	struct words only;

	if (!view->choice)
		return words_of("%s", "");
	only = words_of("of %s (%llu sketches)", view->choice->only_words.text, flame->sketches);
	if (!flame->query.base)
		return only;
	return words_of("%s, against %s (%llu)", only.text, view->choice->base_words.text,
			flame->base_sketches);
}

struct words excess_words(const struct flame *flame, __u64 ns, __u64 base_ns)
{
	double excess_ns = flame_excess_ns(flame, ns, base_ns);

	return words_of("%c%s", excess_ns < 0 ? '-' : '+', time_words(fmin(fabs(excess_ns), 1e18)).text);
}
