// SPDX-License-Identifier: GPL-2.0
/*
 * Connections with untraced peers: names the peer's tier, finds when a message arrived,
 * and writes the records by which captures of several hosts are joined.
 *
 * The time that a message lies in its socket is not network time. No probe sees a
 * packet arrive, so a read takes TCP's timestamp at entry, before the read itself
 * changes it. If the socket is empty then, the wake-up gives the time.
 */
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <net/inet_sock.h>

#include "engine/transfer.h"
#include "remote.h"

/*
 * Only a connected socket knows its peer. The ports confirm that the socket is still
 * that of @ref.
 */
static u16 name_udp_peer(struct ske_cpu *cpu, const struct ske_ref *ref)
{
	const struct sock *sk = ref->handle;
	struct in6_addr own, peer;
	u16 own_port, port;

	if (!sk || !ske_socket_addresses(sk, &own, &peer))
		return SKETCH_TIER_REMOTE;
	ske_read_nofault(own_port, ((const struct inet_sock *)sk)->inet_sport, gone);
	ske_read_nofault(port, sk->sk_dport, gone);
	port = ntohs((__force __be16)port);
	if (port && min_t(u16, port, ntohs((__force __be16)own_port)) == ref->label)
		return ske_tier_intern_peer(cpu, &peer, port);
gone:
	return SKETCH_TIER_REMOTE;
}

u16 ske_remote_name_peer(struct ske_cpu *cpu, const struct ske_ref *ref)
{
	struct sketch_message ends;
	struct in6_addr peer;

	if (ref->kind == SKETCH_KIND_UDP)
		return name_udp_peer(cpu, ref);
	if (ref->kind != SKETCH_KIND_TCP || !ske_tcp_read_ends(ref, &ends))
		return SKETCH_TIER_REMOTE;
	memcpy(&peer, ends.peer_address, sizeof(peer));
	return ske_tier_intern_peer(cpu, &peer, ends.peer_port);
}

static void emit(struct ske_cpu *cpu, const struct ske_ref *ref, struct sketch_message *message)
{
	struct ske_ring *ring = cpu->default_ring;

	BUILD_BUG_ON(sizeof(*message) > SKE_RING_SPARE);
	if (!ske_tcp_read_ends(ref, message))
		return;
	if (!ske_cpu_has_room(cpu, ring, sizeof(*message))) {
		cpu->counters[SKE_LOST_WAITS]++;
		return;
	}
	message->header.type = SKETCH_REC_MESSAGE;
	message->header.size = sizeof(*message);
	if (ref->flags & SKE_REF_SERVER)
		message->header.flags |= SKETCH_MESSAGE_SERVER;
	message->sequence = ref->position;
	*(struct sketch_message *)ske_ring_at(ring, ring->head) = *message;
	ske_ring_commit(ring, sizeof(*message));
}

void ske_remote_reading(struct ske_probe_cpu *cpu, struct ske_thread *t)
{
	struct ske_remote_io *remote_io = &t->remote_io;
	struct ske_tcp_state state;
	u64 now, by_tick;
	u32 ticks;

	if (!ske_tcp_read_state(&t->op.in, &state) || (s32)(state.end - t->op.in.position) <= 0)
		return;
	ticks = (u32)jiffies - state.received_jiffies;
	now = ske_now(cpu);
	t->op.in.flags |= SKE_REF_REMOTE_IO;
	remote_io->arrived_end = state.end;
	remote_io->arrived_ns = min_t(u64, (state.active_us + 1) * NSEC_PER_USEC, now);
	remote_io->doubt_ns = 0;
	/* Something later, such as a delayed ACK, has updated the precise timestamp. */
	by_tick = ske_elapsed((u64)ticks * TICK_NSEC, now + TICK_NSEC);
	if (by_tick + TICK_NSEC < remote_io->arrived_ns) {
		remote_io->arrived_ns = by_tick;
		remote_io->doubt_ns = 2 * TICK_NSEC;
	}
}

void ske_remote_read(struct ske_probe_cpu *cpu, struct ske_thread *t, u32 length, u64 now)
{
	const struct ske_ref *ref = &t->op.in;
	struct sketch_message message = {
		.length = length, .ns = now, .arrived_ns = now, .arrived = 1
	};

	if (ref->flags & SKE_REF_REMOTE_IO) {
		message.arrived_ns = t->remote_io.arrived_ns;
		message.arrived = t->remote_io.arrived_end - ref->position;
		message.doubt_ns = t->remote_io.doubt_ns;
	} else if (t->has_packet_wait && t->packet_wait.kind == SKETCH_KIND_TCP &&
		   t->packet_wait.reason == SKETCH_WHY_EMPTY) {
		message.arrived_ns = t->packet_wait.woken_ns;
	}
	if (!ske_connection_receive(&cpu->engine, t, length, now) || !cpu->engine.has_sink)
		return;
	message.sketch = t->ctx.sketch;
	message.slice = t->ctx.slice;
	emit(&cpu->engine, ref, &message);
}

void ske_remote_sending(struct ske_thread *t, u64 now)
{
	struct ske_tcp_state state;

	t->remote_io.handshake_ns = 0;
	if ((t->op.flags & SKE_OPF_CONNECTED) && ske_tcp_read_state(&t->op.out, &state))
		t->remote_io.handshake_ns =
			min_t(u64, (u64)state.round_trip_us * NSEC_PER_USEC, U32_MAX);
	t->op.out.flags |= SKE_REF_REMOTE_IO;
	t->remote_io.sent_ns = now;
	t->remote_io.sketch = t->ctx.sketch;
	t->remote_io.slice = t->ctx.slice;
}

/*
 * A sender can be preempted before its data leaves. Returns a time before it left, or 0
 * if not late.
 */
static u64 left_late(const struct ske_thread *t, u32 length, u64 now)
{
	u64 late_ns = t->remote_io.sent_ns + TICK_NSEC, left_ns;
	struct ske_tcp_state state;

	if (now < late_ns || !ske_tcp_read_state(&t->op.out, &state) ||
	    length > state.packet_bytes)
		return 0;
	/* The tick may be overdue, as after a virtual machine was paused. */
	now = min_t(u64, now, ktime_get_coarse_ns() + TICK_NSEC);
	left_ns = ske_elapsed(((u32)jiffies - state.sent_jiffies + 1ULL) * TICK_NSEC, now);
	return left_ns > late_ns ? left_ns : 0;
}

void ske_remote_sent(struct ske_probe_cpu *cpu, struct ske_thread *t, u32 length, u64 now)
{
	struct sketch_message message = {
		.header.flags = SKETCH_MESSAGE_SENT,
		.sketch = t->remote_io.sketch,
		.slice = t->remote_io.slice,
		.length = length,
		.ns = t->remote_io.sent_ns,
		.left_ns = left_late(t, length, now),
		.handshake_ns = t->remote_io.handshake_ns,
	};

	emit(&cpu->engine, &t->op.out, &message);
}
