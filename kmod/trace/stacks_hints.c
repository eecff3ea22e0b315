// SPDX-License-Identifier: GPL-2.0
/* The recorder's hints on how to unwind user frames. uapi/stacks.h describes the table. */
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "stacks.h"

/* It lives as long as the table of stacks_names.c. A hint may be torn, which does no harm. */
struct sketch_hint *ske_hints __read_mostly;

long ske_hints_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct sketch_set_hint set;

	if (command != SKETCH_SET_HINT)
		return -ENOTTY;
	if (copy_from_user(&set, (const void __user *)argument, sizeof(set)))
		return -EFAULT;
	if (set.slot >= SKETCH_HINTS || set.hint.rule.base > SKETCH_BASE_OUTERMOST)
		return -EINVAL;
	ske_hints[array_index_nospec(set.slot, SKETCH_HINTS)] = set.hint;
	return 0;
}
