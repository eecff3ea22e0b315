// SPDX-License-Identifier: GPL-2.0
#include "hosts/hosts.h"
#include "why/why.h"

static struct input input;
static bool json;

static struct option options[] = {
	OPTIONS_FOCUS(&input, "only the slowness of this process or thread is in question"),
	OPTION_JSON(&json),
	OPTION_DURATION(&input),
	{}
};

static int present(const struct diagnosis *diagnosis, struct error *error)
{
	if (focus_is_set(&input.focus) && !diagnosis->saw_focus && !diagnosis->no_data) {
		say_filter(diagnosis->evidence.capture);
		return fail_no_thread(&input, error);
	}
	if (json) {
		print_json(stdout, why_json(diagnosis), false);
	} else {
		print_why_text(stdout, diagnosis);
		print_hosts(stdout, diagnosis->evidence.capture);
	}
	return 0;
}

static int run_why(struct error *error)
{
	struct model *model = input_model(&input);
	struct diagnosis *diagnosis = diagnosis_new(model);
	int result = diagnose_input(diagnosis, &input, error) ?: present(diagnosis, error);

	diagnosis_free(diagnosis);
	input_free(model);
	return result;
}

const struct command why_command = {
	.name = "why",
	.summary = "name the causes of lost time, with evidence",
	.usage = "[FILE... | -d TIME] [OPTION...]",
	.about = "Say where the time of requests went, in FILE or in a sample of the live system,\n"
		 "and name the causes of lost time, worst first.\n"
		 "Captures from several hosts are joined, and a slow link between them is named too.",
	.example = "why -d 10s --cgroup /system.slice/nginx.service",
	.options = options,
	.files = &input.files,
	.many_files = true,
	.run = run_why,
};
