// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "lib/text.h"
#include "lib/util.h"
#include "model/names.h"
#include "sched/limit.h"

#define MAX_COUNT_DIGITS	18

static bool find_figure(struct limit *limit, const char *name, size_t length)
{
	for (limit->sum = 0; limit->sum < SUMS; limit->sum++)
		if (durations(name, length, sum_names[limit->sum]))
			return true;
	for (limit->spread = 0; limit->spread < SPREADS; limit->spread++) {
		for (limit->quantile = quantiles; limit->quantile < quantiles + QUANTILES;
		     limit->quantile++)
			if (durations(name, length, strf("%s.%s", spread_names[limit->spread],
							 limit->quantile->name).text))
				return true;
	}
	return false;
}

static bool parse_bound(struct limit *limit, const char *text)
{
	size_t length = strlen(text);

	/* A bare number is not taken as seconds, or "wakeup.p99<2" would always hold. */
	if (limit_is_on_time(limit))
		return read_duration(text, length, &limit->bound) &&
		       (text[length - 1] == 's' || !text[strspn(text, "0.")]);
	limit->bound = strtoull(text, NULL, 10);
	return length && length <= MAX_COUNT_DIGITS && !text[strspn(text, DIGITS)];
}

static int unknown_figure(const char *text, struct error *error)
{
	struct str sums = strf("%s", sum_names[0]);

	for (unsigned int i = 1; i < SUMS; i++)
		sums = strf("%s, %s", sums.text, sum_names[i]);
	return fail(error, STATUS_INPUT,
		    "bad limit '%s': the figures are wakeup, preempt and run, each with .p50, .p99, .p99.9 or .max; and %s",
		    text, sums.text);
}

int limit_parse(struct limit *limit, const char *text, struct error *error)
{
	/* A tier's name may hold anything, so the rest is found from the end. */
	const char *colon = strrchr(text, ':');
	const char *name = colon ? colon + 1 : text, *sign = name + strcspn(name, "<>");

	*limit = (struct limit){ .condition = name };
	if (!*sign)
		return fail(error, STATUS_INPUT,
			    "bad limit '%s': give [TIER:]FIGURE<BOUND in quotes, like 'wakeup.p99<2ms'",
			    text);
	if (colon && (colon == text || colon - text >= LIMIT_SCOPE_LEN))
		return fail(error, STATUS_INPUT, "bad limit '%s': give a tier's name before the ':'",
			    text);
	if (colon)
		memcpy(limit->scope, text, colon - text);
	if (!find_figure(limit, name, sign - name))
		return unknown_figure(text, error);
	limit->above = sign[0] == '>';
	limit->or_equal = sign[1] == '=';
	if (!parse_bound(limit, sign + 1 + limit->or_equal))
		return fail(error, STATUS_INPUT, "bad limit '%s': the bound must be %s", text,
			    limit_is_on_time(limit) ? "a time in ns, us, ms or s, like 2ms" :
						      "a whole number");
	return 0;
}
