// SPDX-License-Identifier: GPL-2.0
/* A module that was loaded before the strictest lockdown goes on working in full. */
#include "lib/privacy.h"
#include "lib/stress.h"

#define LOCKDOWN "/sys/kernel/security/lockdown"

TEST(control_works)
{
	control("stop");
	EXPECT_NE(NULL, view_find(view_read("control"), "state=stopped"));
	control("start reset");
	EXPECT_TRUE(rally_adds_up(rally_finish(rally_start(CHANNEL_TCP, 200, 0, 1))));
	check_books();
}

TEST(every_file_is_readable_and_shows_no_address)
{
	module_reset();
	check_no_kernel_address();
}

TEST(only_root_has_access)
{
	check_root_only();
}

int main(int argc, char **argv)
{
	if (access(LOCKDOWN, F_OK))
		ksft_exit_skip("this kernel has no lockdown\n");
	module_hold();
	write_file(LOCKDOWN, "confidentiality");
	if (!strstr(read_file(LOCKDOWN, NULL), "[confidentiality]"))
		die("the kernel did not lock down");
	return test_harness_run(argc, argv);
}
