// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "base/util.h"
#include "capture/live.h"
#include "capture/reader.h"
#include "cmd/hosts.h"
#include "cmd/live_view.h"
#include "cmd/process.h"
#include "output/output.h"

#define TEXT_SKETCHES	5
#define JSON_SKETCHES	256

static int present(const struct options *options, const struct capture *capture,
		   struct error *error)
{
	struct query query = options->query;
	struct report report;

	query.limit = options->json ? JSON_SKETCHES : TEXT_SKETCHES;
	/* A shape may be absent from one refresh and back in the next. */
	if (options->every_ns)
		report_make(&report, capture, query);
	else if (make_report(&report, capture, query, options->file, error))
		return -1;

	if (options->json)
		print_json(stdout, &report, options->every_ns);
	else
		print_text(stdout, &report);
	report_free(&report);
	return fflush(stdout) ? fail_errno(error, "write", "the output") : 0;
}

static int show_samples(const struct options *options, struct error *error)
{
	__u64 left_ns = options->duration_ns ?: options->every_ns ? LIVE_FOREVER : SAMPLE_NS;
	int signals = signals_open(error), result = 0;

	if (signals < 0)
		return -1;
	while (left_ns && !result) {
		__u64 ns = earlier(left_ns, options->every_ns ?: left_ns);
		struct capture *capture = capture_new();

		result = sample_live(capture, ns, signals, error);
		if (result >= 0)
			result = present(options, capture, error) ?: result;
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
	int result;

	if (!options->file && options->query.subject == SUBJECT_SHAPES)
		return (live_view_fits(options) ? run_live_view : show_samples)(options, error);
	if (options->duration_ns || options->every_ns)
		return fail(error, STATUS_INPUT,
			    "-d and --every sample live shapes; drop FILE, --slowest and --sketch");

	capture = capture_new();
	if (has_many_hosts(options))
		result = read_hosts(capture, options, error);
	else if (options->file)
		result = capture_load(capture, options->file, error);
	else
		result = live_exemplars(LIVE_FOLDER, capture_sink(capture), error);
	result = result ?: present(options, capture, error);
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
