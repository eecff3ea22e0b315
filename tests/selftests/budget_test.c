// SPDX-License-Identifier: GPL-2.0
/*
 * Tracing in windows: what is said of them, against the workload's own count and the stream.
 * Under emulation attaching takes so long that a window is seldom earned, so these pauses are
 * brought on by a tiny budget, and ended by a hold.
 * tests/system/budget.sh counts instructions, and has real ones.
 */
#include <fcntl.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/futex.h"
#include "lib/harness.h"
#include "lib/trips.h"
#include "uapi/sketch.h"

#define WINDOWS		3
#define MAX_GAPS	1000
#define STREAM_BYTES	(64 << 20)

struct rally {
	int ask[2], answer[2];
	atomic_int trips, over;
};

static void answer(void *data)
{
	struct rally *rally = data;
	char byte;

	while (MUST(read(rally->ask[0], &byte, 1)) && byte)
		MUST(write(rally->answer[1], &byte, 1));
}

static void ask(void *data)
{
	struct rally *rally = data;
	char byte = 1;

	for (; !rally->over; rally->trips++) {
		MUST(write(rally->ask[1], &byte, 1));
		MUST(read(rally->answer[0], &byte, 1));
	}
	MUST(write(rally->ask[1], "", 1));
}

static struct {
	char bytes[STREAM_BYTES];
	size_t size, parsed;
	struct sketch_gap gaps[MAX_GAPS];
	int nr_gaps;
	bool paused;
} stream;

#define record_at(offset)	((struct sketch_header *)(stream.bytes + (offset)))

static void read_stream(int fd)
{
	ssize_t got;

	while ((got = read(fd, stream.bytes + stream.size, STREAM_BYTES - stream.size)) > 0)
		stream.size += got;
	for (; stream.parsed < stream.size; stream.parsed += record_at(stream.parsed)->size) {
		const struct sketch_gap *gap = (void *)record_at(stream.parsed);

		if (gap->header.type != SKETCH_REC_GAP)
			continue;
		stream.paused = !gap->until_ns;
		if (gap->until_ns && stream.nr_gaps < MAX_GAPS)
			stream.gaps[stream.nr_gaps++] = *gap;
	}
}

static bool spans_a_gap(const struct sketch_sketch *sketch)
{
	for (int i = 0; i < stream.nr_gaps; i++) {
		uint64_t middle = (stream.gaps[i].from_ns + stream.gaps[i].until_ns) / 2;

		if (sketch->start_ns < middle && sketch->start_ns + sketch->latency_ns > middle)
			return true;
	}
	return false;
}

static int take_lease(const char *line)
{
	int fd = MUST(open(PROC_DIR "/lease", O_WRONLY));

	MUST(write(fd, line, strlen(line)));
	return fd;
}

static bool control_has(const char *line)
{
	return view_find(view_read("control"), "%s", line);
}

static void await_control(const char *line)
{
	while (!control_has(line))
		sleep_ns(10 * MSEC);
}

TEST(a_leased_budget_ends_with_its_file)
{
	int first, second;

	module_load("");
	control("budget=99");
	first = take_lease("budget=98");
	second = take_lease("budget=97");
	EXPECT_TRUE(control_has("budget=97"));
	close(second);
	EXPECT_TRUE(control_has("budget=98"));
	close(first);
	EXPECT_TRUE(control_has("budget=99"));

	first = take_lease("budget=98");
	control("budget=96");
	EXPECT_EQ(-1, write(first, "budget=95", 9));
	EXPECT_EQ(-1, write(first, "stop", 4));
	close(first);
	EXPECT_TRUE(control_has("budget=96"));
}

TEST(a_hold_that_is_not_renewed_lapses)
{
	int hold;

	module_load("pause_ms=600000");
	control("budget=0.01");
	await_control("state=paused");
	hold = take_lease("hold");
	EXPECT_TRUE(control_has("state=running"));
	await_control("state=paused");
	EXPECT_LE(2 * SEC, stats_number("held_ns"));
	close(hold);
}

/* Of its busy time, which is little but the module's own, 20% would not be enough. */
TEST(a_quiet_machine_is_traced_in_full)
{
	module_load("");
	sleep_ns(SEC);
	control("budget=20");
	sleep_ns(3 * SEC);
	EXPECT_EQ(0, stats_number("lost_budget_ns"));
}

TEST(windows_are_told_and_hold_whole_sketches)
{
	static struct rally rally;
	uint64_t began, took, gaps_ns = 0, samples = 0;
	struct task *asker, *answerer;
	int fd, hold;

	module_load("pause_ms=600000 stream_kb=16384");
	MUST(pipe(rally.ask));
	MUST(pipe(rally.answer));
	asker = task_thread("asker", ask, &rally);
	answerer = task_thread("answerer", answer, &rally);
	fd = MUST(open(PROC_DIR "/stream", O_RDONLY | O_NONBLOCK));
	hold = take_lease("hold");
	control("budget=0.01 reset");
	read_stream(fd);
	stream.nr_gaps = 0;
	began = now_ns();
	task_release(answerer);
	task_release(asker);
	for (;;) {
		sleep_ns(300 * MSEC);
		close(hold);
		for (read_stream(fd); !stream.paused; read_stream(fd))
			sleep_ns(10 * MSEC);
		if (stream.nr_gaps == WINDOWS)
			break;
		sleep_ns(300 * MSEC);
		hold = take_lease("hold");
	}
	control("stop");
	took = now_ns() - began;
	rally.over = true;
	task_join(asker);
	task_join(answerer);
	read_stream(fd);

	for (size_t at = 0; at < stream.size; at += record_at(at)->size) {
		if (record_at(at)->type != SKETCH_REC_SKETCH)
			continue;
		samples += !(record_at(at)->flags & SKETCH_NO_SAMPLE);
		ASSERT_FALSE(spans_a_gap((void *)record_at(at)));
	}
	for (int i = 0; i < stream.nr_gaps; i++)
		gaps_ns += stream.gaps[i].until_ns - stream.gaps[i].from_ns;
	EXPECT_LT(WINDOWS, samples);
	EXPECT_GT((uint64_t)rally.trips, samples);
	EXPECT_LE(stream.nr_gaps * 300 * MSEC, gaps_ns);
	EXPECT_LE(gaps_ns, stats_number("lost_budget_ns"));
	EXPECT_TRUE(within(stats_number("elapsed_ns") + stats_number("lost_budget_ns"), took, 10));
	EXPECT_TRUE(within(stats_number("coverage_ppm"),
			   stats_number("elapsed_ns") * 1000000 / took, 10));
	EXPECT_LT(0, stats_number("cost_ns"));
	EXPECT_LT(0, stats_number("readers_ns"));
	EXPECT_LT(0, stats_number("busy_ns"));
	close(fd);
}

/* The server has the work for most of the time, so that is when tracing mostly resumes. */
struct dialogue {
	int fds[2][2];		/* by direction: where to read, where to write */
	sem_t turns[2];		/* if there are no descriptors */
	uint64_t think_ns;	/* the server takes four times as long */
	atomic_int is_open, trips;
};

static void speak(struct dialogue *dialogue, int direction)
{
	if (dialogue->fds[direction][1])
		MUST(write(dialogue->fds[direction][1], "x", 1));
	else
		sem_post(&dialogue->turns[direction]);
}

static void hear(struct dialogue *dialogue, int direction)
{
	char byte;

	if (dialogue->fds[direction][0])
		MUST(read(dialogue->fds[direction][0], &byte, 1));
	else
		sem_wait(&dialogue->turns[direction]);
}

/* A post that finds no waiter makes no call, so each side must be asleep before the other runs. */
static void take_turns(const struct dialogue *dialogue)
{
	if (dialogue->fds[0][0])
		return;
	pin_to_cpu(1);
	run_unpreempted();
}

static void serve_slowly(void *data)
{
	struct dialogue *dialogue = data;

	take_turns(dialogue);
	dialogue->is_open = 1;
	for (;;) {
		hear(dialogue, 0);
		sleep_ns(4 * dialogue->think_ns);
		speak(dialogue, 1);
	}
}

static void ask_and_think(void *data)
{
	struct dialogue *dialogue = data;

	take_turns(dialogue);
	await_count(&dialogue->is_open, 1);
	for (;; dialogue->trips++) {
		sleep_ns(dialogue->think_ns);
		speak(dialogue, 0);
		hear(dialogue, 1);
	}
}

static void check_roles(struct __test_metadata *_metadata, uint64_t think_ns, int windows, int trips)
{
	static const char *const names[][2] = {
		{ "pipeclient", "pipeserver" },
		{ "pairclient", "pairserver" },
		{ "semclient", "semserver" },
	};
	static struct dialogue dialogues[ARRAY_SIZE(names)];
	char path[64];
	int pair[2];

	module_load("");
	MUST(pipe(dialogues[0].fds[0]));
	MUST(pipe(dialogues[0].fds[1]));
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	for (int i = 0; i < 2; i++) {
		dialogues[1].fds[i][0] = pair[!i];
		dialogues[1].fds[i][1] = pair[i];
		sem_init(&dialogues[2].turns[i], 0, 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		dialogues[i].think_ns = think_ns;
		task_release(task_thread(names[i][1], serve_slowly, &dialogues[i]));
		task_release(task_thread(names[i][0], ask_and_think, &dialogues[i]));
	}
	for (int window = 0; window < windows; window++) {
		control("start");
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			for (int until = dialogues[i].trips + trips; dialogues[i].trips < until;)
				sleep_ns(7 * MSEC);
		control("stop");
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		snprintf(path, sizeof(path), "%s>%s", names[i][1], names[i][0]);
		EXPECT_GE(windows / 4, sketch_count(path))
			TH_LOG("%s", path);
		snprintf(path, sizeof(path), "%s>%s", names[i][0], names[i][1]);
		EXPECT_LE(windows * (trips - 3), sketch_count(path))
			TH_LOG("%s", path);
	}
}

TEST(roles_outlast_a_stop)
{
	check_roles(_metadata, 5 * MSEC, 8, 6);
}

/* Whole exchanges then fall between the attaching of one probe and the next. */
TEST(roles_of_a_quick_exchange_outlast_a_stop)
{
	check_roles(_metadata, 100 * USEC, 24, 20);
}

/* Tracing mostly finds this client in a call that wakes nobody. */
static void ask_between_vain_wakes(void *data)
{
	struct dialogue *dialogue = data;
	atomic_int nobody = 0;

	take_turns(dialogue);
	await_count(&dialogue->is_open, 1);
	for (;; dialogue->trips++) {
		for (uint64_t end = now_ns() + 4 * dialogue->think_ns; now_ns() < end;)
			for (int i = 0; i < 8; i++)
				futex(&nobody, FUTEX_WAKE_PRIVATE, 1);
		speak(dialogue, 0);
		hear(dialogue, 1);
	}
}

TEST(a_wake_up_from_before_tracing_hands_nothing_off)
{
	static struct dialogue dialogue = { .think_ns = 50 * USEC };

	module_load("");
	keep_stitchers_off(1);
	sem_init(&dialogue.turns[0], 0, 0);
	sem_init(&dialogue.turns[1], 0, 0);
	task_release(task_thread("semserver", serve_slowly, &dialogue));
	task_release(task_thread("semclient", ask_between_vain_wakes, &dialogue));
	for (int window = 0; window < 24; window++) {
		control("start");
		await_count(&dialogue.trips, dialogue.trips + 10);
		control("stop");
	}
	EXPECT_EQ(0, sketch_count("semserver>semclient"));
	EXPECT_LT(24, sketch_count("semclient>semserver"));
}

TEST(every_view_states_its_coverage)
{
	static const char *const names[] = {
		"sketches", "tiers", "vectors", "edges", "queues", "threads", "cpus",
	};
	struct trips trips = { .count = 100 };

	module_load("");
	trips_run(&trips);
	EXPECT_EQ(NULL, strstr(read_file(PROC_DIR "/summary", NULL), "of that time was traced"));
	control("budget=0.01");
	while (!strstr(read_file(CONTROL, NULL), "state=paused"))
		sleep_ns(10 * MSEC);
	sleep_ns(100 * MSEC);
	control("stop");
	EXPECT_GT(1000000, stats_number("coverage_ppm"));
	EXPECT_NE(NULL, strstr(read_file(PROC_DIR "/summary", NULL), "of that time was traced"));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct view *view = view_read(names[i]);

		EXPECT_LT(0, view->nr_records);
		EXPECT_EQ(view->nr_records,
			  view_count(view, "coverage_ppm=%lu", stats_number("coverage_ppm")));
	}
}

static void exchange(const char *client, const char *server)
{
	struct trips trips = { .count = 20, .names = { client, server } };

	trips_run(&trips);
}

static bool is_named_in_stream(const char *name)
{
	for (size_t at = 0; at < stream.size; at += record_at(at)->size)
		if (record_at(at)->type == SKETCH_REC_TIER &&
		    !strcmp(((struct sketch_tier *)record_at(at))->name, name))
			return true;
	return false;
}

static void await_room(int fd)
{
	sleep_ns(250 * MSEC);
	read_stream(fd);
}

static void do_nothing(void *unused)
{
}

/* Names go on coming between the table's being crowded and the sweep that makes room. */
TEST(a_crowded_table_takes_more_tiers)
{
	module_load("tiers=8192");
	for (int i = 0; i < 6400; i++)
		name_thread("n%dx", i);
	control("stop");
	EXPECT_EQ(0, stats_number("folded_tiers"));
	EXPECT_EQ(1, view_count(view_read("threads"), "tier=n6399x"));
}

TEST(dead_tiers_make_room)
{
	struct task *lasting;
	struct view *view;
	int fd;

	module_load("tiers=256");
	fd = MUST(open(PROC_DIR "/stream", O_RDONLY | O_NONBLOCK));
	lasting = task_thread("lasting", do_nothing, NULL);
	exchange("early", "bird");
	for (int i = 0; i < 600; i++) {
		name_thread("n%dx", i);
		if (i % 30 == 0)
			await_room(fd);
	}
	await_room(fd);
	exchange("late", "comer");
	control("stop");
	EXPECT_EQ(0, stats_number("folded_tiers"));
	EXPECT_EQ(0, stats_number("lost_budget_ns"));
	EXPECT_LT(0, sketch_count("late>comer"));
	EXPECT_EQ(0, sketch_count("early>bird"));
	view = view_read("sketches");
	EXPECT_EQ(stats_number("sketches"), view_sum(view, "count", "%s", ""));
	EXPECT_LE(19, view_sum(view, "count", "path=[other]"));
	view = view_read("threads");
	EXPECT_EQ(1, view_count(view, "comm=lasting tier=lasting"));
	read_stream(fd);
	EXPECT_TRUE(is_named_in_stream("early") && is_named_in_stream("comer"));
	task_release(lasting);
	task_join(lasting);
	close(fd);
}

MODULE_TEST_MAIN
