// SPDX-License-Identifier: GPL-2.0
/* System call numbers outside the tables, other ABIs, and calls that seccomp cuts short. */
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>

#include "lib/stress.h"

#define ROUNDS 200

static const int bad_numbers[] = { -1, -2, -4096, INT_MIN, 1023, 1024, 65535, 65536, INT_MAX };

static void run_caller(void (*work)(void *arg), void *arg)
{
	struct task *caller = task_fork("caller", work, arg);

	task_release(caller);
	task_join(caller);
}

static void call_bad_numbers(void *unused)
{
	for (int i = 0; i < ROUNDS; i++)
		for (size_t n = 0; n < ARRAY_SIZE(bad_numbers); n++)
			if (syscall(bad_numbers[n], 0, 0, 0) != -1 || errno != ENOSYS)
				die("call %d exists", bad_numbers[n]);
}

TEST(negative_and_huge_numbers)
{
	module_load("");
	run_caller(call_bad_numbers, NULL);
	EXPECT_EQ(ROUNDS * ARRAY_SIZE(bad_numbers), event_total("unknown_syscall"));
	check_health_and_unload();
}

#ifdef __x86_64__
#define I386_GETPPID	64
#define X32_BIT		0x40000000

static void call_i386(long number)
{
	asm volatile("int $0x80" : "+a"(number) : : "memory", "r8", "r9", "r10", "r11");
}

/* Number 64 is semget in the 64-bit table, which the same thread uses in between. */
static void mix_abis(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		call_i386(I386_GETPPID);
		syscall(SYS_getppid);
		for (size_t n = 0; n < ARRAY_SIZE(bad_numbers); n++)
			call_i386(bad_numbers[n]);
	}
}

TEST(i386_calls_from_a_64_bit_thread)
{
	module_load("");
	run_caller(mix_abis, NULL);
	EXPECT_EQ(2 * ROUNDS, event_total("getppid"));
	EXPECT_EQ(0, event_total("semget"));
	EXPECT_EQ(ROUNDS * ARRAY_SIZE(bad_numbers), event_total("unknown_syscall"));
	check_health_and_unload();
}

static void call_x32(void *unused)
{
	for (int i = 0; i < ROUNDS; i++) {
		syscall(X32_BIT | SYS_getppid);
		syscall(X32_BIT | 1023);
	}
}

/* Whether or not the kernel serves x32, each call is counted once. */
TEST(x32_calls)
{
	module_load("");
	run_caller(call_x32, NULL);
	EXPECT_EQ(2 * ROUNDS, event_total("getppid") + event_total("unknown_syscall"));
	check_health_and_unload();
}
#endif

static void on_trap(int signal)
{
}

/* A denied call has an exit but no entry, and this write even seems to succeed. */
static void call_under_filter(void *arg)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_writev, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(rules), rules };
	struct channel *channel = arg;

	signal(SIGSYS, on_trap);
	MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	for (int i = 0; i < ROUNDS; i++) {
		syscall(SYS_write, channel->out, "x", 1);
		syscall(SYS_futex, NULL, 0, 0, NULL);
		syscall(SYS_writev, channel->out, NULL, 1);
		syscall(SYS_getppid);
	}
}

TEST(denied_calls_send_nothing)
{
	struct rally *rally;

	module_load("");
	rally = rally_start(CHANNEL_PIPE, INT_MAX, ANY_CPU, ANY_CPU);
	await_count(&rally->done, 100);
	run_caller(call_under_filter, &rally->there);
	rally->wanted = 0;
	EXPECT_TRUE(rally_adds_up(rally_finish(rally)));
	EXPECT_EQ(ROUNDS, event_total("getppid"));
	EXPECT_TRUE(no_edge("kind=pipe waker=caller"));
	EXPECT_EQ(NULL, strstr(view_read("sketches")->text, "caller>pong"));
	check_health_and_unload();
}

TEST_HARNESS_MAIN
