// SPDX-License-Identifier: GPL-2.0
/* Writes the capture: the engine's records, and the counters and facts that a recorder adds. */
#include <stdarg.h>

#include "import/replay.h"
#include "kmod/export/text.h"
#include "lib/hashmap.h"
#include "lib/util.h"
#include "model/losses.h"

#define MAX_LINE	512

struct named_tier {
	struct tier_key {
		char name[SKETCH_NAME_LEN];
		bool kernel;
	} __packed key;
	__u16 id;
};

static int put_chunk(struct stream *stream, const struct chunk *chunk)
{
	if (stream_failed(stream))
		return -1;
	stream->bytes += CHUNK_HEADER_SIZE + chunk->size;
	if (stream->bytes > CAPTURE_MAX_BYTES)
		return fail(&stream->error, STATUS_INPUT,
			    "the capture would pass the limit of %llu GiB decompressed; import a part",
			    CAPTURE_MAX_BYTES >> 30);
	return stream->sink.put(stream->sink.target, chunk, &stream->error);
}

static void empty(struct stream *stream, struct chunk *chunk)
{
	chunk->now_ns = stream->now_ns;
	if (chunk->size)
		put_chunk(stream, chunk);
	chunk->size = 0;
}

/* Events refer to the tiers and syscalls that records name. */
static int put_events(void *target, const struct chunk *chunk, struct error *error)
{
	struct stream *stream = target;

	empty(stream, &stream->records);
	return put_chunk(stream, chunk);
}

static void *reserve(struct stream *stream, size_t size)
{
	struct chunk *chunk = &stream->records;

	if (chunk->size + size > CHUNK_MAX_DATA)
		empty(stream, chunk);
	chunk->size += size;
	return chunk->data + chunk->size - size;
}

void stream_record(struct stream *stream, const struct sketch_header *record)
{
	memcpy(reserve(stream, record->size), record, record->size);
}

static void on_record(void *data, const struct sketch_header *record)
{
	stream_record(data, record);
}

static void on_sketch(void *data, const struct sketch_sketch *sketch,
		      const struct ske_member *members)
{
	u32 size = ske_sketch_size(members);

	ske_sketch_write(reserve(data, size), size, sketch, members);
}

static void on_batch_end(void *data)
{
}

void stream_init(struct stream *stream, struct sink sink)
{
	stream->sink = sink;
	stream->trace = trace_writer_new((struct sink){ put_events, stream, true });
	stream->stitched = (struct ske_sink){ on_sketch, on_record, on_batch_end, stream };
	stream->records.type = CHUNK_RECORDS;
}

void stream_free(struct stream *stream)
{
	trace_writer_free(stream->trace);
	hashmap_free(&stream->tiers);
}

void stream_event(struct stream *stream, const struct event *event)
{
	if (!stream_failed(stream))
		trace_writer_put(stream->trace, event, &stream->error);
}

static void stream_flush(struct stream *stream)
{
	empty(stream, &stream->records);
	empty(stream, &stream->text);
}

/* Add a line to a chunk of @type, which stream_flush() puts. */
__attribute__((format(printf, 3, 4)))
static void stream_line(struct stream *stream, enum chunk_type type, const char *format, ...)
{
	struct chunk *chunk = &stream->text;
	va_list args;
	int length;

	if (chunk->type != type || chunk->size + MAX_LINE > CHUNK_MAX_DATA)
		stream_flush(stream);
	chunk->type = type;
	va_start(args, format);
	length = vsnprintf((char *)chunk->data + chunk->size, MAX_LINE, format, args);
	va_end(args);
	chunk->size += min(length, MAX_LINE - 1);
	chunk->data[chunk->size++] = '\n';
}

void stream_end(struct stream *stream)
{
	if (!stream_failed(stream))
		trace_writer_finish(stream->trace, &stream->error);
	stream_flush(stream);
	stream->text.type = CHUNK_END;
	put_chunk(stream, &stream->text);
}

__u16 stream_tier(struct stream *stream, const char name[SKETCH_NAME_LEN], bool kernel)
{
	struct sketch_tier record = { .header = { SKETCH_REC_TIER, 0, SKETCH_TIER_SIZE(0) } };
	struct tier_key key = { .kernel = kernel };
	struct named_tier *tier;

	memcpy(key.name, name, SKETCH_NAME_LEN);
	tier = hashmap_get_within(&stream->tiers, STREAM_TIERS - SKETCH_FIXED_TIERS, key);
	if (!tier || tier->id)
		return tier ? tier->id : SKETCH_TIER_OTHER;
	tier->id = SKETCH_FIXED_TIERS + stream->tiers.count - 1;
	record.id = tier->id;
	memcpy(record.name, name, SKETCH_NAME_LEN);
	/* The executable is unknown, but only the kernel's threads may have none. */
	if (!kernel)
		memcpy(record.program, name, SKETCH_NAME_LEN);
	stream_record(stream, &record.header);
	return tier->id;
}

static const char *stream_tier_name(const struct stream *stream, __u16 id)
{
	if (id < SKETCH_FIXED_TIERS)
		return "[other]";
	return stream->tiers.entries[id - SKETCH_FIXED_TIERS]->key.name;
}

static void find_lacks(const struct replay *replay, bool lacks[LACKS])
{
	const struct survey *survey = &replay->survey;
	bool has_waking = survey->has_waking;

	lacks[LACK_SWITCHES] = !survey->switches;
	lacks[LACK_WAKEUPS] = !survey->wakeups;
	lacks[LACK_SOME_SWITCHES] = survey->switches && survey->has_gaps;
	lacks[LACK_SOME_WAKEUPS] = survey->wakeups && survey->missed_wakeups;
	lacks[LACK_WAKING] = !has_waking && !lacks[LACK_WAKEUPS];
	lacks[LACK_CONTEXT] = !replay->saw_context && !(has_waking && sees_interrupts(replay));
	lacks[LACK_SYSCALLS] = !saw(replay, SKETCH_EV_ENTER);
	lacks[LACK_ARCH] = replay->assumed_arch[0];
	lacks[LACK_DESCRIPTORS] = !lacks[LACK_SYSCALLS];
	lacks[LACK_PROCESSES] = !replay->saw_tgid;
	lacks[LACK_FORKS] = !saw(replay, SKETCH_EV_FORK);
	lacks[LACK_INTERRUPTS] = !saw(replay, SKETCH_EV_IRQ_ENTRY);
	lacks[LACK_BLOCK] = !saw(replay, SKETCH_EV_BLOCK_DONE);
	lacks[LACK_MEMORY] = !saw(replay, SKETCH_EV_FAULT) && !saw(replay, SKETCH_EV_RECLAIM_BEGIN);
	lacks[LACK_MASKS] = true;
	lacks[LACK_CGROUPS] = true;
}

/* The stitcher's summary tables are not written, so their overflow loses nothing. */
static bool is_table_counter(enum ske_counter counter)
{
	return counter == SKE_FOLDED_EDGES || counter == SKE_FOLDED_SHAPES ||
	       counter == SKE_FOLDED_EVENTS || counter == SKE_FOLDED_EXEMPLARS;
}

static __u64 engine_total(const struct replay *replay, enum ske_counter counter)
{
	__u64 total = replay->shared.counters[counter] + replay->stitcher->counters[counter];

	for (__u32 id = 0; id < replay->hello.cpus; id++)
		total += replay->cpus[id] ? replay->cpus[id]->engine.counters[counter] : 0;
	return total;
}

static void write_counter(struct replay *replay, const char *name, __u64 value)
{
	stream_line(&replay->stream, CHUNK_STATS, "%s=%llu", name, value);
}

/* Written at the start too, so that an import that is cut short claims nothing. */
void write_counters(struct replay *replay)
{
	static const char *const names[REPLAY_COUNTERS] = {
		[LOST_EVENTS] = "lost_events", [LOST_GAPS] = "lost_gaps",
		[LOST_WAKEUPS] = "lost_wakeups", [LOST_CPUS] = "lost_cpus",
		[LOST_SWITCHES] = "lost_switches", [LOST_BUFFERS] = "lost_buffers",
		[FOLDED_SYSCALLS] = "folded_calls", [CAPPED_ORDER] = "capped_order",
		[CAPPED_TEXT] = "capped_text",
	};
	bool is_start = !replay->played, lacks[LACKS];

	for (enum ske_counter counter = SKE_SLICES; counter < SKE_COUNTERS; counter++)
		if (!is_table_counter(counter) && can_count(replay, counter))
			write_counter(replay, ske_counter_name(counter),
				      is_start ? 0 : engine_total(replay, counter));
	write_counter(replay, ske_counter_name(SKE_EVENTS), replay->played);
	for (enum replay_counter counter = 0; counter < REPLAY_COUNTERS; counter++)
		write_counter(replay, names[counter], is_start ? 0 : replay->counters[counter]);
	write_counter(replay, "lost_unreadable", is_start ? 0 : replay->summary->unreadable);
	find_lacks(replay, lacks);
	for (enum lack lack = 0; lack < LACKS; lack++)
		stream_line(&replay->stream, CHUNK_STATS, LACK_PREFIX "%s=%d", lack_texts[lack].key,
			    lacks[lack]);
	stream_flush(&replay->stream);
}

/* Call at the end. Each CPU gets both of its readings then. */
void write_cpus(struct replay *replay)
{
	for (__u32 id = 0; id < replay->hello.cpus; id++) {
		struct cpu *cpu = replay->cpus[id];
		__u64 seen_ns = 0;

		if (cpu) {
			cpu_forget_task(replay, cpu);
			seen_ns = cpu->busy_ns + cpu->idle_ns;
		}
		stream_line(&replay->stream, CHUNK_FACTS, "cpu cpu=%u busy_ns=0 unseen_ns=0", id);
		stream_line(&replay->stream, CHUNK_FACTS, "cpu cpu=%u busy_ns=%llu unseen_ns=%llu",
			    id, cpu ? cpu->busy_ns : 0,
			    span(seen_ns, replay->now_ns - replay->first_ns));
	}
}

static void write_thread(struct replay *replay, struct task *task)
{
	static const char *const states[] = { "running", "queued", "blocked" };
	const struct ske_thread *thread = &task->thread;
	char tier[SKE_ESCAPED(SKETCH_NAME_LEN)];
	struct ske_snapshot snapshot;
	__u8 kind = SKETCH_KIND_OTHER, reason = SKETCH_WHY_CPU;
	__u64 object = 0;

	if (!task_is_known(replay, task))
		return;
	ske_thread_snapshot(thread, replay->now_ns, &snapshot);
	if (snapshot.state == SKE_BLOCKED)
		ske_wait_describe(thread, task->is_uninterruptible, &kind, &reason, &object);
	if (reason == SKETCH_WHY_EMPTY || reason == SKETCH_WHY_SLEEP)
		return;
	ske_escape(tier, sizeof(tier), stream_tier_name(&replay->stream, thread->ctx.tier));
	stream_line(&replay->stream, CHUNK_FACTS,
		    "thread tid=%u tgid=%u tier=%s state=%s state_ns=%llu cpu=%u prio=%u kind=%s reason=%s object=%llu",
		    thread->tid, thread->tgid, tier, states[snapshot.state], snapshot.state_ns,
		    thread->cpu, ske_prio_byte(thread->prio), ske_kind_name(kind),
		    ske_reason_name(reason), object);
}

/* A recording that missed switches may well have missed those that ended these states. */
void write_threads(struct replay *replay)
{
	if (saw(replay, SKETCH_EV_SWITCH) && !replay->survey.missed_switches)
		tasks_visit(replay, write_thread);
}
