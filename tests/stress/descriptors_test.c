// SPDX-License-Identifier: GPL-2.0
/* Descriptors closed and replaced under the calls that use them: pipes, eventfds and sockets. */
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "lib/stress.h"

/* High enough that nothing else is given these numbers while they are closed. */
#define IN	100
#define OUT	101

static struct storm *senders, *receivers;
static struct channel spare;
static atomic_int sent, received;
static int epoll, file;

/* Most of these calls suit only some kinds of descriptor, and fail on the others. */
static void round_of_sends(void)
{
	uint64_t word = 1;
	struct iovec vector = { &word, sizeof(word) };
	struct msghdr message = { .msg_iov = &vector, .msg_iovlen = 1 };
	off_t offset = 0;

	sent += write(OUT, &word, sizeof(word)) > 0;
	sent += writev(OUT, &vector, 1) > 0;
	sent += send(OUT, &word, sizeof(word), 0) > 0;
	sent += sendmsg(OUT, &message, 0) > 0;
	sent += sendfile(OUT, file, &offset, sizeof(word)) > 0;
	sent += splice(spare.in, NULL, OUT, NULL, sizeof(word), SPLICE_F_NONBLOCK) > 0;
}

static void round_of_receives(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	struct pollfd wanted = { .fd = IN, .events = POLLIN };
	uint64_t word;
	struct iovec vector = { &word, sizeof(word) };
	struct msghdr message = { .msg_iov = &vector, .msg_iovlen = 1 };

	received += read(IN, &word, sizeof(word)) > 0;
	poll(&wanted, 1, 1);
	received += readv(IN, &vector, 1) > 0;
	epoll_ctl(epoll, EPOLL_CTL_ADD, IN, &event);
	epoll_wait(epoll, &event, 1, 1);
	received += recv(IN, &word, sizeof(word), MSG_PEEK) > 0;
	received += recvmsg(IN, &message, 0) > 0;
	received += splice(IN, NULL, spare.out, NULL, sizeof(word), SPLICE_F_NONBLOCK) > 0;
}

static void round_of_swaps(void)
{
	static unsigned int seed = 1;
	struct channel channel = channel_open(rand_r(&seed) % CHANNEL_KINDS);

	MUST(dup2(channel.in, IN));
	MUST(dup2(channel.out, OUT));
	channel_close(channel);
	/* A call that sleeps on the old channel holds its last reference. */
	storm_interrupt(senders);
	storm_interrupt(receivers);
	sleep_ns(rand_r(&seed) % (2 * MSEC));
	if (rand_r(&seed) % 2)
		close(rand_r(&seed) % 2 ? IN : OUT);
	if (rand_r(&seed) % 4 == 0)
		shutdown(OUT, SHUT_RDWR);
}

TEST(close_and_dup2_race_every_call)
{
	struct storm *swapper;

	module_load("");
	signal(SIGPIPE, SIG_IGN);
	spare = channel_open(CHANNEL_PIPE);
	epoll = MUST(epoll_create1(0));
	file = MUST(open("/tmp", O_TMPFILE | O_RDWR, 0600));
	MUST(write(file, "contents", 8));
	senders = storm_of_threads("sender", 2, round_of_sends);
	receivers = storm_of_threads("receiver", 2, round_of_receives);
	swapper = storm_of_threads("swapper", 1, round_of_swaps);
	sleep_ns(4 * STORM_NS);
	await_count(&swapper->rounds, 300);
	note("%d swaps", storm_stop(swapper));
	/* A splice from an idle socket sleeps with the spare pipe locked. */
	storm_break_both(senders, receivers);
	EXPECT_LT(0, atomic_load(&sent));
	EXPECT_LT(0, atomic_load(&received));
	EXPECT_LT(0, edge_total("waker=sender wakee=receiver"));
	check_health_and_unload();
}

static char flood[1024 * 1024];

static void write_flood(void *arg)
{
	MUST(write(OUT, flood, sizeof(flood)));
}

static void read_flood(void *arg)
{
	static char bytes[sizeof(flood)];

	for (size_t got = 0; got < sizeof(flood);)
		got += MUST(read(IN, bytes, sizeof(bytes)));
}

static uint64_t edges_through(int fd)
{
	char match[64];

	snprintf(match, sizeof(match), "object=pipe:[%lu]", inode_of(fd));
	return edge_total(match);
}

TEST(dup2_under_a_blocked_write_blames_no_other_pipe)
{
	struct channel used, decoy;
	struct task *writer, *reader;

	module_load("");
	used = channel_open(CHANNEL_PIPE);
	decoy = channel_open(CHANNEL_PIPE);
	MUST(dup2(used.in, IN));
	MUST(dup2(used.out, OUT));
	writer = task_thread("writer", write_flood, NULL);
	reader = task_thread("reader", read_flood, NULL);
	task_release(writer);
	MUST(poll(&(struct pollfd){ .fd = IN, .events = POLLIN }, 1, -1));
	await_asleep(writer->tid);
	MUST(dup2(decoy.out, OUT));
	task_release(reader);
	task_join(writer);
	task_join(reader);
	EXPECT_LT(0, edges_through(used.in));
	EXPECT_EQ(0, edges_through(decoy.in));
	check_health_and_unload();
}

TEST_HARNESS_MAIN
