// SPDX-License-Identifier: GPL-2.0
/*
 * The service's child processes. A review looks at one interval for findings, bursts and patterns.
 * A save writes the history and its diagnosis to the archive.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/writer.h"
#include "lib/file.h"
#include "watch/watch.h"

#define NICENESS	10

/* A capture is no larger than the history that it holds. This is room for what a save adds. */
#define EXTRA_BYTES	(64 << 10)
#define RETRIES_IN_GAP	10

enum worker_state { WORKER_UNCHANGED, WORKER_DONE, WORKER_FAILED };

static int work(struct watch *watch, const char *name,
		int (*job)(const struct watch *watch, struct error *error))
{
	struct error error = {};

	/* A worker must hold neither the module nor the lock on the folder. */
	if (watch->segmenter.live)
		live_close(watch->segmenter.live);
	watch_end_lease(watch);
	archive_close(&watch->archive);
	prctl(PR_SET_NAME, name);
	setpriority(PRIO_PROCESS, 0, NICENESS);
	if (!job(watch, &error))
		return 0;
	say("%s", error.text);
	return 1;
}

/* Run @job in a child called @name, which reports its own failure. */
static void worker_start(struct watch *watch, struct worker *worker, const char *name,
			 int (*job)(const struct watch *watch, struct error *error))
{
	pid_t parent = getpid(), child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(getppid() == parent ? work(watch, name, job) : 1);
	}
	if (child > 0) {
		worker->pid = child;
		return;
	}
	say("cannot start %s: %s", name, strerror(errno));
	worker->failed++;
}

static __u64 used_ns(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * SEC +
	       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000ULL;
}

__u64 cpu_time_ns(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return used_ns(&usage);
}

/* @options are wait4()'s. @cpu_ns is set if it has ended. */
static enum worker_state worker_reap(struct worker *worker, int options, __u64 *cpu_ns)
{
	struct rusage usage;
	int status;

	if (!worker->pid || wait4(worker->pid, &status, options, &usage) != worker->pid)
		return WORKER_UNCHANGED;
	if (WIFSIGNALED(status))
		say("worker %d was ended by signal %d", worker->pid, WTERMSIG(status));
	worker->pid = 0;
	*cpu_ns = used_ns(&usage);
	worker->done += !status;
	worker->failed += !!status;
	return status ? WORKER_FAILED : WORKER_DONE;
}

/* Feed @model the history from @from_ns on, and finish it. */
static int read_history(const struct watch *watch, __u64 from_ns, struct model *model,
			struct error *error)
{
	if (history_replay(watch->history, from_ns, LIVE_FOREVER, NULL,
			   capture_sink(model->capture), error))
		return -1;
	model_finish(model);
	return 0;
}

static int diagnose(const struct watch *watch, struct error *error)
{
	struct model *model = model_new(capture_new(), (struct focus){});
	struct diagnosis *diagnosis = diagnosis_new(model);
	int result = read_history(watch, watch->interval_ns, model, error);

	if (!result) {
		diagnosis_finish(diagnosis);
		anomalies_add_findings(&watch->results->anomalies, diagnosis, watch->program);
	}
	diagnosis_free(diagnosis);
	input_free(model);
	return result;
}

static int mine(const struct watch *watch, struct error *error)
{
	struct model *model = model_new(capture_new(), (struct focus){});
	struct mining *mining = anomalies_mining_new(model);
	int result = read_history(watch, watch->interval_ns, model, error) ?:
		     mining_finish(mining, error);

	if (!result)
		anomalies_add_mining(&watch->results->anomalies, mining, watch->program);
	mining_free(mining);
	input_free(model);
	return result;
}

static bool wants_findings(const struct watch_settings *settings)
{
	return settings->textfile || settings->triggers.kinds & 1U << TRIGGER_FINDING;
}

static bool wants_mining(const struct watch_settings *settings)
{
	return settings->triggers.kinds & (1U << TRIGGER_BURST | 1U << TRIGGER_PATTERN);
}

static int review(const struct watch *watch, struct error *error)
{
	watch->results->anomalies.count = 0;
	if (wants_findings(watch->settings) && diagnose(watch, error))
		return -1;
	return wants_mining(watch->settings) ? mine(watch, error) : 0;
}

void review_start(struct watch *watch)
{
	if (!watch->metrics.coverage ||
	    (!wants_findings(watch->settings) && !wants_mining(watch->settings)))
		return;
	if (watch->reviewer.pid || !budget_grant_review(&watch->budget)) {
		watch->reviews_skipped++;
		return;
	}
	worker_start(watch, &watch->reviewer, "sketch-review", review);
}

void review_reap(struct watch *watch, int options)
{
	const struct anomalies *anomalies = &watch->results->anomalies;
	__u64 cpu_ns;
	enum worker_state state = worker_reap(&watch->reviewer, options, &cpu_ns);

	if (state != WORKER_UNCHANGED)
		budget_pay_review(&watch->budget, cpu_ns);
	if (state != WORKER_DONE)
		return;
	for (unsigned int i = 0; i < anomalies->count; i++) {
		const struct anomaly *anomaly = &anomalies->items[i];

		if (anomaly->kind == TRIGGER_FINDING)
			metrics_add_finding(&watch->metrics, anomaly->label.text, anomaly->lost_ns);
	}
	series_end_interval(&watch->metrics.findings);
	triggers_check_review(&watch->triggers, anomalies->items, anomalies->count, monotonic_ns());
}

/* Only the segments around the sketch are held in memory. */
static int explain_sketch(FILE *out, const struct watch *watch, const struct sketch_sketch *slow,
			  struct error *error)
{
	struct model *model = model_new(capture_new(), (struct focus){});
	struct show *show = show_new(model, (struct query){
		.by_id = true, .sketch = slow->id, .shape = ANY_SHAPE,
	});
	int result;

	model->capture->visitor = NULL;
	result = history_replay(watch->history, slow->start_ns,
				slow->start_ns + slow->latency_ns + SEC, NULL,
				capture_sink(model->capture), error) ?:
		 model_replay(model, error) ?: show_finish(show, error);
	if (!result)
		print_saved_sketch(out, show);
	show_free(show);
	input_free(model);
	return result;
}

/* What goes beside the capture at @path. */
static int explain_history(FILE *out, const struct watch *watch, const char *path,
			   struct error *error)
{
	const struct trigger *latency = &watch->triggers.kinds[TRIGGER_LATENCY];
	struct model *model = model_new(capture_new(), (struct focus){});
	struct diagnosis *diagnosis = diagnosis_new(model);
	int result = read_history(watch, 0, model, error);

	if (!result) {
		diagnosis_finish(diagnosis);
		print_saved_reasons(out, &watch->triggers, diagnosis);
		if (latency->pending)
			result = explain_sketch(out, watch, &latency->sketch, error);
		print_saved_findings(out, &watch->triggers, diagnosis, path);
	}
	diagnosis_free(diagnosis);
	input_free(model);
	return result;
}

static int fill_capture(const struct watch *watch, struct target *target, struct error *error)
{
	struct writer *writer = writer_new(target->fd, target->path, error);
	int result;

	if (!writer)
		return -1;
	writer_spare_floods(writer);
	result = history_replay(watch->history, 0, LIVE_FOREVER,
				watch->segmenter.live && !watch->detaching ? LIVE_FOLDER : NULL,
				(struct sink){ writer_put, writer, true }, error);
	writer_free(writer);
	return result;
}

static int fill_diagnosis(const struct watch *watch, const struct archive_name *name,
			  struct target *target, struct error *error)
{
	struct archive_path capture = archive_path(&watch->archive, name, ARCHIVE_CAPTURE);
	char *text = NULL;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));
	int result = explain_history(out, watch, capture.text, error);

	fclose(out);
	if (!result && dprintf(target->fd, "%s", text) < 0)
		result = fail_errno(error, "write", target->path);
	free(text);
	return result;
}

/* A file gets its name only once it is whole. */
static int write_file(const struct watch *watch, const struct archive_name *name,
		      enum archive_file file, struct error *error)
{
	const struct archive *archive = &watch->archive;
	struct archive_path path = archive_path(archive, name, file);
	struct target target;

	if (target_open(&target, archive_path(archive, name, ARCHIVE_PARTIAL).text, error))
		return -1;
	if (file == ARCHIVE_CAPTURE ? fill_capture(watch, &target, error) :
				      fill_diagnosis(watch, name, &target, error)) {
		target_abandon(&target, false);
		return -1;
	}
	if (target_commit(&target, error))
		return -1;
	return rename(target.path, path.text) ? fail_errno(error, "rename", target.path) : 0;
}

static int save(const struct watch *watch, struct error *error)
{
	enum trigger_kind kind = triggers_pending(&watch->triggers);
	const char *reason = watch->triggers.kinds[kind].reason.text;
	struct archive_name name = {};
	struct archive_path path;
	struct error cause;
	int result = archive_add(&watch->archive, trigger_name(kind),
				 history_bytes(watch->history) + EXTRA_BYTES, &name, &cause) ?:
		     write_file(watch, &name, ARCHIVE_CAPTURE, &cause);

	path = archive_path(&watch->archive, &name, ARCHIVE_CAPTURE);
	if (!result && write_file(watch, &name, ARCHIVE_DIAGNOSIS, &cause))
		say("%s has no diagnosis: %s", path.text, cause.text);
	watch->results->archive_bytes = archive_prune(&watch->archive);
	if (!result && access(path.text, F_OK))
		result = fail(&cause, STATUS_INPUT, "the capture alone is larger than --disk");
	if (result)
		return fail(error, cause.status, "not saved, as %s: %s", cause.text, reason);
	say("saved %s: %s", path.text, reason);
	return 0;
}

bool save_is_due(const struct watch *watch)
{
	return !watch->saver.pid && triggers_pending(&watch->triggers) != TRIGGER_KINDS;
}

static void count_save(struct watch *watch, bool done)
{
	__u64 retry_ns = monotonic_ns() + watch->settings->triggers.gap_ns / RETRIES_IN_GAP;

	for (unsigned int kind = 0; kind < TRIGGER_KINDS; kind++) {
		if (!(watch->saving >> kind & 1))
			continue;
		watch->saved[kind] += done;
		if (!done)
			watch->triggers.kinds[kind].allowed_ns = retry_ns;
	}
}

void save_start(struct watch *watch)
{
	if (!save_is_due(watch))
		return;
	worker_start(watch, &watch->saver, "sketch-save", save);
	watch->saving = triggers_take(&watch->triggers,
				      monotonic_ns() + watch->settings->triggers.gap_ns);
	if (!watch->saver.pid)
		count_save(watch, false);
}

void save_reap(struct watch *watch, int options)
{
	__u64 cpu_ns;
	enum worker_state state = worker_reap(&watch->saver, options, &cpu_ns);

	if (state == WORKER_UNCHANGED)
		return;
	budget_pay_save(&watch->budget, cpu_ns);
	count_save(watch, state == WORKER_DONE);
}

void save_restore_gaps(struct watch *watch)
{
	__u64 now = monotonic_ns(), gap_ns = watch->settings->triggers.gap_ns;

	for (unsigned int kind = 0; kind < TRIGGER_KINDS; kind++) {
		__u64 ago = span(archive_latest(&watch->archive, trigger_name(kind)), time(NULL));

		watch->triggers.kinds[kind].allowed_ns =
			ago * SEC < gap_ns ? now + gap_ns - ago * SEC : 0;
	}
}
