// SPDX-License-Identifier: GPL-2.0
/*
 * crowd pipe|futex|tcp SIZE: make round trips to each of many partners in turn.
 *
 * The caller is named "ping". With pipe and futex it has SIZE threads named "pong"; with tcp
 * it has SIZE connections to one. Only one request is under way at a time, so a trip is the
 * same events at any size. For each count that it reads, it makes so many trips, and prints
 * the nanoseconds that they took. Run it on one CPU, under SCHED_BATCH.
 */
#include <err.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STACK_BYTES	(32 * 1024L)

static struct partner {
	int fds[2];		/* pong's end, and ping's */
	atomic_int asked;
} *partners;

static long size;
static int replies[2], epoll, listener;
static atomic_int answered;
static struct sockaddr_in address = { .sin_family = AF_INET };

static void put_byte(int fd)
{
	if (write(fd, "x", 1) != 1)
		err(1, "write");
}

static void take_byte(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		err(1, "read");
}

static void post(atomic_int *word)
{
	atomic_store(word, 1);
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

static void take(atomic_int *word)
{
	while (!atomic_exchange(word, 0))
		syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

/* The thread inherits the caller's name. Stacks of our own spare the kernel a mapping for each. */
static void start_thread(void *(*serve)(void *), struct partner *partner)
{
	static char *stacks;
	pthread_attr_t attributes;
	pthread_t thread;

	stacks = stacks ?: aligned_alloc(STACK_BYTES, size * STACK_BYTES);
	if (!stacks || pthread_attr_init(&attributes) ||
	    pthread_attr_setstack(&attributes, stacks + (partner - partners) * STACK_BYTES,
				  STACK_BYTES) ||
	    pthread_create(&thread, &attributes, serve, partner))
		errx(1, "cannot start thread %td", partner - partners);
}

static void *serve_pipe(void *data)
{
	for (struct partner *partner = data;;) {
		take_byte(partner->fds[0]);
		put_byte(replies[1]);
	}
	return NULL;
}

static void add_pipe(struct partner *partner)
{
	if ((partner == partners && pipe(replies)) || pipe(partner->fds))
		err(1, "pipe");
	start_thread(serve_pipe, partner);
}

static void call_pipe(struct partner *partner)
{
	put_byte(partner->fds[1]);
	take_byte(replies[0]);
}

static void *serve_futex(void *data)
{
	for (struct partner *partner = data;;) {
		take(&partner->asked);
		post(&answered);
	}
	return NULL;
}

static void add_futex(struct partner *partner)
{
	start_thread(serve_futex, partner);
}

static void call_futex(struct partner *partner)
{
	post(&partner->asked);
	take(&answered);
}

static void *serve_tcp(void *unused)
{
	for (struct epoll_event ready;;) {
		if (epoll_wait(epoll, &ready, 1, -1) != 1)
			continue;
		take_byte(ready.data.fd);
		put_byte(ready.data.fd);
	}
	return NULL;
}

static void start_server(void)
{
	socklen_t length = sizeof(address);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	epoll = epoll_create1(0);
	if (bind(listener, (struct sockaddr *)&address, length) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&address, &length))
		err(1, "cannot listen");
	start_thread(serve_tcp, partners);
}

static void add_tcp(struct partner *partner)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (partner == partners)
		start_server();
	partner->fds[1] = socket(AF_INET, SOCK_STREAM, 0);
	if (connect(partner->fds[1], (struct sockaddr *)&address, sizeof(address)))
		err(1, "cannot connect");
	event.data.fd = accept(listener, NULL, NULL);
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, event.data.fd, &event))
		err(1, "cannot accept");
}

static void call_tcp(struct partner *partner)
{
	put_byte(partner->fds[1]);
	take_byte(partner->fds[1]);
}

static const struct kind {
	const char *name;
	void (*add)(struct partner *partner);
	void (*call)(struct partner *partner);
} kinds[] = {
	{ "pipe", add_pipe, call_pipe },
	{ "futex", add_futex, call_futex },
	{ "tcp", add_tcp, call_tcp },
	{}
};

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
	const struct kind *kind = kinds;
	char line[32];
	long next = 0;

	size = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	while (size > 0 && kind->name && strcmp(kind->name, argv[1]))
		kind++;
	if (size <= 0 || !kind->name)
		errx(2, "usage: crowd pipe|futex|tcp SIZE");
	partners = calloc(size, sizeof(*partners));
	if (!partners || setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2 * size + 64, 2 * size + 64 }))
		err(1, "no room for %ld partners", size);
	prctl(PR_SET_NAME, "pong");
	for (long i = 0; i < size; i++)
		kind->add(&partners[i]);
	prctl(PR_SET_NAME, "ping");

	while (fgets(line, sizeof(line), stdin)) {
		long long began = now_ns();

		for (long trips = strtol(line, NULL, 10); trips > 0; trips--)
			kind->call(&partners[next++ % size]);
		printf("%lld\n", now_ns() - began);
		fflush(stdout);
	}
	return 0;
}
