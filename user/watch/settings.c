// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "watch/watch.h"

#define DIGITS		"0123456789"
#define LEAST_MEMORY	(512ULL << 10)
#define USUAL_MEMORY	(64ULL << 20)
#define MOST_MEMORY	(1ULL << 30)
#define MOST_DISK	(1ULL << 40)
#define LEAST_EVERY_NS	(100 * MSEC)

static int read_time(const struct options *options, const char *name, __u64 *ns,
		     struct error *error)
{
	const char *text = own_option(options, name);

	return text ? parse_time(text, ns, error) : 0;
}

static int read_size(const struct options *options, const char *name, __u64 least, __u64 most,
		     __u64 *bytes, struct error *error)
{
	const char *text = own_option(options, name), *units = "KMG", *unit;
	size_t digits;

	if (!text)
		return 0;
	digits = strspn(text, DIGITS);
	unit = strlen(text) == digits + 1 ? strchr(units, text[digits]) : NULL;
	*bytes = unit && digits < 10 ? strtoull(text, NULL, 10) << 10 * (unit - units + 1) : 0;
	if (*bytes >= least && *bytes <= most)
		return 0;
	return fail(error, STATUS_INPUT,
		    "bad %s '%s': give a whole number and K, M or G, from %lluK to %lluG", name, text,
		    least >> 10, most >> 30);
}

static int read_sizes(const struct options *options, struct watch_settings *settings,
		      struct error *error)
{
	if (read_size(options, "--disk", 2 * LEAST_MEMORY, MOST_DISK, &settings->disk_bytes, error))
		return -1;
	settings->memory_bytes = min(USUAL_MEMORY, settings->disk_bytes / 2);
	if (read_size(options, "--memory", LEAST_MEMORY, MOST_MEMORY, &settings->memory_bytes, error))
		return -1;
	if (settings->memory_bytes > settings->disk_bytes / 2)
		return fail(error, STATUS_INPUT, "--disk must be twice --memory, to hold two captures");
	return 0;
}

/* No more than the module takes. */
static int read_budget(const char *text, double *percent, struct error *error)
{
	size_t whole = strspn(text, DIGITS);
	size_t decimals = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;

	*percent = strtod(text, NULL);
	if (whole && whole <= 3 && decimals <= 2 && !text[whole + (decimals ? decimals + 1 : 0)] &&
	    *percent <= 100)
		return 0;
	return fail(error, STATUS_INPUT,
		    "bad --budget '%s': give a percentage from 0.01 to 100, or 0 for none", text);
}

static int read_kinds(const char *text, unsigned int *kinds, struct error *error)
{
	*kinds = 0;
	if (!strcmp(text, "none"))
		return 0;
	for (const char *word = text; word;) {
		size_t length = strcspn(word, ",");
		enum trigger_kind kind = TRIGGER_LATENCY;

		while (kind < TRIGGER_KINDS && (strlen(trigger_name(kind)) != length ||
						strncmp(trigger_name(kind), word, length)))
			kind++;
		if (kind == TRIGGER_KINDS)
			return fail(error, STATUS_INPUT,
				    "bad --on '%s': give some of latency,finding,burst,pattern; or none",
				    text);
		*kinds |= 1U << kind;
		word = word[length] ? word + length + 1 : NULL;
	}
	return 0;
}

static int read_limit(const char *text, struct latency_limit *limit, struct error *error)
{
	const char *sign = strrchr(text, '=');

	if (sign == text || (sign && (size_t)(sign - text) >= sizeof(limit->path.text)))
		return fail(error, STATUS_INPUT, "bad --limit '%s': give one like 'nginx>app=50ms'",
			    text);
	limit->path = strf("%.*s", sign ? (int)(sign - text) : 0, text);
	return parse_time(sign ? sign + 1 : text, &limit->ns, error);
}

static int read_triggers(const struct options *options, struct trigger_settings *triggers,
			 struct error *error)
{
	const char *kinds = own_option(options, "--on");

	_Static_assert(MAX_CONDITIONS <= MAX_LATENCY_LIMITS, "each --limit needs a place");
	*triggers = (struct trigger_settings){ .kinds = ~0U, .gap_ns = 600 * SEC };
	if (kinds && read_kinds(kinds, &triggers->kinds, error))
		return -1;
	for (unsigned int i = 0; i < options->nr_conditions; i++)
		if (read_limit(options->conditions[i], &triggers->limits[triggers->nr_limits++], error))
			return -1;
	if (triggers->nr_limits && !(triggers->kinds & 1U << TRIGGER_LATENCY))
		return fail(error, STATUS_INPUT, "--limit does nothing unless --on has latency");
	return read_time(options, "--gap", &triggers->gap_ns, error);
}

int read_watch_settings(const struct options *options, struct watch_settings *settings,
			struct error *error)
{
	const char *budget = own_option(options, "--budget");

	*settings = (struct watch_settings){
		.folder = own_option(options, "--dir") ?: WATCH_FOLDER,
		.textfile = own_option(options, "--textfile"),
		.budget = -1,
		.duration_ns = options->duration_ns,
		.every_ns = options->every_ns ?: 10 * SEC,
		.keep_ns = 60 * SEC,
		.disk_bytes = 1ULL << 30,
	};
	if (options->file)
		return fail(error, STATUS_INPUT, "unexpected '%s'; see 'sketch watch --help'",
			    options->file);
	if (!settings->folder[0] || (settings->textfile && !settings->textfile[0]))
		return fail(error, STATUS_INPUT, "--dir and --textfile need a path");
	if (settings->every_ns < LEAST_EVERY_NS)
		return fail(error, STATUS_INPUT, "--every must be 100ms or more");
	if (budget && read_budget(budget, &settings->budget, error))
		return -1;
	return parse_number("--labels", own_option(options, "--labels") ?: "40", 1,
			    METRICS_MAX_PLACES, &settings->labels, error) ?:
	       read_time(options, "--keep", &settings->keep_ns, error) ?:
	       read_sizes(options, settings, error) ?:
	       read_triggers(options, &settings->triggers, error);
}
