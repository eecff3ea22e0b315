/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which stale pointers are safe to read through. Plain C, so that it can be tested in
 * user space.
 */
#ifndef SKE_COMPAT_POINTERS_H
#define SKE_COMPAT_POINTERS_H

/* More than any offset that is added to such a pointer. */
#define SKE_NOFAULT_REACH	(16UL << 20)

/*
 * A fault is only fixed up at a kernel address. So refuse addresses below
 * @kernel_start, and also the very top: the fields of -1, an error code or a poison
 * value wrap round into user space.
 */
static inline bool ske_is_safe_to_read(unsigned long address, unsigned long kernel_start)
{
	return __builtin_expect(address >= kernel_start, 1) &&
	       __builtin_expect(address < -SKE_NOFAULT_REACH, 1);
}

#endif
