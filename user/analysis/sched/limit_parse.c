// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/sched/limit.h"
#include "analysis/words.h"
#include "base/util.h"

#define DIGITS		"0123456789"
#define MAX_BOUND	1e18
#define MAX_NUMBER_LEN	24

static bool spells(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !strncmp(text, word, length);
}

static bool find_figure(struct limit *limit, const char *name, size_t length)
{
	for (limit->sum = 0; limit->sum < SUMS; limit->sum++)
		if (spells(name, length, sum_names[limit->sum]))
			return true;
	for (limit->spread = 0; limit->spread < SPREADS; limit->spread++) {
		for (limit->quantile = quantiles; limit->quantile < quantiles + QUANTILES;
		     limit->quantile++)
			if (spells(name, length, words_of("%s.%s", spread_names[limit->spread],
							  limit->quantile->name).text))
				return true;
	}
	return false;
}

/* A bare number is not taken as seconds, or "wakeup.p99<2" would always hold. */
static __u64 unit_ns(const char *unit, double number)
{
	static const char *const units[] = { "ns", "us", "ms", "s", NULL };
	__u64 ns = 1;

	for (const char *const *known = units; *known; known++, ns *= 1000)
		if (!strcmp(unit, *known))
			return ns;
	return !*unit && number == 0;
}

static bool parse_bound(struct limit *limit, const char *text)
{
	bool is_time = limit_is_on_time(limit);
	size_t length = strspn(text, is_time ? DIGITS "." : DIGITS);
	char *end;
	double number = strtod(text, &end);
	double unit = is_time ? unit_ns(end, number) : !*end;

	if (!length || length > MAX_NUMBER_LEN || end != text + length || unit == 0 ||
	    number * unit > MAX_BOUND)
		return false;
	limit->bound = llround(number * unit);
	return true;
}

static int unknown_figure(const char *text, struct error *error)
{
	struct words sums = words_of("%s", sum_names[0]);

	for (unsigned int i = 1; i < SUMS; i++)
		sums = words_of("%s, %s", sums.text, sum_names[i]);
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
