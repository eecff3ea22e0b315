// SPDX-License-Identifier: GPL-2.0
/* The time account: running, queued and blocked, against the scheduler's own figures. */
#include <signal.h>

#include "lib/futex.h"
#include "lib/harness.h"
#include "lib/idle.h"
#include "lib/trips.h"

#define SPINNERS 4

struct schedstat {
	uint64_t run_ns, queued_ns;
};

static struct schedstat read_schedstat(pid_t pid)
{
	struct schedstat figures;
	char path[64], *text, *rest;

	sprintf(path, "/proc/%d/schedstat", pid);
	text = read_file(path, NULL);
	figures.run_ns = strtoull(text, &rest, 10);
	figures.queued_ns = strtoull(rest, NULL, 10);
	free(text);
	return figures;
}

static void spin_on_cpu_one(void *started)
{
	pin_to_cpu(1);
	++*(atomic_int *)started;
	spin_forever(NULL);
}

static void signal_all(struct task **tasks, int number)
{
	for (int i = 0; i < SPINNERS; i++)
		MUST(kill(tasks[i]->tid, number));
}

/* Both sources are read while nothing moves, since schedstat omits a wait in progress. */
static void stop_all(struct task **tasks)
{
	signal_all(tasks, SIGSTOP);
	for (int i = 0; i < SPINNERS; i++)
		MUST(waitpid(tasks[i]->tid, NULL, WUNTRACED));
}

TEST(spinners_share_a_cpu)
{
	atomic_int *started = shared_alloc(sizeof(*started));
	struct schedstat before[SPINNERS];
	struct task *tasks[SPINNERS];
	struct view *threads;

	pin_to_cpu(0);
	for (int i = 0; i < SPINNERS; i++) {
		tasks[i] = task_fork("spinner", spin_on_cpu_one, started);
		task_release(tasks[i]);
	}
	await_count(started, SPINNERS);
	stop_all(tasks);
	module_reset();
	for (int i = 0; i < SPINNERS; i++)
		before[i] = read_schedstat(tasks[i]->tid);
	signal_all(tasks, SIGCONT);
	/* An emulated CPU can stall for 20 ms between the scheduler's clock and its tracepoint. */
	sleep_ns(5 * SEC);
	stop_all(tasks);

	threads = view_read("threads");
	for (int i = 0; i < SPINNERS; i++) {
		const struct record *thread = view_get(threads, "tid=%d", tasks[i]->tid);
		uint64_t run_ns = record_number(thread, "run_ns");
		uint64_t queued_ns = record_number(thread, "queued_ns");
		struct schedstat truth = read_schedstat(tasks[i]->tid);

		truth.run_ns -= before[i].run_ns;
		truth.queued_ns -= before[i].queued_ns;
		note("against schedstat: run %+.2f%%, queued %+.2f%%; queued %.1f%% of the time",
		     100.0 * run_ns / truth.run_ns - 100, 100.0 * queued_ns / truth.queued_ns - 100,
		     100.0 * queued_ns / (run_ns + queued_ns));
		EXPECT_TRUE(within(run_ns, truth.run_ns, 3));
		EXPECT_TRUE(within(queued_ns, truth.queued_ns, 3));
		EXPECT_TRUE(within(queued_ns, (run_ns + queued_ns) * 3 / 4, 10));
		task_kill(tasks[i]);
	}
}

TEST(the_idle_task_adds_nothing)
{
	static const char * const views[] = { "edges", "threads", "tiers", "vectors", "sketches" };
	uint64_t elapsed_ns, began, idle;
	struct view *cpus;

	await_quiet();
	began = now_ns();
	idle = idle_ns();
	module_reset();
	for (int i = 0; i < 8; i++)
		sleep_ns(250 * MSEC);
	cpus = view_read("cpus");
	elapsed_ns = stats_number("elapsed_ns");
	idle = idle_ns() - idle;
	note("busy %.0f ms; by /proc/stat, reset and reads included, %.0f ms",
	     1.0 * view_sum(cpus, "busy_ns", "%s", "") / MSEC,
	     (1.0 * (now_ns() - began) * cpu_count() - idle) / MSEC);

	/* Counted as a task, it would keep each CPU busy or queued all the time. */
	EXPECT_EQ(cpu_count(), cpus->nr_records);
	EXPECT_GE(view_sum(cpus, "switches", "%s", ""), 2 * 8);
	EXPECT_LT(view_sum(cpus, "busy_ns", "%s", ""), elapsed_ns * cpu_count() / 2);
	EXPECT_LT(view_sum(cpus, "queued_ns", "%s", ""), elapsed_ns / 2);
	EXPECT_EQ(0, view_count(view_read("threads"), "tid=0"));
	for (int i = 0; i < ARRAY_SIZE(views); i++) {
		EXPECT_NULL(strstr(view_read(views[i])->text, "swapper"))
			TH_LOG("%s names the idle task", views[i]);
	}
}

/* As glibc waits for a mutex. */
static void wait_for_ever(void *word)
{
	*(atomic_int *)word = 2;
	futex(word, FUTEX_WAIT_PRIVATE, 2);
}

static struct task *block(const char *name, atomic_int *word)
{
	struct task *task = task_fork(name, wait_for_ever, word);

	task_release(task);
	await_count(word, 2);
	await_asleep(task->tid);
	return task;
}

TEST(waits_that_span_the_window)
{
	atomic_int *words = shared_alloc(2 * sizeof(*words));
	struct task *early = block("early", &words[0]), *late;
	uint64_t loading, loaded, blocked, reading;
	const struct record *thread;
	const char *waiting;
	struct view *threads;

	module_unload();
	loading = now_ns();
	module_load("");
	loaded = now_ns();
	late = block("late", &words[1]);
	blocked = now_ns();
	sleep_ns(300 * MSEC);
	reading = now_ns();
	threads = view_read("threads");

	thread = view_get(threads, "tid=%d state=blocked partial=1", early->tid);
	EXPECT_GE(record_number(thread, "state_ns"), reading - loaded);
	EXPECT_LE(record_number(thread, "state_ns"), now_ns() - loading);

	thread = view_get(threads, "tid=%d state=blocked partial=0 kind=futex object=%p",
			  late->tid, &words[1]);
	EXPECT_GE(record_number(thread, "state_ns"), (reading - blocked) * 9 / 10);
	EXPECT_LE(record_number(thread, "state_ns"), now_ns() - loaded);

	waiting = strstr(read_file(PROC_DIR "/summary", NULL), "Who is still waiting");
	ASSERT_NE(NULL, waiting);
	EXPECT_TRUE(strstr(waiting, "early") && strstr(waiting, "late"))
		TH_LOG("%s", waiting);
	task_kill(early);
	task_kill(late);
}

/* Across CPUs, some wake-ups come before their thread has left the CPU. */
TEST(states_add_up_to_wall_time)
{
	struct trips trips = { .count = 3000, .by_futex = true, .across_cpus = true };
	uint64_t resetting, began, ended, finished;
	struct view *threads;

	trips_create(&trips);
	resetting = now_ns();
	module_reset();
	began = now_ns();
	trips_release(&trips);
	trips_await(&trips);
	ended = now_ns();
	threads = view_read("threads");
	finished = now_ns();

	for (int i = 0; i < SIDES; i++) {
		const struct trips_side *side = &trips.sides[i];
		const struct record *thread = view_get(threads, "tid=%d", side->task->tid);
		uint64_t runnable_ns = record_number(thread, "run_ns") +
				       record_number(thread, "queued_ns");
		uint64_t total_ns = runnable_ns + record_number(thread, "blocked_ns");

		EXPECT_GE(total_ns, ended - began);
		EXPECT_LE(total_ns, finished - resetting);
		EXPECT_TRUE(within(total_ns, record_number(thread, "age_ns"), 0.1));
		/* A missed wake-up would leave it blocked while it ran. */
		EXPECT_GE(runnable_ns, side->work_ns - side->call_ns);
		EXPECT_GE(runnable_ns, read_schedstat(side->task->tid).run_ns / 2);
	}
	trips_join(&trips);
}

MODULE_TEST_MAIN
