// SPDX-License-Identifier: GPL-2.0
/* Critical paths, compared with ones worked out by hand. */
#include <stdio.h>

#include "model/names.h"
#include "common.h"

/* Each step as tier:state:microseconds. */
static void assert_path(__u64 id, const char *expected)
{
	const struct path *path;
	struct str text = {};

	ask(SUBJECT_SKETCH, id);
	assert_int_equal(show->sketches.count, 1);
	path = &show->sketches.items[0]->path;
	for (size_t i = 0; i < path->count; i++)
		text = strf("%s%s%s:%s:%llu", text.text, i ? " " : "",
			    tier_str(capture, path->steps[i].tier).text,
			    step_name(path->steps[i].state), path->steps[i].ns / USEC);
	assert_string_equal(text.text, expected);
}

static const struct step *step_at(size_t index)
{
	return &show->sketches.items[0]->path.steps[index];
}

/* Sketch 1, rooted in app at T0. */
static struct sketch_sketch *start_sketch(__u64 latency_ms, __u16 flags)
{
	return add_sketch(&chunk, (struct sketch_sketch){
		.header.flags = flags, .id = 1, .start_ns = T0, .latency_ns = latency_ms * MSEC,
		.nr_stages = 1, .stages = { { .tier = APP } },
	});
}

/* A slice that runs throughout. Times are milliseconds after T0. */
static struct sketch_slice *slice(struct sketch_sketch *sketch, __u32 id, __u32 parent, __u16 tier,
				  __u16 flags, __u64 sent, __u64 start, __u64 end)
{
	return add_slice(&chunk, sketch,
			 (struct sketch_slice){
				 .header.flags = flags,
				 .id = id,
				 .parent = parent,
				 .tier = tier,
				 .sent_ns = T0 + sent * MSEC,
				 .start_ns = T0 + start * MSEC,
				 .end_ns = T0 + end * MSEC,
				 .time_ns = { (end - start) * MSEC },
			 });
}

static void blocked(__u16 tier, __u16 waker, __u8 kind, __u64 start, __u64 end)
{
	add_wait(&chunk, NULL, (struct sketch_wait){
		.tier = tier, .waker_tier = waker, .kind = kind, .start_ns = T0 + start * MSEC,
		.woken_ns = T0 + end * MSEC, .ran_ns = T0 + end * MSEC,
	});
}

static void request_ends_at_a_timer(void **state)
{
	add_request(&chunk, 1, 0, 20 * MSEC);
	assert_path(1, "app:inbox:100 app:run:100 db:inbox:100 db:run:50 db:blocked:20000 db:run:50 app:inbox:100 app:run:100 client:queued:250 client:inbox:50");
	assert_int_equal(step_at(4)->wait->kind, SKETCH_KIND_TIMER);
	assert_string_equal(capture->tiers[step_at(8)->behind_tier].name, "spinner");
}

static void queued_step_names_who_had_the_cpu_longest(void **state)
{
	struct sketch_sketch *sketch;

	/* SPINNER runs until 8 ms, then DB until 10 ms, and APP is queued from 1 ms. */
	blocked(SPINNER, 0, SKETCH_KIND_TIMER, 0, 1);
	blocked(DB, 0, SKETCH_KIND_TIMER, 0, 8);
	add_wait(&chunk, NULL, (struct sketch_wait){
		.tier = APP, .behind_tier = DB, .reason = SKETCH_WHY_CPU, .start_ns = T0 + MSEC,
		.woken_ns = T0 + MSEC, .ran_ns = T0 + 10 * MSEC,
	});
	blocked(SPINNER, 0, SKETCH_KIND_TIMER, 8, 20);
	blocked(DB, 0, SKETCH_KIND_TIMER, 10, 21);
	sketch = start_sketch(11, 0);
	slice(sketch, 1, 0, APP, SKETCH_SLICE_ROOT, 0, 0, 11);
	assert_path(1, "app:run:1000 app:queued:9000 app:run:1000");
	assert_string_equal(capture->tiers[step_at(1)->behind_tier].name, "spinner");
	assert_int_equal(step_at(1)->behind_ns, 7 * MSEC);
}

static void exemplar_needs_no_outside_waits(void **state)
{
	add_request(&chunk, 1, 0, 20 * MSEC);
	load();
	capture->nr_waits = 0;
	assert_path(1, "app:inbox:100 app:run:100 db:inbox:100 db:run:50 db:blocked:20000 db:run:50 app:inbox:100 app:run:100 client:inbox:300");
}

static void lock_leads_to_its_holders_device(void **state)
{
	add_lock_holder(&chunk);
	assert_path(2, "app:run:1000 holder:blocked:6000 holder:queued:3000 holder:run:1000 app:run:1000");
	assert_int_equal(step_at(1)->wait->kind, SKETCH_KIND_BLOCK);
	assert_int_equal(step_at(1)->via->object, 0x1000);
	assert_int_equal(step_at(1)->depth, 1);
}

static void unseen_waker_is_not_said_to_run(void **state)
{
	add_lock_holder(&chunk);
	load();
	capture->nr_waits = 1;
	assert_path(2, "app:run:1000 app:blocked:10000 app:run:1000");
}

static void waker_is_not_followed_before_the_recording(void **state)
{
	((struct sketch_hello *)chunk.data)->now_ns = T0 + SEC + 8 * MSEC;
	add_lock_holder(&chunk);
	assert_path(2, "app:run:1000 app:blocked:7000 holder:queued:2000 holder:run:1000 app:run:1000");
}

static void missing_waits_are_not_called_running(void **state)
{
	add_lock_holder(&chunk);
	load();
	capture->nr_waits = 0;
	for (size_t i = 0; i < capture->nr_sketches; i++)
		capture->sketches[i].nr_copies = 0;
	assert_path(2, "app:unknown:12000");
}

static void remote_server_is_a_step(void **state)
{
	struct sketch_sketch *sketch = start_sketch(10, 0);

	slice(sketch, 1, 0, APP, SKETCH_SLICE_ROOT, 0, 0, 1);
	slice(sketch, 2, 1, SKETCH_TIER_REMOTE, 0, 1, 1, 8);
	slice(sketch, 3, 2, APP, SKETCH_SLICE_REPLY, 8, 9, 10);
	assert_path(1, "app:run:1000 [remote]:remote:7000 app:inbox:1000 app:run:1000");
}

static void fan_out_follows_the_last_reply(void **state)
{
	struct sketch_sketch *sketch = start_sketch(10, 0);

	slice(sketch, 1, 0, APP, SKETCH_SLICE_ROOT, 0, 0, 2);
	slice(sketch, 2, 1, DB, 0, 1, 1, 9);
	slice(sketch, 3, 1, HOLDER, 0, 2, 2, 4);
	slice(sketch, 4, 3, APP, SKETCH_SLICE_REPLY, 4, 4, 5);
	slice(sketch, 5, 2, APP, SKETCH_SLICE_REPLY, 9, 9, 10);
	assert_path(1, "app:run:1000 db:run:8000 app:run:1000");
}

static void deferred_response_shows_the_loops_timer(void **state)
{
	struct sketch_sketch *sketch;

	blocked(APP, 0, SKETCH_KIND_TIMER, 3, 9);
	sketch = start_sketch(10, 0);
	slice(sketch, 1, 0, APP, SKETCH_SLICE_ROOT, 0, 0, 1);
	slice(sketch, 2, 1, APP, SKETCH_SLICE_RESPONSE, 9, 9, 10)->asked_ns = T0;
	assert_path(1, "app:run:1000 app:busy:2000 app:blocked:6000 app:run:1000");
}

static void unseen_job_waits_in_the_workers_inbox(void **state)
{
	struct sketch_sketch *sketch;

	blocked(APP, CLIENT, SKETCH_KIND_TCP, 1, 8);
	sketch = start_sketch(10, 0);
	slice(sketch, 1, 0, APP, SKETCH_SLICE_ROOT, 0, 0, 1);
	slice(sketch, 2, 1, DB, SKETCH_SLICE_RESPONSE | SKETCH_SLICE_ANSWER, 6, 6, 10);
	assert_path(1, "app:run:1000 db:inbox:5000 db:run:4000");
}

static void continued_piece_has_no_inbox(void **state)
{
	struct sketch_sketch *sketch = start_sketch(150, 0);

	slice(sketch, 1, 0, APP, SKETCH_SLICE_ROOT, 0, 0, 100);
	slice(sketch, 2, 1, APP, SKETCH_SLICE_CONTINUED, 0, 100, 150);
	assert_path(1, "app:run:100000 app:run:50000");
}

static void gaps_are_named(void **state)
{
	slice(start_sketch(10, SKETCH_UNFINISHED), 2, 1, DB, 0, 3, 3, 4);
	assert_path(1, "[none]:unknown:3000 db:run:1000 [none]:unfinished:6000");
}

static void cycle_of_wakers_ends(void **state)
{
	blocked(APP, DB, SKETCH_KIND_FUTEX, 0, 10);
	blocked(DB, APP, SKETCH_KIND_FUTEX, 0, 10);
	slice(start_sketch(10, 0), 1, 1, APP, SKETCH_SLICE_ROOT, 0, 0, 10);
	assert_path(1, "app:blocked:10000");
	assert_int_equal(step_at(0)->depth, PATH_MAX_DEPTH);
}

static void add_random_sketch(unsigned int *seed)
{
	struct sketch_sketch *sketch;

	for (int i = rand_r(seed) % 30; i; i--)
		blocked(CLIENT + rand_r(seed) % 4, CLIENT + rand_r(seed) % 5,
			rand_r(seed) % SKETCH_KINDS, rand_r(seed) % 60, rand_r(seed) % 60);
	sketch = start_sketch(50, 0);
	for (int id = rand_r(seed) % 12; id; id--)
		slice(sketch, id, rand_r(seed) % 12, CLIENT + rand_r(seed) % 4, rand_r(seed) % 128,
		      rand_r(seed) % 60, rand_r(seed) % 60, rand_r(seed) % 60);
}

static void steps_always_tile_the_latency(void **state)
{
	for (unsigned int round = 0, seed = 1; round < 2000; round++) {
		__u64 at_ns = T0;

		end_test(state);
		start_test(state);
		add_random_sketch(&seed);
		ask(SUBJECT_SKETCH, 1);
		assert_int_equal(show->sketches.items[0]->tree.count, capture->nr_slices);
		for (size_t i = 0; i < show->sketches.items[0]->path.count; i++) {
			assert_int_equal(step_at(i)->start_ns, at_ns);
			assert_true(step_at(i)->ns > 0);
			at_ns += step_at(i)->ns;
		}
		assert_int_equal(at_ns, T0 + 50 * MSEC);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(request_ends_at_a_timer),
		TEST(queued_step_names_who_had_the_cpu_longest),
		TEST(exemplar_needs_no_outside_waits),
		TEST(lock_leads_to_its_holders_device),
		TEST(unseen_waker_is_not_said_to_run),
		TEST(waker_is_not_followed_before_the_recording),
		TEST(missing_waits_are_not_called_running),
		TEST(remote_server_is_a_step),
		TEST(fan_out_follows_the_last_reply),
		TEST(deferred_response_shows_the_loops_timer),
		TEST(unseen_job_waits_in_the_workers_inbox),
		TEST(continued_piece_has_no_inbox),
		TEST(gaps_are_named),
		TEST(cycle_of_wakers_ends),
		TEST(steps_always_tile_the_latency),
	};

	return cmocka_run_group_tests_name("path", tests, NULL, NULL);
}
