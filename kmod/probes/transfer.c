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

/* Keeps the argument that will have the sender's address. Returns false for a peek. */
ske_hot bool ske_receive_consumes(struct ske_slot *slot, enum ske_class class, struct pt_regs *regs)
{
	if (class == SKE_CLASS_READ)
		return true;
	if (class == SKE_CLASS_RECVFROM)
		ske_syscall_keep(&slot->syscall, SKE_USER_ADDRESS, ske_arg(regs, 4));
	else
		ske_syscall_keep(&slot->syscall,
				 class == SKE_CLASS_RECVMSG ? SKE_USER_MSGHDR : SKE_USER_MMSGHDR,
				 ske_arg(regs, 1));
	return !((class == SKE_CLASS_RECVMSG ? ske_arg(regs, 2) : ske_arg(regs, 3)) &
		 SKE_NOT_CONSUMING);
}

/* A receive from op.in begins. */
ske_hot void ske_receive_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot)
{
	struct ske_thread *t = &slot->thread;

	t->op.type = SKE_OP_RECEIVE;
	if (!(t->op.in.flags & SKE_REF_CONNECTION))
		return;
	ske_goroutine_check(slot);
	if (ske_remote_needs_arrival(cpu, &t->op.in))
		ske_remote_reading(cpu, t);
}

static __always_inline void send_on_connection(struct ske_probe_cpu *cpu, struct ske_slot *slot)
{
	struct ske_thread *t = &slot->thread;
	u64 now;

	ske_goroutine_check(slot);
	now = ske_now(cpu);
	ske_connection_send(&cpu->engine, t, now);
	if (!ske_remote_is_wanted(cpu, &t->op.out))
		return;
	ske_remote_sending(t, now);
	slot->syscall.finish = SKE_FINISH_SEND;
}

/* A send to op.out begins, whose type the caller has set. */
ske_hot void ske_send_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot)
{
	struct ske_thread *t = &slot->thread;

	t->op.flags = 0;
	if (t->op.out.flags & SKE_REF_CONNECTION)
		send_on_connection(cpu, slot);
	else
		ske_pipe_send(&cpu->engine, t, ske_now(cpu));
}

static __always_inline void await_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				       enum ske_finish finish)
{
	if (finish == SKE_FINISH_NOTHING) {
		ske_syscall_done(cpu, slot);
		return;
	}
	slot->syscall.finish = finish;
	ske_probe_end(cpu);
}

static noinline void enter_unidentified(struct ske_probe_cpu *cpu, struct ske_slot *slot,
					enum ske_identified identified)
{
	cpu->engine.counters[SKE_UNATTRIBUTED] += identified == SKE_UNSUPPORTED;
	await_exit(cpu, slot,
		   identified == SKE_UNBOUND ? SKE_FINISH_SEND_UNBOUND : SKE_FINISH_NOTHING);
}

/* An eventfd, a device or a peek. */
static noinline void receive_rarely(struct ske_probe_cpu *cpu, struct ske_slot *slot, bool consumes)
{
	enum ske_finish finish = ske_input_begin(cpu, slot, slot->syscall.fd);

	await_exit(cpu, slot, consumes || finish == SKE_FINISH_NOTHING ? finish : SKE_FINISH_COUNT);
}

static noinline void receive_from_socket(struct ske_probe_cpu *cpu, struct file __rcu **entry,
					 struct file *file, struct ske_slot *slot)
{
	enum ske_identified identified = ske_socket_identify(slot, SKE_RECEIVING, entry, file);

	if (unlikely(identified != SKE_IDENTIFIED)) {
		enter_unidentified(cpu, slot, identified);
		return;
	}
	slot->syscall.finish = SKE_FINISH_RECEIVE_BYTES;
	if (!moves_bytes(&slot->syscall, &slot->thread.op.in))
		slot->syscall.finish = SKE_FINISH_RECEIVE;
	ske_receive_begin(cpu, slot);
	ske_probe_end(cpu);
}

noinline void ske_receive_enter(SKE_ENTER_ARGS)
{
	unsigned int fd = ske_arg(regs, 0);
	struct ske_file f ske_unzeroed;

	slot->syscall.event = syscall;
	slot->syscall.fd = fd;
	if (unlikely(!ske_receive_consumes(slot, ske_class_of(syscall), regs))) {
		receive_rarely(cpu, slot, false);
	} else if (unlikely(!ske_file_lookup(fd, &f))) {
		ske_syscall_done(cpu, slot);
	} else if (S_ISFIFO(f.mode) && ske_pipe_identify(&f, &slot->thread.op.in)) {
		slot->thread.op.type = SKE_OP_RECEIVE;
		await_exit(cpu, slot, SKE_FINISH_RECEIVE_BYTES);
	} else if (S_ISSOCK(f.mode)) {
		receive_from_socket(cpu, f.entry, f.file, slot);
	} else if (ske_file_is_stored(&f)) {
		ske_syscall_done(cpu, slot);
	} else {
		receive_rarely(cpu, slot, true);
	}
}

static noinline void send_to_pipe(struct ske_probe_cpu *cpu, struct ske_slot *slot)
{
	u64 now = ske_now(cpu);

	slot->thread.op.type = SKE_OP_SEND;
	ske_pipe_send(&cpu->engine, &slot->thread, now);
	await_exit(cpu, slot, SKE_FINISH_SEND_BYTES);
}

static noinline void send_rarely(struct ske_probe_cpu *cpu, struct ske_slot *slot)
{
	await_exit(cpu, slot, ske_output_begin(cpu, slot, slot->syscall.fd));
}

static noinline void send_to_socket(struct ske_probe_cpu *cpu, struct file __rcu **entry,
				    struct file *file, struct ske_slot *slot)
{
	enum ske_identified identified = ske_socket_identify(slot, SKE_SENDING, entry, file);
	struct ske_thread *t = &slot->thread;

	if (unlikely(identified != SKE_IDENTIFIED)) {
		enter_unidentified(cpu, slot, identified);
		return;
	}
	t->op.type = SKE_OP_SEND;
	slot->syscall.finish = SKE_FINISH_SEND_BYTES;
	if (!moves_bytes(&slot->syscall, &t->op.out))
		slot->syscall.finish = SKE_FINISH_SEND;
	ske_send_begin(cpu, slot);
	ske_probe_end(cpu);
}

noinline void ske_send_enter(SKE_ENTER_ARGS)
{
	enum ske_class class = ske_class_of(syscall);
	unsigned int fd = ske_arg(regs, 0);
	struct ske_file f ske_unzeroed;

	slot->syscall.event = syscall;
	slot->syscall.fd = fd;
	if (class == SKE_CLASS_SENDTO) {
		ske_syscall_keep(&slot->syscall, SKE_USER_ADDRESS, ske_arg(regs, 4));
		slot->syscall.count = ske_arg(regs, 5);
	} else if (class > SKE_CLASS_SENDTO) {
		ske_syscall_keep(&slot->syscall,
				 class == SKE_CLASS_SENDMSG ? SKE_USER_MSGHDR : SKE_USER_MMSGHDR,
				 ske_arg(regs, 1));
	}
	if (unlikely(!ske_file_lookup(fd, &f))) {
		ske_syscall_done(cpu, slot);
	} else if (S_ISFIFO(f.mode) && ske_pipe_identify(&f, &slot->thread.op.out)) {
		if (class == SKE_CLASS_WRITE)
			slot->thread.op.out.position = min_t(u64, ske_arg(regs, 2), S32_MAX);
		send_to_pipe(cpu, slot);
	} else if (S_ISSOCK(f.mode)) {
		send_to_socket(cpu, f.entry, f.file, slot);
	} else if (ske_file_is_stored(&f)) {
		ske_syscall_done(cpu, slot);
	} else {
		send_rarely(cpu, slot);
	}
}

/* A datagram's sender is known only once the syscall has returned. */
static bool identify_datagram(struct ske_slot *slot)
{
	return slot->thread.op.in.kind != SKETCH_KIND_UDP ||
	       ske_fd_identify(slot, SKE_RECEIVED, slot->syscall.fd) == SKE_IDENTIFIED;
}

static __always_inline void read_connection(struct ske_probe_cpu *cpu, struct ske_thread *t,
					    u32 length)
{
	u64 now = ske_now(cpu);

	if (unlikely(!length))
		ske_connection_close(&cpu->engine, t, false, now);
	else if (ske_remote_is_wanted(cpu, &t->op.in))
		ske_remote_read(cpu, t, length, now);
	else
		ske_connection_receive(&cpu->engine, t, length, now);
}

/* The receive from op.in has returned @ret. */
noinline void ske_receive_end(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;
	u32 length;

	if (ret < 0 || !identify_datagram(slot))
		return;
	length = units(&slot->syscall, &t->op.in, ret);
	if (t->op.in.flags & SKE_REF_CONNECTION)
		read_connection(cpu, t, length);
	else if (length)
		ske_pipe_receive(&cpu->engine, t, length, ske_now(cpu));
}

static noinline void exit_connection(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	read_connection(cpu, &slot->thread, ret);
	ske_syscall_done(cpu, slot);
}

static noinline void exit_pipe(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	ske_pipe_receive(&cpu->engine, &slot->thread, ret, ske_now(cpu));
	ske_syscall_done(cpu, slot);
}

/* For SKE_FINISH_RECEIVE_BYTES. */
ske_hot void ske_receive_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	bool is_connection = slot->thread.op.in.flags & SKE_REF_CONNECTION;

	if (is_connection && ret >= 0)
		exit_connection(cpu, slot, ret);
	else if (likely(ret > 0))
		exit_pipe(cpu, slot, ret);
	else
		ske_syscall_done(cpu, slot);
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

static noinline void exit_send_slowly(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	ske_send_end(cpu, slot, ret);
	ske_syscall_done(cpu, slot);
}

/* For SKE_FINISH_SEND_BYTES. Most such sends end with no function call. */
noinline void ske_send_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;
	bool has_ended;
	u64 now;

	if (unlikely(ret <= 0))
		has_ended = false;
	else if (!(t->op.out.flags & SKE_REF_CONNECTION))
		has_ended = ske_pipe_try_sent(t, ret);
	else
		has_ended = t->op.object && ske_clock_try_read(&cpu->clock, &now) &&
			    ske_connection_try_sent(t, ret, now);
	if (likely(has_ended))
		ske_syscall_done(cpu, slot);
	else
		exit_send_slowly(cpu, slot, ret);
}

/* How far a syscall that returned @ret has moved the position of @ref. */
u32 ske_transfer_units(const struct ske_slot *slot, const struct ske_ref *ref, long ret)
{
	return units(&slot->syscall, ref, ret);
}
