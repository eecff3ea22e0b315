/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints that only the full trace uses, and their arguments on each kernel. */
#ifndef SKE_COMPAT_TRACE_EVENTS_H
#define SKE_COMPAT_TRACE_EVENTS_H

#include <net/tcp.h>
#include <trace/events/irq.h>
#include <trace/events/skb.h>
#include <trace/events/sock.h>
#include <trace/events/tcp.h>
#include <trace/events/vmscan.h>

#include "tracepoints.h"

/* The interrupts of x86 that have no irq number. */
#if defined(CONFIG_X86_LOCAL_APIC) && defined(CONFIG_SMP)
#include <asm/trace/irq_vectors.h>
#define SKE_IRQ_VECTORS(each) \
	each(local_timer), each(reschedule), each(call_function), each(call_function_single), \
	each(irq_work), each(x86_platform_ipi),
#else
#define SKE_IRQ_VECTORS(each)
#endif

#ifdef SKE_HAVE_EXIT_GROUP_DEAD
#define SKE_TASK_EXIT_ARGS	struct task_struct *task, bool group_dead
#else
#define SKE_TASK_EXIT_ARGS	struct task_struct *task
#endif

#ifdef SKE_HAVE_RECLAIM_CGROUP
#define SKE_RECLAIM_BEGIN_ARGS	gfp_t flags, int order, struct mem_cgroup *cgroup
#define SKE_RECLAIM_END_ARGS	unsigned long pages, struct mem_cgroup *cgroup
#else
#define SKE_RECLAIM_BEGIN_ARGS	int order, gfp_t flags
#define SKE_RECLAIM_END_ARGS	unsigned long pages
#endif

#define SKE_DROP_FIRST_ARGS	struct sk_buff *skb, void *location
#if defined(SKE_HAVE_DROP_CONST_SOCKET)
#define SKE_DROP_ARGS	SKE_DROP_FIRST_ARGS, enum skb_drop_reason reason, const struct sock *sk
#elif defined(SKE_HAVE_DROP_SOCKET)
#define SKE_DROP_ARGS	SKE_DROP_FIRST_ARGS, enum skb_drop_reason reason, struct sock *sk
#elif defined(SKE_HAVE_DROP_REASON)
#define SKE_DROP_ARGS	SKE_DROP_FIRST_ARGS, enum skb_drop_reason reason
#else
#define SKE_DROP_ARGS	SKE_DROP_FIRST_ARGS
#define SKE_DROP_REASON	0
#endif
#ifndef SKE_DROP_REASON
#define SKE_DROP_REASON	reason
#endif

#ifdef SKE_HAVE_RETRANSMIT_ERROR
#define SKE_RETRANSMIT_ARGS	const struct sock *sk, const struct sk_buff *skb, int error
#define SKE_RETRANSMIT_ERROR	error
#else
#define SKE_RETRANSMIT_ARGS	const struct sock *sk, const struct sk_buff *skb
#define SKE_RETRANSMIT_ERROR	0
#endif

static inline int ske_block_error(SKE_BLOCK_STATUS status)
{
#ifdef SKE_HAVE_BLOCK_STATUS
	return blk_status_to_errno(status);
#else
	return status;
#endif
}

/* For a tracepoint that the module can do without: NULL if its arguments have changed again. */
#define SKE_PROBE_IF_FITS(name, probe) \
	(__same_type(check_trace_callback_type_##name, void(typeof(&(probe)))) ? (probe) : NULL)

#endif
