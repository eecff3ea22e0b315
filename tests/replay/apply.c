// SPDX-License-Identifier: GPL-2.0
/* Compiled into the tapped module and into the replay, so that the two cannot differ. */
#include "input.h"

static bool apply_transfer(const struct input_event *event, struct sk_cpu *cpu, struct sk_thread *t)
{
	u32 length = event->number;
	u64 now = event->now;

	switch (event->type) {
	case INPUT_PIPE_SEND:
		sk_pipe_send(cpu, t, now);
		break;
	case INPUT_PIPE_SENT:
		if (t->op.object)
			sk_pipe_sent(cpu, t, length);
		break;
	case INPUT_PIPE_RELAY:
		sk_pipe_relay(cpu, t, now);
		break;
	case INPUT_PIPE_RECEIVE:
		sk_pipe_receive(cpu, t, length, now);
		break;
	case INPUT_SEND:
		sk_connection_send(cpu, t, now);
		break;
	case INPUT_SENT:
		return t->op.object && sk_connection_sent(cpu, t, length, now);
	case INPUT_RECEIVE:
		return sk_connection_receive(cpu, t, length, now);
	case INPUT_ACCEPT:
		sk_connection_accept(cpu, t, now);
		break;
	case INPUT_CONNECT:
		sk_connection_connect(cpu, t, now);
		break;
	case INPUT_CLOSE:
		sk_connection_close(cpu, t, event->number, now);
		break;
	}
	return false;
}

struct input_result input_apply(const struct input_event *event, struct sk_cpu *cpu,
				struct sk_thread *t, struct sk_thread *other)
{
	struct input_result result = {};
	u32 number = event->number;
	u64 now = event->now;

	switch (event->type) {
	case INPUT_THREAD:
		sk_thread_init(cpu, t, number, now);
		break;
	case INPUT_FORK:
		sk_fork(cpu, t, other, number, now);
		break;
	case INPUT_END:
		sk_thread_end(cpu, t, number, now);
		break;
	case INPUT_FLUSH:
		sk_thread_flush(cpu, t, number, now);
		break;
	case INPUT_COUNT:
		sk_count(cpu, t, number);
		break;
	case INPUT_SWITCH_OUT:
		sk_switch_out(cpu, t, number, now);
		break;
	case INPUT_SWITCH_IN:
		result.turn = sk_switch_in(cpu, t, number, now);
		break;
	case INPUT_WAKE_BY_TASK:
		sk_wake_by_task(cpu, t, other, number, now);
		break;
	case INPUT_WAKE_UNLABELLED:
		sk_wake_unlabelled(t, other, now);
		break;
	case INPUT_WAKE_BY_KERNEL:
		sk_wake_by_kernel(t, number >> INPUT_KIND_SHIFT, event->value, (u16)number, now);
		break;
	case INPUT_FUTEX_WAIT:
		sk_futex_wait_begin(cpu, t, number, event->value, now);
		break;
	case INPUT_FUTEX_WAKE:
		sk_futex_wake_begin(cpu, t);
		break;
	case INPUT_WAIT:
		sk_wait_begin(cpu, t);
		break;
	case INPUT_WAIT_END:
		if (sk_wait_has_outcome(t))
			sk_wait_end(cpu, t, now);
		break;
	default:
		result.remote = apply_transfer(event, cpu, t);
	}
	return result;
}
