// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "export/metrics.h"
#include "export/output.h"
#include "flame/flame.h"
#include "why/why.h"

/* About what a browser can hold. */
#define MANY_EVENTS	3000000
/* Even if every byte has to be escaped, it fits in struct str. */
#define MAX_HOST_BYTES	128

enum { CHROME, DOT, FOLDED, JSONL, PROMETHEUS };
static const char *const formats[] = { "chrome", "dot", "folded", "jsonl", "prometheus", NULL };

static struct input input;
static struct query query = { .shape = ANY_SHAPE, .limit = 1 };
static struct window window = WHOLE_CAPTURE;
static const char *host;
static int format = -1;

static struct option chrome_options[] = {
	OPTIONS_WINDOW(&window, "chrome: begin this long after the start"),
	{}
};

static struct option sketch_options[] = {
	OPTION_FLAG("--slowest", &query.slowest, "dot: the slowest sketch, with its critical path in red"),
	OPTION_SKETCH(&query, "dot: this sketch"),
	{}
};

static struct option folded_options[] = {
	{ .group = flame_options },
	OPTIONS_FOCUS(&input, "only this process or thread"),
	{}
};

static struct option options[] = {
	OPTION_CHOICE("--format", "NAME", &format, formats,
		      "chrome      a timeline for Perfetto\n"
		      "dot         which tier calls which, for Graphviz\n"
		      "folded      stacks, for flame-graph tools\n"
		      "jsonl       a row for each sketch, for ClickHouse\n"
		      "prometheus  the metrics of 'sketch watch'"),
	{ .group = chrome_options },
	{ .group = sketch_options },
	OPTION_TEXT("--host", "NAME", &host, "jsonl: give the host this name"),
	OPTION_SHAPE(&query.shape, "dot and folded: only this shape. The rest are for folded."),
	{ .group = folded_options },
	{}
};

static int export_chrome(struct model *model, struct error *error)
{
	struct chrome *chrome = chrome_new(stdout, model, window);
	const char *file = input_file(&input);
	int result = check_window(&window, error) ?: chrome_find_processes(chrome, file, error) ?:
		     read_any_input(model, &input, error);

	if (!result) {
		__u64 written = chrome_finish(chrome);

		say_filter(model->capture);
		if (!written)
			say("warning: there is nothing to draw in that stretch of %s", file);
		if (written > MANY_EVENTS)
			say("warning: a browser may not open %llu events; take less with --from and --to",
			    written);
	}
	chrome_free(chrome);
	return result;
}

static int export_dot(struct model *model, struct error *error)
{
	struct show *show = show_new(model, query);
	int result = show_read(show, &input, error);

	if (!result && query.slowest && !show->sketches.count)
		result = fail(error, STATUS_INPUT, "%s has no finished sketch to draw",
			      input_file(&input));
	if (!result)
		print_dot(stdout, show);
	show_free(show);
	return result;
}

static int show_folded(const struct flame_view *view, struct error *error)
{
	print_flame_folded(stdout, view);
	/* The format has no place for them. */
	for (size_t i = 0; i < view->flame->notes.count; i++)
		say("note: %s", view->flame->notes.items[i]);
	return 0;
}

static int export_jsonl(struct model *model, struct error *error)
{
	struct jsonl jsonl = { .out = stdout, .model = model, .host = host };
	int result;

	if (host && strlen(host) > MAX_HOST_BYTES)
		return fail(error, STATUS_INPUT, "bad --host: give a name of 1 to %d bytes",
			    MAX_HOST_BYTES);
	jsonl_observe(&jsonl);
	result = read_input(model, &input, error);
	if (!result && !jsonl_end(&jsonl))
		result = fail(error, STATUS_INPUT, "%s does not name its host; give --host NAME",
			      input_file(&input));
	say_filter(model->capture);
	return result;
}

struct measuring {
	struct metrics metrics;
	const struct capture *capture;
};

static void measure_sketch(void *data, const struct sketch *sketch,
			   const struct sketch_slice *slices, const struct sketch_wait *copies)
{
	struct measuring *measuring = data;

	metrics_add_sketch(&measuring->metrics, measuring->capture, &sketch->head);
}

static void measure_queue(void *data, struct thread *thread, const struct sketch_queue *queue)
{
	struct measuring *measuring = data;

	metrics_add_queue(&measuring->metrics, measuring->capture, queue);
}

static void print_metrics(struct metrics *metrics, const struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < diagnosis->findings.count; i++) {
		const struct finding *found = &diagnosis->findings.items[i];

		metrics_add_finding(metrics,
				    finding_label(found->cause, found->culprit, found->victim).text,
				    found->lost_ns);
	}
	series_end_interval(&metrics->findings);
	metrics_end_capture(metrics, diagnosis->evidence.capture);
	metrics_end_interval(metrics);
	print_prometheus(stdout, metrics);
	say_filter(diagnosis->evidence.capture);
}

static int export_prometheus(struct model *model, struct error *error)
{
	struct diagnosis *diagnosis = diagnosis_new(model);
	struct measuring measuring = { .capture = model->capture };
	int result;

	metrics_init(&measuring.metrics, METRICS_MAX_SHOWN, 1);
	model_observe(model, (struct observer){
		.sketch = measure_sketch, .queue = measure_queue, .data = &measuring,
	});
	result = diagnose_input(diagnosis, &input, error);
	if (!result)
		print_metrics(&measuring.metrics, diagnosis);
	metrics_free(&measuring.metrics);
	diagnosis_free(diagnosis);
	return result;
}

static int only_with(const struct option *group, int wanted, struct error *error)
{
	const struct option *given = first_given(group);

	if (!given || format == wanted)
		return 0;
	return fail(error, STATUS_INPUT, "%s goes with --format %s", given->name, formats[wanted]);
}

static int export_model(struct error *error)
{
	static int (*const exports[])(struct model *model, struct error *error) = {
		[CHROME] = export_chrome, [DOT] = export_dot, [JSONL] = export_jsonl,
		[PROMETHEUS] = export_prometheus,
	};
	struct model *model = input_model(&input);
	int result = exports[format](model, error);

	input_free(model);
	return result;
}

static int run_export(struct error *error)
{
	if (!input_file(&input) || format < 0)
		return fail(error, STATUS_INPUT,
			    "export needs FILE and --format; see 'sketch export --help'");
	if (host && format != JSONL)
		return fail(error, STATUS_INPUT, "--host goes with --format jsonl");
	if (query.shape != ANY_SHAPE && format != DOT && format != FOLDED)
		return fail(error, STATUS_INPUT, "--shape goes with --format dot or folded");
	if (only_with(chrome_options, CHROME, error) || only_with(sketch_options, DOT, error) ||
	    only_with(folded_options, FOLDED, error))
		return -1;
	if (format == FOLDED)
		return with_flame(&input, query.shape, show_folded, error);
	return export_model(error);
}

const struct command export_command = {
	.name = "export",
	.summary = "write a capture for Perfetto, Graphviz, Prometheus and others",
	.usage = "FILE --format NAME [OPTION...]",
	.about = "Write FILE to standard output, for another program.",
	.example = "export run.sketch --format dot | dot -Tsvg > tiers.svg",
	.options = options,
	.files = &input.files,
	.run = run_export,
};
