// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "capture/capture.h"
#include "export/chrome.h"
#include "model/window.h"

/* About what a browser can hold. */
#define MANY_EVENTS	3000000

/* A pipe can be read only once. */
static int learn(struct chrome *chrome, const char *file, struct error *error)
{
	struct capture *capture;
	struct stat status;
	int result;

	if (stat(file, &status) || !S_ISREG(status.st_mode))
		return 0;
	capture = capture_new();
	capture->visitor = chrome_learner(chrome);
	result = capture_load(capture, file, error);
	chrome_learn_facts(chrome, &capture->facts);
	capture_free(capture);
	return result;
}

static int write_timeline(struct chrome *chrome, const char *file, struct error *error)
{
	struct capture *capture = capture_new();
	__u64 written;
	int result;

	capture->visitor = chrome_writer(chrome, capture);
	result = capture_load(capture, file, error);
	if (!result) {
		written = chrome_finish(chrome);
		warn_if_incomplete(capture, file);
		say_filter(capture);
		if (!written)
			say("warning: there is nothing to draw in that stretch of %s", file);
		if (written > MANY_EVENTS)
			say("warning: a browser may not open %llu events; take less with --from and --to",
			    written);
	}
	capture_free(capture);
	return result;
}

int export_chrome(const struct options *options, struct error *error)
{
	__u64 from_ns, until_ns;
	struct chrome *chrome;
	int result;

	if (options->query.subject != SUBJECT_SHAPES || options->query.shape != ANY_SHAPE)
		return fail(error, STATUS_INPUT,
			    "--format chrome draws every thread; choose a part with --from and --to");
	if (parse_window(options, &from_ns, &until_ns, error))
		return -1;
	chrome = chrome_new(stdout, from_ns, until_ns);
	result = learn(chrome, options->file, error) ?: write_timeline(chrome, options->file, error);
	chrome_free(chrome);
	return result;
}
