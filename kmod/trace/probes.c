// SPDX-License-Identifier: GPL-2.0
/* The probes for all event types except syscalls, and the table of sources. */
#include <linux/binfmts.h>
#include <linux/interrupt.h>
#include <net/inet_sock.h>

#include "compat/trace_events.h"
#include "buffer.h"
#include "probes/internal.h"
#include "sources.h"
#include "stacks.h"

#define IRQ_NAME_MAX	32

static void emit_text(enum sketch_trace_type type, s64 arg, const char *text, size_t most)
{
	s64 args[SKETCH_TRACE_ARGS] = { arg };

	ske_trace_emit(type, args, text, text ? strnlen(text, most) : 0);
}

static void on_fault(void *data, unsigned long address, struct pt_regs *regs, unsigned long code)
{
	ske_emit(FAULT, (long)address < 0 ? 0 : address, code);
}

static void on_irq_entry(void *data, int irq, struct irqaction *action)
{
	emit_text(SKETCH_EV_IRQ_ENTRY, irq, action->name, IRQ_NAME_MAX);
}

static void on_irq_exit(void *data, int irq, struct irqaction *action, int result)
{
	ske_emit(IRQ_EXIT);
}

static __maybe_unused void on_vector_entry(void *name, int vector)
{
	emit_text(SKETCH_EV_IRQ_ENTRY, -vector, name, IRQ_NAME_MAX);
}

static __maybe_unused void on_vector_exit(void *data, int vector)
{
	ske_emit(IRQ_EXIT);
}

static void on_softirq_entry(void *data, unsigned int vector)
{
	ske_emit(SOFTIRQ_ENTRY, vector);
}

static void on_softirq_exit(void *data, unsigned int vector)
{
	ske_emit(SOFTIRQ_EXIT, vector);
}

static void on_hrtimer(void *data, struct hrtimer *timer, SKE_HRTIMER_NOW now)
{
	ske_emit(TIMER, 1);
}

static void on_timer(void *data, struct timer_list *timer, unsigned long clock)
{
	ske_emit(TIMER, 0);
}

static enum sketch_trace_state leaving_state(const struct task_struct *task, bool preempt)
{
	unsigned int state = preempt ? TASK_RUNNING : ske_task_state(task);

	if (state == TASK_RUNNING)
		return SKETCH_STATE_RUNNABLE;
	if (state & TASK_DEAD)
		return SKETCH_STATE_DEAD;
	if (ske_is_uninterruptible(state) || (state & SKE_TASK_RTLOCK_WAIT))
		return SKETCH_STATE_DISK;
	return state & TASK_NORMAL ? SKETCH_STATE_SLEEPING : SKETCH_STATE_OTHER;
}

static void on_switch(void *data, SKE_SWITCH_ARGS)
{
	ske_trace_name(next);
	ske_emit(SWITCH, next->pid, leaving_state(prev, preempt), next->prio);
}

static void on_waking(void *data, struct task_struct *task)
{
	ske_trace_name(task);
	ske_emit(WAKING, task->pid);
}

static void on_migrate(void *data, struct task_struct *task, int to)
{
	ske_trace_name(task);
	ske_emit(MIGRATE, task->pid, task_cpu(task), to);
}

/* After a fork or exec the reader guesses the task's name, so always announce the real one. */
static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	ske_emit(FORK, child->pid, child->tgid);
	ske_trace_rename(child, child->comm);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_tid, struct linux_binprm *bprm)
{
	emit_text(SKETCH_EV_EXEC, old_tid, bprm->filename, SKETCH_TRACE_MAX_DATA);
	ske_trace_rename(task, task->comm);
}

static void on_new_program(void *data, struct task_struct *task, pid_t old_tid,
			   struct linux_binprm *bprm)
{
	ske_trace_name(task);
}

static void on_rename(void *data, struct task_struct *task, const char *comm)
{
	if (!task->in_execve)
		ske_trace_rename(task, comm);
}

static void on_task_exit(void *data, SKE_TASK_EXIT_ARGS)
{
	ske_emit(TASK_EXIT, task->exit_code);
}

static void on_signal(void *data, int signal, struct kernel_siginfo *info,
		      struct task_struct *task, int group, int result)
{
	ske_trace_name(task);
	ske_emit(SIGNAL, signal, task->pid);
}

static void emit_block(enum sketch_trace_type type, struct request *request, u32 bytes, int last)
{
	struct gendisk *disk = ske_request_disk(request);
	/* A flush has no sector. */
	s64 args[] = { disk ? disk_devt(disk) : 0, max_t(s64, blk_rq_pos(request), 0), bytes,
		       last };

	ske_trace_emit(type, args, NULL, 0);
}

static void on_block_issue(void *data, struct request *request)
{
	emit_block(SKETCH_EV_BLOCK_ISSUE, request, blk_rq_bytes(request),
		   op_is_write(req_op(request)));
}

static void on_block_done(void *data, struct request *request, SKE_BLOCK_STATUS status,
			  unsigned int bytes)
{
	emit_block(SKETCH_EV_BLOCK_DONE, request, bytes, -ske_block_error(status));
}

static void on_reclaim_begin(void *for_cgroup, SKE_RECLAIM_BEGIN_ARGS)
{
	ske_emit(RECLAIM_BEGIN, order, !!for_cgroup);
}

static void on_reclaim_end(void *data, SKE_RECLAIM_END_ARGS)
{
	ske_emit(RECLAIM_END, pages);
}

static void on_kswapd_wake(void *data, int node, int zone, int order)
{
	ske_emit(KSWAPD_WAKE, node, order);
}

static void swap_at_switch(void *data, SKE_SWITCH_ARGS)
{
	ske_swap_sample();
}

static void swap_at_tick(void *data, struct hrtimer *timer, SKE_HRTIMER_NOW now)
{
	ske_swap_sample();
}

#define PORTS(sk)	ntohs(inet_sk(sk)->inet_sport), ntohs((sk)->sk_dport)

static void on_socket_state(void *data, const struct sock *sk, int old, int new)
{
	if (sk->sk_protocol == IPPROTO_TCP)
		ske_emit(SOCKET_STATE, old, new, PORTS(sk));
}

static void on_drop(void *data, SKE_DROP_ARGS)
{
	ske_emit(DROP, SKE_DROP_REASON, ntohs(skb->protocol), skb->len);
}

static void on_retransmit(void *data, SKE_RETRANSMIT_ARGS)
{
	if (!SKE_RETRANSMIT_ERROR)
		ske_emit(RETRANSMIT, PORTS(sk));
}

static void on_synack_again(void *data, const struct sock *sk, const struct request_sock *request)
{
	ske_emit(RETRANSMIT, inet_rsk(request)->ir_num, ntohs(inet_rsk(request)->ir_rmt_port));
}

#define SOURCE(name, probe, ...)	{ #name, SKE_PROBE_IF_FITS(name, probe), __VA_ARGS__ }
#define VECTOR(name) \
	SOURCE(name##_entry, on_vector_entry, SKE_CLASS(IRQ), #name), \
	SOURCE(name##_exit, on_vector_exit, SKE_CLASS(IRQ))

/* Two probes of one tracepoint run in this order. */
struct ske_source ske_sources[] = {
	SOURCE(sched_switch, swap_at_switch, SKE_CLASS(MEMORY)),
	SOURCE(hrtimer_expire_entry, swap_at_tick, SKE_CLASS(MEMORY)),
	SOURCE(sys_enter, ske_trace_sys_enter, SKE_SYSCALL_CLASSES),
	SOURCE(sys_exit, ske_trace_sys_exit, SKE_SYSCALL_CLASSES),
	SOURCE(page_fault_user, on_fault, SKE_CLASS(FAULT)),
	SOURCE(irq_handler_entry, on_irq_entry, SKE_CLASS(IRQ)),
	SOURCE(irq_handler_exit, on_irq_exit, SKE_CLASS(IRQ)),
	SKE_IRQ_VECTORS(VECTOR)
	SOURCE(softirq_entry, on_softirq_entry, SKE_CLASS(SOFTIRQ)),
	SOURCE(softirq_exit, on_softirq_exit, SKE_CLASS(SOFTIRQ)),
	SOURCE(hrtimer_expire_entry, on_hrtimer, SKE_CLASS(TIMER)),
	SOURCE(timer_expire_entry, on_timer, SKE_CLASS(TIMER)),
	SOURCE(sched_switch, ske_stacks_on_switch, SKE_CLASS(STACK)),
	SOURCE(sched_waking, ske_stacks_on_waking, SKE_CLASS(STACK)),
	SOURCE(sched_switch, on_switch, SKE_CLASS(SCHED)),
	SOURCE(sched_waking, on_waking, SKE_CLASS(SCHED)),
	SOURCE(sched_migrate_task, on_migrate, SKE_CLASS(SCHED)),
	SOURCE(sched_process_fork, on_fork, SKE_CLASS(PROCESS)),
	SOURCE(sched_process_exec, on_exec, SKE_CLASS(PROCESS)),
	SOURCE(sched_process_exec, on_new_program, U32_MAX),
	SOURCE(task_rename, on_rename, U32_MAX),
	SOURCE(sched_process_exit, on_task_exit, SKE_CLASS(PROCESS)),
	SOURCE(signal_generate, on_signal, SKE_CLASS(PROCESS)),
	SOURCE(block_rq_issue, on_block_issue, SKE_CLASS(BLOCK)),
	SOURCE(block_rq_complete, on_block_done, SKE_CLASS(BLOCK)),
	SOURCE(mm_vmscan_direct_reclaim_begin, on_reclaim_begin, SKE_CLASS(MEMORY)),
	SOURCE(mm_vmscan_direct_reclaim_end, on_reclaim_end, SKE_CLASS(MEMORY)),
#ifdef CONFIG_MEMCG
	SOURCE(mm_vmscan_memcg_reclaim_begin, on_reclaim_begin, SKE_CLASS(MEMORY), "cgroup"),
	SOURCE(mm_vmscan_memcg_reclaim_end, on_reclaim_end, SKE_CLASS(MEMORY)),
#endif
	SOURCE(mm_vmscan_kswapd_wake, on_kswapd_wake, SKE_CLASS(MEMORY)),
	SOURCE(inet_sock_set_state, on_socket_state, SKE_CLASS(SOCKET)),
	SOURCE(kfree_skb, on_drop, SKE_CLASS(NET)),
	SOURCE(tcp_retransmit_skb, on_retransmit, SKE_CLASS(NET)),
	SOURCE(tcp_retransmit_synack, on_synack_again, SKE_CLASS(NET)),
	{}
};
