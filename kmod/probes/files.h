/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Identifies the object behind a descriptor of the current task, without taking a
 * reference. RCU keeps the fd table and the struct file readable, but a close in
 * another thread frees the inode and private data at once. So those are read with
 * ske_read_nofault(), and the values are used only if the descriptor still has the same
 * file afterwards.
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
	struct file __rcu **entry;	/* in the descriptor table */
	struct file *file;
	struct inode *inode;
	umode_t mode;
};

/* How a socket is used. With the last two, the syscall's arguments may name a peer. */
enum ske_use {
	SKE_RECEIVING,
	SKE_RECEIVED,
	SKE_SENDING,
};

enum ske_identified {
	SKE_UNIDENTIFIED,
	SKE_IDENTIFIED,
	SKE_UNBOUND,		/* this send binds the port, or connects by TCP fast open */
	SKE_UNSUPPORTED,	/* a connection that is not followed, such as MPTCP's */
};

/* files.c */
enum ske_identified ske_fd_identify(struct ske_slot *slot, enum ske_use use, unsigned int fd);
long ske_pipe_count_unread(const struct ske_ref *ref);
void ske_files_seed(void);

/* sockets.c */
enum ske_identified ske_socket_identify(struct ske_slot *slot, enum ske_use use,
					struct file __rcu **entry, struct file *file);
bool ske_socket_addresses(const struct sock *sk, struct in6_addr *own, struct in6_addr *peer);
bool ske_socket_is_local(const struct sock *sk);
bool ske_socket_is_empty(const struct ske_ref *ref);

/* tcp.c */
bool ske_socket_is_tcp(const struct sock *sk);
enum ske_identified ske_tcp_identify(const struct sock *sk, bool sending, struct ske_ref *ref);
bool ske_tcp_identify_sock(struct sock *sk, bool sending, struct ske_ref *ref);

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

static __always_inline bool ske_file_unchanged(struct file __rcu **entry, const struct file *file)
{
	/* Order the nofault reads before this check. */
	smp_rmb();
	return likely(rcu_access_pointer(*entry) == file);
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
	return ske_is_kernel_pointer(pipe) && ske_file_unchanged(f->entry, f->file);
gone:
	return false;
}

/* A seekable file carries no messages. The inode's type would not tell it from an eventfd. */
static __always_inline bool ske_file_is_stored(const struct ske_file *f)
{
	return READ_ONCE(f->file->f_mode) & FMODE_PREAD;
}

/* The part of the thread's op that identifying fills in. */
static __always_inline struct ske_ref *ske_ref_of(struct ske_slot *slot, enum ske_use use)
{
	return use == SKE_SENDING ? &slot->thread.op.out : &slot->thread.op.in;
}

#endif
