// SPDX-License-Identifier: GPL-2.0
/*
 * Gives both ends of a connection the same key, from what each end knows alone.
 * Loopback addresses repeat in every network namespace, so there the namespace is
 * part of the key. Elsewhere it is not, so that a veth pair's ends match.
 */
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <linux/un.h>
#include <net/af_unix.h>
#include <net/ipv6.h>

#include "remote.h"

struct socket_info {
	struct sock *sk;
	unsigned int family, type, protocol;	/* wide, or they are compared by way of the stack */
	u32 inode;
};

static __always_inline unsigned long namespace_of(struct sock *sk)
{
	unsigned long net = 0;

#ifdef CONFIG_NET_NS
	sk_peek(net, sk->sk_net.net, gone);
gone:
#endif
	return net;
}

static __always_inline void set_ends(struct sk_ref *ref, u64 own, u64 peer, u64 scope)
{
	if (own > peer) {
		swap(own, peer);
		ref->flags |= SK_REF_SIDE;
	}
	ref->key = sk_mix(sk_mix(sk_stir(own), peer), scope) | 1;
}

/* The addresses of an internet socket, each reduced to 48 bits. */
struct addresses {
	u64 own, peer;
	bool local;
};

static u64 reduce_v6(const struct in6_addr *address)
{
	return sk_mix(sk_stir(*(const u64 *)&address->s6_addr[0]),
		      *(const u64 *)&address->s6_addr[8]) >> 16;
}

static bool peek_v6(struct sock *sk, struct in6_addr *own, struct in6_addr *peer)
{
#if IS_ENABLED(CONFIG_IPV6)
	return !copy_from_kernel_nofault(peer, &sk->sk_v6_daddr, sizeof(*peer)) &&
	       !copy_from_kernel_nofault(own, &sk->sk_v6_rcv_saddr, sizeof(*own));
#else
	return false;
#endif
}

/* Leaves @a alone for an IPv4-mapped peer, whom the IPv4 fields describe. */
static noinline bool read_v6(struct sock *sk, struct addresses *a)
{
	struct in6_addr own __aligned(8), peer __aligned(8);

	if (!peek_v6(sk, &own, &peer))
		return false;
	if (!ipv6_addr_v4mapped(&peer)) {
		a->own = reduce_v6(&own);
		a->peer = reduce_v6(&peer);
		a->local = ipv6_addr_loopback(&peer) || a->own == a->peer;
	}
	return true;
}

static __always_inline bool read_addresses(const struct socket_info *s, struct addresses *a)
{
	u32 own, peer;

	sk_peek(own, s->sk->sk_rcv_saddr, gone);
	sk_peek(peer, s->sk->sk_daddr, gone);
	a->own = own;
	a->peer = peer;
	a->local = own == peer || ipv4_is_loopback((__force __be32)peer);
	if (s->family == AF_INET6) {
		struct addresses v6 = *a;

		if (!read_v6(s->sk, &v6))
			return false;
		*a = v6;
	}
	return true;
gone:
	return false;
}

static __always_inline bool name_tcp(const struct socket_info *s, bool sending, struct sk_ref *ref)
{
	const struct tcp_sock *tcp = (const struct tcp_sock *)s->sk;
	u16 own_port, peer_port;
	struct addresses a;
	u32 backlog;

	sk_peek(own_port, ((const struct inet_sock *)s->sk)->inet_sport, gone);
	sk_peek(peer_port, s->sk->sk_dport, gone);
	sk_peek(backlog, s->sk->sk_max_ack_backlog, gone);
	if (sending)
		sk_peek(ref->position, tcp->write_seq, gone);
	else
		sk_peek(ref->position, tcp->copied_seq, gone);
	if (!peer_port || !read_addresses(s, &a))
		return false;
	/* An accepted socket keeps its listener's backlog, which tells the role at any time. */
	ref->flags = SK_REF_CONNECTION | SK_REF_SEQUENCED | (backlog ? SK_REF_SERVER : SK_REF_CLIENT) |
		     (a.local ? SK_REF_LOCAL : 0);
	ref->kind = SKETCH_KIND_TCP;
	ref->label = ntohs((__force __be16)(backlog ? own_port : peer_port));
	ref->handle = NULL;
	set_ends(ref, a.own << 16 | own_port, a.peer << 16 | peer_port,
		 a.local ? namespace_of(s->sk) : 0);
	return true;
gone:
	return false;
}

static bool read_udp_peer(const struct sk_socket_use *use, u16 *port, bool *loopback)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} peer;

	if (copy_from_user_nofault(&peer, use->peer, sizeof(peer.v4)))
		return false;
	*port = (__force u16)peer.v4.sin_port;
	if (peer.v4.sin_family == AF_INET) {
		*loopback = ipv4_is_loopback(peer.v4.sin_addr.s_addr);
		return true;
	}
	if (peer.v4.sin_family != AF_INET6 ||
	    copy_from_user_nofault(&peer, use->peer, offsetof(struct sockaddr_in6, sin6_scope_id)))
		return false;
	*loopback = ipv6_addr_loopback(&peer.v6.sin6_addr) ||
		    (ipv6_addr_v4mapped(&peer.v6.sin6_addr) &&
		     ipv4_is_loopback(peer.v6.sin6_addr.s6_addr32[3]));
	return true;
}

static bool connected_to_loopback(const struct socket_info *s)
{
	struct addresses a;

	if (!read_addresses(s, &a))
		return false;
	return a.peer >> 32 ? a.peer == reduce_v6(&(struct in6_addr)IN6ADDR_LOOPBACK_INIT) :
			      ipv4_is_loopback((__force __be32)a.peer);
}

/* A socket bound to no address does not know its own, so only the ports name a flow. */
static noinline enum sk_named name_udp(const struct socket_info *s,
				       const struct sk_socket_use *use, struct sk_ref *ref)
{
	u16 own_port, peer_port;
	bool loopback;

	sk_peek(own_port, ((const struct inet_sock *)s->sk)->inet_sport, gone);
	sk_peek(peer_port, s->sk->sk_dport, gone);
	if (!own_port)
		return use->sending ? SK_UNBOUND : SK_UNNAMED;
	if (!use->peer || !read_udp_peer(use, &peer_port, &loopback))
		loopback = peer_port && connected_to_loopback(s);
	if (!peer_port && use->sending)
		return SK_UNNAMED;
	own_port = ntohs((__force __be16)own_port);
	peer_port = ntohs((__force __be16)peer_port);
	/* Without the sender's address, each datagram is work from nobody. */
	ref->flags = SK_REF_DATAGRAM | (peer_port ? SK_REF_CONNECTION : 0) |
		     (loopback ? SK_REF_LOCAL : 0);
	ref->kind = SKETCH_KIND_UDP;
	ref->label = peer_port ? min(own_port, peer_port) : own_port;
	ref->handle = use->sending ? NULL : s->sk;
	set_ends(ref, own_port, peer_port, loopback ? namespace_of(s->sk) : 0);
	return SK_NAMED;
gone:
	return SK_UNNAMED;
}

/* A path ends at its NUL, an abstract name only with its length. */
static u64 hash_unix_name(const struct sockaddr_un *address, int length, u64 key)
{
	int i;

	length -= offsetof(struct sockaddr_un, sun_path);
	for (i = 0; i < length && (address->sun_path[i] || !address->sun_path[0]); i++)
		key = sk_mix(key, address->sun_path[i]);
	return key | 1;
}

/* A sender may know only the receiver's name, so that is the key when there is one. */
static noinline bool name_unix_datagram(const struct socket_info *s, struct sock *receiver,
					const struct sk_socket_use *use, struct sk_ref *ref)
{
	struct sockaddr_un name;
	struct unix_address *bound;
	int length = min_t(u32, use->peer_length, sizeof(name));

	ref->flags = SK_REF_DATAGRAM;
	if (use->sending && use->peer && length) {
		if (copy_from_user_nofault(&name, use->peer, length))
			return false;
		ref->handle = NULL;
		ref->key = hash_unix_name(&name, length, namespace_of(s->sk));
		return true;
	}
	if (!sk_is_kernel_pointer(receiver))
		return false;
	ref->handle = receiver;
	ref->key = sk_stir((unsigned long)receiver) | 1;
	sk_peek(bound, ((struct unix_sock *)receiver)->addr, gone);
	if (!sk_is_kernel_pointer(bound))
		return true;
	sk_peek(length, bound->len, gone);
	length = clamp_t(int, length, 0, sizeof(name));
	if (copy_from_kernel_nofault(&name, bound->name, length))
		return false;
	ref->key = hash_unix_name(&name, length, namespace_of(s->sk));
	return true;
gone:
	return false;
}

static noinline bool name_unix(const struct socket_info *s, const struct sk_socket_use *use,
			       struct sk_ref *ref)
{
	struct unix_address *own_name, *peer_name;
	struct sock *peer;

	sk_peek(peer, ((struct unix_sock *)s->sk)->peer, gone);
	ref->kind = SKETCH_KIND_UNIX;
	ref->label = s->inode;
	if (s->type == SOCK_DGRAM)
		return name_unix_datagram(s, use->sending ? peer : s->sk, use, ref);
	if (!sk_is_kernel_pointer(peer))
		return false;
	sk_peek(own_name, ((struct unix_sock *)s->sk)->addr, gone);
	sk_peek(peer_name, ((struct unix_sock *)peer)->addr, gone);
	ref->flags = SK_REF_CONNECTION | SK_REF_LOCAL |
		     (s->type == SOCK_SEQPACKET ? SK_REF_DATAGRAM : 0);
	/* An accepted socket has its listener's name; a client seldom has one. */
	if (!own_name != !peer_name)
		ref->flags |= own_name ? SK_REF_SERVER : SK_REF_CLIENT;
	ref->handle = use->sending ? peer : s->sk;
	set_ends(ref, (unsigned long)s->sk, (unsigned long)peer, 0);
	return true;
gone:
	return false;
}

static __always_inline bool is_internet(const struct socket_info *s)
{
	return s->family == AF_INET || s->family == AF_INET6;
}

static __always_inline bool open_socket(const struct sk_file *f, struct socket_info *s)
{
	struct socket *socket = READ_ONCE(f->file->private_data);
	typeof(f->inode->i_ino) inode;
	u16 family, type, protocol;

	if (!sk_is_kernel_pointer(socket) || !sk_is_kernel_pointer(f->inode))
		return false;
	sk_peek(s->sk, socket->sk, gone);
	sk_peek(inode, f->inode->i_ino, gone);
	if (!sk_is_kernel_pointer(s->sk) || !sk_file_unchanged(f))
		return false;
	sk_peek(family, s->sk->sk_family, gone);
	sk_peek(type, s->sk->sk_type, gone);
	sk_peek(protocol, s->sk->sk_protocol, gone);
	s->family = family;
	s->type = type;
	s->protocol = protocol;
	s->inode = inode;
	return true;
gone:
	return false;
}

static __always_inline bool is_tcp(const struct socket_info *s)
{
	return s->protocol == IPPROTO_TCP && s->type == SOCK_STREAM && is_internet(s);
}

/* The short way, for TCP over IPv4 alone. */
sk_hot bool sk_name_tcp(const struct sk_file *f, bool sending, struct sk_ref *ref)
{
	struct socket_info s sk_unzeroed;

	if (unlikely(!open_socket(f, &s) || s.family != AF_INET || !is_tcp(&s)))
		return false;
	ref->identity = s.inode ?: 1;
	return name_tcp(&s, sending, ref) && sk_file_unchanged(f);
}

enum sk_named sk_name_socket(const struct sk_file *f, const struct sk_socket_use *use,
			     struct sk_ref *ref)
{
	enum sk_named named = SK_UNNAMED;
	struct socket_info s sk_unzeroed;

	if (!open_socket(f, &s))
		return SK_UNNAMED;
	ref->identity = s.inode ?: 1;
	ref->position = 0;
	if (is_tcp(&s))
		named = name_tcp(&s, use->sending, ref) ? SK_NAMED : SK_UNNAMED;
	else if (s.family == AF_UNIX)
		named = name_unix(&s, use, ref) ? SK_NAMED : SK_UNNAMED;
	else if (is_internet(&s) && s.type == SOCK_DGRAM && s.protocol == IPPROTO_UDP)
		named = name_udp(&s, use, ref);
	return sk_file_unchanged(f) ? named : SK_UNNAMED;
}

static bool reopen_tcp(unsigned int fd, const struct sk_ref *ref, struct sk_file *f,
		       struct socket_info *s)
{
	return sk_file_open(fd, f) && S_ISSOCK(f->mode) && open_socket(f, s) && is_tcp(s) &&
	       (s->inode ?: 1) == ref->identity;
}

bool sk_tcp_read_ends(unsigned int fd, const struct sk_ref *ref, struct sketch_message *message)
{
	struct in6_addr own __aligned(8), peer __aligned(8);
	u16 own_port, peer_port;
	u32 own_v4, peer_v4;
	struct socket_info s;
	struct sk_file f;

	if (!reopen_tcp(fd, ref, &f, &s))
		return false;
	sk_peek(own_port, ((const struct inet_sock *)s.sk)->inet_sport, gone);
	sk_peek(peer_port, s.sk->sk_dport, gone);
	sk_peek(own_v4, s.sk->sk_rcv_saddr, gone);
	sk_peek(peer_v4, s.sk->sk_daddr, gone);
	if (s.family == AF_INET6 && !peek_v6(s.sk, &own, &peer))
		return false;
	if (s.family == AF_INET || ipv6_addr_v4mapped(&peer)) {
		ipv6_addr_set_v4mapped((__force __be32)own_v4, &own);
		ipv6_addr_set_v4mapped((__force __be32)peer_v4, &peer);
	}
	memcpy(message->own_address, &own, sizeof(own));
	memcpy(message->peer_address, &peer, sizeof(peer));
	message->own_port = ntohs((__force __be16)own_port);
	message->peer_port = ntohs((__force __be16)peer_port);
	return sk_file_unchanged(&f);
gone:
	return false;
}

bool sk_tcp_read_state(unsigned int fd, const struct sk_ref *ref, struct sk_tcp_state *state)
{
	const struct tcp_sock *tcp;
	struct socket_info s;
	struct sk_file f;

	if (!reopen_tcp(fd, ref, &f, &s))
		return false;
	tcp = (const struct tcp_sock *)s.sk;
	sk_peek(state->end, tcp->rcv_nxt, gone);
	/* TCP stamps a packet before it takes its bytes, so the time is then no older than they. */
	smp_rmb();
	sk_peek(state->active_us, tcp->tcp_mstamp, gone);
	sk_peek(state->received_jiffies, tcp->inet_conn.icsk_ack.lrcvtime, gone);
	sk_peek(state->sent_jiffies, tcp->lsndtime, gone);
	sk_peek(state->packet_bytes, tcp->mss_cache, gone);
	sk_peek(state->round_trip_us, tcp->srtt_us, gone);
	state->round_trip_us >>= 3;
	return sk_file_unchanged(&f);
gone:
	return false;
}

/* The handle is the receiving socket, which may have gone. */
bool sk_socket_is_empty(const struct sk_ref *ref)
{
	const struct sock *sk = ref->handle;
	u32 queued, moved = 0;

	sk_peek(queued, sk->sk_receive_queue.qlen, gone);
	if (ref->kind == SKETCH_KIND_UDP)
		sk_peek(moved, ((const struct udp_sock *)sk)->reader_queue.qlen, gone);
	return !queued && !moved;
gone:
	return false;
}
