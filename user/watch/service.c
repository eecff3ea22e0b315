// SPDX-License-Identifier: GPL-2.0
/* Setting the service up, and taking it down. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "lib/util.h"
#include "watch/watch.h"

/* In one round, for a path to be given a label at once. */
#define LEAST_SKETCHES	10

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
