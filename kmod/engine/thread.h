/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the engine knows of one thread. It belongs to the CPU that runs the
 * thread; while the thread is off every CPU, to whoever has claimed it from the
 * probes' table. Only a waker writes to it otherwise: the mailbox, the gift, its
 * latest input, and on which futex it was woken.
 */
#ifndef SKE_ENGINE_THREAD_H
#define SKE_ENGINE_THREAD_H

#include "activity.h"
#include "cpu.h"

#define SKE_CTX_EXPLICIT	0x01	/* serves the request on connection @origin */
#define SKE_CTX_INHERITED	0x02	/* only inherited: is not passed on, but by fork */
#define SKE_CTX_BROADCAST	0x04	/* a start signal: is not passed to connections */
#define SKE_CTX_TAKEN		0x08	/* in a channel: somebody has begun to read it */

/* The piece of work that a thread serves, and that its messages carry. */
struct ske_context {
	u64 sketch;		/* 0: none */
	u32 slice;
	u32 root;		/* the thread that an answer ends the sketch at, or 0 */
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
#define SKE_REF_CLIENT		0x02	/* with neither role, whoever speaks first asks */
#define SKE_REF_SERVER		0x04
#define SKE_REF_CONNECTION	0x08	/* else data flows one way */
#define SKE_REF_DATAGRAM	0x10	/* counted in messages, not bytes */
#define SKE_REF_SEQUENCED	0x20	/* @position is the kernel's own */
#define SKE_REF_LOCAL		0x40	/* the peer is certainly on this machine */
#define SKE_REF_REMOTE_IO	0x80	/* the thread's passage describes this call */

/* The probes' name for a pipe, queue or connection. */
struct ske_ref {
	u64 key;		/* 0: not one that we follow */
	u64 label;		/* see enum sketch_kind */
	const void *handle;	/* for the probes to look into it, or NULL */
	u32 position;		/* if not sequenced: how many bytes a send has, or 0 */
	u32 identity;		/* differs when @key is used again by a new socket */
	u32 unread;		/* if sequenced: how many bytes the socket holds */
	u8 kind;
	u8 flags;
};

/* Whoever feeds the engine says whether nothing is unread, right now. */
bool ske_ref_is_empty(const struct ske_ref *ref);

/* The system call in progress, as far as it explains a wake-up. */
enum ske_op_type {
	SKE_OP_NONE,
	SKE_OP_RECEIVE,		/* from @in */
	SKE_OP_SEND,		/* to @out */
	SKE_OP_SPLICE,		/* both */
	SKE_OP_TRANSFER,	/* one of those three, begun before tracing */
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
	SKE_OP_FAULT,		/* no call: a page fault in user space */
	SKE_OPS
};

#define SKE_OPF_LOCK		0x01	/* the futex or semaphore serves as a lock */
#define SKE_OPF_SHARED		0x02	/* the two sides' addresses may differ */
#define SKE_OPF_VECTOR		0x04	/* waits on several futexes */
#define SKE_OPF_MANY		0x08	/* asks to wake more than one */
#define SKE_OPF_BUSY		0x10	/* the waiter is in mid-job, and takes no other */
#define SKE_OPF_SENT		0x20	/* has handed work off, or answered for another thread */
#define SKE_OPF_CONNECTED	0x40	/* its sketch made the connection that it sends on */

struct ske_op {
	u8 type;
	u8 flags;
	u32 epoch;			/* of the channel, when the send began */
	struct ske_ref in, out;
	struct ske_object *object;	/* of @out, while the send is in flight */
};

/* The last wake-up, left by the waker. */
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
	u32 tid;		/* the addressee; 0 once read */
};

enum ske_run_state {
	SKE_RUNNING,
	SKE_QUEUED,
	SKE_BLOCKED,
	SKE_NEW,		/* forked, and has yet to run */
};

/*
 * What followed a wait that may have been for new work. The thread's next
 * marker tells whether it opens the next slice or belongs to the open one.
 */
struct ske_unassigned {
	u64 since;		/* when the wait began; 0: there is none */
	u64 start_ns;		/* when the thread ran again */
	u64 blocked_ns, queued_ns, run_ns;
	bool timed_out;
};

/* What a call on a connection to an untraced peer knew when it began; see probes/remote.c. */
struct ske_remote_io {
	u64 arrived_ns;
	u32 arrived_end, doubt_ns;
	u64 sent_ns, sketch;
	u32 slice, handshake_ns;
};

/* How a thread has used futexes of late; see futexes.c. */
struct ske_futex_use {
	u64 woken_on, woken_ns;		/* its last wait with a mutex's state, until it unlocks */
	u64 queued_ns;			/* its total then */
	u64 timed_out_on, timed_out_ns;
	u64 polled_ns;			/* when a wait for new input last ended */
	u8 state, woken_state;		/* the value of this wait and of that one, if a mutex's */
	u8 pattern;			/* enum ske_futex_pattern */
};

struct ske_thread {
	struct ske_op op;
	struct ske_context ctx;
	struct ske_activity activity;
	u32 tid, tgid;
	u16 sends;		/* since it joined this sketch */
	u8 state;
	u8 run_time;		/* enum sketch_time that running is charged to */
	bool muted;		/* filtered out */
	bool partial;		/* its state began before we saw it */
	bool stalled;		/* its last send found no room */
	bool has_packet_wait;
	bool again;		/* the wait being written follows one that brought no work */
	s16 prio;		/* when it last left the CPU */
	u16 nr_allowed;		/* these two are fresh only while each wait is wanted */
	u8 policy;
	u32 cpu;

	u64 since;		/* of @state */
	u64 charged_ns;		/* running is in the slice's account up to here */
	u64 joined_ns;
	u64 awaited;		/* the sketch of its last send */
	u64 last_down;		/* the semaphore that it took last */
	u64 born_ns, run_ns, queued_ns;

	struct ske_unassigned unassigned;
	struct ske_wakeup wakeup;
	struct ske_futex_use futex;
	struct ske_wait_sum wait_sum;
	struct ske_message handoff;	/* handed over by a wake-up; see wakeup.c */
	u32 handoff_tid;		/* whom it is for: the slot may have changed hands */
	struct sketch_wait packet_wait;	/* ended by a packet; see account.c */
	u8 where[64];		/* by event % 64: its entry in the slice, or a stale guess */
	struct sketch_slice slice;
	struct ske_remote_io remote_io;
};

#endif
