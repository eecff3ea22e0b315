// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes the rarer syscalls on descriptors: those that open or close a connection, that splice,
 * or whose object is known only at exit. They are built from the steps in transfer.c.
 */
#include "engine/transfer.h"
#include "files.h"
#include "syscalls.h"

enum ske_finish ske_input_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot, unsigned int fd)
{
	slot->syscall.fd = fd;
	if (ske_fd_identify(slot, SKE_RECEIVING, fd) != SKE_IDENTIFIED)
		return SKE_FINISH_NOTHING;
	ske_receive_begin(cpu, slot);
	return SKE_FINISH_RECEIVE;
}

enum ske_finish ske_output_begin(struct ske_probe_cpu *cpu, struct ske_slot *slot, unsigned int fd)
{
	enum ske_identified identified = ske_fd_identify(slot, SKE_SENDING, fd);

	slot->syscall.fd = fd;
	if (identified != SKE_IDENTIFIED)
		return identified == SKE_UNBOUND ? SKE_FINISH_SEND_UNBOUND : SKE_FINISH_NOTHING;
	slot->thread.op.type = SKE_OP_SEND;
	ske_send_begin(cpu, slot);
	return SKE_FINISH_SEND;
}

static enum ske_finish begin_splice(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				    unsigned int in, unsigned int out)
{
	if (ske_input_begin(cpu, slot, in) == SKE_FINISH_NOTHING)
		return ske_output_begin(cpu, slot, out);
	if (ske_fd_identify(slot, SKE_SENDING, out) != SKE_IDENTIFIED)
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

	return ske_file_lookup(fd, &f) && (READ_ONCE(f.file->f_mode) & FMODE_WRITE);
}

static bool identify_connection(struct ske_slot *slot, unsigned int fd)
{
	return ske_fd_identify(slot, SKE_RECEIVING, fd) == SKE_IDENTIFIED &&
	       (slot->thread.op.in.flags & SKE_REF_CONNECTION);
}

/* Only the last reference's close ends a connection; a forking server closes a copy. */
static void begin_close(struct ske_probe_cpu *cpu, struct ske_slot *slot, unsigned int fd)
{
	struct ske_thread *t = &slot->thread;
	struct ske_file f ske_unzeroed;

	if (ske_file_lookup(fd, &f) && file_count(f.file) == 1 && identify_connection(slot, fd))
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
		return ske_output_begin(cpu, slot, ske_arg(regs, 1));
	case SKE_CLASS_VMSPLICE:
		return is_writable(fd) ? ske_output_begin(cpu, slot, fd) :
					 ske_input_begin(cpu, slot, fd);
	case SKE_CLASS_CLOSE:
		begin_close(cpu, slot, fd);
		return SKE_FINISH_NOTHING;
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

	if (ret < 0 || ske_fd_identify(slot, SKE_SENDING, slot->syscall.fd) != SKE_IDENTIFIED)
		return;
	slot->thread.op.type = SKE_OP_SEND;
	if (ref->flags & SKE_REF_SEQUENCED)
		ref->position -= ske_transfer_units(slot, ref, ret);
	ske_send_begin(cpu, slot);
	ske_send_end(cpu, slot, ret);
}

void ske_descriptor_exit(struct ske_probe_cpu *cpu, struct ske_slot *slot, long ret)
{
	struct ske_thread *t = &slot->thread;

	switch (slot->syscall.finish) {
	case SKE_FINISH_RECEIVE:
		ske_receive_end(cpu, slot, ret);
		break;
	case SKE_FINISH_SEND:
		ske_send_end(cpu, slot, ret);
		break;
	case SKE_FINISH_SEND_UNBOUND:
		end_first_send(cpu, slot, ret);
		break;
	case SKE_FINISH_SPLICE:
		end_splice(cpu, slot, ret);
		break;
	case SKE_FINISH_ACCEPT:
		if (ret >= 0 && identify_connection(slot, ret))
			ske_connection_accept(&cpu->engine, t, ske_now(cpu));
		break;
	case SKE_FINISH_CONNECT:
		if ((ret && ret != -EINPROGRESS) || !identify_connection(slot, slot->syscall.fd))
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
	if (!ske_receive_consumes(slot, class, regs) ||
	    ske_input_begin(cpu, slot, ske_arg(regs, 0)) != SKE_FINISH_RECEIVE)
		return;
	ref->position -= ske_transfer_units(slot, ref, ret);
	ske_receive_end(cpu, slot, ret);
}
