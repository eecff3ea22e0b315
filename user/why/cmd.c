// SPDX-License-Identifier: GPL-2.0
#include "hosts/output.h"
#include "why/cmd_hosts.h"
#include "why/output.h"

static struct diagnosis *diagnose(const struct options *options, struct capture *capture,
				  struct error *error)
{
	struct diagnosis *diagnosis;

	if (has_many_hosts(options))
		return diagnose_hosts(capture, options, error);
	diagnosis = diagnosis_new(capture, options->focus);
	if (read_input(capture, options, error)) {
		diagnosis_free(diagnosis);
		return NULL;
	}
	diagnosis_finish(diagnosis);
	return diagnosis;
}

static int present(const struct options *options, const struct diagnosis *diagnosis,
		   struct error *error)
{
	if (has_focus(&diagnosis->evidence) && !diagnosis->saw_focus && !diagnosis->no_data) {
		say_filter(diagnosis->evidence.capture);
		return fail_no_thread(options, error);
	}
	if (options->json) {
		print_why_json(stdout, diagnosis);
	} else {
		print_why_text(stdout, diagnosis);
		print_hosts(stdout, diagnosis->evidence.capture);
	}
	return 0;
}

static int run_why(const struct options *options, struct error *error)
{
	struct capture *capture = capture_new();
	struct diagnosis *diagnosis = diagnose(options, capture, error);
	int result = -1;

	if (diagnosis) {
		result = present(options, diagnosis, error);
		diagnosis_free(diagnosis);
	}
	capture_free(capture);
	return result;
}

const struct command why_command = {
	.name = "why",
	.accepts = "hjdPNG",
	.many_files = true,
	.run = run_why,
	.help = "usage: sketch why [FILE... | -d TIME] [--json] [--pid N] [--comm NAME] [--cgroup PATH]\n"
		"\n"
		"Name the causes of lost time in FILE, or in a sample of the live system, worst first.\n"
		"Captures from several hosts are joined, and a slow link between them is named too.\n"
		"\n"
		"  --pid N               only the slowness of this process or thread is in question\n"
		"  --comm NAME           ... of this tier or program\n"
		"  --cgroup PATH         ... of this cgroup and those below it\n"
		"  --json                for programs\n"
		"  -d, --duration TIME   sample for this long, like 50ms, 1.5s or 2m; default 3s\n"
		"\n"
		"Example: sketch why -d 10s --cgroup /system.slice/nginx.service\n",
};
