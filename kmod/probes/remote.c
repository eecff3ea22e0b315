// SPDX-License-Identifier: GPL-2.0
/*
 * A message lies in its socket until it is read, and that time is not the network's. No
 * tracepoint of ours sees it arrive, so a read asks TCP on its way in, before it disturbs the
 * answer. If nothing is there yet, the packet that wakes the reader tells.
 */
#include <linux/jiffies.h>

#include "engine/transfer.h"
#include "remote.h"

static void emit(struct sk_cpu *cpu, unsigned int fd, const struct sk_ref *ref,
		 struct sketch_message *message)
{
	struct sk_ring *ring = cpu->home;

	BUILD_BUG_ON(sizeof(*message) > SK_RING_SPARE);
	if (!sk_tcp_read_ends(fd, ref, message))
		return;
	if (!sk_cpu_has_room(cpu, ring, sizeof(*message))) {
		cpu->counters[SK_LOST_WAITS]++;
		return;
	}
	message->header.type = SKETCH_REC_MESSAGE;
	message->header.size = sizeof(*message);
	if (ref->flags & SK_REF_SERVER)
		message->header.flags |= SKETCH_MESSAGE_SERVER;
	message->sequence = ref->position;
	*(struct sketch_message *)sk_ring_at(ring, ring->head) = *message;
	sk_ring_commit(ring, sizeof(*message));
}

void sk_remote_reading(struct sk_probe_cpu *cpu, struct sk_thread *t, unsigned int fd)
{
	struct sk_passage *passage = &t->passage;
	struct sk_tcp_input input;
	u64 now, by_tick;
	u32 ticks;

	if (!sk_tcp_read_input(fd, &t->op.in, &input) || (s32)(input.end - t->op.in.position) <= 0)
		return;
	ticks = (u32)jiffies - input.data_jiffies;
	now = sk_now(cpu);
	t->op.in.flags |= SK_REF_NOTED;
	passage->arrived_end = input.end;
	passage->arrived_ns = min_t(u64, (input.active_us + 1) * NSEC_PER_USEC, now);
	passage->doubt_ns = 0;
	/* A delayed ACK, say, has moved the precise time on. */
	by_tick = sk_elapsed((u64)ticks * TICK_NSEC, now + TICK_NSEC);
	if (by_tick + TICK_NSEC < passage->arrived_ns) {
		passage->arrived_ns = by_tick;
		passage->doubt_ns = 2 * TICK_NSEC;
	}
}

void sk_remote_read(struct sk_probe_cpu *cpu, struct sk_thread *t, unsigned int fd, u32 length)
{
	const struct sk_ref *ref = &t->op.in;
	u64 now = sk_now(cpu);
	struct sketch_message message = {
		.length = length, .ns = now, .arrived_ns = now, .arrived = 1
	};

	if (ref->flags & SK_REF_NOTED) {
		message.arrived_ns = t->passage.arrived_ns;
		message.arrived = t->passage.arrived_end - ref->position;
		message.doubt_ns = t->passage.doubt_ns;
	} else if (t->has_deferred && t->deferred.kind == SKETCH_KIND_TCP &&
		   t->deferred.reason == SKETCH_WHY_EMPTY) {
		message.arrived_ns = t->deferred.woken_ns;
	}
	if (!sk_connection_receive(&cpu->engine, t, length, now))
		return;
	message.sketch = t->ctx.sketch;
	message.slice = t->ctx.slice;
	emit(&cpu->engine, fd, ref, &message);
}

void sk_remote_sending(struct sk_thread *t, unsigned int fd, u64 now)
{
	struct sk_tcp_input input;

	t->passage.handshake_ns = 0;
	if ((t->op.flags & SK_OPF_CONNECTED) && sk_tcp_read_input(fd, &t->op.out, &input))
		t->passage.handshake_ns = min_t(u64, (u64)input.round_trip_us * NSEC_PER_USEC, U32_MAX);
	t->op.out.flags |= SK_REF_NOTED;
	t->passage.sent_ns = now;
	t->passage.sketch = t->ctx.sketch;
	t->passage.slice = t->ctx.slice;
	t->passage.out_fd = fd;
}

void sk_remote_sent(struct sk_probe_cpu *cpu, struct sk_thread *t, u32 length)
{
	struct sketch_message message = {
		.header.flags = SKETCH_MESSAGE_SENT,
		.sketch = t->passage.sketch,
		.slice = t->passage.slice,
		.length = length,
		.ns = t->passage.sent_ns,
		.handshake_ns = t->passage.handshake_ns,
	};

	emit(&cpu->engine, t->passage.out_fd, &t->op.out, &message);
}
