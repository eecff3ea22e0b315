// SPDX-License-Identifier: GPL-2.0
/* A pid is not an identity: it is recycled, taken over by exec, and differs by namespace. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "lib/cgroup.h"
#include "lib/harness.h"

#define PID_MAX_FILE	"/proc/sys/kernel/pid_max"
/* Pids wrap round to 300. */
#define PID_MAX		330

FIXTURE(few_pids) {
	char saved[16];
};

FIXTURE_SETUP(few_pids)
{
	snprintf(self->saved, sizeof(self->saved), "%s", read_file(PID_MAX_FILE, NULL));
	write_file(PID_MAX_FILE, "%d", PID_MAX);
}

FIXTURE_TEARDOWN_PARENT(few_pids)
{
	write_file(PID_MAX_FILE, "%s", self->saved);
}

/* Returns its pid, once it has ended. */
static pid_t live_briefly(bool odd)
{
	pid_t pid = MUST(fork());

	if (!pid) {
		name_thread("%s", odd ? "odd" : "even");
		if (odd)
			getppid();
		else
			getuid();
		sleep_ns(MSEC);
		_exit(0);
	}
	return MUST(waitpid(pid, NULL, 0));
}

TEST_F(few_pids, recycled_pids_inherit_nothing)
{
	uint64_t lives[2] = {}, longest_ns = 0, born;
	const struct record *record;
	struct view *edges, *threads;
	bool used[PID_MAX] = {};
	unsigned int seed = 1;
	struct task *heir;

	module_reset();
	for (int recycled = 0; recycled < 60;) {
		bool odd = rand_r(&seed) % 2;
		uint64_t start = now_ns();
		pid_t pid = live_briefly(odd);
		uint64_t life_ns = now_ns() - start;

		longest_ns = life_ns > longest_ns ? life_ns : longest_ns;
		lives[odd]++;
		recycled += used[pid];
		used[pid] = true;
	}
	born = now_ns();
	heir = task_fork("heir", spin_forever, NULL);
	threads = view_read("threads");
	EXPECT_TRUE(used[heir->tid]);
	EXPECT_EQ(1, view_count(threads, "tid=%d", heir->tid));
	record = view_get(threads, "tid=%d comm=heir tier=heir", heir->tid);
	EXPECT_LE(record_number(record, "age_ns"), now_ns() - born);
	EXPECT_EQ(0, view_count(threads, "comm=odd") + view_count(threads, "comm=even"));
	task_kill(heir);

	EXPECT_EQ(lives[true], event_count(NULL, "odd", "getppid"));
	EXPECT_EQ(lives[false], event_count(NULL, "even", "getuid"));
	EXPECT_EQ(0, event_count(NULL, "odd", "getuid") + event_count(NULL, "even", "getppid"));

	edges = view_read("edges");
	EXPECT_NE(NULL, view_find(edges, "kind=timer wakee=odd"));
	for_each_record(record, edges)
		if (record_matches(record, "wakee=odd") || record_matches(record, "wakee=even"))
			EXPECT_LE(record_number(record, "max_ns"), longest_ns);
}

struct takeover {
	uint64_t born;
	atomic_int tid;
};

static void *exec_sleep(void *arg)
{
	struct takeover *takeover = arg;

	takeover->tid = gettid();
	MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
	execlp("sleep", "sleep", "1000", NULL);
	die("cannot run sleep: %m");
}

static void lead_then_yield(void *arg)
{
	struct takeover *takeover = arg;
	pthread_t thread;

	/* An age that the second thread must not inherit. */
	sleep_ns(500 * MSEC);
	takeover->born = now_ns();
	pthread_create(&thread, NULL, exec_sleep, takeover);
	pause();
}

TEST(exec_from_a_second_thread)
{
	struct takeover *takeover = shared_alloc(sizeof(*takeover));
	const struct record *thread;
	struct view *threads;
	struct task *leader;
	int exec_done[2];
	char byte;

	module_reset();
	MUST(pipe2(exec_done, O_CLOEXEC));
	leader = task_fork("leader", lead_then_yield, takeover);
	close(exec_done[1]);
	task_release(leader);
	ASSERT_EQ(0, read(exec_done[0], &byte, 1));
	await_asleep(leader->tid);

	threads = view_read("threads");
	EXPECT_EQ(1, view_count(threads, "tgid=%d", leader->tid));
	EXPECT_EQ(0, view_count(threads, "tid=%d", takeover->tid));
	thread = view_get(threads, "tid=%d comm=sleep tier=sleep", leader->tid);
	EXPECT_LE(record_number(thread, "age_ns"), now_ns() - takeover->born);
	EXPECT_LE(record_number(thread, "blocked_ns"), now_ns() - takeover->born);
	task_kill(leader);
}

#define CHANGERS	150
#define CHANGES_APART	(MSEC / 2)

/* Each has run just before, so that a probe may have seen its old name. */
static void change_in_turn(int turn, const _Atomic uint64_t *began, int done)
{
	name_thread("before");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	raise(SIGSTOP);
	sleep_until(*began + turn * CHANGES_APART);
	if (turn % 5 == 0) {
		execlp("sleep", "sleep", "1000", NULL);
		die("cannot run sleep: %m");
	}
	name_thread("after");
	close(done);
	pause();
}

TEST(names_that_change_while_tracing_starts)
{
	_Atomic uint64_t *began = shared_alloc(sizeof(*began));
	pid_t pids[CHANGERS];
	struct view *threads;
	int done[2];
	char byte;

	module_reset();
	control("stop");
	MUST(pipe2(done, O_CLOEXEC));
	for (int i = 0; i < CHANGERS; i++) {
		pids[i] = MUST(fork());
		if (!pids[i])
			change_in_turn(i, began, done[1]);
		MUST(waitpid(pids[i], NULL, WUNTRACED));
	}
	close(done[1]);
	*began = now_ns() + 300 * MSEC;
	for (int i = 0; i < CHANGERS; i++)
		kill(pids[i], SIGCONT);
	sleep_until(*began);
	control("start");
	ASSERT_EQ(0, read(done[0], &byte, 1));
	for (int i = 0; i < CHANGERS; i++)
		await_asleep(pids[i]);

	threads = view_read("threads");
	EXPECT_EQ(CHANGERS / 5, view_count(threads, "comm=sleep tier=sleep"));
	EXPECT_EQ(CHANGERS - CHANGERS / 5, view_count(threads, "comm=after tier=after"));
	for (int i = 0; i < CHANGERS; i++) {
		kill(pids[i], SIGKILL);
		waitpid(pids[i], NULL, 0);
	}
}

#define CALLS 100

static void make_calls(void *unused)
{
	if (getpid() != 1)
		die("not the first process of a pid namespace");
	for (int i = 0; i < CALLS; i++)
		getppid();
}

static void filter_then_make_calls(void *unused)
{
	control("pid=1 reset");
	make_calls(NULL);
}

static struct task *fork_in_namespace(const char *name, void (*work)(void *arg))
{
	int home = MUST(open("/proc/self/ns/pid", O_RDONLY));
	struct task *task;

	MUST(unshare(CLONE_NEWPID));
	task = task_fork(name, work, NULL);
	MUST(setns(home, CLONE_NEWPID));
	close(home);
	return task;
}

TEST(a_pid_filter_set_in_a_container)
{
	struct task *chosen = fork_in_namespace("chosen", filter_then_make_calls);
	struct task *other = fork_in_namespace("other", make_calls);
	struct view *threads;

	cgroup_enter("/container", chosen->tid);
	tasks_run(&chosen, 1);
	task_release(other);
	task_await(other);

	EXPECT_NE(NULL, view_find(view_read("control"), "pid=%d", chosen->tid));
	threads = view_read("threads");
	EXPECT_EQ(1, threads->nr_records);
	view_get(threads, "tid=%d tgid=%d comm=chosen cgroup=/container", chosen->tid, chosen->tid);

	task_join(chosen);
	task_join(other);
	EXPECT_EQ(CALLS, event_count(NULL, "chosen", "getppid"));
	EXPECT_EQ(0, view_count(view_read("vectors"), "tier!=chosen"));
	cgroup_remove("/container");
}

MODULE_TEST_MAIN
