// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes the rarer syscalls on descriptors: those that open or close a connection, that splice,
 * or whose object is known only at exit. They are built from the steps in transfer.c.
 */
#include "engine/transfer.h"
#include "files.h"
#include "syscalls.h"

/* The data stays where it is, so only the wait is of interest. */
enum ske_finish ske_peek_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot, unsigned int fd)
{
	return ske_receive_begin(cpu, slot, fd) ? SKE_FINISH_COUNT : SKE_FINISH_NOTHING;
}

static enum ske_finish begin_output(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				    unsigned int fd)
{
	enum ske_finish finish = ske_send_identify(slot, fd);

	if (finish == SKE_FINISH_SEND)
		ske_send_begin(cpu, slot);
	return finish;
}

static enum ske_finish begin_splice(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				    unsigned int in, unsigned int out)
{
	struct ske_socket_use sending = { .sending = true };

	if (!ske_receive_begin(cpu, slot, in))
		return begin_output(cpu, slot, out);
	if (ske_fd_identify(out, sending, &slot->thread.op.out) != SKE_IDENTIFIED)
		return SKE_FINISH_RECEIVE;
	slot->thread.op.type = SKE_OP_SPLICE;
	ske_send_begin(cpu, slot);
	return SKE_FINISH_SPLICE;
}

static void end_splice(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;

	ske_receive_end(cpu, slot, ret);
	if (ret > 0 && !t->muted && !(t->op.out.flags & SKE_REF_CONNECTION))
		ske_pipe_relay(&cpu->engine, t, ske_now(cpu));
	ske_send_end(cpu, slot, ret);
}

static bool is_writable(unsigned int fd)
{
	struct ske_file f;

	return ske_file_lookup(fd, &f) && (READ_ONCE(f.fd.file->f_mode) & FMODE_WRITE);
}

/* Only the last reference's close ends a connection; a forking server closes a copy. */
void ske_socket_close(struct ske_probe_cpu *cpu, struct ske_thread *t, struct ske_fd fd)
{
	if (file_count(fd.file) == 1 &&
	    ske_socket_identify(fd, SKE_RECEIVING, &t->op.in) == SKE_IDENTIFIED &&
	    (t->op.in.flags & SKE_REF_CONNECTION))
		ske_connection_close(&cpu->engine, t, true, ske_now(cpu));
}

enum ske_finish ske_descriptor_enter(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				     enum ske_class class, struct pt_regs *regs)
{
	unsigned int fd = ske_arg(regs, 0);

	switch (class) {
	case SKE_CLASS_SPLICE:
		return begin_splice(cpu, slot, fd, ske_arg(regs, 2));
	case SKE_CLASS_TEE:
		return begin_output(cpu, slot, ske_arg(regs, 1));
	case SKE_CLASS_VMSPLICE:
		if (is_writable(fd))
			return begin_output(cpu, slot, fd);
		return ske_receive_begin(cpu, slot, fd) ? SKE_FINISH_RECEIVE : SKE_FINISH_NOTHING;
	default:
		slot->thread.op.type = SKE_OP_CONNECT;
		slot->syscall.fd = fd;
		return SKE_FINISH_CONNECT;
	}
}

/* The send itself has bound or connected the socket, so all of it is reported now. */
static void end_first_send(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_ref *ref = &slot->thread.op.out;

	if (ret < 0 || ske_send_identify(slot, slot->syscall.fd) != SKE_FINISH_SEND)
		return;
	if (ref->flags & SKE_REF_SEQUENCED)
		ref->position -= ske_transfer_units(slot, ref, ret);
	ske_send_begin(cpu, slot);
	ske_send_end(cpu, slot, ret);
}

static bool identify_connection(struct ske_thread *t, unsigned int fd)
{
	return ske_fd_identify(fd, SKE_RECEIVING, &t->op.in) == SKE_IDENTIFIED &&
	       (t->op.in.flags & SKE_REF_CONNECTION);
}

void ske_descriptor_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;

	switch (slot->syscall.finish) {
	case SKE_FINISH_SEND_UNBOUND:
		end_first_send(cpu, slot, ret);
		break;
	case SKE_FINISH_SPLICE:
		end_splice(cpu, slot, ret);
		break;
	case SKE_FINISH_ACCEPT:
		if (ret >= 0 && identify_connection(t, ret))
			ske_connection_accept(&cpu->engine, t, ske_now(cpu));
		break;
	case SKE_FINISH_CONNECT:
		if ((ret && ret != -EINPROGRESS) || !identify_connection(t, slot->syscall.fd))
			break;
		ske_goroutine_check(slot);
		ske_connection_connect(&cpu->engine, t, ske_now(cpu));
		break;
	}
}

/* A receive that began before tracing returns. Its arguments are still in the registers. */
void ske_receive_adopted(struct ske_probe_cpu *cpu, struct ske_slot *slot, enum ske_class class,
			 struct pt_regs *regs, long ret)
{
	struct ske_ref *ref = &slot->thread.op.in;

	slot->syscall.user_form = SKE_USER_NONE;
	if (ske_receive_enter(cpu, slot, class, regs) != SKE_FINISH_RECEIVE)
		return;
	ref->position -= ske_transfer_units(slot, ref, ret);
	ske_receive_end(cpu, slot, ret);
}
