/* SPDX-License-Identifier: GPL-2.0 */
/* What a test program includes: the kernel's harness and the common helpers. */
#ifndef SELFTEST_HARNESS_H
#define SELFTEST_HARNESS_H

#include <kselftest_harness.h>

#include "module.h"
#include "task.h"
#include "util.h"
#include "view.h"

/* An emulated kernel with KASAN needs far longer than the harness allows. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 120

/* In place of TEST_HARNESS_MAIN: one load serves every case of the program. */
#define MODULE_TEST_MAIN						\
	static void __attribute__((constructor)) hold_module(void)	\
	{								\
		module_hold();						\
	}								\
	TEST_HARNESS_MAIN

#endif
