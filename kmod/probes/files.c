// SPDX-License-Identifier: GPL-2.0
/* Identifies pipes and eventfds, and reads how much a pipe contains. */
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/pipe_fs_i.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "files.h"

/* Not exported, so learnt from the first eventfd that is used. */
static const struct file_operations *eventfd_operations;
static siphash_key_t secret __read_mostly;

void ske_files_seed(void)
{
	get_random_bytes(&secret, sizeof(secret));
}

static bool looks_like_eventfd(const struct ske_file *f)
{
	static const char expected[] = "[eventfd]";
	struct dentry *dentry = READ_ONCE(f->file->f_path.dentry);
	const unsigned char *text;
	char name[sizeof(expected)];
	struct super_block *sb;
	unsigned long magic;

	ske_read_nofault(sb, f->inode->i_sb, gone);
	if (!ske_is_kernel_pointer(sb) || !ske_is_kernel_pointer(dentry))
		return false;
	ske_read_nofault(magic, sb->s_magic, gone);
	if (magic != ANON_INODE_FS_MAGIC)
		return false;
	ske_read_nofault(text, dentry->d_name.name, gone);
	return ske_is_kernel_pointer(text) && !copy_from_kernel_nofault(name, text, sizeof(name)) &&
	       !memcmp(name, expected, sizeof(name));
gone:
	return false;
}

static bool identify_eventfd(const struct ske_file *f, struct ske_ref *ref)
{
	const struct file_operations *operations = READ_ONCE(f->file->f_op);
	const struct file_operations *known = READ_ONCE(eventfd_operations);
	u64 hash;

	if (known ? operations != known : !looks_like_eventfd(f))
		return false;
	/*
	 * All eventfds share one inode, so use the context's address, hashed so that it
	 * cannot leak.
	 */
	hash = siphash_1u64((unsigned long)READ_ONCE(f->file->private_data), &secret);
	if (!ske_file_unchanged(f->entry, f->file) || READ_ONCE(f->file->f_op) != operations)
		return false;
	if (!known)
		WRITE_ONCE(eventfd_operations, operations);
	*ref = (struct ske_ref) {
		.key = hash | 1,
		.label = (u32)hash | 1,
		.kind = SKETCH_KIND_EVENTFD,
		.flags = SKE_REF_DATAGRAM,
	};
	return true;
}

noinline enum ske_identified ske_fd_identify(struct ske_slot *slot, enum ske_use use,
					     unsigned int fd)
{
	struct ske_file f ske_unzeroed;
	bool is_known;

	if (!ske_file_lookup(fd, &f))
		return SKE_UNIDENTIFIED;
	if (S_ISSOCK(f.mode))
		return ske_socket_identify(slot, use, f.entry, f.file);
	if (S_ISFIFO(f.mode))
		is_known = ske_pipe_identify(&f, ske_ref_of(slot, use));
	else
		is_known = identify_eventfd(&f, ske_ref_of(slot, use));
	return is_known ? SKE_IDENTIFIED : SKE_UNIDENTIFIED;
}

/* If the pipe was freed the result may be wrong, but then nobody uses the pipe again. */
ske_hot bool ske_ref_is_empty(const struct ske_ref *ref)
{
	const struct pipe_inode_info *pipe = ref->handle;
	unsigned int head, tail;

	if (unlikely(ref->kind != SKETCH_KIND_PIPE))
		return !ref->handle || ref->kind == SKETCH_KIND_TCP || ske_socket_is_empty(ref);
	ske_read_nofault(head, pipe->head, gone);
	ske_read_nofault(tail, pipe->tail, gone);
	return head == tail;
gone:
	return false;
}

/* Racy like ske_ref_is_empty(). Returns -1 for an enlarged pipe, which is too long to walk. */
long ske_pipe_count_unread(const struct ske_ref *ref)
{
	const struct pipe_inode_info *pipe = ref->handle;
	unsigned int head, tail;
	const struct pipe_buffer *buffers;
	unsigned int slots, length;
	long total = 0;

	ske_read_nofault(head, pipe->head, gone);
	ske_read_nofault(tail, pipe->tail, gone);
	ske_read_nofault(slots, pipe->ring_size, gone);
	ske_read_nofault(buffers, pipe->bufs, gone);
	if (slots > PIPE_DEF_BUFFERS || head - tail > slots || !slots ||
	    !ske_is_kernel_pointer(buffers))
		return -1;
	for (; tail != head; tail++) {
		ske_read_nofault(length, buffers[tail & (slots - 1)].len, gone);
		total += length;
	}
	return total;
gone:
	return -1;
}
