// SPDX-License-Identifier: GPL-2.0
/* Thread ids that are swapped, recycled or renumbered must not carry old state with them. */
#include <sched.h>
#include <sys/wait.h>

#include "lib/stress.h"

#define PID_MAX		"/proc/sys/kernel/pid_max"
#define GENERATIONS	40

static int generations_left;

/* The guest's other programs never call this, so its count is exact. */
static void leave_mark(void)
{
	syscall(SYS_getppid);
}

static void *exec_next(void *unused)
{
	char left[16];

	snprintf(left, sizeof(left), "%d", generations_left - 1);
	leave_mark();
	/* /proc/self/exe is gone if the leader has left. */
	MUST(execl("/proc/thread-self/exe", "heir", "--generations", left, NULL));
	return NULL;
}

static void *keep_busy(void *unused)
{
	for (;;)
		round_of_calls();
	return NULL;
}

/* The thread that execs takes the leader's id, and the others die wherever they are. */
static int run_generation(int left)
{
	pthread_t busy, heir;

	if (!left)
		return 0;
	generations_left = left;
	if (pthread_create(&busy, NULL, keep_busy, NULL) ||
	    pthread_create(&heir, NULL, exec_next, NULL))
		die("cannot create a thread");
	if (left % 2)
		pthread_exit(NULL);
	pthread_join(heir, NULL);
	return 1;
}

static void reap(pid_t child)
{
	int status;

	MUST(waitpid(child, &status, 0));
	if (status)
		die("a child ended with status %#x", status);
}

TEST(second_thread_execs_again_and_again)
{
	pid_t child;

	module_load("");
	child = MUST(fork());
	if (!child)
		_exit(run_generation(GENERATIONS));
	reap(child);
	EXPECT_EQ(GENERATIONS, event_total("getppid"));
	EXPECT_EQ(GENERATIONS, event_total("execve"));
	check_health_and_unload();
}

FIXTURE(few_pids) {
	char *usual;
};

FIXTURE_SETUP(few_pids) {
	module_load("");
	self->usual = read_file(PID_MAX, NULL);
	/* The kernel recycles from 300 up. */
	write_file(PID_MAX, "340");
}

FIXTURE_TEARDOWN(few_pids) {
	write_file(PID_MAX, "%s", self->usual);
}

TEST_F(few_pids, recycled_ids_start_afresh)
{
	uint64_t longest_life = 0;
	int children = 0, laps = 0;
	const struct record *edge;
	struct view *edges;

	for (pid_t last = 0; laps < 4; children++) {
		uint64_t life = now_ns();
		pid_t child = MUST(fork());

		if (!child) {
			name_thread("mayfly");
			leave_mark();
			sleep_ns(MSEC);
			_exit(0);
		}
		reap(child);
		life = now_ns() - life;
		longest_life = life > longest_life ? life : longest_life;
		laps += child <= last;
		last = child;
	}
	EXPECT_EQ(children, event_total("getppid"));
	edges = view_read("edges");
	EXPECT_LT(0, view_count(edges, "wakee=mayfly"));
	for_each_record(edge, edges)
		if (record_matches(edge, "wakee=mayfly"))
			EXPECT_GE(longest_life, record_number(edge, "max_ns"));
	check_health_and_unload();
}

/* Every namespace has a process 1 and a process 2, and the first one's exit kills the second. */
static void round_of_namespaces(void)
{
	pid_t init = MUST(syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, NULL, NULL, NULL, NULL));
	struct channel channel;
	char byte;

	if (init) {
		reap(init);
		return;
	}
	channel = channel_open(CHANNEL_PIPE);
	if (!MUST(fork())) {
		leave_mark();
		MUST(write(channel.out, "x", 1));
		pause();
	}
	MUST(read(channel.in, &byte, 1));
	_exit(0);
}

TEST(pid_namespaces_come_and_go)
{
	struct storm *storm;
	int rounds;

	module_load("");
	storm = storm_of_processes("tenant", 2, round_of_namespaces);
	sleep_ns(STORM_NS);
	rounds = storm_stop(storm);
	EXPECT_EQ(rounds, event_total("getppid"));
	check_health_and_unload();
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "--generations"))
		return run_generation(atoi(argv[2]));
	return test_harness_run(argc, argv);
}
