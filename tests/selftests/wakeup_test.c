// SPDX-License-Identifier: GPL-2.0
/* What else ends a wait: eventfds, signals, children, timers and disks. */
#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "lib/duet.h"
#include "lib/harness.h"

/* Each side has its own copy of the turn, being a process. */
struct counters {
	int fds[2];
	int turn;
};

static int next_counter(struct counters *counters)
{
	return counters->fds[counters->turn++ % 2];
}

static void read_counter(void *counters)
{
	eventfd_t value;

	MUST(eventfd_read(next_counter(counters), &value));
}

static void add_to_counter(void *counters)
{
	MUST(eventfd_write(next_counter(counters), 1));
}

TEST(eventfds)
{
	struct counters counters = { .fds = { MUST(eventfd(0, 0)), MUST(eventfd(0, 0)) } };
	struct duet duet = {
		.wait = read_counter, .wake = add_to_counter, .arg = &counters, .processes = true,
	};
	const char *object;
	struct view *edges;

	duet_run(&duet);
	EXPECT_TRUE(duet_has_edges(&duet, "kind=eventfd reason=empty"));
	EXPECT_EQ(DUET_ROUNDS, duet_sketches());

	/* All eventfds share an inode, yet these two must be told apart. */
	edges = view_read("edges");
	object = record_text(view_get(edges, "kind=eventfd " DUET_PAIR), "object");
	EXPECT_EQ(DUET_ROUNDS / 2, view_sum(edges, "count", "object=%s", object));
}

static void on_signal(int number)
{
}

static void await_signal(void *unused)
{
	pause();
}

static void send_signal(void *unused)
{
	MUST(kill(duet_waiter, SIGUSR1));
}

TEST(signals)
{
	struct duet duet = { .wait = await_signal, .wake = send_signal, .processes = true };

	signal(SIGUSR1, on_signal);
	duet_run(&duet);
	EXPECT_TRUE(duet_has_edges(&duet, "kind=signal"));
	EXPECT_EQ(DUET_ROUNDS, event_count(NULL, "waiter", "signal"));
}

TEST(fork_exit_and_wait)
{
	const int children = 10;
	struct view *edges;

	name_thread("parent");
	pin_to_cpu(0);
	module_reset();
	for (int i = 0; i < children; i++) {
		if (!MUST(fork())) {
			name_thread("child");
			await_asleep(getppid());
			sleep_ns(3 * MSEC);
			_exit(0);
		}
		MUST(wait(NULL));
	}
	edges = view_read("edges");
	EXPECT_EQ(children, view_sum(edges, "count", "kind=fork waker=parent"));
	EXPECT_EQ(0, view_sum(edges, "wait_ns", "kind=fork"));
	EXPECT_EQ(children, view_sum(edges, "count",
				     "kind=exit reason=empty waker=child wakee=parent"))
		view_print(edges, "wakee=parent");
	EXPECT_EQ(children, event_count("parent>child", "child", "getppid"))
		view_print(view_read("sketches"), "background!=1");
}

/* The timer always interrupts the spinner, which must not get the blame. */
TEST(timer_under_a_spinner)
{
	const uint64_t nap_ns = 10 * MSEC;
	struct task *spinner;
	struct view *edges;
	long sleeps = 0;

	pin_to_cpu(0);
	spinner = task_fork("spinner", spin_forever, NULL);
	task_release(spinner);
	name_thread("sleeper");
	module_reset();
	while (sleeps < 30) {
		long before = voluntary_switches();

		sleep_ns(nap_ns);
		sleeps += voluntary_switches() > before;
	}
	edges = view_read("edges");
	task_kill(spinner);

	EXPECT_EQ(sleeps, view_sum(edges, "count",
				   "kind=timer reason=sleep waker=[timer] wakee=sleeper"))
		view_print(edges, "wakee=sleeper");
	EXPECT_GE(view_sum(edges, "wait_ns", "kind=timer wakee=sleeper"), sleeps * nap_ns / 2);
	EXPECT_EQ(0, view_count(edges, "waker=spinner wakee=sleeper"));
}

static void nap_forever(void *unused)
{
	for (;;)
		sleep_ns(MSEC / 2);
}

/* The probes are attached one by one, and the first must not mislabel for want of the last. */
TEST(timers_across_a_reset)
{
	struct task *napper = task_fork("napper", nap_forever, NULL);

	task_release(napper);
	for (int i = 0; i < 3; i++) {
		struct view *edges;

		module_reset();
		sleep_ns(50 * MSEC);
		edges = view_read("edges");
		view_get(edges, "kind=timer wakee=napper");
		EXPECT_EQ(0, view_count(edges, "kind=irq wakee=napper"));
	}
	task_kill(napper);
}

static void nap_and_work(void *naps)
{
	pin_to_cpu(1);
	for (;;) {
		long before = voluntary_switches();

		sleep_ns(MSEC / 2);
		*(atomic_int *)naps += voluntary_switches() > before;
		spin_ns(MSEC / 2);
	}
}

/* Whenever a view looks for this thread, on its CPU or off it, it may have just changed places. */
TEST(a_view_has_every_wait_that_ended_before_it)
{
	atomic_int *naps = shared_alloc(sizeof(*naps));
	struct task *napper = task_fork("napper", nap_and_work, naps);
	int before;

	pin_to_cpu(0);
	task_release(napper);
	module_reset();
	before = *naps + 2;
	for (int i = 0; i < 20; i++) {
		int ended;

		await_count(naps, *naps + 20);
		ended = *naps - before;
		EXPECT_GE(view_sum(view_read("edges"), "count", "wakee=napper"), ended);
	}
	task_kill(napper);
}

/* A disk's interrupt, too, lands on whoever is running. */
TEST(disk_under_a_spinner)
{
	const size_t size = 256 * 1024;
	int disk = MUST(open("/dev/vda", O_RDONLY | O_DIRECT));
	void *buffer = shared_alloc(size);
	struct task *spinner;
	struct view *edges;
	struct stat status;
	uint64_t seen;
	long sleeps;

	MUST(fstat(disk, &status));
	pin_to_cpu(0);
	spinner = task_fork("spinner", spin_forever, NULL);
	task_release(spinner);
	name_thread("reader");
	module_reset();
	sleeps = -voluntary_switches();
	/* An emulated disk often answers before the reader can sleep. */
	while (sleeps + voluntary_switches() < 50)
		MUST(pread(disk, buffer, size, 0));
	sleeps += voluntary_switches();
	edges = view_read("edges");
	task_kill(spinner);

	seen = view_sum(edges, "count", "kind=block reason=io object=dev:%u:%u wakee=reader",
			major(status.st_rdev), minor(status.st_rdev));
	EXPECT_TRUE(within(seen, sleeps, 10))
		view_print(edges, "wakee=reader");
	EXPECT_EQ(0, view_count(edges, "waker=spinner wakee=reader"));
}

MODULE_TEST_MAIN
