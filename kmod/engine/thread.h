/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine's per-thread state. It is owned by the CPU that runs the thread. While the
 * thread is off the CPU, it is owned by whoever has claimed its slot in the probes'
 * table. The only other writers are a waker, which sets @wakeup, @handoff,
 * @activity.input and the woken fields of @futex; and whoever migrates it, which sets
 * @moves, and @cpu if it has yet to run.
 */
#ifndef SKE_ENGINE_THREAD_H
#define SKE_ENGINE_THREAD_H

#include "activity.h"
#include "cpu.h"

#define SKE_CTX_EXPLICIT	0x01	/* serves the request on connection @origin */
#define SKE_CTX_INHERITED	0x02	/* only forks and replies propagate it */
#define SKE_CTX_BROADCAST	0x04	/* from a broadcast; not passed to connections */
#define SKE_CTX_TAKEN		0x08	/* in a channel: a read of the message has begun */
#define SKE_CTX_UNLINKED	0x10	/* began with an unlinked read of the pipe @origin */

/* The trace context: the work that a thread serves, which its messages propagate. */
struct ske_context {
	u64 sketch;		/* 0: none */
	u32 slice;
	u32 root;		/* tid whose read of an answer ends the sketch, or 0 */
	u32 origin;
	u16 tier;
	u8 depth;
	u8 flags;
};

struct ske_message {
	struct ske_context ctx;
	u64 sent_ns;
	u32 start;		/* its first byte, or datagram, in the channel */
	u32 tid;
};

#define SKE_REF_SIDE		0x01	/* which end of a connection */
#define SKE_REF_CLIENT		0x02	/* with neither role, the first sender is the client */
#define SKE_REF_SERVER		0x04
#define SKE_REF_CONNECTION	0x08	/* else data flows one way */
#define SKE_REF_DATAGRAM	0x10	/* counted in messages, not bytes */
#define SKE_REF_SEQUENCED	0x20	/* @position is the kernel's own */
#define SKE_REF_LOCAL		0x40	/* the peer is certainly on this machine */
#define SKE_REF_REMOTE_IO	0x80	/* the thread's @remote_io describes this syscall */

/* Identifies a pipe, queue or connection. The probes fill it in. */
struct ske_ref {
	u64 key;		/* 0 if the object is not followed */
	u64 label;		/* see enum sketch_kind */
	const void *handle;	/* lets the probes inspect the object; may be NULL */
	u32 position;		/* if not sequenced: how many bytes a send has, or 0 */
	u32 identity;		/* differs when @key is used again by a new socket */
	u32 unread;		/* if sequenced: how many bytes the socket holds */
	u8 kind;
	u8 flags;
};

/* Is the object empty right now? Defined by the engine's user. */
bool ske_ref_is_empty(const struct ske_ref *ref);

/* The syscall in progress, as far as is needed to explain a wake-up. */
enum ske_op_type {
	SKE_OP_NONE,
	SKE_OP_RECEIVE,		/* from @in */
	SKE_OP_SEND,		/* to @out */
	SKE_OP_SPLICE,		/* both */
	SKE_OP_TRANSFER,	/* any of those three, begun before tracing */
	SKE_OP_POLL,
	SKE_OP_ACCEPT,
	SKE_OP_CONNECT,
	SKE_OP_CLOSE,
	SKE_OP_FUTEX_WAIT,	/* on @in.label */
	SKE_OP_FUTEX_WAKE,	/* of @out.label, and of @in.label for FUTEX_WAKE_OP */
	SKE_OP_SEM,		/* on @in.label */
	SKE_OP_CHILD,
	SKE_OP_SLEEP,
	SKE_OP_KILL,
	SKE_OP_FILE_LOCK,
	SKE_OP_FAULT,		/* not a syscall: a page fault in user space */
	SKE_OPS
};

#define SKE_OPF_LOCK		0x01	/* the futex or semaphore serves as a lock */
#define SKE_OPF_SHARED		0x02	/* the two sides' addresses may differ */
#define SKE_OPF_VECTOR		0x04	/* waits on several futexes */
#define SKE_OPF_MANY		0x08	/* asks to wake more than one */
#define SKE_OPF_BUSY		0x10	/* the waiter is in mid-job, and takes no new job */
#define SKE_OPF_SENT		0x20	/* has handed work off, or answered for another thread */
#define SKE_OPF_CONNECTED	0x40	/* the current sketch made this connection */

struct ske_op {
	u8 type;
	u8 flags;
	u32 epoch;			/* of the channel, when the send began */
	struct ske_ref in, out;
	struct ske_object *object;	/* of @out, while the send is in flight */
};

/* The last wake-up, as recorded by the waker. */
struct ske_wakeup {
	u64 woken_ns;
	u64 object;
	union {
		struct {
			u16 waker_tier;
			u8 kind, reason;
			u32 space;
		};
		union ske_cause cause;
	};
	u32 waker_tid;
	u32 tid;		/* of the wakee; 0 once consumed */
};

enum ske_run_state {
	SKE_RUNNING,
	SKE_QUEUED,
	SKE_BLOCKED,
	SKE_NEW,		/* forked, and has yet to run */
};

/*
 * The time since a wait that may have been for new work. The thread's next marker tells
 * whether the time belongs to the open slice or to the next.
 */
struct ske_unassigned {
	u64 since;		/* when the wait began; 0 if all time is assigned */
	u64 start_ns;		/* when the thread ran again */
	u64 blocked_ns, queued_ns, run_ns;
	bool timed_out;
};

/* Timing of the current syscall on a connection to an untraced peer; see probes/remote.c. */
struct ske_remote_io {
	u64 arrived_ns;
	u32 arrived_end, doubt_ns;
	u64 sent_ns, sketch;
	u32 slice, handshake_ns;
};

/* A thread's recent futex activity; see futexes.c. */
struct ske_futex_use {
	u64 woken_on, woken_ns;		/* its last wake-up on a possible mutex, until it unlocks */
	u64 queued_ns;			/* its total time queued, at that point */
	u64 timed_out_on, timed_out_ns;
	u8 state, woken_state;		/* value awaited now, and on @woken_on; 0 unless 2 or 3 */
	u8 pattern;			/* enum ske_futex_pattern */
};

/* The fields that every message uses come first, and fill as few cache lines as they can. */
struct ske_thread {
	struct ske_op op;
	struct ske_context ctx;
	u32 tid, tgid;
	struct ske_activity activity;
	u16 sends;		/* since it joined this sketch */
	u8 state;
	u8 run_time;		/* enum sketch_time that running is charged to */
	bool muted;		/* filtered out */
	bool partial;		/* @state began before the thread was first seen */
	bool stalled;		/* its last send found no room */
	bool has_packet_wait;
	bool again;		/* this wait follows one that brought no work */
	s16 prio;		/* when it last left the CPU */
	u16 nr_allowed;		/* this and @policy are updated only while @has_sink */
	u8 policy;
	u8 moves;		/* since it last ran; see SKETCH_MOVES() */
	u16 behind_tier;	/* of the thread that had the CPU before it */
	u16 cpu;
	u32 asked;		/* ske_origin_of() the object on which it last started a sketch */

	u64 since;		/* when @state began */
	u64 charged_ns;		/* run time is charged up to here */
	u64 joined_ns;
	u64 awaited;		/* the sketch of its last send */
	u64 polled_ns;		/* when a wait for new input last ended */
	u64 run_ns, queued_ns;

	struct ske_unassigned unassigned;
	struct ske_wakeup wakeup;
	struct ske_wait_sum wait_sum;
	u8 where[64];		/* by event % 64: a hint to its index in the vector */
	struct sketch_slice slice;

	struct ske_futex_use futex;
	struct ske_message handoff;	/* context passed by a wake-up; see wakeup.c */
	u32 handoff_tid;		/* its recipient, as the slot may have been reused */
	struct sketch_wait packet_wait;	/* awaits its waker's name; see account.c */
	struct ske_remote_io remote_io;
	u64 last_down;		/* the semaphore that it took last */
	u64 born_ns;
};

#endif
