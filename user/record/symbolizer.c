// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces each raw stack among the single events with the number of its list of names.
 *
 * The unwinder follows call frame information wherever the module copied the memory that it points
 * to: near the top of the stack, and in every function that has a frame pointer. Elsewhere it
 * follows the frame pointer, and marks the gap.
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
#include "record/stacks.h"

#ifdef __aarch64__
#define CODE_MASK	((1ULL << 48) - 1)	/* a return address may be signed above that */
#define FRAME_ENDS_AT_FP	false
#else
#define CODE_MASK	(~0ULL)
#define FRAME_ENDS_AT_FP	true
#endif

#define MAX_USER_DEPTH	(STACK_MAX_DEPTH - SKETCH_STACK_MAX_KERNEL)

/* The data of an event, taken apart. */
struct raw_stack {
	struct sketch_stack head;
	struct sketch_frame frames[SKETCH_STACK_MAX_FRAMES];
	__u64 words[SKETCH_STACK_MAX_WORDS];
	__u16 kernel[SKETCH_STACK_MAX_KERNEL];
};

/* Any may be 0, for unknown. */
struct registers {
	__u64 ip, sp, fp, link;
};

/* False if it is malformed. */
static bool raw_stack_parse(struct raw_stack *raw, const void *data, size_t size)
{
	size_t frames, words, kernel;

	if (size < sizeof(raw->head))
		return false;
	memcpy(&raw->head, data, sizeof(raw->head));
	frames = raw->head.nr_frames * sizeof(*raw->frames);
	words = raw->head.nr_words * sizeof(*raw->words);
	kernel = raw->head.nr_kernel * sizeof(*raw->kernel);
	if (frames > sizeof(raw->frames) || words > sizeof(raw->words) ||
	    kernel > sizeof(raw->kernel) || sizeof(raw->head) + frames + words + kernel > size)
		return false;
	data += sizeof(raw->head);
	memcpy(raw->frames, data, frames);
	memcpy(raw->words, data + frames, words);
	memcpy(raw->kernel, data + frames + words, kernel);
	return true;
}

static bool read_word(const struct raw_stack *raw, __u64 address, __u64 *word)
{
	__u64 at = address - raw->head.sp;

	if (at % sizeof(*word) == 0 && at / sizeof(*word) < raw->head.nr_words) {
		*word = raw->words[at / sizeof(*word)];
		return true;
	}
	for (const struct sketch_frame *frame = raw->frames;
	     frame < raw->frames + raw->head.nr_frames; frame++) {
		if (at == frame->at) {
			*word = frame->next ? raw->head.sp + frame->next : 0;
			return true;
		}
		if (at == frame->at + sizeof(*word)) {
			*word = frame->return_to;
			return true;
		}
	}
	return false;
}

static bool step_by_rule(const struct raw_stack *raw, struct rule rule, struct registers *now)
{
	__u64 base = rule.base == RULE_SP ? now->sp : rule.base == RULE_FP ? now->fp : 0;
	struct registers caller = { .ip = now->link, .sp = base + rule.offset, .fp = now->fp };

	if (!base || caller.sp < now->sp ||
	    (rule.return_at ? !read_word(raw, caller.sp + rule.return_at, &caller.ip) : !caller.ip))
		return false;
	/* An epilogue that has popped it may not say so; it is then below the stack pointer. */
	if (rule.fp_at && caller.sp + rule.fp_at >= raw->head.sp &&
	    !read_word(raw, caller.sp + rule.fp_at, &caller.fp))
		caller.fp = 0;
	*now = caller;
	return true;
}

static bool step_by_fp(const struct raw_stack *raw, struct registers *now)
{
	struct registers caller = { .sp = FRAME_ENDS_AT_FP ? now->fp + 2 * sizeof(__u64) : 0 };

	if (now->fp < now->sp || !read_word(raw, now->fp, &caller.fp) ||
	    !read_word(raw, now->fp + sizeof(__u64), &caller.ip))
		return false;
	if (caller.fp <= now->fp)
		caller.fp = 0;
	*now = caller;
	return true;
}

/* Lists the names of the user frames, the innermost first, and returns how many. */
static unsigned int unwind(struct spaces *spaces, struct interner *interner,
			   const struct event *event, const struct raw_stack *raw,
			   __u32 names[MAX_USER_DEPTH])
{
	struct registers now = { raw->head.ip, raw->head.sp, raw->head.fp, raw->head.link };
	const struct space *space = spaces_find(spaces, event->args[SKETCH_STACK_TGID], event->tid,
						now.ip, event->time_ns);
	bool whole = false, in_program = false, skipped = false;
	unsigned int count = 0;

	while (count + 3 <= MAX_USER_DEPTH) {
		/* A call that never returns may be its function's last instruction. */
		__u64 address = (now.ip & CODE_MASK) - (count > 0);
		const struct mapping *mapping = space_mapping(space, address, event->time_ns);
		const struct site *site;

		if (!mapping)
			break;
		site = images_site(&spaces->images, interner, mapping, space->owners, address);
		if (skipped)
			names[count++] = intern_name(interner, SYMBOL_GAP, "[gap]");
		names[count++] = site->name;
		/* Threads begin in the C library, whose own frames cannot be followed. */
		whole = site->is_first || site->rule.base == RULE_OUTERMOST ||
			(site->in_runtime && in_program);
		in_program |= !site->in_runtime;
		if (site->is_first || site->rule.base == RULE_OUTERMOST)
			break;
		skipped = false;
		if (step_by_rule(raw, site->rule, &now))
			continue;
		skipped = site->rule.base == RULE_SP && now.sp;
		if (!step_by_fp(raw, &now))
			break;
	}
	if (!count)
		names[count++] = intern_name(interner, SYMBOL_UNNAMED, "[unknown]");
	if (!whole)
		names[count++] = intern_name(interner, SYMBOL_GAP, "[incomplete]");
	return count;
}

#define TIDY_MS		1000
#define HOLD_NS		SEC		/* a file, in case its process's stacks are yet to come */
#define REMEMBER_NS	(10 * SEC)	/* a process that has ended */
#define LATEST_NS	(30 * SEC)
#define FIRST_PID_NAMESPACE	0xeffffffcU	/* its inode number, which the kernel fixes */
#define OURS		(~0U)		/* a kernel frame that only the tracing put there */

struct namer {
	int symbols;			/* the module's file */
	__u32 kernel_names[SKETCH_SYMBOL_IDS];	/* 0 until asked for */
	struct interner interner;
	struct chunk events, names;

	/* The watcher opens a new program's files before it can exit and take its mounts along. */
	pthread_t watcher;
	int stop;			/* an eventfd, while there is a watcher; else -1 */
	pthread_mutex_t lock;		/* for the rest */
	struct sideband *sideband;	/* may be NULL */
	struct spaces spaces;
	__u64 caught_up_ns;
	__u64 named_ns;			/* no stack to come is earlier */
};

static __u32 ask_kernel_name(struct namer *namer, __u16 id)
{
	char name[SKETCH_SYMBOL_LEN + 1] = "";

	if (pread(namer->symbols, name, SKETCH_SYMBOL_LEN, (off_t)id * SKETCH_SYMBOL_LEN) <= 0 ||
	    !name[0])
		return intern_name(&namer->interner, SYMBOL_UNNAMED, "[kernel]");
	/* The tracepoint's own frames. The last two are inlined, except in some debug kernels. */
	if (after_prefix(name, "__traceiter_") || after_prefix(name, "trace_sched_") ||
	    after_prefix(name, "__do_trace_sched_"))
		return OURS;
	name[strcspn(name, " ")] = '\0';	/* a module's name follows */
	return intern_name(&namer->interner, SYMBOL_KERNEL, name);
}

static void catch_up(struct namer *namer)
{
	namer->caught_up_ns = monotonic_ns();
	if (namer->sideband)
		namer->interner.header.lost_mappings = sideband_drain(namer->sideband, &namer->spaces);
}

static __u32 name_stack(struct namer *namer, const struct event *event)
{
	__u32 names[STACK_MAX_DEPTH];
	unsigned int count = 0;
	struct raw_stack raw;

	if (!raw_stack_parse(&raw, event->data, event->size))
		return NO_STACK;
	/* The watcher is locked out meanwhile. */
	if (monotonic_ns() > namer->caught_up_ns + MSEC)
		catch_up(namer);
	for (unsigned int i = 0; i < raw.head.nr_kernel; i++) {
		__u16 id = raw.kernel[i] % SKETCH_SYMBOL_IDS;

		namer->kernel_names[id] = namer->kernel_names[id] ?: ask_kernel_name(namer, id);
		if (namer->kernel_names[id] != OURS)
			names[count++] = namer->kernel_names[id];
	}
	if (raw.head.ip && (namer->interner.header.flags & SYMBOLS_FOREIGN_PIDS))
		names[count++] = intern_name(&namer->interner, SYMBOL_UNNAMED, "[unknown]");
	else if (raw.head.ip)
		count += unwind(&namer->spaces, &namer->interner, event, &raw, names + count);
	return intern_stack(&namer->interner, names, count);
}

static __u8 *copy(__u8 *to, const void *from, const void *until)
{
	return mempcpy(to, from, until - from);
}

/* An event ends with its data's size and the data. The new is never the longer. */
static __u8 *rewrite_events(struct namer *namer, struct cursor *events, __u8 *to)
{
	const __u8 *copied = events->at;
	struct event event;

	while (next_event(events, &event)) {
		__u8 size[10];
		__u32 stack;

		if (event.type != SKETCH_EV_STACK || event.size <= sizeof(stack))
			continue;
		stack = name_stack(namer, &event);
		to = copy(to, copied, event.data - (ske_put_number(size, event.size) - size));
		to = mempcpy(ske_put_number(to, sizeof(stack)), &stack, sizeof(stack));
		copied = events->at;
	}
	return copy(to, copied, events->end);
}

static bool rewrite(struct namer *namer, const struct chunk *chunk)
{
	struct cursor packets = { .at = chunk->data, .end = chunk->data + chunk->size }, body = {};
	__u8 *to = namer->events.data;
	struct sketch_packet packet;

	while (!body.bad && next_packet(&packets, &packet, &body)) {
		__u8 *end;

		if (packet.kind == SKETCH_PACKET_ROUND)
			namer->named_ns = packet.until_ns;
		if (packet.kind == SKETCH_PACKET_EVENTS)
			end = rewrite_events(namer, &body, to + sizeof(packet));
		else
			end = copy(to + sizeof(packet), body.at, body.end);
		packet.size = end - to;
		memcpy(to, &packet, sizeof(packet));
		to = end;
	}
	namer->events.type = chunk->type;
	namer->events.now_ns = chunk->now_ns;
	namer->events.size = to - namer->events.data;
	return !packets.bad && !body.bad;
}

int namer_put(struct namer *namer, const struct chunk *chunk, struct sink next, struct error *error)
{
	bool sound = true;

	if (chunk->type == CHUNK_TRACE) {
		pthread_mutex_lock(&namer->lock);
		catch_up(namer);
		sound = rewrite(namer, chunk);
		pthread_mutex_unlock(&namer->lock);
		chunk = &namer->events;
	}
	if (!sound)
		return fail(error, STATUS_INPUT, "the module sent a malformed event");
	namer->names.now_ns = chunk->now_ns;
	return interner_flush(&namer->interner, next, &namer->names, error) ?:
	       next.put(next.target, chunk, error);
}

/* By the stacks' time, since they may be coming late; but not for ever, if none come. */
static void tidy(struct namer *namer)
{
	__u64 now = max(namer->named_ns, span(LATEST_NS, monotonic_ns()));

	sideband_renew(namer->sideband);
	images_release(&namer->spaces.images, span(HOLD_NS, now));
	spaces_forget(&namer->spaces, span(REMEMBER_NS, now));
}

static void *watch(void *data)
{
	struct namer *namer = data;
	__u64 tidied_ns = monotonic_ns();

	while (sideband_wait(namer->sideband, namer->stop, TIDY_MS)) {
		pthread_mutex_lock(&namer->lock);
		sideband_drain(namer->sideband, &namer->spaces);
		if (monotonic_ns() >= tidied_ns + TIDY_MS * MSEC) {
			tidy(namer);
			tidied_ns = monotonic_ns();
		}
		pthread_mutex_unlock(&namer->lock);
	}
	return NULL;
}

/* Signals are for the caller's thread. */
static void start_watcher(struct namer *namer)
{
	sigset_t all, old;

	namer->stop = eventfd(0, EFD_CLOEXEC);
	if (namer->stop < 0)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (pthread_create(&namer->watcher, NULL, watch, namer)) {
		close(namer->stop);
		namer->stop = -1;
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

/* The module's pids would otherwise be taken for those of other processes. */
static bool sees_all_pids(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == FIRST_PID_NAMESPACE;
}

static __u32 follow_processes(struct namer *namer)
{
	if (!sees_all_pids())
		return SYMBOLS_FOREIGN_PIDS;
	namer->sideband = sideband_open();
	spaces_survey(&namer->spaces);
	if (!namer->sideband)
		return SYMBOLS_NO_SIDEBAND;
	start_watcher(namer);
	return 0;
}

struct namer *namer_new(const char *folder, struct error *error)
{
	struct namer *namer;
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/symbols", folder);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		fail(error, STATUS_ACCESS, "cannot open %s: %s%s", path, strerror(errno),
		     errno == ENOENT ? "; the loaded module is too old to take stacks" : "");
		return NULL;
	}
	namer = must_zalloc(1, sizeof(*namer));
	namer->symbols = fd;
	namer->stop = -1;
	pthread_mutex_init(&namer->lock, NULL);
	namer->interner.header.flags = elf_is_supported() ? 0 : SYMBOLS_NO_LIBDW;
	namer->interner.header.flags |= follow_processes(namer);
	return namer;
}

void namer_free(struct namer *namer)
{
	if (namer->stop >= 0) {
		eventfd_write(namer->stop, 1);
		pthread_join(namer->watcher, NULL);
		close(namer->stop);
	}
	if (namer->sideband)
		sideband_close(namer->sideband);
	spaces_free(&namer->spaces);
	interner_free(&namer->interner);
	close(namer->symbols);
	free(namer);
}
