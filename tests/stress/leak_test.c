// SPDX-License-Identifier: GPL-2.0
/* Ask kmemleak about all the tests so far, as lockdown bars the scan that ends a guest's run. */
#include "lib/stress.h"

#define KMEMLEAK "/sys/kernel/debug/kmemleak"

TEST(nothing_is_left_after_unload)
{
	char *report;

	if (access(KMEMLEAK, F_OK))
		SKIP(return, "this kernel has no kmemleak");
	module_load("");
	round_of_messages();
	check_health_and_unload();
	/* It ignores objects younger than five seconds, and reports on the second look. */
	write_file(KMEMLEAK, "scan");
	sleep_ns(5 * SEC);
	write_file(KMEMLEAK, "scan");
	report = read_file(KMEMLEAK, NULL);
	EXPECT_EQ(0, strlen(report));
	for (int line = 0; report && *report && line < 100; line++)
		note("%s", strsep(&report, "\n"));
}

TEST_HARNESS_MAIN
