// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <unistd.h>

#include "lib/json.h"
#include "lib/process.h"
#include "model/cmd.h"
#include "record/counters.h"
#include "record/live.h"
#include "use/output.h"

#define GLANCE_MS	250

static int sample_counters(struct capture *capture, __u64 ns, struct error *error)
{
	struct pollfd signals = { .fd = signals_open(error), .events = POLLIN };
	struct survey *survey;

	if (signals.fd < 0)
		return -1;
	if (isatty(STDERR_FILENO))
		say("sampling for %s", time_str(ns).text);
	survey = counters_begin(capture);
	while (monotonic_ns() < capture->first_ns + ns && !signals_interrupted(signals.fd)) {
		counters_update(capture, survey);
		poll(&signals, 1,
		     min(span(monotonic_ns(), capture->first_ns + ns) / MSEC + 1, GLANCE_MS));
	}
	counters_end(capture, survey);
	close(signals.fd);
	return 0;
}

static int gather(struct capture *capture, const struct options *options, struct error *error)
{
	int result;

	if (options->file)
		return read_any_input(capture, options, error);
	if (access(LIVE_FOLDER "/stream", R_OK))
		result = sample_counters(capture, options->duration_ns ?: SAMPLE_NS, error);
	else
		result = read_any_input(capture, options, error);
	if (!result)
		counters_add_all_descriptors(capture);
	return result;
}

static int run_use(const struct options *options, struct error *error)
{
	struct capture *capture = capture_new();
	struct use *use = use_new(capture);
	int result;

	capture->visitor = &use->visitor;
	result = gather(capture, options, error);
	if (!result) {
		use->file = options->file ?: "";
		use_finish(use);
		if (options->json)
			end_json(stdout, use_json(use), false);
		else
			print_use_text(stdout, use, own_option(options, "--all"));
	}
	use_free(use);
	capture_free(capture);
	return result;
}

const struct command use_command = {
	.name = "use",
	.accepts = "hjd",
	.own = (const struct own_option[]){ { "--all", TAKES_NOTHING }, {} },
	.run = run_use,
	.help = "usage: sketch use [FILE | -d TIME] [--all] [--json]\n"
		"\n"
		"Check the utilisation, saturation and errors of every resource, in FILE or in a sample\n"
		"of the live system. Without the module, only locks, pipes and pools are left unknown.\n"
		"\n"
		"  --all                 every row, and not only the first few of each resource\n"
		"  --json                for programs\n"
		"  -d, --duration TIME   sample for this long, like 50ms, 1.5s or 2m; default 3s\n"
		"\n"
		"Example: sketch use -d 5s\n",
};
