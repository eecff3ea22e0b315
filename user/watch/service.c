// SPDX-License-Identifier: GPL-2.0
/* The service's main loop: it reads the module, waits while that is absent, and handles signals. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/process.h"
#include "record/live.h"
#include "watch/watch.h"

#define TRIGGER_NS	SEC		/* between checks of the triggers */
#define RETRY_NS	(250 * MSEC)
#define DETACH_NS	(10 * SEC)
#define COVERAGE_NS	(60 * SEC)	/* between lines about it in the log */
#define COVERAGE_STEP	0.1
#define METER_PARTS	200		/* each kind of meter may take one part of a CPU's budget */

/* The sketches in one interval that get a path its own label at once. */
#define LEAST_SKETCHES	10

/* The budget is set by a lease, which the kernel ends however the service exits. */
static int take_lease(struct watch *watch, double percent, struct error *error)
{
	watch->lease = lease_open(LIVE_FOLDER);
	if (watch->lease < 0 && errno == ENOENT)
		return fail(error, STATUS_ACCESS,
			    "the loaded module is too old for --budget; reload it");
	if (watch->lease >= 0 && !lease_set_budget(watch->lease, percent))
		return 0;
	return fail_errno(error, "set the budget in", LIVE_FOLDER "/lease");
}

/* Leaves alone a budget that somebody else has set since. */
static void update_lease(const struct watch *watch, double percent)
{
	if (watch->lease < 0)
		return;
	if (!lease_set_budget(watch->lease, percent))
		say("the module's budget is now %g%%", module_budget(LIVE_FOLDER));
	else if (errno != ESTALE)
		say("cannot change the module's budget: %s", strerror(errno));
}

void watch_end_lease(struct watch *watch)
{
	close_if_open(watch->lease);
	watch->lease = -1;
}

static void handle_signals(struct watch *watch)
{
	struct signalfd_siginfo info;

	while (read(watch->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1)
			triggers_signal(&watch->triggers);
		watch->detaching |= info.ssi_signo == SIGHUP;
		watch->ending |= info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM;
	}
	watch->ending |= monotonic_ns() >= watch->deadline_ns;
	review_reap(watch, WNOHANG);
	save_reap(watch, WNOHANG);
}

static void log_coverage(struct watch *watch)
{
	double coverage = watch->metrics.coverage, change = coverage - watch->logged_coverage;

	if (monotonic_ns() < watch->coverage_quiet_ns ||
	    ((coverage == 1) == (watch->logged_coverage == 1) && fabs(change) < COVERAGE_STEP))
		return;
	if (coverage == 1)
		say("coverage is 100%% again");
	else if (coverage > 0)
		say("%s", coverage_str(&(struct losses){ .coverage = coverage }).text);
	else
		say("coverage 0%%: the module is stopped or paused; see " LIVE_FOLDER "/control");
	watch->logged_coverage = coverage;
	watch->coverage_quiet_ns = monotonic_ns() + COVERAGE_NS;
}

static void publish(struct watch *watch)
{
	struct error error;
	bool fails;

	if (!watch->settings->textfile)
		return;
	fails = textfile_write(watch, &error);
	if (fails != watch->textfile_fails)
		say("%s", fails ? error.text : "the metrics are being written again");
	watch->textfile_fails = fails;
	watch->textfile_failures += fails;
}

static __u64 interval_end_ns(const struct watch *watch)
{
	return min(watch->interval_ns + watch->settings->every_ns, watch->deadline_ns);
}

static void update_budget(struct watch *watch)
{
	const __u64 *time_ns = watch->metrics.time_ns;
	double before = budget_module_percent(&watch->budget);
	struct cpu_totals totals = {
		.now_ns = monotonic_ns(),
		.busy_ns = time_ns[MODULE_BUSY],
		.module_ns = time_ns[MODULE_COST],
		.readers_ns = watch->metrics.readers_ns,
		.held_ns = watch->metrics.held_ns,
		.service_ns = cpu_time_ns(RUSAGE_SELF),
	};

	budget_end_interval(&watch->budget, &totals);
	if (budget_module_percent(&watch->budget) != before)
		update_lease(watch, budget_module_percent(&watch->budget));
}

static void end_interval(struct watch *watch)
{
	metrics_end_interval(&watch->metrics);
	if (!watch->ending)
		update_budget(watch);
	if (watch->segmenter.live) {
		log_coverage(watch);
		review_start(watch);
	}
	watch->interval_ns = monotonic_ns();
	publish(watch);
}

static int cut(struct watch *watch, struct error *error)
{
	if (segmenter_cut(&watch->segmenter, error))
		return -1;
	metrics_end_capture(&watch->metrics, watch->segmenter.capture);
	save_start(watch);
	return 0;
}

static int follow(struct watch *watch, struct error *error)
{
	for (;;) {
		__u64 until_ns = min(interval_end_ns(watch), monotonic_ns() + TRIGGER_NS);
		enum live_end end = segmenter_run(&watch->segmenter, until_ns, watch->signals,
						  error);
		bool interval_is_over = monotonic_ns() >= interval_end_ns(watch);

		if (end == LIVE_FAILED)
			return -1;
		handle_signals(watch);
		if (watch->ending || watch->detaching)
			return cut(watch, error);
		if (end != LIVE_FULL && !interval_is_over && !save_is_due(watch))
			continue;
		if (cut(watch, error))
			return -1;
		if (interval_is_over)
			end_interval(watch);
		if (segmenter_resume(&watch->segmenter, error))
			return -1;
	}
}

static void watch_detach(struct watch *watch)
{
	segmenter_close(&watch->segmenter);
	watch_end_lease(watch);
	metrics_end_capture(&watch->metrics, NULL);
}

static int watch_attach(struct watch *watch, struct error *error)
{
	double percent = budget_module_percent(&watch->budget);

	if (!segmenter_open(&watch->segmenter, LIVE_FOLDER, watch->history, &watch->visitor,
			    error) &&
	    (percent < 0 || !take_lease(watch, percent, error))) {
		if (percent > 0)
			live_set_duty_cycle(watch->segmenter.live,
					    METER_PARTS * 100 / watch->settings->budget);
		return 0;
	}
	watch_detach(watch);
	return -1;
}

static void idle(struct watch *watch)
{
	poll(&(struct pollfd){ .fd = watch->signals, .events = POLLIN }, 1, RETRY_NS / MSEC);
	handle_signals(watch);
	save_start(watch);
	if (!watch->ending && monotonic_ns() >= interval_end_ns(watch))
		end_interval(watch);
}

/* Changes when the module is reloaded, which creates its files anew. 0 if it is absent. */
static __u64 module_stamp(void)
{
	struct stat info;

	return stat(LIVE_FOLDER, &info) ? 0 : timespec_ns(info.st_ctim);
}

static void stay_detached(struct watch *watch, __u64 stamp)
{
	__u64 until_ns = 0;

	say("let go of the module, until it is reloaded or for %s", time_str(DETACH_NS).text);
	while (!watch->ending && module_stamp() == stamp &&
	       (watch->detaching || monotonic_ns() < until_ns)) {
		if (watch->detaching)
			until_ns = monotonic_ns() + DETACH_NS;
		watch->detaching = false;
		idle(watch);
	}
}

static void await_module(struct watch *watch)
{
	struct error error, logged = {};

	for (idle(watch); !watch->ending; idle(watch)) {
		watch->detaching = false;
		/* Attaching clears the history, so a pending save goes first. */
		if (triggers_pending(&watch->triggers) != TRIGGER_KINDS)
			continue;
		if (!watch_attach(watch, &error)) {
			say("following the module again");
			publish(watch);
			return;
		}
		if (strcmp(error.text, logged.text))
			say("waiting: %s", error.text);
		logged = error;
	}
}

/* Runs until it is told to end, and survives every failure. */
static void watch_follow(struct watch *watch)
{
	while (!watch->ending) {
		struct error error;
		__u64 stamp;

		if (follow(watch, &error))
			say("%s", error.text);
		stamp = module_stamp();
		watch_detach(watch);
		if (watch->ending)
			break;
		end_interval(watch);
		if (watch->detaching)
			stay_detached(watch, stamp);
		if (!watch->ending)
			await_module(watch);
	}
	save_reap(watch, 0);
	save_start(watch);
	save_reap(watch, 0);
	end_interval(watch);
}

static bool is_own_sketch(const struct watch *watch, const struct sketch_sketch *sketch)
{
	for (unsigned int i = 0; i < sketch->nr_stages; i++)
		if (is_own_tier(watch->segmenter.capture, sketch->stages[i].tier, watch->program))
			return true;
	return false;
}

static void check_latency(struct watch *watch, const struct sketch_sketch *head, const char *label)
{
	if (head->latency_ns >= watch->triggers.least_ns && is_sample(head) &&
	    !is_own_sketch(watch, head))
		triggers_check_sketch(&watch->triggers, &watch->metrics, watch->segmenter.capture,
				      head, label);
}

/* A counter must wait until the reply is over. A trigger cannot, or the past would be gone. */
static void take_provisional(void *data, const struct sketch_sketch *head)
{
	check_latency(data, head, NULL);
}

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct watch *watch = data;
	const struct sketch_sketch *head = &sketch->head;
	const char *label = metrics_add_sketch(&watch->metrics, watch->segmenter.capture, head);

	if (!(head->header.flags & SKETCH_PROVISIONAL))
		check_latency(watch, head, label);
}

static void take_queue(void *data, const struct sketch_queue *queue)
{
	struct watch *watch = data;

	metrics_add_queue(&watch->metrics, watch->segmenter.capture, queue);
}

static void name_program(struct watch *watch)
{
	char *path = realpath("/proc/self/exe", NULL);

	snprintf(watch->program, sizeof(watch->program), "%s", path ? basename(path) : "sketch");
	free(path);
}

static struct watch *watch_new(const struct watch_settings *settings)
{
	struct watch *watch = must_zalloc(1, sizeof(*watch));
	void *shared = mmap(NULL, sizeof(*watch->results), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	__u64 now = monotonic_ns();

	watch->settings = settings;
	watch->signals = -1;
	watch->lease = -1;
	watch->archive.lock = -1;
	watch->results = must_have(shared == MAP_FAILED ? NULL : shared);
	watch->visitor = (struct visitor){
		.sketch = take_sketch, .provisional = take_provisional, .queue = take_queue,
		.data = watch, .heads_only = true,
	};
	watch->history = history_new(settings->memory_bytes, settings->keep_ns);
	watch->interval_ns = now;
	watch->deadline_ns = settings->duration_ns ? now + settings->duration_ns : LIVE_FOREVER;
	watch->logged_coverage = 1;
	name_program(watch);
	budget_init(&watch->budget, settings->budget, now);
	metrics_init(&watch->metrics, settings->labels, LEAST_SKETCHES);
	triggers_init(&watch->triggers, &settings->triggers);
	return watch;
}

static void watch_free(struct watch *watch)
{
	watch_detach(watch);
	archive_close(&watch->archive);
	metrics_free(&watch->metrics);
	history_free(watch->history);
	munmap(watch->results, sizeof(*watch->results));
	close_if_open(watch->signals);
	free(watch);
}

/* A wrong path is an error. A full disk is not, since it may get room again. */
static int try_textfile(struct watch *watch, struct error *error)
{
	struct error failure;

	if (!watch->settings->textfile || !textfile_write(watch, &failure) || errno == ENOSPC ||
	    errno == EDQUOT)
		return 0;
	*error = failure;
	return -1;
}

static int start(struct watch *watch, struct error *error)
{
	const struct watch_settings *settings = watch->settings;

	/* A log that has gone, or a limit on the size of files, then only fails a write. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	watch->signals = signals_open_for(SIGNALS(SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGCHLD),
					  error);
	if (watch->signals < 0 ||
	    archive_open(&watch->archive, settings->folder, settings->disk_bytes, error))
		return -1;
	watch->results->archive_bytes = archive_prune(&watch->archive);
	save_restore_gaps(watch);
	if (watch_attach(watch, error) || try_textfile(watch, error))
		return -1;
	say("watching, with up to %s in memory; captures go to %s",
	    time_str(settings->keep_ns).text, settings->folder);
	return 0;
}

int watch_serve(const struct watch_settings *settings, struct error *error)
{
	struct watch *watch = watch_new(settings);
	int result = start(watch, error);

	if (!result)
		watch_follow(watch);
	watch_free(watch);
	return result;
}
