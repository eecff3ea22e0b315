// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>

#include "export/metrics.h"
#include "export/output.h"
#include "flame/flame.h"
#include "hosts/hosts.h"
#include "lib/file.h"
#include "why/why.h"

/* About what a browser can hold. */
#define MANY_EVENTS	3000000
/* Even if every byte has to be escaped, it fits in struct str. */
#define MAX_HOST_BYTES	128

enum { CHROME, DOT, FOLDED, JSONL, OTLP, PPROF, PROMETHEUS };
static const char *const formats[] = {
	"chrome", "dot", "folded", "jsonl", "otlp", "pprof", "prometheus", NULL
};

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
	OPTION_FLAG("--slowest", &query.slowest,
		    "dot: the slowest sketch, with its critical path in red\n"
		    "otlp: the sketches of 'sketch show --slowest'"),
	OPTION_SKETCH(&query, "dot and otlp: this sketch"),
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
		      "otlp        traces, for Jaeger, Tempo or an OpenTelemetry collector\n"
		      "pprof       a profile, for 'go tool pprof'\n"
		      "prometheus  the metrics of 'sketch watch'"),
	{ .group = chrome_options },
	{ .group = sketch_options },
	OPTION_TEXT("--host", "NAME", &host, "jsonl and otlp: give the host this name"),
	OPTION_SHAPE(&query.shape, "dot, folded, otlp and pprof: only this shape.\n"
				   "The rest are for folded and pprof, and --where for otlp too."),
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

static void say_notes(const struct texts *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		say("note: %s", notes->items[i]);
}

static int show_folded(const struct flame_view *view, struct error *error)
{
	print_flame_folded(stdout, view);
	/* The format has no place for them. */
	say_notes(&view->flame->notes);
	return 0;
}

static int show_pprof(const struct flame_view *view, struct error *error)
{
	const struct flame *flame = view->flame;

	say_notes(&flame->notes);
	if (!flame->nodes[0].ns && !flame->nodes[0].base_ns)
		return fail(error, STATUS_INPUT, "%s has no %s time of that choice to export",
			    input_file(&input), flame_kind_name(flame->query.kind));
	print_pprof(stdout, view);
	return 0;
}

/* flame's option, which otlp takes without the others. */
static struct option *where_option(void)
{
	struct option *option = flame_options;

	while (strcmp(option->name, "--where"))
		option++;
	return option;
}

struct otlp_job {
	struct otlp otlp;
	struct clustering where;	/* only for its conditions */
};

static int parse_where(struct clustering *where, struct error *error)
{
	if (clustering_where(where, where_option()->target, error))
		return -1;
	if (where->nr_conditions && !wants_shapes(&query))
		return fail(error, STATUS_INPUT, "give --where or %s, not both",
			    query.slowest ? "--slowest" : "--sketch");
	for (unsigned int i = 0; i < where->nr_conditions; i++)
		if (where->conditions[i].kind == WHERE_CLUSTER)
			return fail(error, STATUS_INPUT,
				    "--format otlp knows no clusters; try --where 'latency>TIME'");
	return 0;
}

static void write_if_wanted(void *data, const struct sketch *sketch,
			    const struct sketch_slice *slices, const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct otlp_job *job = data;

	if (head->header.flags & SKETCH_BACKGROUND || !shape_matches(query.shape, head->shape))
		return;
	for (unsigned int i = 0; i < job->where.nr_conditions; i++)
		if (!condition_holds(&job->where.conditions[i], job->otlp.capture, head))
			return;
	otlp_write(&job->otlp, sketch, slices);
}

/* Each trace tells what the capture lost, which is known at its end. So it is read twice. */
static int write_matching(struct otlp_job *job, struct model *model, struct error *error)
{
	struct model *again;
	int result;

	if (is_pipe(input_file(&input)) && input.files.count == 1)
		model->capture->visitor = NULL;
	if ((input.files.count > 1 ? read_hosts : read_input)(model, &input, error))
		return -1;
	job->otlp = otlp_begin(stdout, model, input_file(&input), host);
	again = model_new(model->capture, (struct focus){});
	model_observe(again, (struct observer){ .sketch = write_if_wanted, .data = job });
	result = model_replay(again, error);
	model_free(again);
	return result;
}

static void write_details(struct otlp *otlp, const struct details *details)
{
	for (size_t i = 0; i < details->count; i++)
		otlp_write(otlp, &details->items[i]->sketch, details->items[i]->slices);
}

static int write_shown(struct otlp_job *job, struct model *model, struct error *error)
{
	struct show *show = show_new(model, query);
	int result;

	show->query.limit = SIZE_MAX;
	result = show_read(show, &input, error);
	if (!result) {
		job->otlp = otlp_begin(stdout, model, input_file(&input), host);
		write_details(&job->otlp, &show->sketches);
		write_details(&job->otlp, &show->unfinished);
	}
	if (show->unfinished.left_out)
		say("note: %zu younger unfinished sketches are left out",
		    show->unfinished.left_out);
	show_free(show);
	return result;
}

static int export_otlp(struct model *model, struct error *error)
{
	struct otlp_job job = {};
	int result = parse_where(&job.where, error) ?:
		     (wants_shapes(&query) ? write_matching : write_shown)(&job, model, error);

	say_notes(&job.otlp.notes);
	otlp_end(&job.otlp);
	if (job.otlp.lines > 1)
		say("note: %llu traces are on %llu lines; over HTTP, send each line by itself",
		    job.otlp.traces, job.otlp.lines);
	if (result || job.otlp.traces)
		return result;
	/* Reading may have found a better reason. */
	return error->status ? -1 :
	       fail(error, STATUS_INPUT, "there is no sketch%s to export; see 'sketch show'",
		    job.where.nr_conditions || query.shape != ANY_SHAPE ? " of that choice" : "");
}

static int export_jsonl(struct model *model, struct error *error)
{
	struct jsonl jsonl = { .out = stdout, .model = model, .host = host };
	int result;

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

		metrics_add_finding(
			metrics,
			finding_label(found->cause, found->culprit_key, found->victim_key).text,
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

/* @given names what was given, or is NULL. @wanted has a bit for each format that takes it. */
static int only_with(const char *given, unsigned int wanted, struct error *error)
{
	struct str names = {};

	if (!given || wanted >> format & 1)
		return 0;
	for (unsigned int i = 0; formats[i]; i++)
		if (wanted >> i & 1)
			names = strf("%s%s%s", names.text,
				     !*names.text ? "" : wanted >> i > 1 ? ", " : " or ",
				     formats[i]);
	return fail(error, STATUS_INPUT, "%s goes with --format %s", given, names.text);
}

static const char *name_given(const struct option *group)
{
	const struct option *given = first_given(group);

	return given ? given->name : NULL;
}

static int check_options(struct error *error)
{
	const unsigned int stacks = 1 << FOLDED | 1 << PPROF, traces = 1 << OTLP;
	struct option *where = where_option();

	if (only_with(where->given ? where->name : NULL, stacks | traces, error))
		return -1;
	/* It has been checked, so it must not count among flame's options below. */
	where->given = false;
	return only_with(input.files.count > 1 ? "more than one FILE" : NULL, traces, error) ?:
	       only_with(host ? "--host" : NULL, 1 << JSONL | traces, error) ?:
	       only_with(query.shape != ANY_SHAPE ? "--shape" : NULL, 1 << DOT | stacks | traces,
			 error) ?:
	       only_with(name_given(chrome_options), 1 << CHROME, error) ?:
	       only_with(name_given(sketch_options), 1 << DOT | traces, error) ?:
	       only_with(name_given(folded_options), stacks, error);
}

static int export_model(struct error *error)
{
	static int (*const exports[])(struct model *model, struct error *error) = {
		[CHROME] = export_chrome, [DOT] = export_dot, [JSONL] = export_jsonl,
		[OTLP] = export_otlp, [PROMETHEUS] = export_prometheus,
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
	if (check_options(error))
		return -1;
	if (host && input.files.count > 1)
		return fail(error, STATUS_INPUT, "--host names one host; give it one FILE");
	if (host && strlen(host) > MAX_HOST_BYTES)
		return fail(error, STATUS_INPUT, "bad --host: give a name of 1 to %d bytes",
			    MAX_HOST_BYTES);
	if (format == PPROF && isatty(STDOUT_FILENO))
		return fail(error, STATUS_INPUT,
			    "a pprof profile is binary; send it to a file, as with '>cpu.pprof'");
	input.uses_labels = format == PPROF;
	if (format == FOLDED || format == PPROF)
		return with_flame(&input, query.shape, format == PPROF ? show_pprof : show_folded,
				  error);
	return export_model(error);
}

const struct command export_command = {
	.name = "export",
	.summary = "write a capture for Perfetto, Jaeger, pprof, Prometheus and others",
	.usage = "FILE... --format NAME [OPTION...]",
	.about = "Write FILE to standard output, for another program. For otlp, captures from\n"
		 "several hosts are joined.",
	.example = "export run.sketch --format dot | dot -Tsvg > tiers.svg",
	.options = options,
	.files = &input.files,
	.many_files = true,
	.run = run_export,
};
