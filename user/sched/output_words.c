// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "sched/output.h"

#define POLICIES	8

struct str str_fit(struct str str, size_t width)
{
	size_t end = width - 1;
	const char *escape;

	if (strlen(str.text) <= width)
		return str;
	while (end && (str.text[end] & 0xc0) == 0x80)
		end--;
	escape = memrchr(str.text, '\\', end);
	if (escape && escape + strlen("\\xNN") > str.text + end)
		end = escape - str.text;
	return strf("%.*s+", (int)end, str.text);
}

struct str quantile_str(const struct histogram *spread, unsigned int permille)
{
	return spread->count ? time_str(histogram_quantile(spread, permille)) : strf("-");
}

struct str limit_str(const struct limit *limit)
{
	struct str scope = escape(limit->scope), str = {};

	/* In KTAP, a '#' would begin a directive such as SKIP. */
	for (const char *from = scope.text; *from; from++)
		str = *from == '#' ? strf("%s\\x23", str.text) :
				     strf("%s%c", str.text, *from);
	return strf("%s%s%s", str.text, str.text[0] ? ":" : "", limit->condition);
}

struct str policy_str(const struct sched_row *thread)
{
	static const char *const names[POLICIES] = {
		"normal", "fifo", "rr", "batch", NULL, "idle", "deadline", "ext",
	};

	if (!thread->nr_allowed || thread->policy >= POLICIES || !names[thread->policy])
		return strf("unknown");
	return strf("%s", names[thread->policy]);
}
