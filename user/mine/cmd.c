// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "mine/mine.h"
#include "model/input.h"

#define USEC	1000

static struct input input;
static struct support support;
static __u64 window_ns;
static const char *overlap;
static int source = -1;
static bool all, is_transactions, json;

static bool is_percentage(const char *text)
{
	return text[0] && text[strlen(text) - 1] == '%';
}

static int parse_percent(const char *name, const char *text, double *percent, struct error *error)
{
	char *end;

	*percent = strtod(text, &end);
	if (end != text && end == text + strspn(text, "0123456789.") && !strcmp(end, "%") &&
	    *percent <= 100)
		return 0;
	return fail(error, STATUS_INPUT, "bad %s '%s': give a percentage up to 100%%, like 25%%",
		    name, text);
}

static int option_support(const struct option *option, const char *text, struct error *error)
{
	__u64 count = 0;
	int result = is_percentage(text) ?
			     parse_percent("--support", text, &support.percent, error) :
			     !read_number(text, 1, INT_MAX, &count);

	support.count = count;
	if (result || !support_is_set(support))
		return fail(error, STATUS_INPUT,
			    "bad --support '%s': give a count above zero like 20, or a percentage like 2.5%%",
			    text);
	return 0;
}

static const char *const sources[] = { "events", "slices", NULL };

static struct option options[] = {
	OPTION_TIME("--window", &window_ns, "events this close are together; default 100ms"),
	OPTION_TEXT("--overlap", "TIME|P%", &overlap,
		    "how much of a window the next one shares; default none"),
	OPTION("--support", "N|P%", option_support, NULL,
	       "the least windows for a pattern; default: down to 2%"),
	OPTION_CHOICE("--source", "KIND", &source, sources,
		      "count events or slices; default: events, if most were recorded"),
	OPTION_CHOICE("--from", "KIND", &source, sources, NULL),
	OPTION_FLAG("--all", &all, "list everything, not just the best"),
	OPTION_FLAG("--transactions", &is_transactions,
		    "FILE is text, a set of items on each line; support 10%"),
	OPTION_JSON(&json),
	OPTION_DURATION(&input),
	{}
};

/* Windows are cut in whole microseconds. */
static __u64 rounded(__u64 ns)
{
	return ns ? max((ns + USEC / 2) / USEC, 1) * USEC : 0;
}

static int parse_overlap(const char *text, struct mine_settings *settings, struct error *error)
{
	double percent = 0;

	if (!text)
		return 0;
	if (is_percentage(text) ? parse_percent("--overlap", text, &percent, error) :
				  parse_time_or_zero(text, &settings->overlap_ns, error))
		return -1;
	settings->overlap_ns = percent > 0 ? (__u64)llround(settings->window_ns * percent / 100) :
					     rounded(settings->overlap_ns);
	if (overlap_fits(settings->window_ns, settings->overlap_ns))
		return 0;
	return fail(error, STATUS_INPUT,
		    "bad --overlap '%s': give less than the window, and a simple part of it, like 50%%",
		    text);
}

static int mine_and_print(struct mining *mining, struct error *error)
{
	if (mining->settings.source == SOURCE_EVENTS && !mining->capture->trace.classes)
		return fail(error, STATUS_INPUT, "%s has no single events; record with --events",
			    input_file(&input) ?: "a live sample");
	if (mining_finish(mining, error))
		return -1;
	if (json)
		print_json(stdout, mining_json(mining, all), false);
	else
		print_mining_text(stdout, mining, all);
	return 0;
}

static int mine_capture(struct error *error)
{
	struct mine_settings settings = {
		.window_ns = rounded(window_ns ?: MINE_WINDOW_NS),
		.support = support,
		.source = source < 0 ? SOURCE_BEST : source ? SOURCE_SLICES : SOURCE_EVENTS,
	};
	struct mining *mining;
	struct model *model;
	int result;

	if (parse_overlap(overlap, &settings, error))
		return -1;
	model = input_model(&input);
	mining = mining_new(model, settings);
	result = read_events_or_input(model, &input, error) ?: mine_and_print(mining, error);
	mining_free(mining);
	input_free(model);
	return result;
}

static int mine_transactions(struct error *error)
{
	struct itemset_ranking ranking = {};
	int result;

	if (!input_file(&input))
		return fail(error, STATUS_INPUT, "--transactions needs a FILE");
	if (input.duration_ns || window_ns || overlap || source >= 0)
		return fail(error, STATUS_INPUT,
			    "-d, --window, --overlap and --source are for captures, not for --transactions");
	result = ranking_mine(&ranking, input_file(&input), support, error);
	if (ranking.only_singles)
		say("warning: each line of %s is one item; blanks separate items, commas do not",
		    input_file(&input));
	if (!result && json)
		print_ranking_json(stdout, &ranking, all);
	else if (!result)
		print_ranking_text(stdout, &ranking, all);
	ranking_free(&ranking);
	return result;
}

static int run_mine(struct error *error)
{
	return is_transactions ? mine_transactions(error) : mine_capture(error);
}

const struct command mine_command = {
	.name = "mine",
	.summary = "frequent patterns, heavy hitters and bursts",
	.usage = "[FILE | -d TIME] [OPTION...]\n"
		 "FILE --transactions [OPTION...]",
	.about = "Find what keeps happening together in FILE, or in a sample of the live system:\n"
		 "unusual patterns first, then bursts, heavy hitters and the background.",
	.example = "mine desktop.sketch --window 50ms --overlap 50%",
	.options = options,
	.files = &input.files,
	.run = run_mine,
};
