/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The per-CPU trace buffer, a circular array of packets. Writers have interrupts off,
 * so only an NMI can nest. The lock lets the reader seal a packet without an IPI, and
 * is contended only then.
 */
#ifndef SKE_TRACE_BUFFER_H
#define SKE_TRACE_BUFFER_H

#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/sched.h>

#include "compat/clock.h"
#include "encode.h"
#include "trace.h"

#define SKE_NOT_ENTERED	U64_MAX

struct ske_buffer {
	int busy;		/* the lock; protects the fields down to @head */
	pid_t tid;		/* owner of the next event, unless a context follows */
	u8 *at, *limit;		/* in the open packet, or NULL; @limit leaves room for an event */
	u64 last_ns;
	u64 entered;		/* number of the native syscall that the last event entered */
	struct ske_clock clock;
	u32 events;		/* in the open packet */
	u32 cpu;
	u64 lost;		/* events lost and not yet reported */
	unsigned long head;	/* packets sealed */

	unsigned long tail;	/* packets read */
	unsigned long round;	/* where the reader's present round ends */
	unsigned long size;	/* in packets; a power of two */
	atomic_t lost_nested;
	struct irq_work kick;
	void *packets;
};

extern struct ske_buffer __percpu *ske_buffers;

/* @kick is called in hardirq context when a buffer should be read. */
int ske_buffers_create(void (*kick)(struct irq_work *work));
void ske_buffers_destroy(void);

/* Events before the start or after the stop are ignored, so all classes cover the same time. */
void ske_buffers_start(void);
void ske_buffers_stop(void);
/*
 * The sources were detached, so an unknown number of events is missing. Counts as one
 * lost event.
 */
void ske_buffers_note_loss(void);

/* For the reader only. Sealing begins a round, and returns a time that no later event precedes. */
u64 ske_buffers_seal(void);
const struct sketch_packet *ske_buffer_peek(unsigned int cpu);
void ske_buffer_consume(unsigned int cpu);

/* Like ske_trace_name(), but always writes the event, and with @comm as the name. */
void ske_trace_rename(struct task_struct *task, const char *comm);

static __always_inline bool ske_buffer_try_lock(struct ske_buffer *buffer)
{
	return !xchg_acquire(&buffer->busy, 1);
}

static __always_inline void ske_buffer_unlock(struct ske_buffer *buffer)
{
	/* Pairs with ske_buffer_try_lock(). */
	smp_store_release(&buffer->busy, 0);
}

/*
 * The fast path for an event with no data; it makes no function calls. The buffer must
 * be locked. Sets @at to where the arguments go, for ske_buffer_commit(). On failure,
 * use ske_trace_emit().
 */
static __always_inline bool ske_buffer_try_begin(struct ske_buffer *buffer, u8 tag, u8 **at)
{
	u64 now;

	if (unlikely(buffer->at >= buffer->limit || buffer->tid != current->pid ||
		     !ske_clock_try_read(&buffer->clock, &now) ||
		     now - buffer->last_ns > SKE_MAX_DELTA))
		return false;
	*at = ske_put_head(buffer->at, tag, now - buffer->last_ns);
	buffer->last_ns = now;
	return true;
}

static __always_inline void ske_buffer_commit(struct ske_buffer *buffer, u8 *end)
{
	buffer->at = end;
	buffer->events++;
	ske_buffer_unlock(buffer);
}

#endif
