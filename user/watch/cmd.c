// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "lib/options.h"
#include "watch/watch.h"

#define LEAST_MEMORY	(512ULL << 10)
#define USUAL_MEMORY	(64ULL << 20)
#define MOST_MEMORY	(1ULL << 30)
#define MOST_DISK	(1ULL << 40)
#define LEAST_EVERY_NS	(100 * MSEC)

static struct watch_settings settings = {
	.folder = WATCH_FOLDER,
	.budget = -1,
	.every_ns = 10 * SEC,
	.keep_ns = 60 * SEC,
	.disk_bytes = 1ULL << 30,
	.labels = 40,
	.triggers = { .kinds = ~0U, .gap_ns = 600 * SEC },
};

static int option_size(const struct option *option, const char *text, struct error *error)
{
	const char *units = "KMG", *unit;
	__u64 *bytes = option->target;
	size_t digits;

	digits = strspn(text, DIGITS);
	unit = strlen(text) == digits + 1 ? strchr(units, text[digits]) : NULL;
	*bytes = unit && digits < 10 ? strtoull(text, NULL, 10) << 10 * (unit - units + 1) : 0;
	if (*bytes >= option->least && *bytes <= option->most)
		return 0;
	return fail(error, STATUS_INPUT,
		    "bad %s '%s': give a whole number and K, M or G, from %lluK to %lluG",
		    option->name, text, option->least >> 10, option->most >> 30);
}

/* Accepts only what the module does: up to 100, with two decimals. */
static int option_budget(const struct option *option, const char *text, struct error *error)
{
	double *percent = option->target;
	size_t whole = strspn(text, DIGITS);
	size_t decimals = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;

	*percent = strtod(text, NULL);
	if (whole && whole <= 3 && decimals <= 2 && !text[whole + (decimals ? decimals + 1 : 0)] &&
	    *percent <= 100)
		return 0;
	return fail(error, STATUS_INPUT,
		    "bad --budget '%s': give a percentage from 0.01 to 100, or 0 for none", text);
}

static int option_kinds(const struct option *option, const char *text, struct error *error)
{
	unsigned int *kinds = option->target;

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

static int option_limit(const struct option *option, const char *text, struct error *error)
{
	struct trigger_settings *triggers = option->target;
	struct latency_limit *limit = &triggers->limits[triggers->nr_limits];
	const char *sign = strrchr(text, '=');

	if (triggers->nr_limits++ == MAX_LATENCY_LIMITS)
		return fail(error, STATUS_INPUT, "give --limit at most %d times",
			    MAX_LATENCY_LIMITS);
	if (sign == text || (sign && (size_t)(sign - text) >= sizeof(limit->path.text)))
		return fail(error, STATUS_INPUT, "bad --limit '%s': give one like 'nginx>app=50ms'",
			    text);
	limit->path = strf("%.*s", sign ? (int)(sign - text) : 0, text);
	return parse_time(sign ? sign + 1 : text, &limit->ns, error);
}

static struct option options[] = {
	OPTION_TEXT("--dir", "FOLDER", &settings.folder, "where to save; default " WATCH_FOLDER),
	OPTION_TEXT("--textfile", "PATH", &settings.textfile,
		    "write metrics there, for Prometheus's node_exporter"),
	OPTION("--budget", "PERCENT", option_budget, &settings.budget,
	       "what the module and this may take, of the busy CPU time\n"
	       "or of one CPU, whichever is more"),
	OPTION("--on", "KINDS", option_kinds, &settings.triggers.kinds,
	       "the triggers; default latency,finding,burst,pattern; or none"),
	OPTION("--limit", "[PATH=]TIME", option_limit, &settings.triggers,
	       "a sketch is slow above this; by default, above 100ms and\n"
	       "ten times its path's p99"),
	OPTION_TIME("--gap", &settings.triggers.gap_ns,
		    "the least between two saves for one trigger; default 10m"),
	OPTION_TIME("--keep", &settings.keep_ns, "how far back a capture reaches; default 1m"),
	OPTION("--memory", "SIZE", option_size, &settings.memory_bytes,
	       "the most that this may take, compressed; default 64M",
	       .least = LEAST_MEMORY, .most = MOST_MEMORY),
	OPTION("--disk", "SIZE", option_size, &settings.disk_bytes,
	       "the most that saved captures may take; default 1G",
	       .least = 2 * LEAST_MEMORY, .most = MOST_DISK),
	OPTION_TIME("--every", &settings.every_ns, "write metrics and diagnose this often; default 10s"),
	OPTION_NUMBER("--labels", "N", &settings.labels, 1, METRICS_MAX_SHOWN,
		      "the most paths, tiers and findings in the metrics; default 40"),
	OPTION_TIME("--duration", &settings.duration_ns, "end after this long", .letter = 'd'),
	{}
};

static int run_watch(struct error *error)
{
	settings.memory_bytes = settings.memory_bytes ?: min(USUAL_MEMORY, settings.disk_bytes / 2);
	if (settings.memory_bytes > settings.disk_bytes / 2)
		return fail(error, STATUS_INPUT,
			    "--disk must be twice --memory, to hold two captures");
	if (settings.every_ns < LEAST_EVERY_NS)
		return fail(error, STATUS_INPUT, "--every must be 100ms or more");
	if (settings.triggers.nr_limits && !(settings.triggers.kinds & 1U << TRIGGER_LATENCY))
		return fail(error, STATUS_INPUT, "--limit does nothing unless --on has latency");
	return watch_serve(&settings, error);
}

const struct command watch_command = {
	.name = "watch",
	.summary = "stay on: keep metrics, and save the recent past when something goes wrong",
	.usage = "[OPTION...]",
	.about = "Keep the recent past in memory, and save it with a diagnosis when something is wrong.\n"
		 "SIGUSR1 saves it now; SIGHUP lets go of the module, so that it can be reloaded.",
	.example = "watch --budget 2 --limit 'nginx>app=250ms' --textfile sketch.prom",
	.options = options,
	.run = run_watch,
};
