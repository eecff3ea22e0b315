// SPDX-License-Identifier: GPL-2.0
/*
 * Follows io_uring's TCP traffic, which has no syscalls of its own. Two tracepoints
 * fire at the end of every socket send and receive. Those outside a followed syscall
 * are io_uring's. So a send is seen only once it is over.
 */
#include "engine/transfer.h"
#include "meter.h"
#include "remote.h"
#include "syscalls.h"

static void record_send(struct ske_probe_cpu *cpu, struct ske_thread *t, u32 length)
{
	u64 now = ske_now(cpu);

	t->op.type = SKE_OP_SEND;
	t->op.flags = 0;
	t->op.out.position -= length;
	ske_connection_send(&cpu->engine, t, now);
	if (ske_remote_is_wanted(cpu, &t->op.out))
		ske_remote_sending(t, now);
	if (t->op.object && ske_connection_sent(&cpu->engine, t, length, now) &&
	    (t->op.out.flags & SKE_REF_REMOTE_IO))
		ske_remote_sent(cpu, t, length, now);
}

static void record_receive(struct ske_probe_cpu *cpu, struct ske_thread *t, u32 length)
{
	t->op.type = SKE_OP_RECEIVE;
	t->op.in.position -= length;
	if (!length) {
		ske_connection_close(&cpu->engine, t, false, ske_now(cpu));
		return;
	}
	if (ske_remote_needs_arrival(cpu, &t->op.in))
		ske_remote_reading(cpu, t);
	ske_remote_read(cpu, t, length, ske_now(cpu));
}

static noinline void record_transfer(void *data, struct sock *sk, u32 length, bool sending)
{
	struct ske_probe_cpu *cpu;
	struct ske_slot *slot;
	u64 began;
	u8 type;

	if (!in_task())
		return;
	cpu = ske_probe_begin(data);
	began = ske_meter_begin(cpu);
	slot = cpu->running;
	type = slot->thread.op.type;
	/* A followed syscall is moving this data itself, and is using the op. */
	if (!slot->anonymous && !ske_syscall_is_followed(&slot->syscall) &&
	    type != SKE_OP_TRANSFER) {
		cpu->engine.counters[SKE_EVENTS]++;
		if (!ske_tcp_identify_sock(sk, sending,
					   sending ? &slot->thread.op.out : &slot->thread.op.in))
			cpu->engine.counters[SKE_UNATTRIBUTED]++;
		else if (sending)
			record_send(cpu, &slot->thread, length);
		else
			record_receive(cpu, &slot->thread, length);
		slot->thread.op.type = type;
	}
	ske_meter_end(cpu, began);
	ske_probe_end(cpu);
}

void ske_on_socket_sent(void *data, struct sock *sk, int result, int flags)
{
	if (unlikely(ske_task_uses_io_uring(current)) && result > 0)
		record_transfer(data, sk, result, true);
}

void ske_on_socket_received(void *data, struct sock *sk, int result, int flags)
{
	if (unlikely(ske_task_uses_io_uring(current)) && result >= 0 &&
	    !(flags & SKE_NOT_CONSUMING))
		record_transfer(data, sk, result, false);
}
