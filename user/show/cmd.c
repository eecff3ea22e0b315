// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "lib/process.h"
#include "lib/util.h"
#include "record/live.h"
#include "show/cmd.h"
#include "show/live_view.h"
#include "show/output.h"
#include "why/cmd_hosts.h"

#define TEXT_SKETCHES	5
#define JSON_SKETCHES	256

static int read_shapes(struct report *report, struct capture *capture,
		       const struct options *options, struct error *error)
{
	struct report_sums sums = { .query = options->query };
	struct visitor visitor = { .sketch = report_sums_add, .data = &sums };
	int result;

	capture->visitor = &visitor;
	result = read_input(capture, options, error);
	capture->visitor = NULL;
	report_of_sums(report, capture, &sums);
	if (result)
		report_free(report);
	return result;
}

static int hold_records(struct capture *capture, const struct options *options, struct error *error)
{
	if (has_many_hosts(options))
		return read_hosts(capture, options, error);
	if (options->file)
		return read_input(capture, options, error);
	if (live_exemplars(LIVE_FOLDER, capture_sink(capture), error))
		return -1;
	warn_if_incomplete(capture, NULL);
	return 0;
}

/* Frees the report if an id that was asked for is not in it. */
static int check_ids(struct report *report, const struct options *options, struct error *error)
{
	const char *name = has_many_hosts(options) ? "these captures" : options->file;
	const struct query *query = &options->query;

	if (report->shapes.count || report->sketches.count || report->unfinished.count)
		return 0;
	if (query->subject != SUBJECT_SKETCH && query->shape == ANY_SHAPE)
		return 0;
	report_free(report);
	if (query->subject == SUBJECT_SKETCH)
		return fail(error, STATUS_INPUT, "there is no sketch %llu in %s", query->sketch,
			    name ?: "the module's exemplars");
	return fail(error, STATUS_INPUT, "there is no sketch of shape %llu in %s", query->shape,
		    name ?: "what the module gave");
}

int read_report(struct report *report, struct capture *capture, const struct options *options,
		size_t limit, struct error *error)
{
	struct query query = options->query;

	if (query.subject == SUBJECT_SHAPES && !has_many_hosts(options))
		return read_shapes(report, capture, options, error) ?:
		       check_ids(report, options, error);
	if (hold_records(capture, options, error))
		return -1;
	query.limit = limit;
	report_make(report, capture, query);
	return check_ids(report, options, error);
}

static int print_and_free(struct report *report, const struct options *options, struct error *error)
{
	if (options->json)
		print_json(stdout, report, options->every_ns);
	else
		print_text(stdout, report);
	report_free(report);
	return fflush(stdout) ? fail_errno(error, "write", "the output") : 0;
}

static int show_sample(const struct capture *capture, const struct options *options,
		       struct error *error)
{
	struct report report;

	report_make(&report, capture, options->query);
	/* A shape may be absent from one refresh and back in the next. */
	if (!options->every_ns) {
		warn_if_incomplete(capture, NULL);
		fail_if_empty(capture, NULL, error);
		if (check_ids(&report, options, error))
			return -1;
	}
	return print_and_free(&report, options, error);
}

static int show_samples(const struct options *options, struct error *error)
{
	__u64 left_ns = options->duration_ns ?: options->every_ns ? LIVE_FOREVER : SAMPLE_NS;
	int signals = signals_open(error), result = 0;

	if (signals < 0)
		return -1;
	while (left_ns && !result) {
		__u64 ns = min(left_ns, options->every_ns ?: left_ns);
		struct capture *capture = capture_new();

		result = sample_live(capture, ns, signals, error);
		if (result >= 0)
			result = show_sample(capture, options, error) ?: result;
		capture_free(capture);
		left_ns -= ns;
		if (left_ns && !result && !options->json)
			putchar('\n');
	}
	close(signals);
	return result < 0 ? -1 : 0;
}

static int run_show(const struct options *options, struct error *error)
{
	struct capture *capture;
	struct report report;
	int result;

	if (!options->file && options->query.subject == SUBJECT_SHAPES)
		return (live_view_fits(options) ? run_live_view : show_samples)(options, error);
	if (options->duration_ns || options->every_ns)
		return fail(error, STATUS_INPUT,
			    "-d and --every sample live shapes; drop FILE, --slowest and --sketch");

	capture = capture_new();
	result = read_report(&report, capture, options,
			     options->json ? JSON_SKETCHES : TEXT_SKETCHES, error) ?:
		 print_and_free(&report, options, error);
	capture_free(capture);
	return result;
}

const struct command show_command = {
	.name = "show",
	.accepts = "hjkpsed",
	.many_files = true,
	.run = run_show,
	.help = "usage: sketch show [FILE...] [--json] [--shape ID] [--slowest | --sketch ID]\n"
		"       sketch show [--json] [--shape ID] [-d TIME] [--every TIME]\n"
		"\n"
		"List the shapes in FILE, or in a sample of the live system. Captures from\n"
		"several hosts are joined, and the network gets its share of each call between them.\n"
		"\n"
		"  --slowest             the slowest sketch of each shape with its critical path,\n"
		"                        and the oldest unfinished ones; without FILE, those that\n"
		"                        the module has kept since its load or reset\n"
		"  --sketch ID           one sketch, likewise\n"
		"  --shape ID            only this shape: all its events, or its three slowest\n"
		"  --json                for programs\n"
		"  -d, --duration TIME   sample for this long, like 50ms, 1.5s or 2m; default 3s\n"
		"  --every TIME          sample again and again, until -d is up or Ctrl-C;\n"
		"                        on a terminal, redraw its shapes and waits in place\n"
		"\n"
		"Example: sketch show run.sketch --slowest\n",
};
