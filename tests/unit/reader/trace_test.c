// SPDX-License-Identifier: GPL-2.0
/* Single events: their encoding, their order across CPUs, and damage. */
#include <stdlib.h>

#include "capture/writer.h"
#include "capture/event.h"
#include "capture/trace.h"
#include "common.h"
#include "fixture.h"
#include "trace/encode.h"

#define MAX_SEEN	100000

static struct event seen[MAX_SEEN];
static size_t nr_seen;

/* The data is gone after the visit, so each event keeps its first byte in place of the pointer. */
static void see(void *data, const struct event *event)
{
	assert_true(nr_seen < MAX_SEEN);
	seen[nr_seen] = *event;
	seen[nr_seen++].data = event->size ? (char *)seen + *(const __u8 *)event->data : NULL;
}

static const struct visitor visitor = { .event = see };

static struct capture *watched(void)
{
	struct capture *capture = capture_new();

	capture->visitor = &visitor;
	nr_seen = 0;
	chunk.size = 0;
	return capture;
}

static void put_into(struct capture *capture, enum chunk_type type)
{
	chunk.type = type;
	assert_int_equal(capture_put(capture, &chunk, &error), 0);
	chunk.size = 0;
}

static void add_packet(struct sketch_packet packet, const void *body, size_t size)
{
	packet.size = sizeof(packet) + size;
	memcpy(chunk.data + chunk.size, &packet, sizeof(packet));
	memcpy(chunk.data + chunk.size + sizeof(packet), body, size);
	chunk.size += packet.size;
}

static void add_round(__u64 until_ns)
{
	add_packet((struct sketch_packet){ .kind = SKETCH_PACKET_ROUND, .until_ns = until_ns }, "",
		   0);
}

static void add_bytes(__u16 cpu, const void *body, size_t size)
{
	add_packet((struct sketch_packet){ .kind = SKETCH_PACKET_EVENTS, .lane = cpu }, body, size);
}

/* @count timer events, @step_ns apart. */
static void add_ticks(__u16 cpu, __u64 from_ns, __u16 step_ns, unsigned int count)
{
	__u8 body[1024], *at = ske_put_context(body, from_ns - step_ns, 0, cpu);

	while (count--)
		at = ske_put_head(at, SKETCH_EV_TIMER, step_ns);
	add_bytes(cpu, body, at - body);
}

static __s64 any_number(void)
{
	return (__s64)((__u64)mrand48() << 32 ^ lrand48()) >> lrand48() % 64;
}

static struct event any_event(__u64 time_ns)
{
	static __u8 data[SKETCH_TRACE_MAX_DATA + 256];
	struct event event = {
		.time_ns = time_ns, .tid = lrand48() % 3 - 1, .cpu = lrand48() % 3,
		.type = SKETCH_EV_ENTER + lrand48() % (SKETCH_EV_TYPES - SKETCH_EV_ENTER),
		.size = lrand48() % 50 ? 0 : lrand48() % SKETCH_TRACE_MAX_DATA + 1,
	};
	bool has_index = event.type <= SKETCH_EV_MIGRATE && event.type != SKETCH_EV_FAULT;
	unsigned int first = lrand48() % 256;

	for (int i = 0; i < SKETCH_TRACE_ARGS; i++)
		event.args[i] = has_index ? lrand48() % 4 : any_number();
	if (event.type == SKETCH_EV_ENTER)
		event.args[1 + lrand48() % 3] = -1;
	data[first] = first;
	event.data = data + first;
	return event;
}

static void events_come_back_as_they_were_put(void **state)
{
	static struct event put[MAX_SEEN];
	struct capture *capture = watched();
	struct trace_writer *writer = trace_writer_new(capture_sink(capture));
	__u64 now = T0;

	for (size_t i = 0; i < MAX_SEEN; i++) {
		now += (1ULL << lrand48() % 20) - 1;
		put[i] = any_event(now);
		assert_int_equal(trace_writer_put(writer, &put[i], &error), 0);
	}
	assert_true(nr_seen > MAX_SEEN / 2);
	assert_int_equal(trace_writer_finish(writer, &error), 0);
	assert_int_equal(nr_seen, MAX_SEEN);
	for (size_t i = 0; i < MAX_SEEN; i++) {
		assert_memory_equal(&seen[i], &put[i], offsetof(struct event, data));
		assert_int_equal(seen[i].size, put[i].size);
		if (put[i].size)
			assert_ptr_equal(seen[i].data, (char *)seen + *(const __u8 *)put[i].data);
	}
	assert_int_equal(capture->trace.kept, MAX_SEEN);
	trace_writer_free(writer);
	capture_free(capture);
}

static void the_capture_says_what_it_holds(void **state)
{
	struct event lost = { .type = SKETCH_EV_LOST, .args = { 7 } };
	struct event fault = { .type = SKETCH_EV_FAULT };
	struct event wild = { .type = SKETCH_EV_ENTER, .args = { CAPTURE_EVENTS } };
	struct capture *capture = capture_new();
	struct trace_writer *writer = trace_writer_new(capture_sink(capture));

	assert_int_equal(trace_writer_put(writer, &lost, &error), 0);
	assert_int_equal(trace_writer_put(writer, &fault, &error), 0);
	assert_int_equal(trace_writer_put(writer, &wild, &error), -1);
	assert_int_equal(trace_writer_finish(writer, &error), 0);
	assert_string_equal(class_list(capture->trace.classes).text, "fault");
	assert_int_equal(capture->trace.kept, 1);
	assert_int_equal(capture->trace.lost, 7);
	trace_writer_free(writer);
	capture_free(capture);
}

static void cpus_are_merged_up_to_each_round(void **state)
{
	struct capture *capture = watched();

	for (int cpu = 9; cpu >= 0; cpu--)
		add_ticks(cpu, 1000 + cpu, 10, cpu == 5 ? 50 : 100);
	add_round(1499);
	put_into(capture, CHUNK_TRACE);
	assert_int_equal(nr_seen, 500);
	add_ticks(5, 1505, 10, 50);
	put_into(capture, CHUNK_TRACE);
	assert_int_equal(nr_seen, 500);
	put_into(capture, CHUNK_END);
	assert_int_equal(nr_seen, 1000);
	for (size_t i = 0; i < nr_seen; i++) {
		assert_int_equal(seen[i].time_ns, 1000 + i);
		assert_int_equal(seen[i].cpu, i % 10);
	}
	capture_free(capture);
}

static void a_cut_inside_a_round_shows_as_loss(void **state)
{
	struct capture *capture = watched();

	add_ticks(0, 1000, 10, 1);
	add_ticks(1, 1001, 10, 1);
	add_round(1500);
	add_ticks(0, 2000, 10, 1);
	put_into(capture, CHUNK_TRACE);
	trace_end(capture);
	assert_int_equal(nr_seen, 5);
	assert_int_equal(seen[3].type, SKETCH_EV_LOST);
	assert_int_equal(seen[3].cpu, 1);
	assert_int_equal(seen[4].time_ns, 2000);
	capture_free(capture);
}

static void bad_indexes_are_damage(void **state)
{
	static const __u8 bodies[][8] = {
		{ SKETCH_TAG(SKETCH_EV_ENTER, 1), 0, 0, 0, CAPTURE_EVENTS >> 8 },
		{ SKETCH_TAG_CONTEXT, 0, 0, 0x80, TRACE_MAX_CPUS >> 7 },
		{ SKETCH_TAG(SKETCH_EV_SWITCH, 2), 0, 0, 2, 2 * (SKETCH_STATE_OTHER + 1) },
		{ SKETCH_TAG(SKETCH_EV_MIGRATE, 2), 0, 0, 2, 1 },
		{ SKETCH_TAG(SKETCH_EV_SOFTIRQ_ENTRY, 2), 0, 0, 2 * TRACE_SOFTIRQS },
		{ SKETCH_TAG(SKETCH_EV_MARK, SKETCH_WITH_DATA), [7] = 1 },
		{ SKETCH_TAG(SKETCH_EV_MARK, 5) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
		struct capture *capture = watched();

		add_bytes(0, bodies[i], sizeof(bodies[i]));
		add_round(1);
		put_into(capture, CHUNK_TRACE);
		assert_int_equal(capture->state, CAPTURE_DAMAGED);
		assert_int_equal(nr_seen, 0);
		capture_free(capture);
	}
}

static void any_damage_keeps_order_and_bounds(void **state)
{
	for (int run = 0; run < 300; run++) {
		struct capture *capture = watched();

		for (int i = 0; i < 6; i++) {
			add_ticks(i % 3, 1000 * (1 + i / 3), 10, 20);
			add_round(1000 * (i / 3));
		}
		for (int i = 0; i < 3; i++)
			chunk.data[lrand48() % chunk.size] = lrand48();
		put_into(capture, CHUNK_TRACE);
		trace_end(capture);
		for (size_t i = 0; i < nr_seen; i++) {
			assert_true(seen[i].type < SKETCH_EV_TYPES && seen[i].cpu < TRACE_MAX_CPUS);
			assert_true(!i || seen[i].time_ns >= seen[i - 1].time_ns);
		}
		capture_free(capture);
	}
}

static void a_return_takes_the_last_call(void **state)
{
	__u8 body[16], *at = ske_put_16(ske_put_head(body, SKETCH_TAG(SKETCH_EV_ENTER, 1), 5), 300);
	struct capture *capture = watched();

	at = ske_put_arg(ske_put_head(at, SKETCH_TAG_RETURN, 7), -2);
	add_bytes(0, body, at - body);
	add_round(12);
	put_into(capture, CHUNK_TRACE);
	assert_int_equal(nr_seen, 2);
	assert_int_equal(seen[1].type, SKETCH_EV_EXIT);
	assert_int_equal(seen[1].time_ns, 12);
	assert_memory_equal(seen[1].args, ((__s64[]){ 300, -2, 0, 0 }), sizeof(seen[1].args));
	capture_free(capture);
}

static void check_raw_frame(const unsigned char *data, size_t size)
{
	static unsigned char stored[ZSTD_COMPRESSBOUND(sizeof(chunk))], back[sizeof(chunk)];
	struct raw_frame frame;
	size_t total = raw_frame_lay_out(&frame, data, size), done = 0;

	for (unsigned int i = 0; i < frame.count; done += frame.parts[i++].iov_len)
		memcpy(stored + done, frame.parts[i].iov_base, frame.parts[i].iov_len);
	assert_int_equal(done, total);
	assert_int_equal(ZSTD_decompress(back, size, stored, total), size);
	assert_memory_equal(back, data, size);
	stored[total - 5] ^= 1;
	assert_true(ZSTD_isError(ZSTD_decompress(back, size, stored, total)));
}

static void libzstd_reads_and_checks_raw_frames(void **state)
{
	static unsigned char data[sizeof(chunk)];

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = lrand48();
	for (size_t size = 1; size < 100; size++)
		check_raw_frame(data, size);
	for (size_t blocks = 1; blocks < RAW_BLOCKS; blocks++)
		for (int over = -1; over <= 1; over++)
			check_raw_frame(data, blocks * ZSTD_BLOCKSIZE_MAX + over);
	check_raw_frame(data, sizeof(data));
}

static void threads_follow_forks_and_execs(void **state)
{
	static const struct event events[] = {
		{ .type = SKETCH_EV_THREAD, .args = { 5, 4, 9 }, .data = "shell", .size = 5 },
		{ .type = SKETCH_EV_FORK, .tid = 5, .args = { 261, 261 } },
		{ .type = SKETCH_EV_FORK, .tid = 5, .args = { 6, 6 } },
		{ .type = SKETCH_EV_EXEC, .tid = 6, .args = { 6 },
		  .data = "/bin/a-name-of-many-letters", .size = 27 },
	};
	struct trace_threads threads = {};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		trace_threads_see(&threads, &events[i]);
	assert_int_equal(trace_thread(&threads, 5)->tgid, 4);
	assert_string_equal(trace_thread(&threads, 261)->comm, "shell");
	assert_int_equal(trace_thread(&threads, 261)->life, 1);
	assert_int_equal(trace_thread(&threads, 6)->tier, 9);
	assert_string_equal(trace_thread(&threads, 6)->comm, "a-name-of-many-");
	assert_string_equal(trace_thread(&threads, 7)->comm, "");
	trace_threads_free(&threads);
}

static void classes_are_parsed(void **state)
{
	static const char *const wrong[] = { "", "sched,", ",sched", "sche", "scheds", "Sched" };
	__u32 classes;

	assert_int_equal(parse_classes("sched,fs,sched", &classes, &error), 0);
	assert_string_equal(class_list(classes).text, "sched,fs");
	assert_int_equal(parse_classes("all,stack", &classes, &error), 0);
	assert_int_equal(classes, ALL_CLASSES);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(parse_classes(wrong[i], &classes, &error), -1);
	assert_contains(error.text, "'Sched'");
	assert_int_equal(call_class("pread64"), SKETCH_CLASS_FS);
	assert_int_equal(call_class("semop"), SKETCH_CLASS_IPC);
	assert_int_equal(call_class("getppid"), SKETCH_CLASS_SYSCALL);
	assert_int_equal(call_class(""), SKETCH_CLASS_SYSCALL);
	for (unsigned int i = 0; i < SKETCH_EV_TYPES; i++)
		assert_non_null(event_types[i].name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_come_back_as_they_were_put),
		cmocka_unit_test(the_capture_says_what_it_holds),
		cmocka_unit_test(cpus_are_merged_up_to_each_round),
		cmocka_unit_test(a_cut_inside_a_round_shows_as_loss),
		cmocka_unit_test(bad_indexes_are_damage),
		cmocka_unit_test(any_damage_keeps_order_and_bounds),
		cmocka_unit_test(a_return_takes_the_last_call),
		cmocka_unit_test(libzstd_reads_and_checks_raw_frames),
		cmocka_unit_test(threads_follow_forks_and_execs),
		cmocka_unit_test(classes_are_parsed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
