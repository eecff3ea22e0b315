// SPDX-License-Identifier: GPL-2.0
/* Records from later, reset and faulty modules. */
#include "common.h"

static struct losses losses;

static void unknown_types_and_tails_are_skipped(void **state)
{
	struct {
		struct sketch_wait wait;
		__u64 tail[2];
	} longer = { .wait = { .tid = 5, .kind = SKETCH_KINDS }, .tail = { ~0ULL, ~0ULL } };

	add_record(&chunk, 999, &longer, sizeof(longer));
	add_record(&chunk, SKETCH_REC_WAIT, &longer, sizeof(longer));
	add_request(&chunk, 1, 0, MSEC);
	ask(SUBJECT_SHAPES, 0);
	assert_int_equal(capture->waits[0].tid, 5);
	assert_int_equal(capture->waits[0].kind, SKETCH_KIND_OTHER);
	assert_int_equal(show->nr_requests, 1);
}

static void newer_records_are_refused(void **state)
{
	((struct sketch_hello *)chunk.data)->version++;
	assert_int_equal(capture_put(capture, &chunk, &error), -1);
	assert_contains(error.text, "newer version");
}

static void a_reused_tier_id_is_another_tier(void **state)
{
	add_request(&chunk, 1, 0, MSEC);
	add_tier(&chunk, DB, "db");
	add_request(&chunk, 2, SEC, MSEC);
	add_tier(&chunk, DB, "cache");
	add_request(&chunk, 3, 2 * SEC, MSEC);
	ask(SUBJECT_SHAPES, 0);
	assert_int_equal(show->nr_shapes, 2);
	assert_int_equal(show->shapes[0]->count, 2);
	assert_string_equal(capture->tiers[show->shapes[0]->example.stages[2].tier].name,
			    "db");
	assert_string_equal(capture->tiers[show->shapes[1]->example.stages[2].tier].name,
			    "cache");
}

static void bad_sketches_are_damage(void **state)
{
	for (int fault = 0; fault < 5; fault++) {
		struct sketch_sketch *sketch;

		end_test(state);
		start_test(state);
		add_request(&chunk, 1, 0, MSEC);
		sketch = add_request(&chunk, 2, SEC, MSEC);
		if (fault == 0)
			sketch->nr_members++;
		else if (fault == 1)
			sketch->nr_stages = SKETCH_MAX_TIERS + 1;
		else if (fault == 2)
			sketch->stages[1].caller = 3;
		else if (fault == 3)
			sketch->header.size += 8;
		else
			((struct sketch_slice *)(sketch + 1))->nr_events = SKETCH_MAX_EVENTS;
		load();
		assert_int_equal(capture->state, CAPTURE_DAMAGED);
		assert_int_equal(capture->nr_sketches, 1);
	}
}

static void load_stats(const char *text)
{
	chunk.type = CHUNK_STATS;
	chunk.size = strlen(text);
	memcpy(chunk.data, text, chunk.size);
	load();
}

static void losses_are_those_of_the_recording(void **state)
{
	struct sketch_loss loss = { .lost = 7, .lost_ring = 2 };

	add_record(&chunk, SKETCH_REC_LOSS, &loss, sizeof(loss));
	load();
	load_stats("elapsed_ns=1\nlost_ring=10\nlost_stream=50\ncapped_age=4\nfolded_edges=9\n");
	load_stats("elapsed_ns=2\nlost_ring=13\nlost_stream=99\ncapped_age=5\nfolded_edges=1\n"
		   "lost_\033=1\nfeature_faults=on");
	losses_of(capture, &losses);
	assert_false(losses.stopped);
	assert_int_equal(losses.count, 3);
	assert_string_equal(losses.items[0].name, "lost_stream");
	assert_int_equal(losses.items[0].count, 7);
	assert_string_equal(losses.items[1].name, "folded_edges");
	assert_int_equal(losses.items[1].count, 1);
	assert_string_equal(losses.items[2].name, "lost_ring");
	assert_int_equal(losses.items[2].count, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(unknown_types_and_tails_are_skipped), TEST(newer_records_are_refused),
		TEST(a_reused_tier_id_is_another_tier),	   TEST(bad_sketches_are_damage),
		TEST(losses_are_those_of_the_recording),
	};

	return cmocka_run_group_tests_name("records", tests, NULL, NULL);
}
