// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hosts/hosts.h"
#include "lib/file.h"
#include "lib/process.h"
#include "record/live.h"
#include "show/show.h"

#define TEXT_SKETCHES	5
#define JSON_SKETCHES	256

static struct input own_input;
static struct query own_query = { .shape = ANY_SHAPE };
static __u64 every_ns;
static bool json;

static struct option options[] = {
	OPTION_FLAG("--slowest", &own_query.slowest,
		    "the slowest sketch of each shape with its critical path,\n"
		    "and the oldest unfinished ones; without FILE, those that\n"
		    "the module has kept since its load or reset"),
	OPTION_SKETCH(&own_query, "one sketch, likewise"),
	OPTION_SHAPE(&own_query.shape, "only this shape: all its events, or its three slowest"),
	OPTION_JSON(&json),
	OPTION_DURATION(&own_input),
	OPTION_TIME("--every", &every_ns,
		    "sample again and again, until -d is up or Ctrl-C;\n"
		    "on a terminal, redraw its shapes and waits in place"),
	{}
};

int option_sketch(const struct option *option, const char *text, struct error *error)
{
	struct query *query = option->target;

	query->by_id = true;
	return option_id(&(struct option){ .target = &query->sketch, .most = ~0ULL }, text, error);
}

static int check_ids(const struct show *show, const struct input *input, struct error *error)
{
	const char *name = input->files.count > 1 ? "these captures" : input_file(input);
	const struct query *query = &show->query;

	if (query->by_id && !show->sketches.count)
		return fail(error, STATUS_INPUT, "there is no sketch %llu in %s", query->sketch,
			    name ?: "the module's exemplars");
	if (query->shape != ANY_SHAPE &&
	    !(query->slowest ? show->sketches.count + show->unfinished.count : show->nr_shapes))
		return fail(error, STATUS_INPUT, "there is no sketch of shape %llu in %s",
			    query->shape, name ?: "what the module gave");
	return 0;
}

static int read_records(struct model *model, const struct input *input, bool twice,
			struct error *error)
{
	const char *file = input_file(input);

	if (input->files.count > 1)
		return read_hosts(model, input, error);
	/* What cannot be read again is kept in memory. */
	if (twice && (!file || is_pipe(file)))
		model->capture->visitor = NULL;
	if (file || !twice)
		return read_input(model, input, error);
	if (live_exemplars(LIVE_FOLDER, capture_sink(model->capture), error))
		return -1;
	warn_if_incomplete(model->capture, NULL);
	model->takes_exemplars = true;
	return model_replay(model, error);
}

int show_read(struct show *show, const struct input *input, struct error *error)
{
	const struct query *query = &show->query;

	if (query->by_id && (query->slowest || query->shape != ANY_SHAPE))
		return fail(error, STATUS_INPUT, "give --sketch or %s, not both",
			    query->slowest ? "--slowest" : "--shape");
	if (read_records(show->model, input, !wants_shapes(query), error) ||
	    show_finish(show, error))
		return -1;
	if (show->excerpt.without_waits)
		say("note: %llu sketches overlap too many waits to keep; their paths follow no waker",
		    show->excerpt.without_waits);
	return check_ids(show, input, error);
}

static int present(const struct show *show, struct error *error)
{
	if (json)
		print_json(stdout, show_json(show), every_ns);
	else
		print_show_text(stdout, show);
	return fflush(stdout) ? fail_errno(error, "write", "the output") : 0;
}

/* Returns 1 if it was interrupted. A shape may be absent from one sample and back in the next. */
static int show_sample(__u64 ns, int signals, struct error *error)
{
	struct model *model = input_model(&own_input);
	struct show *show = show_new(model, own_query);
	int result = sample_live(model->capture, ns, signals, error);

	if (result >= 0) {
		model_finish(model);
		result = show_finish(show, error) ?: present(show, error) ?: result;
	}
	show_free(show);
	input_free(model);
	return result;
}

static int show_samples(struct error *error)
{
	__u64 left_ns = own_input.duration_ns ?: LIVE_FOREVER;
	int signals = signals_open(error), result = 0;

	if (signals < 0)
		return -1;
	while (left_ns && !result) {
		__u64 ns = min(left_ns, every_ns);

		result = show_sample(ns, signals, error);
		left_ns -= ns;
		if (left_ns && !result && !json)
			putchar('\n');
	}
	close(signals);
	return result < 0 ? -1 : 0;
}

static int run_show(struct error *error)
{
	bool samples = !input_file(&own_input) && wants_shapes(&own_query);
	struct model *model;
	struct show *show;
	int result;

	if (!samples && (own_input.duration_ns || every_ns))
		return fail(error, STATUS_INPUT,
			    "-d and --every sample live shapes; drop FILE, --slowest and --sketch");
	if (every_ns && !json && isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "dumb", "dumb"))
		return run_live_view(own_query.shape, every_ns, own_input.duration_ns, error);
	if (every_ns)
		return show_samples(error);
	own_query.limit = json ? JSON_SKETCHES : TEXT_SKETCHES;
	model = input_model(&own_input);
	show = show_new(model, own_query);
	result = show_read(show, &own_input, error) ?: present(show, error);
	show_free(show);
	input_free(model);
	return result;
}

const struct command show_command = {
	.name = "show",
	.summary = "shapes, or single sketches with their critical paths",
	.usage = "[FILE... | -d TIME] [OPTION...]",
	.about = "List the shapes in FILE, or in a sample of the live system. Captures from\n"
		 "several hosts are joined, and the network gets its share of each call between them.",
	.example = "show run.sketch --slowest",
	.options = options,
	.files = &own_input.files,
	.many_files = true,
	.run = run_show,
};
