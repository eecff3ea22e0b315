// SPDX-License-Identifier: GPL-2.0
#include "capture/records.h"
#include "model/open.h"
#include "sched/delays.h"
#include "sched/runs.h"

static void add_migration(const struct facts *facts, const struct tally *tally, __u32 from_id,
			  __u32 to_id)
{
	const struct cpu_facts *from = map_find(&facts->cpus, (struct key){ .a = from_id });
	const struct cpu_facts *to = map_find(&facts->cpus, (struct key){ .a = to_id });

	tally_sum(tally, SUM_MIGRATIONS, 1);
	if (!from || !to || !from->has_topology || !to->has_topology)
		return;
	if (from->node != to->node)
		tally_sum(tally, SUM_MIGRATIONS_REMOTE, 1);
	else if (from->core == to->core)
		tally_sum(tally, SUM_MIGRATIONS_SMT, 1);
	else
		tally_sum(tally, from->cache == to->cache ? SUM_MIGRATIONS_CACHE : SUM_MIGRATIONS_NODE, 1);
}

static void add_preemption(struct sched *sched, const struct delay *delay, __u16 by)
{
	struct key key = { .a = delay->tier, .b = by };
	struct preemption *pair = map_get_within(&sched->preemptions, key, sizeof(*pair),
						 SCHED_MAX_ROWS);

	if (!pair) {
		sched->folded_preemptions++;
		return;
	}
	pair->victim = delay->tier;
	pair->by = by;
	pair->count++;
	pair->delay_ns += delay->ns;
}

/* Sums cover the recording alone, though a delay that began before it is a sample in full. */
static void add_delay(struct sched *sched, const struct tally *tally, const struct delay *delay)
{
	tally_sum(tally, SUM_QUEUED_NS,
		  recorded_ns(sched->capture, delay->from_ns, delay->from_ns + delay->ns));
	runs_explain(sched, delay);
}

/* Of a wait that began before tracing did, only a wake-up that was seen can be timed. */
static bool is_timed(const struct sketch_wait *wait)
{
	return !(wait->header.flags & SKETCH_WAIT_PARTIAL) || wait->kind == SKETCH_KIND_FORK ||
	       (wait->start_ns < wait->woken_ns && wait->woken_ns < wait->ran_ns);
}

static void describe_thread(struct sched *sched, struct sched_row *row, const struct sketch_wait *wait)
{
	row->cpu = wait->cpu;
	row->nr_allowed = wait->nr_allowed;
	row->prio = wait->prio;
	row->policy = wait->policy;
	row->blocked_ns += recorded_ns(sched->capture, wait->start_ns, wait->woken_ns);
}

/* Older records do not say, but the thread's previous one does. */
static __u32 last_cpu_of(const struct sched_thread *thread, const struct sketch_wait *wait)
{
	if (wait->kind == SKETCH_KIND_FORK || (wait->header.flags & SKETCH_WAIT_PARTIAL))
		return wait->cpu;
	if (wait->nr_allowed)
		return wait->last_cpu;
	return thread && thread->from_ns ? thread->cpu : wait->cpu;
}

void delays_add_wait(struct sched *sched, const struct sketch_wait *wait)
{
	struct sched_thread *thread = runs_thread(sched, wait->tid);
	bool woken = wait->reason != SKETCH_WHY_CPU || wait->kind == SKETCH_KIND_FORK;
	__u32 last_cpu = last_cpu_of(thread, wait);
	struct delay delay = {
		.kind = woken ? DELAY_WAKEUP : DELAY_PREEMPT,
		.from_ns = wait->woken_ns,
		.ns = span(wait->woken_ns, wait->ran_ns),
		.tid = wait->tid,
		.cpu = woken ? wait->cpu : last_cpu,
		.tier = wait->tier,
	};
	__u16 taker = SKETCH_TIER_NONE;
	struct tally tally;

	if (thread && wait->ran_ns >= thread->from_ns) {
		taker = runs_switch(sched, thread, wait);
		thread->was_woken = woken;
		thread->queued_on = delay.cpu;
	} else {
		sched->unplaced++;
	}
	if (wait->ran_ns < sched->capture->first_ns)
		return;
	tally = tally_open(sched, &(struct who){ wait->tid, wait->tgid, thread ? thread->who.life : 0,
						 wait->tier }, delay.cpu);
	if (tally.thread)
		describe_thread(sched, tally.thread, wait);
	if (!tally.count || !is_timed(wait))
		return;
	tally_sample(&tally, woken ? SPREAD_WAKEUP : SPREAD_PREEMPT, delay.ns);
	tally_sum(&tally, woken ? SUM_WAKEUPS : SUM_PREEMPTIONS, 1);
	add_delay(sched, &tally, &delay);
	if (!woken)
		add_preemption(sched, &delay, taker);
	else if (wait->behind_tier != SKETCH_TIER_NONE)
		tally_sum(&tally, SUM_BUSY_WAKEUPS, 1);
	if (last_cpu != wait->cpu)
		add_migration(&sched->capture->facts, &tally, last_cpu, wait->cpu);
}

void delays_add_queue(struct sched *sched, const struct sketch_queue *queue)
{
	const struct sched_thread *thread = runs_thread(sched, queue->tid);
	bool paired = thread && thread->from_ns == queue->ran_ns;
	__u64 most_ns = recorded_ns(sched->capture, 0, queue->ran_ns);
	__u64 idle_ns = queue->part_ns[SKETCH_QUEUE_IDLE_CPU];
	struct who who = thread ? thread->who : (struct who){};
	struct tally tally;

	if (!most_ns)
		return;
	who.tid = queue->tid;
	who.tier = queue->tier;
	tally = tally_open(sched, &who, paired ? thread->queued_on : queue->cpu);
	tally_sum(&tally, SUM_BESIDE_IDLE_NS, min(idle_ns, most_ns));
	tally_sum(&tally, SUM_THROTTLED_NS, min(queue->part_ns[SKETCH_QUEUE_QUOTA], most_ns));
	/* A CPU that fell idle only towards the end was no better a choice at the wake-up. */
	if (paired && thread->was_woken && idle_ns && idle_ns >= queued_ns(queue) - idle_ns)
		tally_sum(&tally, SUM_MISPLACED, 1);
}

void delays_add_open(struct sched *sched, const struct thread_facts *found)
{
	const struct capture *capture = sched->capture;
	__u64 first_ns = capture->first_ns, until_ns = capture->last_ns, since_ns;
	struct sched_thread *thread;
	struct tally tally;

	/* In a gap, the module gives the states that the threads had at its start. */
	last_traced(&capture->gaps, &first_ns, &until_ns);
	if (until_ns == first_ns || found->state == THREAD_BLOCKED ||
	    found->state_ns < SKETCH_QUEUE_MIN_NS)
		return;
	since_ns = span(found->state_ns, until_ns);
	thread = runs_thread(sched, found->tid);
	if (!thread) {
		sched->unplaced++;
		return;
	}
	thread->who = (struct who){ found->tid, found->tgid, thread->who.life, open_tier(capture, found) };
	tally = tally_open(sched, &thread->who, found->cpu);
	if (tally.thread && !thread->from_ns) {
		tally.thread->cpu = found->cpu;
		tally.thread->prio = found->prio;
	}
	if (found->state == THREAD_RUNNING) {
		runs_cut_short(sched, thread, found->cpu, since_ns, until_ns);
		return;
	}
	for (unsigned int i = 0; i < tally.count; i++)
		tally.figures[i]->unfinished_ns = max(tally.figures[i]->unfinished_ns, found->state_ns);
	if (tally.count)
		add_delay(sched, &tally, &(struct delay){
			.kind = DELAY_UNFINISHED, .from_ns = since_ns, .ns = found->state_ns,
			.tid = found->tid, .cpu = found->cpu, .tier = thread->who.tier });
}
