// SPDX-License-Identifier: GPL-2.0
/* Print how well the loaded module rebuilds the requests of each server style. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "styles.h"

#define USAGE "usage: accuracy [-n REQUESTS] [-c CLIENTS] [-x WRONG_REQUESTS_TO_SHOW] [STYLE...]"

static unsigned int requests = 2048, only_clients, explain;

static double percent(unsigned int part, unsigned int whole)
{
	return whole ? 100.0 * part / whole : 0;
}

static bool print_row(const struct style *style, unsigned int clients)
{
	struct score score = style_run(style, clients, requests, explain);
	bool failed = !style_meets_limits(&score);

	printf("%-8s %7u %8u %7.2f%% %7.2f%% %7.2f%%  %s\n", style->name, clients, score.requests,
	       percent(score.exact, score.requests), percent(score.mixed, score.sketches),
	       percent(score.unlinked, score.requests), failed ? "FAILED" : "ok");
	return failed;
}

static int print_style(const struct style *style)
{
	int failures = 0;

	if (only_clients)
		return print_row(style, only_clients);
	for (unsigned int clients = 1; clients <= 64; clients *= 8)
		failures += print_row(style, clients);
	return failures;
}

static unsigned int parse_count(const char *text)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (*end || value < 1 || value > 100000)
		errx(2, "'%s' is not a number from 1 to 100000", text);
	return value;
}

int main(int argc, char **argv)
{
	int option, failures = 0;

	while ((option = getopt(argc, argv, "n:c:x:")) != -1) {
		if (option == 'n')
			requests = parse_count(optarg);
		else if (option == 'c')
			only_clients = parse_count(optarg);
		else if (option == 'x')
			explain = parse_count(optarg);
		else
			errx(2, USAGE);
	}
	printf("%-8s %7s %8s %8s %8s %8s\n", "style", "clients", "requests", "exact", "mixed",
	       "unlinked");
	for (int i = optind; i < argc; i++)
		failures += print_style(style_find(argv[i]));
	for (const struct style *style = styles; optind == argc && style->name; style++)
		failures += print_style(style);
	return failures != 0;
}
