// SPDX-License-Identifier: GPL-2.0
/* Decodes the syscalls that move data through a descriptor or a System V queue. */
#include <linux/msg.h>
#include <linux/nsproxy.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/socket.h>
#include <net/compat.h>

#include "engine/transfer.h"
#include "remote.h"
#include "syscalls.h"

/* A probe reads at most this many mmsghdr entries. A longer vector is undercounted. */
#define MAX_VECTOR	64

static const struct ske_socket_use receiving = { .sending = false };

static __always_inline enum ske_identified
identify_fd(unsigned int fd, const struct ske_socket_use *use, struct ske_ref *ref)
{
	struct ske_file f ske_unzeroed;

	if (!ske_file_lookup(fd, &f))
		return SKE_UNIDENTIFIED;
	return S_ISSOCK(f.mode) ? ske_socket_identify(&f, use, ref) : ske_file_identify(&f, ref);
}

static __always_inline void keep_user(struct ske_slot *slot, enum ske_user_form form,
				      unsigned long pointer)
{
	slot->syscall.user_form = form;
	slot->syscall.user = (const void __user *)pointer;
}

/* Find the peer's address in the syscall's arguments. For a vector, use the first message's. */
static void find_peer(const struct ske_syscall_state *syscall, struct ske_socket_use *use)
{
	struct compat_msghdr narrow;
	struct user_msghdr wide;

	if (syscall->user_form == SKE_USER_ADDRESS) {
		use->peer = syscall->user;
	} else if (syscall->user_form == SKE_USER_NONE) {
		return;
	} else if (syscall->compat) {
		if (copy_from_user_nofault(&narrow, syscall->user,
					   offsetof(typeof(narrow), msg_iov)))
			return;
		use->peer = (const void __user *)(unsigned long)narrow.msg_name;
		use->peer_length = narrow.msg_namelen;
	} else if (!copy_from_user_nofault(&wide, syscall->user, offsetof(typeof(wide), msg_iov))) {
		use->peer = wide.msg_name;
		use->peer_length = wide.msg_namelen;
	}
}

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

/* The bytes or datagrams that a syscall which returned @ret has moved through @ref. */
static __always_inline u32 units(const struct ske_syscall_state *syscall, const struct ske_ref *ref,
				 long ret)
{
	if (ret < 0)
		return 0;
	if (unlikely(syscall->user_form == SKE_USER_MMSGHDR))
		return ref->flags & SKE_REF_DATAGRAM ? ret : vector_bytes(syscall, ret);
	/* An empty datagram counts, except on a Unix connection, where 0 means end of file. */
	if (ref->flags & SKE_REF_DATAGRAM)
		return ret || ref->kind != SKETCH_KIND_UNIX || !(ref->flags & SKE_REF_CONNECTION);
	return ret;
}

static __always_inline void check_goroutine(struct ske_slot *slot, const struct ske_ref *ref)
{
	if ((ref->flags & SKE_REF_CONNECTION) && !slot->syscall.compat)
		ske_goroutine_check(slot, current_pt_regs());
}

static __always_inline enum ske_finish
begin_receive(struct ske_probe_cpu *cpu, struct ske_slot *slot, unsigned int fd, unsigned int flags)
{
	if (identify_fd(fd, &receiving, &slot->thread.op.in) != SKE_IDENTIFIED)
		return SKE_FINISH_NOTHING;
	slot->thread.op.type = SKE_OP_RECEIVE;
	slot->syscall.fd = fd;
	check_goroutine(slot, &slot->thread.op.in);
	if (ske_remote_needs_arrival(cpu, &slot->thread.op.in))
		ske_remote_reading(cpu, &slot->thread);
	return flags & SKE_NOT_CONSUMING ? SKE_FINISH_COUNT : SKE_FINISH_RECEIVE;
}

static __always_inline void send(struct ske_probe_cpu *cpu, struct ske_thread *t)
{
	u64 now = ske_now(cpu);

	t->op.flags = 0;
	if (!(t->op.out.flags & SKE_REF_CONNECTION)) {
		ske_pipe_send(&cpu->engine, t, now);
		return;
	}
	ske_connection_send(&cpu->engine, t, now);
	if (ske_remote_is_wanted(cpu, &t->op.out))
		ske_remote_sending(t, now);
}

/*
 * If the send itself binds or connects the socket, this runs again at exit, with the
 * bytes @sent.
 */
static __always_inline enum ske_finish begin_send(struct ske_probe_cpu *cpu, struct ske_slot *slot,
						  unsigned int fd, u32 peer_length, u32 sent)
{
	struct ske_socket_use use = { .sending = true, .peer_length = peer_length };
	enum ske_identified identified;

	if (slot->syscall.user_form != SKE_USER_NONE)
		find_peer(&slot->syscall, &use);
	identified = identify_fd(fd, &use, &slot->thread.op.out);
	if (slot->thread.op.out.flags & SKE_REF_SEQUENCED)
		slot->thread.op.out.position -= sent;
	slot->syscall.fd = fd;
	if (identified != SKE_IDENTIFIED)
		return identified == SKE_UNBOUND ? SKE_FINISH_SEND_UNBOUND : SKE_FINISH_NOTHING;
	slot->thread.op.type = SKE_OP_SEND;
	check_goroutine(slot, &slot->thread.op.out);
	send(cpu, &slot->thread);
	return SKE_FINISH_SEND;
}

static enum ske_finish begin_splice(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				    unsigned int in, unsigned int out)
{
	static const struct ske_socket_use sending = { .sending = true };
	struct ske_thread *t = &slot->thread;

	if (begin_receive(cpu, slot, in, 0) == SKE_FINISH_NOTHING)
		return begin_send(cpu, slot, out, 0, 0);
	if (identify_fd(out, &sending, &t->op.out) != SKE_IDENTIFIED)
		return SKE_FINISH_RECEIVE;
	t->op.type = SKE_OP_SPLICE;
	send(cpu, t);
	return SKE_FINISH_SPLICE;
}

static bool is_writable(unsigned int fd)
{
	struct ske_file f;

	return ske_file_lookup(fd, &f) && (READ_ONCE(f.file->f_mode) & FMODE_WRITE);
}

static void identify_queue(struct ske_ref *ref, u32 id)
{
	*ref = (struct ske_ref){ .label = id, .kind = SKETCH_KIND_SYSV, .flags = SKE_REF_DATAGRAM };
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

static enum ske_finish begin_msgsnd(struct ske_probe_cpu *cpu, struct ske_slot *slot, u32 id)
{
	identify_queue(&slot->thread.op.out, id);
	if (!key_by_type(&slot->syscall, &slot->thread.op.out))
		return SKE_FINISH_NOTHING;
	slot->thread.op.type = SKE_OP_SEND;
	send(cpu, &slot->thread);
	return SKE_FINISH_SEND;
}

/* Only the last reference's close ends a connection; a forking server closes a copy. */
static __always_inline void begin_close(struct ske_probe_cpu *cpu, struct ske_thread *t,
					unsigned int fd)
{
	struct ske_file f ske_unzeroed;

	t->op.type = SKE_OP_CLOSE;
	if (ske_file_lookup(fd, &f) && S_ISSOCK(f.mode) && file_count(f.file) == 1 &&
	    ske_socket_identify(&f, &receiving, &t->op.in) == SKE_IDENTIFIED &&
	    (t->op.in.flags & SKE_REF_CONNECTION))
		ske_connection_close(&cpu->engine, t, true, ske_now(cpu));
}

enum ske_finish ske_transfer_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				   enum ske_class class, struct pt_regs *regs)
{
	unsigned int fd = ske_arg(regs, 0), flags = 0;

	slot->syscall.user_form = SKE_USER_NONE;
	if (unlikely(class == SKE_CLASS_VMSPLICE))
		class = is_writable(fd) ? SKE_CLASS_WRITE : SKE_CLASS_READ;
	switch (class) {
	case SKE_CLASS_RECVFROM:
		if (ske_arg(regs, 4))
			keep_user(slot, SKE_USER_ADDRESS, ske_arg(regs, 4));
		flags = ske_arg(regs, 3);
		break;
	case SKE_CLASS_RECVMSG:
		keep_user(slot, SKE_USER_MSGHDR, ske_arg(regs, 1));
		flags = ske_arg(regs, 2);
		break;
	case SKE_CLASS_RECVMMSG:
		keep_user(slot, SKE_USER_MMSGHDR, ske_arg(regs, 1));
		flags = ske_arg(regs, 3);
		break;
	case SKE_CLASS_SENDTO:
		if (ske_arg(regs, 4))
			keep_user(slot, SKE_USER_ADDRESS, ske_arg(regs, 4));
		break;
	case SKE_CLASS_SENDMSG:
		keep_user(slot, SKE_USER_MSGHDR, ske_arg(regs, 1));
		break;
	case SKE_CLASS_SENDMMSG:
		keep_user(slot, SKE_USER_MMSGHDR, ske_arg(regs, 1));
		break;
	case SKE_CLASS_TEE:
		fd = ske_arg(regs, 1);
		break;
	case SKE_CLASS_SPLICE:
		return begin_splice(cpu, slot, fd, ske_arg(regs, 2));
	case SKE_CLASS_MSGRCV:
		keep_user(slot, SKE_USER_MSGBUF, ske_arg(regs, 1));
		identify_queue(&slot->thread.op.in, fd);
		slot->thread.op.type = SKE_OP_RECEIVE;
		return ske_arg(regs, 4) & MSG_COPY ? SKE_FINISH_COUNT : SKE_FINISH_RECEIVE;
	case SKE_CLASS_MSGSND:
		keep_user(slot, SKE_USER_MSGBUF, ske_arg(regs, 1));
		return begin_msgsnd(cpu, slot, fd);
	case SKE_CLASS_CONNECT:
		slot->thread.op.type = SKE_OP_CONNECT;
		slot->syscall.fd = fd;
		return SKE_FINISH_CONNECT;
	case SKE_CLASS_CLOSE:
		begin_close(cpu, &slot->thread, fd);
		return SKE_FINISH_NOTHING;
	default:
		break;
	}
	if (class <= SKE_CLASS_RECVMMSG)
		return begin_receive(cpu, slot, fd, flags);
	return begin_send(cpu, slot, fd, ske_arg(regs, 5), 0);
}

/* Some objects can only be identified from what the syscall has returned. */
static noinline bool identify_received(struct ske_slot *slot)
{
	struct ske_ref *ref = &slot->thread.op.in;
	struct ske_socket_use use = {};

	if (ref->kind == SKETCH_KIND_SYSV)
		return key_by_type(&slot->syscall, ref);
	if (ref->kind != SKETCH_KIND_UDP)
		return true;
	find_peer(&slot->syscall, &use);
	return identify_fd(slot->syscall.fd, &use, ref) == SKE_IDENTIFIED;
}

static __always_inline void end_receive(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;
	u32 length;

	if (ret < 0 || (unlikely(t->op.in.flags & SKE_REF_DATAGRAM) && !identify_received(slot)))
		return;
	length = units(&slot->syscall, &t->op.in, ret);
	if (!(t->op.in.flags & SKE_REF_CONNECTION)) {
		if (length)
			ske_pipe_receive(&cpu->engine, t, length, ske_now(cpu));
	} else if (!length) {
		ske_connection_close(&cpu->engine, t, false, ske_now(cpu));
	} else if (ske_remote_is_wanted(cpu, &t->op.in)) {
		ske_remote_read(cpu, t, length);
	} else {
		ske_connection_receive(&cpu->engine, t, length, ske_now(cpu));
	}
}

static __always_inline void end_send(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;
	u32 length = units(&slot->syscall, &t->op.out, ret);

	if (!t->op.object)
		return;
	if (!(t->op.out.flags & SKE_REF_CONNECTION))
		ske_pipe_sent(&cpu->engine, t, length);
	else if (ske_connection_sent(&cpu->engine, t, length, ske_now(cpu)) &&
		 unlikely(t->op.out.flags & SKE_REF_REMOTE_IO) && length)
		ske_remote_sent(cpu, t, length);
}

static noinline void end_splice(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;

	end_receive(cpu, slot, ret);
	if (ret > 0 && !t->muted && !(t->op.out.flags & SKE_REF_CONNECTION))
		ske_pipe_relay(&cpu->engine, t, ske_now(cpu));
	end_send(cpu, slot, ret);
}

static bool identify_connection(struct ske_thread *t, unsigned int fd)
{
	return identify_fd(fd, &receiving, &t->op.in) == SKE_IDENTIFIED &&
	       (t->op.in.flags & SKE_REF_CONNECTION);
}

void ske_transfer_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;

	switch (slot->syscall.finish) {
	case SKE_FINISH_RECEIVE:
		end_receive(cpu, slot, ret);
		break;
	case SKE_FINISH_SEND_UNBOUND:
		if (ret < 0 || begin_send(cpu, slot, slot->syscall.fd, 0, ret) != SKE_FINISH_SEND)
			break;
		fallthrough;
	case SKE_FINISH_SEND:
		end_send(cpu, slot, ret);
		break;
	case SKE_FINISH_SPLICE:
		end_splice(cpu, slot, ret);
		break;
	case SKE_FINISH_SEMOP:
		ske_semop_exit(cpu, slot, ret);
		break;
	case SKE_FINISH_ACCEPT:
		if (ret >= 0 && identify_connection(t, ret))
			ske_connection_accept(&cpu->engine, t, ske_now(cpu));
		break;
	case SKE_FINISH_CONNECT:
		if ((ret && ret != -EINPROGRESS) || !identify_connection(t, slot->syscall.fd))
			break;
		check_goroutine(slot, &t->op.in);
		ske_connection_connect(&cpu->engine, t, ske_now(cpu));
		break;
	}
}

/* A receive that began before tracing returns. Its arguments are still in the registers. */
void ske_transfer_adopted(struct ske_probe_cpu *cpu, struct ske_slot *slot, enum ske_class class,
			  struct pt_regs *regs, long ret)
{
	struct ske_ref *ref = &slot->thread.op.in;

	if (class < SKE_CLASS_READ || (class > SKE_CLASS_RECVMMSG && class != SKE_CLASS_MSGRCV))
		return;
	slot->syscall.finish = ske_transfer_enter(cpu, slot, class, regs);
	if (slot->syscall.finish != SKE_FINISH_RECEIVE)
		return;
	ref->position -= units(&slot->syscall, ref, ret);
	ske_transfer_exit(cpu, slot, ret);
}
