/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Single events, which the module only makes while /proc/sketch/trace is open. */
#ifndef _UAPI_SKETCH_TRACE_H
#define _UAPI_SKETCH_TRACE_H

#include <linux/types.h>

#define SKETCH_TRACE_ARGS	4
#define SKETCH_TRACE_MAX_DATA	2048

enum sketch_trace_class {
	SKETCH_CLASS_SYSCALL,
	SKETCH_CLASS_FAULT,
	SKETCH_CLASS_IRQ,
	SKETCH_CLASS_SOFTIRQ,
	SKETCH_CLASS_TIMER,
	SKETCH_CLASS_SCHED,
	SKETCH_CLASS_PROCESS,
	SKETCH_CLASS_FS,	/* these three are system calls, with their arguments */
	SKETCH_CLASS_IPC,
	SKETCH_CLASS_SOCKET,
	SKETCH_CLASS_BLOCK,
	SKETCH_CLASS_MEMORY,
	SKETCH_CLASS_NET,
	SKETCH_CLASS_MARK,
	SKETCH_CLASS_STACK,
	SKETCH_CLASSES
};

/* The numbers are part of the capture format. Each comment gives the arguments; then the data. */
enum sketch_trace_type {
	SKETCH_EV_LOST,		/* events dropped on this CPU just before, or 0 if unknown */
	SKETCH_EV_THREAD,	/* tid, tgid, tier; comm: who a thread is, from now on */
	SKETCH_EV_ENTER,	/* call, descriptor or IPC id, size; -1 for what a call lacks */
	SKETCH_EV_EXIT,		/* call, result */
	SKETCH_EV_FAULT,	/* user address, error code */
	SKETCH_EV_IRQ_ENTRY,	/* irq, or a negated x86 vector; name */
	SKETCH_EV_IRQ_EXIT,
	SKETCH_EV_SOFTIRQ_ENTRY,	/* vector */
	SKETCH_EV_SOFTIRQ_EXIT,	/* vector */
	SKETCH_EV_TIMER,	/* 1 if of high resolution */
	SKETCH_EV_SWITCH,	/* next tid, the leaver's enum sketch_trace_state, next priority */
	SKETCH_EV_WAKING,	/* tid woken */
	SKETCH_EV_MIGRATE,	/* tid, from CPU, to CPU */
	SKETCH_EV_FORK,		/* child's tid, child's tgid */
	SKETCH_EV_EXEC,		/* old tid; file name */
	SKETCH_EV_TASK_EXIT,	/* status, as wait() gives it */
	SKETCH_EV_SIGNAL,	/* signal, tid that it was sent to */
	SKETCH_EV_BLOCK_ISSUE,	/* major << 20 | minor, sector, bytes, 1 if it writes */
	SKETCH_EV_BLOCK_DONE,	/* major << 20 | minor, sector, bytes, errno */
	SKETCH_EV_RECLAIM_BEGIN,	/* order, 1 if for a cgroup's limit */
	SKETCH_EV_RECLAIM_END,	/* pages freed */
	SKETCH_EV_KSWAPD_WAKE,	/* node, order */
	SKETCH_EV_SWAP,		/* 1 if out, pages */
	SKETCH_EV_SOCKET_STATE,	/* old TCP state, new one, local port, remote port */
	SKETCH_EV_DROP,		/* the kernel's drop reason or 0, protocol, bytes */
	SKETCH_EV_RETRANSMIT,	/* local port, remote port */
	SKETCH_EV_MARK,		/* ; the line written */
	SKETCH_EV_STACK,	/* see uapi/stacks.h */
	SKETCH_EV_TYPES
};

enum sketch_trace_state {
	SKETCH_STATE_RUNNABLE,
	SKETCH_STATE_SLEEPING,
	SKETCH_STATE_DISK,	/* uninterruptible */
	SKETCH_STATE_DEAD,
	SKETCH_STATE_OTHER,
};

#define SKETCH_MARK_MAX		256	/* bytes, in one write to /proc/sketch/mark */

/*
 * Write the trace file a number with a bit for each class. Events begin at the first read, and end
 * when 0 is written; what is left can then be read. A read needs room for the largest packet.
 *
 * The file gives packets, in the machine's byte order and with no padding between them.
 * Each is whole in itself. Readers skip kinds that they do not know.
 */
#define SKETCH_PACKET_MAX	16384
#define SKETCH_TRACE_MAX_RINGS	(128UL << 20)	/* bytes, of all CPUs together */

enum sketch_packet_kind {
	SKETCH_PACKET_HELLO = 1,
	SKETCH_PACKET_EVENTS,
	SKETCH_PACKET_ROUND,
};

struct sketch_packet {
	__u16 kind;
	__u16 lane;		/* its events follow those of the lane's last packet in time */
	__u32 size;		/* with this header */
	__u32 classes;		/* HELLO: a bit for each class; absent tracepoints follow as text */
	__u32 events;		/* EVENTS: how many follow, leaving out LOST and THREAD */
	union {
		__u64 lost;	/* EVENTS: the sum of its LOST events */
		__u64 until_ns;	/* ROUND: no event to come is earlier */
	};
};

/*
 * An event is a tag, and 16 bits of nanoseconds since the one before. ENTER and EXIT go on with
 * 16 bits of call. The arguments that the tag counts follow as zigzag LEB128, and the others
 * are 0, or -1 for ENTER. SKETCH_WITH_DATA is four arguments, a LEB128 size, and the data.
 * SKETCH_TAG_RETURN is an EXIT from the call of the last ENTER, and so has only its result.
 *
 * SKETCH_TAG_CONTEXT is no event. Three plain LEB128 numbers follow it: nanoseconds to add, and
 * the tid and CPU from here on. All start at 0 in each packet. A SWITCH also sets the tid.
 */
#define SKETCH_TAG(type, args)	((type) | (args) << 5)
#define SKETCH_TAG_TYPE(tag)	((tag) & 31)
#define SKETCH_TAG_ARGS(tag)	((tag) >> 5)
#define SKETCH_WITH_DATA	7
#define SKETCH_TAG_RETURN	SKETCH_TAG(SKETCH_EV_EXIT, 5)
#define SKETCH_TAG_CONTEXT	0xff

#endif /* _UAPI_SKETCH_TRACE_H */
