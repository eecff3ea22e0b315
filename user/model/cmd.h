/* SPDX-License-Identifier: GPL-2.0 */
/* The subcommands, and what they share. */
#ifndef SKETCH_MODEL_CMD_H
#define SKETCH_MODEL_CMD_H

#include "lib/util.h"
#include "model/focus.h"
#include "show/report.h"

#define SAMPLE_NS	(3 * SEC)
#define MAX_CONDITIONS	16
#define MAX_RUNS	1000
#define MAX_OWN_OPTIONS	64

/* The files before --vs, or those after it. */
struct side {
	const char *files[MAX_RUNS];
	unsigned int count;
};

enum takes { TAKES_NOTHING, TAKES_VALUE, TAKES_JOINED_VALUE /* or none: --events[=X] */ };

/* An option of one command alone, which that command makes sense of. */
struct own_option {
	const char *name;
	enum takes takes;
};

struct options {
	const char *file;	/* the first */
	struct side sides[2];	/* every file, if the command takes many or accepts --vs */
	bool has_vs;
	const char *output, *format;
	char **command;		/* what followed "--" for record, or NULL */
	__u64 duration_ns, every_ns;	/* 0 if not given */
	struct query query;
	const char *conditions[MAX_CONDITIONS];	/* each --where or --limit, as typed */
	unsigned int nr_conditions;
	struct focus focus;
	bool json, help;
	struct {
		const char *name, *value;
	} own[MAX_OWN_OPTIONS];	/* as typed */
	unsigned int nr_own;
};

struct command {
	const char *name;
	const char *accepts;	/* the letters of its options; see options.c */
	const struct own_option *own;	/* ended by an empty one; may be NULL */
	bool runs_command, many_files;
	const char *help;
	int (*run)(const struct options *options, struct error *error);
};

extern const struct command why_command, show_command, clusters_command, use_command, flame_command,
	report_command, record_command, watch_command, import_command, export_command,
	events_command, stats_command, mine_command, sched_command, diff_command;

/* The formats of export. */
int export_chrome(const struct options *options, struct error *error);
int export_folded(const struct options *options, struct error *error);
int export_jsonl(const struct options *options, struct error *error);
int export_prometheus(const struct options *options, struct error *error);

int parse_options(const struct command *command, int argc, char **argv, struct options *options,
		  struct error *error);

/* The last value given to one of the command's own options: "" if it had none, NULL if absent. */
const char *own_option(const struct options *options, const char *name);

/* A whole number from @least to @most, as the value of the option @name. */
int parse_number(const char *name, const char *text, __u64 least, __u64 most, __u64 *number,
		 struct error *error);
int parse_time(const char *text, __u64 *ns, struct error *error);
int parse_time_or_zero(const char *text, __u64 *ns, struct error *error);

/* A line on standard error. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Say on standard error how to get the module loaded. */
void advise(void);

/*
 * Read FILE, or sample the live system for -d, and warn if that is incomplete. If nothing was
 * traced it succeeds, so that the output can say so, but leaves a failure in @error for the exit.
 */
int read_input(struct capture *capture, const struct options *options, struct error *error);

/* The same, for a command that has more to go by than what the module traced. */
int read_any_input(struct capture *capture, const struct options *options, struct error *error);
int read_events_or_input(struct capture *capture, const struct options *options, struct error *error);
void fail_if_empty(const struct capture *capture, const char *name, struct error *error);

/* Measure every file on either side of --vs. */
struct runs;
int read_runs(struct runs *runs, const struct options *options, struct error *error);

/* Returns 1 if it was interrupted. */
int sample_live(struct capture *capture, __u64 ns, int signals, struct error *error);

/* @name is NULL for the live system. */
void warn_if_incomplete(const struct capture *capture, const char *name);

/* For an output that has no place to name the module's filter. */
void say_filter(const struct capture *capture);

/* Once, if there is a budget. */
void say_budget_is_held(void);

/* On a terminal, and only once the work has proved slow. */
void show_progress(const char *what, unsigned int percent);
void end_progress(void);

/* The error for --pid, --comm and --cgroup that matched nothing. */
int fail_no_thread(const struct options *options, struct error *error);

#endif
