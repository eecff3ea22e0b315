/* SPDX-License-Identifier: GPL-2.0 */
/* Which stale values may be read through. Plain C, so that it can be tested in user space. */
#ifndef SKE_COMPAT_POINTERS_H
#define SKE_COMPAT_POINTERS_H

/* More than any offset that is added to such a pointer. */
#define SKE_NOFAULT_REACH	(16UL << 20)

/*
 * A fault has a fix-up only at a kernel address. So what lies below @kernel_start is refused,
 * and so is the very top: -1, an error code or a poison, whose fields wrap round into user space.
 */
static inline bool ske_is_safe_to_read(unsigned long address, unsigned long kernel_start)
{
	return address >= kernel_start && address < -SKE_NOFAULT_REACH;
}

#endif
