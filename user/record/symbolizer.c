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

static bool step_by_rule(const struct raw_stack *raw, struct cfi_rule rule, struct registers *now)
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
static unsigned int unwind(struct maps *maps, struct interner *interner,
			   const struct event *event, const struct raw_stack *raw,
			   __u32 names[MAX_USER_DEPTH])
{
	struct registers now = { raw->head.ip, raw->head.sp, raw->head.fp, raw->head.link };
	const struct address_space *space = maps_find(maps, event->args[SKETCH_STACK_TGID],
						      event->tid, now.ip, event->time_ns);
	bool whole = false, in_program = false, skipped = false;
	unsigned int count = 0;

	while (count + 3 <= MAX_USER_DEPTH) {
		/* A call that never returns may be its function's last instruction. */
		__u64 address = (now.ip & CODE_MASK) - (count > 0);
		const struct mapping *mapping = space_mapping(space, address, event->time_ns);
		const struct location *location;

		if (!mapping)
			break;
		location = images_locate(&maps->images, interner, mapping, space->pids, address);
		if (skipped)
			names[count++] = intern_name(interner, SYMBOL_GAP, "[gap]");
		names[count++] = location->name;
		/* Threads begin in the C library, whose own frames cannot be followed. */
		whole = location->is_entry || location->rule.base == RULE_OUTERMOST ||
			(location->in_runtime && in_program);
		in_program |= !location->in_runtime;
		if (location->is_entry || location->rule.base == RULE_OUTERMOST)
			break;
		skipped = false;
		if (step_by_rule(raw, location->rule, &now))
			continue;
		skipped = location->rule.base == RULE_SP && now.sp;
		if (!step_by_fp(raw, &now))
			break;
	}
	if (!count)
		names[count++] = intern_name(interner, SYMBOL_UNNAMED, "[unknown]");
	if (!whole)
		names[count++] = intern_name(interner, SYMBOL_GAP, "[incomplete]");
	return count;
}

#define EXPIRE_MS	1000
#define PIN_NS		SEC		/* for a file whose process's stacks may yet come */
#define KEEP_EXITED_NS	(10 * SEC)	/* for the mappings of a process that has ended */
#define MAX_LAG_NS	(30 * SEC)
#define FIRST_PID_NAMESPACE	0xeffffffcU	/* its inode number, which the kernel fixes */
#define TRACER_FRAME	(~0U)		/* a kernel frame that only the tracing put there */

struct symbolizer {
	int symbols;			/* the module's file */
	__u32 kernel_names[SKETCH_SYMBOL_IDS];	/* 0 until asked for */
	struct interner interner;
	struct chunk events, names;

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

static __u32 name_stack(struct symbolizer *symbolizer, const struct event *event)
{
	__u32 names[STACK_MAX_DEPTH];
	unsigned int count = 0;
	struct raw_stack raw;

	if (!raw_stack_parse(&raw, event->data, event->size))
		return NO_STACK;
	/* The side-band thread is waiting for the lock, so its work is done here. */
	if (monotonic_ns() > symbolizer->caught_up_ns + MSEC)
		catch_up(symbolizer);
	for (unsigned int i = 0; i < raw.head.nr_kernel; i++) {
		__u16 id = raw.kernel[i] % SKETCH_SYMBOL_IDS;

		symbolizer->kernel_names[id] =
			symbolizer->kernel_names[id] ?: read_kernel_name(symbolizer, id);
		if (symbolizer->kernel_names[id] != TRACER_FRAME)
			names[count++] = symbolizer->kernel_names[id];
	}
	if (raw.head.ip && (symbolizer->interner.header.flags & SYMBOLS_FOREIGN_PIDS))
		names[count++] = intern_name(&symbolizer->interner, SYMBOL_UNNAMED, "[unknown]");
	else if (raw.head.ip)
		count += unwind(&symbolizer->maps, &symbolizer->interner, event, &raw,
				names + count);
	return intern_stack(&symbolizer->interner, names, count);
}

static __u8 *copy(__u8 *to, const void *from, const void *until)
{
	return mempcpy(to, from, until - from);
}

/* An event ends with the size of its data, and the data. Rewriting never makes it longer. */
static __u8 *rewrite_events(struct symbolizer *symbolizer, struct cursor *events, __u8 *to)
{
	const __u8 *copied = events->at;
	struct event event;

	while (next_event(events, &event)) {
		__u8 size[10];
		__u32 stack;

		if (event.type != SKETCH_EV_STACK || event.size <= sizeof(stack))
			continue;
		stack = name_stack(symbolizer, &event);
		to = copy(to, copied, event.data - (ske_put_number(size, event.size) - size));
		to = mempcpy(ske_put_number(to, sizeof(stack)), &stack, sizeof(stack));
		copied = events->at;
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

int symbolizer_put(struct symbolizer *symbolizer, const struct chunk *chunk, struct sink next,
		   struct error *error)
{
	bool valid = true;

	if (chunk->type == CHUNK_TRACE) {
		pthread_mutex_lock(&symbolizer->lock);
		catch_up(symbolizer);
		valid = rewrite(symbolizer, chunk);
		pthread_mutex_unlock(&symbolizer->lock);
		chunk = &symbolizer->events;
	}
	if (!valid)
		return fail(error, STATUS_INPUT, "the module sent a malformed event");
	symbolizer->names.now_ns = chunk->now_ns;
	return interner_flush(&symbolizer->interner, next, &symbolizer->names, error) ?:
	       next.put(next.target, chunk, error);
}

/* Stacks may come late, so ages count from the latest one, up to MAX_LAG_NS ago. */
static void expire(struct symbolizer *symbolizer)
{
	__u64 now = max(symbolizer->named_ns, span(MAX_LAG_NS, monotonic_ns()));

	sideband_renew(symbolizer->sideband);
	images_release(&symbolizer->maps.images, span(PIN_NS, now));
	maps_expire(&symbolizer->maps, span(KEEP_EXITED_NS, now));
}

static void *follow_sideband(void *data)
{
	struct symbolizer *symbolizer = data;
	__u64 expired_ns = monotonic_ns();

	while (sideband_wait(symbolizer->sideband, symbolizer->stop, EXPIRE_MS)) {
		pthread_mutex_lock(&symbolizer->lock);
		sideband_drain(symbolizer->sideband, &symbolizer->maps);
		if (monotonic_ns() >= expired_ns + EXPIRE_MS * MSEC) {
			expire(symbolizer);
			expired_ns = monotonic_ns();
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
	symbolizer->interner.header.flags = elf_is_supported() ? 0 : SYMBOLS_NO_LIBDW;
	symbolizer->interner.header.flags |= follow_processes(symbolizer);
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
	maps_free(&symbolizer->maps);
	interner_free(&symbolizer->interner);
	close(symbolizer->symbols);
	free(symbolizer);
}
