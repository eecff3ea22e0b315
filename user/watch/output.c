// SPDX-License-Identifier: GPL-2.0
/* What the service writes: the text beside a saved capture, and metrics for node_exporter. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/output.h"
#include "lib/file.h"
#include "model/output.h"
#include "watch/watch.h"

void print_saved_reasons(FILE *out, const struct triggers *triggers,
			 const struct diagnosis *diagnosis)
{
	const struct capture *capture = diagnosis->evidence.capture;
	const struct losses *losses = &diagnosis->evidence.model->losses;

	fprintf(out, "The last %s, at %s\n",
		time_str(span(capture->first_ns, capture->last_ns)).text,
		losses->coverage < 1 ? coverage_str(losses).text : "full coverage");
	for (unsigned int kind = 0; kind < TRIGGER_KINDS; kind++)
		if (triggers->kinds[kind].pending)
			print_paragraph(out, trigger_name(kind), triggers->kinds[kind].reason.text);
	fputc('\n', out);
}

void print_saved_sketch(FILE *out, const struct show *show)
{
	if (show->sketches.count)
		print_sketches(out, show);
	else
		fputs("That sketch had left the memory before it could be saved; raise --memory.\n",
		      out);
	fputc('\n', out);
}

void print_saved_findings(FILE *out, const struct triggers *triggers,
			  const struct diagnosis *diagnosis, const char *path)
{
	const char *name = basename(path);

	print_why_text(out, diagnosis);
	fprintf(out, "\nFor more: sketch report %s -o report.html\n", name);
	if (triggers->kinds[TRIGGER_BURST].pending || triggers->kinds[TRIGGER_PATTERN].pending)
		fprintf(out, "          sketch mine %s\n", name);
}

static void print_resident(FILE *out)
{
	char line[128];
	__u64 pages;

	if (first_line(lines_open("/proc/self/statm"), line, sizeof(line)) &&
	    sscanf(line, "%*u %llu", &pages) == 1)
		print_metric(out, "watch_resident_bytes",
			     "Memory of the service, without its workers.",
			     pages * getpagesize());
}

static void print_triggers(FILE *out, const struct watch *watch)
{
	const char *saved = "watch_saved_total", *held = "watch_held_back_total";

	print_metric_help(out, saved, "Captures saved, under each trigger that asked for them.");
	for (unsigned int kind = 0; kind < TRIGGER_KINDS; kind++)
		print_metric_sample(out, saved, LABELS("trigger", trigger_name(kind)),
				    watch->saved[kind]);
	print_metric_help(out, held, "Triggers that came too soon after a capture of their kind.");
	for (unsigned int kind = TRIGGER_LATENCY; kind < TRIGGER_KINDS; kind++)
		print_metric_sample(out, held, LABELS("trigger", trigger_name(kind)),
				    watch->triggers.kinds[kind].held_back);
}

static void print_work(FILE *out, const struct watch *watch)
{
	const char *reviews = "watch_reviews_total", *failures = "watch_failures_total";

	print_metric_help(out, reviews, "Intervals diagnosed, and those skipped to save CPU time.");
	print_metric_sample(out, reviews, LABELS("result", "done"), watch->reviewer.done);
	print_metric_sample(out, reviews, LABELS("result", "skipped"), watch->reviews_skipped);
	print_metric_help(out, failures, "Work that failed; the log says why.");
	print_metric_sample(out, failures, LABELS("work", "save"), watch->saver.failed);
	print_metric_sample(out, failures, LABELS("work", "review"), watch->reviewer.failed);
	print_metric_sample(out, failures, LABELS("work", "textfile"), watch->textfile_failures);
}

static void print_service(FILE *out, const struct watch *watch)
{
	print_metric(out, "watch_up", "1 while the service is reading from the module.",
		     watch->segmenter.live != NULL);
	print_metric(out, "watch_written_timestamp_seconds", "When this was written.",
		     time(NULL) * SEC);
	print_metric(out, "watch_cpu_seconds_total", "CPU time of the service and its workers.",
		     cpu_time_ns(RUSAGE_SELF) + cpu_time_ns(RUSAGE_CHILDREN));
	print_metric(out, "watch_debt_seconds", "CPU time spent ahead of the budget.",
		     budget_debt_ns(&watch->budget));
	print_resident(out);
	print_metric(out, "watch_past_bytes", "Size of the past that is in memory.",
		     history_bytes(watch->history));
	print_metric(out, "watch_past_seconds", "How far back a capture would reach.",
		     history_span_ns(watch->history));
	print_metric(out, "watch_disk_bytes", "Size of the saved captures, as of the latest.",
		     watch->results->archive_bytes);
	print_triggers(out, watch);
	print_work(out, watch);
}

/* Closes @fd. There is no fsync(): the file is stale after a crash anyway. */
static int fill(int fd, const struct watch *watch)
{
	FILE *out = must_have(fdopen(fd, "w"));
	bool failed;

	print_prometheus(out, &watch->metrics);
	print_service(out, watch);
	failed = fflush(out) || ferror(out) || fchmod(fd, 0644);
	return fclose(out) || failed ? -1 : 0;
}

int textfile_write(const struct watch *watch, struct error *error)
{
	const char *path = watch->settings->textfile;
	char temporary[PATH_MAX + 8];
	struct stat old;
	int fd;

	/* The rename would replace a device or a link, not write to it. */
	if (!lstat(path, &old) && !S_ISREG(old.st_mode)) {
		errno = EINVAL;
		return fail(error, STATUS_INPUT, "cannot write %s: it is not a regular file", path);
	}
	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return fail_errno(error, "write", path);
	if (!fill(fd, watch) && !rename(temporary, path))
		return 0;
	fail_errno(error, "write", path);
	unlink(temporary);
	return -1;
}
