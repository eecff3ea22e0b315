// SPDX-License-Identifier: GPL-2.0
/* Shapes, exemplars, and what full tables do. stop() checks that the totals hold. */
#include "audit.h"

static struct task *client, *server;
static struct link wire;

static void start_pair(struct setup setup)
{
	boot(setup);
	client = spawn(CLIENT);
	server = spawn(FRONT);
	open_link(&wire, SKETCH_KIND_TCP);
}

static void ask(struct link *link)
{
	elapse(US);
	put(client, &link->client, 1);
	get(server, &link->server, 1);
}

static void answer(struct link *link)
{
	put(server, &link->server, 1);
	get(client, &link->client, 1);
}

static void call(u64 ns)
{
	ask(&wire);
	elapse(ns);
	answer(&wire);
}

/* Only now is the last reply known to be over. */
static void hang_up(void)
{
	close_end(client, &wire.client);
	close_end(server, &wire.server);
	open_link(&wire, SKETCH_KIND_TCP);
}

static void contend(u64 address, u64 ns)
{
	futex_wait(client, address, MUTEX_VALUE);
	elapse(ns);
	futex_wake(server, address, client);
	leave(client, 0);
}

static void an_edge_that_turns_hot_late_rises(void **state)
{
	struct ske_edge hot;
	u32 i;

	start_pair((struct setup){ .edges = 64 });
	for (i = 0; i < 2000; i++) {
		server->t.ctx.tier = FRONT;
		contend(0x1000 + 64 * i, 10 * US);
		server->t.ctx.tier = BACK;
		if (i >= 1000 && i % 4 == 0)
			contend(0x40, 10 * US);
	}
	stop();
	assert_true(counter(SKE_FOLDED_EDGES) >= 2000 - 64);
	hot = edges_between(BACK, CLIENT, SKETCH_KIND_FUTEX, SKETCH_WHY_LOCK);
	assert_in_range(250 * 10 * US, hot.wait_ns, hot.wait_ns + hot.error_ns);
	assert_true(hot.count >= 200);
}

static void an_edge_table_a_quarter_full_folds_nothing(void **state)
{
	u64 address = 1;
	u32 round, i;

	for (round = 0; round < 50; round++) {
		if (round)
			halt();
		start_pair((struct setup){ .edges = 4096 });
		for (i = 0; i < 1024; i++) {
			address = address * 48271 % 0x7fffffff;
			contend(4 * address, 10 * US);
		}
		stop();
		assert_int_equal(counter(SKE_FOLDED_EDGES), 0);
	}
}

static void a_shape_that_turns_hot_late_rises(void **state)
{
	const struct result *last = results;
	u64 total = 0;
	u32 i;

	start_pair((struct setup){ .shapes = 16 });
	for (i = 0; i < 600; i++) {
		server->t.ctx.tier = i >= 400 && i % 2 ? FRONT : STORE + i;
		call(10 * US);
		view();
	}
	stop();
	assert_true(counter(SKE_FOLDED_SHAPES) >= 500 - 16);
	assert_int_equal(counter(SKE_SKETCHES), 600);
	for (i = 0; i <= 16; i++)
		total += machine.shards[0]->shapes.shapes[i].latency.sum;
	assert_int_equal(total, 600 * 10 * US);
	last += machine.nr_results - 1;
	assert_path(last, CLIENT, FRONT);
	assert_in_range(shape_of(last)->latency.count, 90, 100);
}

static void a_full_pending_table_finishes_sketches_early(void **state)
{
	static struct link links[400];
	u32 i;

	start_pair((struct setup){ .pending = 256, .objects = 4096 });
	for (i = 0; i < ARRAY_SIZE(links); i++) {
		open_link(&links[i], SKETCH_KIND_TCP);
		ask(&links[i]);
		stitch();
	}
	for (i = ARRAY_SIZE(links); i--;) {
		answer(&links[i]);
		view();
		/* The linker has had the first answers on trial. */
		if (i == ARRAY_SIZE(links) - 256)
			pass_time(2 * SKE_SECOND);
	}
	stop();
	assert_int_equal(counter(SKE_FOLDED_PENDING), ARRAY_SIZE(links) - 256);
	assert_int_equal(counter(SKE_SKETCHES), 256);
	for (i = 0; i < machine.nr_results; i++)
		if (!results[i].sketch.header.flags)
			assert_path(&results[i], CLIENT, FRONT);
}

/* A waiting root's slice is still open, so its server's reaches the stitcher first. */
static void a_sketch_whose_server_was_evicted_is_no_sample(void **state)
{
	static struct task *clients[400];
	static struct link links[400];
	u32 i;

	start_pair((struct setup){ .pending = 256, .objects = 4096 });
	for (i = 0; i < ARRAY_SIZE(links); i++) {
		client = spawn(CLIENT);
		clients[i] = client;
		open_link(&links[i], SKETCH_KIND_TCP);
		ask(&links[i]);
		await(client, &links[i].client);
		put(server, &links[i].server, 1);
		stitch();
	}
	for (i = 0; i < ARRAY_SIZE(links); i++)
		get(clients[i], &links[i].client, 1);
	stop();
	assert_true(counter(SKE_FOLDED_PENDING) > 0);
	for (i = 0; i < machine.nr_results; i++)
		if (!results[i].sketch.header.flags)
			assert_path(&results[i], CLIENT, FRONT);
}

static void sketches_that_use_up_the_members_are_finished_early(void **state)
{
	static struct link links[100];
	u32 i, j;

	start_pair((struct setup){ .pending = 256 });
	for (i = 0; i < ARRAY_SIZE(links); i++) {
		open_link(&links[i], SKETCH_KIND_TCP);
		ask(&links[i]);
		for (j = 0; j < 50; j++)
			nap(server, US);
		stitch();
	}
	stop();
	assert_true(counter(SKE_FOLDED_PENDING) > 0);
	assert_int_equal(counter(SKE_SKETCHES), 0);
}

static void a_long_sketch_is_folded_at_the_size_cap(void **state)
{
	u32 i;

	start_pair((struct setup){});
	ask(&wire);
	for (i = 0; i < SKETCH_MAX_MEMBERS + 20; i++) {
		elapse(US);
		view();
	}
	answer(&wire);
	stop();
	assert_int_not_equal(counter(SKE_FOLDED_SLICES), 0);
	assert_path(results, CLIENT, FRONT);
	assert_int_equal(results->sketch.latency_ns, (SKETCH_MAX_MEMBERS + 20) * US);
}

static void a_sketch_of_too_many_tiers_to_fold_is_cut(void **state)
{
	start_pair((struct setup){});
	ask(&wire);
	for (u32 i = 0; i < SKETCH_MAX_MEMBERS + 20; i++) {
		server->t.ctx.tier = STORE + i;
		elapse(US);
		view();
	}
	answer(&wire);
	stop();
	assert_int_equal(counter(SKE_CAPPED_SIZE), 1);
	assert_int_equal(counter(SKE_SKETCHES), 0);
}

static void a_sketch_folded_before_its_root_came_is_whole(void **state)
{
	struct task *back;
	struct link inner;
	u32 i;

	start_pair((struct setup){});
	back = spawn(BACK);
	open_link(&inner, SKETCH_KIND_TCP);
	ask(&wire);
	await(client, &wire.client);
	for (i = 0; i < SKETCH_MAX_MEMBERS / 2 + 20; i++) {
		put(server, &inner.client, 1);
		get(back, &inner.server, 1);
		elapse(US);
		put(back, &inner.server, 1);
		get(server, &inner.client, 1);
		stitch();
	}
	answer(&wire);
	stop();
	assert_int_not_equal(counter(SKE_FOLDED_SLICES), 0);
	assert_path(results, CLIENT, FRONT, BACK);
	assert_int_equal(results->sketch.stages[2].true_ns, (SKETCH_MAX_MEMBERS / 2 + 20) * US);
}

struct visit {
	struct sketch_sketch sketches[16];
	u32 count;
};

static void note(void *data, const struct sketch_sketch *sketch, const struct ske_member *members)
{
	struct visit *visit = data;

	audit_sketch(NULL, sketch, members);
	assert_true(visit->count < ARRAY_SIZE(visit->sketches));
	visit->sketches[visit->count++] = *sketch;
}

static struct visit exemplars(void)
{
	struct visit visit = {};

	view();
	ske_exemplars_visit(machine.shards[0], machine.now, note, &visit);
	return visit;
}

static void the_slowest_three_outlive_the_ring(void **state)
{
	struct visit visit;
	u32 i;

	start_pair((struct setup){ .ring_bytes = 16384 });
	for (i = 0; i < 500; i++) {
		call((1 + i * 137 % 500) * US);
		stitch();
	}
	visit = exemplars();
	assert_int_equal(visit.count, 3);
	for (i = 0; i < 3; i++)
		assert_int_equal(visit.sketches[i].latency_ns, (500 - i) * US);
	stop();
}

static void mark(void)
{
	hang_up();
	view();
	ske_shapes_checkpoint(&machine.shards[0]->shapes);
	ske_edges_checkpoint(&machine.shards[0]->edges);
}

static const struct ske_shape *shape_of_calls(u16 tier)
{
	const struct ske_shapes *shapes = &machine.shards[0]->shapes;

	hang_up();
	view();
	for (u32 i = 0; i < shapes->size; i++)
		if (shapes->shapes[i].latency.count && shapes->shapes[i].parts[1].tier == tier)
			return &shapes->shapes[i];
	return NULL;
}

static void recent_figures_leave_the_past_out(void **state)
{
	const struct ske_shape *shape;

	start_pair((struct setup){});
	for (int i = 0; i < 1000; i++)
		call(10 * US);
	mark();
	call(50 * SKE_MS);
	mark();
	call(50 * SKE_MS);
	shape = shape_of_calls(FRONT);
	assert_int_equal(ske_recent(shape->latency.count, &shape->checkpoints.latency.count), 2);
	assert_in_range(ske_histogram_quantile(&shape->latency, &shape->checkpoints.latency, 50), 48 * SKE_MS,
			50 * SKE_MS);
	assert_in_range(ske_histogram_quantile(&shape->latency, NULL, 99), 9 * US, 11 * US);
}

static void call_tier(u16 tier, u64 ns)
{
	server->t.ctx.tier = tier;
	call(ns);
	hang_up();
	view();
}

static void heavy_shapes_of_long_ago_leave_room_for_the_present(void **state)
{
	start_pair((struct setup){ .shapes = SKE_WAYS });
	for (u16 tier = 100; tier < 100 + SKE_WAYS; tier++)
		call_tier(tier, tier * SKE_MS);
	mark();
	mark();
	for (int i = 0; i < 20; i++)
		call_tier(200 + i % 2, 10 * US);
	assert_int_equal(shape_of_calls(200)->latency.count, 10);
	assert_int_equal(shape_of_calls(201)->latency.count, 10);
	assert_non_null(shape_of_calls(100 + SKE_WAYS - 1));
}

static bool is_back(u16 tier)
{
	return tier == BACK;
}

static void a_forgotten_tier_is_named_nowhere(void **state)
{
	const struct ske_shapes *shapes;
	struct task *holder;
	struct visit visit;

	start_pair((struct setup){});
	shapes = &machine.shards[0]->shapes;
	holder = spawn(BACK);
	call(10 * US);
	call(20 * US);
	/* The slowest call waits for a lock that the tier holds. */
	ask(&wire);
	futex_wait(server, 0x40, MUTEX_VALUE);
	elapse(30 * US);
	futex_wake(holder, 0x40, server);
	leave(server, 0);
	answer(&wire);
	server = holder;
	open_link(&wire, SKETCH_KIND_TCP);
	call(40 * US);
	stop();
	assert_int_equal(exemplars().count, 4);

	ske_stitcher_forget(machine.shards[0], is_back);
	visit = exemplars();
	assert_int_equal(visit.count, 2);
	assert_int_equal(visit.sketches[0].latency_ns, 20 * US);
	assert_int_equal(edges_between(BACK, FRONT, SKETCH_KIND_FUTEX, SKETCH_WHY_LOCK).count, 0);
	assert_int_equal(shapes->shapes[shapes->size].latency.count, 1);
	audit_books();
}

static void an_unanswered_request_is_shown_and_blames_its_server(void **state)
{
	struct visit visit;
	u32 seconds;

	start_pair((struct setup){});
	ask(&wire);
	await(client, &wire.client);
	futex_wait(server, 0x1000, MUTEX_VALUE);
	for (seconds = 10; seconds <= 40; seconds += 10) {
		elapse(10 * SKE_SECOND);
		tick();
		visit = exemplars();
		assert_int_equal(visit.count, 1);
		assert_int_equal(visit.sketches->header.flags, SKETCH_UNFINISHED | SKETCH_EXEMPLAR);
		assert_int_equal(visit.sketches->stages[1].true_ns, seconds * SKE_SECOND);
	}
	stop();
	assert_int_equal(counter(SKE_SKETCHES), 0);
}

static void a_message_that_nobody_reads_ends_at_the_age_cap(void **state)
{
	start_pair((struct setup){});
	open_link(&wire, SKETCH_KIND_PIPE);
	put(client, &wire.client, 1);
	await(client, &wire.server);
	pass_time(MAX_AGE_NS + 2 * SKE_SECOND);
	assert_int_equal(counter(SKE_CAPPED_AGE), 1);
	stop();
	assert_int_equal(counter(SKE_SKETCHES), 0);
}

/* One message goes from the first tier to the second, and from @caller to the third. */
static void relay(struct task **tasks, struct link *pipes, u32 caller)
{
	put(tasks[0], &pipes[0].client, 1);
	get(tasks[1], &pipes[0].server, 1);
	elapse(US);
	put(tasks[1], &pipes[1].client, 1);
	get(tasks[2], &pipes[1].server, 1);
	elapse(US);
	put(tasks[caller], &pipes[2].client, 1);
	get(tasks[3], &pipes[2].server, 1);
	elapse(US);
	view();
}

static void other_roots_or_callers_make_other_shapes(void **state)
{
	struct task *tasks[4];
	struct link pipes[3];
	u32 made = 0, code, i, j;

	for (i = 0; i < 4; i++)
		tasks[i] = spawn(CLIENT);
	for (i = 0; i < 3; i++)
		open_link(&pipes[i], SKETCH_KIND_PIPE);
	for (code = 0; code < 8 * 8 * 8 * 8; code++) {
		u32 used = 0;

		for (i = 0; i < 4; i++) {
			tasks[i]->t.ctx.tier = CLIENT + (code >> 3 * i & 7);
			used |= 1U << (code >> 3 * i & 7);
		}
		if (__builtin_popcount(used) < 4)
			continue;
		/* Two tiers with one caller are the same shape in either order. */
		for (j = tasks[2]->t.ctx.tier < tasks[3]->t.ctx.tier ? 1 : 2; j <= 2; j++) {
			relay(tasks, pipes, j);
			made++;
		}
		for (i = 0; i < 4; i++)
			await(tasks[i], &pipes[0].server);
		view();
		for (i = 0; i < 4; i++) {
			interrupt(tasks[i], SKE_FROM_INTERRUPT, 0);
			leave(tasks[i], 0);
		}
	}
	stop();
	assert_int_equal(machine.nr_results, made);
	for (i = 0; i < made; i++) {
		assert_int_equal(results[i].sketch.nr_stages, 4);
		for (j = 0; j < i; j++)
			assert_int_not_equal(results[i].sketch.shape, results[j].sketch.shape);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(an_edge_that_turns_hot_late_rises),
		TEST(an_edge_table_a_quarter_full_folds_nothing),
		TEST(a_shape_that_turns_hot_late_rises),
		TEST(a_full_pending_table_finishes_sketches_early),
		TEST(a_sketch_whose_server_was_evicted_is_no_sample),
		TEST(sketches_that_use_up_the_members_are_finished_early),
		TEST(a_long_sketch_is_folded_at_the_size_cap),
		TEST(a_sketch_of_too_many_tiers_to_fold_is_cut),
		TEST(a_sketch_folded_before_its_root_came_is_whole),
		TEST(the_slowest_three_outlive_the_ring),
		TEST(recent_figures_leave_the_past_out),
		TEST(heavy_shapes_of_long_ago_leave_room_for_the_present),
		TEST(a_forgotten_tier_is_named_nowhere),
		TEST(an_unanswered_request_is_shown_and_blames_its_server),
		TEST(a_message_that_nobody_reads_ends_at_the_age_cap),
		TEST(other_roots_or_callers_make_other_shapes),
	};

	return cmocka_run_group_tests_name("tables", tests, NULL, NULL);
}
