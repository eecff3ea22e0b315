// SPDX-License-Identifier: GPL-2.0
/* Decodes the syscalls on System V message queues. */
#include <linux/msg.h>
#include <linux/nsproxy.h>

#include "syscalls.h"

static void identify_queue(struct ske_slot *slot, struct ske_ref *ref, struct pt_regs *regs)
{
	ske_syscall_keep(&slot->syscall, SKE_USER_MSGBUF, ske_arg(regs, 1));
	*ref = (struct ske_ref) {
		.label = (u32)ske_arg(regs, 0),
		.kind = SKETCH_KIND_SYSV,
		.flags = SKE_REF_DATAGRAM,
	};
}

/* Messages of one type leave a queue in the order that they came, so each type is a channel. */
static bool key_by_type(const struct ske_syscall_state *syscall, struct ske_ref *ref)
{
	u32 type;

	if (copy_from_user_nofault(&type, syscall->user, sizeof(type)))
		return false;
	ref->key = ske_mix(ske_hash64((unsigned long)current->nsproxy->ipc_ns),
			   ref->label << 32 | type) | 1;
	return true;
}

enum ske_finish ske_msgsnd_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				 struct pt_regs *regs)
{
	identify_queue(slot, &slot->thread.op.out, regs);
	if (!key_by_type(&slot->syscall, &slot->thread.op.out))
		return SKE_FINISH_NOTHING;
	slot->thread.op.type = SKE_OP_SEND;
	ske_send_begin(cpu, slot);
	return SKE_FINISH_SEND;
}

enum ske_finish ske_msgrcv_enter(struct ske_slot *slot, struct pt_regs *regs)
{
	identify_queue(slot, &slot->thread.op.in, regs);
	slot->thread.op.type = SKE_OP_RECEIVE;
	return ske_arg(regs, 4) & MSG_COPY ? SKE_FINISH_COUNT : SKE_FINISH_MSGRCV;
}

/* Only now is the message's type known. */
void ske_msgrcv_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	if (ret >= 0 && key_by_type(&slot->syscall, &slot->thread.op.in))
		ske_receive_end(cpu, slot, ret);
}
