// SPDX-License-Identifier: GPL-2.0
/*
 * The syscall probes. Most syscalls are counted at entry and need nothing else, not
 * even a timestamp. The rest go to the decoder of their class; see syscalls.h.
 */
#include <linux/ipc.h>
#include <linux/net.h>
#include <linux/sched/task_stack.h>

#include "engine/wakeup.h"
#include "meter.h"
#include "syscalls.h"

static __always_inline enum ske_finish enter_class(struct ske_probe_cpu *cpu, struct ske_slot *slot,
						   enum ske_class class, struct pt_regs *regs)
{
	switch (class) {
	case SKE_CLASS_SPLICE:
	case SKE_CLASS_VMSPLICE:
	case SKE_CLASS_TEE:
	case SKE_CLASS_CONNECT:
	case SKE_CLASS_CLOSE:
		return ske_descriptor_enter(cpu, slot, class, regs);
	case SKE_CLASS_MSGRCV:
		return ske_msgrcv_enter(slot, regs);
	case SKE_CLASS_MSGSND:
		return ske_msgsnd_enter(cpu, slot, regs);
	case SKE_CLASS_FUTEX:
		return ske_futex_enter(cpu, slot, regs);
	case SKE_CLASS_FUTEX_WAITV:
	case SKE_CLASS_FUTEX_WAIT:
	case SKE_CLASS_FUTEX_WAKE:
	case SKE_CLASS_FUTEX_REQUEUE:
		return ske_futex2_enter(cpu, slot, class, regs);
	case SKE_CLASS_SEMOP:
		return ske_semop_enter(cpu, slot, regs);
	case SKE_CLASS_AFFINITY:
		slot->syscall.fd = ske_arg(regs, 0);
		return SKE_FINISH_AFFINITY;
	case SKE_CLASS_IO_SUBMIT:
		slot->submits_io = true;
		return SKE_FINISH_NOTHING;
	case SKE_CLASS_IO_URING:
		slot->submits_io |= (u32)ske_arg(regs, 1) != 0;
		if (ske_probes_note_io_uring())
			ske_event_poll(&slot->thread);
		else
			cpu->engine.counters[SKE_UNATTRIBUTED]++;
		return SKE_FINISH_NOTHING;
	default:
		return ske_event_sys_enter(&slot->thread, class, ske_arg(regs, 0),
					   ske_arg(regs, 1));
	}
}

noinline void ske_count_and_end_slowly(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				       unsigned int event)
{
	ske_count_slow(&cpu->engine, &slot->thread, event);
	ske_probe_end(cpu);
}

static __always_inline void entered(struct ske_probe_cpu *cpu, struct ske_slot *slot, u16 event,
				    enum ske_finish finish)
{
	if (finish == SKE_FINISH_NOTHING) {
		ske_count_and_end(cpu, slot, event);
		return;
	}
	slot->syscall.event = event;
	slot->syscall.finish = finish;
	ske_probe_end(cpu);
}

static noinline void enter_any(SKE_ENTER_ARGS)
{
	entered(cpu, slot, syscall, enter_class(cpu, slot, ske_class_of(syscall), regs));
}

static noinline void enter_futex(SKE_ENTER_ARGS)
{
	entered(cpu, slot, syscall, ske_futex_enter(cpu, slot, regs));
}

static noinline void enter_close(SKE_ENTER_ARGS)
{
	struct ske_file f ske_unzeroed;

	slot->thread.op.type = SKE_OP_CLOSE;
	if (ske_file_lookup(ske_arg(regs, 0), &f) && S_ISSOCK(f.mode))
		enter_any(cpu, regs, syscall, slot);
	else
		ske_count_and_end(cpu, slot, (u16)syscall);
}

static __always_inline bool is_up_to(u32 syscall, enum ske_class class)
{
	return syscall <= ske_syscall_word((struct ske_syscall){ .class = class, .event = U16_MAX });
}

static __always_inline void enter_syscall(SKE_ENTER_ARGS)
{
	if (is_up_to(syscall, SKE_CLASS_PLAIN)) {
		ske_count_and_end(cpu, slot, syscall);
	} else if (unlikely(slot->anonymous)) {
		/* Do not decode for the shared slot, whose op would mix several tasks. */
		ske_count_and_end_slowly(cpu, slot, (u16)syscall);
	} else if (is_up_to(syscall, SKE_CLASS_RECVMMSG)) {
		ske_receive_enter(cpu, regs, syscall, slot);
	} else if (is_up_to(syscall, SKE_CLASS_SENDMMSG)) {
		ske_send_enter(cpu, regs, syscall, slot);
	} else if (ske_class_of(syscall) == SKE_CLASS_FUTEX) {
		enter_futex(cpu, regs, syscall, slot);
	} else if (ske_class_of(syscall) == SKE_CLASS_POLL) {
		ske_event_poll(&slot->thread);
		ske_count_and_end(cpu, slot, (u16)syscall);
	} else if (ske_class_of(syscall) == SKE_CLASS_CLOSE) {
		enter_close(cpu, regs, syscall, slot);
	} else {
		enter_any(cpu, regs, syscall, slot);
	}
}

/* i386 multiplexes the socket syscalls through one number, with the arguments in memory. */
static struct ske_syscall unpack_socketcall(struct ske_syscall syscall, u32 args[SKE_SYSCALL_ARGS])
{
	const u32 __user *packed = (const u32 __user *)(unsigned long)args[1];
	u32 which = args[0], used = which == SYS_SEND || which == SYS_RECV ? 4 : SKE_SYSCALL_ARGS,
	    i;

	if (which >= SKE_SUBCALLS)
		return syscall;
	which = array_index_nospec(which, SKE_SUBCALLS);
	if (!ske_socket_subcalls[which].event)
		return syscall;
	for (i = 0; i < SKE_SYSCALL_ARGS; i++)
		if (i >= used || copy_from_user_nofault(&args[i], packed + i, sizeof(*args)))
			args[i] = i ? 0 : -1;
	return ske_socket_subcalls[which];
}

/* i386 also multiplexes System V IPC: ipc(operation, id, second, third, pointer). */
static struct ske_syscall unpack_ipc(struct ske_syscall syscall, u32 args[SKE_SYSCALL_ARGS])
{
	u32 which = args[0] & 0xffff, pointer = args[4];

	if (which >= SKE_SUBCALLS)
		return syscall;
	which = array_index_nospec(which, SKE_SUBCALLS);
	if (!ske_ipc_subcalls[which].event)
		return syscall;
	/* Version 0 of msgrcv passes a pointer to the buffer's pointer. */
	if (which == MSGRCV && !(args[0] >> 16) &&
	    copy_from_user_nofault(&pointer, (const void __user *)(unsigned long)args[4],
				   sizeof(pointer)))
		pointer = 0;
	args[0] = args[1];
	args[1] = pointer;
	args[4] = args[3];
	return ske_ipc_subcalls[which];
}

static __always_inline struct ske_syscall look_up(const struct ske_syscall *table, long id)
{
	u32 number = id % (unsigned long)SKE_SYSCALL_NUMBERS;

	/* The index is masked, not checked, so speculation cannot take it out of bounds. */
	if (unlikely((u32)id & ~(SKE_X32_BIT | (SKE_SYSCALL_NUMBERS - 1))))
		return (struct ske_syscall){ .event = SKE_EVENT_UNKNOWN_SYSCALL };
	return table[number];
}

/* Lay out a 32-bit syscall's arguments in @native. @unpack reads user memory, so needs current. */
static struct ske_syscall widen(long id, const struct pt_regs *regs, struct pt_regs *native,
				bool unpack)
{
	struct ske_syscall syscall = look_up(ske_compat_syscalls, id);
	u32 args[SKE_SYSCALL_ARGS];
	int i;

	ske_compat_args(regs, args);
	*native = *regs;
	if (unpack && syscall.class == SKE_CLASS_SOCKETCALL)
		syscall = unpack_socketcall(syscall, args);
	else if (unpack && syscall.class == SKE_CLASS_IPC)
		syscall = unpack_ipc(syscall, args);
	for (i = 0; i < SKE_SYSCALL_ARGS; i++)
		*ske_arg_register(native, i) = args[i];
	return syscall;
}

static __always_inline void begin_syscall(struct ske_probe_cpu *cpu, struct ske_slot *slot)
{
	cpu->engine.counters[SKE_EVENTS]++;
	slot->thread.op.type = SKE_OP_NONE;
	slot->syscall.event = 0;
	slot->syscall.finish = 0;
	slot->syscall.compat = false;
	slot->syscall.user_form = SKE_USER_NONE;
}

/* A 32-bit syscall, or one whose number is outside the table. */
static noinline void enter_foreign(struct ske_probe_cpu *cpu, struct pt_regs *regs, long id)
{
	struct ske_syscall syscall = look_up(ske_native_syscalls, id);
	struct ske_slot *slot = cpu->running;
	struct pt_regs native;

	begin_syscall(cpu, slot);
	if (ske_in_compat_syscall(current)) {
		syscall = widen(id, regs, &native, true);
		regs = &native;
		slot->syscall.compat = true;
	}
	enter_syscall(cpu, regs, ske_syscall_word(syscall), slot);
}

static noinline void enter_timed(struct ske_probe_cpu *cpu, struct pt_regs *regs, long id)
{
	ske_probe_end(cpu);
	ske_timed_sys_enter(ske_probe_data(), regs, id);
}

void ske_on_sys_enter(void *data, struct pt_regs *regs, long id)
{
	struct ske_probe_cpu *cpu = ske_probe_begin(data);
	struct ske_slot *slot;
	u32 syscall;

	if (ske_meter_is_due(cpu)) {
		enter_timed(cpu, regs, id);
		return;
	}
	if (unlikely((u32)id >= SKE_SYSCALL_NUMBERS || ske_in_compat_syscall(current))) {
		enter_foreign(cpu, regs, id);
		return;
	}
	slot = cpu->running;
	begin_syscall(cpu, slot);
	/* So that the compiler keeps the mask, which holds under speculation too. */
	OPTIMIZER_HIDE_VAR(id);
	syscall = ske_syscall_word(ske_native_syscalls[id & (SKE_SYSCALL_NUMBERS - 1)]);
	OPTIMIZER_HIDE_VAR(syscall);
	enter_syscall(cpu, regs, syscall, slot);
}

static bool is_transfer(struct ske_syscall syscall)
{
	return syscall.class != SKE_CLASS_PLAIN && syscall.class < SKE_CLASS_CONNECT;
}

/* Decode a returning receive whose entry was missed. */
static struct ske_syscall redo_entry(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				     struct pt_regs *regs, long ret)
{
	long id = syscall_get_nr(current, regs);
	struct ske_syscall syscall = look_up(ske_native_syscalls, id);
	struct pt_regs native;

	slot->syscall.compat = ske_in_compat_syscall(current);
	if (slot->syscall.compat) {
		syscall = widen(id, regs, &native, true);
		regs = &native;
	}
	if (syscall.class != SKE_CLASS_PLAIN && syscall.class <= SKE_CLASS_RECVMMSG)
		ske_receive_adopted(cpu, slot, syscall.class, regs, ret);
	else if (syscall.class == SKE_CLASS_MSGRCV &&
		 ske_msgrcv_enter(slot, regs) == SKE_FINISH_MSGRCV)
		ske_msgrcv_exit(cpu, slot, ret);
	return syscall;
}

/*
 * sys_enter is attached last, and a thread can make many syscalls before that. So
 * decode every return until an entry is seen. Otherwise a read could be missed although
 * its write was seen.
 */
static void watch_returns(struct ske_slot *slot)
{
	slot->syscall.event = SKE_SYSCALL_UNSEEN;
	slot->syscall.finish = SKE_FINISH_ADOPTED;
}

static __always_inline void end_wait(struct ske_probe_cpu *cpu, struct ske_thread *t)
{
	if (ske_wait_has_outcome(t))
		ske_wait_end(&cpu->engine, t, ske_now(cpu));
}

static noinline void exit_adopted(struct ske_probe_cpu *cpu, struct pt_regs *regs, long ret,
				  struct ske_slot *slot)
{
	struct ske_thread *t = &slot->thread;
	bool waited = ske_op_takes_handoff(&t->op);
	struct ske_syscall syscall;

	if (waited)
		end_wait(cpu, t);
	syscall = redo_entry(cpu, slot, regs, ret);
	if (syscall.class == SKE_CLASS_ACCEPT) {
		slot->syscall.finish = SKE_FINISH_ACCEPT;
		ske_descriptor_exit(cpu, slot, ret);
	}
	t->op.type = SKE_OP_NONE;
	watch_returns(slot);
	/* Other syscalls are counted at entry, which was missed. */
	if (waited || is_transfer(syscall) || syscall.class == SKE_CLASS_ACCEPT)
		ske_count_and_end(cpu, slot, syscall.event);
	else
		ske_probe_end(cpu);
}

static noinline void exit_wait(struct ske_probe_cpu *cpu, struct ske_slot *slot)
{
	end_wait(cpu, &slot->thread);
	ske_syscall_done(cpu, slot);
}

static noinline void exit_any(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	if (slot->syscall.finish == SKE_FINISH_MSGRCV)
		ske_msgrcv_exit(cpu, slot, ret);
	else if (slot->syscall.finish == SKE_FINISH_SEMOP)
		ske_semop_exit(cpu, slot, ret);
	else if (slot->syscall.finish != SKE_FINISH_AFFINITY)
		ske_descriptor_exit(cpu, slot, ret);
	else if (!ret)
		ske_affinity_set(slot, slot->syscall.fd);
	ske_syscall_done(cpu, slot);
}

static noinline void exit_timed(struct ske_probe_cpu *cpu, struct pt_regs *regs, long ret)
{
	ske_probe_end(cpu);
	ske_timed_sys_exit(ske_probe_data(), regs, ret);
}

static noinline void exit_followed(void *data, struct pt_regs *regs, long ret,
				   struct ske_slot *slot)
{
	struct ske_probe_cpu *cpu = ske_probe_begin(data);
	u8 finish;

	if (SKE_PROBES_ARE_PREEMPTIBLE)
		slot = cpu->running;
	finish = slot->syscall.finish;
	if (SKE_PROBES_ARE_PREEMPTIBLE && !slot->syscall.event)
		ske_probe_end(cpu);
	else if (ske_meter_is_due(cpu))
		exit_timed(cpu, regs, ret);
	else if (finish == SKE_FINISH_RECEIVE_BYTES)
		ske_receive_exit(cpu, slot, ret);
	else if (finish == SKE_FINISH_SEND_BYTES)
		ske_send_exit(cpu, slot, ret);
	else if (finish == SKE_FINISH_COUNT)
		ske_syscall_done(cpu, slot);
	else if (finish == SKE_FINISH_WAIT)
		exit_wait(cpu, slot);
	else if (finish == SKE_FINISH_ADOPTED)
		exit_adopted(cpu, regs, ret, slot);
	else
		exit_any(cpu, slot, ret);
}

void ske_on_sys_exit(void *data, struct pt_regs *regs, long ret)
{
	struct ske_slot *slot = ske_running_slot(data);

	/* If the slot is another task's by now, this task was evicted and has no work left. */
	if (data_race(slot->syscall.event))
		exit_followed(data, regs, ret, slot);
}

/* Decode the syscall that @task may be in, whose entry was missed. The task may be exiting. */
void ske_syscall_adopt(struct ske_probe_cpu *cpu, struct ske_slot *slot, struct task_struct *task)
{
	struct pt_regs regs;
	struct ske_syscall syscall;
	long id;

	if ((task->flags & PF_IO_WORKER) || !READ_ONCE(task->stack) ||
	    copy_from_kernel_nofault(&regs, task_pt_regs(task), sizeof(regs)))
		return;
	id = syscall_get_nr(task, &regs);
	slot->syscall.compat = ske_in_compat_syscall(task);
	syscall = slot->syscall.compat ? widen(id, &regs, &regs, false) :
					 look_up(ske_native_syscalls, id);
	if (syscall.class >= SKE_CLASS_FUTEX && syscall.class < SKE_CLASS_FUTEX_WAKE)
		enter_class(cpu, slot, syscall.class, &regs);
	else if (is_transfer(syscall) || syscall.class == SKE_CLASS_SOCKETCALL ||
		 syscall.class == SKE_CLASS_IPC)
		slot->thread.op.type = SKE_OP_TRANSFER;
	/* The return may be missed too, and later wake-ups would be credited to this syscall. */
	if (slot->thread.op.type == SKE_OP_FUTEX_WAKE)
		slot->thread.op.type = SKE_OP_NONE;
	watch_returns(slot);
}
