/* SPDX-License-Identifier: GPL-2.0 */
/* TCP with untraced peers; see remote.c. */
#ifndef SKE_PROBES_REMOTE_H
#define SKE_PROBES_REMOTE_H

#include "files.h"

/* Message records are only written while the stream has a reader. */
static __always_inline bool ske_remote_is_wanted(const struct ske_probe_cpu *cpu,
						 const struct ske_ref *ref)
{
	return unlikely(cpu->engine.has_sink) && ref->kind == SKETCH_KIND_TCP &&
	       !(ref->flags & SKE_REF_LOCAL);
}

/*
 * A remote request's latency starts at its arrival. With a filter, a local client may
 * be untraced too.
 */
static __always_inline bool ske_remote_needs_arrival(const struct ske_probe_cpu *cpu,
						     const struct ske_ref *ref)
{
	if (likely(ref->flags & SKE_REF_LOCAL) && likely(!cpu->is_filtered))
		return false;
	return ref->kind == SKETCH_KIND_TCP &&
	       ((ref->flags & SKE_REF_SERVER) || cpu->engine.has_sink);
}

u16 ske_remote_name_peer(struct ske_cpu *cpu, const struct ske_ref *ref);

/* The start and end of a read of op.in. ske_remote_read() calls ske_connection_receive() itself. */
void ske_remote_reading(struct ske_probe_cpu *cpu, struct ske_thread *t);
void ske_remote_read(struct ske_probe_cpu *cpu, struct ske_thread *t, u32 length, u64 now);

/* Call after ske_connection_send() and after ske_connection_sent(), respectively. */
void ske_remote_sending(struct ske_thread *t, u64 now);
void ske_remote_sent(struct ske_probe_cpu *cpu, struct ske_thread *t, u32 length, u64 now);

/* What TCP knows of its latest packets. */
struct ske_tcp_state {
	u64 active_us;		/* last activity: data received, or something later */
	u32 received_jiffies, sent_jiffies;	/* of data */
	u32 packet_bytes;
	u32 end;		/* sequence number of the next byte to arrive */
	u32 round_trip_us;	/* smoothed; until data has been sent, that of the handshake */
};

/* tcp.c. Both fail if the socket of @ref is gone. */
bool ske_tcp_read_ends(const struct ske_ref *ref, struct sketch_message *message);
bool ske_tcp_read_state(const struct ske_ref *ref, struct ske_tcp_state *state);

#endif
