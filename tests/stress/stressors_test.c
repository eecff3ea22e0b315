// SPDX-License-Identifier: GPL-2.0
/* Other people's torture: stress-ng and hackbench. Each must leave its mark in the vectors. */
#include "lib/stress.h"

#define STRESS_NG(stressor, ...) { "stress-ng", "--timeout", "2", stressor, "2", ##__VA_ARGS__ }
/* Left alone, it picks a call at random, and a debug kernel has time for only a few. */
#define EXECS(call) STRESS_NG("--exec", "--exec-max", "4", "--exec-method", call)
#define HACKBENCH(...) { "hackbench", "-g", "2", "-f", "10", "-l", "20", __VA_ARGS__ }

FIXTURE(stressor) {
};

FIXTURE_VARIANT(stressor) {
	const char *event;
	const char *argv[12];
};

FIXTURE_VARIANT_ADD(stressor, futex) { "futex", STRESS_NG("--futex") };
FIXTURE_VARIANT_ADD(stressor, pipe) { "write", STRESS_NG("--pipe") };
FIXTURE_VARIANT_ADD(stressor, fork) { "wait4", STRESS_NG("--fork") };
FIXTURE_VARIANT_ADD(stressor, exec) { "execve", EXECS("execve") };
FIXTURE_VARIANT_ADD(stressor, exec_at) { "execveat", EXECS("execveat") };
FIXTURE_VARIANT_ADD(stressor, clone) { "clone", STRESS_NG("--clone", "--clone-max", "4") };
FIXTURE_VARIANT_ADD(stressor, epoll) { "epoll_ctl", STRESS_NG("--epoll") };
FIXTURE_VARIANT_ADD(stressor, signal) { "signal", STRESS_NG("--signal") };
FIXTURE_VARIANT_ADD(stressor, sock) { "connect", STRESS_NG("--sock") };
FIXTURE_VARIANT_ADD(stressor, bad_numbers) { "unknown_syscall", STRESS_NG("--enosys") };
FIXTURE_VARIANT_ADD(stressor, bad_addresses) { "wait4", STRESS_NG("--sysbadaddr") };
FIXTURE_VARIANT_ADD(stressor, hackbench_pipes) { "write", HACKBENCH("--pipe") };
FIXTURE_VARIANT_ADD(stressor, hackbench_sockets) { "write", HACKBENCH("--threads") };

FIXTURE_SETUP(stressor) {
	module_load("");
}

FIXTURE_TEARDOWN(stressor) {
	module_unload();
}

TEST_F(stressor, does_no_harm)
{
	run_program(variant->argv);
	/* Starting the program accounts for up to two. */
	EXPECT_LT(2, event_total(variant->event));
	check_health_and_unload();
}

TEST_HARNESS_MAIN
