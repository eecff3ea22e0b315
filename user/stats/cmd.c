// SPDX-License-Identifier: GPL-2.0
#include "model/input.h"
#include "stats/stats.h"

static struct input input;
static bool all, json;

static struct option options[] = {
	OPTION_PID(&input, "count only this process or thread"),
	OPTION_COMM(&input, "... this thread, tier or program"),
	OPTION_CGROUP(&input),
	OPTION_FLAG("--all", &all, "every row, and not only the first few of each table"),
	OPTION_JSON(&json),
	OPTION_DURATION(&input),
	{}
};

static int present(struct stats *stats, struct error *error)
{
	stats_finish(stats);
	if (focus_is_set(&input.focus) && !stats->total.threads)
		return fail_no_thread(&input, error);
	if (json)
		print_json(stdout, stats_json(stats), false);
	else
		print_stats_text(stdout, stats, all);
	return 0;
}

static int run_stats(struct error *error)
{
	struct model *model = input_model(&input);
	struct stats *stats = stats_new(model);
	int result = read_events_or_input(model, &input, error) ?: present(stats, error);

	stats_free(stats);
	input_free(model);
	return result;
}

const struct command stats_command = {
	.name = "stats",
	.summary = "time and system calls, by process and in all",
	.usage = "[FILE | -d TIME] [OPTION...]",
	.about = "Say who causes the load, what it is and how it changes: time on the CPUs, waits by cause\n"
		 "and system calls. User, kernel and call times need a FILE from 'sketch record --events'.",
	.example = "stats run.sketch --comm nginx",
	.options = options,
	.files = &input.files,
	.run = run_stats,
};
