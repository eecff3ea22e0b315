// SPDX-License-Identifier: GPL-2.0
/* The service's main loop: it reads the module, waits while that is absent, and handles signals. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/util.h"
#include "record/lease.h"
#include "watch/watch.h"

#define TRIGGER_NS	SEC		/* between looks at the triggers */
#define RETRY_NS	(250 * MSEC)
#define LET_GO_NS	(10 * SEC)
#define COVERAGE_NS	(60 * SEC)	/* between lines about it in the log */
#define COVERAGE_STEP	0.1
#define METER_PARTS	200		/* each kind may take one, of one CPU's budget */

/* In one round, for a path to be given a label at once. */
#define LEAST_SKETCHES	10

/* The budget is set by a lease, which the kernel ends however the service exits. */
static int budget_apply(struct watch *watch, double percent, struct error *error)
{
	watch->lease = lease_open(LIVE_FOLDER);
	if (watch->lease < 0 && errno == ENOENT)
		return fail(error, STATUS_ACCESS, "the loaded module is too old for --budget; reload it");
	if (watch->lease >= 0 && !lease_set_budget(watch->lease, percent))
		return 0;
	fail_errno(error, "set the budget in", LIVE_FOLDER "/lease");
	budget_restore(watch);
	return -1;
}

/* Leaves alone a budget that somebody else has set since. */
static void budget_change(const struct watch *watch, double percent)
{
	if (watch->lease < 0)
		return;
	if (!lease_set_budget(watch->lease, percent))
		say("the module's budget is now %g%%", module_budget(LIVE_FOLDER));
	else if (errno != ESTALE)
		say("cannot change the module's budget: %s", strerror(errno));
}

void budget_restore(struct watch *watch)
{
	close_if_open(watch->lease);
	watch->lease = -1;
}

static void heed_signals(struct watch *watch)
{
	struct signalfd_siginfo info;

	while (read(watch->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1)
			triggers_signal(&watch->triggers);
		watch->letting_go |= info.ssi_signo == SIGHUP;
		watch->ending |= info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM;
	}
	watch->ending |= monotonic_ns() >= watch->deadline_ns;
	review_reap(watch, WNOHANG);
	save_reap(watch, WNOHANG);
}

static void tell_coverage(struct watch *watch)
{
	double coverage = watch->metrics.coverage, change = coverage - watch->told_coverage;

	if (monotonic_ns() < watch->coverage_quiet_ns ||
	    ((coverage == 1) == (watch->told_coverage == 1) && change < COVERAGE_STEP &&
	     change > -COVERAGE_STEP))
		return;
	if (coverage == 1)
		say("coverage is 100%% again");
	else if (coverage > 0)
		say("%s", coverage_str(&(struct losses){ .coverage = coverage }).text);
	else
		say("coverage 0%%: the module is stopped or paused; see " LIVE_FOLDER "/control");
	watch->told_coverage = coverage;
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

static __u64 round_end_ns(const struct watch *watch)
{
	return min(watch->round_ns + watch->settings->every_ns, watch->deadline_ns);
}

static void keep_budget(struct watch *watch)
{
	const __u64 *time_ns = watch->metrics.time_ns;
	double before = purse_module_percent(&watch->purse);
	struct spending totals = {
		.now_ns = monotonic_ns(),
		.busy_ns = time_ns[MODULE_BUSY],
		.module_ns = time_ns[MODULE_COST],
		.readers_ns = watch->metrics.readers_ns,
		.held_ns = watch->metrics.held_ns,
		.service_ns = cpu_time_ns(RUSAGE_SELF),
	};

	purse_end_round(&watch->purse, &totals);
	if (purse_module_percent(&watch->purse) != before)
		budget_change(watch, purse_module_percent(&watch->purse));
}

static void end_round(struct watch *watch)
{
	metrics_end_round(&watch->metrics);
	if (!watch->ending)
		keep_budget(watch);
	if (watch->tape.live) {
		tell_coverage(watch);
		review_start(watch);
	}
	watch->round_ns = monotonic_ns();
	publish(watch);
}

static int cut(struct watch *watch, struct error *error)
{
	if (tape_cut(&watch->tape, error))
		return -1;
	metrics_end_capture(&watch->metrics, watch->tape.capture);
	save_start(watch);
	return 0;
}

static int follow(struct watch *watch, struct error *error)
{
	for (;;) {
		__u64 until_ns = min(round_end_ns(watch), monotonic_ns() + TRIGGER_NS);
		enum live_end end = tape_run(&watch->tape, until_ns, watch->signals, error);
		bool round_is_over = monotonic_ns() >= round_end_ns(watch);

		if (end == LIVE_FAILED)
			return -1;
		heed_signals(watch);
		if (watch->ending || watch->letting_go)
			return cut(watch, error);
		if (end != LIVE_FULL && !round_is_over && !save_is_due(watch))
			continue;
		if (cut(watch, error))
			return -1;
		if (round_is_over)
			end_round(watch);
		if (tape_resume(&watch->tape, error))
			return -1;
	}
}

static int watch_attach(struct watch *watch, struct error *error)
{
	double percent = purse_module_percent(&watch->purse);

	if (!tape_open(&watch->tape, LIVE_FOLDER, watch->past, &watch->visitor, error) &&
	    (percent < 0 || !budget_apply(watch, percent, error))) {
		if (percent > 0)
			live_set_thrift(watch->tape.live, METER_PARTS * 100 / watch->settings->budget);
		return 0;
	}
	tape_close(&watch->tape);
	metrics_end_capture(&watch->metrics, NULL);
	return -1;
}

static void idle(struct watch *watch)
{
	poll(&(struct pollfd){ .fd = watch->signals, .events = POLLIN }, 1, RETRY_NS / MSEC);
	heed_signals(watch);
	save_start(watch);
	if (!watch->ending && monotonic_ns() >= round_end_ns(watch))
		end_round(watch);
}

/* A load makes the module's files anew. 0 if there is none. */
static __u64 module_stamp(void)
{
	struct stat info;

	return stat(LIVE_FOLDER, &info) ? 0 : info.st_ctim.tv_sec * SEC + info.st_ctim.tv_nsec;
}

static void let_go(struct watch *watch, __u64 stamp)
{
	__u64 until_ns = 0;

	say("let go of the module, until it is reloaded or for %s", time_str(LET_GO_NS).text);
	while (!watch->ending && module_stamp() == stamp &&
	       (watch->letting_go || monotonic_ns() < until_ns)) {
		if (watch->letting_go)
			until_ns = monotonic_ns() + LET_GO_NS;
		watch->letting_go = false;
		idle(watch);
	}
}

static void await_module(struct watch *watch)
{
	struct error error, told = {};

	for (idle(watch); !watch->ending; idle(watch)) {
		watch->letting_go = false;
		/* Attaching forgets the past, so what waits to be saved goes first. */
		if (triggers_pending(&watch->triggers) != TRIGGER_KINDS)
			continue;
		if (!watch_attach(watch, &error)) {
			say("following the module again");
			publish(watch);
			return;
		}
		if (strcmp(error.text, told.text))
			say("waiting: %s", error.text);
		told = error;
	}
}

/* Until it is told to end. It outlasts every failure. */
static void watch_follow(struct watch *watch)
{
	while (!watch->ending) {
		struct error error;
		__u64 stamp;

		if (follow(watch, &error))
			say("%s", error.text);
		stamp = module_stamp();
		tape_close(&watch->tape);
		budget_restore(watch);
		metrics_end_capture(&watch->metrics, NULL);
		if (watch->ending)
			break;
		end_round(watch);
		if (watch->letting_go)
			let_go(watch, stamp);
		if (!watch->ending)
			await_module(watch);
	}
	save_reap(watch, 0);
	save_start(watch);
	save_reap(watch, 0);
	end_round(watch);
}

static bool is_own_sketch(const struct watch *watch, const struct sketch_sketch *sketch)
{
	for (unsigned int i = 0; i < sketch->nr_stages; i++)
		if (is_own_tier(watch->tape.capture, sketch->stages[i].tier, watch->program))
			return true;
	return false;
}

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct watch *watch = data;
	const struct sketch_sketch *head = &sketch->head;
	const char *label = metrics_add_sketch(&watch->metrics, watch->tape.capture, head);

	if (head->latency_ns >= watch->triggers.least_ns &&
	    !(head->header.flags & SKETCH_NO_SAMPLE) && !is_own_sketch(watch, head))
		triggers_judge_sketch(&watch->triggers, &watch->metrics, watch->tape.capture, head,
				      label);
}

static void take_queue(void *data, const struct sketch_queue *queue)
{
	struct watch *watch = data;

	metrics_add_queue(&watch->metrics, watch->tape.capture, queue);
}

static int open_signals(struct watch *watch, struct error *error)
{
	static const int heeded[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGCHLD };
	sigset_t mask;

	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(heeded); i++)
		sigaddset(&mask, heeded[i]);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	signal(SIGCHLD, SIG_DFL);
	/* A log that has gone, or a limit on the size of files, then only fails a write. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	watch->signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	return watch->signals < 0 ? fail_errno(error, "wait for", "signals") : 0;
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
		.sketch = take_sketch, .queue = take_queue, .data = watch, .heads_only = true
	};
	watch->past = past_new(settings->memory_bytes, settings->keep_ns);
	watch->round_ns = now;
	watch->deadline_ns = settings->duration_ns ? now + settings->duration_ns : LIVE_FOREVER;
	watch->told_coverage = 1;
	name_program(watch);
	purse_init(&watch->purse, settings->budget, now);
	metrics_init(&watch->metrics, settings->labels, LEAST_SKETCHES);
	triggers_init(&watch->triggers, &settings->triggers);
	return watch;
}

static void watch_free(struct watch *watch)
{
	tape_close(&watch->tape);
	budget_restore(watch);
	archive_close(&watch->archive);
	metrics_free(&watch->metrics);
	past_free(watch->past);
	munmap(watch->results, sizeof(*watch->results));
	close_if_open(watch->signals);
	free(watch);
}

/* A path that is wrong is refused. A disk that is full may not stay so. */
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

	if (open_signals(watch, error) ||
	    archive_open(&watch->archive, settings->folder, settings->disk_bytes, error))
		return -1;
	watch->results->archive_bytes = archive_tidy(&watch->archive);
	save_recall_gaps(watch);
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
