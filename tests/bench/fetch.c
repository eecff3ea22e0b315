// SPDX-License-Identifier: GPL-2.0
/*
 * fetch SERVER plain|gzip COUNT: ask for /index.html over kept-alive connections.
 * SERVER is a port of 127.0.0.1, an IPv4 ADDRESS:PORT, or the absolute path of a Unix socket.
 *
 * It does as little as a client can. ab and wrk each spend nearly as much as nginx on a small
 * request, which would make any tracer look cheaper.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <unistd.h>

#define CONNECTIONS	8
#define REQUEST		"GET /index.html HTTP/1.1\r\nHost: localhost\r\n"
#define LAST_CHUNK	"\r\n0\r\n\r\n"

static struct connection {
	int fd;
	size_t size;
	char reply[32768];
} connections[CONNECTIONS];

static union {
	struct sockaddr any;
	struct sockaddr_in inet;
	struct sockaddr_un local;
} server;

static bool gzip;

static void parse_server(char *text)
{
	const char *host;

	if (text[0] == '/') {
		server.local.sun_family = AF_UNIX;
		if (!memccpy(server.local.sun_path, text, '\0', sizeof(server.local.sun_path)))
			errx(2, "the path '%s' is too long for a socket", text);
		return;
	}
	host = strchr(text, ':') ? strsep(&text, ":") : "127.0.0.1";
	server.inet.sin_family = AF_INET;
	server.inet.sin_port = htons(atoi(text));
	if (!inet_aton(host, &server.inet.sin_addr))
		errx(2, "'%s' is no IPv4 address", host);
}

static void dial(struct connection *connection, int epoll)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = connection };

	connection->fd = socket(server.any.sa_family, SOCK_STREAM, 0);
	if (connect(connection->fd, &server.any, sizeof(server.local)) ||
	    epoll_ctl(epoll, EPOLL_CTL_ADD, connection->fd, &event))
		err(1, "cannot connect");
}

static void ask(struct connection *connection)
{
	const char *request = gzip ? REQUEST "Accept-Encoding: gzip\r\n\r\n" : REQUEST "\r\n";

	connection->size = 0;
	if (write(connection->fd, request, strlen(request)) < 0)
		err(1, "cannot send");
}

static const char *after(const char *text, const char *mark)
{
	const char *found = strstr(text, mark);

	if (!found)
		errx(1, "the reply lacks '%s'", mark);
	return found + strlen(mark);
}

/* Returns whether the reply is now whole. */
static bool receive(struct connection *connection)
{
	char *reply = connection->reply, *end = reply + connection->size;
	ssize_t got = read(connection->fd, end, sizeof(connection->reply) - 1 - connection->size);

	if (got <= 0)
		errx(1, "the server hung up");
	connection->size += got;
	end += got;
	*end = '\0';
	after(reply, "HTTP/1.1 200 ");
	if (!gzip)
		return end - after(reply, "\r\n\r\n") == atol(after(reply, "Content-Length:"));
	after(reply, "Content-Encoding: gzip");
	return !strcmp(end - strlen(LAST_CHUNK), LAST_CHUNK);
}

int main(int argc, char **argv)
{
	long count = argc == 4 ? strtol(argv[3], NULL, 10) : 0, asked, answered = 0;
	int epoll = epoll_create1(0);

	if (count < CONNECTIONS)
		errx(2, "usage: fetch SERVER plain|gzip COUNT, of %d or more", CONNECTIONS);
	parse_server(argv[1]);
	gzip = !strcmp(argv[2], "gzip");
	for (asked = 0; asked < CONNECTIONS; asked++) {
		dial(&connections[asked], epoll);
		ask(&connections[asked]);
	}
	while (answered < count) {
		struct epoll_event ready[CONNECTIONS];
		int nr_ready = epoll_wait(epoll, ready, CONNECTIONS, -1);

		for (int i = 0; i < nr_ready; i++) {
			if (!receive(ready[i].data.ptr))
				continue;
			answered++;
			if (asked++ < count)
				ask(ready[i].data.ptr);
		}
	}
	return 0;
}
