// SPDX-License-Identifier: GPL-2.0
/* The trace file is opened, stalled, killed and closed under load, and every event is accounted. */
#include <sys/mman.h>

#include "lib/stress.h"
#include "uapi/trace.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

#define TRACE		PROC_DIR "/trace"
#define MARK		PROC_DIR "/mark"
#define CPU1_ONLINE	"/sys/devices/system/cpu/cpu1/online"
#define ALL		((1 << SKETCH_CLASS_STACK) - 1)
#define MARKS		(1 << SKETCH_CLASS_MARK)

struct tally {
	uint64_t kept, lost, until_ns;
};

static char packets[4 * SKETCH_PACKET_MAX];

static size_t read_some(int fd, struct tally *tally)
{
	size_t size = MUST(read(fd, packets, sizeof(packets)));
	struct sketch_packet packet;

	for (size_t at = 0; at < size; at += packet.size) {
		memcpy(&packet, packets + at, sizeof(packet));
		if (packet.size < sizeof(packet) || packet.size > SKETCH_PACKET_MAX ||
		    packet.size > size - at)
			die("a packet has the size %u", packet.size);
		if (packet.kind == SKETCH_PACKET_EVENTS) {
			tally->kept += packet.events;
			tally->lost += packet.lost;
		} else if (packet.kind == SKETCH_PACKET_ROUND) {
			if (packet.until_ns < tally->until_ns || packet.until_ns > now_ns())
				die("a round is out of its time");
			tally->until_ns = packet.until_ns;
		}
	}
	return size;
}

static int begin(int classes, struct tally *tally)
{
	int fd = MUST(open(TRACE, O_RDWR | O_NONBLOCK));

	*tally = (struct tally){};
	MUST(dprintf(fd, "%d", classes));
	read_some(fd, tally);
	return fd;
}

static void finish(int fd, struct tally *tally)
{
	MUST(dprintf(fd, "0"));
	while (read_some(fd, tally))
		;
	close(fd);
}

static void round_of_marks(void)
{
	static const char line[SKETCH_MARK_MAX];
	int fd = MUST(open(MARK, O_WRONLY));

	for (int i = 0; i < 100; i++)
		MUST(write(fd, line, 1 + rand() % sizeof(line)));
	close(fd);
}

TEST(each_event_is_kept_or_counted_as_lost)
{
	struct storm *storm;
	struct tally tally;
	int fd, rounds;

	module_load("trace_kb=128");
	fd = begin(MARKS, &tally);
	storm = storm_of_processes("marker", 2, round_of_marks);
	for (int stall = 0; stall < 4; stall++) {
		await_count(&storm->rounds, storm->rounds + 30);
		for (int i = 0; i < 200; i++)
			read_some(fd, &tally);
	}
	await_count(&storm->rounds, storm->rounds + 30);
	rounds = storm_stop(storm);
	finish(fd, &tally);
	EXPECT_LT(0, tally.lost);
	EXPECT_EQ(100 * rounds, tally.kept + tally.lost);
	check_health_and_unload();
}

static void read_for_ever(void *begun)
{
	struct tally tally;
	int fd = begin(ALL, &tally);

	MUST(fcntl(fd, F_SETFL, 0));
	*(atomic_int *)begun = 1;
	for (;;)
		read_some(fd, &tally);
}

static void round_of_control(void)
{
	control("stop");
	control("mode=sched reset start");
	control("mode=full");
	sleep_ns(100 * MSEC);
}

TEST(readers_come_and_go_under_load)
{
	atomic_int *begun = shared_alloc(sizeof(*begun));
	struct storm *marker, *controller;
	struct task *reader;
	struct tally tally;

	module_load("trace_kb=128");
	background_start();
	marker = storm_of_processes("marker", 1, round_of_marks);
	controller = storm_of_processes("controller", 1, round_of_control);
	for (int cycle = 0; cycle < 2; cycle++) {
		int fd = begin(ALL, &tally);

		sleep_ns(200 * MSEC);
		finish(fd, &tally);
		EXPECT_LT(0, tally.kept);
		close(begin(1 + rand() % ALL, &tally));
	}
	reader = task_fork("reader", read_for_ever, begun);
	task_release(reader);
	await_count(begun, 1);
	EXPECT_NE(0, syscall(SYS_delete_module, "sketch", O_NONBLOCK));
	task_kill(reader);
	storm_stop(controller);
	storm_stop(marker);
	background_stop();
	check_health_and_unload();
}

/* The reader decodes every event, and warns of any damage. */
TEST(cpus_come_and_go)
{
	if (access(CPU1_ONLINE, W_OK))
		SKIP(return, "there is no second CPU to unplug");
	module_load("trace_kb=128");
	write_file(CPU1_ONLINE, "0");
	background_start();
	MUST(chdir("/tmp"));
	setenv("PLUG", "for on in 1 0 1 0 1; do echo $on >" CPU1_ONLINE "; sleep 0.1; done", 1);
	EXPECT_EQ(0, system("$SKETCH_BIN record --events -o plug.sketch -- sh -c \"$PLUG\""));
	EXPECT_EQ(0, system("$SKETCH_BIN events plug.sketch --cpu 1 --class sched >plug.txt 2>&1"));
	EXPECT_EQ(0, system("grep -q ' switch ' plug.txt && ! grep 'damaged\\|cut short' plug.txt"));
	write_file(CPU1_ONLINE, "1");
	background_stop();
	check_health_and_unload();
}

TEST(misuse_is_refused)
{
	static const char *const wrong[] = { "0", "-1", "sched", "0x80000000", "99999999999" };
	struct tally tally = {};
	int fd;

	module_load("");
	fd = MUST(open(TRACE, O_RDWR | O_NONBLOCK));
	EXPECT_EQ(-EBUSY, try_write_file(TRACE, "1"));
	EXPECT_EQ(-1, read(fd, packets, sizeof(packets)));
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(-1, write(fd, wrong[i], strlen(wrong[i])));
	MUST(dprintf(fd, "%d", MARKS));
	EXPECT_EQ(-1, write(fd, "1", 1));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0));
	EXPECT_EQ(-1, read(fd, packets, SKETCH_PACKET_MAX - 1));
	read_some(fd, &tally);
	round_of_marks();
	EXPECT_EQ(-1, read(fd, mmap(NULL, sizeof(packets), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
				    -1, 0), sizeof(packets)));
	finish(fd, &tally);
	EXPECT_EQ(100, tally.kept);
	module_unload();
}

static void try_as_nobody(void *unused)
{
	become_nobody();
	if (try_write_file(TRACE, "1") != -EACCES || try_write_file(MARK, "x") != -EACCES ||
	    open(TRACE, O_RDONLY) >= 0 || open(PROC_DIR "/symbols", O_RDONLY) >= 0)
		die("a stranger has access");
}

TEST(marks_are_bounded_and_bar_no_unload)
{
	struct task *stranger;
	int fd;

	module_load("");
	stranger = task_fork("stranger", try_as_nobody, NULL);
	task_release(stranger);
	task_join(stranger);
	fd = MUST(open(MARK, O_WRONLY));
	EXPECT_EQ(SKETCH_MARK_MAX, write(fd, packets, SKETCH_MARK_MAX));
	EXPECT_EQ(-1, write(fd, packets, SKETCH_MARK_MAX + 1));
	module_unload();
	EXPECT_EQ(-1, write(fd, packets, 1));
	check_gone();
}

TEST_HARNESS_MAIN
