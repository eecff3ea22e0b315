// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "mine/output.h"
#include "model/cmd.h"

#define USEC	1000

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

static int parse_support(const char *text, struct support *support, struct error *error)
{
	__u64 count = 0;
	int result;

	if (!text)
		return 0;
	result = is_percentage(text) ? parse_percent("--support", text, &support->percent, error) :
				       parse_number("--support", text, 1, INT_MAX, &count, error);
	support->count = count;
	if (result || !support_is_set(*support))
		return fail(error, STATUS_INPUT,
			    "bad --support '%s': give a count above zero like 20, or a percentage like 2.5%%",
			    text);
	return 0;
}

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

/* --from is its other name, though in every other command that takes a time. */
static const char *source_option(const struct options *options)
{
	return own_option(options, "--source") ?: own_option(options, "--from");
}

static int parse_settings(const struct options *options, struct mine_settings *settings,
			  struct error *error)
{
	const char *window = own_option(options, "--window"), *source = source_option(options);

	if (source && strcmp(source, "events") && strcmp(source, "slices"))
		return fail(error, STATUS_INPUT, "bad %s '%s': give events or slices",
			    own_option(options, "--source") ? "--source" : "--from", source);
	if (source)
		settings->source = strcmp(source, "events") ? SOURCE_SLICES : SOURCE_EVENTS;
	if (window && parse_time(window, &settings->window_ns, error))
		return -1;
	settings->window_ns = rounded(settings->window_ns);
	return parse_overlap(own_option(options, "--overlap"), settings, error);
}

static int mine_and_print(const struct options *options, struct mining *mining,
			  struct error *error)
{
	if (mining->settings.source == SOURCE_EVENTS && !mining->capture->trace.classes)
		return fail(error, STATUS_INPUT, "%s has no single events; record with --events",
			    options->file ?: "a live sample");
	if (mining_finish(mining, error))
		return -1;
	if (options->json)
		print_mining_json(stdout, mining, own_option(options, "--all"));
	else
		print_mining_text(stdout, mining, own_option(options, "--all"));
	return 0;
}

static int mine_capture(const struct options *options, struct support support, struct error *error)
{
	struct mine_settings settings = { .window_ns = MINE_WINDOW_NS, .support = support };
	struct capture *capture;
	struct mining *mining;
	int result;

	if (parse_settings(options, &settings, error))
		return -1;
	capture = capture_new();
	mining = mining_new(capture, settings);
	result = read_events_or_input(capture, options, error) ?:
		 mine_and_print(options, mining, error);
	mining_free(mining);
	capture_free(capture);
	return result;
}

static int read_transactions(const char *path, struct transactions *transactions,
			     struct error *error)
{
	FILE *file = fopen(path, "re");
	int result;

	if (!file)
		return fail_errno(error, "open", path);
	result = transactions_read(transactions, file, path, error);
	fclose(file);
	if (!result && transactions->nr_entries == transactions->count)
		say("warning: each line of %s is one item; blanks separate items, commas do not",
		    path);
	return result;
}

static int mine_transactions(const struct options *options, struct support support,
			     struct error *error)
{
	struct transactions transactions = {};
	struct baskets baskets = {};
	int result;

	if (!options->file)
		return fail(error, STATUS_INPUT, "--transactions needs a FILE");
	if (options->duration_ns || own_option(options, "--window") ||
	    own_option(options, "--overlap") || source_option(options))
		return fail(error, STATUS_INPUT,
			    "-d, --window, --overlap and --source are for captures, not for --transactions");
	result = read_transactions(options->file, &transactions, error) ?:
		 baskets_mine(&baskets, &transactions, support, error);
	if (!result && options->json)
		print_baskets_json(stdout, &baskets, own_option(options, "--all"));
	else if (!result)
		print_baskets_text(stdout, &baskets, own_option(options, "--all"));
	baskets_free(&baskets);
	transactions_free(&transactions);
	return result;
}

static int run_mine(const struct options *options, struct error *error)
{
	struct support support = {};

	if (parse_support(own_option(options, "--support"), &support, error))
		return -1;
	if (own_option(options, "--transactions"))
		return mine_transactions(options, support, error);
	return mine_capture(options, support, error);
}

static const struct own_option own[] = {
	{ "--window", TAKES_VALUE }, { "--overlap", TAKES_VALUE }, { "--support", TAKES_VALUE },
	{ "--source", TAKES_VALUE }, { "--from", TAKES_VALUE }, { "--all", TAKES_NOTHING },
	{ "--transactions", TAKES_NOTHING }, {}
};

const struct command mine_command = {
	.name = "mine",
	.accepts = "hjd",
	.own = own,
	.run = run_mine,
	.help = "usage: sketch mine [FILE | -d TIME] [--window TIME] [--overlap TIME|P%]\n"
		"                   [--support N|P%] [--source KIND] [--all] [--json]\n"
		"       sketch mine FILE --transactions [--support N|P%] [--all] [--json]\n"
		"\n"
		"Find what keeps happening together in FILE, or in a sample of the live system:\n"
		"unusual patterns first, then bursts, heavy hitters and the background.\n"
		"\n"
		"  --window TIME         events this close are together; default 100ms\n"
		"  --overlap TIME|P%     how much of a window the next one shares; default none\n"
		"  --support N|P%        the least windows for a pattern; default: down to 2%\n"
		"  --source KIND         count events or slices; default: events, if most were recorded\n"
		"  --all                 list everything, not just the best\n"
		"  --transactions        FILE is text, a set of items on each line; support 10%\n"
		"  --json                for programs\n"
		"  -d, --duration TIME   sample for this long, like 50ms, 1.5s or 2m; default 3s\n"
		"\n"
		"Example: sketch mine desktop.sketch --window 50ms --overlap 50%\n",
};
