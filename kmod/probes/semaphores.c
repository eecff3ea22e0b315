// SPDX-License-Identifier: GPL-2.0
/*
 * System V semaphores. Both sides enter the kernel whether or not one sleeps, so each
 * "up" is a message. Only the first operation of a syscall is followed.
 */
#include <linux/nsproxy.h>
#include <linux/sem.h>

#include "engine/transfer.h"
#include "engine/wakeup.h"
#include "syscalls.h"

/* A semaphore is a lock if the thread that took it gives it back, or uses SEM_UNDO. */
enum ske_finish ske_semop_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				struct pt_regs *regs)
{
	u64 label = (u32)ske_arg(regs, 0) | SKETCH_SYSV_SEM;
	struct ske_thread *t = &slot->thread;
	struct sembuf first;

	if (copy_from_user_nofault(&first, (const void __user *)ske_arg(regs, 1), sizeof(first)))
		return SKE_FINISH_NOTHING;
	t->op.type = SKE_OP_SEM;
	t->op.flags = first.sem_flg & SEM_UNDO ? SKE_OPF_LOCK : 0;
	t->op.in = (struct ske_ref) {
		.key = ske_mix(ske_mix(ske_hash64((unsigned long)current->nsproxy->ipc_ns), label),
			       first.sem_num) | 1,
		.label = label,
		.kind = SKETCH_KIND_SYSV,
		.flags = SKE_REF_DATAGRAM,
	};
	if (first.sem_op > 0 && t->last_down == t->op.in.key) {
		t->op.flags |= SKE_OPF_LOCK;
		t->last_down = 0;
	}
	if (!first.sem_op || (t->op.flags & SKE_OPF_LOCK))
		return SKE_FINISH_COUNT;
	if (first.sem_op < 0) {
		t->last_down = t->op.in.key;
		ske_wait_begin(&cpu->engine, t);
	} else {
		t->op.out = t->op.in;
		ske_pipe_send(&cpu->engine, t, ske_now(cpu));
	}
	slot->syscall.count = abs(first.sem_op);
	return SKE_FINISH_SEMOP;
}

void ske_semop_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;

	if (t->op.object)
		ske_pipe_sent(&cpu->engine, t, ret ? 0 : slot->syscall.count);
	else if (!ret)
		ske_pipe_receive(&cpu->engine, t, slot->syscall.count, ske_now(cpu));
}
