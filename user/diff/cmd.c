// SPDX-License-Identifier: GPL-2.0
#include "diff/diff.h"

static struct input own_input;
static bool json;

static struct option options[] = {
	OPTION_VS(&own_input.files, "divides the runs A from the runs B"),
	OPTION_COMM(&own_input, "only this tier or program, and the shapes that pass through it"),
	OPTION_CGROUP(&own_input),
	OPTION_JSON(&json),
	{}
};

static int read_run(struct runs *runs, const struct input *input, unsigned int index,
		    struct error *error)
{
	const char *file = input->files.names[index];
	struct model *model = input_model(input);
	struct measure *measure = measure_new(model);
	int result = capture_load(model->capture, file, error);

	if (!result) {
		model_finish(model);
		measure_finish(measure, runs, index < input->files.before_vs ? SIDE_A : SIDE_B,
			       file);
	}
	say_filter(model->capture);
	measure_free(measure);
	input_free(model);
	return result;
}

int read_runs(struct runs *runs, const struct input *input, struct error *error)
{
	for (unsigned int i = 0; i < input->files.count; i++)
		if (read_run(runs, input, i, error))
			return -1;
	if (focus_is_set(&input->focus) && !runs->subjects[SUBJECT_TIER].count &&
	    !runs->subjects[SUBJECT_SHAPE].count)
		return fail_no_thread(input, error);
	return 0;
}

static void present(const struct runs *runs, struct error *error)
{
	struct diff diff;

	diff_runs(&diff, runs);
	if (json)
		print_json(stdout, diff_json(&diff), false);
	else
		print_diff_text(stdout, &diff);
	if (diff.verdict == VERDICT_WORSE || diff.verdict == VERDICT_MIXED)
		bad_verdict(error);
	diff_free(&diff);
}

static int run_diff(struct error *error)
{
	const struct files *files = &own_input.files;
	struct runs runs = {};
	int result;

	if (!files->before_vs || files->before_vs == files->count)
		return fail(error, STATUS_INPUT,
			    "diff needs captures before and after --vs; see 'sketch diff --help'");
	result = read_runs(&runs, &own_input, error);
	if (!result)
		present(&runs, error);
	runs_free(&runs);
	return result;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "compare two sets of runs",
	.usage = "A... --vs B... [OPTION...]",
	.about = "Say whether the runs B are the same as the runs A, better, worse or mixed, and what\n"
		 "moved. Each file is one run; ten on a side is a good start. The exit status is 1 for\n"
		 "worse or mixed, and 0 for same, better or undecided.",
	.example = "diff before/*.sketch --vs after/*.sketch",
	.options = options,
	.files = &own_input.files,
	.many_files = true,
	.run = run_diff,
};
