// SPDX-License-Identifier: GPL-2.0
/* Stacks that start and stop while CPUs come and go, and threads whose frames lead anywhere. */
#include <sys/ioctl.h>

#include "lib/stress.h"
#include "uapi/stacks.h"
#include "uapi/trace.h"

/* Each start and stop waits for a CPU to finish coming or going. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"
#define REPLUG "echo 0 >" CPU1_ONLINE "; echo 1 >" CPU1_ONLINE
#define BUSY_ON_CPU1 "taskset -c 1 dd if=/dev/zero of=/dev/null bs=1M count=300"

FIXTURE(stacks) {
};

FIXTURE_SETUP(stacks) {
	if (access(CPU1_ONLINE, W_OK))
		SKIP(return, "there is no second CPU to unplug");
	module_load("");
}

FIXTURE_TEARDOWN(stacks) {
	write_file(CPU1_ONLINE, "1");
}

static char packets[1 << 18];

/* The first read starts them. */
static int start_stacks(void)
{
	int fd = MUST(open(PROC_DIR "/trace", O_RDWR | O_NONBLOCK));

	MUST(dprintf(fd, "%u", 1U << SKETCH_CLASS_STACK));
	MUST(read(fd, packets, sizeof(packets)));
	return fd;
}

/* Stops them, and returns the bytes that were ready. */
static long stop_stacks(int fd)
{
	long got, total = 0;

	MUST(dprintf(fd, "0"));
	while ((got = read(fd, packets, sizeof(packets))) > 0)
		total += got;
	close(fd);
	return total;
}

/* One that fires while the list is printed may be on it twice, so they count by address. */
static int timers_running(void)
{
	char *list = read_file("/proc/timer_list", NULL);
	int count = 0;

	for (const char *end = list; (end = strstr(end, ">, on_sample_timer")); end++) {
		const char *address = memrchr(list, '<', end - list);

		count += !memmem(list, address - list, address, end + 1 - address);
	}
	free(list);
	return count;
}

/* Patching a tracepoint waits for hotplug many times over, so with no rest it would starve. */
static void round_of_replugging(void)
{
	uint64_t began = now_ns();

	write_file(CPU1_ONLINE, "0");
	write_file(CPU1_ONLINE, "1");
	sleep_ns(now_ns() - began);
}

TEST_F(stacks, start_and_stop_while_a_cpu_comes_and_goes)
{
	struct storm *plugger = storm_of_processes("plugger", 1, round_of_replugging);
	struct storm *talkers = storm_of_processes("talker", 1, round_of_messages);

	for (int cycle = 0; cycle < 10; cycle++) {
		int fd = start_stacks();

		sleep_ns(50 * MSEC);
		if (cycle % 3 == 2)
			control("reset");
		if (cycle % 2)
			close(fd);
		else
			EXPECT_LT(500, stop_stacks(fd));
	}
	storm_stop(talkers);
	EXPECT_LT(0, storm_stop(plugger));
	EXPECT_EQ(0, timers_running());
	check_health_and_unload();
}

/* A timer is off the list while it runs. */
static int most_timers_seen(void)
{
	int most = 0;

	for (int i = 0; i < 10; i++) {
		int count = timers_running();

		most = count > most ? count : most;
	}
	return most;
}

TEST_F(stacks, each_online_cpu_has_one_timer)
{
	int fd, cpus = sysconf(_SC_NPROCESSORS_ONLN);

	EXPECT_EQ(0, timers_running());
	write_file(CPU1_ONLINE, "0");
	fd = start_stacks();
	EXPECT_EQ(cpus - 1, most_timers_seen());
	write_file(CPU1_ONLINE, "1");
	EXPECT_EQ(cpus, most_timers_seen());
	write_file(CPU1_ONLINE, "0");
	EXPECT_EQ(cpus - 1, most_timers_seen());
	stop_stacks(fd);
	EXPECT_EQ(0, timers_running());
	write_file(CPU1_ONLINE, "1");
	check_health_and_unload();
}

/* Frames that loop, run on for ever, and point into the kernel and at nothing. */
static void round_of_false_frames(void)
{
	volatile unsigned long words[512];

	for (int i = 0; i < 512; i++) {
		unsigned long choices[] = {
			(unsigned long)&words[(i + 2) % 512], (unsigned long)&words[random() % 512],
			(unsigned long)&words[i] + random() % (16 << 20), -random(), random() << 32,
		};

		words[i] = choices[i < 16 || random() % 4 ? random() % 2 : 2 + random() % 3];
	}
	syscall(SYS_nanosleep, &(struct timespec){ 0, 5 * MSEC }, NULL);
}

TEST_F(stacks, recorder_survives_false_frames_and_replugging)
{
	struct storm *liars = storm_of_threads("liar", 1, round_of_false_frames);

	EXPECT_EQ(0, system("$SKETCH_BIN record --stacks -o /tmp/stacks -- sh -c '"
			    REPLUG "; sleep 3; " BUSY_ON_CPU1 "'"));
	storm_stop(liars);
	EXPECT_EQ(0, system("$SKETCH_BIN flame /tmp/stacks --comm liar --off-cpu | grep nanosleep"));
	EXPECT_EQ(0, system("$SKETCH_BIN flame /tmp/stacks --comm dd --json | grep -F '[dd]'"));
	check_health_and_unload();
}

static int set_hint(int fd, __u32 slot, __u32 base)
{
	struct sketch_set_hint set = { slot, { 1, { base, 16, -8, 0 } } };

	return ioctl(fd, SKETCH_SET_HINT, &set) ? errno : 0;
}

TEST_F(stacks, bad_hints_are_refused)
{
	int fd = MUST(open(PROC_DIR "/symbols", O_RDONLY));

	EXPECT_EQ(0, set_hint(fd, SKETCH_HINTS - 1, SKETCH_BASE_SP));
	EXPECT_EQ(EINVAL, set_hint(fd, SKETCH_HINTS, SKETCH_BASE_SP));
	EXPECT_EQ(EINVAL, set_hint(fd, 0, SKETCH_BASE_OUTERMOST + 1));
	EXPECT_EQ(EFAULT, ioctl(fd, SKETCH_SET_HINT, NULL) ? errno : 0);
	EXPECT_EQ(ENOTTY, ioctl(fd, SKETCH_SET_HINT + 1, NULL) ? errno : 0);
	close(fd);
	check_health_and_unload();
}

TEST_HARNESS_MAIN
