// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "http.h"

long long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void sleep_us(long us)
{
	if (us)
		nanosleep(&(struct timespec){ us / 1000000, us % 1000000 * 1000 }, NULL);
}

struct sockaddr_in http_address(const char *text)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	unsigned short port;
	char host[16];

	if (sscanf(text, "%15[^:]:%hu", host, &port) != 2 || !inet_aton(host, &address.sin_addr))
		errx(2, "'%s' is not ADDRESS:PORT", text);
	address.sin_port = htons(port);
	return address;
}

int http_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)))
		err(1, "socket");
	return fd;
}

int http_listen(const char *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(atoi(port)) };
	int fd = http_socket();

	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 511))
		err(1, "port %s", port);
	return fd;
}

int http_format(char text[HTTP_MAX], const char *path, const char *id)
{
	return snprintf(text, HTTP_MAX, "GET %s HTTP/1.1\r\nHost: shop\r\nX-Request-Id: %s\r\n\r\n",
			path, id);
}

static const char *header(const char *text, const char *name)
{
	const char *found = strcasestr(text, name);

	return found ? found + strlen(name) : NULL;
}

bool http_parse_request(const char *text, struct http_request *request)
{
	const char *id = header(text, "\nX-Request-Id:");

	if (!strstr(text, "\r\n\r\n"))
		return false;
	if (!id || sscanf(id, "%31s", request->id) != 1 || sscanf(text, "GET %127s", request->path) != 1)
		errx(1, "a bad request: %s", text);
	return true;
}

bool http_reply_is_whole(const char *text)
{
	const char *end = strstr(text, "\r\n\r\n"), *length = header(text, "\nContent-Length:");

	if (!end)
		return false;
	return length ? strlen(end + 4) >= strtoul(length, NULL, 10) : !!strstr(end, "\n0\r\n\r\n");
}

static bool read_more(int fd, char text[HTTP_MAX])
{
	size_t used = strlen(text);
	ssize_t got = read(fd, text + used, HTTP_MAX - 1 - used);

	if (got > 0)
		text[used + got] = '\0';
	return got > 0;
}

bool http_read_request(int fd, struct http_request *request)
{
	char text[HTTP_MAX] = "";

	while (read_more(fd, text))
		if (http_parse_request(text, request))
			return true;
	return false;
}

bool http_get(int *fd, const struct sockaddr_in *server, const char *path, const char *id)
{
	char text[HTTP_MAX];
	int length = http_format(text, path, id);

	if (*fd < 0) {
		*fd = http_socket();
		if (connect(*fd, (const struct sockaddr *)server, sizeof(*server)))
			return false;
	}
	if (write(*fd, text, length) != length)
		return false;
	for (text[0] = '\0'; !http_reply_is_whole(text);)
		if (!read_more(*fd, text))
			return false;
	if (header(text, "\nConnection: close")) {
		close(*fd);
		*fd = -1;
	}
	return !strncmp(text + strlen("HTTP/1.1"), " 200", 4);
}
