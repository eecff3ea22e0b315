/* SPDX-License-Identifier: GPL-2.0 */
/* How idle the machine is, by the kernel's own account. */
#ifndef SELFTEST_IDLE_H
#define SELFTEST_IDLE_H

#include <stdint.h>

/* Since boot, over all CPUs. */
uint64_t idle_ns(void);

/* The test runner's own programs may still be starting. */
void await_quiet(void);

#endif
