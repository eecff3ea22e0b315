/* SPDX-License-Identifier: GPL-2.0 */
/* The syscall probes, and the decoders for each family of syscalls. */
#ifndef SKE_PROBES_SYSCALLS_H
#define SKE_PROBES_SYSCALLS_H

#include <linux/socket.h>

#include "syscall_table.h"
#include "compat/syscall.h"
#include "files.h"

/* These leave the data where it is, or read another queue. */
#define SKE_NOT_CONSUMING	(MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)

static __always_inline void ske_syscall_keep(struct ske_syscall_state *syscall,
					     enum ske_user_form form, unsigned long pointer)
{
	syscall->user_form = form;
	syscall->user = (const void __user *)pointer;
}

void ske_on_sys_enter(void *data, struct pt_regs *regs, long id);
void ske_on_sys_exit(void *data, struct pt_regs *regs, long ret);
void ske_syscall_adopt(struct ske_probe_cpu *cpu, struct ske_slot *slot, struct task_struct *task);

/*
 * A function that takes these ends the probe itself. So the probe only makes a tail call, and a
 * plain syscall saves no registers. They are in the probe's own order, and @regs are laid out as
 * for a native syscall.
 */
#define SKE_ENTER_ARGS \
	struct ske_probe_cpu *cpu, struct pt_regs *regs, u32 syscall, struct ske_slot *slot

void ske_count_and_end_slowly(struct ske_probe_cpu *cpu, struct ske_slot *slot, unsigned int event);

static __always_inline void ske_count_and_end(struct ske_probe_cpu *cpu, struct ske_slot *slot,
					      unsigned int event)
{
	if (likely(ske_count_fast(&slot->thread, event)))
		ske_probe_end(cpu);
	else
		ske_count_and_end_slowly(cpu, slot, event);
}

/* Ends the probe, and with it all work on the syscall. */
static __always_inline void ske_syscall_done(struct ske_probe_cpu *cpu, struct ske_slot *slot)
{
	unsigned int event = (u16)slot->syscall.event;

	slot->thread.op.type = SKE_OP_NONE;
	slot->syscall.event = 0;
	ske_count_and_end(cpu, slot, event);
}

/* transfer.c. These four end the probe. */
void ske_receive_enter(struct ske_probe_cpu *cpu, struct pt_regs *regs, u32 syscall,
		       struct ske_slot *slot);
void ske_send_enter(struct ske_probe_cpu *cpu, struct pt_regs *regs, u32 syscall,
		    struct ske_slot *slot);
void ske_receive_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret);
void ske_send_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret);
/* Their steps, for the rarer syscalls. */
bool ske_receive_consumes(struct ske_slot *slot, enum ske_class class, struct pt_regs *regs);
void ske_receive_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot);
void ske_receive_end(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret);
void ske_send_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot);
void ske_send_end(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret);
u32 ske_transfer_units(const struct ske_slot *slot, const struct ske_ref *ref, long ret);

/* descriptors.c */
enum ske_finish ske_input_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot, unsigned int fd);
enum ske_finish ske_output_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot, unsigned int fd);
enum ske_finish ske_descriptor_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				     enum ske_class class, struct pt_regs *regs);
void ske_descriptor_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret);
void ske_receive_adopted(struct ske_probe_cpu *cpu, struct ske_slot *slot, enum ske_class class,
			 struct pt_regs *regs, long ret);

/* messages.c */
enum ske_finish ske_msgsnd_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				 struct pt_regs *regs);
enum ske_finish ske_msgrcv_enter(struct ske_slot *slot, struct pt_regs *regs);
void ske_msgrcv_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret);

/* uring.c */
struct sock;
void ske_on_socket_sent(void *data, struct sock *sk, int result, int flags);
void ske_on_socket_received(void *data, struct sock *sk, int result, int flags);

/* futex.c */
enum ske_finish ske_futex_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				struct pt_regs *regs);
enum ske_finish ske_futex2_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				 enum ske_class class, struct pt_regs *regs);

/* semaphores.c */
enum ske_finish ske_semop_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				struct pt_regs *regs);
void ske_semop_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret);

/* meter.c. When a sample is due, a probe calls its wrapper, which calls the probe again. */
void ske_timed_sys_enter(void *data, struct pt_regs *regs, long id);
void ske_timed_sys_exit(void *data, struct pt_regs *regs, long ret);

#endif
