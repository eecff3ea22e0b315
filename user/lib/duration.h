/* SPDX-License-Identifier: GPL-2.0 */
/* A length of time as users type it. */
#ifndef SKETCH_BASE_DURATION_H
#define SKETCH_BASE_DURATION_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

/*
 * Read the first @length bytes of @text: a decimal number, and ns, us, ms, s, m, h or, for seconds,
 * nothing. The result is rounded to a nanosecond, and may be 0. False if that is no time.
 */
bool read_duration(const char *text, size_t length, __u64 *ns);

#endif
