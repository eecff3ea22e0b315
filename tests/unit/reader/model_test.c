// SPDX-License-Identifier: GPL-2.0
/* The feed, and the tables of threads and waits. Times are milliseconds after the start. */
#include "clusters/rows.h"
#include "common.h"

#define AT(ms)	(T0 + (ms) * (long long)MSEC)
#define assert_ms(ns, ms)	assert_int_equal(ns, (ms) * MSEC)

static void begin(struct focus focus)
{
	model_observe(observe(focus), (struct observer){ .needs = MODEL_WAITS | MODEL_REQUESTS });
	put_chunk(CHUNK_RECORDS, T0);
}

static void waits(__u8 reason, int left, int woken, int ran)
{
	add_wait(&chunk, NULL, (struct sketch_wait){
		.tier = APP, .reason = reason, .nr_allowed = 2,
		.start_ns = AT(left), .woken_ns = AT(woken), .ran_ns = AT(ran),
	});
}

static void works(__u16 flags, int from, int until, unsigned int cpu_ms)
{
	struct sketch_sketch *sketch = add_sketch(&chunk, (struct sketch_sketch){
		.header.flags = flags, .id = 1, .start_ns = AT(from),
	});

	add_slice(&chunk, sketch,
		  (struct sketch_slice){
			  .tier = APP,
			  .start_ns = AT(from),
			  .end_ns = AT(until),
			  .time_ns = { cpu_ms * MSEC },
		  });
}

/* The recorder lists the threads at 900, and ends at 1000. */
static const __u64 *finish(const char *facts)
{
	put_chunk(CHUNK_RECORDS, T0);
	chunk.size = snprintf((char *)chunk.data, sizeof(chunk.data), "%s", facts);
	put_chunk(CHUNK_FACTS, AT(900));
	put_chunk(CHUNK_END, AT(1000));
	model_finish(model);
	return model_thread(model, TID(APP), capture->tier_of_id[APP])->time_ns;
}

static const char *listed(const char *state, unsigned int ms)
{
	static struct str line;

	line = strf("thread tid=%u tgid=%u tier=app cgroup=%s state=%s reason=lock state_ns=%llu\n",
		    TID(APP), TID(APP), capture->tiers[capture->tier_of_id[APP]].cgroup, state,
		    ms * MSEC);
	return line.text;
}

static void records_are_clipped_and_put_in_order(void **state)
{
	const __u64 *time_ns;

	begin((struct focus){});
	waits(SKETCH_WHY_CPU, 300, 300, 340);
	waits(SKETCH_WHY_LOCK, -500, 100, 110);
	waits(SKETCH_WHY_LOCK, -900, -800, -700);
	time_ns = finish("");
	assert_ms(time_ns[TIME_LOCK], 100);
	assert_ms(time_ns[TIME_QUEUED], 50);
	assert_ms(time_ns[TIME_RUN], 190);
	assert_int_equal(model->waits.count, 1);
	assert_int_equal(model->waits.entries[0]->time.count, 1);
}

static void slices_fill_in_for_missing_waits_but_never_count_twice(void **state)
{
	begin((struct focus){});
	waits(SKETCH_WHY_EMPTY, -10, 100, 100);
	waits(SKETCH_WHY_EMPTY, 200, 300, 300);
	works(0, 100, 200, 100);
	works(0, -100, 50, 130);
	assert_ms(finish("")[TIME_RUN], 130);
}

static void an_open_sketch_counts_once(void **state)
{
	begin((struct focus){});
	works(SKETCH_UNFINISHED, 100, 200, 100);
	works(SKETCH_UNFINISHED | SKETCH_EXEMPLAR, 100, 200, 100);
	works(SKETCH_UNFINISHED | SKETCH_EXEMPLAR, 400, 450, 50);
	works(SKETCH_EXEMPLAR, 600, 700, 100);
	assert_ms(finish("")[TIME_RUN], 150);
	assert_int_equal(model->requests.nr_unfinished, 2);
}

static void an_open_wait_ends_when_the_threads_were_listed(void **state)
{
	begin((struct focus){});
	finish(listed("blocked", 300));
	assert_int_equal(model->threads.all.entries[0]->last_ns, AT(900));
	assert_ms(model->waits.entries[0]->time.total_ns, 300);
}

static void an_open_wait_that_the_stream_ended_counts_once(void **state)
{
	begin((struct focus){});
	waits(SKETCH_WHY_LOCK, 600, 950, 950);
	assert_ms(finish(listed("blocked", 300))[TIME_LOCK], 350);
}

static void a_wait_older_than_the_capture_counts_only_in_focus(void **state)
{
	begin((struct focus){});
	assert_ms(finish(listed("blocked", 5000))[TIME_LOCK], 0);
	end_test(state);
	start_test(state);
	begin((struct focus){ .comm = "app" });
	assert_ms(finish(listed("blocked", 5000))[TIME_LOCK], 900);
}

static void a_timeout_is_idle_unless_it_delays_a_request(void **state)
{
	struct sketch_wait wait = { .reason = SKETCH_WHY_SLEEP, .call = SKETCH_CALL_POLL };

	assert_int_equal(wait_activity(&wait), TIME_IDLE);
	wait.sketch = 1;
	assert_int_equal(wait_activity(&wait), TIME_SLEEP);
	wait = (struct sketch_wait){ .reason = SKETCH_WHY_SLEEP, .call = SKETCH_CALL_SLEEP };
	assert_int_equal(wait_activity(&wait), TIME_SLEEP);
}

/* Every second request is slow, so to keep every second one would lose one kind. */
static void bounded_rows_are_a_fair_sample(void **state)
{
	struct rows *rows = must_zalloc(1, sizeof(*rows));
	size_t slow = 0;

	rows->most_bytes = 1 << 17;
	model_observe(observe((struct focus){}),
		      (struct observer){ .sketch = rows_add, .data = rows });
	for (unsigned int i = 0; i < 8000; i++) {
		add_request(&chunk, i + 1, i * 10 * MSEC, i % 2 * MSEC);
		load();
	}
	assert_true(rows->halvings > 1 && rows->bytes <= rows->most_bytes);
	assert_in_range(rows->count << rows->halvings, 7000, 9000);
	for (size_t i = 0; i < rows->count; i++)
		slow += rows->tables.entries[0]->rows[i].latency_ns > REQUEST_NS;
	assert_in_range(100 * slow / rows->count, 42, 58);
	rows_free(rows);
	free(rows);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(records_are_clipped_and_put_in_order),
		TEST(slices_fill_in_for_missing_waits_but_never_count_twice),
		TEST(an_open_sketch_counts_once),
		TEST(an_open_wait_ends_when_the_threads_were_listed),
		TEST(an_open_wait_that_the_stream_ended_counts_once),
		TEST(a_wait_older_than_the_capture_counts_only_in_focus),
		TEST(a_timeout_is_idle_unless_it_delays_a_request),
		TEST(bounded_rows_are_a_fair_sample),
	};

	return cmocka_run_group_tests_name("model", tests, NULL, NULL);
}
