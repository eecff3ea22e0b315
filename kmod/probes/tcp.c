// SPDX-License-Identifier: GPL-2.0
/*
 * Identifies a TCP connection by its client's initial sequence number. Both ends know
 * that number from the connect on, and address translation leaves it alone. The socket
 * does not store it, but it is the current sequence number less the byte count. The
 * client's count includes its SYN; the server's does not.
 */
#include <linux/tcp.h>
#include <net/inet_hashtables.h>
#include <net/ipv6.h>
#include <net/transp_v6.h>

#include "remote.h"

/* Another CPU may be updating both fields, so retry until the count is stable. */
#define read_origin(to, number, count, label) do {		\
	u64 before__, after__;					\
								\
	do {							\
		ske_read_nofault(before__, count, label);	\
		ske_read_nofault(to, number, label);		\
		ske_read_nofault(after__, count, label);	\
	} while (unlikely(before__ != after__));		\
	(to) -= (u32)before__;					\
} while (0)

/* Tells the role of a socket with no backlog: a client, or one accepted after listen(fd, 0). */
static __always_inline bool has_not_counted_syn(const struct tcp_sock *tcp)
{
	u64 sent, repeated;
	u32 origin, next;

	read_origin(origin, tcp->snd_una, tcp->bytes_acked, gone);
	ske_read_nofault(next, tcp->snd_nxt, gone);
	ske_read_nofault(sent, tcp->bytes_sent, gone);
	ske_read_nofault(repeated, tcp->bytes_retrans, gone);
	return next - (u32)(sent - repeated) == origin;
gone:
	return false;
}

/*
 * An accepted socket inherits its listener's backlog. Only connect() gives a port a
 * fastreuse of -1.
 */
static __always_inline bool is_accepted(const struct tcp_sock *tcp)
{
	const struct inet_bind_bucket *bucket;
	u32 backlog;
	u16 reuse;

	ske_read_nofault(backlog, ((const struct sock *)tcp)->sk_max_ack_backlog, gone);
	if (backlog)
		return true;
	ske_read_nofault(bucket, tcp->inet_conn.icsk_bind_hash, gone);
	if (likely(ske_is_kernel_pointer(bucket))) {
		/*
		 * Includes fastreuseport, which is also -1: nofault reads take two
		 * bytes or more.
		 */
		ske_read_nofault(reuse, *(const u16 *)&bucket->fastreuse, gone);
		if (likely(reuse == U16_MAX))
			return false;
	}
	return has_not_counted_syn(tcp);
gone:
	return false;
}

static __always_inline bool read_client_isn(const struct tcp_sock *tcp, bool is_server, u32 *isn)
{
	u32 origin;

	if (is_server)
		read_origin(origin, tcp->rcv_nxt, tcp->bytes_received, gone);
	else
		read_origin(origin, tcp->snd_una, tcp->bytes_acked, gone);
	*isn = origin - is_server;
	return true;
gone:
	return false;
}

static __always_inline u64 key_of(u32 client_isn)
{
	return ske_hash64((u64)client_isn << 1 | 1);
}

ske_hot bool ske_socket_is_tcp(const struct sock *sk)
{
	u16 family, type, protocol;

	ske_read_nofault(protocol, sk->sk_protocol, gone);
	if (protocol != IPPROTO_TCP)
		return false;
	ske_read_nofault(type, sk->sk_type, gone);
	if (type != SOCK_STREAM)
		return false;
	ske_read_nofault(family, sk->sk_family, gone);
	return family == AF_INET || family == AF_INET6;
gone:
	return false;
}

static __always_inline bool is_ipv6(const struct sock *sk)
{
	u16 family;

	ske_read_nofault(family, sk->sk_family, gone);
	return family == AF_INET6;
gone:
	return false;
}

/* Fills in all of @ref but its identity. */
ske_hot enum ske_identified ske_tcp_identify(const struct sock *sk, bool sending,
					     struct ske_ref *ref)
{
	const struct tcp_sock *tcp = (const struct tcp_sock *)sk;
	u8 flags = SKE_REF_CONNECTION | SKE_REF_SEQUENCED | SKE_REF_CLIENT;
	u32 own, peer, isn, copied, received;
	bool is_server, is_local;
	u16 port;

	ske_read_nofault(port, sk->sk_dport, gone);
	if (unlikely(!port))
		return sending ? SKE_UNBOUND : SKE_UNIDENTIFIED;
	is_server = is_accepted(tcp);
	if (is_server) {
		ske_read_nofault(port, tcp->inet_conn.icsk_inet.inet_sport, gone);
		flags = SKE_REF_CONNECTION | SKE_REF_SEQUENCED | SKE_REF_SERVER | SKE_REF_SIDE;
	}
	if (!read_client_isn(tcp, is_server, &isn))
		return SKE_UNIDENTIFIED;
	ske_read_nofault(copied, tcp->copied_seq, gone);
	ref->position = copied;
	if (sending) {
		ske_read_nofault(received, tcp->rcv_nxt, gone);
		ske_read_nofault(ref->position, tcp->write_seq, gone);
		/* The peer's FIN takes a number too. */
		ref->unread = received - copied > 1 ? received - copied : 0;
	}
	ske_read_nofault(own, sk->sk_rcv_saddr, gone);
	ske_read_nofault(peer, sk->sk_daddr, gone);
	/* Both ends of an IPv6 connection have this mark. With mapped IPv4 they do not. */
	if (unlikely((__force __be32)own == LOOPBACK4_IPV6) && is_ipv6(sk))
		is_local = ske_socket_is_local(sk);
	else
		is_local = own == peer || ipv4_is_loopback((__force __be32)peer);
	ref->key = key_of(isn);
	ref->label = ntohs((__force __be16)port);
	ref->handle = sk;
	ref->kind = SKETCH_KIND_TCP;
	ref->flags = likely(is_local) ? flags | SKE_REF_LOCAL : flags;
	return SKE_IDENTIFIED;
gone:
	return SKE_UNIDENTIFIED;
}

/* For the socket tracepoints, where the kernel holds a reference to @sk and its file. */
bool ske_tcp_identify_sock(struct sock *sk, bool sending, struct ske_ref *ref)
{
	struct socket *socket = READ_ONCE(sk->sk_socket);

	if (!socket || !ske_socket_is_tcp(sk))
		return false;
	ref->identity = SOCK_INODE(socket)->i_ino;
	return ske_tcp_identify(sk, sending, ref) == SKE_IDENTIFIED;
}

/* Is the socket still that of @ref? It may have been closed, and its memory reused. */
static bool is_still(const struct ske_ref *ref)
{
	u32 isn;

	/* Order the nofault reads before this check. */
	smp_rmb();
	return read_client_isn(ref->handle, ref->flags & SKE_REF_SERVER, &isn) &&
	       key_of(isn) == ref->key;
}

bool ske_tcp_read_ends(const struct ske_ref *ref, struct sketch_message *message)
{
	const struct tcp_sock *tcp = ref->handle;
	bool is_server = ref->flags & SKE_REF_SERVER;
	struct in6_addr own, peer;
	u16 own_port, peer_port;
	u32 sent, received;

	ske_read_nofault(own_port, tcp->inet_conn.icsk_inet.inet_sport, gone);
	ske_read_nofault(peer_port, ((const struct sock *)tcp)->sk_dport, gone);
	read_origin(sent, tcp->snd_una, tcp->bytes_acked, gone);
	read_origin(received, tcp->rcv_nxt, tcp->bytes_received, gone);
	if (!ske_socket_addresses(ref->handle, &own, &peer))
		return false;
	memcpy(message->own_address, &own, sizeof(own));
	memcpy(message->peer_address, &peer, sizeof(peer));
	message->own_port = ntohs((__force __be16)own_port);
	message->peer_port = ntohs((__force __be16)peer_port);
	message->client_isn = is_server ? received - 1 : sent;
	message->server_isn = (is_server ? sent : received) - 1;
	return is_still(ref);
gone:
	return false;
}

bool ske_tcp_read_state(const struct ske_ref *ref, struct ske_tcp_state *state)
{
	const struct tcp_sock *tcp = ref->handle;

	ske_read_nofault(state->end, tcp->rcv_nxt, gone);
	/* TCP updates the timestamp before rcv_nxt, so read them in the opposite order. */
	smp_rmb();
	ske_read_nofault(state->active_us, tcp->tcp_mstamp, gone);
	ske_read_nofault(state->received_jiffies, tcp->inet_conn.icsk_ack.lrcvtime, gone);
	ske_read_nofault(state->sent_jiffies, tcp->lsndtime, gone);
	ske_read_nofault(state->packet_bytes, tcp->mss_cache, gone);
	ske_read_nofault(state->round_trip_us, tcp->srtt_us, gone);
	state->round_trip_us >>= 3;
	return is_still(ref);
gone:
	return false;
}
