/* SPDX-License-Identifier: GPL-2.0 */
/*
 * TCP with untraced peers: their names, when their messages came, and records to join
 * captures by.
 */
#ifndef SKE_PROBES_REMOTE_H
#define SKE_PROBES_REMOTE_H

#include "files.h"

/* Only the stream has a use for the records. */
static __always_inline bool ske_remote_is_wanted(const struct ske_probe_cpu *cpu,
						 const struct ske_ref *ref)
{
	return unlikely(cpu->engine.has_sink) && ref->kind == SKETCH_KIND_TCP &&
	       !(ref->flags & SKE_REF_LOCAL);
}

/*
 * A request's latency begins when it came. With a filter, a client on this machine may
 * be untraced.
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

/* A read of op.in begins, and has returned @length bytes. The second calls the engine itself. */
void ske_remote_reading(struct ske_probe_cpu *cpu, struct ske_thread *t);
void ske_remote_read(struct ske_probe_cpu *cpu, struct ske_thread *t, u32 length);

/* The engine has been told, at @now, that a send to op.out begins; and that it has ended. */
void ske_remote_sending(struct ske_thread *t, u64 now);
void ske_remote_sent(struct ske_probe_cpu *cpu, struct ske_thread *t, u32 length);

/* What TCP knows of its latest packets. */
struct ske_tcp_state {
	u64 active_us;		/* when it last did anything: took in data, or something since */
	u32 received_jiffies, sent_jiffies;	/* of data */
	u32 packet_bytes;
	u32 end;		/* the number of the next byte to come */
	u32 round_trip_us;	/* smoothed; until data has been sent, that of the handshake */
};

/* tcp.c. Both fail if the socket that @ref names has gone. */
bool ske_tcp_read_ends(const struct ske_ref *ref, struct sketch_message *message);
bool ske_tcp_read_state(const struct ske_ref *ref, struct ske_tcp_state *state);

#endif
