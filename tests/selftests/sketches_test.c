// SPDX-License-Identifier: GPL-2.0
/* Round trips become sketches: one each, of one shape, and never joined by a lock. */
#include "lib/harness.h"
#include "lib/trips.h"

#define TRIPS	10000
#define PATH	"client>server"

static void expect_a_sketch_each(struct __test_metadata *_metadata, struct trips *trips)
{
	const struct record *shape;
	struct view *shapes;

	/* Two threads on one CPU are real-time, and may make more than a ring holds. */
	if (!trips->across_cpus)
		keep_stitchers_off(trips->cpu);
	module_reset();
	trips_run(trips);
	note("lost_ring=%ju", (uintmax_t)stats_number("lost_ring"));
	shapes = view_read("sketches");
	shape = view_get(shapes, "path=" PATH);
	view_print(shapes, "path=" PATH);
	EXPECT_EQ(1, view_count(shapes, "path=" PATH));
	EXPECT_TRUE(within(record_number(shape, "count"), trips->count, 1));
	/* The trips do not overlap, so their latencies fit in the client's own time. */
	EXPECT_LE(record_number(shape, "total_ns"), trips->sides[CLIENT].work_ns);
}

static void expect_exact_calls(struct __test_metadata *_metadata, int count)
{
	EXPECT_EQ(count, event_count(PATH, "client", "write"));
	EXPECT_EQ(count, event_count(PATH, "server", "read"));
	EXPECT_EQ(count, event_count(PATH, "server", "write"));
	EXPECT_EQ(count, event_count(PATH, "client", "read"));
}

TEST(pipe_round_trips)
{
	struct trips trips = { .count = TRIPS };

	expect_a_sketch_each(_metadata, &trips);
	expect_exact_calls(_metadata, trips.count);
}

/* Here a reader often finds its byte without sleeping, or returns before the writer. */
TEST(pipe_round_trips_across_cpus)
{
	struct trips trips = { .count = TRIPS / 5, .across_cpus = true };

	expect_a_sketch_each(_metadata, &trips);
	expect_exact_calls(_metadata, trips.count);
}

TEST(futex_round_trips)
{
	struct trips trips = { .count = TRIPS, .by_futex = true };

	expect_a_sketch_each(_metadata, &trips);
	EXPECT_GE(trips.sides[CLIENT].sleeps, TRIPS);
	EXPECT_GE(trips.sides[SERVER].sleeps, TRIPS);
}

TEST(each_client_has_its_own_shape)
{
	const int clients = 16;
	char name[16], path[32];

	module_reset();
	for (int i = 0; i < clients; i++) {
		struct trips trips = { .count = 10 + i, .names = { name } };

		sprintf(name, "client%c", 'a' + i);
		trips_run(&trips);
	}
	for (int i = 0; i < clients; i++) {
		sprintf(path, "client%c>server", 'a' + i);
		EXPECT_EQ(10 + i, sketch_count(path));
	}
}

#define NAP_NS (10 * MSEC)

static uint64_t napped_ns;

static void nap(void)
{
	uint64_t start = now_ns();

	sleep_ns(NAP_NS);
	napped_ns += now_ns() - start;
}

TEST(a_slow_server_gets_the_latency)
{
	struct trips trips = { .count = 30, .serve = nap };
	const struct record *shape, *client, *server;
	struct view *tiers;

	expect_a_sketch_each(_metadata, &trips);
	shape = view_get(view_read("sketches"), "path=" PATH);
	tiers = view_read("tiers");
	client = view_get(tiers, "shape=%s tier=client", record_text(shape, "shape"));
	server = view_get(tiers, "shape=%s tier=server caller=client", record_text(shape, "shape"));

	EXPECT_GE(record_number(shape, "p50_ns"), NAP_NS * 96 / 100);
	EXPECT_GE(record_number(shape, "total_ns"), napped_ns);
	EXPECT_GE(record_number(server, "true_ns"), napped_ns);
	EXPECT_GE(record_number(server, "sleep_ns"), trips.count * NAP_NS * 9 / 10);
	EXPECT_GE(record_number(client, "peer_ns"), napped_ns);
	EXPECT_LE(record_number(client, "true_ns"), trips.sides[CLIENT].work_ns - napped_ns);
}

static void use_the_shared_lock(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	sleep_ns(MSEC);
	pthread_mutex_unlock(&lock);
}

TEST(a_shared_lock_joins_nothing)
{
	struct trips services[] = {
		{ .names = { "redclient", "redserver" } },
		{ .names = { "blueclient", "blueserver" } },
	};
	struct view *edges, *shapes;
	const struct record *shape;
	const int count = 300;
	uint64_t contended;

	for (int i = 0; i < 2; i++) {
		services[i].count = count;
		services[i].serve = use_the_shared_lock;
		trips_create(&services[i]);
	}
	module_reset();
	for (int i = 0; i < 2; i++)
		trips_release(&services[i]);
	for (int i = 0; i < 2; i++)
		trips_join(&services[i]);

	edges = view_read("edges");
	contended = view_sum(edges, "count", "reason=lock waker=redserver wakee=blueserver") +
		    view_sum(edges, "count", "reason=lock waker=blueserver wakee=redserver");
	EXPECT_GT(contended, count / 4);

	shapes = view_read("sketches");
	for_each_record(shape, shapes) {
		const char *path = record_text(shape, "path");

		EXPECT_FALSE(strstr(path, "red") && strstr(path, "blue"))
			TH_LOG("%s holds both services", path);
	}
	EXPECT_EQ(count, sketch_count("redclient>redserver"));
	EXPECT_EQ(count, sketch_count("blueclient>blueserver"));
}

MODULE_TEST_MAIN
