// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/text.h"
#include "lib/util.h"
#include "model/cmd.h"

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

static bool read_time(const char *text, __u64 *ns)
{
	return read_duration(text, strlen(text), ns) && *ns <= MAX_TIME_NS;
}

int parse_time(const char *text, __u64 *ns, struct error *error)
{
	if (read_time(text, ns) && *ns)
		return 0;
	return fail(error, STATUS_INPUT,
		    "bad time '%s': give one above zero and within a year, like 50ms, 1.5s or 2m",
		    text);
}

int parse_time_or_zero(const char *text, __u64 *ns, struct error *error)
{
	if (read_time(text, ns))
		return 0;
	return fail(error, STATUS_INPUT,
		    "bad time '%s': give one within a year, like 0, 50ms, 1.5s or 2m", text);
}

static bool read_number(const char *text, __u64 least, __u64 most, __u64 *number)
{
	errno = 0;
	*number = strtoull(text, NULL, 10);
	return text[0] && !text[strspn(text, DIGITS)] && !errno && *number >= least &&
	       *number <= most;
}

int parse_number(const char *name, const char *text, __u64 least, __u64 most, __u64 *number,
		 struct error *error)
{
	if (read_number(text, least, most, number))
		return 0;
	return fail(error, STATUS_INPUT, "bad %s '%s': give a whole number from %llu to %llu", name,
		    text, least, most);
}

static int parse_id(const char *text, __u64 most, __u64 *id, struct error *error)
{
	if (!read_number(text, 0, most, id))
		return fail(error, STATUS_INPUT, "bad id '%s': give one that 'sketch show' printed",
			    text);
	return 0;
}

static int parse_pid(const char *text, __u32 *pid, struct error *error)
{
	__u64 value;

	if (!read_number(text, 1, INT_MAX, &value))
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
		return parse_pid(value, &options->focus.pid, error);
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
		options->focus.comm = value;
		break;
	case 'G':
		if (value[0] != '/')
			return fail(error, STATUS_INPUT,
				    "bad cgroup '%s': give its path as /proc/PID/cgroup shows it, from '/'",
				    value);
		options->focus.cgroup = value;
		break;
	case 'o':
		if (!value[0])
			return fail(error, STATUS_INPUT, "-o needs the name of a file");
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

/* Sets @value if it is joined to the option, as in --shape=3. */
static bool names(const char *word, const char *name, const char **value)
{
	size_t length = strlen(name);

	if (strncmp(word, name, length) || (word[length] && word[length] != '='))
		return false;
	*value = word[length] ? word + length + 1 : NULL;
	return true;
}

static const struct option *find_option(const struct command *command, const char *word,
					const char **value)
{
	for (const struct option *option = known; option->letter; option++) {
		if (!strchr(command->accepts, option->letter))
			continue;
		if (names(word, option->name, value))
			return option;
		if (option->short_name && !strncmp(word, option->short_name, 2)) {
			*value = word[2] ? word + 2 : NULL;
			return option;
		}
	}
	return NULL;
}

static const struct own_option *find_own(const struct command *command, const char *word,
					 const char **value)
{
	for (const struct own_option *own = command->own; own && own->name; own++)
		if (names(word, own->name, value))
			return own;
	return NULL;
}

static int keep_own(struct options *options, const char *name, const char *value,
		    struct error *error)
{
	if (options->nr_own == MAX_OWN_OPTIONS)
		return fail(error, STATUS_INPUT, "give at most %d options", MAX_OWN_OPTIONS);
	options->own[options->nr_own].name = name;
	options->own[options->nr_own++].value = value;
	return 0;
}

const char *own_option(const struct options *options, const char *name)
{
	for (unsigned int i = options->nr_own; i--;)
		if (!strcmp(options->own[i].name, name))
			return options->own[i].value;
	return NULL;
}

/* Returns how many words the option took, or -1. */
static int parse_option(const struct command *command, char **words, struct options *options,
			struct error *error)
{
	const char *joined = NULL, *value;
	const struct own_option *own = find_own(command, words[0], &joined);
	const struct option *option = own ? NULL : find_option(command, words[0], &joined);
	enum takes takes = own ? own->takes : option && option->has_value ? TAKES_VALUE :
									    TAKES_NOTHING;
	bool takes_next = takes == TAKES_VALUE && !joined;

	if (!own && !option)
		return fail(error, STATUS_INPUT, "unknown option '%s'; see 'sketch %s --help'",
			    words[0], command->name);
	if (joined && takes == TAKES_NOTHING)
		return fail(error, STATUS_INPUT, "%s takes no value", own ? own->name : option->name);
	value = takes_next ? words[1] : joined ?: "";
	if (!value)
		return fail(error, STATUS_INPUT, "%s needs a value", words[0]);
	if (own ? keep_own(options, own->name, value, error) :
		  apply(options, option->letter, value, error))
		return -1;
	return 1 + takes_next;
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
		} else if (command->many_files || strchr(command->accepts, 'V')) {
			if (add_run(&options->sides[options->has_vs], argv[i], error))
				return -1;
			options->file = options->file ?: argv[i];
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
