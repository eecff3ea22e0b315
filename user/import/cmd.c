// SPDX-License-Identifier: GPL-2.0
#include "capture/writer.h"
#include "import/import.h"
#include "import/output.h"
#include "lib/file.h"
#include "lib/output_file.h"

struct importing {
	struct writer *writer;
	struct capture *capture;	/* keeps no records */
	struct import_summary summary;
};

/* What is printed is read back from the chunks, as any other command will. */
static int put_chunk(void *target, const struct chunk *chunk, struct error *error)
{
	struct importing *importing = target;

	return writer_put(importing->writer, chunk, error) ?:
	       capture_put(importing->capture, chunk, error);
}

static void warn(const struct import_summary *summary, const char *path)
{
	for (size_t i = 0; i < min(summary->unreadable, SUMMARY_PLACES); i++)
		say("warning: %s, %s %llu: cannot read this; skipped", path, summary->unit,
		    summary->places[i]);
	if (summary->unreadable > SUMMARY_PLACES)
		say("warning: %s: and %llu more", path, summary->unreadable - SUMMARY_PLACES);
	if (summary->unended)
		say("warning: %s, line %llu: the line has no end, so its last number may be cut short",
		    path, summary->unended);
}

static int write_capture(struct importing *importing, const struct options *options,
			 struct error *error)
{
	struct sink sink = { put_chunk, importing, true };
	struct target target;
	int result = -1;

	if (target_open(&target, options->output, error))
		return -1;
	importing->writer = writer_new(target.fd, target.path, error);
	if (importing->writer) {
		result = import_path(options->file, own_option(options, "--arch"), sink,
				     &importing->summary, error);
		writer_free(importing->writer);
	}
	if (result)
		target_abandon(&target, false);
	return result ?: target_commit(&target, error);
}

static int run_import(const struct options *options, struct error *error)
{
	static const struct visitor nobody;
	struct importing importing = {};
	int result;

	if (!options->file || !options->output)
		return fail(error, STATUS_INPUT,
			    "import needs PATH and -o FILE; see 'sketch import --help'");
	if (spare_inputs(options, "recording", error))
		return -1;
	importing.capture = capture_new();
	importing.capture->visitor = &nobody;
	result = write_capture(&importing, options, error);
	if (!result) {
		warn(&importing.summary, options->file);
		if (options->json)
			print_import_json(stdout, &importing.summary, importing.capture);
		else
			print_import_text(stdout, &importing.summary, importing.capture);
	}
	summary_free(&importing.summary);
	capture_free(importing.capture);
	return result;
}

const struct command import_command = {
	.name = "import",
	.accepts = "hoj",
	.own = (const struct own_option[]){ { "--arch", TAKES_VALUE }, {} },
	.run = run_import,
	.help = "usage: sketch import PATH -o FILE [--arch NAME] [--json]\n"
		"\n"
		"Make a capture of another tracer's recording: a trace.dat, the text of ftrace or of\n"
		"trace-cmd, or the folder of an LTTng kernel trace. It needs no module.\n"
		"\n"
		"  -o, --output FILE     an existing FILE is replaced only on success\n"
		"  --arch NAME           of the recorded machine, as 'uname -m' gives it, for system\n"
		"                        calls that were recorded by number; default this machine's\n"
		"  --json                for programs\n"
		"\n"
		"Example: sketch import trace.dat -o run.sketch && sketch why run.sketch\n",
};
