// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "sched/output.h"

#define POLICIES	8

struct words fit_words(struct words words, size_t width)
{
	size_t end = width - 1;
	const char *escape;

	if (strlen(words.text) <= width)
		return words;
	while (end && (words.text[end] & 0xc0) == 0x80)
		end--;
	escape = memrchr(words.text, '\\', end);
	if (escape && escape + strlen("\\xNN") > words.text + end)
		end = escape - words.text;
	return words_of("%.*s+", (int)end, words.text);
}

struct words quantile_words(const struct spread *spread, unsigned int permille)
{
	return spread->count ? time_words(spread_quantile(spread, permille)) : words_of("-");
}

struct words limit_words(const struct limit *limit)
{
	struct words scope = name_words(limit->scope), words = {};

	/* In KTAP, a '#' would begin a directive such as SKIP. */
	for (const char *from = scope.text; *from; from++)
		words = *from == '#' ? words_of("%s\\x23", words.text) :
				       words_of("%s%c", words.text, *from);
	return words_of("%s%s%s", words.text, words.text[0] ? ":" : "", limit->condition);
}

struct words policy_words(const struct sched_row *thread)
{
	static const char *const names[POLICIES] = {
		"normal", "fifo", "rr", "batch", NULL, "idle", "deadline", "ext",
	};

	if (!thread->nr_allowed || thread->policy >= POLICIES || !names[thread->policy])
		return words_of("unknown");
	return words_of("%s", names[thread->policy]);
}
