// SPDX-License-Identifier: GPL-2.0
/*
 * Explains why a runnable thread waited for a CPU. Each CPU remembers its last few
 * long periods of idling and of running, and the groups that it throttled. When a
 * thread gets the CPU after a long wait, the wait is compared with those histories
 * and split among the reasons of enum sketch_queue_reason. This runs in the switch
 * probe, with the run queue locked.
 */
#include "thread.h"

/* A group that was throttled this recently may be throttled again, unseen, when a thread wakes. */
#define LIMITED_NS	SKE_SECOND

static u64 overlap(const struct ske_span *span, u64 from, u64 until)
{
	return ske_elapsed(max(READ_ONCE(span->from), from), min(READ_ONCE(span->until), until));
}

/* Start a history in which the CPU is idle. */
void ske_history_clear(struct ske_history *history, u64 now)
{
	memset(history, 0, sizeof(*history));
	history->idle.since = now;
}

/* The CPU leaves idle. */
void ske_history_wake(struct ske_history *history, u64 now)
{
	struct ske_idling *idle = &history->idle;

	if (idle->since && ske_elapsed(idle->since, now) >= SKETCH_QUEUE_MIN_NS) {
		idle->spans[idle->next % SKE_STRETCHES] = (struct ske_span){ idle->since, now };
		WRITE_ONCE(idle->next, idle->next + 1);
	}
	WRITE_ONCE(idle->since, 0);
}

void ske_history_ran(struct ske_history *history, const struct ske_thread *t, u64 now)
{
	history->runs[history->next_run++ % SKE_STRETCHES] = (struct ske_run) {
		.span = { t->since, now },
		.runner = { t->tid, t->tgid, t->ctx.tier, ske_prio_byte(t->prio) },
	};
}

void ske_history_throttle(struct ske_history *history, const void *group, u64 now)
{
	struct ske_throttle *place = history->throttles;
	unsigned int i;

	for (i = 1; i < SKE_THROTTLES && place->group != group; i++)
		if (history->throttles[i].group == group || history->throttles[i].ns < place->ns)
			place = &history->throttles[i];
	WRITE_ONCE(place->group, group);
	WRITE_ONCE(place->ns, now);
}

u64 ske_history_throttled(const struct ske_history *history, const void *group)
{
	unsigned int i;

	for (i = 0; i < SKE_THROTTLES; i++)
		if (READ_ONCE(history->throttles[i].group) == group)
			return READ_ONCE(history->throttles[i].ns);
	return 0;
}

/* The CPU's idle time between @from and @until. Time older than the history is extrapolated. */
u64 ske_history_idled(const struct ske_history *history, u64 from, u64 until)
{
	const struct ske_idling *idle = &history->idle;
	u64 since = READ_ONCE(idle->since), next = READ_ONCE(idle->next);
	u64 total = since ? ske_elapsed(max(since, from), until) : 0, known = from;
	unsigned int i;

	for (i = 1; i <= SKE_STRETCHES; i++) {
		const struct ske_span *span = &idle->spans[(next - i) % SKE_STRETCHES];

		if (READ_ONCE(span->until) <= from)
			return min(total, until - from);
		total += overlap(span, from, until);
		known = READ_ONCE(span->from);
	}
	known = ske_elapsed(max(known, from), until);
	return known ? div64_u64(min(total, known) << 10, known) * (until - from) >> 10 : 0;
}

/* The tier that ran longest on this CPU. If short runs took most of @busy, the last one to run. */
static struct ske_runner longest_runner(const struct ske_history *history, u32 waiter,
					const struct ske_queue_evidence *evidence, u64 busy)
{
	u64 parts[SKE_STRETCHES], known = 0, best = 0;
	struct ske_runner runner = evidence->last;
	unsigned int i, j, used = 0;

	for (i = 0; i < SKE_STRETCHES; i++) {
		parts[i] = history->runs[i].runner.tid == waiter ? 0 :
			   overlap(&history->runs[i].span, evidence->from, evidence->until);
		known += parts[i];
		used += parts[i] != 0;
	}
	if (used < SKE_STRETCHES && known < busy / 2 && evidence->last.tier != SKETCH_TIER_NONE)
		return runner;
	for (i = 0; i < SKE_STRETCHES; i++) {
		u64 total = 0;

		for (j = i; parts[i] && j < SKE_STRETCHES; j++)
			if (history->runs[j].runner.tier == history->runs[i].runner.tier)
				total += parts[j];
		if (total > best) {
			best = total;
			runner = history->runs[i].runner;
		}
	}
	return runner;
}

static void split(const struct ske_thread *t, const struct ske_queue_evidence *evidence,
		  u64 own_idle, const struct ske_runner *behind, u64 *parts)
{
	bool limited = evidence->throttled_ns &&
		       ske_elapsed(evidence->throttled_ns, evidence->until) < LIMITED_NS;
	u64 rest = evidence->until - evidence->from, idle = evidence->inside_ns;

	/* The group was throttled during the wait, so the quota explains all of it. */
	if (evidence->throttled_ns >= evidence->from) {
		parts[SKETCH_QUEUE_QUOTA] = rest;
		return;
	}
	if (evidence->moved) {
		idle = max(idle, own_idle);
		own_idle = 0;
	}
	parts[limited ? SKETCH_QUEUE_QUOTA : SKETCH_QUEUE_WAKING] = own_idle;
	rest -= own_idle;
	/* Other idle CPUs do not count for the time that the thread's own CPU idled. */
	parts[SKETCH_QUEUE_IDLE_CPU] = min(ske_elapsed(own_idle, idle), rest);
	rest -= parts[SKETCH_QUEUE_IDLE_CPU];
	if (behind->tier == SKETCH_TIER_NONE) {
		parts[SKETCH_QUEUE_WAKING] += rest;
	} else if (behind->tier != t->ctx.tier && behind->tgid != t->tgid) {
		parts[SKETCH_QUEUE_NEIGHBOUR] = rest;
	} else {
		parts[SKETCH_QUEUE_AFFINITY] =
			min(ske_elapsed(own_idle, evidence->outside_ns), rest);
		parts[SKETCH_QUEUE_SATURATION] = rest - parts[SKETCH_QUEUE_AFFINITY];
	}
}

/* Complete and write @queue. The caller has zeroed it, and set the priority and mask. */
void ske_queue_explain(struct ske_cpu *cpu, const struct ske_thread *t,
		       const struct ske_queue_evidence *evidence, struct sketch_queue *queue)
{
	u64 own_idle = ske_history_idled(&cpu->history, evidence->from, evidence->until);
	struct ske_runner behind = longest_runner(&cpu->history, t->tid, evidence,
						  evidence->until - evidence->from - own_idle);

	if (!ske_cpu_has_room(cpu, cpu->default_ring, sizeof(*queue))) {
		cpu->counters[SKE_LOST_WAITS]++;
		return;
	}
	split(t, evidence, own_idle, &behind, queue->part_ns);
	queue->header.type = SKETCH_REC_QUEUE;
	queue->header.size = sizeof(*queue);
	queue->tid = t->tid;
	queue->tier = t->ctx.tier;
	queue->behind_tier = behind.tier;
	queue->behind_tid = behind.tid;
	queue->behind_prio = behind.prio;
	queue->cpu = cpu->id;
	queue->ran_ns = evidence->until;
	queue->outside_ns = evidence->outside_ns;
	*(struct sketch_queue *)ske_ring_at(cpu->default_ring, cpu->default_ring->head) = *queue;
	ske_ring_commit(cpu->default_ring, sizeof(*queue));
}
