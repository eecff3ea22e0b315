/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints' declarations, and the arguments that have changed over time. */
#ifndef SKE_COMPAT_TRACEPOINTS_H
#define SKE_COMPAT_TRACEPOINTS_H

#include <linux/blk-mq.h>
#include <linux/blkdev.h>
#include <linux/ptrace.h>
#include <trace/events/block.h>
#include <trace/events/sched.h>
#include <trace/events/signal.h>
#include <trace/events/syscalls.h>
#include <trace/events/task.h>
#include <trace/events/timer.h>

#include "kernel.h"

#if defined(SKE_HAVE_GENERIC_FAULT_EVENT)
#include <trace/events/exceptions.h>
#elif defined(SKE_HAVE_ARCH_FAULT_EVENT)
#include <asm/trace/exceptions.h>
#else
/* A stub for the type check. The lookup at load fails, which turns the feature off. */
static inline void check_trace_callback_type_page_fault_user(void (*probe)(void *, unsigned long,
									   struct pt_regs *,
									   unsigned long))
{
}
#endif

#ifdef SKE_HAVE_SOCKET_LENGTH_EVENTS
#include <net/sock.h>
#include <trace/events/sock.h>
#else
struct sock;

/* Stubs, as for page_fault_user. */
static inline void
check_trace_callback_type_sock_send_length(void (*probe)(void *, struct sock *, int, int))
{
}

static inline void
check_trace_callback_type_sock_recv_length(void (*probe)(void *, struct sock *, int, int))
{
}
#endif

#ifdef SKE_HAVE_SWITCH_PREV_STATE
#define SKE_SWITCH_ARGS \
	bool preempt, struct task_struct *prev, struct task_struct *next, unsigned int prev_state
#define SKE_SWITCH_NAMES	preempt, prev, next, prev_state
#else
#define SKE_SWITCH_NAMES	preempt, prev, next
#define SKE_SWITCH_ARGS		bool preempt, struct task_struct *prev, struct task_struct *next
#endif

#ifdef SKE_HAVE_HRTIMER_NOW_BY_VALUE
#define SKE_HRTIMER_NOW		ktime_t
#else
#define SKE_HRTIMER_NOW		ktime_t *
#endif

#ifdef SKE_HAVE_BLOCK_STATUS
#define SKE_BLOCK_STATUS	blk_status_t
#else
#define SKE_BLOCK_STATUS	int
#endif

static inline struct gendisk *ske_request_disk(const struct request *request)
{
#ifdef SKE_HAVE_REQUEST_DISK
	return request->rq_disk;
#else
	return request->q ? request->q->disk : NULL;
#endif
}

static inline struct gendisk *ske_bio_disk(const struct bio *bio)
{
#ifdef SKE_HAVE_BIO_DISK
	return bio->bi_disk;
#else
	return bio->bi_bdev ? bio->bi_bdev->bd_disk : NULL;
#endif
}

/* Registering by name skips the compiler's check. This fails the build, naming the tracepoint. */
#define SKE_PROBE_FITS(name, probe)						\
	(0 * sizeof(struct {							\
		static_assert(__same_type(check_trace_callback_type_##name,	\
					  void(typeof(&(probe)))),		\
			      "sketch does not know the prototype of the tracepoint " #name); \
		int unused;							\
	}))

#endif
