// SPDX-License-Identifier: GPL-2.0
/* The engine's surroundings for a replay, and the merging of its output into a capture. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "capture/delta.h"
#include "capture/records.h"
#include "input.h"
#include "lib/hashmap.h"
#include "replay.h"

#define MAX_CPUS	256
#define MAX_INPUT_BYTES	(512ULL << 20)
/* The module's defaults, but for the rings: other rules may write more between two stitches. */
#define RING_BYTES	(16 << 20)
#define OBJECTS		4096
#define MAX_AGE_NS	(30 * SEC)

struct bytes {
	unsigned char *data;
	size_t size;
};

struct slot {
	__u64 key;
	struct ske_thread thread;
};

struct engine {
	struct bytes input;
	size_t played;
	struct ske_objects *objects;
	struct ske_stitcher *stitcher;
	struct ske_cpu cpus[MAX_CPUS];
	DECLARE_HASHMAP(struct slot) slots;

	struct ske_sink stitched;
	struct sink sink;
	struct error *error;
	bool failed;
	struct chunk live, out;
};

static const struct input_event *current_event;

void *ske_zalloc(size_t count, size_t size)
{
	return must_zalloc(count, size);
}

void ske_zfree(void *memory)
{
	free(memory);
}

bool ske_ref_is_empty(const struct ske_ref *ref)
{
	return current_event->is_empty;
}

static long count_unread(const struct ske_ref *ref)
{
	return current_event->unread;
}

static void ignore(void *data)
{
}

/* The recording says when to stitch. */
static void ignore_kick(struct ske_cpu *cpu)
{
}

static void put_chunk(struct engine *engine, const struct chunk *chunk)
{
	if (!engine->failed)
		engine->failed = engine->sink.put(engine->sink.target, chunk, engine->error);
}

static void flush_records(struct engine *engine)
{
	engine->out.now_ns = engine->live.now_ns;
	if (engine->out.size)
		put_chunk(engine, &engine->out);
	engine->out.size = 0;
}

/* A record must not be split between two chunks. */
static void *reserve(struct engine *engine, size_t size)
{
	if (engine->out.size + size > CHUNK_MAX_DATA)
		flush_records(engine);
	engine->out.size += size;
	return engine->out.data + engine->out.size - size;
}

static void put_record(void *engine, const struct sketch_header *record)
{
	memcpy(reserve(engine, record->size), record, record->size);
}

static void put_sketch(void *engine, const struct sketch_sketch *sketch,
		       const struct ske_member *members)
{
	u32 size = ske_sketch_size(members);

	ske_sketch_write(reserve(engine, size), size, sketch, members);
}

static void put_if_unfinished(void *engine, const struct sketch_sketch *sketch,
			      const struct ske_member *members)
{
	if (sketch->header.flags & SKETCH_UNFINISHED)
		put_sketch(engine, sketch, members);
}

/* CPUs come in order, since each has its stand-in threads made at the first attach. */
static struct ske_cpu *cpu_of(struct engine *engine, const struct input_event *event)
{
	struct ske_stitcher *s = engine->stitcher;
	struct ske_cpu *cpu = &engine->cpus[event->cpu];

	if (!cpu->rings) {
		ske_cpu_init(cpu, event->cpu, 1, RING_BYTES);
		cpu->objects = engine->objects;
		cpu->kick = ignore_kick;
		cpu->max_age_ns = MAX_AGE_NS;
		s->rings[s->config.nr_rings++] = cpu->default_ring;
	}
	cpu->has_sink = event->is_streamed;
	cpu->slicing = event->is_slicing;
	return cpu;
}

static struct ske_ref ref_of(const struct input_ref *ref)
{
	return (struct ske_ref) {
		.key = ref->key, .label = ref->label, .position = ref->position,
		.identity = ref->identity, .unread = ref->unread, .kind = ref->kind, .flags = ref->flags,
		.handle = ref->has_handle ? ref : NULL,
	};
}

static struct ske_thread *thread_of(struct engine *engine, const struct input_thread *from,
				    bool is_new)
{
	struct ske_thread *t = &hashmap_get(&engine->slots, from->slot)->thread;

	if (is_new)
		memset(t, 0, sizeof(*t));
	t->tid = from->tid;
	t->slice.tid = from->tid;
	t->tgid = from->tgid;
	t->ctx.tier = from->tier;
	t->nr_allowed = from->nr_allowed;
	t->prio = from->prio;
	t->policy = from->policy;
	t->cpu = from->cpu;
	t->moves = from->moves;
	t->muted = from->muted;
	t->partial = from->partial;
	t->remote_io.arrived_ns = from->arrived_ns;
	t->activity.polls = from->polls;
	t->activity.goroutine = from->goroutine;
	/* The stand-in for threads with no slot gets a CPU with no call into the engine. */
	if (t->since != from->since)
		t->charged_ns = from->since;
	t->since = from->since;
	t->state = from->state;
	t->op.type = from->op_type;
	if (!(from->op_flags & INPUT_FLAGS_SEEN))
		t->op.flags = from->op_flags;
	t->op.in = ref_of(&from->in);
	t->op.out = ref_of(&from->out);
	return t;
}

static void play_stitcher(struct engine *engine, const struct input_event *event)
{
	struct ske_stitcher *s = engine->stitcher;

	s->sink = event->is_streamed ? &engine->stitched : NULL;
	if (event->type == INPUT_STITCH)
		for (u32 passes = ske_stitcher_begin(s, event->now); passes; passes--)
			ske_stitcher_pass(s, passes);
	else if (event->type == INPUT_EXPIRE)
		ske_stitcher_expire(s);
	else if (event->type == INPUT_PREVIEW)
		ske_stitcher_preview(s, s, event->now);
	else
		ske_stitcher_finish_all(s);
}

static size_t event_size(const struct input_event *event)
{
	return sizeof(*event) + event->nr_threads * sizeof(struct input_thread);
}

static void play_until(struct engine *engine, u64 until_ns)
{
	while (engine->played < engine->input.size) {
		const struct input_event *event = (void *)(engine->input.data + engine->played);
		const struct input_thread *threads = (const void *)(event + 1);
		struct ske_thread *t, *other;

		if (event->now > until_ns)
			break;
		engine->played += event_size(event);
		current_event = event;
		if (event->type >= INPUT_STITCH) {
			play_stitcher(engine, event);
		} else if (event->type == INPUT_ATTACH) {
			ske_objects_reset(engine->objects);
		} else if (event->nr_threads) {
			t = thread_of(engine, threads, event->type == INPUT_THREAD);
			other = event->nr_threads > 1 ? thread_of(engine, threads + 1, false) : NULL;
			input_apply(event, cpu_of(engine, event), t, other);
		}
	}
}

/* Copy the live chunk's records of some @types, which has a bit for each. */
static void copy_records(struct engine *engine, unsigned int types)
{
	const struct chunk *chunk = &engine->live;
	struct sketch_header header;

	for (size_t at = 0; record_size(chunk->data + at, chunk->size - at, &header) > 0;
	     at += header.size)
		if (header.type < 32 && (types >> header.type & 1))
			put_record(engine, (const void *)(chunk->data + at));
}

/* Returns false at the end of the capture, or where it is damaged. */
static bool next_chunk(struct bytes capture, size_t *at, struct chunk *chunk)
{
	struct frame_header frame;
	static struct chunk deltas;
	size_t size;

	if (*at + sizeof(frame) > capture.size)
		return false;
	memcpy(&frame, capture.data + *at, sizeof(frame));
	*at += sizeof(frame) + frame.stored_size;
	if (*at > capture.size)
		return false;
	size = ZSTD_decompress(chunk, sizeof(*chunk), capture.data + *at - frame.stored_size,
			       frame.stored_size);
	if (ZSTD_isError(size) || size != CHUNK_HEADER_SIZE + chunk->size)
		return false;
	return chunk->type != CHUNK_DELTAS || delta_decode(chunk, memcpy(&deltas, chunk, size));
}

static void merge(struct engine *engine, struct bytes capture)
{
	const unsigned int names = 1 << SKETCH_REC_HELLO | 1 << SKETCH_REC_EVENT | 1 << SKETCH_REC_TIER;
	struct chunk *live = &engine->live;
	size_t at;
	u64 first_ns = 0;

	/* Today's engine may speak of a tier sooner than the module did. */
	for (at = sizeof(struct file_header); next_chunk(capture, &at, live);) {
		first_ns = first_ns ?: live->now_ns;
		live->now_ns = first_ns;
		if (live->type == CHUNK_RECORDS)
			copy_records(engine, names);
	}
	flush_records(engine);
	for (at = sizeof(struct file_header); next_chunk(capture, &at, live);) {
		play_until(engine, live->now_ns);
		if (live->type == CHUNK_RECORDS)
			copy_records(engine, ~(1U << SKETCH_REC_SKETCH | 1U << SKETCH_REC_WAIT |
					       1U << SKETCH_REC_OUTCOME));
		if (live->type == CHUNK_END)
			ske_exemplars_visit(engine->stitcher, live->now_ns, put_if_unfinished, engine);
		flush_records(engine);
		if (live->type != CHUNK_RECORDS)
			put_chunk(engine, live);
	}
}

static int map_file(const char *path, struct bytes *file, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(error, "open", path);
	file->size = lseek(fd, 0, SEEK_END);
	file->data = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	return file->data == MAP_FAILED ? fail_errno(error, "read", path) : 0;
}

static int check_input(struct bytes input, const char *path, struct error *error)
{
	const struct input_event *event = (void *)input.data;

	if (input.size < sizeof(*event) || event->type != INPUT_START)
		return fail(error, STATUS_INPUT, "%s is no recording of the engine's input", path);
	if (event->number != INPUT_VERSION)
		return fail(error, STATUS_INPUT, "%s is of version %u, and this replay reads %u", path,
			    event->number, INPUT_VERSION);
	for (size_t at = 0; at < input.size; at += event_size(event)) {
		event = (void *)(input.data + at);
		if (at + sizeof(*event) > input.size || at + event_size(event) > input.size ||
		    event->type >= INPUT_TYPES)
			return fail(error, STATUS_INPUT, "%s is damaged at byte %zu", path, at);
		if (event->type == INPUT_OVERFLOW)
			return fail(error, STATUS_INPUT, "%s is incomplete: the tap was full", path);
	}
	return 0;
}

static int read_input(const char *path, struct bytes *input, struct error *error)
{
	struct bytes file = {};

	if (map_file(path, &file, error))
		return -1;
	input->data = must_alloc(MAX_INPUT_BYTES);
	input->size = ZSTD_decompress(input->data, MAX_INPUT_BYTES, file.data, file.size);
	munmap(file.data, file.size);
	if (ZSTD_isError(input->size))
		return fail(error, STATUS_INPUT, "cannot decompress %s: %s", path,
			    ZSTD_getErrorName(input->size));
	return check_input(*input, path, error);
}

static void run(struct engine *engine, struct bytes capture)
{
	engine->stitched = (struct ske_sink){ put_sketch, put_record, ignore, engine };
	engine->out.type = CHUNK_RECORDS;
	engine->objects = ske_objects_create(OBJECTS);
	engine->objects->count_unread = count_unread;
	engine->stitcher = ske_stitcher_create(&(struct ske_stitcher_config){
		.pending = 4096, .shapes = 256, .edges = 4096, .tiers = CAPTURE_TIERS / 2,
		.nr_rings = MAX_CPUS, .max_age_ns = MAX_AGE_NS,
	});
	engine->stitcher->config.nr_rings = 0;
	merge(engine, capture);
	for (unsigned int i = 0; i < MAX_CPUS; i++)
		ske_cpu_destroy(&engine->cpus[i]);
	ske_stitcher_destroy(engine->stitcher);
	ske_objects_destroy(engine->objects);
	hashmap_free(&engine->slots);
}

int replay_input(const char *input, const char *capture, struct sink sink, struct error *error)
{
	struct engine *engine = must_zalloc(1, sizeof(*engine));
	struct bytes file = {};
	int result = read_input(input, &engine->input, error) ?: map_file(capture, &file, error);

	if (!result) {
		engine->sink = sink;
		engine->error = error;
		run(engine, file);
		munmap(file.data, file.size);
		if (engine->failed)
			result = -1;
		else if (engine->live.type != CHUNK_END)
			result = fail(error, STATUS_INPUT, "%s is not a whole capture", capture);
	}
	free(engine->input.data);
	free(engine);
	return result;
}
