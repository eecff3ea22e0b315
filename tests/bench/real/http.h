/* SPDX-License-Identifier: GPL-2.0 */
/* As much of HTTP/1.1 as the C programs here need. Every request is a GET with an id. */
#ifndef REAL_HTTP_H
#define REAL_HTTP_H

#include <netinet/in.h>
#include <stdbool.h>
#include <time.h>

#define HTTP_MAX	2048
#define HTTP_OK		"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n"

struct http_request {
	char path[128];
	char id[32];
};

long long clock_ns(clockid_t clock);
void sleep_us(long us);

/* Ends the program unless @text is IPV4:PORT. */
struct sockaddr_in http_address(const char *text);
int http_listen(const char *port);
int http_socket(void);

/* Returns the length. */
int http_format(char text[HTTP_MAX], const char *path, const char *id);

/* For these two, @text ends with a NUL. They give false until all of the message is there. */
bool http_parse_request(const char *text, struct http_request *request);
bool http_reply_is_whole(const char *text);

/* Blocks. False when the peer has closed. */
bool http_read_request(int fd, struct http_request *request);

/* Blocks, and gives true for status 200. *@fd is a kept connection, or -1 for none. */
bool http_get(int *fd, const struct sockaddr_in *server, const char *path, const char *id);

#endif
