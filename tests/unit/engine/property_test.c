// SPDX-License-Identifier: GPL-2.0
/* Seeded random workloads. SEED in the environment picks others. */
#include "script.h"

#define LANES		6
#define MAX_DEPTH	5
#define REQUESTS	150
#define WORKLOADS	6
#define SCRIPTS		256

struct request {
	u64 asked_ns[MAX_DEPTH], answered_ns[MAX_DEPTH];	/* by tier; 0 is the client */
	u32 depth;
};

/* A chain of tiers with one request in it. Hop i joins tier i to the next. */
struct lane {
	struct task *tasks[MAX_DEPTH];
	struct link down[MAX_DEPTH], up[MAX_DEPTH];
	struct request *request;
	u32 depth, at;
	bool returning, unread;
};

enum disturbance { NOTHING, STITCHES, FLUSHES, VIEWS, DISTURBANCES };

static struct lane lanes[LANES];
static struct request requests[REQUESTS];
static u32 started, finished;
static u64 first_seed = 1;

static struct link *way_back(struct lane *lane, u32 hop)
{
	return lane->down[hop].client.ref.flags & SKE_REF_CONNECTION ? &lane->down[hop] :
								       &lane->up[hop];
}

static void build_lane(struct lane *lane, u64 *seed)
{
	static const u8 kinds[] = { SKETCH_KIND_PIPE, SKETCH_KIND_TCP, SKETCH_KIND_UNIX,
				    SKETCH_KIND_UDP, SKETCH_KIND_SYSV };
	u32 i;

	*lane = (struct lane){ .depth = 2 + random_below(seed, MAX_DEPTH - 1) };
	for (i = 0; i < lane->depth; i++) {
		u8 kind = kinds[random_below(seed, ARRAY_SIZE(kinds))];

		lane->tasks[i] = spawn(CLIENT + i);
		open_link(&lane->down[i], kind);
		open_link(&lane->up[i], kind);
		if (i)
			await(lane->tasks[i], &lane->down[i - 1].server);
	}
}

static void read_message(struct lane *lane, u64 *seed)
{
	struct task *task = lane->tasks[lane->at];

	task->cpu = random_below(seed, CPUS);
	leave(task, 1);
	count(task, CALL_OTHER + random_below(seed, 40));
	lane->unread = false;
	if (lane->at)
		return;
	lane->request->answered_ns[0] = machine.now;
	lane->request = NULL;
	finished++;
}

static void send_message(struct lane *lane)
{
	struct task *task = lane->tasks[lane->at];
	u32 at = lane->at;

	lane->unread = true;
	lane->returning |= at == lane->depth - 1;
	if (lane->returning) {
		lane->request->answered_ns[lane->at--] = machine.now;
		put(task, &way_back(lane, at - 1)->server, 1);
		await(task, &lane->down[at - 1].server);
	} else {
		lane->request->asked_ns[++lane->at] = machine.now;
		put(task, &lane->down[at].client, 1);
		await(task, &way_back(lane, at)->client);
	}
}

static void step_lane(struct lane *lane, u64 *seed)
{
	if (lane->unread) {
		read_message(lane, seed);
	} else if (lane->request) {
		send_message(lane);
	} else if (started < REQUESTS) {
		lane->request = &requests[started++];
		*lane->request = (struct request){ .asked_ns[0] = machine.now, .depth = lane->depth };
		lane->returning = false;
		send_message(lane);
	}
}

/* The disturbances draw from a seed of their own, so the workload stays the same. */
static void run_workload(u64 seed, struct setup setup, enum disturbance disturbance)
{
	u64 noise = ~seed;
	u32 i;

	boot(setup);
	started = 0;
	finished = 0;
	for (i = 0; i < LANES; i++)
		build_lane(&lanes[i], &seed);
	while (finished < REQUESTS) {
		elapse(1 + random_below(&seed, 200 * US));
		if (disturbance >= STITCHES && !random_below(&noise, 3))
			tick();
		if (disturbance >= FLUSHES && !random_below(&noise, 5))
			flush(true);
		if (disturbance >= VIEWS && !random_below(&noise, 20))
			view();
		elapse(1 + random_below(&seed, US));
		step_lane(&lanes[random_below(&seed, LANES)], &seed);
	}
	stop();
}

static u64 span(const struct request *request, u32 tier)
{
	return tier < request->depth ? request->answered_ns[tier] - request->asked_ns[tier] : 0;
}

static void assert_true_to(const struct request *request)
{
	const struct sketch_sketch *sketch = &result_at(request->asked_ns[0])->sketch;
	u32 i;

	assert_int_equal(sketch->header.flags, 0);
	assert_int_equal(sketch->latency_ns, span(request, 0));
	assert_int_equal(sketch->nr_stages, request->depth);
	for (i = 0; i < request->depth; i++) {
		assert_int_equal(sketch->stages[i].tier, CLIENT + i);
		assert_int_equal(sketch->stages[i].caller, i ? i - 1 : 0);
		assert_int_equal(sketch->stages[i].true_ns, span(request, i) - span(request, i + 1));
	}
}

static void assert_all_true(void)
{
	u32 i;

	for (i = 0; i < REQUESTS; i++)
		assert_true_to(&requests[i]);
	assert_int_equal(counter(SKE_SKETCHES), REQUESTS);
	assert_int_equal(counter(SKE_UNLINKED), 0);
}

static void any_ring_may_be_read_first(void **state)
{
	u32 i;

	for (i = 0; i < WORKLOADS * CPUS; i++) {
		run_workload(ske_hash64(first_seed + i / CPUS),
			     (struct setup){ .first_ring = i % CPUS }, NOTHING);
		assert_all_true();
	}
}

static void flushes_may_come_at_any_time(void **state)
{
	u32 i;

	for (i = 0; i < WORKLOADS * DISTURBANCES; i++) {
		run_workload(ske_hash64(first_seed + i / DISTURBANCES),
			     (struct setup){ .first_ring = i / DISTURBANCES }, i % DISTURBANCES);
		assert_all_true();
	}
}

/* A digest of the tables that does not depend on where their rows lie. */
static u64 digest(void)
{
	const struct ske_stitcher *s = machine.shards[0];
	u64 sum = 0, row;
	u32 i, j, k;

	for (i = 0; i < s->shapes.size; i++) {
		const struct ske_shape *shape = &s->shapes.shapes[i];

		if (!s->shapes.keys[i] || shape->background)
			continue;
		row = ske_mix(ske_mix(shape->id, shape->latency.sum), shape->latency.max);
		row = ske_mix(row, ske_histogram_quantile(&shape->latency, NULL, 50));
		for (j = 0; j < shape->nr_parts; j++) {
			row = ske_mix(row, shape->parts[j].true_ns);
			for (k = 0; k < SKETCH_TIMES; k++)
				row = ske_mix(row, shape->parts[j].time_ns[k]);
		}
		sum += row;
	}
	for (i = 0; i < s->edges.size; i++)
		if (s->edges.keys[i])
			sum += ske_mix(ske_mix(s->edges.keys[i], s->edges.edges[i].count),
				       s->edges.edges[i].wait_ns);
	return sum;
}

static void shards_and_sinks_leave_the_totals_alone(void **state)
{
	u64 expected;
	u32 i;

	for (i = 0; i < WORKLOADS; i++) {
		u64 seed = ske_hash64(first_seed + i);

		run_workload(seed, (struct setup){}, NOTHING);
		expected = digest();
		assert_int_not_equal(expected, 0);
		run_workload(seed, (struct setup){ .shards = 2 << i % 2 }, NOTHING);
		assert_all_true();
		assert_int_equal(digest(), expected);
		run_workload(seed, (struct setup){ .shards = 1 << i % 3, .no_sink = true }, NOTHING);
		assert_int_equal(digest(), expected);
	}
}

static void a_full_ring_loses_samples_but_falsifies_none(void **state)
{
	u32 i, j, k;

	for (i = 0; i < 4 * WORKLOADS; i++) {
		run_workload(ske_hash64(first_seed + i), (struct setup){ .ring_bytes = 16384 },
			     NOTHING);
		assert_true(counter(SKE_LOST_RING) && machine.kicks);
		assert_in_range(counter(SKE_SKETCHES), 1, REQUESTS - 1);
		for (j = 0; j < machine.nr_results; j++) {
			if (results[j].sketch.header.flags)
				continue;
			for (k = 0; requests[k].asked_ns[0] != results[j].sketch.start_ns; k++)
				assert_true(k + 1 < REQUESTS);
			assert_true_to(&requests[k]);
		}
	}
}

/* Each script ends with audit_books(). */
static void any_events_keep_the_books(void **state)
{
	u8 bytes[6000];
	u32 i, j;

	for (i = 0; i < SCRIPTS; i++) {
		u64 seed = ske_hash64(first_seed + i);

		for (j = 0; j < sizeof(bytes); j++)
			bytes[j] = random_below(&seed, 256);
		bytes[0] = i;
		play_script(bytes, sizeof(bytes));
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(any_ring_may_be_read_first),
		TEST(flushes_may_come_at_any_time),
		TEST(shards_and_sinks_leave_the_totals_alone),
		TEST(a_full_ring_loses_samples_but_falsifies_none),
		TEST(any_events_keep_the_books),
	};
	const char *seed = getenv("SEED");

	if (seed)
		first_seed = strtoull(seed, NULL, 0);
	return cmocka_run_group_tests_name("properties", tests, NULL, NULL);
}
