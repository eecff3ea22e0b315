/* SPDX-License-Identifier: GPL-2.0 */
/* Filling a model from a file or from the live system, and the options that choose what. */
#ifndef SKETCH_MODEL_INPUT_H
#define SKETCH_MODEL_INPUT_H

#include "lib/options.h"
#include "model/model.h"

#define SAMPLE_NS	(3 * SEC)

struct input {
	struct files files;	/* none for the live system */
	__u64 duration_ns;	/* 0 if it was not given */
	struct focus focus;
	bool uses_labels;	/* for the capture */
};

#define OPTION_DURATION(input) \
	OPTION_TIME("--duration", &(input)->duration_ns, \
		    "sample for this long, like 50ms, 1.5s or 2m; default 3s", .letter = 'd')
/* @help says what the first of the three does. */
#define OPTION_PID(input, help)	OPTION("--pid", "N", option_pid, &(input)->focus, help)
#define OPTION_COMM(input, help)	OPTION_TEXT("--comm", "NAME", &(input)->focus.comm, help)
#define OPTION_CGROUP(input) \
	OPTION("--cgroup", "PATH", option_cgroup, &(input)->focus, "... this cgroup and those below it")
#define OPTIONS_FOCUS(input, help) \
	OPTION_PID(input, help), OPTION_COMM(input, "... this tier or program"), OPTION_CGROUP(input)
#define OPTION_SHAPE(id, help)	OPTION_ID("--shape", id, ~0U, help)
/* Both count from the start of the capture. Start with WHOLE_CAPTURE, and call check_window(). */
#define OPTIONS_WINDOW(window, help) \
	OPTION_TIME_OR_ZERO("--from", &(window)->from_ns, help), \
	OPTION_TIME_OR_ZERO("--to", &(window)->until_ns, "... and end then")
#define WHOLE_CAPTURE	{ 0, ~0ULL }

int option_pid(const struct option *option, const char *text, struct error *error);
int option_cgroup(const struct option *option, const char *text, struct error *error);
int check_window(const struct window *window, struct error *error);

/* NULL for the live system. */
static inline const char *input_file(const struct input *input)
{
	return input->files.names[0];
}

/* A model of a new capture. input_free() frees both. */
struct model *input_model(const struct input *input);
void input_free(struct model *model);

/*
 * Read the file, or sample the live system, warn if that is incomplete, and finish the model. If
 * nothing was traced it succeeds, so that the output can say so, but leaves a failure in @error for
 * the exit status. A capture whose visitor is NULL keeps its records.
 */
int read_input(struct model *model, const struct input *input, struct error *error);
/* The same, but the single events of a module that was stopped count as data. */
int read_events_or_input(struct model *model, const struct input *input, struct error *error);
/* The same, with no check for data. */
int read_any_input(struct model *model, const struct input *input, struct error *error);

/* Returns 1 if it was interrupted. */
int sample_live(struct capture *capture, __u64 ns, int signals, struct error *error);

/* In these, @name is NULL for the live system. */
void warn_if_incomplete(const struct capture *capture, const char *name);
void fail_if_empty(const struct capture *capture, const char *name, struct error *error);
/* For an output that has no place to name the module's filter. */
void say_filter(const struct capture *capture);
/* The error for a focus that matched nothing. */
int fail_no_thread(const struct input *input, struct error *error);

#endif
