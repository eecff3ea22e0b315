// SPDX-License-Identifier: GPL-2.0
/* uring PORT CACHE API: a service of one thread, whose every socket operation is io_uring's. */
#include <err.h>
#include <liburing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../http.h"

struct back_end {
	const char *path;
	struct sockaddr_in address;
	struct connection *idle;
};

/* From a client, or to a back end. It has one operation in flight, which @done follows. */
struct connection {
	void (*done)(struct connection *connection, int result);
	int fd;
	char text[HTTP_MAX];

	struct http_request request;
	int calls_made, calls_open;

	struct back_end *back_end;
	struct connection *client, *next_idle;
};

static struct io_uring ring;
static struct back_end cache = { .path = "/none" }, api = { .path = "/cached" };

static struct io_uring_sqe *submit(struct connection *connection,
				   void (*done)(struct connection *connection, int result))
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	if (!sqe)
		errx(1, "the ring is full");
	connection->done = done;
	io_uring_sqe_set_data(sqe, connection);
	return sqe;
}

static struct connection *new_connection(int fd)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection)
		err(1, "calloc");
	connection->fd = fd;
	return connection;
}

static void on_received(struct connection *connection, int result);

static void receive(struct connection *connection)
{
	size_t used = strlen(connection->text);

	io_uring_prep_recv(submit(connection, on_received), connection->fd, connection->text + used,
			   HTTP_MAX - 1 - used, 0);
}

static void on_sent(struct connection *connection, int result)
{
	memset(connection->text, 0, HTTP_MAX);
	receive(connection);
}

static void send_text(struct connection *connection, int result)
{
	io_uring_prep_send(submit(connection, on_sent), connection->fd, connection->text,
			   strlen(connection->text), MSG_NOSIGNAL);
}

static void call(struct connection *client, struct back_end *back_end)
{
	struct connection *connection = back_end->idle ?: new_connection(http_socket());
	char id[48];

	snprintf(id, sizeof(id), "%s.%d", client->request.id, ++client->calls_made);
	http_format(connection->text, back_end->path, id);
	client->calls_open++;
	connection->client = client;
	if (connection->back_end) {
		back_end->idle = connection->next_idle;
		send_text(connection, 0);
		return;
	}
	connection->back_end = back_end;
	io_uring_prep_connect(submit(connection, send_text), connection->fd,
			      (struct sockaddr *)&back_end->address, sizeof(back_end->address));
}

/* No call of the request is open: make the next ones, or reply. */
static void advance(struct connection *client)
{
	const char *path = client->request.path;
	int made = client->calls_made;

	if (!strcmp(path, "/one") && !made) {
		call(client, &api);
	} else if (!strcmp(path, "/row") && made < 3) {
		call(client, made == 1 ? &api : &cache);
	} else if (!strcmp(path, "/fan") && !made) {
		call(client, &cache);
		call(client, &api);
		call(client, &api);
	} else {
		dprintf(STDOUT_FILENO, "id=%s\n", client->request.id);
		client->calls_made = 0;
		strcpy(client->text, HTTP_OK);
		send_text(client, 0);
	}
}

static void on_received(struct connection *connection, int result)
{
	struct back_end *back_end = connection->back_end;

	if (result <= 0 && back_end) {
		errx(1, "a back end has gone");
	} else if (result <= 0) {
		close(connection->fd);
		free(connection);
	} else if (back_end && http_reply_is_whole(connection->text)) {
		connection->next_idle = back_end->idle;
		back_end->idle = connection;
		if (!--connection->client->calls_open)
			advance(connection->client);
	} else if (!back_end && http_parse_request(connection->text, &connection->request)) {
		advance(connection);
	} else {
		receive(connection);
	}
}

static void on_accepted(struct connection *listener, int fd)
{
	if (fd >= 0)
		receive(new_connection(fd));
	io_uring_prep_accept(submit(listener, on_accepted), listener->fd, NULL, NULL, 0);
}

int main(int argc, char **argv)
{
	struct io_uring_cqe *cqe;

	if (argc != 4)
		errx(2, "usage: uring PORT CACHE API");
	cache.address = http_address(argv[2]);
	api.address = http_address(argv[3]);
	if (io_uring_queue_init(1024, &ring, 0))
		errx(1, "this kernel gives no io_uring");
	on_accepted(new_connection(http_listen(argv[1])), -1);
	for (;;) {
		io_uring_submit_and_wait(&ring, 1);
		while (!io_uring_peek_cqe(&ring, &cqe)) {
			struct connection *connection = io_uring_cqe_get_data(cqe);

			connection->done(connection, cqe->res);
			io_uring_cqe_seen(&ring, cqe);
		}
	}
}
