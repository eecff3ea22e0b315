// SPDX-License-Identifier: GPL-2.0
/*
 * A service on two hosts: client > front on one, back > store on the other, in three lanes.
 *
 *   tiers front PORT REQUESTS BYTES IPV4 IPV6
 *   tiers back PORT REQUESTS BYTES NAP_MS WORK_MS
 *
 * Back naps before it reads a request, and store works on it. Each side logs its requests: the
 * number, the thread, and the times between which it had the request.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define THINK_US	5000
#define MAX_BYTES	(1 << 20)

/* Back listens on IPv6, so it sees the IPv4 lanes as mapped addresses. */
enum { KEPT_IPV4, KEPT_IPV6, FRESH_IPV4, LANES };

struct lane {
	int index;
	int fd;			/* front's first connection, or back's listener */
	int near[2];		/* between the two tiers of this host */
	pthread_t caller, callee;
	int message[MAX_BYTES / sizeof(int)];	/* starts with the request's number */
	struct entry {
		int number, tid;
		long long from_ns, until_ns;
	} *log;
};

static struct lane lanes[LANES];
static int port, requests, bytes;
static char **extra;

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void put(int fd, const void *data, int size)
{
	if (write(fd, data, size) != size)
		err(1, "write");
}

/* False at the end of input. */
static bool get(int fd, void *data, int size)
{
	for (int done = 0, got; done < size; done += got) {
		got = read(fd, (char *)data + done, size - done);
		if (!got && !done)
			return false;
		if (got <= 0)
			err(1, "read");
	}
	return true;
}

static void call(int fd, int *message, int size)
{
	int number = *message;

	put(fd, message, size);
	if (!get(fd, message, size) || *message != number)
		errx(1, "request %d got the wrong reply", number);
}

static int new_socket(int family)
{
	int fd = socket(family, SOCK_STREAM, 0), on = 1;

	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		err(1, "socket");
	return fd;
}

/* The other host may not be ready yet. */
static int dial(const struct lane *lane)
{
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(port + lane->index) };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = v4.sin_port };
	bool six = lane->index == KEPT_IPV6;

	inet_pton(AF_INET, extra[0], &v4.sin_addr);
	inet_pton(AF_INET6, extra[1], &v6.sin6_addr);
	for (;; usleep(100000)) {
		int fd = new_socket(six ? AF_INET6 : AF_INET);

		if (!connect(fd, six ? (void *)&v6 : (void *)&v4, six ? sizeof(v6) : sizeof(v4)))
			return fd;
		close(fd);
	}
}

static void *client(void *data)
{
	struct lane *lane = data;
	int tid = gettid();

	prctl(PR_SET_NAME, "client");
	for (int i = 0; i < requests; i++) {
		int number = i * LANES + lane->index;
		long long from_ns;

		usleep(THINK_US);
		from_ns = now_ns();
		call(lane->near[0], &number, sizeof(number));
		lane->log[i] = (struct entry){ number, tid, from_ns, now_ns() };
	}
	close(lane->near[0]);
	return NULL;
}

static void *front(void *data)
{
	struct lane *lane = data;
	int fd = lane->fd;

	prctl(PR_SET_NAME, "front");
	while (get(lane->near[1], lane->message, sizeof(int))) {
		if (fd < 0)
			fd = dial(lane);
		call(fd, lane->message, bytes);
		put(lane->near[1], lane->message, sizeof(int));
		if (lane->index == FRESH_IPV4) {
			close(fd);
			fd = -1;
		}
	}
	close(fd);
	return NULL;
}

/* One lane blocks in its read, unless it has to nap; the others poll first. */
static bool take_request(struct lane *lane, int fd, int nap_us)
{
	if (lane->index != KEPT_IPV4 || nap_us)
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
	if (nap_us)
		usleep(nap_us);
	return get(fd, lane->message, bytes);
}

static void *back(void *data)
{
	int nap_us = atoi(extra[0]) * 1000, tid = gettid();
	struct lane *lane = data;

	prctl(PR_SET_NAME, "back");
	for (int i = 0; i < requests;) {
		int fd = accept(lane->fd, NULL, NULL);

		if (fd < 0)
			err(1, "accept");
		while (take_request(lane, fd, nap_us)) {
			long long from_ns = now_ns();

			call(lane->near[0], lane->message, sizeof(int));
			put(fd, lane->message, bytes);
			lane->log[i++] = (struct entry){ lane->message[0], tid, from_ns, now_ns() };
			if (lane->index == FRESH_IPV4 && i < requests)
				break;
		}
		close(fd);
	}
	close(lane->near[0]);
	return NULL;
}

static void *store(void *data)
{
	int work_us = atoi(extra[1]) * 1000, number;
	struct lane *lane = data;

	prctl(PR_SET_NAME, "store");
	while (get(lane->near[1], &number, sizeof(number))) {
		if (work_us)
			usleep(work_us);
		put(lane->near[1], &number, sizeof(number));
	}
	return NULL;
}

static int listen_on(int lane_port)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6, .sin6_port = htons(lane_port) };
	int fd = new_socket(AF_INET6);

	if (bind(fd, (void *)&any, sizeof(any)) || listen(fd, SOMAXCONN))
		err(1, "listen");
	return fd;
}

static void start_lane(struct lane *lane, bool is_front)
{
	lane->log = calloc(requests, sizeof(*lane->log));
	if (!lane->log || socketpair(AF_UNIX, SOCK_STREAM, 0, lane->near) ||
	    pthread_create(&lane->callee, NULL, is_front ? front : store, lane) ||
	    pthread_create(&lane->caller, NULL, is_front ? client : back, lane))
		errx(1, "cannot start a lane");
}

int main(int argc, char **argv)
{
	bool is_front;

	if (argc != 7)
		errx(2, "usage: see tiers.c");
	is_front = !strcmp(argv[1], "front");
	port = atoi(argv[2]);
	requests = atoi(argv[3]);
	bytes = atoi(argv[4]);
	extra = argv + 5;
	if (requests < 1 || bytes < (int)sizeof(int) || bytes > MAX_BYTES)
		errx(2, "bad count or size");
	for (int i = 0; i < LANES; i++) {
		lanes[i].index = i;
		lanes[i].fd = is_front ? dial(&lanes[i]) : listen_on(port + i);
	}
	for (int i = 0; i < LANES; i++)
		start_lane(&lanes[i], is_front);
	for (int i = 0; i < LANES; i++) {
		pthread_join(lanes[i].caller, NULL);
		pthread_join(lanes[i].callee, NULL);
	}
	for (int i = 0; i < LANES; i++)
		for (const struct entry *e = lanes[i].log; e < lanes[i].log + requests; e++)
			printf("%d %d %lld %lld\n", e->number, e->tid, e->from_ns, e->until_ns);
	return 0;
}
