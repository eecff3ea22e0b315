// SPDX-License-Identifier: GPL-2.0
/* Pipes and FIFOs: however the reader waits, if at all, bytes lead to their writer. */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/stat.h>

#include "lib/duet.h"
#include "lib/harness.h"

#define PAGE_MAX 65536

/* Nothing passes through the decoy, which the multiplexers watch as well. */
static int ends[2], decoy[2];
static char bytes[PAGE_MAX];

static void put(size_t size)
{
	if (write(ends[1], bytes, size) != size)
		die("short write: %m");
}

static void take(size_t size)
{
	if (read(ends[0], bytes, size) != size)
		die("short read: %m");
}

static void put_byte(void *unused)
{
	put(1);
}

static void take_byte(void *unused)
{
	take(1);
}

static void poll_and_take(void *unused)
{
	struct pollfd watched[] = { { decoy[0], POLLIN, 0 }, { ends[0], POLLIN, 0 } };

	MUST(poll(watched, 2, -1));
	take(1);
}

static void select_and_take(void *unused)
{
	fd_set watched;

	FD_ZERO(&watched);
	FD_SET(decoy[0], &watched);
	FD_SET(ends[0], &watched);
	MUST(select(FD_SETSIZE, &watched, NULL, NULL, NULL));
	take(1);
}

static void epoll_and_take(void *unused)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = MUST(epoll_create1(0));

	MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, decoy[0], &event));
	MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event));
	MUST(epoll_wait(epoll, &event, 1, -1));
	take(1);
	close(epoll);
}

static void open_fifo(void)
{
	char path[64];

	sprintf(path, "/tmp/fifo.%d", getpid());
	MUST(mkfifo(path, 0600));
	ends[0] = MUST(open(path, O_RDONLY | O_NONBLOCK));
	ends[1] = MUST(open(path, O_WRONLY));
	MUST(fcntl(ends[0], F_SETFL, 0));
	MUST(unlink(path));
}

static void expect_hand_offs(struct __test_metadata *_metadata, void (*wait)(void *arg))
{
	struct duet duet = { .wait = wait, .wake = put_byte, .processes = true };

	MUST(pipe(decoy));
	duet_run(&duet);
	EXPECT_TRUE(duet_has_edges(&duet, "kind=pipe reason=empty object=pipe:[%lu]",
				   inode_of(ends[0])));
	EXPECT_EQ(DUET_ROUNDS, duet_sketches());
}

FIXTURE(channel) {};

FIXTURE_VARIANT(channel) {
	bool named;
};

FIXTURE_VARIANT_ADD(channel, pipe) { .named = false };
FIXTURE_VARIANT_ADD(channel, fifo) { .named = true };

FIXTURE_SETUP(channel)
{
	if (variant->named)
		open_fifo();
	else
		MUST(pipe(ends));
}

FIXTURE_TEARDOWN(channel)
{
	close(ends[0]);
	close(ends[1]);
}

TEST_F(channel, read)
{
	expect_hand_offs(_metadata, take_byte);
}

TEST_F(channel, poll)
{
	expect_hand_offs(_metadata, poll_and_take);
}

TEST_F(channel, select)
{
	expect_hand_offs(_metadata, select_and_take);
}

TEST_F(channel, epoll)
{
	expect_hand_offs(_metadata, epoll_and_take);
}

static void put_page(void *unused)
{
	put(getpagesize());
}

static void take_page(void *unused)
{
	take(getpagesize());
}

TEST_F(channel, full)
{
	struct duet duet = { .wait = put_page, .wake = take_page, .processes = true };

	MUST(fcntl(ends[1], F_SETPIPE_SZ, getpagesize()));
	put_page(NULL);
	duet_run(&duet);
	EXPECT_TRUE(duet_has_edges(&duet, "kind=pipe reason=full object=pipe:[%lu]",
				   inode_of(ends[0])));
	/* Making room is no message. */
	EXPECT_EQ(0, duet_sketches());
}

#define TURNS		40
#define SHORT_SIZE	10
#define LONG_SIZE	300

/* The writers take turns: a short message, then a long one. */
static void write_in_turn(atomic_int *turn, int first, size_t size)
{
	for (int i = 0; i < TURNS; i++) {
		await_count(turn, 2 * i + first);
		put(size);
		++*turn;
	}
}

static void write_short(void *turn)
{
	write_in_turn(turn, 0, SHORT_SIZE);
}

static void write_long(void *turn)
{
	write_in_turn(turn, 1, LONG_SIZE);
}

/* A different call after each kind of message shows which sketch the reader was in. */
static void read_backlog(void *turn)
{
	await_count(turn, 2 * TURNS);
	for (int i = 0; i < TURNS; i++) {
		take(SHORT_SIZE);
		getppid();
		for (int piece = 0; piece < 3; piece++)
			take(LONG_SIZE / 3);
		getuid();
	}
}

static void run_to_the_end(struct task **tasks, int count)
{
	tasks_run(tasks, count);
	for (int i = 0; i < count; i++) {
		task_join(tasks[i]);
		/* A task can be reaped while it still runs, and so is still in its last sketch. */
		while (view_count(view_read("threads"), "tid=%d", tasks[i]->tid))
			sleep_ns(MSEC);
	}
}

TEST_F(channel, byte_ranges_without_a_sleep)
{
	atomic_int *turn = shared_alloc(sizeof(*turn));
	struct task *tasks[] = {
		task_fork("short", write_short, turn),
		task_fork("long", write_long, turn),
		task_fork("reader", read_backlog, turn),
	};

	run_to_the_end(tasks, ARRAY_SIZE(tasks));
	EXPECT_EQ(0, view_count(view_read("edges"), "kind=pipe wakee=reader"));
	EXPECT_EQ(TURNS, sketch_count("short>reader"));
	EXPECT_EQ(TURNS, sketch_count("long>reader"));
	EXPECT_EQ(TURNS, event_count("short>reader", "reader", "getppid"));
	EXPECT_EQ(TURNS, event_count("long>reader", "reader", "getuid"));
	EXPECT_EQ(TURNS, event_count("short>reader", "reader", "read"));
	EXPECT_EQ(3 * TURNS, event_count("long>reader", "reader", "read"));
}

static void read_in_pairs(void *turn)
{
	await_count(turn, 2 * TURNS);
	for (int i = 0; i < TURNS; i++)
		take(SHORT_SIZE + LONG_SIZE);
}

TEST_F(channel, the_first_byte_names_the_parent)
{
	atomic_int *turn = shared_alloc(sizeof(*turn));
	struct task *tasks[] = {
		task_fork("short", write_short, turn),
		task_fork("long", write_long, turn),
		task_fork("reader", read_in_pairs, turn),
	};

	run_to_the_end(tasks, ARRAY_SIZE(tasks));
	EXPECT_EQ(TURNS, sketch_count("short>reader"));
	EXPECT_EQ(0, sketch_count("long>reader"));
	EXPECT_GE(stats_number("merged"), TURNS);
}

MODULE_TEST_MAIN
