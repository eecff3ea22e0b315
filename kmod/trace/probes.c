// SPDX-License-Identifier: GPL-2.0
/* A probe for each type of event but system calls, and the table of them all. */
#include <linux/binfmts.h>
#include <linux/interrupt.h>
#include <net/inet_sock.h>

#include "compat/trace_events.h"
#include "lane.h"
#include "probes/internal.h"
#include "sources.h"
#include "stacks.h"

#define IRQ_NAME_MAX	32

static void emit_text(enum sketch_trace_type type, s64 arg, const char *text, size_t most)
{
	s64 args[SKETCH_TRACE_ARGS] = { arg };

	sk_trace_emit(type, args, text, text ? strnlen(text, most) : 0);
}

static void on_fault(void *data, unsigned long address, struct pt_regs *regs, unsigned long code)
{
	sk_emit(FAULT, (long)address < 0 ? 0 : address, code);
}

static void on_irq_entry(void *data, int irq, struct irqaction *action)
{
	emit_text(SKETCH_EV_IRQ_ENTRY, irq, action->name, IRQ_NAME_MAX);
}

static void on_irq_exit(void *data, int irq, struct irqaction *action, int result)
{
	sk_emit(IRQ_EXIT);
}

static __maybe_unused void on_vector_entry(void *name, int vector)
{
	emit_text(SKETCH_EV_IRQ_ENTRY, -vector, name, IRQ_NAME_MAX);
}

static __maybe_unused void on_vector_exit(void *data, int vector)
{
	sk_emit(IRQ_EXIT);
}

static void on_softirq_entry(void *data, unsigned int vector)
{
	sk_emit(SOFTIRQ_ENTRY, vector);
}

static void on_softirq_exit(void *data, unsigned int vector)
{
	sk_emit(SOFTIRQ_EXIT, vector);
}

static void on_hrtimer(void *data, struct hrtimer *timer, SK_HRTIMER_NOW now)
{
	sk_emit(TIMER, 1);
}

static void on_timer(void *data, struct timer_list *timer, unsigned long clock)
{
	sk_emit(TIMER, 0);
}

static enum sketch_trace_state leaving_state(const struct task_struct *task, bool preempt)
{
	unsigned int state = preempt ? TASK_RUNNING : sk_task_state(task);

	if (state == TASK_RUNNING)
		return SKETCH_STATE_RUNNABLE;
	if (state & TASK_DEAD)
		return SKETCH_STATE_DEAD;
	if (sk_is_uninterruptible(state) || (state & SK_TASK_RTLOCK_WAIT))
		return SKETCH_STATE_DISK;
	return state & TASK_NORMAL ? SKETCH_STATE_SLEEPING : SKETCH_STATE_OTHER;
}

static void on_switch(void *data, SK_SWITCH_ARGS)
{
	sk_trace_name(next);
	sk_emit(SWITCH, next->pid, leaving_state(prev, preempt), next->prio);
}

static void on_waking(void *data, struct task_struct *task)
{
	sk_trace_name(task);
	sk_emit(WAKING, task->pid);
}

static void on_migrate(void *data, struct task_struct *task, int to)
{
	sk_trace_name(task);
	sk_emit(MIGRATE, task->pid, task_cpu(task), to);
}

/* A reader guesses who a task is after these two, so put that right in any case. */
static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	sk_emit(FORK, child->pid, child->tgid);
	sk_trace_rename(child, child->comm);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_tid, struct linux_binprm *bprm)
{
	emit_text(SKETCH_EV_EXEC, old_tid, bprm->filename, SKETCH_TRACE_MAX_DATA);
	sk_trace_rename(task, task->comm);
}

static void on_new_program(void *data, struct task_struct *task, pid_t old_tid,
			   struct linux_binprm *bprm)
{
	sk_trace_name(task);
}

static void on_rename(void *data, struct task_struct *task, const char *comm)
{
	if (!task->in_execve)
		sk_trace_rename(task, comm);
}

static void on_task_exit(void *data, SK_TASK_EXIT_ARGS)
{
	sk_emit(TASK_EXIT, task->exit_code);
}

static void on_signal(void *data, int signal, struct kernel_siginfo *info,
		      struct task_struct *task, int group, int result)
{
	sk_trace_name(task);
	sk_emit(SIGNAL, signal, task->pid);
}

static void emit_block(enum sketch_trace_type type, struct request *request, u32 bytes, int last)
{
	struct gendisk *disk = sk_request_disk(request);
	/* A flush has no sector. */
	s64 args[] = { disk ? disk_devt(disk) : 0, max_t(s64, blk_rq_pos(request), 0), bytes, last };

	sk_trace_emit(type, args, NULL, 0);
}

static void on_block_issue(void *data, struct request *request)
{
	emit_block(SKETCH_EV_BLOCK_ISSUE, request, blk_rq_bytes(request),
		   op_is_write(req_op(request)));
}

static void on_block_done(void *data, struct request *request, SK_BLOCK_STATUS status,
			  unsigned int bytes)
{
	emit_block(SKETCH_EV_BLOCK_DONE, request, bytes, -sk_block_error(status));
}

static void on_reclaim_begin(void *for_cgroup, SK_RECLAIM_BEGIN_ARGS)
{
	sk_emit(RECLAIM_BEGIN, order, !!for_cgroup);
}

static void on_reclaim_end(void *data, SK_RECLAIM_END_ARGS)
{
	sk_emit(RECLAIM_END, pages);
}

static void on_kswapd_wake(void *data, int node, int zone, int order)
{
	sk_emit(KSWAPD_WAKE, node, order);
}

static void swap_at_switch(void *data, SK_SWITCH_ARGS)
{
	sk_swap_sample();
}

static void swap_at_tick(void *data, struct hrtimer *timer, SK_HRTIMER_NOW now)
{
	sk_swap_sample();
}

#define PORTS(sk)	ntohs(inet_sk(sk)->inet_sport), ntohs((sk)->sk_dport)

static void on_socket_state(void *data, const struct sock *sk, int old, int new)
{
	if (sk->sk_protocol == IPPROTO_TCP)
		sk_emit(SOCKET_STATE, old, new, PORTS(sk));
}

static void on_drop(void *data, SK_DROP_ARGS)
{
	sk_emit(DROP, SK_DROP_REASON, ntohs(skb->protocol), skb->len);
}

static void on_retransmit(void *data, SK_RETRANSMIT_ARGS)
{
	if (!SK_RETRANSMIT_ERROR)
		sk_emit(RETRANSMIT, PORTS(sk));
}

static void on_synack_again(void *data, const struct sock *sk, const struct request_sock *request)
{
	sk_emit(RETRANSMIT, inet_rsk(request)->ir_num, ntohs(inet_rsk(request)->ir_rmt_port));
}

#define SOURCE(name, probe, ...)	{ #name, SK_PROBE_IF_FITS(name, probe), __VA_ARGS__ }
#define VECTOR(name) \
	SOURCE(name##_entry, on_vector_entry, SK_CLASS(IRQ), #name), \
	SOURCE(name##_exit, on_vector_exit, SK_CLASS(IRQ))

/* Two probes of one tracepoint run in this order. */
struct sk_source sk_sources[] = {
	SOURCE(sched_switch, swap_at_switch, SK_CLASS(MEMORY)),
	SOURCE(hrtimer_expire_entry, swap_at_tick, SK_CLASS(MEMORY)),
	SOURCE(sys_enter, sk_trace_sys_enter, SK_CALL_CLASSES),
	SOURCE(sys_exit, sk_trace_sys_exit, SK_CALL_CLASSES),
	SOURCE(page_fault_user, on_fault, SK_CLASS(FAULT)),
	SOURCE(irq_handler_entry, on_irq_entry, SK_CLASS(IRQ)),
	SOURCE(irq_handler_exit, on_irq_exit, SK_CLASS(IRQ)),
	SK_IRQ_VECTORS(VECTOR)
	SOURCE(softirq_entry, on_softirq_entry, SK_CLASS(SOFTIRQ)),
	SOURCE(softirq_exit, on_softirq_exit, SK_CLASS(SOFTIRQ)),
	SOURCE(hrtimer_expire_entry, on_hrtimer, SK_CLASS(TIMER)),
	SOURCE(timer_expire_entry, on_timer, SK_CLASS(TIMER)),
	SOURCE(sched_switch, sk_stacks_on_switch, SK_CLASS(STACK)),
	SOURCE(sched_waking, sk_stacks_on_waking, SK_CLASS(STACK)),
	SOURCE(sched_switch, on_switch, SK_CLASS(SCHED)),
	SOURCE(sched_waking, on_waking, SK_CLASS(SCHED)),
	SOURCE(sched_migrate_task, on_migrate, SK_CLASS(SCHED)),
	SOURCE(sched_process_fork, on_fork, SK_CLASS(PROCESS)),
	SOURCE(sched_process_exec, on_exec, SK_CLASS(PROCESS)),
	SOURCE(sched_process_exec, on_new_program, U32_MAX),
	SOURCE(task_rename, on_rename, U32_MAX),
	SOURCE(sched_process_exit, on_task_exit, SK_CLASS(PROCESS)),
	SOURCE(signal_generate, on_signal, SK_CLASS(PROCESS)),
	SOURCE(block_rq_issue, on_block_issue, SK_CLASS(BLOCK)),
	SOURCE(block_rq_complete, on_block_done, SK_CLASS(BLOCK)),
	SOURCE(mm_vmscan_direct_reclaim_begin, on_reclaim_begin, SK_CLASS(MEMORY)),
	SOURCE(mm_vmscan_direct_reclaim_end, on_reclaim_end, SK_CLASS(MEMORY)),
#ifdef CONFIG_MEMCG
	SOURCE(mm_vmscan_memcg_reclaim_begin, on_reclaim_begin, SK_CLASS(MEMORY), "cgroup"),
	SOURCE(mm_vmscan_memcg_reclaim_end, on_reclaim_end, SK_CLASS(MEMORY)),
#endif
	SOURCE(mm_vmscan_kswapd_wake, on_kswapd_wake, SK_CLASS(MEMORY)),
	SOURCE(inet_sock_set_state, on_socket_state, SK_CLASS(SOCKET)),
	SOURCE(kfree_skb, on_drop, SK_CLASS(NET)),
	SOURCE(tcp_retransmit_skb, on_retransmit, SK_CLASS(NET)),
	SOURCE(tcp_retransmit_synack, on_synack_again, SK_CLASS(NET)),
	{}
};
