// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "cmd/cmd.h"

#define DIGITS		"0123456789"
#define MAX_TIME_NS	(365 * 24 * 3600 * SEC)

/* getopt_long() is not used, because it accepts abbreviations that later options would break. */
static const struct option {
	char letter;
	const char *name, *short_name;
	bool has_value;
} known[] = {
	{ 'h', "--help", "-h", false },	   { 'o', "--output", "-o", true },
	{ 'd', "--duration", "-d", true }, { 'j', "--json", NULL, false },
	{ 'k', "--sketch", NULL, true },   { 'p', "--shape", NULL, true },
	{ 's', "--slowest", NULL, false }, { 'e', "--every", NULL, true },
	{ 'f', "--format", NULL, true },   { 'w', "--where", NULL, true },
	{ 'P', "--pid", NULL, true },	   { 'N', "--comm", NULL, true },
	{ 'G', "--cgroup", NULL, true },   { 'l', "--limit", NULL, true },
	{ 'V', "--vs", NULL, false },	   {}
};

int parse_time(const char *text, __u64 *ns, struct error *error)
{
	static const struct unit {
		const char *name;
		__u64 ns;
	} units[] = {
		{ "us", 1000 },	   { "ms", MSEC },	{ "s", SEC }, { "", SEC },
		{ "m", 60 * SEC }, { "h", 3600 * SEC }, {}
	};
	char *end;
	double number = strtod(text, &end);

	for (const struct unit *unit = units; unit->name; unit++) {
		double value = number * unit->ns;

		if (end == text + strspn(text, DIGITS ".") && !strcmp(end, unit->name) &&
		    value >= 1 && value <= MAX_TIME_NS) {
			*ns = value;
			return 0;
		}
	}
	return fail(error, STATUS_INPUT,
		    "bad time '%s': give one above zero and within a year, like 50ms, 1.5s or 2m",
		    text);
}

static int parse_id(const char *text, __u64 most, __u64 *id, struct error *error)
{
	errno = 0;
	*id = strtoull(text, NULL, 10);
	if (!text[0] || text[strspn(text, DIGITS)] || errno || *id > most)
		return fail(error, STATUS_INPUT, "bad id '%s': give one that 'sketch show' printed",
			    text);
	return 0;
}

static int parse_pid(const char *text, __u32 *pid, struct error *error)
{
	unsigned long long value = strtoull(text, NULL, 10);

	if (text[strspn(text, DIGITS)] || !value || value > INT_MAX)
		return fail(error, STATUS_INPUT, "bad pid '%s': give a number above zero", text);
	*pid = value;
	return 0;
}

static int set_subject(struct query *query, enum subject subject, struct error *error)
{
	if (query->subject != SUBJECT_SHAPES && query->subject != subject)
		return fail(error, STATUS_INPUT, "give --sketch or --slowest, not both");
	query->subject = subject;
	return 0;
}

static int apply(struct options *options, char letter, const char *value, struct error *error)
{
	switch (letter) {
	case 'd':
		return parse_time(value, &options->duration_ns, error);
	case 'e':
		return parse_time(value, &options->every_ns, error);
	case 'p':
		return parse_id(value, (__u32)-1, &options->query.shape, error);
	case 'k':
		return set_subject(&options->query, SUBJECT_SKETCH, error) ?:
		       parse_id(value, ~0ULL, &options->query.sketch, error);
	case 's':
		return set_subject(&options->query, SUBJECT_SLOWEST, error);
	case 'P':
		return parse_pid(value, &options->pid, error);
	case 'w':
	case 'l':
		if (options->nr_conditions == MAX_CONDITIONS)
			return fail(error, STATUS_INPUT, "give %s at most %d times",
				    letter == 'w' ? "--where" : "--limit", MAX_CONDITIONS);
		options->conditions[options->nr_conditions++] = value;
		break;
	case 'V':
		if (options->has_vs)
			return fail(error, STATUS_INPUT, "give --vs once");
		options->has_vs = true;
		break;
	case 'N':
		options->comm = value;
		break;
	case 'G':
		if (value[0] != '/')
			return fail(error, STATUS_INPUT,
				    "bad cgroup '%s': give its path as /proc/PID/cgroup shows it, from '/'",
				    value);
		options->cgroup = value;
		break;
	case 'o':
		options->output = value;
		break;
	case 'f':
		options->format = value;
		break;
	case 'j':
		options->json = true;
		break;
	default:
		options->help = true;
	}
	return 0;
}

/* Sets @value if it is joined to the option, as in --shape=3 or -d5s. */
static const struct option *find_option(const struct command *command, const char *word,
					const char **value)
{
	for (const struct option *option = known; option->letter; option++) {
		size_t length = strlen(option->name);

		if (!strchr(command->accepts, option->letter))
			continue;
		if (!strncmp(word, option->name, length) &&
		    (!word[length] || word[length] == '=')) {
			*value = word[length] ? word + length + 1 : NULL;
			return option;
		}
		if (option->short_name && !strncmp(word, option->short_name, 2)) {
			*value = word[2] ? word + 2 : NULL;
			return option;
		}
	}
	return NULL;
}

/* Returns how many words the option took, or -1. */
static int parse_option(const struct command *command, char **words, struct options *options,
			struct error *error)
{
	const char *joined = NULL, *value;
	const struct option *option = find_option(command, words[0], &joined);

	if (!option || (joined && !option->has_value))
		return fail(error, STATUS_INPUT, "unknown option '%s'; see 'sketch %s --help'",
			    words[0], command->name);
	if (!option->has_value)
		return apply(options, option->letter, "", error) ?: 1;
	value = joined ?: words[1];
	if (!value)
		return fail(error, STATUS_INPUT, "%s needs a value", words[0]);
	return apply(options, option->letter, value, error) ?: joined ? 1 : 2;
}

static int add_run(struct side *side, const char *file, struct error *error)
{
	if (side->count == MAX_RUNS)
		return fail(error, STATUS_INPUT, "give at most %d files on a side", MAX_RUNS);
	side->files[side->count++] = file;
	return 0;
}

int parse_options(const struct command *command, int argc, char **argv, struct options *options,
		  struct error *error)
{
	bool more_options = true;

	*options = (struct options){ .query.shape = ANY_SHAPE };
	for (int i = 1, taken; i < argc; i += taken) {
		taken = 1;
		if (more_options && !strcmp(argv[i], "--")) {
			more_options = false;
		} else if (more_options && argv[i][0] == '-') {
			taken = parse_option(command, argv + i, options, error);
			if (taken < 0)
				return -1;
		} else if (command->runs_command && !more_options) {
			options->command = argv + i;
			break;
		} else if (strchr(command->accepts, 'V')) {
			if (add_run(&options->sides[options->has_vs], argv[i], error))
				return -1;
		} else if (command->runs_command || options->file) {
			return fail(error, STATUS_INPUT, "unexpected '%s'; see 'sketch %s --help'",
				    argv[i], command->name);
		} else {
			options->file = argv[i];
		}
	}
	if (options->query.subject == SUBJECT_SKETCH && options->query.shape != ANY_SHAPE)
		return fail(error, STATUS_INPUT, "give --sketch or --shape, not both");
	return 0;
}
