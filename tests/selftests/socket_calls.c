// SPDX-License-Identifier: GPL-2.0
/* Every pair of system calls that moves data over a socket. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/util.h"
#include "socket_link.h"

static ssize_t do_write(struct end *end, void *data, size_t size)
{
	return write(end->fd, data, size);
}

static ssize_t do_read(struct end *end, void *data, size_t size)
{
	return read(end->fd, data, size);
}

const struct calls by_read = { do_write, do_read };

static ssize_t do_send(struct end *end, void *data, size_t size)
{
	return send(end->fd, data, size, 0);
}

static ssize_t do_recv(struct end *end, void *data, size_t size)
{
	return recv(end->fd, data, size, 0);
}

const struct calls by_recv = { do_send, do_recv };

static ssize_t do_sendto(struct end *end, void *data, size_t size)
{
	if (!end->addressed)
		return sendto(end->fd, data, size, MSG_NOSIGNAL, NULL, 0);
	return sendto(end->fd, data, size, 0, (void *)&end->peer, end->peer_size);
}

static ssize_t do_recvfrom(struct end *end, void *data, size_t size)
{
	end->peer_size = sizeof(end->peer);
	return recvfrom(end->fd, data, size, 0, (void *)&end->peer, &end->peer_size);
}

const struct calls by_recvfrom = { do_sendto, do_recvfrom };

static void halve(struct iovec *halves, char *data, size_t size)
{
	halves[0] = (struct iovec){ data, size / 2 };
	halves[1] = (struct iovec){ data + size / 2, size - size / 2 };
}

static ssize_t do_writev(struct end *end, void *data, size_t size)
{
	struct iovec halves[2];

	halve(halves, data, size);
	return writev(end->fd, halves, 2);
}

static ssize_t do_readv(struct end *end, void *data, size_t size)
{
	struct iovec halves[2];

	halve(halves, data, size);
	return readv(end->fd, halves, 2);
}

const struct calls by_readv = { do_writev, do_readv };

static struct msghdr header_for(struct end *end, struct iovec *halves, void *data, size_t size,
				socklen_t peer_size)
{
	halve(halves, data, size);
	return (struct msghdr){
		.msg_name = end->addressed ? &end->peer : NULL,
		.msg_namelen = end->addressed ? peer_size : 0,
		.msg_iov = halves,
		.msg_iovlen = 2,
	};
}

static ssize_t do_sendmsg(struct end *end, void *data, size_t size)
{
	struct iovec halves[2];
	struct msghdr header = header_for(end, halves, data, size, end->peer_size);

	return sendmsg(end->fd, &header, 0);
}

static ssize_t do_recvmsg(struct end *end, void *data, size_t size)
{
	struct iovec halves[2];
	struct msghdr header = header_for(end, halves, data, size, sizeof(end->peer));
	ssize_t got = recvmsg(end->fd, &header, 0);

	end->peer_size = header.msg_namelen;
	return got;
}

const struct calls by_recvmsg = { do_sendmsg, do_recvmsg };

static ssize_t do_sendmmsg(struct end *end, void *data, size_t size)
{
	struct iovec halves[2];
	struct mmsghdr batch = { .msg_hdr = header_for(end, halves, data, size, end->peer_size) };

	MUST(sendmmsg(end->fd, &batch, 1, 0));
	return batch.msg_len;
}

static ssize_t do_recvmmsg(struct end *end, void *data, size_t size)
{
	struct iovec halves[2];
	struct mmsghdr batch = {
		.msg_hdr = header_for(end, halves, data, size, sizeof(end->peer)),
	};

	MUST(recvmmsg(end->fd, &batch, 1, 0, NULL));
	end->peer_size = batch.msg_hdr.msg_namelen;
	return batch.msg_len;
}

const struct calls by_recvmmsg = { do_sendmmsg, do_recvmmsg };

static void prepare_file(struct end *end)
{
	if (end->file)
		return;
	end->file = MUST(memfd_create("message", 0));
	MUST(pipe(end->pipe));
}

static ssize_t do_sendfile(struct end *end, void *data, size_t size)
{
	prepare_file(end);
	MUST(pwrite(end->file, data, size, 0));
	return sendfile(end->fd, end->file, &(off_t){ 0 }, size);
}

const struct calls by_sendfile = { do_sendfile, do_read };

static ssize_t splice_out(struct end *end, void *data, size_t size)
{
	prepare_file(end);
	MUST(pwrite(end->file, data, size, 0));
	size = MUST(splice(end->file, &(loff_t){ 0 }, end->pipe[1], NULL, size, 0));
	return splice(end->pipe[0], NULL, end->fd, NULL, size, 0);
}

static ssize_t splice_in(struct end *end, void *data, size_t size)
{
	prepare_file(end);
	size = MUST(splice(end->fd, NULL, end->pipe[1], NULL, size, 0));
	size = MUST(splice(end->pipe[0], NULL, end->file, &(loff_t){ 0 }, size, 0));
	return pread(end->file, data, size, 0);
}

const struct calls by_splice = { splice_out, splice_in };

/* Twice, so that a peek taken for a read puts the byte counts out of step for good. */
static ssize_t peek_then_recv(struct end *end, void *data, size_t size)
{
	MUST(recv(end->fd, data, size, MSG_PEEK));
	MUST(recvmsg(end->fd, &(struct msghdr){
		.msg_iov = &(struct iovec){ data, size },
		.msg_iovlen = 1,
	}, MSG_PEEK));
	return recv(end->fd, data, size, 0);
}

const struct calls by_peek = { do_send, peek_then_recv };
