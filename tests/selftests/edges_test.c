// SPDX-License-Identifier: GPL-2.0
/*
 * The accuracy of edges. Several groups of threads each pass a token at random,
 * through futexes or pipes, and every thread logs who ended each of its sleeps.
 */
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "lib/futex.h"
#include "lib/harness.h"

#define GROUPS	4
#define MEMBERS	3
#define HOPS	1500

struct member {
	struct group *group;
	char name[16];
	atomic_int flag;
	int pipe[2];
	struct member *_Atomic sender;	/* set once its call has returned */
	uint64_t woken_by[MEMBERS];
};

struct group {
	bool by_futex;
	unsigned int seed;
	int first_cpu;
	atomic_int ready, hops;
	struct member members[MEMBERS];
};

struct score {
	uint64_t truth, right, invented;
};

/* Counts the calling thread's sleeps on the kernel's own locks, which are no waits for a token. */
static int count_kernel_waits(void)
{
	char *id = read_file("/sys/kernel/tracing/events/sched/sched_switch/id", NULL);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = strtoul(id, NULL, 10),
	};
	int fd = MUST(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));

	free(id);
	MUST(ioctl(fd, PERF_EVENT_IOC_SET_FILTER, "prev_state & 2"));
	return fd;
}

static int64_t sleeps_so_far(int kernel_waits)
{
	int64_t count;

	MUST(read(kernel_waits, &count, sizeof(count)));
	return voluntary_switches() - count;
}

static void pass_token(struct member *self, struct member *next)
{
	if (self->group->by_futex)
		flag_raise(&next->flag);
	else
		MUST(write(next->pipe[1], "x", 1));
	next->sender = self;
}

static void take_token(struct member *self, int kernel_waits)
{
	int64_t before = sleeps_so_far(kernel_waits);
	struct member *sender;
	bool slept;
	char byte;

	if (self->group->by_futex)
		flag_take(&self->flag);
	else
		MUST(read(self->pipe[0], &byte, 1));
	slept = sleeps_so_far(kernel_waits) > before;

	/* Otherwise a late wake-up could end the next sleep, and the log would be wrong. */
	while (!(sender = atomic_exchange(&self->sender, NULL)))
		sched_yield();
	self->woken_by[sender - self->group->members] += slept;
}

static void take_part(void *arg)
{
	struct member *self = arg;
	struct group *group = self->group;
	int index = self - group->members, kernel_waits = count_kernel_waits();

	pin_to_cpu(group->first_cpu + index);
	group->ready++;
	await_count(&group->ready, MEMBERS);
	if (index)
		take_token(self, kernel_waits);
	while (++group->hops <= HOPS) {
		int step = 1 + rand_r(&group->seed) % (MEMBERS - 1);

		pass_token(self, &group->members[(index + step) % MEMBERS]);
		take_token(self, kernel_waits);
	}
	/* A last lap tells the others to stop. */
	if (group->hops < HOPS + MEMBERS)
		pass_token(self, &group->members[(index + 1) % MEMBERS]);
}

static void score_member(const struct view *edges, const struct member *self, struct score *score)
{
	const struct group *group = self->group;
	uint64_t right = 0, claimed;
	char object[64];

	if (group->by_futex)
		sprintf(object, "kind=futex object=%p", &self->flag);
	else
		sprintf(object, "kind=pipe object=pipe:[%lu]", inode_of(self->pipe[0]));

	for (int i = 0; i < MEMBERS; i++) {
		uint64_t truth = self->woken_by[i];
		uint64_t seen = view_sum(edges, "count", "%s waker=%s wakee=%s reason=empty",
					 object, group->members[i].name, self->name);

		if (seen > truth || seen < truth * 0.99)
			note("%s woke %s %ju times, not %ju", group->members[i].name, self->name,
			     truth, seen);
		score->truth += truth;
		right += seen < truth ? seen : truth;
	}
	claimed = view_sum(edges, "count", "kind=futex wakee=%s", self->name) +
		  view_sum(edges, "count", "kind=pipe wakee=%s reason!=io", self->name);
	if (claimed > right)
		view_print(edges, "wakee=%s", self->name);
	score->right += right;
	score->invented += claimed - right;
}

TEST(wakers_wakees_and_objects)
{
	static struct group groups[GROUPS];
	struct task *tasks[GROUPS * MEMBERS];
	struct score scores[2] = {};
	struct view *edges;

	for (int i = 0; i < GROUPS * MEMBERS; i++) {
		int number = i / MEMBERS;
		struct group *group = &groups[number];
		struct member *member = &group->members[i % MEMBERS];

		group->by_futex = number % 2;
		group->seed = number;
		group->first_cpu = number / 2;
		member->group = group;
		sprintf(member->name, "member%c%c", 'A' + number, 'a' + i % MEMBERS);
		MUST(pipe(member->pipe));
		tasks[i] = task_thread(member->name, take_part, member);
	}
	tasks_run(tasks, ARRAY_SIZE(tasks));

	edges = view_read("edges");
	for (int i = 0; i < GROUPS; i++)
		for (int j = 0; j < MEMBERS; j++)
			score_member(edges, &groups[i].members[j], &scores[groups[i].by_futex]);

	for (int by_futex = 0; by_futex < 2; by_futex++) {
		const struct score *score = &scores[by_futex];

		note("%s, %d CPUs: %ju of %ju wake-ups right (%.2f%%), %ju invented",
		     by_futex ? "futex" : "pipe", cpu_count(), score->right, score->truth,
		     100.0 * score->right / score->truth, score->invented);
		EXPECT_GT(score->truth, HOPS / 2);
		EXPECT_GE(100 * score->right, 99 * score->truth);
		EXPECT_EQ(0, score->invented);
	}
}

MODULE_TEST_MAIN
