// SPDX-License-Identifier: GPL-2.0
/*
 * Time accounting. At every instant a thread is running, queued or blocked. At each
 * switch, the time since the last one is charged to the open slice, under the reason
 * that the waker recorded in the thread's struct ske_wakeup.
 *
 * Two things are unknown when a wait ends. A wait for input may belong to the current
 * job or precede the next, so its time stays unassigned until the next marker; see
 * slicer.c. And a wake-up by a packet does not identify the sender, so that record
 * stays in @packet_wait until the thread uses a socket.
 *
 * A wait that delayed a sketch gets a record of its own. Other waits are summed per
 * thread, unless the stream has a reader.
 */
#include "account.h"
#include "wakeup.h"

static const u8 syscall_of_op[SKE_OPS] = {
	[SKE_OP_RECEIVE] = SKETCH_CALL_RECEIVE,
	[SKE_OP_SEND] = SKETCH_CALL_SEND,
	[SKE_OP_POLL] = SKETCH_CALL_POLL,
	[SKE_OP_ACCEPT] = SKETCH_CALL_ACCEPT,
	[SKE_OP_CONNECT] = SKETCH_CALL_CONNECT,
	[SKE_OP_FUTEX_WAIT] = SKETCH_CALL_FUTEX,
	[SKE_OP_CHILD] = SKETCH_CALL_CHILD,
	[SKE_OP_SLEEP] = SKETCH_CALL_SLEEP,
};

static __always_inline struct sketch_wait *reserve_wait(struct ske_cpu *cpu, struct ske_ring *ring)
{
	if (ske_cpu_has_room(cpu, ring, sizeof(struct sketch_wait)))
		return ske_ring_at(ring, ring->head);
	cpu->counters[SKE_LOST_WAITS]++;
	return NULL;
}

static noinline void emit_wait_sum(struct ske_cpu *cpu, struct ske_wait_sum *sum)
{
	if (!sum->count)
		return;
	sum->header = (struct sketch_header){ .type = SKE_REC_WAIT_SUM, .size = sizeof(*sum) };
	if (ske_cpu_has_room(cpu, cpu->default_ring, sizeof(*sum))) {
		*(struct ske_wait_sum *)ske_ring_at(cpu->default_ring, cpu->default_ring->head) =
			*sum;
		ske_ring_commit(cpu->default_ring, sizeof(*sum));
	} else {
		cpu->counters[SKE_LOST_WAITS] += sum->count;
	}
	sum->count = 0;
	sum->wait_ns = 0;
	sum->max_wait_ns = 0;
	sum->queued_ns = 0;
	sum->max_queued_ns = 0;
}

static __always_inline void sum_wait(struct ske_cpu *cpu, struct ske_thread *t, u64 object,
				     union ske_cause cause, u16 behind_tier, u64 waited,
				     u64 queued)
{
	u32 tiers = (u32)behind_tier << 16 | t->ctx.tier;
	struct ske_wait_sum *sum = &t->wait_sum;

	if (unlikely(sum->object != object || sum->cause.word != cause.word ||
		     sum->tiers != tiers)) {
		emit_wait_sum(cpu, sum);
		sum->object = object;
		sum->cause = cause;
		sum->tiers = tiers;
	}
	sum->wait_ns += waited;
	sum->queued_ns += queued;
	if (unlikely(waited > sum->max_wait_ns))
		sum->max_wait_ns = waited;
	if (unlikely(queued > sum->max_queued_ns))
		sum->max_queued_ns = queued;
	if (unlikely(++sum->count >> 31))
		emit_wait_sum(cpu, sum);
}

void ske_packet_wait_emit(struct ske_cpu *cpu, struct ske_thread *t)
{
	const struct sketch_wait *packet_wait = &t->packet_wait;
	struct ske_ring *ring = ske_cpu_ring(cpu, packet_wait->sketch);
	struct sketch_wait *wait;

	t->has_packet_wait = false;
	if (!packet_wait->sketch && !cpu->has_sink) {
		union ske_cause cause = {
			.waker_tier = packet_wait->waker_tier,
			.kind = packet_wait->kind,
			.reason = packet_wait->reason,
		};

		sum_wait(cpu, t, packet_wait->object, cause, packet_wait->behind_tier,
			 packet_wait->woken_ns - packet_wait->start_ns,
			 packet_wait->ran_ns - packet_wait->woken_ns);
		return;
	}
	wait = reserve_wait(cpu, ring);
	if (wait) {
		*wait = *packet_wait;
		ske_ring_commit(ring, sizeof(*wait));
	}
}

/* The sender of a packet is only known once the thread uses the packet's socket. */
static inline bool woken_by_packet(const struct ske_thread *t, const struct ske_wakeup *wakeup)
{
	if (likely(wakeup->waker_tid))
		return false;
	if (wakeup->kind == SKETCH_KIND_IRQ)
		return t->op.type == SKE_OP_POLL || t->op.type == SKE_OP_ACCEPT ||
		       t->op.type == SKE_OP_TRANSFER;
	return wakeup->kind == SKETCH_KIND_TCP || wakeup->kind == SKETCH_KIND_UDP;
}

/* Fill in the fields that only user space reads. */
static noinline void add_context(struct sketch_wait *wait, const struct ske_thread *t)
{
	if (t->again)
		wait->header.flags |= SKETCH_WAIT_AGAIN;
	wait->futex = t->op.type == SKE_OP_FUTEX_WAIT ? t->op.in.label : 0;
	wait->transit_us = 0;
	wait->tgid = t->tgid;
	wait->prio = ske_prio_byte(t->prio);
	wait->call = syscall_of_op[t->op.type];
	wait->policy = t->policy;
	wait->moves = t->moves;
	wait->nr_allowed = t->nr_allowed;
	wait->last_cpu = t->cpu;
}

static noinline void write_wait(struct ske_cpu *cpu, struct ske_thread *t,
				const struct ske_wakeup *wakeup, u64 sketch, u64 woken, u64 now)
{
	bool defer = woken_by_packet(t, wakeup);
	struct ske_ring *ring = ske_cpu_ring(cpu, sketch);
	struct sketch_wait *wait;

	wait = defer ? &t->packet_wait : reserve_wait(cpu, ring);
	if (!wait)
		return;
	wait->header = (struct sketch_header){ .type = SKETCH_REC_WAIT, .size = sizeof(*wait) };
	if (unlikely(t->partial))
		wait->header.flags = SKETCH_WAIT_PARTIAL;
	wait->sketch = sketch;
	wait->object = wakeup->object;
	wait->tier = t->ctx.tier;
	wait->waker_tier = wakeup->waker_tier;
	wait->kind = wakeup->kind;
	wait->reason = wakeup->reason;
	wait->behind_tier = t->behind_tier;
	wait->space = wakeup->space;
	wait->cpu = cpu->id;
	wait->tid = t->tid;
	wait->waker_tid = wakeup->waker_tid;
	wait->start_ns = t->since;
	wait->woken_ns = woken;
	wait->ran_ns = now;
	if (sketch || cpu->has_sink)
		add_context(wait, t);
	if (defer)
		t->has_packet_wait = true;
	else
		ske_ring_commit(ring, sizeof(*wait));
}

static __always_inline void note_wait(struct ske_cpu *cpu, struct ske_thread *t,
				      const struct ske_wakeup *wakeup, u64 sketch, u64 woken,
				      u64 now)
{
	if (unlikely(t->muted))
		return;
	if (sketch || unlikely(cpu->has_sink) || woken_by_packet(t, wakeup))
		write_wait(cpu, t, wakeup, sketch, woken, now);
	else
		sum_wait(cpu, t, wakeup->object, wakeup->cause, t->behind_tier, woken - t->since,
			 now - woken);
}

/*
 * A sleep during a job is part of the job. After the reply, a sleep is a wait for the
 * next job. The exception is a worker that replied for another thread, as it may have
 * dequeued its next job in user space.
 */
static bool sleep_is_work(const struct ske_thread *t)
{
	return t->op.type == SKE_OP_SLEEP &&
	       (t->activity.state == SKE_REPLIED ? t->activity.request != t->ctx.sketch :
						   ske_activity_has_work(&t->activity));
}

static noinline void end_preemption(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	static const struct ske_wakeup preempted = { .reason = SKETCH_WHY_CPU };
	u64 queued = now - t->since, sketch = 0;

	t->queued_ns += queued;
	cpu->queued_ns += queued;
	if (t->unassigned.since) {
		t->unassigned.queued_ns += queued;
	} else if (t->run_time == SKETCH_TIME_RUN) {
		t->slice.time_ns[SKETCH_TIME_QUEUED] += queued;
		/* Shorter preemptions are accounted, but are not listed in the sketch. */
		if (queued >= SKETCH_QUEUE_MIN_NS)
			sketch = t->ctx.sketch;
	}
	if (t->state == SKE_NEW)
		note_wait(cpu, t, &t->wakeup, 0, t->since, now);
	else
		note_wait(cpu, t, &preempted, sketch, t->since, now);
}

/* The wait may have been for new work. Leave its time unassigned until the next marker. */
static __always_inline void begin_unassigned(const struct ske_cpu *cpu, struct ske_thread *t,
					     u64 woken, u64 now, bool timed_out)
{
	if (unlikely(!cpu->slicing)) {
		t->slice.time_ns[SKETCH_TIME_QUEUED] += now - woken;
		return;
	}
	ske_futex_note_wait(t, now);
	t->unassigned.since = t->since;
	t->unassigned.start_ns = now;
	t->unassigned.blocked_ns = woken - t->since;
	t->unassigned.queued_ns = now - woken;
	t->unassigned.run_ns = 0;
	t->unassigned.timed_out = timed_out;
}

static noinline void end_block_slowpath(struct ske_cpu *cpu, struct ske_thread *t, u64 woken,
					u64 now)
{
	u64 sketch = 0;
	u8 reason;

	if (t->wakeup.kind == SKETCH_KIND_TIMER && t->op.type == SKE_OP_FUTEX_WAIT &&
	    t->wakeup.reason != SKETCH_WHY_IO)
		ske_futex_timed_out(cpu, t, now);
	reason = t->wakeup.reason;
	if (t->has_packet_wait)
		ske_packet_wait_emit(cpu, t);
	if (reason == SKETCH_WHY_EMPTY || (reason == SKETCH_WHY_SLEEP && !sleep_is_work(t))) {
		t->again = t->unassigned.since;
		if (t->unassigned.since)
			ske_wait_assign(cpu, t, ske_thread_reply_pending(cpu, t));
		begin_unassigned(cpu, t, woken, now, reason == SKETCH_WHY_SLEEP);
	} else if (t->unassigned.since && reason == SKETCH_WHY_LOCK &&
		   !ske_thread_reply_pending(cpu, t)) {
		/* A lock taken on the way to the next job is not charged to the last job. */
		t->unassigned.queued_ns += now - woken;
	} else {
		if (t->unassigned.since)
			ske_wait_assign(cpu, t,
					ske_thread_mid_job(t) || ske_thread_reply_pending(cpu, t));
		if (t->run_time == SKETCH_TIME_RUN) {
			t->slice.time_ns[ske_time_of_reason(reason)] += woken - t->since;
			t->slice.time_ns[SKETCH_TIME_QUEUED] += now - woken;
			sketch = t->ctx.sketch;
		}
	}
	note_wait(cpu, t, &t->wakeup, sketch, woken, now);
	t->again = false;
}

/* Returns the time queued. */
static __always_inline u64 end_block(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	u64 woken;

	/* The wake-up came before the probes were attached, or found no slot. */
	if (unlikely(t->wakeup.tid != t->tid))
		t->wakeup = (struct ske_wakeup){ .woken_ns = now };
	/* The wake-up can be stamped before the switch that took the thread off the CPU. */
	woken = min(max(t->wakeup.woken_ns, t->since), now);
	t->queued_ns += now - woken;
	cpu->queued_ns += now - woken;
	if (unlikely(t->wakeup.reason != SKETCH_WHY_EMPTY || t->has_packet_wait ||
		     t->unassigned.since)) {
		end_block_slowpath(cpu, t, woken, now);
	} else {
		begin_unassigned(cpu, t, woken, now, false);
		note_wait(cpu, t, &t->wakeup, 0, woken, now);
	}
	return now - woken;
}

/*
 * An imported trace may lack the moves, and then another CPU shows that there was one at least.
 * A new thread's first CPU is no move.
 */
static noinline void count_migrations(struct ske_cpu *cpu, struct ske_thread *t)
{
	unsigned int moves = SKETCH_MOVES(t->moves) ?: t->state != SKE_NEW;

	t->moves = 0;
	t->cpu = cpu->id;
	cpu->migrations += moves;
	while (moves--)
		ske_count(cpu, t, SKE_EVENT_MIGRATION);
}

ske_hot struct ske_switch_info ske_switch_in(struct ske_cpu *cpu, struct ske_thread *t,
					     u16 behind_tier, u64 now)
{
	struct ske_switch_info info;

	now = max(now, t->since);
	t->behind_tier = behind_tier;
	if (likely(t->state == SKE_BLOCKED)) {
		info.queued_ns = end_block(cpu, t, now);
	} else {
		/* A thread that was runnable when tracing began may have been running. */
		info.queued_ns = t->partial ? 0 : now - t->since;
		end_preemption(cpu, t, now);
	}
	info.last_cpu = t->cpu;
	if (unlikely(t->moves || t->cpu != cpu->id))
		count_migrations(cpu, t);
	t->wakeup.tid = 0;
	t->partial = false;
	t->state = SKE_RUNNING;
	t->since = now;
	t->charged_ns = now;
	return info;
}

static bool may_wait_for_work(const struct ske_thread *t)
{
	if (t->state != SKE_BLOCKED)
		return false;
	switch (t->op.type) {
	case SKE_OP_FUTEX_WAIT:
	case SKE_OP_SEM:
		return !(t->op.flags & (SKE_OPF_LOCK | SKE_OPF_BUSY));
	case SKE_OP_RECEIVE:
	case SKE_OP_POLL:
	case SKE_OP_ACCEPT:
	case SKE_OP_CHILD:
		return true;
	default:
		return false;
	}
}

/* Is the open slice old enough to flush? For a root, count from when it read its answer. */
static bool is_due(const struct ske_cpu *cpu, const struct ske_thread *t, u64 now)
{
	u64 age =
		ske_elapsed(t->unassigned.since ? t->unassigned.start_ns : t->slice.start_ns, now);

	if (t->run_time == SKETCH_TIME_AFTER && age < 4 * SKE_FLUSH_NS)
		age = min(age, ske_elapsed(t->slice.until_ns, now));
	/* A flush would settle whose job a pool's worker has, before its reply shows that. */
	if ((t->ctx.flags & SKE_CTX_EXPLICIT) && ske_slice_is_unclaimed(t) && !may_wait_for_work(t))
		return age >= min(cpu->max_age_ns / 2, (u64)SKE_SECOND);
	return age >= SKE_FLUSH_NS;
}

/**
 * ske_thread_flush - write out a slice that no marker has closed
 * @cpu: this CPU
 * @t: a thread that runs on this CPU, or on none
 * @all: flush even a slice that has not been open for long
 * @now: the time
 */
void ske_thread_flush(struct ske_cpu *cpu, struct ske_thread *t, bool all, u64 now)
{
	bool running = t->state == SKE_RUNNING;
	u64 end = running ? now : t->since;

	if (!all && !is_due(cpu, t, now))
		return;
	if (!running && ske_thread_is_flushed(t))
		return;
	if (running)
		ske_slice_charge(t, now);
	/* Give a thread that has just woken the time to reach the packet's socket. */
	if (t->has_packet_wait && (t->state == SKE_BLOCKED ||
				   ske_elapsed(t->packet_wait.ran_ns, now) >= SKE_FLUSH_NS))
		ske_packet_wait_emit(cpu, t);
	emit_wait_sum(cpu, &t->wait_sum);
	if (t->unassigned.since)
		ske_wait_assign(cpu, t, ske_thread_reply_pending(cpu, t) ||
					(t->state != SKE_BLOCKED && ske_thread_mid_job(t)));
	if (may_wait_for_work(t) && !ske_thread_reply_pending(cpu, t))
		ske_slice_leave(cpu, t, end, end);
	else if (running || t->slice.nr_events)
		ske_slice_cut(cpu, t, end);
}

/* The thread will not be seen again. Unless it is @dead, its current job is marked as capped. */
void ske_thread_end(struct ske_cpu *cpu, struct ske_thread *t, bool dead, u64 now)
{
	u64 end = t->state == SKE_RUNNING ? now : t->since;

	if (t->state == SKE_RUNNING)
		ske_slice_charge(t, now);
	if (t->has_packet_wait)
		ske_packet_wait_emit(cpu, t);
	emit_wait_sum(cpu, &t->wait_sum);
	if (t->unassigned.since)
		ske_wait_assign(cpu, t, ske_thread_mid_job(t));
	ske_handoff_drop(cpu, t);
	if (!dead && ske_thread_mid_job(t) && !may_wait_for_work(t))
		t->slice.header.flags |= SKETCH_SLICE_CAPPED;
	ske_slice_leave(cpu, t, end, end);
}

/* Lockless. If the thread switches meanwhile, the result is wrong by at most that one interval. */
void ske_thread_snapshot(const struct ske_thread *t, u64 now, struct ske_snapshot *snapshot)
{
	u64 woken = READ_ONCE(t->wakeup.woken_ns), since;

	snapshot->run_ns = READ_ONCE(t->run_ns);
	snapshot->queued_ns = READ_ONCE(t->queued_ns);
	snapshot->state = READ_ONCE(t->state);
	since = READ_ONCE(t->since);
	if (snapshot->state == SKE_NEW)
		snapshot->state = SKE_QUEUED;
	if (snapshot->state == SKE_BLOCKED && READ_ONCE(t->wakeup.tid) && woken >= since) {
		snapshot->state = SKE_QUEUED;
		since = woken;
	}
	snapshot->state_ns = ske_elapsed(since, now);
	if (snapshot->state == SKE_RUNNING)
		snapshot->run_ns += snapshot->state_ns;
	else if (snapshot->state == SKE_QUEUED)
		snapshot->queued_ns += snapshot->state_ns;
	snapshot->age_ns = ske_elapsed(t->born_ns, now);
	snapshot->blocked_ns =
		ske_elapsed(snapshot->run_ns + snapshot->queued_ns, snapshot->age_ns);
}
