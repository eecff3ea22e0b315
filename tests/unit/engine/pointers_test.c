// SPDX-License-Identifier: GPL-2.0
/* No stale value leads a probe to read outside the kernel's half of the address space. */
#include "machine.h"

#include "compat/pointers.h"

#define KERNEL_START	0xffff888000000000UL
#define VSYSCALL_PAGE	0xffffffffff600000UL
#define MODULE_DATA	0xffffffffc0100000UL
#define LARGEST_OFFSET	8192

static void no_field_wraps_round(void **state)
{
	for (unsigned long below = 1; below <= LARGEST_OFFSET; below++)
		assert_false(ske_is_safe_to_read(-below, KERNEL_START));
}

static void only_the_kernels_own_addresses_pass(void **state)
{
	assert_false(ske_is_safe_to_read(0, KERNEL_START));
	assert_false(ske_is_safe_to_read(0x6b6b6b6b6b6b6b6bUL, KERNEL_START));
	assert_false(ske_is_safe_to_read(KERNEL_START - 1, KERNEL_START));
	assert_false(ske_is_safe_to_read(VSYSCALL_PAGE - LARGEST_OFFSET, KERNEL_START));
	assert_true(ske_is_safe_to_read(KERNEL_START, KERNEL_START));
	assert_true(ske_is_safe_to_read(MODULE_DATA, KERNEL_START));
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_field_wraps_round),
		cmocka_unit_test(only_the_kernels_own_addresses_pass),
	};

	return cmocka_run_group_tests_name("stale pointers", tests, NULL, NULL);
}
