// SPDX-License-Identifier: GPL-2.0
/* Incidents between processes that talk over pipes and sockets. */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../loopback.h"
#include "flows.h"

#define STAGE_NS	(1 * MS)
#define LIGHT_PERIOD	(15 * MS)
#define HALF_REQUEST	32
#define ODD_ONE_IN	20

static struct link upstream, downstream;
static int listener, port, pair[2], extra_calls;
static long slow_ns;

struct link make_link(void)
{
	int fds[2];

	if (pipe2(fds, O_CLOEXEC))
		err(1, "pipe");
	return (struct link){ fds[0], fds[1] };
}

/* Write a block, and log for how long the pipe had no room. */
void feed(struct scene *scene, int fd, const void *block)
{
	long start = now_ns();

	send_all(fd, block, BLOCK_SIZE);
	scene->waited_ns += now_ns() - start;
}

static void produce(struct scene *scene, int index)
{
	static const char block[BLOCK_SIZE];

	for (;;) {
		nap(scene->variant == CONTROL ? LIGHT_PERIOD : STAGE_NS);
		feed(scene, upstream.to, block);
	}
}

static void relay(struct scene *scene, int index)
{
	char block[BLOCK_SIZE];

	for (;;) {
		receive_all(upstream.from, block, sizeof(block));
		nap(scene->variant == FAULT ? slow_ns : STAGE_NS);
		send_all(downstream.to, block, sizeof(block));
	}
}

static void consume(struct scene *scene, int index)
{
	char block[BLOCK_SIZE];

	for (;; scene->operations++) {
		receive_all(downstream.from, block, sizeof(block));
		nap(STAGE_NS);
	}
}

static void stage_pipeline(struct scene *scene)
{
	const char *middle = draw_name();

	slow_ns = draw(5 * MS, 10 * MS);
	upstream = make_link();
	downstream = make_link();
	expect(scene, "slow-stage", middle);
	spawn(scene, scene->home, draw_name(), NO_INDEX, produce);
	spawn(scene, scene->home, middle, NO_INDEX, relay);
	spawn(scene, scene->home, draw_name(), NO_INDEX, consume);
}

/* The port is below those that the kernel gives to clients. */
static void listen_somewhere(int flags)
{
	struct sockaddr_in address;

	port = draw(10000, 30000);
	address = loopback(port);
	listener = socket(AF_INET, SOCK_STREAM | flags, 0);
	if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 64))
		err(1, "cannot listen on port %d", port);
}

int try_dial(int number)
{
	struct sockaddr_in address = loopback(number);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	close(fd);
	return -1;
}

static int dial(void)
{
	int fd = try_dial(port);

	if (fd < 0)
		errx(1, "cannot connect to port %d", port);
	return fd;
}

int connect_over_tcp(int *client, int *server)
{
	listen_somewhere(0);
	*client = dial();
	*server = accept(listener, NULL, NULL);
	return port;
}

static void race_to_accept(struct scene *scene, int index)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);

	if (scene->variant != FAULT)
		event.events |= EPOLLEXCLUSIVE;
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &event))
		err(1, "epoll_ctl");
	for (;;) {
		int fd;

		epoll_wait(epoll, &event, 1, -1);
		fd = accept(listener, NULL, NULL);
		if (fd < 0)
			continue;
		send_all(fd, "", 1);
		close(fd);
	}
}

static void keep_dialling(struct scene *scene, int index)
{
	for (;; scene->operations++) {
		int fd = dial();
		char reply;

		receive_all(fd, &reply, 1);
		close(fd);
		nap(scene->variant == CONTROL ? LIGHT_PERIOD : 3 * MS);
	}
}

static void stage_herd(struct scene *scene)
{
	const char *server = draw_name();

	listen_somewhere(SOCK_NONBLOCK);
	expect(scene, "herd", server);
	for (int i = draw(8, 12); i--;)
		spawn(scene, scene->home, server, i, race_to_accept);
	spawn(scene, scene->away, draw_name(), NO_INDEX, keep_dialling);
}

static void answer_whole(struct scene *scene, int index)
{
	char request[2 * HALF_REQUEST];
	int fd = accept(listener, NULL, NULL);

	for (;;) {
		receive_all(fd, request, sizeof(request));
		send_all(fd, "", 1);
	}
}

/* Nagle holds the second half until the first is acknowledged, which the server puts off. */
static void ask_in_halves(struct scene *scene, int index)
{
	int fd = dial(), no_delay = scene->variant != FAULT;
	char half[HALF_REQUEST] = "";

	if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &no_delay, sizeof(no_delay)))
		err(1, "TCP_NODELAY");
	for (;; scene->operations++) {
		send_all(fd, half, sizeof(half));
		send_all(fd, half, sizeof(half));
		receive_all(fd, half, 1);
		if (scene->variant == CONTROL)
			nap(LIGHT_PERIOD);
	}
}

static void stage_tcp_delay(struct scene *scene)
{
	const char *sender = draw_name();

	listen_somewhere(0);
	expect(scene, "tcp-delay", sender);
	EXPECT(scene, object, "tcp:%d", port);
	spawn(scene, scene->home, draw_name(), NO_INDEX, answer_whole);
	spawn(scene, scene->home, sender, NO_INDEX, ask_in_halves);
}

static void answer_unevenly(struct scene *scene, int index)
{
	for (;;) {
		bool odd;

		receive_all(pair[1], &odd, sizeof(odd));
		odd = odd && scene->variant == FAULT;
		for (int i = 0; odd && i < extra_calls; i++) {
			getppid();
			burn(300 * US);
		}
		nap(odd ? slow_ns : STAGE_NS);
		send_all(pair[1], &odd, sizeof(odd));
	}
}

/* The log's weights leave, for each request, the odd ones' mean latency less the others'. */
static void ask_evenly(struct scene *scene, int index)
{
	for (;; scene->operations++) {
		bool odd = scene->operations % ODD_ONE_IN == 0, reply;
		long start = now_ns();

		send_all(pair[0], &odd, sizeof(odd));
		receive_all(pair[0], &reply, sizeof(reply));
		scene->waited_ns += (now_ns() - start) * ODD_ONE_IN / (odd ? 1 : 1 - ODD_ONE_IN);
		nap(2 * MS);
	}
}

static void stage_odd_requests(struct scene *scene, const char *feature)
{
	const char *client = draw_name(), *server = draw_name();

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair))
		err(1, "socketpair");
	EXPECT(scene, path, "%s>%s", client, server);
	EXPECT(scene, feature, "%s:%s", server, feature);
	spawn(scene, scene->home, server, NO_INDEX, answer_unevenly);
	spawn(scene, scene->home, client, NO_INDEX, ask_evenly);
}

static void stage_extra_calls(struct scene *scene)
{
	extra_calls = draw(80, 120);
	slow_ns = STAGE_NS;
	stage_odd_requests(scene, "getppid");
}

static void stage_longer_wait(struct scene *scene)
{
	extra_calls = 0;
	slow_ns = draw(25 * MS, 40 * MS);
	stage_odd_requests(scene, "sleep");
}

const struct incident flow_incidents[] = {
	{ "slow-stage", stage_pipeline, 0.15, { { &logged_waits, 0.4 } } },
	{ "herd", stage_herd, 2.5, { { &timeslices, 4 } } },
	{ "tcp-delay", stage_tcp_delay, 0.1, { { &delayed_acks, 0.5 } } },
	{ "extra-calls", stage_extra_calls, 0.005, { { &logged_excess, 0.01 } } },
	{ "longer-wait", stage_longer_wait, 0.005, { { &logged_excess, 0.01 } } },
	{}
};
