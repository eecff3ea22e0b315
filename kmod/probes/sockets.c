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
#include <net/compat.h>
#include <net/ipv6.h>

#include "files.h"

/* The address among the arguments of a datagram's syscall. */
struct peer {
	const void __user *address;
	u32 length;
};

/* For a vector, this is the first message's. */
static struct peer find_peer(const struct ske_syscall_state *args)
{
	struct compat_msghdr narrow;
	struct user_msghdr wide;

	if (args->user_form == SKE_USER_NONE)
		return (struct peer){};
	if (args->user_form == SKE_USER_ADDRESS)
		return (struct peer){ args->user, args->count };
	if (args->compat) {
		if (copy_from_user_nofault(&narrow, args->user, offsetof(typeof(narrow), msg_iov)))
			return (struct peer){};
		return (struct peer){ (const void __user *)(unsigned long)narrow.msg_name,
				      narrow.msg_namelen };
	}
	if (copy_from_user_nofault(&wide, args->user, offsetof(typeof(wide), msg_iov)))
		return (struct peer){};
	return (struct peer){ wide.msg_name, wide.msg_namelen };
}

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

static __always_inline bool read_address(struct in6_addr *to, const struct in6_addr *from)
{
	const u64 *halves = (const u64 *)from;
	u64 first, second;

	ske_read_nofault(first, halves[0], gone);
	ske_read_nofault(second, halves[1], gone);
	((u64 *)to)[0] = first;
	((u64 *)to)[1] = second;
	return true;
gone:
	return false;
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
		return read_address(peer, &sk->sk_v6_daddr) &&
		       read_address(own, &sk->sk_v6_rcv_saddr);
#endif
	ske_read_nofault(own_v4, sk->sk_rcv_saddr, gone);
	ske_read_nofault(peer_v4, sk->sk_daddr, gone);
	ipv6_addr_set_v4mapped((__force __be32)own_v4, own);
	ipv6_addr_set_v4mapped((__force __be32)peer_v4, peer);
	return family == AF_INET;
gone:
	return false;
}

/* Is the peer of an IPv6 socket certainly on this machine? */
ske_hot bool ske_socket_is_local(const struct sock *sk)
{
#if IS_ENABLED(CONFIG_IPV6)
	const __be64 *own = (const __be64 *)&sk->sk_v6_rcv_saddr;
	const __be64 *peer = (const __be64 *)&sk->sk_v6_daddr;
	u64 own_high, own_low, high, low;

	ske_read_nofault(high, peer[0], gone);
	ske_read_nofault(low, peer[1], gone);
	if (!high && low == (__force u64)cpu_to_be64(1))
		return true;
	ske_read_nofault(own_high, own[0], gone);
	ske_read_nofault(own_low, own[1], gone);
	return high == own_high && low == own_low;
gone:
#endif
	return false;
}

static bool read_udp_peer(const void __user *address, u16 *port, bool *loopback)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} peer;

	if (copy_from_user_nofault(&peer, address, sizeof(peer.v4)))
		return false;
	*port = (__force u16)peer.v4.sin_port;
	if (peer.v4.sin_family == AF_INET) {
		*loopback = ipv4_is_loopback(peer.v4.sin_addr.s_addr);
		return true;
	}
	if (peer.v4.sin_family != AF_INET6 ||
	    copy_from_user_nofault(&peer, address, offsetof(struct sockaddr_in6, sin6_scope_id)))
		return false;
	*loopback = is_loopback(&peer.v6.sin6_addr);
	return true;
}

static bool connected_to_loopback(const struct sock *sk)
{
	struct in6_addr own, peer;

	return ske_socket_addresses(sk, &own, &peer) && is_loopback(&peer);
}

/* A socket bound to no address does not know its own, so only the ports name a flow. */
static enum ske_identified identify_udp(struct sock *sk, bool sending, const void __user *address,
					struct ske_ref *ref)
{
	u16 own_port, peer_port;
	bool loopback;

	ske_read_nofault(own_port, ((const struct inet_sock *)sk)->inet_sport, gone);
	ske_read_nofault(peer_port, sk->sk_dport, gone);
	if (!own_port)
		return sending ? SKE_UNBOUND : SKE_UNIDENTIFIED;
	if (!address || !read_udp_peer(address, &peer_port, &loopback))
		loopback = peer_port && connected_to_loopback(sk);
	if (!peer_port && sending)
		return SKE_UNIDENTIFIED;
	own_port = ntohs((__force __be16)own_port);
	peer_port = ntohs((__force __be16)peer_port);
	/* Without the sender's address, each datagram is a one-way message with no link. */
	ref->flags = SKE_REF_DATAGRAM | (peer_port ? SKE_REF_CONNECTION : 0) |
		     (loopback ? SKE_REF_LOCAL : 0);
	ref->kind = SKETCH_KIND_UDP;
	ref->label = peer_port ? min(own_port, peer_port) : own_port;
	ref->handle = sending ? NULL : sk;
	set_ends(ref, own_port, peer_port, loopback ? namespace_of(sk) : 0);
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
static bool identify_unix_datagram(struct sock *sk, bool sending, struct peer peer,
				   struct ske_ref *ref)
{
	struct sock *receiver = sk;
	struct sockaddr_un name;
	struct unix_address *bound;
	int length = min_t(u32, peer.length, sizeof(name));

	ref->kind = SKETCH_KIND_UNIX;
	ref->flags = SKE_REF_DATAGRAM;
	if (sending && peer.address && length) {
		if (copy_from_user_nofault(&name, peer.address, length))
			return false;
		ref->handle = NULL;
		ref->key = hash_unix_name(&name, length, namespace_of(sk));
		return true;
	}
	if (sending)
		ske_read_nofault(receiver, ((struct unix_sock *)sk)->peer, gone);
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
	ref->key = hash_unix_name(&name, length, namespace_of(sk));
	return true;
gone:
	return false;
}

static __always_inline bool identify_unix_connection(struct sock *sk, u16 type, bool sending,
						     struct ske_ref *ref)
{
	struct unix_address *own_name, *peer_name;
	struct sock *peer;

	ske_read_nofault(peer, ((struct unix_sock *)sk)->peer, gone);
	if (!ske_is_kernel_pointer(peer))
		return false;
	ske_read_nofault(own_name, ((struct unix_sock *)sk)->addr, gone);
	ske_read_nofault(peer_name, ((struct unix_sock *)peer)->addr, gone);
	ref->kind = SKETCH_KIND_UNIX;
	ref->flags = SKE_REF_CONNECTION | SKE_REF_LOCAL |
		     (type == SOCK_SEQPACKET ? SKE_REF_DATAGRAM : 0);
	/* An accepted socket has its listener's name; a client seldom has one. */
	if (!own_name != !peer_name)
		ref->flags |= own_name ? SKE_REF_SERVER : SKE_REF_CLIENT;
	ref->handle = sending ? peer : sk;
	set_ends(ref, (unsigned long)sk, (unsigned long)peer, 0);
	return true;
gone:
	return false;
}

static noinline enum ske_identified identify_datagrams(struct ske_slot *slot, enum ske_use use,
						       struct sock *sk)
{
	struct peer peer = use == SKE_RECEIVING ? (struct peer){} : find_peer(&slot->syscall);
	struct ske_ref *ref = ske_ref_of(slot, use);
	u16 family, protocol;

	ske_read_nofault(family, sk->sk_family, gone);
	ske_read_nofault(protocol, sk->sk_protocol, gone);
	if (family == AF_UNIX && identify_unix_datagram(sk, use == SKE_SENDING, peer, ref))
		return SKE_IDENTIFIED;
	if ((family == AF_INET || family == AF_INET6) && protocol == IPPROTO_UDP)
		return identify_udp(sk, use == SKE_SENDING, peer.address, ref);
gone:
	return SKE_UNIDENTIFIED;
}

static __always_inline bool carries_requests(u16 family, u16 type)
{
	return (type == SOCK_STREAM || type == SOCK_SEQPACKET) &&
	       (family == AF_INET || family == AF_INET6 || family == AF_VSOCK || family == AF_SMC);
}

/* The TCP of a thread that is filtered out is left unidentified, as nothing depends on it. */
ske_hot enum ske_identified ske_socket_identify(struct ske_slot *slot, enum ske_use use,
						struct file __rcu **entry, struct file *file)
{
	typeof_member(struct inode, i_ino) inode;
	struct socket *socket = READ_ONCE(file->private_data);
	enum ske_identified identified = SKE_UNIDENTIFIED;
	struct ske_ref *ref = ske_ref_of(slot, use);
	u16 family, type;
	struct sock *sk;

	/* A descriptor that only names a socket's path has no socket. */
	if (unlikely(!ske_is_kernel_pointer(socket)))
		return SKE_UNIDENTIFIED;
	ske_read_nofault(sk, socket->sk, gone);
	ske_read_nofault(inode, SOCK_INODE(socket)->i_ino, gone);
	if (unlikely(!ske_is_kernel_pointer(sk) || !ske_file_unchanged(entry, file)))
		return SKE_UNIDENTIFIED;
	/* The kernel gives no socket the number 0. */
	ref->identity = inode;
	if (likely(ske_socket_is_tcp(sk))) {
		if (likely(!slot->thread.muted))
			identified = ske_tcp_identify(sk, use == SKE_SENDING, ref);
	} else {
		ref->label = (u32)inode;
		ref->position = 0;
		ref->unread = 0;
		ske_read_nofault(family, sk->sk_family, gone);
		ske_read_nofault(type, sk->sk_type, gone);
		if (type == SOCK_DGRAM)
			identified = identify_datagrams(slot, use, sk);
		else if (family == AF_UNIX &&
			 identify_unix_connection(sk, type, use == SKE_SENDING, ref))
			identified = SKE_IDENTIFIED;
		else if (carries_requests(family, type) && !slot->thread.muted)
			identified = SKE_UNSUPPORTED;
	}
gone:
	return ske_file_unchanged(entry, file) ? identified : SKE_UNIDENTIFIED;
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
