/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names the object behind a descriptor of the current task, taking no reference.
 * RCU keeps the table and the struct file readable, but another thread's close
 * frees what they lead to at once. So those fields are only peeked at, and count
 * if the descriptor still holds the same file afterwards.
 */
#ifndef SKE_PROBES_FILES_H
#define SKE_PROBES_FILES_H

#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/in.h>
#include <linux/net.h>
#include <linux/nospec.h>

#include "internal.h"

struct ske_file {
	struct file __rcu **entry;
	struct file *file;
	struct inode *inode;
	umode_t mode;
};

/* What is behind a socket's descriptor. */
struct ske_socket_info {
	struct sock *sk;
	unsigned int family, type, protocol;	/* wide, or they are compared by way of the stack */
	u32 inode;
};

/* How a socket is used. @peer is where a datagram goes or came from, if the call says. */
struct ske_socket_use {
	bool sending;
	const void __user *peer;
	u32 peer_length;
};

enum ske_identified {
	SKE_UNIDENTIFIED,
	SKE_IDENTIFIED,
	SKE_UNBOUND,		/* it gets its port, or with TCP's fast open its peer, in this send */
};

enum ske_identified ske_file_identify(const struct ske_file *f, struct ske_ref *ref);
enum ske_identified ske_socket_identify(const struct ske_file *f, const struct ske_socket_use *use,
					struct ske_ref *ref);
bool ske_socket_lookup(const struct ske_file *f, struct ske_socket_info *s);
bool ske_socket_addresses(const struct sock *sk, struct in6_addr *own, struct in6_addr *peer);
bool ske_socket_is_local(const struct sock *sk);
bool ske_socket_is_empty(const struct ske_ref *ref);
long ske_pipe_count_unread(const struct ske_ref *ref);
void ske_files_seed(void);

/* tcp.c */
enum ske_identified ske_tcp_identify(const struct ske_socket_info *s, bool sending,
				     struct ske_ref *ref);
bool ske_tcp_identify_file(const struct ske_file *f, bool sending, struct ske_ref *ref);
bool ske_tcp_identify_sock(struct sock *sk, bool sending, struct ske_ref *ref);

static __always_inline bool ske_socket_is_internet(const struct ske_socket_info *s)
{
	return s->family == AF_INET || s->family == AF_INET6;
}

static __always_inline bool ske_socket_is_tcp(const struct ske_socket_info *s)
{
	return s->protocol == IPPROTO_TCP && s->type == SOCK_STREAM && ske_socket_is_internet(s);
}

static __always_inline bool ske_file_lookup(unsigned int fd, struct ske_file *f)
{
	struct fdtable *table = rcu_dereference_raw(current->files->fdt);
	unsigned int size = table->max_fds;

	if (unlikely(fd >= size))
		return false;
	f->entry = &table->fd[array_index_nospec(fd, size)];
	f->file = rcu_dereference_raw(*f->entry);
	if (unlikely(!f->file))
		return false;
	f->inode = READ_ONCE(f->file->f_inode);
	if (unlikely(!ske_is_kernel_pointer(f->inode)))
		return false;
	ske_read_nofault(f->mode, f->inode->i_mode, gone);
	return true;
gone:
	return false;
}

/* It has positions, so it carries no messages. Its type would not tell it from an eventfd. */
static __always_inline bool ske_file_is_stored(const struct ske_file *f)
{
	return READ_ONCE(f->file->f_mode) & FMODE_PREAD;
}

static __always_inline bool ske_file_unchanged(const struct ske_file *f)
{
	/* The peeks come before this check. */
	smp_rmb();
	return rcu_access_pointer(*f->entry) == f->file;
}

static __always_inline bool ske_pipe_identify(const struct ske_file *f, struct ske_ref *ref)
{
	const void *pipe = READ_ONCE(f->file->private_data);
	typeof(f->inode->i_ino) number;

	ske_read_nofault(number, f->inode->i_ino, gone);
	ref->key = ske_hash64((unsigned long)f->inode + ((u64)number << 32)) | 1;
	ref->label = number;
	ref->handle = pipe;
	ref->kind = SKETCH_KIND_PIPE;
	ref->flags = 0;
	ref->position = 0;
	return ske_is_kernel_pointer(pipe) && ske_file_unchanged(f);
gone:
	return false;
}

#endif
