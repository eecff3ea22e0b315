// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "lib/util.h"
#include "sched/output.h"

static void print_report_as_comments(FILE *out, const struct sched *sched)
{
	char *text = NULL, *rest, *line;
	size_t size = 0;
	FILE *report = must_have(open_memstream(&text, &size));

	print_sched_text(report, sched);
	fclose(report);
	for (rest = text; (line = strsep(&rest, "\n")) && rest;)
		fprintf(out, "#%s%s\n", *line ? " " : "", line);
	free(text);
}

static void print_result(FILE *out, size_t number, const struct limit *limit)
{
	if (limit->doubt[0])
		fprintf(out, "# cannot be judged: %s\n", limit->doubt);
	else if (limit_is_on_time(limit))
		fprintf(out, "# measured %s\n", time_str(limit->value).text);
	else
		fprintf(out, "# measured %llu\n", limit->value);
	fprintf(out, "%s %zu %s\n", limit->holds ? "ok" : "not ok", number, limit_str(limit).text);
}

void print_sched_ktap(FILE *out, const struct sched *sched, const struct limit *limits, size_t count)
{
	bool all_hold = true;

	fprintf(out, "KTAP version 1\n1..%zu\n", count);
	for (size_t i = 0; i < count; i++) {
		print_result(out, i + 1, &limits[i]);
		all_hold &= limits[i].holds;
	}
	if (!all_hold)
		print_report_as_comments(out, sched);
}
