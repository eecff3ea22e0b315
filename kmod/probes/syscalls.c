// SPDX-License-Identifier: GPL-2.0
/*
 * The system call probes. Most calls are counted at entry and need nothing else,
 * not even the time. The common cases of the rest are decoded here.
 */
#include <linux/fcntl.h>
#include <linux/ipc.h>
#include <linux/net.h>
#include <linux/sched/task_stack.h>

#include "engine/transfer.h"
#include "engine/wakeup.h"
#include "files.h"
#include "syscalls.h"

#define SK_F_SETLKW64	14

/* Calls that say what a wait is for. Their op lasts until the next call, which saves a probe. */
static __always_inline enum sk_finish enter_waiting(struct sk_op *op, enum sk_class class,
						    struct pt_regs *regs)
{
	u32 command;

	switch (class) {
	case SK_CLASS_POLL:
		op->type = SK_OP_POLL;
		break;
	case SK_CLASS_POLL_OR_SLEEP:
		op->type = (u32)sk_arg(regs, 1) ? SK_OP_POLL : SK_OP_SLEEP;
		break;
	case SK_CLASS_SELECT:
		op->type = (u32)sk_arg(regs, 0) ? SK_OP_POLL : SK_OP_SLEEP;
		break;
	case SK_CLASS_SLEEP:
		op->type = SK_OP_SLEEP;
		break;
	case SK_CLASS_ACCEPT:
		op->type = SK_OP_ACCEPT;
		return SK_FINISH_ACCEPT;
	case SK_CLASS_WAIT:
		op->type = SK_OP_CHILD;
		op->flags = 0;
		op->in.kind = SKETCH_KIND_EXIT;
		op->in.label = 0;
		return SK_FINISH_WAIT;
	case SK_CLASS_FCNTL:
		command = sk_arg(regs, 1);
		if (command != F_SETLKW && command != SK_F_SETLKW64 && command != F_OFD_SETLKW)
			break;
		fallthrough;
	case SK_CLASS_FLOCK:
		op->type = SK_OP_FILE_LOCK;
		break;
	case SK_CLASS_KILL:
		op->type = SK_OP_KILL;
		return SK_FINISH_COUNT;
	default:
		break;
	}
	return SK_FINISH_NOTHING;
}

static __always_inline enum sk_finish enter_class(struct sk_probe_cpu *cpu, struct sk_slot *slot,
						  enum sk_class class, struct pt_regs *regs)
{
	if (class <= SK_CLASS_CLOSE)
		return sk_transfer_enter(cpu, slot, class, regs);
	if (class == SK_CLASS_FUTEX)
		return sk_futex_enter(cpu, slot, regs);
	switch (class) {
	case SK_CLASS_FUTEX_WAITV:
	case SK_CLASS_FUTEX_WAIT:
	case SK_CLASS_FUTEX_WAKE:
	case SK_CLASS_FUTEX_REQUEUE:
		return sk_futex2_enter(cpu, slot, class, regs);
	case SK_CLASS_SEMOP:
		return sk_semop_enter(cpu, slot, regs);
	case SK_CLASS_IO_URING:
		cpu->engine.counters[SK_UNATTRIBUTED]++;
		return SK_FINISH_NOTHING;
	default:
		return enter_waiting(&slot->thread.op, class, regs);
	}
}

/* @call is not plain. */
static __always_inline void enter_call(struct sk_probe_cpu *cpu, struct sk_slot *slot,
				       struct sk_syscall call, struct pt_regs *regs)
{
	enum sk_finish finish = SK_FINISH_NOTHING;
	struct sk_op *op = &slot->thread.op;
	struct sk_file f;

	if (unlikely(slot->anonymous)) {
		/* Its op would be that of whichever task ran last. */
	} else if (call.class == SK_CLASS_READ && sk_file_open(sk_arg(regs, 0), &f) &&
		   S_ISFIFO(f.mode) && sk_name_pipe(&f, &op->in)) {
		op->type = SK_OP_RECEIVE;
		finish = SK_FINISH_PIPE_READ;
	} else if (call.class == SK_CLASS_WRITE && sk_file_open(sk_arg(regs, 0), &f) &&
		   S_ISFIFO(f.mode) && sk_name_pipe(&f, &op->out)) {
		op->type = SK_OP_SEND;
		sk_pipe_send(&cpu->engine, &slot->thread, sk_now(cpu));
		finish = SK_FINISH_PIPE_WRITE;
	} else {
		finish = enter_class(cpu, slot, call.class, regs);
	}
	if (finish == SK_FINISH_NOTHING) {
		sk_count(&cpu->engine, &slot->thread, call.event);
	} else {
		slot->call.event = call.event;
		slot->call.finish = finish;
	}
}

static noinline void enter_native(struct sk_probe_cpu *cpu, struct sk_slot *slot,
				  struct sk_syscall call, struct pt_regs *regs)
{
	enter_call(cpu, slot, call, regs);
}

/* i386 has one number for all socket calls, with the arguments in memory. */
static struct sk_syscall unpack_socketcall(struct sk_syscall call, u32 args[SK_SYSCALL_ARGS])
{
	const u32 __user *packed = (const u32 __user *)(unsigned long)args[1];
	u32 which = args[0], count = which == SYS_SEND || which == SYS_RECV ? 4 : SK_SYSCALL_ARGS, i;

	if (which >= SK_SUBCALLS)
		return call;
	which = array_index_nospec(which, SK_SUBCALLS);
	if (!sk_socket_calls[which].event)
		return call;
	for (i = 0; i < SK_SYSCALL_ARGS; i++)
		if (i >= count || copy_from_user_nofault(&args[i], packed + i, sizeof(*args)))
			args[i] = i ? 0 : -1;
	return sk_socket_calls[which];
}

/* ... and one for System V: ipc(call, id, second, third, pointer). */
static struct sk_syscall unpack_ipc(struct sk_syscall call, u32 args[SK_SYSCALL_ARGS])
{
	u32 which = args[0] & 0xffff, pointer = args[4];

	if (which >= SK_SUBCALLS)
		return call;
	which = array_index_nospec(which, SK_SUBCALLS);
	if (!sk_ipc_calls[which].event)
		return call;
	/* The first version of msgrcv points to its buffer's pointer. */
	if (which == MSGRCV && !(args[0] >> 16) &&
	    copy_from_user_nofault(&pointer, (const void __user *)(unsigned long)args[4],
				   sizeof(pointer)))
		pointer = 0;
	args[0] = args[1];
	args[1] = pointer;
	args[4] = args[3];
	return sk_ipc_calls[which];
}

static __always_inline unsigned long call_index(long id)
{
	unsigned long number = (u32)id & ~SK_X32_BIT;

	return min_t(unsigned long, number, SK_SYSCALL_NUMBERS);
}

/* Lay a 32-bit call out in @native. Only the current task's memory can be @unpacked. */
static struct sk_syscall widen(long id, const struct pt_regs *regs, struct pt_regs *native,
			       bool unpack)
{
	struct sk_syscall call =
		sk_compat_calls[array_index_nospec(call_index(id), SK_SYSCALL_NUMBERS + 1)];
	u32 args[SK_SYSCALL_ARGS];
	int i;

	sk_compat_args(regs, args);
	if (unpack && call.class == SK_CLASS_SOCKETCALL)
		call = unpack_socketcall(call, args);
	else if (unpack && call.class == SK_CLASS_IPC)
		call = unpack_ipc(call, args);
	for (i = 0; i < SK_SYSCALL_ARGS; i++)
		*sk_arg_register(native, i) = args[i];
	return call;
}

static __always_inline struct sk_syscall native_call(long id)
{
	return sk_native_calls[array_index_nospec(call_index(id), SK_SYSCALL_NUMBERS + 1)];
}

static noinline void enter_compat(struct sk_probe_cpu *cpu, struct sk_slot *slot,
				  struct pt_regs *regs, long id)
{
	struct pt_regs native;
	struct sk_syscall call = widen(id, regs, &native, true);

	slot->call.compat = true;
	if (call.class == SK_CLASS_PLAIN)
		sk_count(&cpu->engine, &slot->thread, call.event);
	else
		enter_native(cpu, slot, call, &native);
}

void sk_on_sys_enter(void *data, struct pt_regs *regs, long id)
{
	struct sk_probe_cpu *cpu = sk_probe_begin(data);
	struct sk_slot *slot = cpu->running;
	struct sk_syscall call = native_call(id);

	cpu->engine.counters[SK_EVENTS]++;
	slot->thread.op.type = SK_OP_NONE;
	slot->call.event = 0;
	slot->call.compat = false;
	if (unlikely(sk_in_compat_call(current)))
		enter_compat(cpu, slot, regs, id);
	else if (call.class == SK_CLASS_PLAIN)
		sk_count(&cpu->engine, &slot->thread, call.event);
	else
		enter_call(cpu, slot, call, regs);
	sk_probe_end(cpu);
}

static noinline void exit_adopted(struct sk_probe_cpu *cpu, struct sk_slot *slot,
				  struct pt_regs *regs, long ret)
{
	long id = syscall_get_nr(current, regs);
	struct sk_syscall call = native_call(id);
	struct pt_regs native;

	if (slot->call.compat) {
		call = widen(id, regs, &native, true);
		regs = &native;
		slot->call.event = call.event;
	}
	sk_transfer_adopted(cpu, slot, call.class, regs, ret);
}

static __always_inline void exit_call(struct sk_probe_cpu *cpu, struct sk_slot *slot,
				      struct pt_regs *regs, long ret)
{
	struct sk_thread *t = &slot->thread;
	u8 finish = slot->call.finish;

	if (finish == SK_FINISH_PIPE_READ) {
		if (likely(ret > 0))
			sk_pipe_receive(&cpu->engine, t, ret, sk_now(cpu));
	} else if (finish == SK_FINISH_PIPE_WRITE) {
		sk_pipe_sent(&cpu->engine, t, max(ret, 0L));
	} else if (finish == SK_FINISH_WAIT) {
		if (t->gift.tid || (t->op.flags & SK_OPF_BUSY))
			sk_wait_end(&cpu->engine, t, sk_now(cpu));
	} else if (unlikely(finish == SK_FINISH_ADOPTED)) {
		exit_adopted(cpu, slot, regs, ret);
	} else if (finish != SK_FINISH_COUNT) {
		sk_transfer_exit(cpu, slot, ret);
	}
	t->op.type = SK_OP_NONE;
	sk_count(&cpu->engine, t, slot->call.event);
	slot->call.event = 0;
}

static noinline void exit_pending(void *data, struct pt_regs *regs, long ret)
{
	struct sk_probe_cpu *cpu = sk_probe_begin(data);

	if (likely(cpu->running->call.event))
		exit_call(cpu, cpu->running, regs, ret);
	sk_probe_end(cpu);
}

void sk_on_sys_exit(void *data, struct pt_regs *regs, long ret)
{
	struct sk_probe_cpu __percpu *cpus = sk_all_cpus(data);

	/* Whichever CPU this is read on, it is the current task's slot. */
	if (READ_ONCE(this_cpu_read(cpus->running)->call.event))
		exit_pending(data, regs, ret);
}

/* The task may be in a call whose entry we did not see. It may also be exiting. */
void sk_syscall_adopt(struct sk_probe_cpu *cpu, struct sk_slot *slot, struct task_struct *task)
{
	enum sk_finish finish = SK_FINISH_ADOPTED;
	struct pt_regs regs;
	struct sk_syscall call;
	long id;

	if ((task->flags & PF_IO_WORKER) || !READ_ONCE(task->stack) ||
	    copy_from_kernel_nofault(&regs, task_pt_regs(task), sizeof(regs)))
		return;
	id = syscall_get_nr(task, &regs);
	slot->call.compat = sk_in_compat_call(task);
	call = slot->call.compat ? widen(id, &regs, &regs, false) : native_call(id);
	if (call.class >= SK_CLASS_FUTEX && call.class < SK_CLASS_FUTEX_WAKE)
		finish = enter_class(cpu, slot, call.class, &regs);
	else if (call.class == SK_CLASS_SOCKETCALL || call.class == SK_CLASS_IPC ||
		 (call.class != SK_CLASS_PLAIN && call.class < SK_CLASS_CONNECT))
		slot->thread.op.type = SK_OP_TRANSFER;
	else
		return;
	if (finish != SK_FINISH_NOTHING) {
		slot->call.event = call.event;
		slot->call.finish = finish;
	}
}
