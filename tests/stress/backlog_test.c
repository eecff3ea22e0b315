// SPDX-License-Identifier: GPL-2.0
/* A reader or a stitcher that falls behind loses records, counts them, and delays nobody. */
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/stress.h"

#define TRIPS 2000

/* Check each loss record against what came before it. Returns the last, or NULL. */
static const struct sketch_loss *audit_losses(const struct records *stream)
{
	const struct sketch_loss *last = NULL;
	const struct sketch_header *header;
	uint64_t received = 0;

	for_each_header(header, stream) {
		received += header->type == SKETCH_REC_SKETCH || header->type == SKETCH_REC_WAIT ||
			    header->type == SKETCH_REC_QUEUE;
		if (header->type != SKETCH_REC_LOSS)
			continue;
		last = (const void *)header;
		if (last->seen != last->kept + last->lost || last->kept != received)
			die("seen=%llu kept=%llu lost=%llu, after %ju records", last->seen,
			    last->kept, last->lost, (uintmax_t)received);
	}
	return last;
}

static void run_hackbench(void)
{
	run_program((const char *[]){ "hackbench", "-p", "-g", "2", "-f", "4", "-l", "100", NULL });
}

/* Field case F7. */
TEST(reader_pauses_during_hackbench)
{
	const struct sketch_loss *loss;
	struct records *stream;

	module_load("stream_kb=256");
	stream = records_open("stream");
	for (int pause = 1; pause <= 2; pause++) {
		uint64_t lost = stats_number("lost_stream");

		run_hackbench();
		/* However well hackbench batched, this overfills the buffer. */
		rally_finish(rally_start(CHANNEL_PIPE, TRIPS / 2, 0, 0));
		records_drain(stream);
		EXPECT_LT(lost, stats_number("lost_stream"));
	}
	check_books();
	records_drain(stream);
	loss = audit_losses(stream);
	ASSERT_NE(NULL, loss);
	EXPECT_EQ(loss->lost, stats_number("lost_stream"));
	EXPECT_LT(0, records_check_sketches(stream));
	records_close(stream);
	check_health_and_unload();
}

/* ping sleeps once a trip at most; being made to wait for the module would add to that. */
static void run_unhindered_trips(void)
{
	struct rally *rally = rally_start(CHANNEL_PIPE, TRIPS, 0, 0);

	rally_finish(rally);
	if (rally->sleeps > TRIPS + TRIPS / 100)
		die("%ld sleeps in %d round trips", rally->sleeps, TRIPS);
}

TEST(reader_stops_inside_a_record)
{
	const struct sketch_loss *loss;
	struct records *stream;

	module_load("stream_kb=256");
	stream = records_open("stream");
	rally_finish(rally_start(CHANNEL_PIPE, 100, 0, 0));
	EXPECT_TRUE(rally_adds_up(100));
	/* Past the names, and no multiple of 8. */
	stream->bytes = malloc(40001);
	while (stream->size < 40001)
		stream->size += MUST(read(stream->fd, stream->bytes + stream->size,
					  40001 - stream->size));
	run_unhindered_trips();
	EXPECT_TRUE(rally_adds_up(100 + TRIPS));
	check_books();
	records_drain(stream);
	loss = audit_losses(stream);
	ASSERT_NE(NULL, loss);
	EXPECT_LT(0, loss->lost);
	EXPECT_LT(0, records_check_sketches(stream));
	records_close(stream);
	check_health_and_unload();
}

#define STALLED_BYTES (256 * 1024)

static void read_once(void *arg)
{
	struct records *stream = arg;

	stream->size = MUST(read(stream->fd, stream->bytes, STALLED_BYTES));
}

/* The reader's memory faults inside read(), and stays away until its records are overwritten. */
TEST(reader_is_overtaken_inside_a_read)
{
	struct uffdio_register region = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	int faults = syscall(SYS_userfaultfd, O_CLOEXEC);
	const struct sketch_loss *loss;
	struct records *stream, stalled;
	struct uffd_msg fault;
	struct task *reader;

	if (faults < 0 && errno == ENOSYS)
		SKIP(return, "this kernel has no userfaultfd");
	module_load("stream_kb=256");
	stream = records_open("stream");
	stalled = *stream;
	stalled.bytes = mmap(NULL, STALLED_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	region.range = (struct uffdio_range){ (uintptr_t)stalled.bytes, STALLED_BYTES };
	MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	MUST(ioctl(faults, UFFDIO_REGISTER, &region));
	reader = task_thread("reader", read_once, &stalled);
	rally_finish(rally_start(CHANNEL_PIPE, 10, 0, 0));
	/* Take every name first, so that the stalled read is of records. */
	stats_number("sketches");
	records_drain(stream);
	rally_finish(rally_start(CHANNEL_PIPE, 10, 0, 0));
	stats_number("sketches");

	task_release(reader);
	MUST(read(faults, &fault, sizeof(fault)));
	run_unhindered_trips();
	stats_number("sketches");
	MUST(ioctl(faults, UFFDIO_UNREGISTER, &region.range));
	task_join(reader);

	stream->bytes = realloc(stream->bytes, stream->size + stalled.size);
	memcpy(stream->bytes + stream->size, stalled.bytes, stalled.size);
	stream->size += stalled.size;
	records_drain(stream);
	loss = audit_losses(stream);
	ASSERT_NE(NULL, loss);
	EXPECT_EQ(loss->lost, stats_number("lost_stream"));
	EXPECT_LT(0, records_check_sketches(stream));
	records_close(stream);
	check_health_and_unload();
}

static void round_of_hogging(void)
{
	spin_ns(10 * MSEC);
}

/* Shut the stitcher in with a real-time spinner on CPU 1, and leave the caller on CPU 0. */
static struct storm *starve_stitcher(void)
{
	struct sched_param lowest = { .sched_priority = 1 };
	struct storm *hog;
	cpu_set_t cpu1;

	pin_to_cpu(0);
	CPU_ZERO(&cpu1);
	CPU_SET(1, &cpu1);
	MUST(sched_setaffinity(find_stitcher(0), sizeof(cpu1), &cpu1));
	hog = storm_of_processes("hog", 1, round_of_hogging);
	MUST(sched_setaffinity(hog->workers[0]->tid, sizeof(cpu1), &cpu1));
	MUST(sched_setscheduler(hog->workers[0]->tid, SCHED_FIFO, &lowest));
	return hog;
}

/* A trip has two writes, so a sketch with more has joined trips across a gap. */
static int most_writes_in_a_trip(const struct records *stream)
{
	const struct sketch_header *header, *member;
	uint32_t write_id = -1, ping = -1;
	int most = 0;

	for_each_header(header, stream) {
		const struct sketch_sketch *sketch = (const void *)header;
		const struct sketch_event *event = (const void *)header;
		const struct sketch_tier *tier = (const void *)header;
		int writes = 0;

		if (header->type == SKETCH_REC_EVENT && !strcmp(event->name, "write"))
			write_id = event->id;
		if (header->type == SKETCH_REC_TIER && !strcmp(tier->name, "ping"))
			ping = tier->id;
		if (header->type != SKETCH_REC_SKETCH || header->flags & SKETCH_BACKGROUND ||
		    sketch->stages[0].tier != ping)
			continue;
		for_each_member(member, sketch) {
			const struct sketch_slice *slice = (const void *)member;

			for (int i = 0; member->type == SKETCH_REC_SLICE && i < slice->nr_events; i++)
				if (SKETCH_EVENT_ID(slice->events[i]) == write_id)
					writes += SKETCH_EVENT_COUNT(slice->events[i]);
		}
		most = writes > most ? writes : most;
	}
	return most;
}

TEST(stitcher_starves)
{
	const struct sketch_loss *loss;
	struct records *stream;
	struct storm *hog;

	if (cpu_count() < 2)
		SKIP(return, "this needs two CPUs");
	module_load("ring_kb=16 stream_kb=8192");
	stream = records_open("stream");
	hog = starve_stitcher();
	run_unhindered_trips();
	storm_stop(hog);
	/* The same ring again, now that it has wrapped and dropped. */
	rally_finish(rally_start(CHANNEL_PIPE, 20, 0, 0));
	check_books();
	EXPECT_LT(0, stats_number("lost_ring"));
	EXPECT_GT(TRIPS, rally_counted());
	EXPECT_NE(NULL, strstr(read_file(PROC_DIR "/summary", NULL), "lost_ring"));
	records_drain(stream);
	loss = audit_losses(stream);
	ASSERT_NE(NULL, loss);
	EXPECT_LT(0, loss->lost_ring);
	EXPECT_LT(0, records_check_sketches(stream));
	EXPECT_EQ(2, most_writes_in_a_trip(stream));
	records_close(stream);
	module_unload();
}

TEST_HARNESS_MAIN
