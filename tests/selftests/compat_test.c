// SPDX-License-Identifier: GPL-2.0
/* One program built for 64 and for 32 bits gives the same sketches and call names. */
#include "lib/harness.h"

#define TRIPS	200
#define PATH	"client>server"

/* Returns false if the kernel cannot run such a program. */
static bool run_service(const char *program)
{
	char count[16];
	int status;

	sprintf(count, "%d", TRIPS);
	module_reset();
	if (!MUST(fork())) {
		execl(program, program, count, NULL);
		_exit(errno == ENOEXEC ? KSFT_SKIP : KSFT_FAIL);
	}
	MUST(wait(&status));
	if (status && status != W_EXITCODE(KSFT_SKIP, 0))
		die("%s ended with status %#x", program, status);
	return !status;
}

static void expect_the_service(struct __test_metadata *_metadata)
{
	static const char * const calls[] = {
		"read", "getuid", "lseek", "fcntl", "mmap", "munmap", "write",
	};

	EXPECT_EQ(TRIPS, sketch_count(PATH));
	for (int i = 0; i < ARRAY_SIZE(calls); i++) {
		EXPECT_EQ(TRIPS, event_count(PATH, "server", calls[i]))
			TH_LOG("for %s", calls[i]);
	}
	EXPECT_TRUE(within(sketch_count("caller>callee"), TRIPS, 1));
	EXPECT_TRUE(within(event_count(NULL, "callee", "futex"), 2 * TRIPS, 1));
	EXPECT_EQ(0, view_count(view_read("vectors"), "event=unknown_syscall"));
}

TEST(native)
{
	ASSERT_TRUE(run_service("workloads/service"));
	expect_the_service(_metadata);
}

TEST(i386)
{
#ifndef __x86_64__
	SKIP(return, "only x86-64 runs i386 programs");
#endif
	if (!run_service("workloads/service32"))
		SKIP(return, "this kernel does not run i386 programs");
	expect_the_service(_metadata);
}

MODULE_TEST_MAIN
