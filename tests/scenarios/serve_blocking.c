// SPDX-License-Identifier: GPL-2.0
/* Servers that give each connection a process or a thread of its own. */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "crew.h"
#include "servers.h"

struct connection {
	const struct server *server;
	int fd;
};

static void converse(const struct server *server, int fd)
{
	int back[MAX_BACK_ENDS], count = server->nr_back_ends;
	uint32_t request;

	for (int i = 0; i < count; i++)
		back[i] = wire_connect(&server->back_ends[i]);
	while ((request = wire_receive(fd))) {
		for (int i = 0; i < count; i++)
			wire_send(back[i], request);
		for (int i = 0; i < count; i++)
			wire_expect(back[i], request);
		wire_send(fd, request);
	}
	for (int i = 0; i < count; i++)
		close(back[i]);
	close(fd);
}

void serve_by_process(void *arg)
{
	const struct server *server = arg;

	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		int fd = wire_accept(&server->service);
		pid_t pid = fork();

		if (pid < 0)
			err(1, "fork");
		if (!pid) {
			converse(server, fd);
			_exit(0);
		}
		close(fd);
	}
}

static void *connection_thread(void *arg)
{
	struct connection *connection = arg;

	converse(connection->server, connection->fd);
	free(connection);
	return NULL;
}

void serve_by_thread(void *arg)
{
	const struct server *server = arg;

	for (;;) {
		struct connection *connection = malloc(sizeof(*connection));

		if (!connection)
			err(1, "malloc");
		*connection = (struct connection){ server, wire_accept(&server->service) };
		crew_thread(connection_thread, connection);
	}
}
