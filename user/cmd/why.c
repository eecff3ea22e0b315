// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"
#include "output/why.h"

static int diagnose(const struct options *options, struct diagnosis *diagnosis,
		    struct capture *capture, struct error *error)
{
	if (read_input(capture, options, error))
		return -1;
	diagnosis_finish(diagnosis);
	if (has_focus(&diagnosis->evidence) && !diagnosis->saw_focus)
		return fail(error, STATUS_INPUT,
			    "no thread that matches --pid, --comm and --cgroup ran or was held up in %s",
			    options->file ?: "the sample");
	if (options->json)
		print_why_json(stdout, diagnosis);
	else
		print_why_text(stdout, diagnosis);
	return 0;
}

static int run_why(const struct options *options, struct error *error)
{
	struct focus focus = { options->comm, options->cgroup, options->pid };
	struct diagnosis *diagnosis;
	struct capture *capture;
	int result;

	capture = capture_new();
	diagnosis = diagnosis_new(capture, focus);
	result = diagnose(options, diagnosis, capture, error);
	diagnosis_free(diagnosis);
	capture_free(capture);
	return result;
}

const struct command why_command = {
	.name = "why",
	.accepts = "hjdPNG",
	.run = run_why,
	.help = "usage: sketch why [FILE | -d TIME] [--json] [--pid N] [--comm NAME] [--cgroup PATH]\n"
		"\n"
		"Name the causes of lost time in FILE, or in a sample of the live system, worst first.\n"
		"\n"
		"  --pid N               only the slowness of this process or thread is in question\n"
		"  --comm NAME           ... of this tier or program\n"
		"  --cgroup PATH         ... of this cgroup and those below it\n"
		"  --json                for programs\n"
		"  -d, --duration TIME   sample for this long, like 50ms, 1.5s or 2m; default 3s\n",
};
