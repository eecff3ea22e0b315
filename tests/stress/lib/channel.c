// SPDX-License-Identifier: GPL-2.0
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "channel.h"
#include "util.h"

static int loopback_socket(int type)
{
	struct sockaddr_in any_port = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int fd = MUST(socket(AF_INET, type, 0));

	MUST(bind(fd, (struct sockaddr *)&any_port, sizeof(any_port)));
	return fd;
}

static void connect_to(int fd, int peer)
{
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);

	MUST(getsockname(peer, (struct sockaddr *)&address, &size));
	MUST(connect(fd, (struct sockaddr *)&address, size));
}

static struct channel open_tcp(void)
{
	int listener = loopback_socket(SOCK_STREAM);
	struct channel channel = { .out = MUST(socket(AF_INET, SOCK_STREAM, 0)) };

	MUST(listen(listener, 1));
	connect_to(channel.out, listener);
	channel.in = MUST(accept(listener, NULL, NULL));
	close(listener);
	return channel;
}

struct channel channel_open(enum channel_kind kind)
{
	int fds[2];

	switch (kind) {
	case CHANNEL_PIPE:
		MUST(pipe(fds));
		break;
	case CHANNEL_EVENTFD:
		fds[0] = MUST(eventfd(0, 0));
		fds[1] = MUST(dup(fds[0]));
		break;
	case CHANNEL_UNIX:
	case CHANNEL_UNIX_DGRAM:
		MUST(socketpair(AF_UNIX, kind == CHANNEL_UNIX ? SOCK_STREAM : SOCK_DGRAM, 0, fds));
		break;
	case CHANNEL_UDP:
		fds[0] = loopback_socket(SOCK_DGRAM);
		fds[1] = loopback_socket(SOCK_DGRAM);
		connect_to(fds[0], fds[1]);
		connect_to(fds[1], fds[0]);
		break;
	default:
		return open_tcp();
	}
	return (struct channel){ .in = fds[0], .out = fds[1] };
}

void channel_close(struct channel channel)
{
	close(channel.in);
	close(channel.out);
}
