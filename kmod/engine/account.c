// SPDX-License-Identifier: GPL-2.0
/* What a thread's time off the CPU was for, and which slice it belongs to. */
#include "account.h"
#include "wakeup.h"

static const u8 time_of_reason[SKETCH_REASONS] = {
	[SKETCH_WHY_EMPTY] = SKETCH_TIME_PEER,
	[SKETCH_WHY_FULL] = SKETCH_TIME_FULL,
	[SKETCH_WHY_LOCK] = SKETCH_TIME_LOCK,
	[SKETCH_WHY_IO] = SKETCH_TIME_IO,
	[SKETCH_WHY_SLEEP] = SKETCH_TIME_SLEEP,
	[SKETCH_WHY_CPU] = SKETCH_TIME_QUEUED,
	[SKETCH_WHY_MEMORY] = SKETCH_TIME_IO,
};

static const u8 call_of_op[SK_OPS] = {
	[SK_OP_RECEIVE] = SKETCH_CALL_RECEIVE,
	[SK_OP_SEND] = SKETCH_CALL_SEND,
	[SK_OP_POLL] = SKETCH_CALL_POLL,
	[SK_OP_ACCEPT] = SKETCH_CALL_ACCEPT,
	[SK_OP_CONNECT] = SKETCH_CALL_CONNECT,
	[SK_OP_FUTEX_WAIT] = SKETCH_CALL_FUTEX,
	[SK_OP_CHILD] = SKETCH_CALL_CHILD,
	[SK_OP_SLEEP] = SKETCH_CALL_SLEEP,
};

static __always_inline struct sketch_wait *reserve_wait(struct sk_cpu *cpu, struct sk_ring *ring)
{
	if (sk_cpu_has_room(cpu, ring, sizeof(struct sketch_wait)))
		return sk_ring_at(ring, ring->head);
	cpu->counters[SK_LOST_WAITS]++;
	return NULL;
}

static noinline void emit_tally(struct sk_cpu *cpu, struct sk_tally *tally)
{
	if (!tally->count)
		return;
	tally->header = (struct sketch_header){ .type = SK_REC_TALLY, .size = sizeof(*tally) };
	if (sk_cpu_has_room(cpu, cpu->home, sizeof(*tally))) {
		*(struct sk_tally *)sk_ring_at(cpu->home, cpu->home->head) = *tally;
		sk_ring_commit(cpu->home, sizeof(*tally));
	} else {
		cpu->counters[SK_LOST_WAITS] += tally->count;
	}
	tally->count = 0;
	tally->wait_ns = 0;
	tally->max_wait_ns = 0;
	tally->queued_ns = 0;
	tally->max_queued_ns = 0;
}

static __always_inline void tally_wait(struct sk_cpu *cpu, struct sk_thread *t, u64 object,
				       union sk_cause cause, u16 behind_tier, u64 waited,
				       u64 queued)
{
	u32 tiers = (u32)behind_tier << 16 | t->ctx.tier;
	struct sk_tally *tally = &t->tally;

	if (unlikely(tally->object != object || tally->cause.word != cause.word ||
		     tally->tiers != tiers)) {
		emit_tally(cpu, tally);
		tally->object = object;
		tally->cause = cause;
		tally->tiers = tiers;
	}
	tally->wait_ns += waited;
	tally->queued_ns += queued;
	if (unlikely(waited > tally->max_wait_ns))
		tally->max_wait_ns = waited;
	if (unlikely(queued > tally->max_queued_ns))
		tally->max_queued_ns = queued;
	if (unlikely(++tally->count >> 31))
		emit_tally(cpu, tally);
}

void sk_deferred_emit(struct sk_cpu *cpu, struct sk_thread *t)
{
	const struct sketch_wait *deferred = &t->deferred;
	struct sk_ring *ring = sk_cpu_ring(cpu, deferred->sketch);
	struct sketch_wait *wait;

	t->has_deferred = false;
	if (!deferred->sketch && !cpu->each_wait) {
		union sk_cause cause = {
			.waker_tier = deferred->waker_tier,
			.kind = deferred->kind,
			.reason = deferred->reason,
		};

		tally_wait(cpu, t, deferred->object, cause, deferred->behind_tier,
			   deferred->woken_ns - deferred->start_ns,
			   deferred->ran_ns - deferred->woken_ns);
		return;
	}
	wait = reserve_wait(cpu, ring);
	if (wait) {
		*wait = *deferred;
		sk_ring_commit(ring, sizeof(*wait));
	}
}

/* Only the socket that the thread turns to next can tell who sent the packet. */
static inline bool woken_by_packet(const struct sk_thread *t, const struct sk_mail *mail)
{
	if (likely(mail->waker_tid))
		return false;
	if (mail->kind == SKETCH_KIND_IRQ)
		return t->op.type == SK_OP_POLL || t->op.type == SK_OP_ACCEPT ||
		       t->op.type == SK_OP_TRANSFER;
	return mail->kind == SKETCH_KIND_TCP || mail->kind == SKETCH_KIND_UDP;
}

/* The part of a record that only the reader uses. */
static noinline void add_context(struct sketch_wait *wait, const struct sk_thread *t)
{
	if (t->again)
		wait->header.flags |= SKETCH_WAIT_AGAIN;
	wait->futex = t->op.type == SK_OP_FUTEX_WAIT ? t->op.in.label : 0;
	wait->transit_us = 0;
	wait->tgid = t->tgid;
	wait->prio = sk_prio_byte(t->prio);
	wait->call = call_of_op[t->op.type];
	wait->policy = t->policy;
	wait->reserved = 0;
	wait->nr_allowed = t->nr_allowed;
	wait->last_cpu = t->cpu;
}

static noinline void write_wait(struct sk_cpu *cpu, struct sk_thread *t, const struct sk_mail *mail,
				u64 sketch, u16 behind_tier, u64 woken, u64 now)
{
	bool defer = woken_by_packet(t, mail);
	struct sk_ring *ring = sk_cpu_ring(cpu, sketch);
	struct sketch_wait *wait;

	wait = defer ? &t->deferred : reserve_wait(cpu, ring);
	if (!wait)
		return;
	wait->header = (struct sketch_header){ .type = SKETCH_REC_WAIT, .size = sizeof(*wait) };
	if (unlikely(t->partial))
		wait->header.flags = SKETCH_WAIT_PARTIAL;
	wait->sketch = sketch;
	wait->object = mail->object;
	wait->tier = t->ctx.tier;
	wait->waker_tier = mail->waker_tier;
	wait->kind = mail->kind;
	wait->reason = mail->reason;
	wait->behind_tier = behind_tier;
	wait->space = mail->space;
	wait->cpu = cpu->id;
	wait->tid = t->tid;
	wait->waker_tid = mail->waker_tid;
	wait->start_ns = t->since;
	wait->woken_ns = woken;
	wait->ran_ns = now;
	if (sketch || cpu->each_wait)
		add_context(wait, t);
	if (defer)
		t->has_deferred = true;
	else
		sk_ring_commit(ring, sizeof(*wait));
}

static __always_inline void note_wait(struct sk_cpu *cpu, struct sk_thread *t,
				      const struct sk_mail *mail, u64 sketch, u16 behind_tier,
				      u64 woken, u64 now)
{
	if (unlikely(t->muted))
		return;
	if (sketch || unlikely(cpu->each_wait) || woken_by_packet(t, mail))
		write_wait(cpu, t, mail, sketch, behind_tier, woken, now);
	else
		tally_wait(cpu, t, mail->object, mail->cause, behind_tier, woken - t->since,
			   now - woken);
}

/*
 * A sleep is part of a job. After one, it is a wait for the next, unless that may be
 * taken unseen.
 */
static bool sleep_is_work(const struct sk_thread *t)
{
	return t->op.type == SK_OP_SLEEP &&
	       (t->activity.state == SK_REPLIED ? t->activity.request != t->ctx.sketch :
						  sk_activity_has_work(&t->activity));
}

static noinline void end_preemption(struct sk_cpu *cpu, struct sk_thread *t, u16 behind_tier, u64 now)
{
	static const struct sk_mail preempted = { .reason = SKETCH_WHY_CPU };
	u64 queued = now - t->since, sketch = 0;

	t->queued_ns += queued;
	cpu->queued_ns += queued;
	if (t->lead.since) {
		t->lead.queued_ns += queued;
	} else if (t->run_time == SKETCH_TIME_RUN) {
		t->slice.time_ns[SKETCH_TIME_QUEUED] += queued;
		/* A shorter one is in the slice's account, but is no member of its sketch. */
		if (queued >= SKETCH_QUEUE_MIN_NS)
			sketch = t->ctx.sketch;
	}
	if (t->state == SK_NEW)
		note_wait(cpu, t, &t->mail, 0, behind_tier, t->since, now);
	else
		note_wait(cpu, t, &preempted, sketch, behind_tier, t->since, now);
}

/* The wait may have been for new work. The thread's next marker will tell. */
static __always_inline void begin_lead(const struct sk_cpu *cpu, struct sk_thread *t, u64 woken,
				       u64 now, bool timed_out)
{
	if (unlikely(!cpu->slicing)) {
		t->slice.time_ns[SKETCH_TIME_QUEUED] += now - woken;
		return;
	}
	sk_futex_note_wait(t, now);
	t->lead.since = t->since;
	t->lead.start_ns = now;
	t->lead.blocked_ns = woken - t->since;
	t->lead.queued_ns = now - woken;
	t->lead.run_ns = 0;
	t->lead.timed_out = timed_out;
}

static noinline void end_block_otherwise(struct sk_cpu *cpu, struct sk_thread *t, u16 behind_tier,
					 u64 woken, u64 now)
{
	u64 sketch = 0;
	u8 reason;

	if (t->mail.kind == SKETCH_KIND_TIMER && t->op.type == SK_OP_FUTEX_WAIT &&
	    t->mail.reason != SKETCH_WHY_IO)
		sk_futex_timed_out(cpu, t, now);
	reason = t->mail.reason;
	if (t->has_deferred)
		sk_deferred_emit(cpu, t);
	if (reason == SKETCH_WHY_EMPTY || (reason == SKETCH_WHY_SLEEP && !sleep_is_work(t))) {
		t->again = t->lead.since;
		if (t->lead.since)
			sk_slice_settle(cpu, t, sk_thread_owes(cpu, t));
		begin_lead(cpu, t, woken, now, reason == SKETCH_WHY_SLEEP);
	} else if (t->lead.since && reason == SKETCH_WHY_LOCK && !sk_thread_owes(cpu, t)) {
		/* A lock on the way to the next job is not the last one's. */
		t->lead.queued_ns += now - woken;
	} else {
		if (t->lead.since)
			sk_slice_settle(cpu, t, sk_thread_mid_job(t) || sk_thread_owes(cpu, t));
		if (t->run_time == SKETCH_TIME_RUN) {
			t->slice.time_ns[time_of_reason[reason]] += woken - t->since;
			t->slice.time_ns[SKETCH_TIME_QUEUED] += now - woken;
			sketch = t->ctx.sketch;
		}
	}
	note_wait(cpu, t, &t->mail, sketch, behind_tier, woken, now);
	t->again = false;
}

/* Returns the time queued. */
static __always_inline u64 end_block(struct sk_cpu *cpu, struct sk_thread *t, u16 behind_tier,
				     u64 now)
{
	u64 woken;

	/* The wake-up came before the probes were attached, or found no slot. */
	if (unlikely(t->mail.tid != t->tid))
		t->mail = (struct sk_mail){ .woken_ns = now };
	/* A wake-up can come before the switch that it undoes. */
	woken = min(max(t->mail.woken_ns, t->since), now);
	t->queued_ns += now - woken;
	cpu->queued_ns += now - woken;
	if (unlikely(t->mail.reason != SKETCH_WHY_EMPTY || t->has_deferred || t->lead.since)) {
		end_block_otherwise(cpu, t, behind_tier, woken, now);
	} else {
		begin_lead(cpu, t, woken, now, false);
		note_wait(cpu, t, &t->mail, 0, behind_tier, woken, now);
	}
	return now - woken;
}

sk_hot struct sk_turn sk_switch_in(struct sk_cpu *cpu, struct sk_thread *t, u16 behind_tier, u64 now)
{
	struct sk_turn turn;

	now = max(now, t->since);
	if (likely(t->state == SK_BLOCKED)) {
		turn.queued_ns = end_block(cpu, t, behind_tier, now);
	} else {
		/* A thread that was found runnable may have been running. */
		turn.queued_ns = t->partial ? 0 : now - t->since;
		end_preemption(cpu, t, behind_tier, now);
	}
	turn.last_cpu = t->cpu;
	turn.behind_tier = behind_tier;
	t->mail.tid = 0;
	t->partial = false;
	t->state = SK_RUNNING;
	t->since = now;
	t->charged_ns = now;
	if (unlikely(t->cpu != cpu->id)) {
		t->cpu = cpu->id;
		cpu->migrations++;
		sk_count(cpu, t, SK_EVENT_MIGRATION);
	}
	return turn;
}

static bool may_wait_for_work(const struct sk_thread *t)
{
	if (t->state != SK_BLOCKED)
		return false;
	switch (t->op.type) {
	case SK_OP_FUTEX_WAIT:
	case SK_OP_SEM:
		return !(t->op.flags & (SK_OPF_LOCK | SK_OPF_BUSY));
	case SK_OP_RECEIVE:
	case SK_OP_POLL:
	case SK_OP_ACCEPT:
	case SK_OP_CHILD:
		return true;
	default:
		return false;
	}
}

/* A root that has only just had its answer is still dealing with it, however long it waited. */
static bool is_due(const struct sk_thread *t, u64 now)
{
	u64 age = sk_elapsed(t->lead.since ? t->lead.start_ns : t->slice.start_ns, now);

	if (t->run_time == SKETCH_TIME_AFTER && age < 4 * SK_FLUSH_NS)
		age = min(age, sk_elapsed(t->slice.until_ns, now));
	return age >= SK_FLUSH_NS;
}

/**
 * sk_thread_flush - write out a slice that no marker has closed
 * @cpu: this CPU
 * @t: a thread that runs on this CPU, or on none
 * @all: flush even a slice that has not been open for long
 * @now: the time
 */
void sk_thread_flush(struct sk_cpu *cpu, struct sk_thread *t, bool all, u64 now)
{
	bool running = t->state == SK_RUNNING;
	u64 end = running ? now : t->since;

	if (!all && !is_due(t, now))
		return;
	if (!running && sk_thread_is_flushed(t))
		return;
	if (running)
		sk_slice_charge(t, now);
	/* A thread that has just woken is about to explain its wait. */
	if (t->has_deferred && (t->state == SK_BLOCKED ||
				sk_elapsed(t->deferred.ran_ns, now) >= SK_FLUSH_NS))
		sk_deferred_emit(cpu, t);
	emit_tally(cpu, &t->tally);
	if (t->lead.since)
		sk_slice_settle(cpu, t, sk_thread_owes(cpu, t) ||
					(t->state != SK_BLOCKED && sk_thread_mid_job(t)));
	if (may_wait_for_work(t) && !sk_thread_owes(cpu, t))
		sk_slice_leave(cpu, t, end, end);
	else if (running || t->slice.nr_events)
		sk_slice_cut(cpu, t, end);
}

/* We will see no more of the thread. Unless it is @dead, a job in hand is cut short. */
void sk_thread_end(struct sk_cpu *cpu, struct sk_thread *t, bool dead, u64 now)
{
	u64 end = t->state == SK_RUNNING ? now : t->since;

	if (t->state == SK_RUNNING)
		sk_slice_charge(t, now);
	if (t->has_deferred)
		sk_deferred_emit(cpu, t);
	emit_tally(cpu, &t->tally);
	if (t->lead.since)
		sk_slice_settle(cpu, t, sk_thread_mid_job(t));
	sk_thread_drop_gift(cpu, t);
	if (!dead && sk_thread_mid_job(t) && !may_wait_for_work(t))
		t->slice.header.flags |= SKETCH_SLICE_CAPPED;
	sk_slice_leave(cpu, t, end, end);
}

/* Takes no lock, so a thread that switches meanwhile is off by that one stretch at most. */
void sk_thread_snapshot(const struct sk_thread *t, u64 now, struct sk_snapshot *snapshot)
{
	u64 woken = READ_ONCE(t->mail.woken_ns), since;

	snapshot->run_ns = READ_ONCE(t->run_ns);
	snapshot->queued_ns = READ_ONCE(t->queued_ns);
	snapshot->state = READ_ONCE(t->state);
	since = READ_ONCE(t->since);
	if (snapshot->state == SK_NEW)
		snapshot->state = SK_QUEUED;
	if (snapshot->state == SK_BLOCKED && READ_ONCE(t->mail.tid) && woken >= since) {
		snapshot->state = SK_QUEUED;
		since = woken;
	}
	snapshot->state_ns = sk_elapsed(since, now);
	if (snapshot->state == SK_RUNNING)
		snapshot->run_ns += snapshot->state_ns;
	else if (snapshot->state == SK_QUEUED)
		snapshot->queued_ns += snapshot->state_ns;
	snapshot->age_ns = sk_elapsed(t->born_ns, now);
	snapshot->blocked_ns = sk_elapsed(snapshot->run_ns + snapshot->queued_ns, snapshot->age_ns);
}
