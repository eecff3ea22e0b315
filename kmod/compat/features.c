// SPDX-License-Identifier: GPL-2.0
/* Feature probes. Never linked: each section that compiles defines SKE_HAVE_<NAME>. */
#include <linux/types.h>

#ifdef PROBE_TASK_STATE
#include <linux/sched.h>
unsigned int ske_probe = offsetof(struct task_struct, __state);
#endif

#ifdef PROBE_TASK_THROTTLED
#include <linux/sched.h>
unsigned int ske_probe = offsetof(struct task_struct, throttled);
#endif

#ifdef PROBE_TASK_FUTEX
#include <linux/sched.h>
unsigned int ske_probe = offsetof(struct task_struct, futex.robust_list);
#endif

#ifdef PROBE_SWITCH_PREV_STATE
#include <trace/events/sched.h>
void (*ske_probe)(void (*probe)(void *, bool, struct task_struct *, struct task_struct *,
				unsigned int)) = check_trace_callback_type_sched_switch;
#endif

#ifdef PROBE_HRTIMER_NOW_BY_VALUE
#include <trace/events/timer.h>
void (*ske_probe)(void (*probe)(void *, struct hrtimer *, ktime_t)) =
	check_trace_callback_type_hrtimer_expire_entry;
#endif

#ifdef PROBE_BLOCK_STATUS
#include <trace/events/block.h>
void (*ske_probe)(void (*probe)(void *, struct request *, blk_status_t, unsigned int)) =
	check_trace_callback_type_block_rq_complete;
#endif

#ifdef PROBE_REQUEST_DISK
#include <linux/blk-mq.h>
unsigned int ske_probe = offsetof(struct request, rq_disk);
#endif

#ifdef PROBE_BIO_DISK
#include <linux/blk_types.h>
unsigned int ske_probe = offsetof(struct bio, bi_disk);
#endif

#ifdef PROBE_GENERIC_FAULT_EVENT
#include <linux/ptrace.h>
#include <trace/events/exceptions.h>
#endif

#ifdef PROBE_ARCH_FAULT_EVENT
#include <linux/ptrace.h>
#include <asm/trace/exceptions.h>
#endif

#ifdef PROBE_SOCKET_LENGTH_EVENTS
#include <net/sock.h>
#include <trace/events/sock.h>
void (*ske_probe)(void (*probe)(void *, struct sock *, int, int)) =
	check_trace_callback_type_sock_send_length;
#endif

#ifdef PROBE_PDE_DATA
#include <linux/proc_fs.h>
void *(*ske_probe)(const struct inode *inode) = pde_data;
#endif

#ifdef PROBE_EXIT_GROUP_DEAD
#include <trace/events/sched.h>
void (*ske_probe)(void (*probe)(void *, struct task_struct *, bool)) =
	check_trace_callback_type_sched_process_exit;
#endif

#ifdef PROBE_RECLAIM_CGROUP
#include <trace/events/vmscan.h>
void (*ske_probe)(void (*probe)(void *, unsigned long, struct mem_cgroup *)) =
	check_trace_callback_type_mm_vmscan_direct_reclaim_end;
#endif

#ifdef PROBE_DROP_REASON
#include <trace/events/skb.h>
void (*ske_probe)(void (*probe)(void *, struct sk_buff *, void *, enum skb_drop_reason)) =
	check_trace_callback_type_kfree_skb;
#endif

#ifdef PROBE_DROP_SOCKET
#include <trace/events/skb.h>
void (*ske_probe)(void (*probe)(void *, struct sk_buff *, void *, enum skb_drop_reason,
				struct sock *)) = check_trace_callback_type_kfree_skb;
#endif

#ifdef PROBE_DROP_CONST_SOCKET
#include <trace/events/skb.h>
void (*ske_probe)(void (*probe)(void *, struct sk_buff *, void *, enum skb_drop_reason,
				const struct sock *)) = check_trace_callback_type_kfree_skb;
#endif

#ifdef PROBE_RETRANSMIT_ERROR
#include <trace/events/tcp.h>
void (*ske_probe)(void (*probe)(void *, const struct sock *, const struct sk_buff *, int)) =
	check_trace_callback_type_tcp_retransmit_skb;
#endif

#ifdef PROBE_HRTIMER_SETUP
#include <linux/hrtimer.h>
void *ske_probe = hrtimer_setup;
#endif

#ifdef PROBE_REMOTE_PAGES_VMAS
#include <linux/mm.h>
long (*ske_probe)(struct mm_struct *mm, unsigned long start, unsigned long count,
		  unsigned int flags, struct page **pages, struct vm_area_struct **vmas,
		  int *locked) = get_user_pages_remote;
#endif
