// SPDX-License-Identifier: GPL-2.0
/*
 * io_uring moves data with no system call of its own. Two tracepoints fire when any send or receive
 * on a socket ends, and those that are in no call that we follow are io_uring's. A send is so seen
 * only once it is over.
 */
#include "engine/transfer.h"
#include "meter.h"
#include "remote.h"
#include "syscalls.h"

static void report_send(struct sk_probe_cpu *cpu, struct sk_thread *t, u32 length)
{
	u64 now = sk_now(cpu);

	t->op.type = SK_OP_SEND;
	t->op.flags = 0;
	t->op.out.position -= length;
	sk_connection_send(&cpu->engine, t, now);
	if (sk_remote_is_wanted(cpu, &t->op.out))
		sk_remote_sending(t, now);
	if (t->op.object && sk_connection_sent(&cpu->engine, t, length, now) &&
	    (t->op.out.flags & SK_REF_NOTED))
		sk_remote_sent(cpu, t, length);
}

static void report_receive(struct sk_probe_cpu *cpu, struct sk_thread *t, u32 length)
{
	t->op.type = SK_OP_RECEIVE;
	t->op.in.position -= length;
	if (!length) {
		sk_connection_close(&cpu->engine, t, false, sk_now(cpu));
		return;
	}
	if (sk_remote_needs_arrival(cpu, &t->op.in))
		sk_remote_reading(cpu, t);
	sk_remote_read(cpu, t, length);
}

static noinline void report_transfer(void *data, struct sock *sk, u32 length, bool sending)
{
	struct sk_probe_cpu *cpu;
	struct sk_slot *slot;
	u64 began;
	u8 type;

	if (!in_task())
		return;
	cpu = sk_probe_begin(data);
	began = sk_meter_begin(cpu);
	slot = cpu->running;
	type = slot->thread.op.type;
	/* Such a call has named its objects in the op, and is itself what moves the data. */
	if (!slot->anonymous && !sk_call_is_followed(&slot->call) && type != SK_OP_TRANSFER) {
		cpu->engine.counters[SK_EVENTS]++;
		if (!sk_name_tcp_socket(sk, sending,
					sending ? &slot->thread.op.out : &slot->thread.op.in))
			cpu->engine.counters[SK_UNATTRIBUTED]++;
		else if (sending)
			report_send(cpu, &slot->thread, length);
		else
			report_receive(cpu, &slot->thread, length);
		slot->thread.op.type = type;
	}
	sk_meter_end(cpu, began);
	sk_probe_end(cpu);
}

void sk_on_socket_sent(void *data, struct sock *sk, int result, int flags)
{
	if (unlikely(sk_task_uses_io_uring(current)) && result > 0)
		report_transfer(data, sk, result, true);
}

void sk_on_socket_received(void *data, struct sock *sk, int result, int flags)
{
	if (unlikely(sk_task_uses_io_uring(current)) && result >= 0 && !(flags & SK_NOT_CONSUMING))
		report_transfer(data, sk, result, false);
}
