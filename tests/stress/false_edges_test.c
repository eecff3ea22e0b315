// SPDX-License-Identifier: GPL-2.0
/* Wake-ups made on a task's stack but not on its behalf: interrupts, packets, kernel locks. */
#include <linux/perf_event.h>

#include "lib/futex_ops.h"
#include "lib/stress.h"

#define RPS_CPUS "/sys/class/net/lo/queues/rx-0/rps_cpus"

static void round_of_spinning(void)
{
	spin_ns(MSEC);
}

static void round_of_naps(void)
{
	sleep_ns(300 * USEC);
}

static int disk;

static void round_of_disk_reads(void)
{
	static _Alignas(4096) char block[4096];

	MUST(pread(disk, block, sizeof(block), 0));
}

/* Another profiler's timer, which interrupts the probes wherever they allow it. */
static void sample_cpu(int cpu)
{
	struct perf_event_attr clock = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(clock),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 2 * MSEC,
	};

	MUST(syscall(SYS_perf_event_open, &clock, -1, cpu, -1, 0));
}

static void round_of_marks(void)
{
	syscall(SYS_getppid);
}

/* Timers and the disk interrupt system calls, and the softirqs that carry the TCP trips. */
TEST(nested_interrupts_tear_no_record)
{
	struct storm *nappers, *reader, *markers;
	struct records *stream;
	int trips, marks;

	module_load("ring_kb=4096");
	stream = records_open("stream");
	disk = MUST(open("/dev/vda", O_RDONLY | O_DIRECT));
	for (int cpu = 0; cpu < cpu_count(); cpu++)
		sample_cpu(cpu);
	nappers = storm_of_processes("napper", 2, round_of_naps);
	reader = storm_of_processes("reader", 1, round_of_disk_reads);
	markers = storm_of_processes("marker", 2, round_of_marks);
	trips = rally_finish(rally_start(CHANNEL_TCP, 300, 0, 1));
	marks = storm_stop(markers);
	storm_stop(reader);
	storm_stop(nappers);

	EXPECT_TRUE(rally_adds_up(trips));
	EXPECT_EQ(marks, event_total("getppid"));
	EXPECT_LT(0, edge_total("kind=timer wakee=napper"));
	EXPECT_LT(0, edge_total("kind=block wakee=reader"));
	EXPECT_TRUE(no_edge("waker=marker wakee=napper"));
	EXPECT_TRUE(no_edge("waker=marker wakee=reader"));
	EXPECT_TRUE(no_edge("waker=marker wakee=pong"));
	control("stop");
	records_drain(stream);
	EXPECT_LT(0, records_check_sketches(stream));
	records_close(stream);
	check_health_and_unload();
}

static struct channel full_pipe;

/* Neither call can sleep or wake anyone, except over the kernel lock that it takes. */
static void round_of_contention(void)
{
	static int word;

	futex_wait(&word, 1, 0);
	futex_wake(&word, 1);
	if (write(full_pipe.out, "x", 1) >= 0)
		die("the pipe is not full");
}

TEST(kernel_locks_are_not_futexes_or_pipes)
{
	struct storm *rivals;

	module_load("");
	full_pipe = channel_open(CHANNEL_PIPE);
	MUST(fcntl(full_pipe.out, F_SETFL, O_NONBLOCK));
	while (write(full_pipe.out, "12345678", 8) > 0)
		;
	rivals = storm_of_threads("rival", 6, round_of_contention);
	sleep_ns(STORM_NS);
	storm_stop(rivals);
	note("%ju wake-ups over kernel locks", (uintmax_t)edge_total("waker=rival wakee=rival"));
	EXPECT_LT(0, event_total("futex"));
	EXPECT_TRUE(no_edge("kind=futex waker=rival wakee=rival"));
	EXPECT_TRUE(no_edge("kind=pipe waker=rival wakee=rival"));
	check_health_and_unload();
}

FIXTURE(rps) {
};

FIXTURE_VARIANT(rps) {
	enum channel_kind kind;
};

FIXTURE_VARIANT_ADD(rps, tcp) { CHANNEL_TCP };
FIXTURE_VARIANT_ADD(rps, udp) { CHANNEL_UDP };

FIXTURE_SETUP(rps) {
	if (cpu_count() < 2)
		SKIP(return, "this needs two CPUs");
	module_load("");
	write_file(RPS_CPUS, "2");
}

FIXTURE_TEARDOWN(rps) {
	write_file(RPS_CPUS, "0");
}

/* The packets that CPU 1 has received. PREEMPT_RT steers them with no interrupt to count. */
static unsigned int steered_to_cpu1(void)
{
	char *table = read_file("/proc/net/softnet_stat", NULL);
	unsigned int count;

	if (sscanf(table, "%*[^\n] %x", &count) != 1)
		die("cannot parse softnet_stat");
	free(table);
	return count;
}

TEST_F(rps, bystander_wakes_nobody)
{
	unsigned int before = steered_to_cpu1();
	struct storm *bystander;
	int trips;

	pin_to_cpu(1);
	bystander = storm_of_processes("bystander", 1, round_of_spinning);
	pin_to_cpu(0);
	/* Past its start, where it may take a page fault or leave its parent's sketch. */
	await_count(&bystander->rounds, 200);
	module_reset();
	trips = rally_finish(rally_start(variant->kind, 300, 0, 0));
	EXPECT_LT(before + trips / 2, steered_to_cpu1());
	EXPECT_TRUE(rally_adds_up(trips));
	EXPECT_LT(0, edge_total("waker=ping wakee=pong"));
	EXPECT_TRUE(no_edge("waker=bystander"));
	EXPECT_TRUE(no_edge("waker=ksoftirqd wakee=pong"));
	EXPECT_EQ(NULL, strstr(view_read("sketches")->text, "bystander>"));
	storm_stop(bystander);
	check_health_and_unload();
}

TEST_HARNESS_MAIN
