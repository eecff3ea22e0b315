// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "clusters/where.h"
#include "lib/text.h"

static bool read_range(struct condition *condition, const char *text)
{
	const char *dots = strstr(text, "..");

	return dots && strcmp(text, "..") &&
	       (dots == text || read_duration(text, dots - text, &condition->least)) &&
	       (!dots[2] || read_duration(dots + 2, strlen(dots + 2), &condition->most)) &&
	       condition->least <= condition->most;
}

/* @text starts at the operator. */
static bool read_bounds(struct condition *condition, const char *text)
{
	bool strict;
	__u64 ns;

	if (text[0] == '=')
		return read_range(condition, text + 1);
	strict = text[1] != '=';
	if (!read_duration(text + 2 - strict, strlen(text + 2 - strict), &ns))
		return false;
	if (text[0] == '>')
		condition->least = ns + strict;
	else
		condition->most = ns - strict;
	return text[0] == '>' || ns >= strict;
}

static bool read_id(struct condition *condition, const char *text)
{
	condition->least = strtoull(text, NULL, 10);
	condition->most = condition->least;
	return !text[strspn(text, DIGITS)] && condition->least <= (__u32)-1;
}

static bool read_value(struct condition *condition, const char *text)
{
	if (condition->kind == WHERE_LATENCY || condition->kind == WHERE_TIME)
		return read_bounds(condition, text);
	if (text[0] != '=' || !text[1])
		return false;
	if (condition->kind == WHERE_SHAPE || condition->kind == WHERE_CLUSTER)
		return read_id(condition, text + 1);
	condition->name = text + 1;
	return true;
}

int condition_parse(struct condition *condition, const char *text, struct error *error)
{
	static const char *const keys[] = {
		[WHERE_TIER] = "tier",	 [WHERE_CGROUP] = "cgroup",   [WHERE_PATH] = "path",
		[WHERE_SHAPE] = "shape", [WHERE_CLUSTER] = "cluster", [WHERE_LATENCY] = "latency",
		[WHERE_TIME] = "time",	 NULL
	};
	size_t length = strcspn(text, "=<>");

	for (unsigned int kind = 0; keys[kind] && text[length]; kind++) {
		*condition = (struct condition){ .kind = kind, .text = text, .most = ~0ULL };
		if (durations(text, length, keys[kind]) && read_value(condition, text + length))
			return 0;
	}
	return fail(error, STATUS_INPUT, "bad condition '%.200s': give %s, quoting any < or >", text,
		    "tier=NAME, cgroup=/PATH, path=A>B, shape=ID, cluster=ID, latency>5ms, latency<1s or time=1s..2.5s");
}
