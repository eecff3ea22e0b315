// SPDX-License-Identifier: GPL-2.0
/* How "sketch why" splits requests, and when a part is worth a finding. */
#include "why/why.h"

#include "common.h"

static struct diagnosis *diagnosis;
static __u64 now_ns, last_id;

static void begin(struct focus focus)
{
	diagnosis = diagnosis_new(observe(focus));
	put_chunk(CHUNK_RECORDS, T0);
	now_ns = MSEC;
}

/* One after another. In each, the db sleeps for @delay_ns. */
static void serve(unsigned int count, __u64 delay_ns, __u16 flags)
{
	while (count--) {
		struct sketch_sketch *sketch = add_request(&chunk, ++last_id, now_ns, delay_ns);

		sketch->header.flags = flags;
		sketch->stages[1].calls = 1;
		sketch->stages[2].calls = 1;
		now_ns += REQUEST_NS + delay_ns + MSEC;
		put_chunk(CHUNK_RECORDS, T0);
	}
}

static size_t finish(void)
{
	put_chunk(CHUNK_END, T0 + now_ns);
	model_finish(model);
	diagnosis_finish(diagnosis);
	return diagnosis->findings.count;
}

static const struct finding *slow_db(void)
{
	assert_int_equal(finish(), 1);
	assert_string_equal(diagnosis->findings.items->cause, "slow-stage");
	assert_string_equal(diagnosis->findings.items->culprit, "db");
	return diagnosis->findings.items;
}

static const struct service *busiest(void)
{
	assert_true(diagnosis->evidence.services->all.count);
	return diagnosis->evidence.services->all.entries[0];
}

/* Of every part if @doing is DOINGS. */
static __u64 time_in(enum doing doing, const struct band *band)
{
	__u64 ns = 0;

	for (size_t i = 0; i < busiest()->nr_parts; i++)
		if (doing == DOINGS || busiest()->parts[i]->key.doing == doing)
			ns += part_ns(busiest()->parts[i], band);
	return ns;
}

static int end_diagnosis(void **state)
{
	diagnosis_free(diagnosis);
	return end_test(state);
}

static void a_quick_tier_is_only_among_the_parts(void **state)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	begin((struct focus){});
	serve(100, 10 * MSEC, 0);
	assert_int_equal(finish(), 0);
	assert_int_equal(time_in(DOINGS, &busiest()->typical), REQUEST_NS + 10 * MSEC);
	assert_in_range(time_in(DOING_SLEEP, &busiest()->typical), 9900 * USEC, 10100 * USEC);
	print_why_text(out, diagnosis);
	fclose(out);
	assert_true(strstr(text, "sleeping") < strstr(text, "No findings"));
	assert_contains(text, "client>app>db: 100 requests");
	free(text);
}

static void a_slow_one_is_a_finding(void **state)
{
	const struct finding *finding;

	begin((struct focus){});
	serve(30, 40 * MSEC, 0);
	finding = slow_db();
	assert_false(finding->cost.is_tail);
	assert_contains(finding->evidence, "slept");
	assert_in_range(finding->lost_ns, 30 * 40 * MSEC, 30 * 41 * MSEC);
}

static void one_slow_request_in_twenty_is_in_the_tail(void **state)
{
	begin((struct focus){});
	for (unsigned int i = 0; i < 5; i++) {
		serve(19, 0, 0);
		serve(1, SEC, 0);
	}
	assert_true(slow_db()->cost.is_tail);
	assert_int_equal(busiest()->tail.count, 5);
	assert_int_equal(time_in(DOINGS, &busiest()->tail), REQUEST_NS + SEC);
	assert_int_equal(time_in(DOING_SLEEP, &busiest()->typical), 0);
}

static void two_slow_requests_are_no_finding(void **state)
{
	begin((struct focus){});
	serve(100, 0, 0);
	serve(2, SEC, 0);
	assert_int_equal(finish(), 0);
}

static void uncertain_requests_blame_nobody(void **state)
{
	begin((struct focus){});
	serve(30, 40 * MSEC, SKETCH_UNCERTAIN);
	assert_int_equal(finish(), 0);
	assert_int_equal(time_in(DOING_UNKNOWN, &busiest()->typical), REQUEST_NS + 40 * MSEC);
}

static void the_victim_is_followed_down(void **state)
{
	begin((struct focus){ .comm = "app" });
	serve(30, 40 * MSEC, 0);
	slow_db();
}

static void a_victim_answers_only_for_its_own_calls(void **state)
{
	begin((struct focus){ .comm = "db" });
	serve(30, 40 * MSEC, 0);
	assert_string_equal(slow_db()->victim, "app");
	assert_int_equal(time_in(DOINGS, &busiest()->typical), 200 * USEC + 40 * MSEC);
}

static void the_calls_of_an_unanswered_job_are_requests(void **state)
{
	begin((struct focus){});
	for (unsigned int i = 0; i < 30; i++, now_ns += 50 * MSEC) {
		struct sketch_sketch *job = add_sketch(&chunk, (struct sketch_sketch){
			.id = ++last_id, .start_ns = T0 + now_ns, .latency_ns = 42 * MSEC,
			.nr_stages = 2, .stages = { { APP }, { SKETCH_TIER_REMOTE, 0, 1 } },
		});

		add_slice(&chunk, job, (struct sketch_slice){
			.header.flags = SKETCH_SLICE_ROOT, .id = 1, .tier = APP,
			.kind = SKETCH_KIND_PIPE, .start_ns = job->start_ns,
			.end_ns = job->start_ns + MSEC,
		});
		add_slice(&chunk, job, (struct sketch_slice){
			.header.flags = SKETCH_SLICE_REQUEST | SKETCH_SLICE_RESPONSE, .id = 2,
			.parent = 1, .tier = SKETCH_TIER_REMOTE, .from_tier = APP,
			.sent_ns = job->start_ns + MSEC, .start_ns = job->start_ns + MSEC,
			.end_ns = job->start_ns + 41 * MSEC,
		});
		add_wait(&chunk, NULL, (struct sketch_wait){
			.tier = APP, .start_ns = job->start_ns + MSEC,
			.woken_ns = job->start_ns + 41 * MSEC, .ran_ns = job->start_ns + 41 * MSEC,
		});
		put_chunk(CHUNK_RECORDS, T0);
	}
	assert_int_equal(finish(), 1);
	assert_string_equal(diagnosis->findings.items->culprit, "[remote]");
	assert_int_equal(time_in(DOING_REMOTE, &busiest()->typical), 40 * MSEC);
}

static void anothers_requests_are_left_out(void **state)
{
	begin((struct focus){ .comm = "spinner" });
	serve(30, 40 * MSEC, 0);
	assert_int_equal(finish(), 0);
	assert_int_equal(diagnosis->evidence.services->all.count, 0);
}

/* Far more than are held back at once. */
static void no_wait_is_forgotten_before_its_request_is_split(void **state)
{
	begin((struct focus){});
	serve(40000, 5 * MSEC, 0);
	assert_int_equal(finish(), 0);
	assert_int_equal(busiest()->count, 40000);
	assert_in_range(time_in(DOING_SLEEP, &busiest()->typical), 4950 * USEC, 5050 * USEC);
	/* The app has no waits on record, so nothing tells why it took two messages late. */
	assert_int_equal(time_in(DOING_UNKNOWN, &busiest()->typical), 200 * USEC);
}

/* The db's housekeeping waits for a lock all along, beside requests that never do. */
static void a_lock_that_costs_the_requests_nothing_is_no_finding(void **state)
{
	begin((struct focus){});
	for (unsigned int i = 0; i < 100; i++) {
		__u64 from_ns = T0 + now_ns;

		serve(10, 0, 0);
		add_wait(&chunk, NULL, (struct sketch_wait){
			.tier = DB, .waker_tier = HOLDER, .kind = SKETCH_KIND_FUTEX, .object = 0x40,
			.reason = SKETCH_WHY_LOCK, .start_ns = from_ns, .woken_ns = T0 + now_ns,
			.ran_ns = T0 + now_ns,
		})->tid++;
	}
	assert_int_equal(finish(), 0);
}

/* Three threads of the db have each read a request, timed out once, and not run for 2 s since. */
static void leave_unanswered(void)
{
	for (unsigned int i = 0; i < 3; i++) {
		struct sketch_sketch *sketch = add_sketch(&chunk, (struct sketch_sketch){
			.header.flags = SKETCH_EXEMPLAR | SKETCH_UNFINISHED, .id = ++last_id,
			.start_ns = T0 + now_ns, .latency_ns = 3 * SEC, .nr_stages = 1,
			.stages = { { DB } },
		});

		add_slice(&chunk, sketch, (struct sketch_slice){
			.header.flags = SKETCH_SLICE_ROOT | SKETCH_SLICE_REQUEST | SKETCH_SLICE_DUE,
			.id = 1, .tier = DB, .start_ns = T0 + now_ns, .end_ns = T0 + now_ns + SEC,
			.time_ns[SKETCH_TIME_SLEEP] = SEC,
		})->tid += i;
	}
	put_chunk(CHUNK_RECORDS, T0);
	now_ns += 3 * SEC;
}

static void requests_that_stand_still_wait_for_a_lock(void **state)
{
	begin((struct focus){});
	serve(10, 0, 0);
	leave_unanswered();
	assert_int_equal(finish(), 1);
	assert_string_equal(diagnosis->findings.items->cause, "lock");
	assert_contains(diagnosis->findings.items->evidence, "inferred");
}

static void unless_others_took_as_long_and_were_answered(void **state)
{
	begin((struct focus){});
	serve(3, 4 * SEC, 0);
	leave_unanswered();
	slow_db();
}

#define WHY(name)	cmocka_unit_test_setup_teardown(name, start_test, end_diagnosis)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WHY(a_quick_tier_is_only_among_the_parts),
		WHY(a_slow_one_is_a_finding),
		WHY(one_slow_request_in_twenty_is_in_the_tail),
		WHY(two_slow_requests_are_no_finding),
		WHY(uncertain_requests_blame_nobody),
		WHY(the_victim_is_followed_down),
		WHY(a_victim_answers_only_for_its_own_calls),
		WHY(the_calls_of_an_unanswered_job_are_requests),
		WHY(anothers_requests_are_left_out),
		WHY(no_wait_is_forgotten_before_its_request_is_split),
		WHY(a_lock_that_costs_the_requests_nothing_is_no_finding),
		WHY(requests_that_stand_still_wait_for_a_lock),
		WHY(unless_others_took_as_long_and_were_answered),
	};

	return cmocka_run_group_tests_name("services", tests, NULL, NULL);
}
