// SPDX-License-Identifier: GPL-2.0
/* An unload never waits for a reader, and never pulls a file from under one. */
#include <poll.h>
#include <sys/mman.h>

#include "lib/stress.h"

static bool unload_is_busy(void)
{
	return syscall(SYS_delete_module, "sketch", O_NONBLOCK) && errno == EWOULDBLOCK;
}

static void read_for_ever(void *arg)
{
	int fd = MUST(open(PROC_DIR "/stream", O_RDONLY));
	atomic_int *opened = arg;
	char bytes[4096];

	*opened = 1;
	while (MUST(read(fd, bytes, sizeof(bytes))))
		;
}

static void poll_for_ever(void *arg)
{
	struct records *stream = records_open("stream");
	struct pollfd wanted = { .fd = stream->fd, .events = POLLIN };
	atomic_int *opened = arg;

	*opened = 1;
	while (MUST(poll(&wanted, 1, -1)))
		records_drain(stream);
}

static void check_blocked_reader(void (*work)(void *arg))
{
	atomic_int *opened = shared_alloc(sizeof(*opened));
	struct task *reader;

	module_load("");
	/* With nothing more to come, the reader blocks for good. */
	control("stop");
	reader = task_fork("reader", work, opened);
	task_release(reader);
	await_count(opened, 1);
	await_asleep(reader->tid);
	if (!unload_is_busy())
		die("the unload did not end in \"busy\"");
	task_kill(reader);
	check_health_and_unload();
}

TEST(blocked_reader_makes_unload_busy)
{
	check_blocked_reader(read_for_ever);
}

TEST(polling_reader_makes_unload_busy)
{
	check_blocked_reader(poll_for_ever);
}

TEST(any_open_file_makes_unload_busy)
{
	module_load("");
	for (const char *const *path = module_files; *path; path++) {
		int fd = MUST(open(*path, O_RDONLY));
		char byte;

		ASSERT_TRUE(unload_is_busy())
			TH_LOG("with %s open", *path);
		EXPECT_LE(0, read(fd, &byte, 1));
		close(fd);
	}
	module_unload();
	check_gone();
}

/* A mapping would outlive its descriptor, and so the module. */
TEST(no_file_can_be_mapped)
{
	module_load("");
	for (const char *const *path = module_files; *path; path++) {
		int fd = MUST(open(*path, O_RDONLY));

		EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0));
		EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0));
		close(fd);
	}
	module_unload();
}

TEST_HARNESS_MAIN
