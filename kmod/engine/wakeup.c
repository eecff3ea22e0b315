// SPDX-License-Identifier: GPL-2.0
/*
 * Explains wake-ups: who ended whose wait, through which object, and whether work
 * changed hands. The scheduler has already paired waker and wakee, so their syscalls
 * only label the edge. The edge gets an object if both syscalls fit it, and is "other"
 * if not.
 *
 * The waker records this in the wakee's struct ske_wakeup. A futex or an exit has no
 * channel to carry a context, so the waker also leaves that with the wakee, as a
 * handoff:
 *
 *   worker       FUTEX_WAIT on X   op is a wait on X
 *   dispatcher   FUTEX_WAKE on X   op is a wake of X
 *   dispatcher   sched_waking      sets the worker's wakeup and handoff
 *   worker       sched_switch      accounts the wait, from the wakeup
 *   worker       sys_exit          takes the handoff, and opens a slice
 *
 * There is no handoff if the futex is a lock (see futexes.c), or if the wakee is in
 * mid-job and the wake-up is not its reply. If that job is a request and the waker
 * serves another, the wait was for a lock after all: see waited_its_turn().
 */
#include "service.h"
#include "wakeup.h"

/* A condition variable's waiters alternate between neighbouring words. */
#define SAME_PLACE_BYTES	16

static __always_inline void label(struct ske_wakeup *wakeup, u8 kind, u8 reason, u64 object)
{
	wakeup->kind = kind;
	wakeup->reason = reason;
	wakeup->object = object;
}

/* Why @t waits, if nothing better is known. */
static __always_inline u8 default_reason(const struct ske_thread *t, unsigned int how)
{
	if (how & SKE_WAKE_KERNEL_LOCK)
		return SKETCH_WHY_LOCK;
	if ((how & SKE_WAKE_MEMSTALL) || ((how & SKE_WAKE_IOWAIT) && t->op.type == SKE_OP_FAULT))
		return SKETCH_WHY_MEMORY;
	if (how & (SKE_WAKE_UNINTERRUPTIBLE | SKE_WAKE_IOWAIT))
		return SKETCH_WHY_IO;
	switch (t->op.type) {
	case SKE_OP_SEND:
		return SKETCH_WHY_FULL;
	case SKE_OP_CONNECT:
		return SKETCH_WHY_IO;
	case SKE_OP_SLEEP:
		return SKETCH_WHY_SLEEP;
	case SKE_OP_FILE_LOCK:
		return SKETCH_WHY_LOCK;
	case SKE_OP_FUTEX_WAIT:
	case SKE_OP_SEM:
		return t->op.flags & SKE_OPF_LOCK ? SKETCH_WHY_LOCK : SKETCH_WHY_EMPTY;
	default:
		return SKETCH_WHY_EMPTY;
	}
}

/* The object that @t is blocked on, if its syscall has one. */
static const struct ske_ref *blocked_on(const struct ske_thread *t)
{
	switch (t->op.type) {
	case SKE_OP_RECEIVE:
	case SKE_OP_SPLICE:
		return &t->op.in;
	case SKE_OP_SEND:
		return &t->op.out;
	default:
		return NULL;
	}
}

/* What a blocked thread waits for, judging by its syscall alone. Lockless. */
void ske_wait_describe(const struct ske_thread *t, bool in_kernel, u8 *kind, u8 *reason,
		       u64 *object)
{
	const struct ske_ref *ref = blocked_on(t);
	u8 type = t->op.type;

	if (type == SKE_OP_FUTEX_WAIT || type == SKE_OP_SEM || type == SKE_OP_CHILD)
		ref = &t->op.in;
	if (in_kernel)
		ref = NULL;
	*reason = default_reason(t, in_kernel ? SKE_WAKE_UNINTERRUPTIBLE : 0);
	*kind = *reason == SKETCH_WHY_SLEEP ? SKETCH_KIND_TIMER : SKETCH_KIND_OTHER;
	*object = 0;
	if (ref) {
		*kind = ref->kind;
		*object = ref->label;
	}
}

/* A wake-up that no task caused. Safe in any context, as it only writes @wakee->wakeup. */
ske_hot void ske_wake_by_kernel(struct ske_thread *wakee, enum sketch_kind kind, u64 object,
				unsigned int how, u64 now)
{
	const struct ske_ref *ref = blocked_on(wakee);
	u8 reason = default_reason(wakee, how);

	if (kind == SKETCH_KIND_TIMER && reason == SKETCH_WHY_EMPTY)
		reason = SKETCH_WHY_SLEEP;
	if (kind == SKETCH_KIND_IRQ && !how && ref &&
	    (ref->kind == SKETCH_KIND_TCP || ref->kind == SKETCH_KIND_UDP)) {
		kind = ref->kind;
		object = ref->label;
	}
	wakee->wakeup = (struct ske_wakeup) {
		.woken_ns = now,
		.object = object,
		.kind = kind,
		.reason = reason,
		.tid = wakee->tid,
	};
}

static __always_inline bool is_reply_to(const struct ske_thread *waker,
					const struct ske_thread *wakee)
{
	return ske_activity_has_work(&waker->activity) &&
	       (waker->ctx.root == wakee->tid || waker->ctx.sketch == wakee->awaited);
}

/*
 * A futex has no entry in the object table, so its traffic is remembered by a hash of
 * its address.
 */
static __always_inline u32 traffic_index(const struct ske_thread *wakee)
{
	return ske_hash64(wakee->op.in.label / 8 ^ (u64)wakee->tgid << 32) >> (64 - SKE_TURNS_BITS);
}

/* For the first handoff after a pause: is it part of an exchange from before the pause? */
static noinline bool ends_old_exchange(struct ske_cpu *cpu, const struct ske_thread *waker,
				       u8 *resumed, bool reply)
{
	u8 traffic = READ_ONCE(*resumed);

	WRITE_ONCE(*resumed, SKE_TRAFFIC_STARTS);
	if (reply || (traffic == SKE_TRAFFIC_JOBS && ske_activity_has_work(&waker->activity)))
		return false;
	cpu->counters[SKE_UNLINKED]++;
	return true;
}

static __always_inline void hand_off(struct ske_cpu *cpu, struct ske_thread *waker,
				     struct ske_thread *wakee, const struct ske_ref *ref, u64 now)
{
	struct ske_futexes *futexes = &cpu->objects->futexes;
	bool reply = is_reply_to(waker, wakee);
	u32 i = traffic_index(wakee);
	u8 traffic;

	if (unlikely(waker->muted || wakee->muted || wakee->handoff.tid))
		return;
	if ((wakee->op.flags & SKE_OPF_BUSY) && !reply)
		return;
	if (ske_context_answers_unlinked(&waker->ctx, wakee))
		return;
	if (unlikely(READ_ONCE(futexes->resumed[i])) &&
	    ends_old_exchange(cpu, waker, &futexes->resumed[i], reply))
		return;
	wakee->handoff_tid = wakee->tid;
	/* A syscall that wakes several threads counts as one send. */
	if (unlikely(waker->op.flags & SKE_OPF_SENT) && waker->ctx.sketch)
		ske_context_inject(waker, &wakee->handoff, now);
	else
		ske_slice_send(cpu, waker, &wakee->handoff, reply ? 0 : SKE_CTX_INHERITED, ref,
			       now);
	if (unlikely(waker->op.flags & SKE_OPF_MANY) && !ske_activity_has_work(&waker->activity))
		wakee->handoff.ctx.flags |= SKE_CTX_BROADCAST;
	waker->op.flags |= SKE_OPF_SENT;
	traffic = ske_traffic_of(&waker->ctx, wakee->tid);
	if (unlikely(READ_ONCE(futexes->traffic[i]) != traffic))
		WRITE_ONCE(futexes->traffic[i], traffic);
}

/* An exit can be a reply to the thread that waits for it, but is never new work. */
static void hand_back(struct ske_cpu *cpu, struct ske_thread *waker, struct ske_thread *wakee,
		      u64 now)
{
	if (waker->muted || wakee->muted || wakee->handoff.tid)
		return;
	ske_service_note_wake(cpu, waker, wakee, now);
	if (!is_reply_to(waker, wakee) || !ske_context_propagates(cpu, waker, 0))
		return;
	wakee->handoff_tid = wakee->tid;
	ske_context_inject(waker, &wakee->handoff, now);
}

/*
 * @wakee has stopped in the middle of its only request, with no call of its own to wait for. If a
 * server of its own tier lets it go on, and not by working for that request, the two share a lock
 * or a pool. A condition variable, a semaphore or a latch may be all that the kernel sees of that.
 * Goroutines change threads, so the wake-ups between their threads mean nothing.
 */
static noinline bool waited_its_turn(struct ske_cpu *cpu, const struct ske_thread *waker,
				     const struct ske_thread *wakee)
{
	const struct ske_activity *a = &wakee->activity;

	return ske_activity_has_one_request(a) && a->request == wakee->ctx.sketch &&
	       !a->goroutine && waker->ctx.tier == wakee->ctx.tier && waker->activity.request &&
	       waker->ctx.sketch != wakee->ctx.sketch && ske_thread_reply_pending(cpu, wakee);
}

static noinline void wake_futex(struct ske_cpu *cpu, struct ske_thread *waker,
				struct ske_thread *wakee, u64 now)
{
	u8 flags = waker->op.flags | wakee->op.flags;
	u64 address = wakee->op.in.label;
	enum ske_futex_wake verdict;

	/* A requeued waiter keeps its original address, since it was waiting for the signal. */
	if (unlikely(flags & (SKE_OPF_SHARED | SKE_OPF_VECTOR)) && waker->op.in.label != address)
		address = waker->op.out.label;
	wakee->wakeup.space = flags & SKE_OPF_SHARED ? 0 : waker->tgid;
	label(&wakee->wakeup, SKETCH_KIND_FUTEX, SKETCH_WHY_EMPTY, address);
	verdict = ske_futex_judge_wake(cpu, waker, wakee, now);
	if (verdict == SKE_WAKE_UNLOCKS) {
		wakee->wakeup.reason = SKETCH_WHY_LOCK;
	} else if (verdict == SKE_WAKE_SIGNALS) {
		ske_service_note_wake(cpu, waker, wakee, now);
		/* Each waiter may have a futex of its own, so the address names no lock. */
		if (unlikely(wakee->op.flags & SKE_OPF_BUSY) && waited_its_turn(cpu, waker, wakee))
			label(&wakee->wakeup, SKETCH_KIND_FUTEX, SKETCH_WHY_LOCK, 0);
		else
			hand_off(cpu, waker, wakee, &waker->op.out, now);
	}
}

/* Packets arrive in interrupts, so a task that wakes a TCP or UDP waiter is not the sender. */
static __always_inline bool wakes_directly(const struct ske_ref *ref)
{
	return ref->kind != SKETCH_KIND_TCP && ref->kind != SKETCH_KIND_UDP;
}

/* A System V receiver knows only its queue, while a key also includes the message type. */
static __always_inline bool same_object(const struct ske_ref *a, const struct ske_ref *b)
{
	return likely(a->key == b->key) ||
	       (a->kind == SKETCH_KIND_SYSV && b->kind == SKETCH_KIND_SYSV && a->label == b->label);
}

/* The waker writes to @ref. If the wakee waited for that, label the wake-up and return true. */
static __always_inline bool wake_by_send(const struct ske_ref *ref, struct ske_thread *wakee)
{
	const struct ske_op *op = &wakee->op;
	u8 reason = SKETCH_WHY_EMPTY;

	if (!wakes_directly(ref))
		return false;
	switch (op->type) {
	case SKE_OP_RECEIVE:
	case SKE_OP_SPLICE:
		if (!same_object(&op->in, ref))
			return false;
		break;
	case SKE_OP_SEND:
		/* A pipe's writer wakes the next blocked writer. */
		if (op->out.key != ref->key || ref->kind != SKETCH_KIND_PIPE)
			return false;
		reason = SKETCH_WHY_FULL;
		break;
	case SKE_OP_POLL:
	case SKE_OP_TRANSFER:
		break;
	default:
		return false;
	}
	label(&wakee->wakeup, ref->kind, reason, ref->label);
	return true;
}

/* The waker reads from @ref. On a Unix socket, that also wakes pollers that need no room. */
static bool wake_by_receive(const struct ske_ref *ref, struct ske_thread *wakee)
{
	const struct ske_op *op = &wakee->op;
	u8 reason = SKETCH_WHY_FULL;

	if (!wakes_directly(ref))
		return false;
	switch (op->type) {
	case SKE_OP_SEND:
	case SKE_OP_SPLICE:
		if (!same_object(&op->out, ref))
			return false;
		break;
	case SKE_OP_RECEIVE:
		/* A pipe's reader wakes the next blocked reader. */
		if (op->in.key != ref->key || ref->kind != SKETCH_KIND_PIPE)
			return false;
		reason = SKETCH_WHY_EMPTY;
		break;
	case SKE_OP_POLL:
	case SKE_OP_TRANSFER:
		if (ref->kind == SKETCH_KIND_UNIX && !wakee->stalled)
			return false;
		break;
	default:
		return false;
	}
	label(&wakee->wakeup, ref->kind, reason, ref->label);
	return true;
}

/* Everything but the two hot cases: a futex wake, and data for a reader. */
static noinline void wake_other(struct ske_cpu *cpu, struct ske_thread *waker,
				struct ske_thread *wakee, unsigned int how, u64 now)
{
	const struct ske_ref *ref = blocked_on(wakee);
	u8 from = waker->op.type, to = wakee->op.type;
	struct ske_wakeup *wakeup = &wakee->wakeup;

	label(wakeup, SKETCH_KIND_OTHER, default_reason(wakee, how), 0);
	if (how & (SKE_WAKE_UNINTERRUPTIBLE | SKE_WAKE_KERNEL_LOCK))
		return;
	if ((from == SKE_OP_RECEIVE || from == SKE_OP_SPLICE) &&
	    wake_by_receive(&waker->op.in, wakee))
		return;

	if (from == SKE_OP_SEM && to == SKE_OP_SEM && waker->op.in.label == wakee->op.in.label) {
		label(wakeup, SKETCH_KIND_SYSV,
		      waker->op.flags & SKE_OPF_LOCK ? SKETCH_WHY_LOCK : wakeup->reason,
		      waker->op.in.label);
	} else if ((how & SKE_WAKE_EXITING) && to == SKE_OP_CHILD) {
		wakeup->kind = SKETCH_KIND_EXIT;
		hand_back(cpu, waker, wakee, now);
	} else if ((how & SKE_WAKE_SIGNALLED) || from == SKE_OP_KILL) {
		wakeup->kind = SKETCH_KIND_SIGNAL;
		if (to == SKE_OP_POLL && ske_thread_mid_job(wakee) &&
		    waited_its_turn(cpu, waker, wakee))
			wakeup->reason = SKETCH_WHY_LOCK;
	} else if ((how & SKE_WAKE_EXITING) && to == SKE_OP_FUTEX_WAIT) {
		/* pthread_join(), or a robust mutex whose owner died. */
		label(wakeup, SKETCH_KIND_FUTEX, wakeup->reason, wakee->op.in.label);
		wakeup->space = waker->tgid == wakee->tgid ? waker->tgid : 0;
		if (wakeup->reason == SKETCH_WHY_EMPTY)
			hand_back(cpu, waker, wakee, now);
	} else if (ref && ((how & SKE_WAKE_EXITING) || from == SKE_OP_CLOSE)) {
		/* The other end has gone. */
		label(wakeup, ref->kind, wakeup->reason, ref->label);
	} else if (from == SKE_OP_CONNECT && to == SKE_OP_ACCEPT) {
		wakeup->kind = SKETCH_KIND_UNIX;
	} else if (how & SKE_WAKE_EXITING) {
		wakeup->kind = SKETCH_KIND_EXIT;
	}
}

static __always_inline void record_waker(const struct ske_thread *waker, struct ske_thread *wakee,
					 u64 now)
{
	struct ske_wakeup *wakeup = &wakee->wakeup;

	wakeup->woken_ns = now;
	wakeup->waker_tier = waker->ctx.tier;
	wakeup->waker_tid = waker->tid;
	wakeup->space = 0;
	wakeup->tid = wakee->tid;
}

/* For scheduler-only mode, where neither side's syscall is known. */
ske_hot void ske_wake_unlabelled(const struct ske_thread *waker, struct ske_thread *wakee, u64 now)
{
	record_waker(waker, wakee, now);
	label(&wakee->wakeup, SKETCH_KIND_OTHER, SKETCH_WHY_EMPTY, 0);
}

/* Runs in the waker's own context. */
ske_hot void ske_wake_by_task(struct ske_cpu *cpu, struct ske_thread *waker,
			      struct ske_thread *wakee, unsigned int how, u64 now)
{
	u8 from = waker->op.type;

	record_waker(waker, wakee, now);
	if (likely(!(how & ~SKE_WAKE_SIGNALLED))) {
		if ((from == SKE_OP_SEND || from == SKE_OP_SPLICE) &&
		    wake_by_send(&waker->op.out, wakee)) {
			ske_service_note_wake(cpu, waker, wakee, now);
			return;
		}
		if (from == SKE_OP_FUTEX_WAKE && wakee->op.type == SKE_OP_FUTEX_WAIT) {
			wake_futex(cpu, waker, wakee, now);
			return;
		}
	}
	wake_other(cpu, waker, wakee, how, now);
}

/* @child is newly initialised, and cannot run yet. It @joins its parent's sketch, or none. */
void ske_fork(struct ske_cpu *cpu, struct ske_thread *parent, struct ske_thread *child, bool joins,
	      u64 now)
{
	static const struct ske_ref ref = { .kind = SKETCH_KIND_FORK };
	struct ske_message m;

	child->wakeup = (struct ske_wakeup) {
		.kind = SKETCH_KIND_FORK,
		.waker_tier = parent->ctx.tier,
		.waker_tid = parent->tid,
	};
	if (!joins || parent->muted || child->muted)
		return;
	ske_service_note_wake(cpu, parent, child, now);
	ske_slice_send(cpu, parent, &m, 0, &ref, now);
	if (!ske_thread_reply_pending(cpu, parent))
		m.ctx.flags |= SKE_CTX_INHERITED;
	ske_slice_take(cpu, child, &m, m.ctx.slice, &ref, now);
}

/*
 * The thread is about to wait on a futex or semaphore that is not a lock. Note if it is
 * in mid-job.
 */
ske_hot void ske_wait_begin(struct ske_cpu *cpu, struct ske_thread *t)
{
	bool busy;

	ske_handoff_drop(cpu, t);
	if (!ske_activity_is_at_work(&t->activity))
		return;
	if (t->ctx.flags & SKE_CTX_EXPLICIT)
		busy = (ske_thread_mid_job(t) || t->activity.request == t->ctx.sketch) &&
		       ske_context_reply_pending(cpu->objects, &t->ctx);
	else
		busy = ske_thread_mid_job(t) && t->sends < SKE_MAX_SENDS &&
		       !(t->ctx.flags & (SKE_CTX_INHERITED | SKE_CTX_BROADCAST));
	/* A thread that waits where its last job came from is waiting for the next job. */
	if (busy && (t->slice.kind != t->op.in.kind ||
		     t->slice.object - t->op.in.label + SAME_PLACE_BYTES > 2 * SAME_PLACE_BYTES))
		t->op.flags |= SKE_OPF_BUSY;
}

/* See ske_futex_awaits_lock(). */
ske_hot void ske_futex_wait_begin(struct ske_cpu *cpu, struct ske_thread *t, u32 value,
				  enum ske_futex_pattern pattern, u64 now)
{
	if (ske_futex_awaits_lock(cpu, t, value, pattern, now)) {
		ske_handoff_drop(cpu, t);
		t->op.flags |= SKE_OPF_LOCK;
	} else {
		ske_wait_begin(cpu, t);
	}
}

/* A futex or child wait returns, either with a handoff or in mid-job. */
ske_hot void ske_wait_end(struct ske_cpu *cpu, struct ske_thread *t, u64 now)
{
	if (unlikely(t->handoff_tid != t->tid))
		ske_handoff_drop(cpu, t);
	if (likely(t->handoff.tid)) {
		ske_slice_take(cpu, t, &t->handoff, t->handoff.ctx.slice, &t->op.in, now);
		t->handoff.tid = 0;
	} else if (t->unassigned.since) {
		/* Count towards the cap, or one stale input could block handoffs forever. */
		if (t->sends < SKE_MAX_SENDS)
			t->sends++;
		ske_wait_assign(cpu, t, true);
	}
}
