/* SPDX-License-Identifier: GPL-2.0 */
/* Another process's memory. */
#ifndef SKE_COMPAT_MEMORY_H
#define SKE_COMPAT_MEMORY_H

#include <linux/mm.h>

#include "generated-features.h"

/* Returns 1 and a reference to the page, if there is one. Needs the lock of @mm. */
static inline long ske_get_remote_page(struct mm_struct *mm, unsigned long address,
				       unsigned int flags, struct page **page)
{
#ifdef SKE_HAVE_REMOTE_PAGES_VMAS
	return get_user_pages_remote(mm, address & PAGE_MASK, 1, flags, page, NULL, NULL);
#else
	return get_user_pages_remote(mm, address & PAGE_MASK, 1, flags, page, NULL);
#endif
}

#endif
