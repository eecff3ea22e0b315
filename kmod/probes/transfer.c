// SPDX-License-Identifier: GPL-2.0
/* Decodes the calls that move data through a descriptor or a System V queue. */
#include <linux/msg.h>
#include <linux/nsproxy.h>
#include <linux/sched/task_stack.h>
#include <linux/socket.h>
#include <net/compat.h>

#include "engine/transfer.h"
#include "remote.h"
#include "syscalls.h"

/* A probe reads no more of a vector than this; a longer one loses its count. */
#define MAX_VECTOR	64

static const struct sk_socket_use receiving = { .sending = false };

static __always_inline enum sk_named name_fd(unsigned int fd, const struct sk_socket_use *use,
					     struct sk_ref *ref)
{
	struct sk_file f sk_unzeroed;

	if (!sk_file_open(fd, &f))
		return SK_UNNAMED;
	return S_ISSOCK(f.mode) ? sk_name_socket(&f, use, ref) : sk_name_file(&f, ref);
}

static __always_inline void keep_user(struct sk_slot *slot, enum sk_user_form form,
				      unsigned long pointer)
{
	slot->call.user_form = form;
	slot->call.user = (const void __user *)pointer;
}

/* Find the address in the call's arguments. Of a vector, the first message's stands for all. */
static void find_peer(const struct sk_call_state *call, struct sk_socket_use *use)
{
	struct compat_msghdr narrow;
	struct user_msghdr wide;

	if (call->user_form == SK_USER_ADDRESS) {
		use->peer = call->user;
	} else if (call->user_form == SK_USER_NONE) {
		return;
	} else if (call->compat) {
		if (copy_from_user_nofault(&narrow, call->user, offsetof(typeof(narrow), msg_iov)))
			return;
		use->peer = (const void __user *)(unsigned long)narrow.msg_name;
		use->peer_length = narrow.msg_namelen;
	} else if (!copy_from_user_nofault(&wide, call->user, offsetof(typeof(wide), msg_iov))) {
		use->peer = wide.msg_name;
		use->peer_length = wide.msg_namelen;
	}
}

static noinline u32 vector_bytes(const struct sk_call_state *call, long messages)
{
	size_t size = call->compat ? sizeof(struct compat_mmsghdr) : sizeof(struct mmsghdr);
	size_t at = call->compat ? offsetof(struct compat_mmsghdr, msg_len) :
				   offsetof(struct mmsghdr, msg_len);
	u32 total = 0, bytes;
	long i;

	for (i = 0; i < min_t(long, messages, MAX_VECTOR); i++)
		if (!copy_from_user_nofault(&bytes, call->user + i * size + at, sizeof(bytes)))
			total += bytes;
	return total;
}

/* How far a call that returned @ret has moved along @ref's channel. */
static __always_inline u32 units(const struct sk_call_state *call, const struct sk_ref *ref,
				 long ret)
{
	if (ret < 0)
		return 0;
	if (unlikely(call->user_form == SK_USER_MMSGHDR))
		return ref->flags & SK_REF_DATAGRAM ? ret : vector_bytes(call, ret);
	/* A datagram can be empty, but on a Unix connection that reads as its end. */
	if (ref->flags & SK_REF_DATAGRAM)
		return ret || ref->kind != SKETCH_KIND_UNIX || !(ref->flags & SK_REF_CONNECTION);
	return ret;
}

static __always_inline void check_goroutine(struct sk_slot *slot, const struct sk_ref *ref)
{
	if ((ref->flags & SK_REF_CONNECTION) && !slot->call.compat)
		sk_goroutine_check(slot, current_pt_regs());
}

static __always_inline enum sk_finish begin_receive(struct sk_probe_cpu *cpu, struct sk_slot *slot,
						    unsigned int fd, unsigned int flags)
{
	if (name_fd(fd, &receiving, &slot->thread.op.in) != SK_NAMED)
		return SK_FINISH_NOTHING;
	slot->thread.op.type = SK_OP_RECEIVE;
	slot->call.fd = fd;
	check_goroutine(slot, &slot->thread.op.in);
	if (sk_remote_needs_arrival(cpu, &slot->thread.op.in))
		sk_remote_reading(cpu, &slot->thread);
	return flags & SK_NOT_CONSUMING ? SK_FINISH_COUNT : SK_FINISH_RECEIVE;
}

static __always_inline void send(struct sk_probe_cpu *cpu, struct sk_thread *t)
{
	u64 now = sk_now(cpu);

	t->op.flags = 0;
	if (!(t->op.out.flags & SK_REF_CONNECTION)) {
		sk_pipe_send(&cpu->engine, t, now);
		return;
	}
	sk_connection_send(&cpu->engine, t, now);
	if (sk_remote_is_wanted(cpu, &t->op.out))
		sk_remote_sending(t, now);
}

/* A socket that this very call connects or binds is named at its end, having @sent so much. */
static __always_inline enum sk_finish begin_send(struct sk_probe_cpu *cpu, struct sk_slot *slot,
						 unsigned int fd, u32 peer_length, u32 sent)
{
	struct sk_socket_use use = { .sending = true, .peer_length = peer_length };
	enum sk_named named;

	if (slot->call.user_form != SK_USER_NONE)
		find_peer(&slot->call, &use);
	named = name_fd(fd, &use, &slot->thread.op.out);
	if (slot->thread.op.out.flags & SK_REF_SEQUENCED)
		slot->thread.op.out.position -= sent;
	slot->call.fd = fd;
	if (named != SK_NAMED)
		return named == SK_UNBOUND ? SK_FINISH_SEND_UNBOUND : SK_FINISH_NOTHING;
	slot->thread.op.type = SK_OP_SEND;
	check_goroutine(slot, &slot->thread.op.out);
	send(cpu, &slot->thread);
	return SK_FINISH_SEND;
}

static enum sk_finish begin_splice(struct sk_probe_cpu *cpu, struct sk_slot *slot, unsigned int in,
				   unsigned int out)
{
	static const struct sk_socket_use sending = { .sending = true };
	struct sk_thread *t = &slot->thread;

	if (begin_receive(cpu, slot, in, 0) == SK_FINISH_NOTHING)
		return begin_send(cpu, slot, out, 0, 0);
	if (name_fd(out, &sending, &t->op.out) != SK_NAMED)
		return SK_FINISH_RECEIVE;
	t->op.type = SK_OP_SPLICE;
	send(cpu, t);
	return SK_FINISH_SPLICE;
}

static bool is_writable(unsigned int fd)
{
	struct sk_file f;

	return sk_file_open(fd, &f) && (READ_ONCE(f.file->f_mode) & FMODE_WRITE);
}

static void name_queue(struct sk_ref *ref, u32 id)
{
	*ref = (struct sk_ref){ .label = id, .kind = SKETCH_KIND_SYSV, .flags = SK_REF_DATAGRAM };
}

/* Messages of one type leave a queue in the order that they came, so each type is a channel. */
static bool key_by_type(const struct sk_call_state *call, struct sk_ref *ref)
{
	u32 type;

	if (copy_from_user_nofault(&type, call->user, sizeof(type)))
		return false;
	ref->key = sk_mix(sk_stir((unsigned long)current->nsproxy->ipc_ns),
			  ref->label << 32 | type) | 1;
	return true;
}

static enum sk_finish begin_msgsnd(struct sk_probe_cpu *cpu, struct sk_slot *slot, u32 id)
{
	name_queue(&slot->thread.op.out, id);
	if (!key_by_type(&slot->call, &slot->thread.op.out))
		return SK_FINISH_NOTHING;
	slot->thread.op.type = SK_OP_SEND;
	send(cpu, &slot->thread);
	return SK_FINISH_SEND;
}

/* Only the last reference's close ends a connection; a forking server closes a copy. */
static __always_inline void begin_close(struct sk_probe_cpu *cpu, struct sk_thread *t,
					unsigned int fd)
{
	struct sk_file f sk_unzeroed;

	t->op.type = SK_OP_CLOSE;
	if (sk_file_open(fd, &f) && S_ISSOCK(f.mode) && file_count(f.file) == 1 &&
	    sk_name_socket(&f, &receiving, &t->op.in) == SK_NAMED &&
	    (t->op.in.flags & SK_REF_CONNECTION))
		sk_connection_close(&cpu->engine, t, true, sk_now(cpu));
}

enum sk_finish sk_transfer_enter(struct sk_probe_cpu *cpu, struct sk_slot *slot,
				 enum sk_class class, struct pt_regs *regs)
{
	unsigned int fd = sk_arg(regs, 0), flags = 0;

	slot->call.user_form = SK_USER_NONE;
	if (unlikely(class == SK_CLASS_VMSPLICE))
		class = is_writable(fd) ? SK_CLASS_WRITE : SK_CLASS_READ;
	switch (class) {
	case SK_CLASS_RECVFROM:
		if (sk_arg(regs, 4))
			keep_user(slot, SK_USER_ADDRESS, sk_arg(regs, 4));
		flags = sk_arg(regs, 3);
		break;
	case SK_CLASS_RECVMSG:
		keep_user(slot, SK_USER_MSGHDR, sk_arg(regs, 1));
		flags = sk_arg(regs, 2);
		break;
	case SK_CLASS_RECVMMSG:
		keep_user(slot, SK_USER_MMSGHDR, sk_arg(regs, 1));
		flags = sk_arg(regs, 3);
		break;
	case SK_CLASS_SENDTO:
		if (sk_arg(regs, 4))
			keep_user(slot, SK_USER_ADDRESS, sk_arg(regs, 4));
		break;
	case SK_CLASS_SENDMSG:
		keep_user(slot, SK_USER_MSGHDR, sk_arg(regs, 1));
		break;
	case SK_CLASS_SENDMMSG:
		keep_user(slot, SK_USER_MMSGHDR, sk_arg(regs, 1));
		break;
	case SK_CLASS_TEE:
		fd = sk_arg(regs, 1);
		break;
	case SK_CLASS_SPLICE:
		return begin_splice(cpu, slot, fd, sk_arg(regs, 2));
	case SK_CLASS_MSGRCV:
		keep_user(slot, SK_USER_MSGBUF, sk_arg(regs, 1));
		name_queue(&slot->thread.op.in, fd);
		slot->thread.op.type = SK_OP_RECEIVE;
		return sk_arg(regs, 4) & MSG_COPY ? SK_FINISH_COUNT : SK_FINISH_RECEIVE;
	case SK_CLASS_MSGSND:
		keep_user(slot, SK_USER_MSGBUF, sk_arg(regs, 1));
		return begin_msgsnd(cpu, slot, fd);
	case SK_CLASS_CONNECT:
		slot->thread.op.type = SK_OP_CONNECT;
		slot->call.fd = fd;
		return SK_FINISH_CONNECT;
	case SK_CLASS_CLOSE:
		begin_close(cpu, &slot->thread, fd);
		return SK_FINISH_NOTHING;
	default:
		break;
	}
	if (class <= SK_CLASS_RECVMMSG)
		return begin_receive(cpu, slot, fd, flags);
	return begin_send(cpu, slot, fd, sk_arg(regs, 5), 0);
}

/* Some objects are known only by what the call has returned. */
static noinline bool name_received(struct sk_slot *slot)
{
	struct sk_ref *ref = &slot->thread.op.in;
	struct sk_socket_use use = {};

	if (ref->kind == SKETCH_KIND_SYSV)
		return key_by_type(&slot->call, ref);
	if (ref->kind != SKETCH_KIND_UDP)
		return true;
	find_peer(&slot->call, &use);
	return name_fd(slot->call.fd, &use, ref) == SK_NAMED;
}

static __always_inline void end_receive(struct sk_probe_cpu *cpu, struct sk_slot *slot, long ret)
{
	struct sk_thread *t = &slot->thread;
	u32 length;

	if (ret < 0 || (unlikely(t->op.in.flags & SK_REF_DATAGRAM) && !name_received(slot)))
		return;
	length = units(&slot->call, &t->op.in, ret);
	if (!(t->op.in.flags & SK_REF_CONNECTION)) {
		if (length)
			sk_pipe_receive(&cpu->engine, t, length, sk_now(cpu));
	} else if (!length) {
		sk_connection_close(&cpu->engine, t, false, sk_now(cpu));
	} else if (sk_remote_is_wanted(cpu, &t->op.in)) {
		sk_remote_read(cpu, t, length);
	} else {
		sk_connection_receive(&cpu->engine, t, length, sk_now(cpu));
	}
}

static __always_inline void end_send(struct sk_probe_cpu *cpu, struct sk_slot *slot, long ret)
{
	struct sk_thread *t = &slot->thread;
	u32 length = units(&slot->call, &t->op.out, ret);

	if (!t->op.object)
		return;
	if (!(t->op.out.flags & SK_REF_CONNECTION))
		sk_pipe_sent(&cpu->engine, t, length);
	else if (sk_connection_sent(&cpu->engine, t, length, sk_now(cpu)) &&
		 unlikely(t->op.out.flags & SK_REF_NOTED) && length)
		sk_remote_sent(cpu, t, length);
}

static noinline void end_splice(struct sk_probe_cpu *cpu, struct sk_slot *slot, long ret)
{
	struct sk_thread *t = &slot->thread;

	end_receive(cpu, slot, ret);
	if (ret > 0 && !t->muted && !(t->op.out.flags & SK_REF_CONNECTION))
		sk_pipe_relay(&cpu->engine, t, sk_now(cpu));
	end_send(cpu, slot, ret);
}

static bool name_connection(struct sk_thread *t, unsigned int fd)
{
	return name_fd(fd, &receiving, &t->op.in) == SK_NAMED && (t->op.in.flags & SK_REF_CONNECTION);
}

void sk_transfer_exit(struct sk_probe_cpu *cpu, struct sk_slot *slot, long ret)
{
	struct sk_thread *t = &slot->thread;

	switch (slot->call.finish) {
	case SK_FINISH_RECEIVE:
		end_receive(cpu, slot, ret);
		break;
	case SK_FINISH_SEND_UNBOUND:
		if (ret < 0 || begin_send(cpu, slot, slot->call.fd, 0, ret) != SK_FINISH_SEND)
			break;
		fallthrough;
	case SK_FINISH_SEND:
		end_send(cpu, slot, ret);
		break;
	case SK_FINISH_SPLICE:
		end_splice(cpu, slot, ret);
		break;
	case SK_FINISH_SEMOP:
		sk_semop_exit(cpu, slot, ret);
		break;
	case SK_FINISH_ACCEPT:
		if (ret >= 0 && name_connection(t, ret))
			sk_connection_accept(&cpu->engine, t, sk_now(cpu));
		break;
	case SK_FINISH_CONNECT:
		if ((ret && ret != -EINPROGRESS) || !name_connection(t, slot->call.fd))
			break;
		check_goroutine(slot, &t->op.in);
		sk_connection_connect(&cpu->engine, t, sk_now(cpu));
		break;
	}
}

/* A receive that began before tracing returns. Its arguments are still in the registers. */
void sk_transfer_adopted(struct sk_probe_cpu *cpu, struct sk_slot *slot, enum sk_class class,
			 struct pt_regs *regs, long ret)
{
	struct sk_ref *ref = &slot->thread.op.in;

	if (class < SK_CLASS_READ || (class > SK_CLASS_RECVMMSG && class != SK_CLASS_MSGRCV))
		return;
	slot->call.finish = sk_transfer_enter(cpu, slot, class, regs);
	if (slot->call.finish != SK_FINISH_RECEIVE)
		return;
	ref->position -= units(&slot->call, ref, ret);
	sk_transfer_exit(cpu, slot, ret);
}
