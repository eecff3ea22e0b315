// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces each raw stack among the single events with the number of its list of names, and removes
 * the copies of stack memory.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/trace.h"
#include "kmod/trace/encode.h"
#include "lib/text.h"
#include "lib/util.h"
#include "record/unwind.h"

#define EXPIRE_MS	1000
#define PIN_NS		SEC		/* for a file whose process's stacks may yet come */
#define KEEP_EXITED_NS	(10 * SEC)	/* for the mappings of a process that has ended */
#define MAX_LAG_NS	(30 * SEC)
#define FIRST_PID_NAMESPACE	0xeffffffcU	/* its inode number, which the kernel fixes */
#define TRACER_FRAME	(~0U)		/* a kernel frame that only the tracing put there */
#define RECENT_STACKS	4096
#define RECENT_NS	(250 * MSEC)	/* for which a stack's names are reused */

struct recent_stack {
	__u64 hash;
	__u32 stack;
};

struct symbolizer {
	int symbols;			/* the module's file */
	__u32 kernel_names[SKETCH_SYMBOL_IDS];	/* 0 until asked for */
	struct interner interner;
	struct unwinder unwinder;
	struct recent_stack recent[RECENT_STACKS];
	struct stack_copy *copies[TRACE_MAX_CPUS];	/* by lane; NULL until there is one */
	struct chunk events, names;
	__u64 expired_ns;

	/* It pins a new program's files before the program exits and its mounts go away. */
	pthread_t sideband_thread;
	int stop;			/* an eventfd, while that thread runs; else -1 */
	pthread_mutex_t lock;		/* covers the members below */
	struct sideband *sideband;	/* may be NULL */
	struct maps maps;
	__u64 caught_up_ns;
	__u64 named_ns;			/* all earlier stacks have been named */
};

static __u32 read_kernel_name(struct symbolizer *symbolizer, __u16 id)
{
	char name[SKETCH_SYMBOL_LEN + 1] = "";

	if (pread(symbolizer->symbols, name, SKETCH_SYMBOL_LEN, (off_t)id * SKETCH_SYMBOL_LEN) <=
		    0 ||
	    !name[0])
		return intern_name(&symbolizer->interner, SYMBOL_UNNAMED, "[kernel]");
	/* The tracepoint's own frames. The last two are inlined, except in some debug kernels. */
	if (after_prefix(name, "__traceiter_") || after_prefix(name, "trace_sched_") ||
	    after_prefix(name, "__do_trace_sched_"))
		return TRACER_FRAME;
	name[strcspn(name, " ")] = '\0';	/* a module's name follows */
	return intern_name(&symbolizer->interner, SYMBOL_KERNEL, name);
}

static void catch_up(struct symbolizer *symbolizer)
{
	symbolizer->caught_up_ns = monotonic_ns();
	if (symbolizer->sideband)
		symbolizer->interner.header.lost_mappings =
			sideband_drain(symbolizer->sideband, &symbolizer->maps);
}

static __u32 name_frames(struct symbolizer *symbolizer, struct address_space *space,
			 const struct raw_stack *raw, __u64 ns)
{
	__u32 names[STACK_MAX_DEPTH];
	unsigned int count = 0;

	/* The side-band thread is waiting for the lock, so its work is done here. */
	if (monotonic_ns() > symbolizer->caught_up_ns + MSEC)
		catch_up(symbolizer);
	for (unsigned int i = 0; i < raw->head.nr_kernel; i++) {
		__u16 id = raw->kernel[i] % SKETCH_SYMBOL_IDS;

		symbolizer->kernel_names[id] =
			symbolizer->kernel_names[id] ?: read_kernel_name(symbolizer, id);
		if (symbolizer->kernel_names[id] != TRACER_FRAME)
			names[count++] = symbolizer->kernel_names[id];
	}
	if (space)
		count += unwind(&symbolizer->unwinder, space, raw, ns, names + count);
	else if (raw->head.ip)
		names[count++] = intern_name(&symbolizer->interner, SYMBOL_UNNAMED, "[unknown]");
	return intern_stack(&symbolizer->interner, names, count);
}

/* Of all that the names depend on, if no memory came with the stack. */
static __u64 hash_of(const struct event *event, const struct address_space *space,
		     const struct sketch_stack *head)
{
	__u64 context[] = {
		event->args[SKETCH_STACK_TGID], event->time_ns / RECENT_NS,
		space ? space->since_ns : 0, space ? space_mappings_at(space, event->time_ns) : 0,
		head->ip, head->link, head->nr_frames,
		/* The register may hold anything. It matters only if it points into the stack. */
		min(head->fp - head->sp, UINT32_MAX),
	};

	return XXH3_64bits(context, sizeof(context)) ^
	       XXH3_64bits(event->data + sizeof(*head), event->size - sizeof(*head));
}

/* A busy program waits in the same few places, so most stacks have just been seen. */
static __u32 name_stack(struct symbolizer *symbolizer, const struct event *event,
			const struct stack_copy *copy)
{
	struct address_space *space = NULL;
	struct recent_stack *recent;
	struct raw_stack raw;
	__u64 hash;

	if (!raw_stack_parse(&raw, event->data, event->size))
		return NO_STACK;
	raw.copy = copy && copy->count && copy->tid == event->tid ? copy : NULL;
	if (raw.head.ip && !(symbolizer->interner.header.flags & SYMBOLS_FOREIGN_PIDS))
		space = maps_find(&symbolizer->maps, event->args[SKETCH_STACK_TGID], event->tid,
				  raw.head.ip, event->time_ns);
	if (raw.copy || raw.head.nr_words)
		return name_frames(symbolizer, space, &raw, event->time_ns);
	hash = hash_of(event, space, &raw.head);
	recent = &symbolizer->recent[hash % RECENT_STACKS];
	if (recent->hash != hash)
		*recent = (struct recent_stack){
			hash, name_frames(symbolizer, space, &raw, event->time_ns),
		};
	return recent->stack;
}

static __u8 *copy(__u8 *to, const void *from, const void *until)
{
	return mempcpy(to, from, until - from);
}

/* Where an event with data began. */
static const __u8 *start_of(const struct event *event)
{
	__u8 head[SKE_EVENT_ROOM], *end = ske_put_head(head, 0, 0);

	for (size_t i = 0; i < SKETCH_TRACE_ARGS; i++)
		end = ske_put_arg(end, event->args[i]);
	return event->data - (ske_put_number(end, event->size) - head);
}

/* An event ends with the size of its data, and the data. Rewriting never makes it longer. */
static __u8 *rewrite_events(struct symbolizer *symbolizer, struct cursor *events, __u8 *to)
{
	const __u8 *copied = events->at;
	struct event event;

	while (next_event(events, &event)) {
		struct stack_copy **memory = &symbolizer->copies[event.cpu];
		__u8 size[10];
		__u32 stack;

		if (event.type != SKETCH_EV_STACK || !event.size)
			continue;
		if (event.args[SKETCH_STACK_KIND] == SKETCH_STACK_MEMORY) {
			*memory = *memory ?: must_zalloc(1, sizeof(**memory));
			stack_copy_add(*memory, &event);
			to = copy(to, copied, start_of(&event));
			copied = events->at;
		} else if (event.size > sizeof(stack)) {
			stack = name_stack(symbolizer, &event, *memory);
			if (*memory)
				(*memory)->count = 0;
			to = copy(to, copied,
				  event.data - (ske_put_number(size, event.size) - size));
			to = mempcpy(ske_put_number(to, sizeof(stack)), &stack, sizeof(stack));
			copied = events->at;
		}
	}
	return copy(to, copied, events->end);
}

static bool rewrite(struct symbolizer *symbolizer, const struct chunk *chunk)
{
	struct cursor packets = { .at = chunk->data, .end = chunk->data + chunk->size }, body = {};
	__u8 *to = symbolizer->events.data;
	struct sketch_packet packet;

	while (!body.bad && next_packet(&packets, &packet, &body)) {
		__u8 *end;

		if (packet.kind == SKETCH_PACKET_ROUND)
			symbolizer->named_ns = packet.until_ns;
		if (packet.kind == SKETCH_PACKET_EVENTS)
			end = rewrite_events(symbolizer, &body, to + sizeof(packet));
		else
			end = copy(to + sizeof(packet), body.at, body.end);
		packet.size = end - to;
		memcpy(to, &packet, sizeof(packet));
		to = end;
	}
	symbolizer->events.type = chunk->type;
	symbolizer->events.now_ns = chunk->now_ns;
	symbolizer->events.size = to - symbolizer->events.data;
	return !packets.bad && !body.bad;
}

/* Stacks may come late, so ages count from the latest one, up to MAX_LAG_NS ago. */
static __u64 stacks_now(const struct symbolizer *symbolizer)
{
	return max(symbolizer->named_ns, span(MAX_LAG_NS, monotonic_ns()));
}

/* This adds names, so it is not left to the side-band thread. */
static void finish_processes(struct symbolizer *symbolizer, bool all)
{
	struct maps *maps = &symbolizer->maps;

	if (all) {
		maps_finish(maps, &symbolizer->interner);
	} else if (monotonic_ns() >= symbolizer->expired_ns + EXPIRE_MS * MSEC) {
		maps_expire(maps, &symbolizer->interner,
			    span(KEEP_EXITED_NS, stacks_now(symbolizer)));
		symbolizer->expired_ns = monotonic_ns();
	}
	symbolizer->interner.header.flags |= maps->images.flags | maps->perf_maps.flags;
}

int symbolizer_put(struct symbolizer *symbolizer, const struct chunk *chunk, struct sink next,
		   struct error *error)
{
	bool valid = true;

	if (chunk->type == CHUNK_TRACE || chunk->type == CHUNK_END) {
		pthread_mutex_lock(&symbolizer->lock);
		symbolizer->maps.perf_maps.round++;
		catch_up(symbolizer);
		if (chunk->type == CHUNK_TRACE) {
			valid = rewrite(symbolizer, chunk);
			chunk = &symbolizer->events;
		}
		finish_processes(symbolizer, chunk->type == CHUNK_END);
		pthread_mutex_unlock(&symbolizer->lock);
	}
	if (!valid)
		return fail(error, STATUS_INPUT, "the module sent a malformed event");
	symbolizer->names.now_ns = chunk->now_ns;
	return interner_flush(&symbolizer->interner, next, &symbolizer->names, error) ?:
	       next.put(next.target, chunk, error);
}

static void *follow_sideband(void *data)
{
	struct symbolizer *symbolizer = data;
	__u64 renewed_ns = monotonic_ns();

	while (sideband_wait(symbolizer->sideband, symbolizer->stop, EXPIRE_MS)) {
		pthread_mutex_lock(&symbolizer->lock);
		sideband_drain(symbolizer->sideband, &symbolizer->maps);
		if (monotonic_ns() >= renewed_ns + EXPIRE_MS * MSEC) {
			sideband_renew(symbolizer->sideband);
			images_release(&symbolizer->maps.images,
				       span(PIN_NS, stacks_now(symbolizer)));
			renewed_ns = monotonic_ns();
		}
		pthread_mutex_unlock(&symbolizer->lock);
	}
	return NULL;
}

/* Signals are for the caller's thread. */
static void start_sideband_thread(struct symbolizer *symbolizer)
{
	sigset_t all, old;

	symbolizer->stop = eventfd(0, EFD_CLOEXEC);
	if (symbolizer->stop < 0)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (pthread_create(&symbolizer->sideband_thread, NULL, follow_sideband, symbolizer)) {
		close(symbolizer->stop);
		symbolizer->stop = -1;
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

/* The module gives global pids, which name other processes in any other pid namespace. */
static bool sees_all_pids(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == FIRST_PID_NAMESPACE;
}

static __u32 follow_processes(struct symbolizer *symbolizer)
{
	if (!sees_all_pids())
		return SYMBOLS_FOREIGN_PIDS;
	symbolizer->sideband = sideband_open();
	maps_scan_proc(&symbolizer->maps);
	if (!symbolizer->sideband)
		return SYMBOLS_NO_SIDEBAND;
	start_sideband_thread(symbolizer);
	return 0;
}

struct symbolizer *symbolizer_new(const char *folder, struct error *error)
{
	struct symbolizer *symbolizer;
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/symbols", folder);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		fail(error, STATUS_ACCESS, "cannot open %s: %s%s", path, strerror(errno),
		     errno == ENOENT ? "; the loaded module is too old to take stacks" : "");
		return NULL;
	}
	symbolizer = must_zalloc(1, sizeof(*symbolizer));
	symbolizer->symbols = fd;
	symbolizer->stop = -1;
	pthread_mutex_init(&symbolizer->lock, NULL);
	symbolizer->unwinder.maps = &symbolizer->maps;
	symbolizer->unwinder.interner = &symbolizer->interner;
	symbolizer->unwinder.hints.fd = fd;
	symbolizer->interner.header.flags = follow_processes(symbolizer);
	return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (symbolizer->stop >= 0) {
		eventfd_write(symbolizer->stop, 1);
		pthread_join(symbolizer->sideband_thread, NULL);
		close(symbolizer->stop);
	}
	if (symbolizer->sideband)
		sideband_close(symbolizer->sideband);
	for (size_t i = 0; i < ARRAY_SIZE(symbolizer->copies); i++)
		free(symbolizer->copies[i]);
	maps_free(&symbolizer->maps);
	interner_free(&symbolizer->interner);
	close(symbolizer->symbols);
	free(symbolizer);
}
