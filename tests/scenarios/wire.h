/* SPDX-License-Identifier: GPL-2.0 */
/* Requests over loopback TCP. A request, and its reply, is the request's number. */
#ifndef SCENARIOS_WIRE_H
#define SCENARIOS_WIRE_H

#include <stdint.h>

#define WIRE_MAX_FD	1024
#define WIRE_BATCH	64

struct service {
	int listener;
	uint16_t port;
};

/* With @port 0 the kernel picks one. */
struct service wire_listen(uint16_t port);
int wire_accept(const struct service *service);
int wire_connect(const struct service *service);

/* Both log the request once the call returns. At the end of input the result is 0. */
void wire_send(int fd, uint32_t request);
uint32_t wire_receive(int fd);

/* Receive the reply to @request, and no other. */
void wire_expect(int fd, uint32_t request);

/* An epoll set that watches the service's listener. */
int wire_poller(const struct service *service);
void wire_watch(int poller, int fd);
/* Closing alone leaves @fd in the set for as long as another thread is in a call on it. */
void wire_drop(int poller, int fd);

/* Wait, take in new connections, and list up to WIRE_BATCH that can be read. */
int wire_ready(int poller, const struct service *service, int *fds);

#endif
