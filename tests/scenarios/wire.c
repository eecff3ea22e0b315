// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "loopback.h"
#include "truth.h"
#include "wire.h"

struct service wire_listen(uint16_t port)
{
	struct sockaddr_in address = loopback(port);
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	if (fd < 0 || bind(fd, (void *)&address, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (void *)&address, &size))
		err(1, "listen");
	return (struct service){ fd, ntohs(address.sin_port) };
}

int wire_accept(const struct service *service)
{
	int fd = accept(service->listener, NULL, NULL);

	if (fd < 0)
		err(1, "accept");
	return fd;
}

int wire_connect(const struct service *service)
{
	struct sockaddr_in address = loopback(service->port);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0 || connect(fd, (void *)&address, sizeof(address)))
		err(1, "connect");
	return fd;
}

void wire_send(int fd, uint32_t request)
{
	uint64_t began = truth_now();

	if (write(fd, &request, sizeof(request)) != sizeof(request))
		err(1, "write");
	truth_log_call(request, began);
}

uint32_t wire_receive(int fd)
{
	uint64_t began = truth_now();
	uint32_t request;
	ssize_t got = read(fd, &request, sizeof(request));

	if (!got)
		return 0;
	if (got != sizeof(request))
		err(1, "read");
	truth_log_call(request, began);
	return request;
}

void wire_expect(int fd, uint32_t request)
{
	if (wire_receive(fd) != request)
		errx(1, "request %u got the wrong reply", request);
}

int wire_poller(const struct service *service)
{
	int poller = epoll_create1(0);

	wire_watch(poller, service->listener);
	return poller;
}

void wire_watch(int poller, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	if (fd >= WIRE_MAX_FD)
		errx(1, "too many connections");
	if (epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event))
		err(1, "epoll_ctl");
}

void wire_drop(int poller, int fd)
{
	if (epoll_ctl(poller, EPOLL_CTL_DEL, fd, NULL))
		err(1, "epoll_ctl");
	close(fd);
}

int wire_ready(int poller, const struct service *service, int *fds)
{
	struct epoll_event events[WIRE_BATCH];
	int count = epoll_wait(poller, events, WIRE_BATCH, -1);
	int ready = 0;

	if (count < 0 && errno != EINTR)
		err(1, "epoll_wait");
	for (int i = 0; i < count; i++) {
		if (events[i].data.fd == service->listener)
			wire_watch(poller, wire_accept(service));
		else
			fds[ready++] = events[i].data.fd;
	}
	return ready;
}
