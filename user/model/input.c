// SPDX-License-Identifier: GPL-2.0
/* Filling a capture from a file or from the live system. */
#include <stdio.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/hosts.h"
#include "lib/process.h"
#include "model/losses.h"
#include "record/lease.h"
#include "record/live.h"
#include "why/cmd_hosts.h"

#define PATIENCE_NS	(500 * MSEC)

static __u64 progress_due_ns;
static bool progress_shown;

void show_progress(const char *what, unsigned int percent)
{
	__u64 now = monotonic_ns();

	if (!progress_due_ns)
		progress_due_ns = isatty(STDERR_FILENO) ? now + PATIENCE_NS : ~0ULL;
	if (now < progress_due_ns)
		return;
	progress_due_ns = now + PATIENCE_NS / 2;
	progress_shown = true;
	fprintf(stderr, "\rsketch: %s %u%%\033[K", what, percent);
}

void end_progress(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

static void show_reading(unsigned int percent)
{
	show_progress("reading", percent);
}

void warn_if_incomplete(const struct capture *capture, const char *name)
{
	struct str kept = time_str(span(capture->first_ns, capture->last_ns));

	if (!name && capture->state == CAPTURE_DAMAGED)
		say("warning: the module sent a malformed record; using those before it");
	else if (name && capture->state == CAPTURE_CUT)
		say("warning: %s is cut short (truncated) after byte %llu; using its first %s",
		    name, capture->good_bytes, kept.text);
	else if (name && capture->state == CAPTURE_DAMAGED)
		say("warning: %s is damaged after byte %llu; using its first %s", name,
		    capture->good_bytes, kept.text);
}

void say_filter(const struct capture *capture)
{
	if (capture->filter)
		say("note: %s", filter_str(capture->filter).text);
}

void say_budget_is_held(void)
{
	static bool said;
	double percent = said ? 0 : module_budget(LIVE_FOLDER);

	if (percent)
		say("note: tracing in full; the module's budget of %g%% is suspended while this runs",
		    percent);
	said |= percent != 0;
}

/* @name is NULL for the live system. */
void fail_if_empty(const struct capture *capture, const char *name, struct error *error)
{
	const char *no_data = why_no_data(capture);

	if (!no_data)
		return;
	if (name)
		fail(error, STATUS_INPUT, "%s has no data: %s", name, no_data);
	else
		fail(error, STATUS_ACCESS, "there is no data: %s; see " LIVE_FOLDER "/control",
		     no_data);
}

int sample_live(struct capture *capture, __u64 ns, int signals, struct error *error)
{
	__u32 classes = capture->visitor ? capture->visitor->classes : 0;
	struct live *live = live_open_in_full(LIVE_FOLDER, classes, error);
	__u64 deadline_ns = monotonic_ns() + ns;
	enum live_end end = LIVE_FAILED;

	if (!live)
		return -1;
	say_budget_is_held();
	if (!live_begin(live, capture_sink(capture), error)) {
		/* The stream runs from its opening, but events only from here. */
		if (classes)
			deadline_ns = monotonic_ns() + ns;
		do {
			end = live_run(live, deadline_ns, signals, error);
		} while (end == LIVE_WOKEN && !signals_interrupted(signals));
	}
	if (end == LIVE_FULL)
		say("warning: sampling stopped early, at the limit of %llu GiB",
		    capture_limit(capture->visitor) >> 30);
	if (end != LIVE_FAILED && live_finish(live, error))
		end = LIVE_FAILED;
	live_close(live);
	return end == LIVE_FAILED ? -1 : end == LIVE_WOKEN;
}

static int sample_once(struct capture *capture, __u64 ns, struct error *error)
{
	int signals = signals_open(error), result;

	if (signals < 0)
		return -1;
	if (isatty(STDERR_FILENO) && !access(LIVE_FOLDER "/stream", R_OK))
		say("sampling for %s", time_str(ns).text);
	result = sample_live(capture, ns, signals, error);
	close(signals);
	return result < 0 ? -1 : 0;
}

int read_any_input(struct capture *capture, const struct options *options, struct error *error)
{
	int result;

	if (options->file && options->duration_ns)
		return fail(error, STATUS_INPUT, "-d samples the live system; drop it, or FILE");
	capture->progress = show_reading;
	result = options->file ? capture_load(capture, options->file, error) :
				 sample_once(capture, options->duration_ns ?: SAMPLE_NS, error);
	end_progress();
	if (!result)
		warn_if_incomplete(capture, options->file);
	return result;
}

int read_input(struct capture *capture, const struct options *options, struct error *error)
{
	if (read_any_input(capture, options, error))
		return -1;
	fail_if_empty(capture, options->file, error);
	return 0;
}

/* Single events are recorded even while the module is stopped. */
int read_events_or_input(struct capture *capture, const struct options *options, struct error *error)
{
	if (read_any_input(capture, options, error))
		return -1;
	if (!capture->trace.kept)
		fail_if_empty(capture, options->file, error);
	return 0;
}

int read_hosts(struct capture *joined, const struct options *options, struct error *error)
{
	int result;

	if (options->duration_ns)
		return fail(error, STATUS_INPUT,
			    "-d samples the live system; drop it, or the files");
	joined->progress = show_reading;
	result = hosts_load(joined, options->sides[0].files, options->sides[0].count, error);
	end_progress();
	for (size_t i = 0; !result && i < joined->hosts->count; i++) {
		const struct host *host = &joined->hosts->hosts[i];

		warn_if_incomplete(host->capture, host->file);
		say_filter(host->capture);
		fail_if_empty(host->capture, host->file, error);
	}
	return result;
}
