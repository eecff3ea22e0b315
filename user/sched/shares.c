// SPDX-License-Identifier: GPL-2.0
/*
 * What each thread was due: the CPU time that the fair class got, dealt out again by weight down
 * the tree of cgroups, with nobody given more than it could have used. Two spinners at nice 0 and
 * 5 that shared 1 s are due 753 and 247 ms. With no queueing, each is due just what it got.
 *
 * Threads bound to one CPU are compared with the others bound to it, and all the rest with one
 * another, as if they had competed at the same time.
 */
#include <math.h>
#include <stdlib.h>

#include "sched/sched.h"

#define NICE_0_PRIO	120
#define NICE_0_WEIGHT	1024
#define NICE_STEP	1.25
#define IDLE_WEIGHT	3
#define CGROUP_WEIGHT	100	/* the cpu.weight that equals nice 0 */

struct claim {
	struct claim_key {
		const void *of;	/* a cgroup's facts, a thread's row, or NULL for the pool */
		__u32 pool;	/* 1 + the one CPU that its threads are bound to, or 0 */
	} __packed key;
	struct claim *parent, **children;
	size_t nr_children;
	double weight, wanted_ns, due_ns;
	struct sched_row *thread;
};

DEFINE_HASHMAP(claims, struct claim);

static __u32 weight_of(const struct sched_row *thread)
{
	if (thread->prio < SKETCH_PRIO_REALTIME)
		return 0;
	if (thread->prio >= SKETCH_PRIO_IDLE)
		return IDLE_WEIGHT;
	return lround(NICE_0_WEIGHT / pow(NICE_STEP, thread->prio - NICE_0_PRIO));
}

/* Had it not been queued, it would have divided that time as it did the rest. */
static double wanted_ns(const struct sched_row *thread)
{
	double ran = thread->figures.sums[SUM_RUN_NS];
	double busy = thread->blocked_ns ? ran / (ran + thread->blocked_ns) : 1;

	return ran + busy * thread->figures.sums[SUM_QUEUED_NS];
}

static struct claim *claim_under(union claims *claims, struct claim *parent, struct claim_key key,
				 double weight)
{
	struct claim *claim = hashmap_get(claims, key);

	if (parent && !claim->parent) {
		claim->parent = parent;
		claim->weight = weight;
		*array_add(parent->children, parent->nr_children) = claim;
	}
	return claim;
}

/* A parent is made before its children, so the order of @claims is one to deal in. */
static void add_thread(const struct capture *capture, union claims *claims,
		       struct sched_row *thread)
{
	const char *path = capture->tiers[thread->tier].cgroup;
	__u32 pool = thread->nr_allowed == 1 ? thread->cpu + 1 : 0;
	struct claim *claim = claim_under(claims, NULL, (struct claim_key){ NULL, pool }, 0);
	char part[SKETCH_CGROUP_LEN] = "";

	claim->due_ns += thread->figures.sums[SUM_RUN_NS];
	for (size_t i = 0; path[i]; i++) {
		const struct cgroup_facts *cgroup;

		part[i] = path[i];
		if (path[i + 1] && path[i + 1] != '/')
			continue;
		cgroup = hashmap_find(&capture->facts.cgroups, part);
		if (cgroup && cgroup->weight)
			claim = claim_under(claims, claim, (struct claim_key){ cgroup, pool },
					    (double)cgroup->weight * NICE_0_WEIGHT / CGROUP_WEIGHT);
	}
	claim = claim_under(claims, claim, (struct claim_key){ thread, pool }, thread->weight);
	claim->thread = thread;
	for (; claim; claim = claim->parent)
		claim->wanted_ns += wanted_ns(thread);
}

static int by_modesty(const void *left, const void *right)
{
	const struct claim *a = *(struct claim *const *)left, *b = *(struct claim *const *)right;
	double x = a->wanted_ns / a->weight, y = b->wanted_ns / b->weight;

	return compare_reals(x, y);
}

/* The most modest go first, so that what they leave is shared by the rest. */
static void deal(struct claim *parent)
{
	double left_ns = parent->due_ns, weight = 0;

	array_sort(parent->children, parent->nr_children, sizeof(struct claim *), by_modesty);
	for (size_t i = 0; i < parent->nr_children; i++)
		weight += parent->children[i]->weight;
	for (size_t i = 0; i < parent->nr_children; i++) {
		struct claim *child = parent->children[i];

		child->due_ns = fmin(child->wanted_ns, left_ns * child->weight / weight);
		left_ns -= child->due_ns;
		weight -= child->weight;
	}
}

/* A thread may have run in several tiers, so only its gain or loss goes to its latest. */
static void settle(struct sched *sched, struct sched_row *thread, double due_ns)
{
	thread->due_ns = llround(due_ns);
	for (unsigned int table = BY_TIER; table <= BY_CGROUP; table++) {
		struct sched_row *row = tier_row(sched, table, thread->tier);

		if (row)
			row->due_ns = span(thread->figures.sums[SUM_RUN_NS],
					   row->due_ns + thread->due_ns);
	}
}

void shares_work_out(struct sched *sched)
{
	const struct capture *capture = sched->capture;
	union claims claims = {};
	struct sched_row *row;
	struct claim *claim;

	for (unsigned int table = 0; table < SCHED_TABLES; table++)
		hashmap_for_each(row, &sched->rows[table])
			row->due_ns = row->figures.sums[SUM_RUN_NS];
	hashmap_for_each(row, &sched->rows[BY_CGROUP]) {
		const struct cgroup_facts *cgroup =
			hashmap_find(&capture->facts.cgroups, capture->tiers[row->tier].cgroup);

		row->weight = cgroup ? cgroup->weight : 0;
	}
	hashmap_for_each(row, &sched->rows[BY_THREAD]) {
		row->weight = weight_of(row);
		if (row->weight)
			add_thread(capture, &claims, row);
	}
	hashmap_for_each(claim, &claims) {
		deal(claim);
		if (claim->thread)
			settle(sched, claim->thread, claim->due_ns);
		free(claim->children);
	}
	hashmap_free(&claims);
}
