// SPDX-License-Identifier: GPL-2.0
#include "capture/capture.h"
#include "diff/measure.h"
#include "diff/output.h"
#include "model/cmd.h"

static int read_run(struct runs *runs, unsigned int side, const char *file, struct focus focus,
		    struct error *error)
{
	struct capture *capture = capture_new();
	struct measure *measure = measure_new(capture, focus);
	int result = capture_load(capture, file, error);

	if (!result)
		measure_finish(measure, runs, side, file);
	say_filter(capture);
	measure_free(measure);
	capture_free(capture);
	return result;
}

int read_runs(struct runs *runs, const struct options *options, struct error *error)
{
	struct focus focus = options->focus;
	unsigned int done = 0, total = options->sides[SIDE_A].count + options->sides[SIDE_B].count;

	for (unsigned int side = 0; side < SIDES; side++) {
		for (unsigned int i = 0; i < options->sides[side].count; i++) {
			show_progress("reading", 100 * done++ / total);
			if (read_run(runs, side, options->sides[side].files[i], focus, error))
				return -1;
		}
	}
	if (focus_is_set(&focus) && !runs->topics[TOPIC_TIER].count && !runs->topics[TOPIC_SHAPE].count)
		return fail_no_thread(options, error);
	return 0;
}

static void report(const struct runs *runs, bool json, struct error *error)
{
	struct diff diff;

	diff_runs(&diff, runs);
	if (json)
		print_diff_json(stdout, &diff);
	else
		print_diff_text(stdout, &diff);
	if (diff.verdict == VERDICT_WORSE || diff.verdict == VERDICT_MIXED)
		bad_verdict(error);
	diff_free(&diff);
}

static int run_diff(const struct options *options, struct error *error)
{
	struct runs runs = { 0 };
	int result;

	if (!options->sides[SIDE_A].count || !options->sides[SIDE_B].count)
		return fail(error, STATUS_INPUT,
			    "diff needs captures before and after --vs; see 'sketch diff --help'");
	result = read_runs(&runs, options, error);
	end_progress();
	if (!result)
		report(&runs, options->json, error);
	runs_free(&runs);
	return result;
}

const struct command diff_command = {
	.name = "diff",
	.accepts = "hjVNG",
	.run = run_diff,
	.help = "usage: sketch diff A... --vs B... [--json] [--comm NAME] [--cgroup PATH]\n"
		"\n"
		"Say whether the runs B are the same as the runs A, better, worse or mixed, and what\n"
		"moved. Each file is one run; ten on a side is a good start. The exit status is 1 for\n"
		"worse or mixed, and 0 for same, better or undecided.\n"
		"\n"
		"  --comm NAME           only this tier or program, and the shapes that pass through it\n"
		"  --cgroup PATH         ... this cgroup and those below it\n"
		"  --json                for programs\n"
		"\n"
		"Example: sketch diff before/*.sketch --vs after/*.sketch\n",
};
