// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>

#include "lib/util.h"
#include "socket_link.h"

#define IP_LOOPBACK .server = "127.0.0.1", .client = "127.0.0.1"

const struct transport over_tcp = { .type = SOCK_STREAM, IP_LOOPBACK };
const struct transport over_udp = { .type = SOCK_DGRAM, IP_LOOPBACK };
const struct transport over_unix = { .type = SOCK_STREAM };

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static int bound_socket(const struct transport *transport, const char *ip, int port)
{
	union address address = { .v6 = {} };
	/* With the family alone, the kernel makes up a Unix socket's name. */
	socklen_t size = sizeof(sa_family_t);
	int fd, on = 1;

	address.any.sa_family = AF_UNIX;
	if (ip) {
		bool v6 = strchr(ip, ':');

		address.any.sa_family = v6 ? AF_INET6 : AF_INET;
		address.v4.sin_port = htons(port);
		size = sizeof(address);
		if (inet_pton(address.any.sa_family, ip,
			      v6 ? (void *)&address.v6.sin6_addr : &address.v4.sin_addr) != 1)
			die("'%s' is no address", ip);
	}
	fd = MUST(socket(address.any.sa_family, transport->type, transport->protocol));
	if (ip && transport->type == SOCK_STREAM && !transport->protocol)
		MUST(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	MUST(bind(fd, &address.any, size));
	return fd;
}

static void address_to(struct end *end, const struct end *peer)
{
	end->peer_size = sizeof(end->peer);
	MUST(getsockname(peer->fd, (void *)&end->peer, &end->peer_size));
}

/* An IPv4 client reaches a v4-mapped listener by the plain address. */
static void unmap_peer(struct end *end)
{
	union address *peer = (void *)&end->peer;

	peer->v4.sin_family = AF_INET;
	peer->v4.sin_addr.s_addr = peer->v6.sin6_addr.s6_addr32[3];
	end->peer_size = sizeof(peer->v4);
}

void link_open_server(struct link *link, const struct transport *transport,
		      const struct calls *calls)
{
	*link = (struct link){ .client.calls = calls, .server.calls = calls };
	link->server.fd = bound_socket(transport, transport->server, transport->server_port);
	if (transport->type != SOCK_DGRAM) {
		MUST(listen(link->server.fd, 1));
		link->server.must_accept = true;
	}
}

void link_open_client(struct link *link, const struct transport *transport)
{
	struct end *client = &link->client, *server = &link->server;

	client->fd = bound_socket(transport, transport->client, transport->client_port);
	address_to(client, server);
	if (client->peer.ss_family == AF_INET6 && !strchr(transport->client, ':'))
		unmap_peer(client);
	client->addressed = transport->unconnected;
	server->addressed = transport->unconnected;
	client->must_connect = !transport->unconnected;
	if (transport->type == SOCK_DGRAM && !transport->unconnected) {
		address_to(server, client);
		MUST(connect(server->fd, (void *)&server->peer, server->peer_size));
	}
}

struct link link_open(const struct transport *transport, const struct calls *calls)
{
	struct link link;
	int fds[2];

	if (transport->paired) {
		MUST(socketpair(AF_UNIX, transport->type, 0, fds));
		return (struct link){
			.client = { .calls = calls, .fd = fds[0] },
			.server = { .calls = calls, .fd = fds[1] },
		};
	}
	link_open_server(&link, transport, calls);
	link_open_client(&link, transport);
	return link;
}

void end_establish(struct end *end)
{
	if (end->must_accept)
		end->fd = MUST(accept(end->fd, NULL, NULL));
	if (end->must_connect)
		MUST(connect(end->fd, (void *)&end->peer, end->peer_size));
}
