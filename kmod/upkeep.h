/* SPDX-License-Identifier: GPL-2.0 */
/* These all need the tracer's lock, and may sleep. */
#ifndef SK_UPKEEP_H
#define SK_UPKEEP_H

#include <linux/types.h>

void sk_upkeep_mark(void);
void sk_upkeep_tiers(void);
bool sk_upkeep_must_grow(void);
void sk_upkeep_grow(void);

#endif
