// SPDX-License-Identifier: GPL-2.0
/*
 * The wait-for graph. Each stall is followed into what its waker did meanwhile, and so on to the
 * end of the chain.
 */
#include "why/detector.h"

struct lock_history {
	struct lock_key {
		__u64 object;
		__u32 space;
		__u16 tier;	/* of the waiter, if the lock has no name */
	} __packed key;
	struct history holds;
};

static void remember(struct history *history, struct stretch stretch)
{
	history->stretches[history->count++ % HISTORY] = stretch;
}

static bool same_end(const struct end *a, const struct end *b)
{
	return a->type == b->type && a->tier == b->tier && a->device == b->device &&
	       a->reason == b->reason;
}

/*
 * What took most of the time from *@from to @until, or else @best. A thread has held a @lock only
 * since it last got one, so *@from then moves up to that.
 */
static struct end follow(const struct history *history, struct end best, bool lock, __u64 *from,
			 __u64 until)
{
	const struct stretch *recent[HISTORY];
	__u64 parts[HISTORY], most;
	unsigned int count = 0;

	while (count < HISTORY && count < history->count) {
		const struct stretch *stretch =
			&history->stretches[(history->count - 1 - count) % HISTORY];

		if (lock && stretch->took_turn)
			*from = max(*from, min(stretch->until, until));
		if (stretch->until <= *from)
			break;
		recent[count] = stretch;
		parts[count++] = span(max(stretch->from, *from), min(stretch->until, until));
	}
	/* What it has forgotten is taken to be like the rest. */
	most = span(count == HISTORY ? max(*from, recent[count - 1]->from) : *from, until) / 2;
	for (unsigned int i = 0; i < count; i++) {
		__u64 total = 0;

		for (unsigned int j = i; j < count; j++)
			total += same_end(&recent[i]->end, &recent[j]->end) ? parts[j] : 0;
		if (total > most) {
			most = total;
			best = recent[i]->end;
		}
	}
	return best;
}

/* A waiter may have sat through many holds, of which its waker's was only the last. */
static struct end follow_holds(struct evidence *evidence, const struct sketch_wait *wait,
			       struct stretch hold)
{
	struct lock_key key = { wait->object & ~7ULL, wait->space, wait->object ? 0 : wait->tier };
	struct lock_history *lock = evidence_entry(evidence, &evidence->locks, key);
	__u64 from = wait->start_ns;
	struct stretch *last;

	if (!lock)
		return hold.end;
	last = &lock->holds.stretches[(lock->holds.count + HISTORY - 1) % HISTORY];
	hold.from = max(hold.from, last->until);
	if (same_end(&last->end, &hold.end) && hold.from <= last->until + TOGETHER_NS * 4)
		last->until = hold.until;
	else
		remember(&lock->holds, hold);
	return follow(&lock->holds, hold.end, false, &from, hold.until);
}

/* Where the wait ends if no waker is followed. */
static struct end own_end(const struct sketch_wait *wait)
{
	struct end end = { .type = END_IDLE, .tier = wait->tier };

	if (wait->reason == SKETCH_WHY_MEMORY)
		end.type = END_MEMORY;
	else if (wait->reason == SKETCH_WHY_IO)
		end.type = wait->kind == SKETCH_KIND_BLOCK ? END_DEVICE : END_KERNEL;
	/* Some runtimes sleep by timing out on a futex. */
	else if (wait->call == SKETCH_CALL_SLEEP ||
		 (wait->call == SKETCH_CALL_FUTEX && wait->reason == SKETCH_WHY_SLEEP))
		end.type = END_OWN;
	if (end.type == END_DEVICE)
		end.device = wait->object;
	return end;
}

static void blame(struct evidence *evidence, const struct sketch_wait *wait, __u16 holder,
		  struct end end)
{
	bool timed_out = wait->call == SKETCH_CALL_FUTEX && wait->kind != SKETCH_KIND_FUTEX &&
			 wait->reason == SKETCH_WHY_LOCK;
	struct blame facts = {
		.victim = wait->tier,
		.holder = holder,
		.reason = wait->reason,
		.kind = timed_out ? SKETCH_KIND_FUTEX : wait->kind,
		.space = timed_out ? wait->tgid : wait->space,
		.object = timed_out ? wait->futex : wait->object,
		.end = end,
		.inverted = wait->reason == SKETCH_WHY_LOCK && end.type == END_CPU &&
			    end.reason != SKETCH_QUEUE_QUOTA && end.reason != SKETCH_QUEUE_WAKING &&
			    end.behind_prio > wait->prio,
		.victim_prio = wait->prio,
		.first_ns = wait->start_ns,
	}, *entry;

	facts.key = (struct blame_key){
		facts.object, facts.space, end.type == END_CPU ? end.behind : end.device,
		facts.victim, holder, end.tier, facts.reason, facts.kind, end.type, end.reason,
		facts.inverted,
	};
	entry = evidence_entry(evidence, &evidence->blames, facts.key);
	if (!entry)
		return;
	if (!entry->count)
		*entry = facts;
	entry->count++;
	entry->ns += blocked_ns(wait);
	entry->max_ns = max(entry->max_ns, blocked_ns(wait));
	entry->in_sketch_ns += wait->sketch ? blocked_ns(wait) : 0;
	entry->last_ns = wait->woken_ns;
	entry->is_open |= wait->header.flags & RECORD_IS_OPEN;
}

struct waiter *graph_add_wait(struct evidence *evidence, const struct thread *thread,
			      const struct sketch_wait *wait)
{
	struct waiter *waiter = hashmap_get(&evidence->waiters, thread);
	bool stalled = is_stall(wait_activity(wait));
	struct stretch stretch = { wait->start_ns, wait->woken_ns, own_end(wait), false };
	bool by_task = wait->waker_tid && stalled && stretch.end.type != END_MEMORY;
	__u64 held_from = wait->start_ns;

	waiter->delayed_ns +=
		span(wait->reason == SKETCH_WHY_LOCK ? wait->start_ns : wait->woken_ns,
		     wait->ran_ns);
	if (wait->reason == SKETCH_WHY_CPU)
		return waiter;
	if (by_task) {
		const struct waiter *waker = hashmap_get(&evidence->waiters,
			model_thread(evidence->model, wait->waker_tid, wait->waker_tier));

		stretch.took_turn = wait->reason != SKETCH_WHY_FULL &&
				    !is_kernel_tier(evidence->capture, wait->waker_tier);
		stretch.end = follow(&waker->history,
				     (struct end){ .type = END_OWN, .tier = wait->waker_tier },
				     stretch.took_turn, &held_from, wait->woken_ns);
		if (stretch.took_turn)
			stretch.end = follow_holds(evidence, wait, (struct stretch){
				held_from, wait->woken_ns, stretch.end, false });
	}
	/* Its own work is what no stretch covers. */
	if (stretch.end.type != END_OWN || stretch.end.tier != wait->tier || stretch.took_turn)
		remember(&waiter->history, stretch);
	if (stalled && is_in_question(evidence, thread) &&
	    !is_ours(evidence, wait->waker_tid, wait->waker_tier))
		blame(evidence, wait, by_task ? wait->waker_tier : SKETCH_TIER_NONE, stretch.end);
	return waiter;
}

void graph_add_queue(struct evidence *evidence, const struct thread *thread,
		     const struct sketch_queue *queue)
{
	struct end end = {
		.type = END_CPU,
		.tier = queue->tier,
		.behind = queue->behind_tier,
		.behind_prio = queue->behind_prio,
	};

	for (unsigned int i = 0; i < SKETCH_QUEUE_REASONS; i++)
		if (queue->part_ns[i] > queue->part_ns[end.reason])
			end.reason = i;
	remember(&hashmap_get(&evidence->waiters, thread)->history,
		 (struct stretch){ span(queued_ns(queue), queue->ran_ns), queue->ran_ns, end,
				   false });
}

bool ends_at_holder(const struct blame *blame)
{
	const struct end *end = &blame->end;

	if (end->type == END_CPU)
		return !blame->inverted && (end->reason == SKETCH_QUEUE_SATURATION ||
					    end->reason == SKETCH_QUEUE_WAKING);
	return end->type != END_DEVICE && end->type != END_MEMORY;
}
