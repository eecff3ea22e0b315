/* SPDX-License-Identifier: GPL-2.0 */
/* The subcommands, and what they share. */
#ifndef SKETCH_CMD_CMD_H
#define SKETCH_CMD_CMD_H

#include "analysis/report.h"

#define SKETCH_VERSION	"0.1.0"

struct options {
	const char *file;
	const char *output, *format;
	char **command;		/* what followed "--" for record, or NULL */
	__u64 duration_ns, every_ns;	/* 0 if not given */
	struct query query;
	bool json, help;
};

struct command {
	const char *name;
	const char *accepts;	/* the letters of its options; see options.c */
	bool runs_command;
	const char *help;
	int (*run)(const struct options *options, struct error *error);
};

extern const struct command record_command, show_command, export_command;

int parse_options(const struct command *command, int argc, char **argv, struct options *options,
		  struct error *error);

/* A line on standard error. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Warn if the capture is incomplete, and make the report. Fails if an id is not in it. */
int make_report(struct report *report, const struct capture *capture, struct query query,
		const char *name, struct error *error);

#endif
