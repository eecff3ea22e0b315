// SPDX-License-Identifier: GPL-2.0
/*
 * generate SLICES: writes a capture to standard output. Clients ask a pool of servers, at two
 * slices a request, and one request in a hundred makes extra calls and waits for a lock.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/writer.h"
#include "fixture.h"

#define THREADS		24	/* in each tier */
#define CPUS		2	/* as in the fixture's hello */
#define SPACING_NS	(250 * USEC)
#define SLOW_ONE_IN	100
#define LOCK_ADDRESS	0x7f3a1c000b40
#define PRIORITY	120

#define EVENT(id, count)	((__u32)(count) << SKETCH_EVENT_BITS | (id))

enum { GETPPID = WRITE + 1, EPOLL_WAIT, FUTEX, SWITCH, PREEMPT, FAULT };

struct request {
	__u64 id, start_ns, end_ns;
	__u64 queued_ns, run_ns, lock_ns, back_ns;
	unsigned int thread;
	bool slow;
};

static struct chunk chunk;
static unsigned short dice[3] = { 1, 2, 3 };

static bool chance(double rate)
{
	return erand48(dice) < rate;
}

/* Within a factor of about 1.5, but for a Pareto tail. */
static __u64 noisy(__u64 ns)
{
	double usual = ns * exp(0.6 * (erand48(dice) - erand48(dice)));

	return chance(0.04) ? usual / pow(1 - erand48(dice), 0.6) : usual;
}

static void add_events(struct sketch_slice *slice, unsigned int calls, bool locked)
{
	const __u32 events[] = {
		EVENT(READ, 1), EVENT(WRITE, 1), EVENT(EPOLL_WAIT, 1 + chance(0.1)),
		EVENT(SWITCH, 1 + locked), EVENT(FUTEX, 2 * locked), EVENT(GETPPID, calls),
		EVENT(PREEMPT, chance(0.1)), EVENT(FAULT, chance(0.03) * 3), 0
	};

	for (const __u32 *event = events; *event; event++)
		if (SKETCH_EVENT_COUNT(*event))
			slice->events[slice->nr_events++] = *event;
}

static void put_wait(struct sketch_sketch *sketch, const struct request *r, struct sketch_wait wait)
{
	struct sketch_wait *added = add_wait(&chunk, sketch, wait);

	added->tgid = added->tid;
	added->tid += r->thread;
	added->waker_tid += (r->thread + (wait.tier == wait.waker_tier)) % THREADS;
	added->cpu = r->id % CPUS;
	added->prio = PRIORITY;
}

static struct sketch_wait lock_wait(const struct request *r)
{
	__u64 start = r->start_ns + r->queued_ns + r->run_ns / 2;

	return (struct sketch_wait){
		.sketch = r->id, .tier = APP, .waker_tier = APP, .kind = SKETCH_KIND_FUTEX,
		.reason = SKETCH_WHY_LOCK, .call = SKETCH_CALL_FUTEX, .object = LOCK_ADDRESS,
		.futex = LOCK_ADDRESS, .space = TID(APP), .start_ns = start,
		.woken_ns = start + r->lock_ns, .ran_ns = start + r->lock_ns,
	};
}

/* The server waits for work, on a socket, a pipe or a futex, and the client for its answer. */
static void put_waits(const struct request *r, __u64 idle_since)
{
	static const struct sketch_wait ways[] = {
		{ .kind = SKETCH_KIND_TCP, .call = SKETCH_CALL_POLL, .object = 80 },
		{ .kind = SKETCH_KIND_PIPE, .call = SKETCH_CALL_RECEIVE, .object = 48211 },
		{ .kind = SKETCH_KIND_FUTEX, .call = SKETCH_CALL_FUTEX, .object = 0x5000,
		  .futex = 0x5000, .space = TID(APP) },
	};
	struct sketch_wait idle = ways[r->thread % 3];

	idle.tier = APP;
	idle.waker_tier = CLIENT;
	idle.start_ns = min(idle_since, r->start_ns);
	idle.woken_ns = r->start_ns;
	idle.ran_ns = r->start_ns + r->queued_ns;
	put_wait(NULL, r, idle);
	if (r->queued_ns >= SKETCH_QUEUE_MIN_NS)
		add_record(&chunk, SKETCH_REC_QUEUE, &(struct sketch_queue){
			.tid = TID(APP) + r->thread, .tier = APP, .behind_tier = APP,
			.behind_tid = TID(APP) + (r->thread + 1) % THREADS, .prio = PRIORITY,
			.behind_prio = PRIORITY, .cpu = r->id % CPUS, .nr_allowed = CPUS,
			.mask = (1 << CPUS) - 1, .ran_ns = idle.ran_ns,
			.part_ns[SKETCH_QUEUE_SATURATION] = r->queued_ns,
		}, sizeof(struct sketch_queue));
	if (r->lock_ns)
		put_wait(NULL, r, lock_wait(r));
	put_wait(NULL, r, (struct sketch_wait){
		.tier = CLIENT, .waker_tier = APP, .kind = SKETCH_KIND_TCP, .object = 80,
		.call = SKETCH_CALL_RECEIVE, .start_ns = r->start_ns,
		.woken_ns = r->end_ns - r->back_ns, .ran_ns = r->end_ns - r->back_ns / 2,
	});
}

static void put_sketch(const struct request *r)
{
	__u64 away = r->queued_ns + r->run_ns + r->lock_ns;
	struct sketch_sketch *sketch = add_sketch(&chunk, (struct sketch_sketch){
		.id = r->id, .start_ns = r->start_ns, .latency_ns = r->end_ns - r->start_ns,
		.shape = REQUEST_SHAPE, .nr_stages = 2,
		.stages = { { CLIENT, 0, 0, r->back_ns }, { APP, 0, 0, away } },
	});
	struct sketch_slice server = {
		.header.flags = SKETCH_SLICE_REQUEST | SKETCH_SLICE_RESPONSE, .id = 2, .parent = 1,
		.tier = APP, .from_tier = CLIENT, .asked_tier = APP, .kind = SKETCH_KIND_TCP,
		.object = 80, .sent_ns = r->start_ns, .asked_ns = r->start_ns,
		.start_ns = r->start_ns + r->queued_ns, .end_ns = r->start_ns + away,
		.time_ns = { r->run_ns, r->queued_ns, r->lock_ns },
	};
	struct sketch_slice client = {
		.header.flags = SKETCH_SLICE_ROOT | SKETCH_SLICE_ANSWER, .id = 1, .tier = CLIENT,
		.kind = SKETCH_KIND_TCP, .object = 80, .sent_ns = r->start_ns,
		.start_ns = r->start_ns, .end_ns = r->end_ns,
		.time_ns = { r->back_ns / 2, r->back_ns / 2, [SKETCH_TIME_PEER] = away },
	};

	add_events(&server, r->slow ? 25 : 0, r->lock_ns);
	add_events(&client, 0, false);
	add_slice(&chunk, sketch, server)->tid += r->thread;
	add_slice(&chunk, sketch, client)->tid += r->thread;
	if (r->lock_ns)
		put_wait(sketch, r, lock_wait(r));
}

static void put_request(__u64 number)
{
	static __u64 idle_since[THREADS];
	struct request r = {
		.id = number + 1, .start_ns = T0 + number * SPACING_NS, .thread = number % THREADS,
		.slow = number % SLOW_ONE_IN == SLOW_ONE_IN - 1,
	};

	r.queued_ns = noisy(70 * USEC);
	r.run_ns = noisy(150 * USEC);
	r.back_ns = noisy(40 * USEC);
	r.lock_ns = r.slow ? noisy(3 * MSEC) : chance(0.05) ? noisy(15 * USEC) : 0;
	r.end_ns = r.start_ns + r.queued_ns + r.run_ns + r.lock_ns + r.back_ns;
	put_waits(&r, idle_since[r.thread] ?: T0);
	put_sketch(&r);
	idle_since[r.thread] = r.end_ns - r.back_ns;
	chunk.now_ns = max(chunk.now_ns, r.end_ns);
}

static int flush(struct writer *writer, struct error *error)
{
	int result = writer_put(writer, &chunk, error);

	chunk.size = 0;
	return result;
}

static int generate(struct writer *writer, __u64 requests, struct error *error)
{
	static const char *const names[] = {
		"getppid", "epoll_wait", "futex", "switch", "preempt", "fault", NULL
	};

	chunk.now_ns = T0;
	add_names(&chunk);
	for (unsigned int i = 0; names[i]; i++) {
		struct sketch_event event = { .id = GETPPID + i };

		snprintf(event.name, sizeof(event.name), "%s", names[i]);
		add_record(&chunk, SKETCH_REC_EVENT, &event, sizeof(event));
	}
	for (__u64 i = 0; i < requests; i++) {
		if ((!i || chunk.size > CHUNK_MAX_DATA - 4096) && flush(writer, error))
			return -1;
		put_request(i);
	}
	if (flush(writer, error))
		return -1;
	chunk.type = CHUNK_END;
	return flush(writer, error);
}

int main(int argc, char **argv)
{
	__u64 slices = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
	struct error error = {};
	struct writer *writer;

	if (!slices || isatty(STDOUT_FILENO)) {
		fputs("usage: generate SLICES >FILE\n", stderr);
		return STATUS_INPUT;
	}
	writer = writer_new(STDOUT_FILENO, "the output", &error);
	if (writer) {
		generate(writer, slices / 2, &error);
		writer_free(writer);
	}
	if (error.status)
		fprintf(stderr, "generate: %s\n", error.text);
	return error.status;
}
