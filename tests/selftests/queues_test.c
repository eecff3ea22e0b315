// SPDX-License-Identifier: GPL-2.0
/* The reason for time queued, in arrangements that leave the scheduler no choice. */
#include <sched.h>

#include "lib/cgroup.h"
#include "lib/harness.h"
#include "lib/idle.h"

#define LIMITED		"/limited"
#define MOST_OF(ns)	((ns) / 10 * 7)

static void spin_on_cpu(void *cpu)
{
	pin_to_cpu((long)cpu);
	spin_forever(NULL);
}

/*
 * Returns the tier's time under @key. Only the second for which we sleep is known: during the
 * reset and the read, we take a CPU ourselves.
 */
static uint64_t queued_in_a_second(struct task **tasks, int count, const char *tier, const char *key)
{
	struct view *queues;

	for (int i = 0; i < count; i++)
		task_release(tasks[i]);
	sleep_ns(200 * MSEC);
	module_reset();
	sleep_ns(SEC);
	queues = view_read("queues");
	for (int i = 0; i < count; i++)
		task_kill(tasks[i]);
	view_print(queues, "tier=%s", tier);
	return view_sum(queues, key, "tier=%s", tier);
}

TEST(pinned_beside_an_idle_cpu)
{
	struct task *tasks[3];
	cpu_set_t mask = {};

	await_quiet();
	CPU_SET(1, &mask);
	for (int i = 0; i < 3; i++) {
		tasks[i] = task_fork("pinned", spin_forever, NULL);
		MUST(sched_setaffinity(tasks[i]->tid, sizeof(mask), &mask));
	}
	EXPECT_GE(queued_in_a_second(tasks, 3, "pinned", "affinity_ns"), MOST_OF(2 * SEC));
	EXPECT_EQ(0, view_sum(view_read("queues"), "idle_cpu_ns", "tier=pinned"));
}

TEST(no_cpu_to_spare)
{
	int count = 2 * cpu_count();
	struct task *tasks[count];

	for (long i = 0; i < count; i++)
		tasks[i] = task_fork("crowd", spin_on_cpu, (void *)i);
	EXPECT_GE(queued_in_a_second(tasks, count, "crowd", "saturation_ns"), MOST_OF(count / 2 * SEC));
	EXPECT_EQ(0, view_sum(view_read("queues"), "quota_ns", "tier=crowd"));
}

TEST(behind_another_program)
{
	struct task *tasks[] = {
		task_fork("service", spin_on_cpu, (void *)1L),
		task_fork("batch", spin_on_cpu, (void *)1L),
	};

	EXPECT_GE(queued_in_a_second(tasks, 2, "service", "neighbour_ns"), MOST_OF(SEC / 2));
	view_get(view_read("queues"), "tier=service behind=batch");
	EXPECT_NE(NULL, strstr(read_file("/proc/sketch/summary", NULL), " for a CPU, behind batch"));
}

/* The other CPUs idle too, and a neighbour has this one: neither is the reason. */
TEST(throttled)
{
	struct task *tasks[] = {
		task_fork("limited", spin_on_cpu, (void *)1L),
		task_fork("limited", spin_on_cpu, (void *)1L),
		task_fork("batch", spin_on_cpu, (void *)1L),
	};

	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+cpu");
	cgroup_enter(LIMITED, tasks[0]->tid);
	cgroup_enter(LIMITED, tasks[1]->tid);
	write_file("/sys/fs/cgroup" LIMITED "/cpu.max", "10000 100000");
	EXPECT_GE(queued_in_a_second(tasks, 3, "limited", "quota_ns"), MOST_OF(1800 * MSEC));
	EXPECT_EQ(0, view_sum(view_read("queues"), "quota_ns", "tier=batch"));
	cgroup_remove(LIMITED);
}

MODULE_TEST_MAIN
