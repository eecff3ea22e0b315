// SPDX-License-Identifier: GPL-2.0
/* Which tier spent a request's time, what stands for untraced ones, and the exemplars. */
#include <netinet/in.h>

#include "lib/harness.h"
#include "server_roles.h"

#define CHAIN		"client>front>back"
#define DELAY_NS	(20 * MSEC)
#define SLOW_REQUEST	7

/* How long the requests were really delayed: a sleep overshoots, in an emulator by much. */
static uint64_t *delayed_ns;

static void delay(uint32_t request)
{
	uint64_t start = now_ns();

	sleep_ns(DELAY_NS);
	*delayed_ns += now_ns() - start;
}

static uint64_t viewed_true_ns(const char *path, const char *tier)
{
	struct view *shapes = view_read("sketches"), *tiers = view_read("tiers");
	const struct record *shape;
	uint64_t sum = 0;

	for_each_record(shape, shapes)
		if (record_matches(shape, "path=%s", path))
			sum += view_sum(tiers, "true_ns", "shape=%s tier=%s",
					record_text(shape, "shape"), tier);
	view_free(shapes);
	view_free(tiers);
	return sum;
}

enum { BACK, FRONT, CLIENT, TIERS };

FIXTURE(chain)
{
	struct link near, far;
	struct role roles[TIERS + 1];
	struct recording rec;
};

FIXTURE_SETUP(chain)
{
	delayed_ns = shared_alloc(sizeof(*delayed_ns));
	self->near = link_open(&over_tcp, &by_read);
	self->far = link_open(&over_tcp, &by_read);
	self->roles[BACK] = (struct role){ .name = "back", .in = &self->far.server };
	self->roles[FRONT] = (struct role){
		.name = "front",
		.in = &self->near.server,
		.out = &self->far.client,
	};
	self->roles[CLIENT] = (struct role){ .name = "client", .out = &self->near.client };
	module_reset();
}

FIXTURE_TEARDOWN(chain)
{
	recording_free(&self->rec);
}

/*
 * The slow tier must have the whole delay, and all the tiers together no more than
 * the client waited. That leaves the others none of it, however slow the machine.
 */
static bool delay_shows_in(const struct recording *rec, const char *path, const char *slow)
{
	char names[64], *rest = strcpy(names, path);
	bool good = rebuilt_as(rec, path, REQUESTS);
	uint64_t sum = 0;

	while (rest) {
		const char *tier = strsep(&rest, ">");
		uint64_t streamed = recording_true_latency(rec, path, tier).total_ns;
		uint64_t viewed = viewed_true_ns(path, tier);

		note("%s: %lu ns in the stream, %lu in the view", tier, streamed, viewed);
		good &= viewed == streamed && viewed > (strcmp(tier, slow) ? 0 : *delayed_ns);
		sum += viewed;
	}
	note("delayed %lu ns of the client's %lu", *delayed_ns, roles_round_trips_ns());
	return good && sum <= roles_round_trips_ns();
}

TEST_F(chain, delay_in_the_front)
{
	self->roles[FRONT].on_request = delay;
	roles_record(self->roles, &self->rec);
	EXPECT_TRUE(delay_shows_in(&self->rec, CHAIN, "front"));
}

TEST_F(chain, delay_in_the_back)
{
	self->roles[BACK].on_request = delay;
	roles_record(self->roles, &self->rec);
	EXPECT_TRUE(delay_shows_in(&self->rec, CHAIN, "back"));
}

static bool delay_shows_in_peer(const struct recording *rec, const char *caller,
				const struct link *link)
{
	char peer[32], path[64];

	snprintf(peer, sizeof(peer), "[remote:127.0.0.1:%d]",
		 ntohs(((const struct sockaddr_in *)&link->client.peer)->sin_port));
	snprintf(path, sizeof(path), "%s>%s", caller, peer);
	return delay_shows_in(rec, path, peer);
}

TEST_F(chain, an_untraced_server_is_remote)
{
	control("comm=client reset");
	self->roles[FRONT].untraced = true;
	self->roles[BACK].untraced = true;
	self->roles[BACK].on_request = delay;
	roles_record(self->roles, &self->rec);
	EXPECT_TRUE(delay_shows_in_peer(&self->rec, "client", &self->near));
}

TEST_F(chain, an_untraced_client_is_no_parent)
{
	const struct sketch_slice *slice;
	int roots = 0;

	control("comm=back reset");
	self->roles[CLIENT].untraced = true;
	self->roles[FRONT].untraced = true;
	self->roles[BACK].on_request = delay;
	roles_record(self->roles, &self->rec);
	EXPECT_TRUE(delay_shows_in(&self->rec, "back", "back"));

	for (size_t i = 0; i < self->rec.nr_sketches; i++)
		for_each_slice(slice, self->rec.sketches[i])
			roots += slice->header.flags & SKETCH_SLICE_ROOT &&
				 slice->header.flags & SKETCH_SLICE_REQUEST && !slice->parent;
	EXPECT_EQ(REQUESTS, roots);
}

TEST_F(chain, a_tier_between_untraced_ones)
{
	control("comm=front reset");
	self->roles[CLIENT].untraced = true;
	self->roles[BACK].untraced = true;
	self->roles[BACK].on_request = delay;
	roles_record(self->roles, &self->rec);
	EXPECT_TRUE(delay_shows_in_peer(&self->rec, "front", &self->far));
}

/* Whether the sketch has a slice of this thread at each point that it logged for @request. */
static bool holds(const struct sketch_sketch *sketch, pid_t tid, uint32_t request)
{
	const struct sketch_slice *slice;
	const struct point *points;
	size_t count = truth_points(&points);
	int logged = 0, held = 0;

	for (const struct point *point = points; point < points + count; point++) {
		if (point->request != request || point->tid != tid)
			continue;
		logged++;
		for_each_slice(slice, sketch)
			held += slice->tid == tid && slice->start_ns <= point->ns &&
				point->ns <= slice->end_ns;
	}
	return logged && held >= logged;
}

#define STALL_NS (600 * MSEC)

static void stall_once(uint32_t request)
{
	if (request == SLOW_REQUEST)
		sleep_ns(STALL_NS);
}

TEST_F(chain, the_slowest_exemplar_is_the_stalled_request)
{
	const struct sketch_sketch *slowest = NULL;

	self->roles[BACK].on_request = stall_once;
	roles_start(self->roles);
	roles_go();
	roles_finish(self->roles);
	recording_of_exemplars(&self->rec);

	for (size_t i = 0; i < self->rec.nr_sketches; i++) {
		const struct sketch_sketch *sketch = self->rec.sketches[i];

		if (recording_matches(&self->rec, sketch, CHAIN) &&
		    (!slowest || sketch->latency_ns > slowest->latency_ns))
			slowest = sketch;
	}
	ASSERT_NE(NULL, slowest);
	EXPECT_EQ(3, recording_count(&self->rec, CHAIN));
	EXPECT_TRUE(slowest->header.flags & SKETCH_EXEMPLAR);
	EXPECT_GE(slowest->latency_ns, STALL_NS);
	for (int tier = 0; tier < TIERS; tier++) {
		EXPECT_TRUE(holds(slowest, self->roles[tier].task->tid, SLOW_REQUEST))
			recording_print(&self->rec, slowest);
	}
}

static struct {
	atomic_int stuck;
	atomic_int freed;
} *hang;

static void hang_once(uint32_t request)
{
	if (request != SLOW_REQUEST)
		return;
	hang->stuck = 1;
	while (!hang->freed)
		sleep_ns(STALL_NS);
}

/* Unfinished exemplars of the client's that began while it made the slow request. */
static int count_unanswered(const struct recording *rec)
{
	uint64_t after = 0, before = UINT64_MAX;
	const struct point *points;
	size_t nr_points = truth_points(&points);
	int count = 0;

	for (const struct point *point = points; point < points + nr_points; point++) {
		if (point->request == SLOW_REQUEST - 1 && (!after || point->ns < after))
			after = point->ns;
		if (point->request == SLOW_REQUEST && point->ns < before)
			before = point->ns;
	}
	for (size_t i = 0; i < rec->nr_sketches; i++) {
		const struct sketch_sketch *sketch = rec->sketches[i];

		count += sketch->header.flags & SKETCH_UNFINISHED && sketch->start_ns > after &&
			 sketch->start_ns < before &&
			 strstr(recording_path(rec, sketch), "client>front");
	}
	return count;
}

TEST_F(chain, an_unanswered_request_is_unfinished)
{
	struct recording later;

	hang = shared_alloc(sizeof(*hang));
	self->roles[BACK].on_request = hang_once;
	roles_start(self->roles);
	roles_go();
	await_count(&hang->stuck, 1);
	sleep_ns(STALL_NS / 2);
	recording_of_exemplars(&self->rec);
	EXPECT_EQ(1, count_unanswered(&self->rec)) {
		for (size_t i = 0; i < self->rec.nr_sketches; i++)
			if (self->rec.sketches[i]->header.flags & SKETCH_UNFINISHED)
				recording_print(&self->rec, self->rec.sketches[i]);
	}

	hang->freed = 1;
	roles_finish(self->roles);
	recording_of_exemplars(&later);
	EXPECT_EQ(0, count_unanswered(&later));
	recording_free(&later);
}

MODULE_TEST_MAIN
