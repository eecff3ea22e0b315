// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes the syscalls that receive or send through a descriptor. Every kind of object takes the
 * same steps: identify it at entry, and tell the engine of a send at both ends of the syscall, or
 * of a receive at its exit.
 */
#include <linux/socket.h>
#include <net/compat.h>

#include "engine/transfer.h"
#include "remote.h"
#include "syscalls.h"

/* A probe reads at most this many mmsghdr entries. A longer vector is undercounted. */
#define MAX_VECTOR	64

static noinline u32 vector_bytes(const struct ske_syscall_state *syscall, long messages)
{
	size_t size = syscall->compat ? sizeof(struct compat_mmsghdr) : sizeof(struct mmsghdr);
	size_t at = syscall->compat ? offsetof(struct compat_mmsghdr, msg_len) :
				      offsetof(struct mmsghdr, msg_len);
	u32 total = 0, bytes;
	long i;

	for (i = 0; i < min_t(long, messages, MAX_VECTOR); i++)
		if (!copy_from_user_nofault(&bytes, syscall->user + i * size + at, sizeof(bytes)))
			total += bytes;
	return total;
}

/* Does the syscall return the number of bytes, and does @ref count in bytes? */
static __always_inline bool moves_bytes(const struct ske_syscall_state *syscall,
					const struct ske_ref *ref)
{
	return likely(syscall->user_form != SKE_USER_MMSGHDR && !(ref->flags & SKE_REF_DATAGRAM));
}

/* The bytes or datagrams that a syscall which returned @ret has moved through @ref. */
static __always_inline u32 units(const struct ske_syscall_state *syscall, const struct ske_ref *ref,
				 long ret)
{
	if (ret < 0)
		return 0;
	if (moves_bytes(syscall, ref))
		return ret;
	if (syscall->user_form == SKE_USER_MMSGHDR)
		return ref->flags & SKE_REF_DATAGRAM ? ret : vector_bytes(syscall, ret);
	/* An empty datagram counts, except on a Unix connection, where 0 means end of file. */
	return ret || ref->kind != SKETCH_KIND_UNIX || !(ref->flags & SKE_REF_CONNECTION);
}

/* A receive from @fd begins. Returns whether its object is followed. */
ske_hot bool ske_receive_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot, unsigned int fd)
{
	struct ske_ref *ref = &slot->thread.op.in;

	slot->syscall.fd = fd;
	if (ske_fd_identify(fd, SKE_RECEIVING, ref) != SKE_IDENTIFIED)
		return false;
	slot->thread.op.type = SKE_OP_RECEIVE;
	if (ref->flags & SKE_REF_CONNECTION) {
		ske_goroutine_check(slot);
		if (ske_remote_needs_arrival(cpu, ref))
			ske_remote_reading(cpu, &slot->thread);
	}
	return true;
}

ske_hot enum ske_finish ske_receive_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
					  enum ske_class class, struct pt_regs *regs)
{
	unsigned int flags = 0;

	if (class == SKE_CLASS_RECVFROM) {
		ske_syscall_keep(&slot->syscall, SKE_USER_ADDRESS, ske_arg(regs, 4));
		flags = ske_arg(regs, 3);
	} else if (class == SKE_CLASS_RECVMSG) {
		ske_syscall_keep(&slot->syscall, SKE_USER_MSGHDR, ske_arg(regs, 1));
		flags = ske_arg(regs, 2);
	} else if (class == SKE_CLASS_RECVMMSG) {
		ske_syscall_keep(&slot->syscall, SKE_USER_MMSGHDR, ske_arg(regs, 1));
		flags = ske_arg(regs, 3);
	}
	if (unlikely(flags & SKE_NOT_CONSUMING))
		return ske_peek_begin(cpu, slot, ske_arg(regs, 0));
	return ske_receive_begin(cpu, slot, ske_arg(regs, 0)) ? SKE_FINISH_RECEIVE :
								SKE_FINISH_NOTHING;
}

/* A datagram's sender is known only once the syscall has returned. */
static noinline bool identify_datagram(struct ske_slot *slot)
{
	struct ske_socket_use use = { .args = &slot->syscall };
	struct ske_ref *ref = &slot->thread.op.in;

	return ref->kind != SKETCH_KIND_UDP ||
	       ske_fd_identify(slot->syscall.fd, use, ref) == SKE_IDENTIFIED;
}

/* The receive from op.in has returned @ret. */
ske_hot void ske_receive_end(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;
	u32 length = ret;
	u64 now;

	if (unlikely(ret < 0))
		return;
	if (!moves_bytes(&slot->syscall, &t->op.in)) {
		if (!identify_datagram(slot))
			return;
		length = units(&slot->syscall, &t->op.in, ret);
	}
	now = ske_now(cpu);
	if (!(t->op.in.flags & SKE_REF_CONNECTION)) {
		if (likely(length))
			ske_pipe_receive(&cpu->engine, t, length, now);
	} else if (unlikely(!length)) {
		ske_connection_close(&cpu->engine, t, false, now);
	} else if (ske_remote_is_wanted(cpu, &t->op.in)) {
		ske_remote_read(cpu, t, length, now);
	} else {
		ske_connection_receive(&cpu->engine, t, length, now);
	}
}

/* A send to op.out begins, whose type the caller has set. */
ske_hot void ske_send_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot)
{
	struct ske_thread *t = &slot->thread;
	u64 now = ske_now(cpu);

	t->op.flags = 0;
	if (!(t->op.out.flags & SKE_REF_CONNECTION)) {
		ske_pipe_send(&cpu->engine, t, now);
		return;
	}
	ske_goroutine_check(slot);
	ske_connection_send(&cpu->engine, t, now);
	if (ske_remote_is_wanted(cpu, &t->op.out))
		ske_remote_sending(t, now);
}

/* Identify where a send to @fd goes. Only with SKE_FINISH_SEND does ske_send_begin() follow. */
ske_hot enum ske_finish ske_send_identify(struct ske_slot *slot, unsigned int fd)
{
	struct ske_socket_use use = { .args = &slot->syscall, .sending = true };
	enum ske_identified identified;

	slot->syscall.fd = fd;
	identified = ske_fd_identify(fd, use, &slot->thread.op.out);
	if (identified != SKE_IDENTIFIED)
		return identified == SKE_UNBOUND ? SKE_FINISH_SEND_UNBOUND : SKE_FINISH_NOTHING;
	slot->thread.op.type = SKE_OP_SEND;
	return SKE_FINISH_SEND;
}

ske_hot enum ske_finish ske_send_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				       enum ske_class class, struct pt_regs *regs)
{
	struct ske_ref *ref = &slot->thread.op.out;
	enum ske_finish finish;

	if (class == SKE_CLASS_SENDTO) {
		ske_syscall_keep(&slot->syscall, SKE_USER_ADDRESS, ske_arg(regs, 4));
		slot->syscall.count = ske_arg(regs, 5);
	} else if (class > SKE_CLASS_SENDTO) {
		ske_syscall_keep(&slot->syscall,
				 class == SKE_CLASS_SENDMSG ? SKE_USER_MSGHDR : SKE_USER_MMSGHDR,
				 ske_arg(regs, 1));
	}
	finish = ske_send_identify(slot, ske_arg(regs, 0));
	if (finish != SKE_FINISH_SEND)
		return finish;
	if (ref->kind == SKETCH_KIND_PIPE && class == SKE_CLASS_WRITE)
		ref->position = min_t(unsigned long, ske_arg(regs, 2), S32_MAX);
	ske_send_begin(cpu, slot);
	return SKE_FINISH_SEND;
}

/* As ske_send_end(), with no function calls. Returns false, having changed nothing, if it cannot. */
ske_hot bool ske_send_try_end(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;
	u64 now;

	if (unlikely(ret <= 0 || !t->op.object) || !moves_bytes(&slot->syscall, &t->op.out))
		return false;
	if (!(t->op.out.flags & SKE_REF_CONNECTION))
		return ske_pipe_try_sent(t, ret);
	return likely(!(t->op.out.flags & SKE_REF_REMOTE_IO) &&
		      ske_clock_try_read(&cpu->clock, &now)) &&
	       ske_connection_try_sent(t, ret, now);
}

/* The send to op.out has returned @ret. */
noinline void ske_send_end(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;
	u32 length = units(&slot->syscall, &t->op.out, ret);
	u64 now;

	if (!t->op.object)
		return;
	if (!(t->op.out.flags & SKE_REF_CONNECTION)) {
		ske_pipe_sent(&cpu->engine, t, length);
		return;
	}
	now = ske_now(cpu);
	if (ske_connection_sent(&cpu->engine, t, length, now) &&
	    (t->op.out.flags & SKE_REF_REMOTE_IO) && length)
		ske_remote_sent(cpu, t, length, now);
}

/* How far a syscall that returned @ret has moved the position of @ref. */
u32 ske_transfer_units(const struct ske_slot *slot, const struct ske_ref *ref, long ret)
{
	return units(&slot->syscall, ref, ret);
}
