// SPDX-License-Identifier: GPL-2.0
/* The module's files are root's alone, and tell not even root where the kernel keeps things. */
#include "lib/privacy.h"
#include "lib/stress.h"

TEST(only_root_has_access)
{
	module_reset();
	check_root_only();
}

TEST(no_kernel_address_is_shown)
{
	module_reset();
	check_no_kernel_address();
}

MODULE_TEST_MAIN
