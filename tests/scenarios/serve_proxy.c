// SPDX-License-Identifier: GPL-2.0
/*
 * An event loop that forwards each request over a pool of connections. As in
 * nginx the pool grows on demand, so no request waits in user space.
 */
#include <err.h>
#include <unistd.h>

#include "servers.h"

/* For a pooled connection in use, the client that it serves; else 0. */
static int client_of[WIRE_MAX_FD];
static int idle[WIRE_MAX_FD];
static int nr_idle;

static void forward(const struct server *server, int poller, int client, uint32_t request)
{
	int back;

	if (nr_idle) {
		back = idle[--nr_idle];
	} else {
		back = wire_connect(&server->back_ends[0]);
		wire_watch(poller, back);
	}
	client_of[back] = client;
	wire_send(back, request);
}

static void answer(int back, uint32_t request)
{
	if (!request)
		errx(1, "the back end hung up");
	wire_send(client_of[back], request);
	client_of[back] = 0;
	idle[nr_idle++] = back;
}

void serve_by_proxy(void *arg)
{
	const struct server *server = arg;
	int poller = wire_poller(&server->service);
	int fds[WIRE_BATCH];

	for (;;) {
		int count = wire_ready(poller, &server->service, fds);

		for (int i = 0; i < count; i++) {
			uint32_t request = wire_receive(fds[i]);

			if (client_of[fds[i]])
				answer(fds[i], request);
			else if (request)
				forward(server, poller, fds[i], request);
			else
				close(fds[i]);
		}
	}
}
