// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <unistd.h>

#include "lib/process.h"
#include "model/input.h"
#include "record/collector.h"
#include "record/live.h"
#include "use/use.h"

#define UPDATE_MS	250

static struct input input;
static bool all, json;

static struct option options[] = {
	OPTION_FLAG("--all", &all, "every row, and not only the first few of each resource"),
	OPTION_JSON(&json),
	OPTION_DURATION(&input),
	{}
};

static int sample_counters(struct capture *capture, __u64 ns, struct error *error)
{
	struct pollfd signals = { .fd = signals_open(error), .events = POLLIN };
	struct collector *collector;

	if (signals.fd < 0)
		return -1;
	if (isatty(STDERR_FILENO))
		say("sampling for %s", time_str(ns).text);
	collector = counters_begin(capture);
	while (monotonic_ns() < capture->first_ns + ns && !signals_interrupted(signals.fd)) {
		counters_update(capture, collector);
		poll(&signals, 1,
		     min(span(monotonic_ns(), capture->first_ns + ns) / MSEC + 1, UPDATE_MS));
	}
	counters_end(capture, collector);
	close(signals.fd);
	return 0;
}

static int gather(struct model *model, struct error *error)
{
	if (input_file(&input) || !access(LIVE_FOLDER "/stream", R_OK)) {
		if (read_any_input(model, &input, error))
			return -1;
	} else {
		if (sample_counters(model->capture, input.duration_ns ?: SAMPLE_NS, error))
			return -1;
		model_finish(model);
	}
	if (!input_file(&input))
		counters_add_all_descriptors(model->capture);
	return 0;
}

static int run_use(struct error *error)
{
	struct model *model = input_model(&input);
	struct use *use = use_new(model);
	int result = gather(model, error);

	if (!result) {
		use->file = input_file(&input) ?: "";
		use_finish(use);
		if (json)
			print_json(stdout, use_json(use), false);
		else
			print_use_text(stdout, use, all);
	}
	use_free(use);
	input_free(model);
	return result;
}

const struct command use_command = {
	.name = "use",
	.summary = "utilisation, saturation and errors of each resource",
	.usage = "[FILE | -d TIME] [OPTION...]",
	.about = "Check the utilisation, saturation and errors of every resource, in FILE or in a sample\n"
		 "of the live system. Without the module, only locks, pipes and pools are left unknown.",
	.example = "use -d 5s",
	.options = options,
	.files = &input.files,
	.run = run_use,
};
