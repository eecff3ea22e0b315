// SPDX-License-Identifier: GPL-2.0
/* Adding sketches up, and choosing among them. */
#include "export/output.h"
#include "common.h"

static void quantiles_accounts_and_vectors_are_exact(void **state)
{
	const struct shape *shape;

	for (int i = 0; i < 100; i++)
		add_request(&chunk, i + 1, i * SEC, (i * 37 % 100 + 1) * MSEC);
	ask(SUBJECT_SHAPES, 0);
	assert_int_equal(show->nr_shapes, 1);
	shape = show->shapes[0];
	assert_int_equal(shape->count, 100);
	assert_int_equal(shape->p50_ns, REQUEST_NS + 50 * MSEC);
	assert_int_equal(shape->p90_ns, REQUEST_NS + 90 * MSEC);
	assert_int_equal(shape->p99_ns, REQUEST_NS + 99 * MSEC);
	assert_int_equal(shape->max_ns, REQUEST_NS + 100 * MSEC);
	assert_int_equal(shape->total_ns, 100 * REQUEST_NS + 5050 * MSEC);
	assert_int_equal(shape->tiers[2].true_ns, 20 * MSEC + 5050 * MSEC);
	assert_int_equal(shape->tiers[2].time_ns[SKETCH_TIME_SLEEP], 5050 * MSEC);
	assert_int_equal(shape->tiers[1].vector.count, 2);
	assert_int_equal(shape->tiers[1].vector.events[0].count, 200);
}

static void only_whole_sketches_are_samples(void **state)
{
	add_request(&chunk, 1, 0, MSEC);
	add_request(&chunk, 2, SEC, 50 * MSEC)->header.flags = SKETCH_PARTIAL;
	add_request(&chunk, 3, 2 * SEC, SEC)->header.flags = SKETCH_UNFINISHED | SKETCH_EXEMPLAR;
	ask(SUBJECT_SHAPES, 0);
	assert_int_equal(show->shapes[0]->count, 1);
	assert_int_equal(show->shapes[0]->partial, 1);
	assert_int_equal(show->shapes[0]->max_ns, REQUEST_NS + MSEC);
	assert_int_equal(show->shapes[0]->tiers[2].time_ns[SKETCH_TIME_SLEEP], 51 * MSEC);
	assert_int_equal(show->nr_unfinished, 1);
}

static void stages_match_in_any_order(void **state)
{
	struct sketch_sketch *sketch;
	struct sketch_stage app;

	add_request(&chunk, 1, 0, 2 * MSEC);
	sketch = add_request(&chunk, 2, SEC, MSEC);
	app = sketch->stages[1];
	sketch->stages[1] = sketch->stages[2];
	sketch->stages[2] = app;
	ask(SUBJECT_SHAPES, 0);
	assert_int_equal(show->nr_shapes, 1);
	assert_int_equal(show->shapes[0]->tiers[1].true_ns, 800 * USEC);
}

static void slowest_of_each_shape_and_oldest_unfinished(void **state)
{
	add_request(&chunk, 10, 0, 5 * MSEC);
	add_request(&chunk, 11, 0, 30 * MSEC);
	add_request(&chunk, 12, 0, 7 * MSEC);
	add_request(&chunk, 13, 0, 6 * MSEC);
	add_lock_holder(&chunk);
	add_request(&chunk, 14, 3 * SEC, SEC)->header.flags = SKETCH_UNFINISHED;
	add_request(&chunk, 15, 2 * SEC, SEC)->header.flags = SKETCH_UNFINISHED;
	add_request(&chunk, 15, 2 * SEC, SEC)->header.flags = SKETCH_UNFINISHED | SKETCH_EXEMPLAR;
	ask(SUBJECT_SLOWEST, 0);
	assert_int_equal(show->sketches.count, 2);
	assert_int_equal(show->sketches.items[0]->sketch.head.id, 11);
	assert_int_equal(show->sketches.items[1]->sketch.head.id, 2);
	assert_int_equal(show->unfinished.count, 2);
	assert_int_equal(show->unfinished.items[0]->sketch.head.id, 15);

	ask(SUBJECT_SLOWEST, REQUEST_SHAPE);
	assert_int_equal(show->sketches.count, 3);
	assert_int_equal(show->sketches.items[2]->sketch.head.id, 13);
}

static void graph_merges_shapes(void **state)
{
	struct graph graph;

	add_request(&chunk, 1, 0, MSEC);
	add_request(&chunk, 2, SEC, MSEC)->shape++;
	ask(SUBJECT_SHAPES, 0);
	graph = graph_of(capture, show);
	assert_int_equal(graph.edges.count, 2);
	assert_string_equal(capture->tiers[graph.edges.entries[1]->key.from].name, "app");
	assert_string_equal(capture->tiers[graph.edges.entries[1]->key.to].name, "db");
	assert_int_equal(graph.edges.entries[1]->sketches, 2);
	assert_int_equal(graph.nodes[graph.edges.entries[1]->key.to].true_ns, 2400 * USEC);
	graph_free(&graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(quantiles_accounts_and_vectors_are_exact),
		TEST(only_whole_sketches_are_samples),
		TEST(stages_match_in_any_order),
		TEST(slowest_of_each_shape_and_oldest_unfinished),
		TEST(graph_merges_shapes),
	};

	return cmocka_run_group_tests_name("shapes", tests, NULL, NULL);
}
