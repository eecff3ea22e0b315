// SPDX-License-Identifier: GPL-2.0
/* What the module's views and the recorder would say: counters, lacks, busy CPUs, open waits. */
#include "import/machine.h"
#include "kmod/export/text.h"
#include "model/losses.h"

static void find_lacks(const struct replay *replay, bool lacks[LACKS])
{
	bool has_waking = saw(replay, SKETCH_EV_WAKING);

	lacks[LACK_SWITCHES] = !saw(replay, SKETCH_EV_SWITCH);
	lacks[LACK_WAKEUPS] = !has_waking && !saw(replay, FOREIGN_WAKEUP);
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

/* The stream passes none of the stitcher's tables of sums, so they may fold freely. */
static bool is_of_sums(enum ske_counter counter)
{
	return counter == SKE_FOLDED_EDGES || counter == SKE_FOLDED_SHAPES ||
	       counter == SKE_FOLDED_EVENTS || counter == SKE_FOLDED_EXEMPLARS;
}

static __u64 engine_total(const struct replay *replay, enum ske_counter counter)
{
	__u64 total = replay->lender.counters[counter] + replay->stitcher->counters[counter];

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
		[LOST_SWITCHES] = "lost_switches", [LOST_BUFFERS] = "lost_buffers",
		[FOLDED_CALLS] = "folded_calls", [CAPPED_ORDER] = "capped_order",
		[CAPPED_TEXT] = "capped_text",
	};
	bool is_start = !replay->summary->events, lacks[LACKS];

	for (enum ske_counter counter = SKE_SLICES; counter < SKE_COUNTERS; counter++)
		if (!is_of_sums(counter))
			write_counter(replay, ske_counter_name(counter), engine_total(replay, counter));
	write_counter(replay, ske_counter_name(SKE_EVENTS), replay->summary->events);
	for (enum replay_counter counter = 0; counter < REPLAY_COUNTERS; counter++)
		write_counter(replay, names[counter], is_start ? 0 : replay->counters[counter]);
	write_counter(replay, "lost_unreadable", is_start ? 0 : replay->summary->unreadable);
	find_lacks(replay, lacks);
	for (enum lack lack = 0; lack < LACKS; lack++)
		stream_line(&replay->stream, CHUNK_STATS, LACK_PREFIX "%s=%d", lack_texts[lack].key,
			    lacks[lack]);
	stream_flush(&replay->stream);
}

/* Once they have stopped. Each gets both of its readings now, as some were met late. */
void write_cpus(struct replay *replay)
{
	for (__u32 id = 0; id < replay->hello.cpus; id++) {
		if (!replay->cpus[id])
			continue;
		stream_line(&replay->stream, CHUNK_FACTS, "cpu cpu=%u busy_ns=0", id);
		stream_line(&replay->stream, CHUNK_FACTS, "cpu cpu=%u busy_ns=%llu", id,
			    replay->cpus[id]->busy_ns);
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
	if (saw(replay, SKETCH_EV_SWITCH) && !replay->counters[LOST_SWITCHES])
		tasks_visit(replay, write_thread);
}
