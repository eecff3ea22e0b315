// SPDX-License-Identifier: GPL-2.0
/* Reads the loaded module's files, and passes what they hold to a sink as chunks. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/event.h"
#include "capture/records.h"
#include "capture/trace.h"
#include "lib/file.h"
#include "lib/text.h"
#include "lib/util.h"
#include "record/collector.h"
#include "record/live.h"
#include "record/stacks.h"

#define FLUSH_NS	(250 * MSEC)	/* what a killed recorder can lose */
#define SHORT_DRAIN_NS	(20 * MSEC)
#define DRAIN_NS	(2 * SEC)	/* a busy stream may never run dry */
#define CLOSING_BYTES	(64ULL << 20)	/* left free for the end of a recording */

struct live {
	const char *folder;
	char *const *command;
	int stream, events, lease;
	struct trace trace;
	struct sink sink;
	struct symbolizer *symbolizer;	/* NULL without stacks */
	struct collector *collector;	/* NULL if only exemplars are read */
	__u64 total, flushed_ns;
	__u64 traced_ns, began_traced_ns;	/* as the stats view has it */
	bool unfinished_only, keeps_schedstat;
	size_t held;		/* bytes in @records, which may end inside a record */
	struct chunk records, stats, packets, other;
};

int lease_open(const char *folder)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/lease", folder);
	return open(path, O_WRONLY | O_CLOEXEC);
}

int lease_set_budget(int lease, double percent)
{
	return dprintf(lease, "budget=%.2f\n", percent) < 0 ? -1 : 0;
}

double module_budget(const char *folder)
{
	double percent = 0;

	for (struct lines control = lines_open("%s/control", folder); lines_next(&control);)
		if (after_prefix(control.text, "budget="))
			percent = strtod(after_prefix(control.text, "budget="), NULL);
	return percent;
}

static int open_file(const struct live *live, const char *name, int flags, struct error *error)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", live->folder, name);
	fd = open(path, O_CLOEXEC | flags);
	if (fd >= 0)
		return fd;
	if (errno == ENOENT && !strcmp(name, "trace"))
		return fail(error, STATUS_ACCESS,
			    "the loaded module is too old for single events; reload it");
	if (errno == ENOENT) {
		fail(error, STATUS_ACCESS, "the module is not loaded (there is no %s)", path);
		error->module_missing = true;
		return -1;
	}
	if (errno == EBUSY)
		return fail(error, STATUS_ACCESS, "%s is busy: it has all the readers it allows",
			    path);
	return fail(error, STATUS_ACCESS, "cannot open %s: %s%s", path, strerror(errno),
		    errno == EACCES || errno == EPERM ? "; only root may" : "");
}

static int read_failed(const struct live *live, struct error *error)
{
	return fail(error, STATUS_ACCESS, "cannot read from %s: %s", live->folder, strerror(errno));
}

static int pass_on(void *target, const struct chunk *chunk, struct error *error)
{
	struct live *live = target;

	live->total += CHUNK_HEADER_SIZE + chunk->size;
	return live->sink.put(live->sink.target, chunk, error);
}

static int put(struct live *live, struct chunk *chunk, enum chunk_type type, struct error *error)
{
	chunk->type = type;
	chunk->now_ns = monotonic_ns();
	if (live->symbolizer)
		return symbolizer_put(live->symbolizer, chunk, (struct sink){ pass_on, live, true },
				      error);
	return pass_on(live, chunk, error);
}

static bool has_room(const struct live *live, __u64 spare)
{
	if (spare && live->events >= 0)
		spare += SKETCH_TRACE_MAX_RINGS;
	return live->total + spare + 4 * sizeof(struct chunk) <= capture_limit(live->sink.unheld);
}

/* This also makes the module stitch, and stream, the work finished so far. */
static int read_stats(struct live *live, struct error *error)
{
	struct chunk *stats = &live->stats;
	int fd = open_file(live, "stats", O_RDONLY, error);
	const char *elapsed;
	ssize_t got;

	if (fd < 0)
		return -1;
	stats->size = 0;
	while ((got = read(fd, stats->data + stats->size, CHUNK_MAX_DATA - stats->size)) > 0)
		stats->size += got;
	if (got < 0)
		read_failed(live, error);
	close(fd);
	stats->data[min(stats->size, CHUNK_MAX_DATA - 1)] = '\0';
	elapsed = strstr((char *)stats->data, "elapsed_ns=");
	live->traced_ns = elapsed ? strtoull(strchr(elapsed, '=') + 1, NULL, 10) : 0;
	return got < 0 ? -1 : 0;
}

/*
 * Have the module trace in full for the next two seconds. A hold that fails, or lapses, shows in
 * the capture as a gap.
 */
static void renew_hold(const struct live *live)
{
	if (live->lease >= 0)
		dprintf(live->lease, "hold\n");
}

static int put_facts(struct live *live, void (*gather)(struct collector *, FILE *),
		     struct error *error)
{
	struct chunk *chunk = &live->other;
	size_t size = 0, done = 0;
	char *text = NULL, *end;
	FILE *out = must_have(open_memstream(&text, &size));
	int result = 0;

	gather(live->collector, out);
	fclose(out);
	while (!result && has_room(live, 0) &&
	       (end = memrchr(text + done, '\n', min(size - done, CHUNK_MAX_DATA)))) {
		chunk->size = end + 1 - (text + done);
		memcpy(chunk->data, text + done, chunk->size);
		done += chunk->size;
		result = put(live, chunk, CHUNK_FACTS, error);
	}
	free(text);
	return result;
}

static void note_cgroup(struct live *live, const unsigned char *tier, size_t size)
{
	size_t path_at = offsetof(struct sketch_tier, cgroup);

	if (live->collector && size > path_at && tier[path_at] == '/')
		collector_add_cgroup(live->collector, (const char *)tier + path_at, size - path_at);
}

static void drop_finished(struct chunk *chunk)
{
	struct sketch_header header;
	size_t kept = 0;

	for (size_t at = 0; record_size(chunk->data + at, chunk->size - at, &header) > 0;
	     at += header.size) {
		if (header.type == SKETCH_REC_SKETCH && !(header.flags & SKETCH_UNFINISHED))
			continue;
		memmove(chunk->data + kept, chunk->data + at, header.size);
		kept += header.size;
	}
	chunk->size = kept;
}

/* Pass on the whole records held, so that a cut between chunks splits none. */
static int flush(struct live *live, struct error *error)
{
	struct chunk *chunk = &live->records;
	struct sketch_header header;
	size_t done = 0;
	long size;

	for (; (size = record_size(chunk->data + done, live->held - done, &header)) > 0; done += size)
		if (header.type == SKETCH_REC_TIER)
			note_cgroup(live, chunk->data + done, size);
	chunk->size = done;
	if (live->unfinished_only)
		drop_finished(chunk);
	if (chunk->size && put(live, chunk, CHUNK_RECORDS, error))
		return -1;
	live->held -= done;
	memmove(chunk->data, chunk->data + done, live->held);
	return size < 0 ? fail(error, STATUS_INPUT, "the module sent a malformed record") : 0;
}

/* Returns the bytes read, 0 at the end or when none are ready, or -1. */
static long pull(struct live *live, int fd, struct error *error)
{
	ssize_t got = read(fd, live->records.data + live->held, CHUNK_MAX_DATA - live->held);

	if (got < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : read_failed(live, error);
	live->held += got;
	if (live->held > CHUNK_MAX_DATA - SKETCH_MAX_RECORD && flush(live, error))
		return -1;
	return got;
}

static int drain(struct live *live, int fd, __u64 deadline_ns, struct error *error)
{
	long got = 1;

	while (got > 0 && has_room(live, 0) && monotonic_ns() < deadline_ns)
		got = pull(live, fd, error);
	return got < 0 ? -1 : flush(live, error);
}

/* Returns the bytes read, 0 at the end, or -1. The events are passed on as they are. */
static long pull_events(struct live *live, struct error *error)
{
	struct chunk *chunk = &live->packets;
	ssize_t got = read(live->events, chunk->data, sizeof(chunk->data));

	if (got <= 0)
		return got ? read_failed(live, error) : 0;
	chunk->size = got;
	if (!trace_count(&live->trace, chunk))
		return fail(error, STATUS_INPUT, "the module sent a malformed packet");
	/* The stream must first name any new tier that the events refer to. */
	if (pull(live, live->stream, error) < 0 || flush(live, error) ||
	    put(live, chunk, CHUNK_TRACE, error))
		return -1;
	return got;
}

static int choose_events(struct live *live, __u32 classes, struct error *error)
{
	if (dprintf(live->events, "%u", classes) > 0)
		return 0;
	return fail(error, STATUS_ACCESS, "cannot %s the recording of events: %s",
		    classes ? "start" : "stop", strerror(errno));
}

static int finish_events(struct live *live, struct error *error)
{
	long got;

	if (live->events < 0)
		return 0;
	if (choose_events(live, 0, error))
		return -1;
	while ((got = pull_events(live, error)) > 0)
		;
	return got;
}

static int put_exemplars(struct live *live, struct error *error)
{
	int fd = open_file(live, "exemplars", O_RDONLY, error), result;

	if (fd < 0)
		return -1;
	live->held = 0;
	result = drain(live, fd, LIVE_FOREVER, error);
	close(fd);
	return result;
}

static int put_end(struct live *live, struct error *error)
{
	live->other.size = 0;
	return put(live, &live->other, CHUNK_END, error);
}

static struct live *live_new(const char *folder)
{
	struct live *live = must_zalloc(1, sizeof(*live));

	live->folder = folder;
	live->stream = -1;
	live->events = -1;
	live->lease = -1;
	return live;
}

static int open_events(struct live *live, __u32 classes, struct error *error)
{
	if (!classes)
		return 0;
	live->events = open_file(live, "trace", O_RDWR | O_NONBLOCK, error);
	if (live->events < 0)
		return -1;
	if (classes & CLASS_BIT(SKETCH_CLASS_STACK)) {
		live->symbolizer = symbolizer_new(live->folder, error);
		if (!live->symbolizer)
			return -1;
	}
	/* Enabling the events takes a while, so the opening stats are read again after it. */
	return choose_events(live, classes, error) ?: read_stats(live, error);
}

static struct live *open_stream(struct live *live, __u32 classes, struct error *error)
{
	if (!read_stats(live, error) && !open_events(live, classes, error))
		live->stream = open_file(live, "stream", O_RDONLY | O_NONBLOCK, error);
	live->began_traced_ns = live->traced_ns;
	if (live->stream >= 0)
		return live;
	live_close(live);
	return NULL;
}

struct live *live_open_in_full(const char *folder, __u32 classes, struct error *error)
{
	struct live *live = live_new(folder);

	live->lease = lease_open(folder);
	renew_hold(live);
	return open_stream(live, classes, error);
}

struct live *live_open(const char *folder, struct error *error)
{
	return open_stream(live_new(folder), 0, error);
}

void live_close(struct live *live)
{
	close_if_open(live->stream);
	close_if_open(live->events);
	close_if_open(live->lease);
	if (live->symbolizer)
		symbolizer_free(live->symbolizer);
	if (live->collector)
		collector_free(live->collector);
	free(live);
}

const struct trace *live_trace(const struct live *live)
{
	return &live->trace;
}

bool live_saw_nothing(const struct live *live)
{
	return live->traced_ns == live->began_traced_ns && !live->trace.kept;
}

void live_set_command(struct live *live, char *const *command)
{
	live->command = command;
}

int live_put_outcome(struct live *live, const struct command_outcome *outcome, struct error *error)
{
	struct chunk *chunk = &live->other;
	FILE *out = must_have(fmemopen(chunk->data, sizeof(chunk->data), "w"));

	outcome_write(outcome, out);
	chunk->size = ftell(out);
	fclose(out);
	return put(live, chunk, CHUNK_FACTS, error);
}

void live_keep_schedstat(struct live *live)
{
	live->keeps_schedstat = true;
}

int live_begin(struct live *live, struct sink sink, struct error *error)
{
	renew_hold(live);
	live->sink = sink;
	live->collector = collector_new(live->folder, live->command);
	if (live->keeps_schedstat)
		collector_keep_schedstat(live->collector);
	live->flushed_ns = monotonic_ns();
	if (put(live, &live->stats, CHUNK_STATS, error) || put_facts(live, collector_begin, error))
		return -1;
	/* The stream opens with the tiers, so their cgroups can be read before any work is done. */
	if (drain(live, live->stream, monotonic_ns() + SHORT_DRAIN_NS, error) ||
	    put_facts(live, collector_update, error))
		return -1;
	return live->events >= 0 && pull_events(live, error) < 0 ? -1 : 0;
}

enum live_end live_run(struct live *live, __u64 deadline_ns, int wake_fd, struct error *error)
{
	struct pollfd fds[] = {
		{ .fd = live->stream, .events = POLLIN },
		{ .fd = wake_fd, .events = POLLIN },
		{ .fd = live->events, .events = POLLIN },
	};

	while (has_room(live, CLOSING_BYTES)) {
		__u64 now = monotonic_ns();
		__u64 timeout = span(now, min(deadline_ns, live->flushed_ns + FLUSH_NS));
		bool due;

		if (now >= deadline_ns)
			return LIVE_DEADLINE;
		if (poll(fds, ARRAY_SIZE(fds), (timeout + MSEC - 1) / MSEC) < 0) {
			if (errno == EINTR)
				continue;
			return read_failed(live, error);
		}
		if (fds[1].revents)
			return LIVE_WOKEN;
		if (fds[0].revents & (POLLERR | POLLHUP))
			return fail(error, STATUS_ACCESS, "the module closed its stream");
		if (fds[0].revents && pull(live, live->stream, error) < 0)
			return LIVE_FAILED;
		due = monotonic_ns() >= live->flushed_ns + FLUSH_NS;
		if (live->events >= 0 && (due || fds[2].revents) && pull_events(live, error) < 0)
			return LIVE_FAILED;
		if (!due)
			continue;
		renew_hold(live);
		if (flush(live, error) || put_facts(live, collector_update, error))
			return LIVE_FAILED;
		live->flushed_ns = monotonic_ns();
	}
	return LIVE_FULL;
}

static int put_closing(struct live *live, __u64 drain_ns, struct error *error)
{
	return read_stats(live, error) ?:
	       drain(live, live->stream, monotonic_ns() + drain_ns, error) ?:
	       put_facts(live, collector_end, error) ?: put(live, &live->stats, CHUNK_STATS, error);
}

int live_finish(struct live *live, struct error *error)
{
	renew_hold(live);
	if (finish_events(live, error) || put_closing(live, DRAIN_NS, error))
		return -1;
	/* Reading /proc takes a while, and the threads' states must follow on from the stream. */
	if (drain(live, live->stream, monotonic_ns() + DRAIN_NS, error))
		return -1;
	live->unfinished_only = true;
	return put_exemplars(live, error) ?: put_end(live, error);
}

int live_cut(struct live *live, struct error *error)
{
	live->total = 0;
	return put_closing(live, SHORT_DRAIN_NS, error);
}

int live_resume(struct live *live, struct error *error)
{
	collector_prune_cgroups(live->collector);
	return put(live, &live->stats, CHUNK_STATS, error) ?:
	       put_facts(live, collector_begin, error);
}

void live_set_duty_cycle(struct live *live, __u64 one_in)
{
	collector_set_duty_cycle(live->collector, one_in);
}

int live_unfinished(const char *folder, struct sink sink, struct error *error)
{
	struct live *live = live_new(folder);
	int result;

	live->sink = sink;
	live->unfinished_only = true;
	result = put_exemplars(live, error);
	live_close(live);
	return result;
}

int live_exemplars(const char *folder, struct sink sink, struct error *error)
{
	struct live *live = live_new(folder);
	int result;

	live->sink = sink;
	result = read_stats(live, error) ?: put_exemplars(live, error) ?:
		 put(live, &live->stats, CHUNK_STATS, error) ?: put_end(live, error);
	live_close(live);
	return result;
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
