// SPDX-License-Identifier: GPL-2.0
/*
 * Gives both ends of a UDP flow or a Unix connection the same key, from what each end knows alone.
 * Loopback addresses repeat in every network namespace, so there the namespace is part of the key.
 */
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/udp.h>
#include <linux/un.h>
#include <net/af_unix.h>
#include <net/ipv6.h>

#include "files.h"

static __always_inline unsigned long namespace_of(struct sock *sk)
{
	unsigned long net = 0;

#ifdef CONFIG_NET_NS
	ske_read_nofault(net, sk->sk_net.net, gone);
gone:
#endif
	return net;
}

static __always_inline void set_ends(struct ske_ref *ref, u64 own, u64 peer, u64 scope)
{
	if (own > peer) {
		swap(own, peer);
		ref->flags |= SKE_REF_SIDE;
	}
	ref->key = ske_mix(ske_mix(ske_hash64(own), peer), scope) | 1;
}

static bool is_loopback(const struct in6_addr *address)
{
	return ipv6_addr_loopback(address) ||
	       (ipv6_addr_v4mapped(address) && ipv4_is_loopback(address->s6_addr32[3]));
}

/* IPv4 addresses are mapped into IPv6. */
noinline bool ske_socket_addresses(const struct sock *sk, struct in6_addr *own,
				   struct in6_addr *peer)
{
	u32 own_v4, peer_v4;
	u16 family;

	ske_read_nofault(family, sk->sk_family, gone);
#if IS_ENABLED(CONFIG_IPV6)
	if (family == AF_INET6)
		return !copy_from_kernel_nofault(peer, &sk->sk_v6_daddr, sizeof(*peer)) &&
		       !copy_from_kernel_nofault(own, &sk->sk_v6_rcv_saddr, sizeof(*own));
#endif
	ske_read_nofault(own_v4, sk->sk_rcv_saddr, gone);
	ske_read_nofault(peer_v4, sk->sk_daddr, gone);
	ipv6_addr_set_v4mapped((__force __be32)own_v4, own);
	ipv6_addr_set_v4mapped((__force __be32)peer_v4, peer);
	return family == AF_INET;
gone:
	return false;
}

/* Is the peer certainly on this machine? */
noinline bool ske_socket_is_local(const struct sock *sk)
{
	struct in6_addr own, peer;

	return ske_socket_addresses(sk, &own, &peer) &&
	       (is_loopback(&peer) || ipv6_addr_equal(&own, &peer));
}

static bool read_udp_peer(const struct ske_socket_use *use, u16 *port, bool *loopback)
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
	*loopback = is_loopback(&peer.v6.sin6_addr);
	return true;
}

static bool connected_to_loopback(const struct ske_socket_info *s)
{
	struct in6_addr own, peer;

	return ske_socket_addresses(s->sk, &own, &peer) && is_loopback(&peer);
}

/* A socket bound to no address does not know its own, so only the ports name a flow. */
static noinline enum ske_identified
identify_udp(const struct ske_socket_info *s, const struct ske_socket_use *use, struct ske_ref *ref)
{
	u16 own_port, peer_port;
	bool loopback;

	ske_read_nofault(own_port, ((const struct inet_sock *)s->sk)->inet_sport, gone);
	ske_read_nofault(peer_port, s->sk->sk_dport, gone);
	if (!own_port)
		return use->sending ? SKE_UNBOUND : SKE_UNIDENTIFIED;
	if (!use->peer || !read_udp_peer(use, &peer_port, &loopback))
		loopback = peer_port && connected_to_loopback(s);
	if (!peer_port && use->sending)
		return SKE_UNIDENTIFIED;
	own_port = ntohs((__force __be16)own_port);
	peer_port = ntohs((__force __be16)peer_port);
	/* Without the sender's address, each datagram is a one-way message with no link. */
	ref->flags = SKE_REF_DATAGRAM | (peer_port ? SKE_REF_CONNECTION : 0) |
		     (loopback ? SKE_REF_LOCAL : 0);
	ref->kind = SKETCH_KIND_UDP;
	ref->label = peer_port ? min(own_port, peer_port) : own_port;
	ref->handle = use->sending ? NULL : s->sk;
	set_ends(ref, own_port, peer_port, loopback ? namespace_of(s->sk) : 0);
	return SKE_IDENTIFIED;
gone:
	return SKE_UNIDENTIFIED;
}

/* A path ends at its NUL, an abstract name only with its length. */
static u64 hash_unix_name(const struct sockaddr_un *address, int length, u64 key)
{
	int i;

	length -= offsetof(struct sockaddr_un, sun_path);
	for (i = 0; i < length && (address->sun_path[i] || !address->sun_path[0]); i++)
		key = ske_mix(key, address->sun_path[i]);
	return key | 1;
}

/* A sender may know only the receiver's name, so that is the key when there is one. */
static noinline bool identify_unix_datagram(const struct ske_socket_info *s, struct sock *receiver,
					    const struct ske_socket_use *use, struct ske_ref *ref)
{
	struct sockaddr_un name;
	struct unix_address *bound;
	int length = min_t(u32, use->peer_length, sizeof(name));

	ref->flags = SKE_REF_DATAGRAM;
	if (use->sending && use->peer && length) {
		if (copy_from_user_nofault(&name, use->peer, length))
			return false;
		ref->handle = NULL;
		ref->key = hash_unix_name(&name, length, namespace_of(s->sk));
		return true;
	}
	if (!ske_is_kernel_pointer(receiver))
		return false;
	ref->handle = receiver;
	ref->key = ske_hash64((unsigned long)receiver) | 1;
	ske_read_nofault(bound, ((struct unix_sock *)receiver)->addr, gone);
	if (!ske_is_kernel_pointer(bound))
		return true;
	ske_read_nofault(length, bound->len, gone);
	length = clamp_t(int, length, 0, sizeof(name));
	if (copy_from_kernel_nofault(&name, bound->name, length))
		return false;
	ref->key = hash_unix_name(&name, length, namespace_of(s->sk));
	return true;
gone:
	return false;
}

static noinline bool identify_unix(const struct ske_socket_info *s,
				   const struct ske_socket_use *use, struct ske_ref *ref)
{
	struct unix_address *own_name, *peer_name;
	struct sock *peer;

	ske_read_nofault(peer, ((struct unix_sock *)s->sk)->peer, gone);
	ref->kind = SKETCH_KIND_UNIX;
	ref->label = s->inode;
	if (s->type == SOCK_DGRAM)
		return identify_unix_datagram(s, use->sending ? peer : s->sk, use, ref);
	if (!ske_is_kernel_pointer(peer))
		return false;
	ske_read_nofault(own_name, ((struct unix_sock *)s->sk)->addr, gone);
	ske_read_nofault(peer_name, ((struct unix_sock *)peer)->addr, gone);
	ref->flags = SKE_REF_CONNECTION | SKE_REF_LOCAL |
		     (s->type == SOCK_SEQPACKET ? SKE_REF_DATAGRAM : 0);
	/* An accepted socket has its listener's name; a client seldom has one. */
	if (!own_name != !peer_name)
		ref->flags |= own_name ? SKE_REF_SERVER : SKE_REF_CLIENT;
	ref->handle = use->sending ? peer : s->sk;
	set_ends(ref, (unsigned long)s->sk, (unsigned long)peer, 0);
	return true;
gone:
	return false;
}

ske_hot bool ske_socket_lookup(const struct ske_file *f, struct ske_socket_info *s)
{
	struct socket *socket = READ_ONCE(f->file->private_data);
	typeof(f->inode->i_ino) inode;
	u16 family, type, protocol;

	if (!ske_is_kernel_pointer(socket) || !ske_is_kernel_pointer(f->inode))
		return false;
	ske_read_nofault(s->sk, socket->sk, gone);
	ske_read_nofault(inode, f->inode->i_ino, gone);
	if (!ske_is_kernel_pointer(s->sk) || !ske_file_unchanged(f))
		return false;
	ske_read_nofault(family, s->sk->sk_family, gone);
	ske_read_nofault(type, s->sk->sk_type, gone);
	ske_read_nofault(protocol, s->sk->sk_protocol, gone);
	s->family = family;
	s->type = type;
	s->protocol = protocol;
	s->inode = inode;
	return true;
gone:
	return false;
}

enum ske_identified ske_socket_identify(const struct ske_file *f, const struct ske_socket_use *use,
					struct ske_ref *ref)
{
	enum ske_identified identified = SKE_UNIDENTIFIED;
	struct ske_socket_info s ske_unzeroed;

	if (!ske_socket_lookup(f, &s))
		return SKE_UNIDENTIFIED;
	ref->identity = s.inode ?: 1;
	ref->position = 0;
	ref->unread = 0;
	if (ske_socket_is_tcp(&s))
		identified = ske_tcp_identify(&s, use->sending, ref);
	else if (s.family == AF_UNIX)
		identified = identify_unix(&s, use, ref) ? SKE_IDENTIFIED : SKE_UNIDENTIFIED;
	else if (ske_socket_is_internet(&s) && s.type == SOCK_DGRAM && s.protocol == IPPROTO_UDP)
		identified = identify_udp(&s, use, ref);
	return ske_file_unchanged(f) ? identified : SKE_UNIDENTIFIED;
}

/* The handle is the receiving socket, which may have been freed. */
bool ske_socket_is_empty(const struct ske_ref *ref)
{
	const struct sock *sk = ref->handle;
	u32 queued, moved = 0;

	ske_read_nofault(queued, sk->sk_receive_queue.qlen, gone);
	if (ref->kind == SKETCH_KIND_UDP)
		ske_read_nofault(moved, ((const struct udp_sock *)sk)->reader_queue.qlen, gone);
	return !queued && !moved;
gone:
	return false;
}
