// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "flame/cmd.h"
#include "show/cmd.h"
#include "show/output.h"

static int draw_and_free(struct report *report, const char *file, struct error *error)
{
	int result = 0;

	if (report->query.subject == SUBJECT_SLOWEST && !report->sketches.count)
		result = fail(error, STATUS_INPUT, "%s has no finished sketch to draw", file);
	else
		print_dot(stdout, report);
	report_free(report);
	return result;
}

static int export_dot(const struct options *options, struct error *error)
{
	struct capture *capture = capture_new();
	struct report report;
	int result = read_report(&report, capture, options, 1, error) ?:
		     draw_and_free(&report, options->file, error);

	capture_free(capture);
	return result;
}

static const struct format {
	const char *name;
	int (*export)(const struct options *options, struct error *error);
} formats[] = {
	{ "chrome", export_chrome }, { "dot", export_dot }, { "folded", export_folded },
	{ "jsonl", export_jsonl },   { "prometheus", export_prometheus },
};

static int run_export(const struct options *options, struct error *error)
{
	if (!options->file || !options->format)
		return fail(error, STATUS_INPUT,
			    "export needs FILE and --format; see 'sketch export --help'");
	if (own_option(options, "--host") && strcmp(options->format, "jsonl"))
		return fail(error, STATUS_INPUT, "--host goes with --format jsonl");
	if ((own_option(options, "--from") || own_option(options, "--to")) &&
	    strcmp(options->format, "chrome"))
		return fail(error, STATUS_INPUT, "--from and --to go with --format chrome");
	if (has_flame_option(options) && strcmp(options->format, "folded"))
		return fail(error, STATUS_INPUT, "the options of 'sketch flame' go with --format folded");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(options->format, formats[i].name))
			return formats[i].export(options, error);
	return fail(error, STATUS_INPUT,
		    "unknown format '%s'; give chrome, dot, folded, jsonl or prometheus",
		    options->format);
}

const struct command export_command = {
	.name = "export",
	.accepts = "hfkpswPNG",
	.own = (const struct own_option[]){
		FLAME_OPTIONS,
		{ "--host", TAKES_VALUE }, { "--from", TAKES_VALUE }, { "--to", TAKES_VALUE }, {}
	},
	.run = run_export,
	.help = "usage: sketch export FILE --format dot [--shape ID] [--slowest | --sketch ID]\n"
		"       sketch export FILE --format jsonl [--host NAME]\n"
		"       sketch export FILE --format folded [the options of 'sketch flame']\n"
		"       sketch export FILE --format chrome [--from TIME] [--to TIME]\n"
		"       sketch export FILE --format prometheus\n"
		"\n"
		"Write FILE to standard output, for another program.\n"
		"\n"
		"  --format chrome       a timeline for Perfetto\n"
		"    --from TIME         begin this long after the start\n"
		"    --to TIME           ... and end then\n"
		"  --format dot          which tier calls which, for Graphviz\n"
		"    --slowest           the slowest sketch instead, with its critical path in red\n"
		"    --sketch ID         this sketch\n"
		"    --shape ID          consider only this shape\n"
		"  --format folded       stacks, for flame-graph tools\n"
		"  --format jsonl        a row for each sketch, for ClickHouse\n"
		"    --host NAME         give the host this name\n"
		"  --format prometheus   the metrics of 'sketch watch'\n"
		"\n"
		"Example: sketch export run.sketch --format dot | dot -Tsvg > tiers.svg\n",
};
