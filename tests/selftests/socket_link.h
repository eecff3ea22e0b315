/* SPDX-License-Identifier: GPL-2.0 */
/* The two ends of a conversation, over any transport and by any system calls. */
#ifndef SELFTEST_SOCKET_LINK_H
#define SELFTEST_SOCKET_LINK_H

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>

struct end;

/* Each moves up to @size bytes, and returns as read and write do. */
struct calls {
	ssize_t (*send)(struct end *end, void *data, size_t size);
	ssize_t (*receive)(struct end *end, void *data, size_t size);
};

extern const struct calls by_read, by_recv, by_recvfrom, by_recvmsg, by_recvmmsg, by_readv,
	by_sendfile, by_splice, by_peek;

struct end {
	const struct calls *calls;
	int fd;			/* or a System V id */
	bool must_accept;
	bool must_connect;
	bool addressed;		/* every call names the peer */
	struct sockaddr_storage peer;
	socklen_t peer_size;
	int send_key;		/* a System V message type or semaphore number */
	int receive_key;
	int file;		/* for sendfile and splice, made on first use */
	int pipe[2];
};

struct link {
	struct end client;
	struct end server;
};

/**
 * struct transport - how to make a link
 * @type: SOCK_STREAM and its kin
 * @protocol: 0 for the usual one
 * @server: an IP address of either family; NULL for a Unix socket
 * @client: likewise
 * @server_port: 0 for any
 * @client_port: 0 for any
 * @unconnected: leave datagram sockets so
 * @paired: use socketpair
 */
struct transport {
	int type;
	int protocol;
	const char *server;
	const char *client;
	int server_port;
	int client_port;
	bool unconnected;
	bool paired;
};

extern const struct transport over_tcp, over_udp, over_unix;

struct link link_open(const struct transport *transport, const struct calls *calls);

/* The steps of link_open(), for a caller that changes namespace between them. */
void link_open_server(struct link *link, const struct transport *transport,
		      const struct calls *calls);
void link_open_client(struct link *link, const struct transport *transport);

/* Accept or connect, in the task that will use this end. */
void end_establish(struct end *end);

#endif
