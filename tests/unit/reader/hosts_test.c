// SPDX-License-Identifier: GPL-2.0
/* Joining made-up hosts, whose clocks and delays are known. Each calls the next. */
#include <math.h>

#include "why/why.h"
#include "model/names.h"
#include "common.h"
#include "hosts/hosts.h"

#define MOST_HOSTS	6
#define THERE_NS	(100 * USEC)
#define BACK_NS		(300 * USEC)
#define WORK_NS		MSEC
#define BYTES		100

static struct world {
	unsigned int count, calls;
	struct capture *own[MOST_HOSTS];
	__s64 offset_ns[MOST_HOSTS];
	double drift[MOST_HOSTS];
	__u64 inbox_ns, jitter_ns, late_ns, handshake_ns, doubt_ns;
	__u32 sequence;
} world;

static void make_hosts(unsigned int count)
{
	world = (struct world){ .count = count, .inbox_ns = 2 * MSEC, .sequence = -150 };
	for (unsigned int i = 0; i < count; i++) {
		world.own[i] = capture_new();
		world.own[i]->facts.host.name[0] = 'a' + i;
		world.offset_ns[i] = 5 * SEC * i;
		chunk.now_ns = T0 + world.offset_ns[i];
		assert_int_equal(capture_put(world.own[i], &chunk, &error), 0);
	}
	chunk.size = 0;
}

static __u64 on(unsigned int host, __u64 ns)
{
	return ns + world.offset_ns[host] + llround(world.drift[host] * (ns - T0));
}

static void hand_to(unsigned int host)
{
	assert_int_equal(capture_put(world.own[host], &chunk, &error), 0);
	chunk.size = 0;
}

/* A send if there is no @arrived_ns. */
static struct sketch_message *message(unsigned int host, unsigned int peer, __u32 slice, __u64 ns,
				      __u64 arrived_ns)
{
	return add_record(&chunk, SKETCH_REC_MESSAGE, &(struct sketch_message){
		.header.flags = (arrived_ns ? 0 : SKETCH_MESSAGE_SENT) |
				(peer < host ? SKETCH_MESSAGE_SERVER : 0),
		.sketch = world.calls, .slice = slice, .sequence = world.sequence, .length = BYTES,
		.own_port = peer < host ? 80 : 4000, .peer_port = peer < host ? 4000 : 80,
		.own_address = { [15] = host }, .peer_address = { [15] = peer },
		.ns = on(host, ns), .arrived_ns = arrived_ns ? on(host, arrived_ns) : 0,
		.arrived = arrived_ns ? BYTES : 0,
	}, sizeof(struct sketch_message));
}

/* The host starts to work at @ns, and calls the next. Returns when it is done. */
static __u64 serve(unsigned int host, __u64 ns, __u64 arrived_ns)
{
	bool last = host + 1 == world.count;
	__u64 sent_ns = ns + WORK_NS, end_ns = sent_ns;
	struct sketch_sketch *sketch;

	if (!last) {
		__u64 there_ns = sent_ns + THERE_NS + world.jitter_ns * (world.calls % 7);

		end_ns = serve(host + 1, there_ns + world.inbox_ns, there_ns) + world.late_ns +
			 BACK_NS + world.jitter_ns * (world.calls % 5);
		message(host, host + 1, 1, sent_ns, 0)->handshake_ns = world.handshake_ns;
		message(host, host + 1, 1, end_ns, end_ns);
	}
	if (host) {
		__u64 doubt_ns = world.calls % 2 ? world.doubt_ns : 0;

		message(host, host - 1, 1, ns, arrived_ns + doubt_ns / 2)->doubt_ns = doubt_ns;
		message(host, host - 1, 1, end_ns, 0)->left_ns =
			world.late_ns ? on(host, end_ns + world.late_ns) : 0;
	}
	sketch = add_sketch(&chunk, (struct sketch_sketch){
		.id = world.calls, .start_ns = on(host, ns), .latency_ns = end_ns - ns,
		.nr_stages = 2 - last,
		.stages = { { .tier = APP }, { .tier = SKETCH_TIER_REMOTE } },
	});
	add_slice(&chunk, sketch, (struct sketch_slice){
		.header.flags = SKETCH_SLICE_ROOT | SKETCH_SLICE_ANSWER |
				(host ? SKETCH_SLICE_REQUEST | SKETCH_SLICE_RESPONSE : 0),
		.id = 1, .tier = APP, .asked_tier = APP, .asked_ns = host ? on(host, ns) : 0,
		.sent_ns = on(host, ns), .start_ns = on(host, ns), .end_ns = on(host, end_ns),
	});
	if (!last)
		add_slice(&chunk, sketch, (struct sketch_slice){
			.id = 3, .parent = 1, .tier = SKETCH_TIER_REMOTE, .from_tier = APP,
			.sent_ns = on(host, sent_ns), .start_ns = on(host, sent_ns),
			.end_ns = on(host, end_ns),
		});
	hand_to(host);
	return end_ns;
}

static void make_calls(unsigned int count, __u64 apart_ns)
{
	for (unsigned int i = 0; i < count; i++) {
		serve(0, T0 + ++world.calls * apart_ns, 0);
		world.sequence += BYTES;
	}
}

static const struct hosts *join(void)
{
	struct hosts *hosts = must_zalloc(1, sizeof(*hosts));

	hosts->count = world.count;
	hosts->hosts = must_zalloc(world.count, sizeof(*hosts->hosts));
	for (unsigned int i = 0; i < world.count; i++)
		hosts->hosts[i] = (struct host){ .file = "file", .capture = world.own[i] };
	capture->hosts = hosts;
	assert_int_equal(hosts_join(capture, &error), 0);
	return hosts;
}

static void assert_near(__s64 value, __s64 wanted, __s64 within)
{
	if (llabs(value - wanted) > within)
		fail_msg("%lld is not within %lld of %lld", value, within, wanted);
}

/* Of each joined sketch. */
static void assert_true_ns(unsigned int stage, __u64 ns, __u64 within)
{
	assert_int_equal(capture->nr_sketches, world.calls);
	for (size_t i = 0; i < capture->nr_sketches; i++)
		assert_near(capture->sketches[i].head.stages[stage].true_ns, ns, within);
}

static void a_chain_is_one_sketch_with_a_stage_for_every_link(void **state)
{
	const struct hosts *hosts;

	make_hosts(3);
	make_calls(3, 100 * MSEC);
	hosts = join();
	assert_int_equal(hosts->calls[CALL_JOINED], 6);
	assert_int_equal(hosts->unjoined_requests, 0);
	assert_string_equal(path_str(capture, &capture->sketches[0].head).text,
			    "app@a>[net:a:b]>app@b>[net:b:c]>app@c");
	assert_true_ns(0, WORK_NS, 2);
	for (unsigned int stage = 1; stage < 5; stage += 2) {
		assert_true_ns(stage, THERE_NS + BACK_NS, 2);
		assert_true_ns(stage + 1, world.inbox_ns + WORK_NS, 2);
	}
	/* The unequal ways make the estimate wrong, but by less than it admits. */
	assert_int_equal(hosts->hosts[2].skew.uncertainty_ns, THERE_NS + BACK_NS);
	assert_near(hosts->hosts[2].skew.offset_ns, 10 * SEC - (BACK_NS - THERE_NS), 2);
}

static void drift_is_found(void **state)
{
	const struct host *host;

	make_hosts(2);
	world.drift[1] = -80e-6;
	world.jitter_ns = 50 * USEC;
	make_calls(600, 100 * MSEC);
	host = &join()->hosts[1];
	assert_near(1e6 * host->skew.drift, -80, 1);
	for (__u64 ns = T0; ns <= T0 + 60 * SEC; ns += 30 * SEC)
		assert_near(ns + host->skew.offset_ns + host->skew.drift * (ns - host->skew.at_ns),
			    on(1, ns), host->skew.uncertainty_ns);
	assert_near(host->skew.uncertainty_ns, (THERE_NS + BACK_NS) / 2, 10 * USEC);
	assert_true_ns(2, world.inbox_ns + WORK_NS, USEC);
}

static void one_slow_call_shows_no_drift(void **state)
{
	make_hosts(2);
	world.inbox_ns = SEC;
	make_calls(1, MSEC);
	assert_true(join()->hosts[1].skew.drift == 0);
	assert_true_ns(1, THERE_NS + BACK_NS, 2);
}

static void a_rough_arrival_is_not_held_against_the_link(void **state)
{
	make_hosts(2);
	world.inbox_ns = 100 * MSEC;
	world.doubt_ns = 8 * MSEC;
	make_calls(10, SEC);
	assert_int_equal(((struct host_link *)join()->links.entries[0])->rough, 5);
	assert_true_ns(1, THERE_NS + BACK_NS, USEC);
}

static void a_held_up_send_is_the_senders_and_a_handshake_the_links(void **state)
{
	make_hosts(2);
	world.handshake_ns = 400 * USEC;
	/* This one shows how fast the link can be. */
	make_calls(1, SEC);
	world.late_ns = 50 * MSEC;
	make_calls(1, SEC);
	join();
	assert_true_ns(0, WORK_NS - world.handshake_ns, 2);
	assert_true_ns(1, THERE_NS + BACK_NS + world.handshake_ns, 2);
	assert_near(capture->sketches[1].head.stages[2].true_ns,
		    world.inbox_ns + WORK_NS + world.late_ns, 2);
}

/* An overdue tick can date a send after its arrival, or an arrival before its send. */
static void wrong_ticks_make_no_link_faster_than_it_is(void **state)
{
	make_hosts(2);
	make_calls(3, SEC);
	world.own[0]->messages[0].left_ns = world.own[0]->messages[0].ns + 50 * MSEC;
	world.own[1]->messages[2].arrived_ns -= 50 * MSEC;
	world.own[1]->messages[2].doubt_ns = 8 * MSEC;
	join();
	assert_true_ns(1, THERE_NS + BACK_NS, 2);
	assert_true_ns(2, world.inbox_ns + WORK_NS, 2);
}

static void a_reply_that_came_with_a_close_is_joined(void **state)
{
	make_hosts(2);
	make_calls(1, SEC);
	world.own[0]->messages[1].arrived++;
	join();
	assert_true_ns(1, THERE_NS + BACK_NS, 2);
}

static void what_is_in_doubt_stays_apart(void **state)
{
	const struct hosts *hosts;

	make_hosts(2);
	make_calls(6, SEC);
	/* The sequence numbers have come round. */
	world.sequence -= BYTES;
	make_calls(1, SEC);
	world.own[1]->messages[0].peer_port++;
	world.own[1]->messages[3].sequence++;
	world.own[1]->sketches[2].head.header.flags = SKETCH_PARTIAL;
	world.own[0]->messages[6].sketch = 0;
	hosts = join();
	assert_int_equal(hosts->calls[CALL_UNMATCHED], 1);
	assert_int_equal(hosts->calls[CALL_AMBIGUOUS], 3);
	assert_int_equal(hosts->calls[CALL_INCOMPLETE], 1);
	assert_int_equal(hosts->calls[CALL_UNRECORDED], 1);
	assert_int_equal(hosts->calls[CALL_JOINED], 1);
	assert_int_equal(hosts->unjoined_requests, 6);
	assert_int_equal(capture->nr_sketches, 13);
}

static void a_chain_that_is_too_long_is_cut_in_two(void **state)
{
	make_hosts(6);
	make_calls(1, SEC);
	assert_int_equal(join()->calls[CALL_TOO_LARGE], 1);
	assert_int_equal(capture->nr_sketches, 2);
	assert_contains(path_str(capture, &capture->sketches[0].head).text, "app@d>[remote]");
	assert_string_equal(path_str(capture, &capture->sketches[1].head).text,
			    "app@e>[net:e:f]>app@f");
}

static void hosts_of_one_hostile_name_are_told_apart(void **state)
{
	const struct hosts *hosts;

	make_hosts(2);
	for (unsigned int i = 0; i < 2; i++)
		memset(world.own[i]->facts.host.name, '>', HOST_NAME_LEN - 1);
	hosts = join();
	assert_int_equal(strlen(hosts->hosts[0].label), (HOST_NAME_LEN - 1) * strlen("\\x3e"));
	assert_string_equal(hosts->hosts[1].label, strf("%s#2", hosts->hosts[0].label).text);
}

static void give_stats(unsigned int host, __u64 traced_ns, __u64 paused_ns)
{
	chunk.type = CHUNK_STATS;
	chunk.size = sprintf((char *)chunk.data, "elapsed_ns=%llu\nlost_budget_ns=%llu\n", traced_ns,
			     paused_ns);
	hand_to(host);
}

static void each_host_states_its_own_coverage(void **state)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);
	json_t *root;

	make_hosts(3);
	for (unsigned int i = 0; i < 3; i++)
		give_stats(i, 0, 0);
	give_stats(0, 4 * SEC, 0);
	give_stats(1, SEC, 3 * SEC);
	give_stats(2, 0, 0);
	join();
	print_hosts(out, capture);
	fclose(out);
	assert_contains(text, " 100%  the reference");
	assert_contains(text, " 25%  unknown");
	assert_contains(text, " 0%  unknown");
	free(text);
	root = json_object();
	put_hosts(root, capture);
	assert_true(json_real_value(json_object_get(json_array_get(json_object_get(root, "hosts"), 1),
						    "coverage")) == 0.25);
	json_decref(root);
}

/* Any number that the reader lets through. */
static void garble(struct capture *own)
{
	struct sketch_message *message = &own->messages[random() % own->nr_messages];
	struct sketch_slice *slice = &own->slices[random() % own->nr_slices];
	__u64 *wide[] = { &message->ns, &message->arrived_ns, &message->sketch, &slice->sent_ns,
			  &slice->start_ns, &slice->until_ns, &slice->asked_ns, &own->first_ns };
	__u32 *narrow[] = { &message->slice, &message->sequence, &message->length,
			    &message->arrived, &message->doubt_ns, &slice->id, &slice->parent };
	__u64 value = random() % 2 ? (__u64)random() % 4 : (__u64)random() << 33 | random();

	if (random() % 8 == 0)
		slice->header.flags = random();
	else if (random() % 2)
		*wide[random() % ARRAY_SIZE(wide)] = value;
	else
		*narrow[random() % ARRAY_SIZE(narrow)] = value;
}

static void look_at_everything(void)
{
	struct diagnosis *diagnosis = diagnosis_new(observe((struct focus){}));

	show = show_new(model, (struct query){ .slowest = true, .shape = ANY_SHAPE, .limit = 9 });
	assert_int_equal(model_replay(model, &error), 0);
	diagnosis_finish(diagnosis);
	diagnosis_free(diagnosis);
	assert_int_equal(show_finish(show, &error), 0);
	json_decref(show_json(show));
}

/* The sanitizers judge the rest. */
static void garbled_records_lose_no_sketch(void **state)
{
	for (unsigned int seed = 0; seed < 500; seed++) {
		size_t grafted = 0;

		srandom(seed);
		make_hosts(3);
		make_calls(3, SEC);
		for (unsigned int i = 0; i < 6; i++)
			garble(world.own[i % 3]);
		join();
		for (unsigned int i = 0; i < 3; i++)
			grafted += capture->hosts->hosts[i].served;
		assert_int_equal(capture->nr_sketches + grafted, 9);
		look_at_everything();
		end_test(state);
		start_test(state);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_chain_is_one_sketch_with_a_stage_for_every_link),
		TEST(drift_is_found),
		TEST(one_slow_call_shows_no_drift),
		TEST(a_rough_arrival_is_not_held_against_the_link),
		TEST(a_held_up_send_is_the_senders_and_a_handshake_the_links),
		TEST(wrong_ticks_make_no_link_faster_than_it_is),
		TEST(a_reply_that_came_with_a_close_is_joined),
		TEST(what_is_in_doubt_stays_apart),
		TEST(a_chain_that_is_too_long_is_cut_in_two),
		TEST(hosts_of_one_hostile_name_are_told_apart),
		TEST(each_host_states_its_own_coverage),
		TEST(garbled_records_lose_no_sketch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
