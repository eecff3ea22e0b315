// SPDX-License-Identifier: GPL-2.0
/* Compiled into the tapped module and into the replay, so that the two cannot differ. */
#include "input.h"

static bool apply_transfer(const struct input_event *event, struct ske_cpu *cpu,
			   struct ske_thread *t)
{
	u32 length = event->number;
	u64 now = event->now;

	switch (event->type) {
	case INPUT_PIPE_SEND:
		ske_pipe_send(cpu, t, now);
		break;
	case INPUT_PIPE_SENT:
		if (t->op.object)
			ske_pipe_sent(cpu, t, length);
		break;
	case INPUT_PIPE_RELAY:
		ske_pipe_relay(cpu, t, now);
		break;
	case INPUT_PIPE_RECEIVE:
		ske_pipe_receive(cpu, t, length, now);
		break;
	case INPUT_SEND:
		ske_connection_send(cpu, t, now);
		break;
	case INPUT_SENT:
		return t->op.object && ske_connection_sent(cpu, t, length, now);
	case INPUT_RECEIVE:
		return ske_connection_receive(cpu, t, length, now);
	case INPUT_ACCEPT:
		ske_connection_accept(cpu, t, now);
		break;
	case INPUT_CONNECT:
		ske_connection_connect(cpu, t, now);
		break;
	case INPUT_CLOSE:
		ske_connection_close(cpu, t, event->number, now);
		break;
	}
	return false;
}

struct input_result input_apply(const struct input_event *event, struct ske_cpu *cpu,
				struct ske_thread *t, struct ske_thread *other)
{
	struct input_result result = {};
	u32 number = event->number;
	u64 now = event->now;

	switch (event->type) {
	case INPUT_THREAD:
		ske_thread_init(cpu, t, number, now);
		break;
	case INPUT_FORK:
		ske_fork(cpu, t, other, number, now);
		break;
	case INPUT_END:
		ske_thread_end(cpu, t, number, now);
		break;
	case INPUT_FLUSH:
		ske_thread_flush(cpu, t, number, now);
		break;
	case INPUT_COUNT:
		ske_count(cpu, t, number);
		break;
	case INPUT_SWITCH_OUT:
		ske_switch_out(cpu, t, number, now);
		break;
	case INPUT_SWITCH_IN:
		result.turn = ske_switch_in(cpu, t, number, now);
		break;
	case INPUT_WAKE_BY_TASK:
		ske_wake_by_task(cpu, t, other, number, now);
		break;
	case INPUT_WAKE_UNLABELLED:
		ske_wake_unlabelled(t, other, now);
		break;
	case INPUT_WAKE_BY_KERNEL:
		ske_wake_by_kernel(t, number >> INPUT_KIND_SHIFT, event->value, (u16)number, now);
		break;
	case INPUT_FUTEX_WAIT:
		ske_futex_wait_begin(cpu, t, number, event->value, now);
		break;
	case INPUT_FUTEX_WAKE:
		ske_futex_wake_begin(cpu, t);
		break;
	case INPUT_WAIT:
		ske_wait_begin(cpu, t);
		break;
	case INPUT_WAIT_END:
		if (ske_wait_has_outcome(t))
			ske_wait_end(cpu, t, now);
		break;
	default:
		result.remote = apply_transfer(event, cpu, t);
	}
	return result;
}
