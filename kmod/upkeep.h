/* SPDX-License-Identifier: GPL-2.0 */
/* These all need the tracer's lock, and may sleep. */
#ifndef SKE_UPKEEP_H
#define SKE_UPKEEP_H

#include <linux/types.h>

void ske_upkeep_mark(void);
void ske_upkeep_tiers(void);
bool ske_upkeep_must_grow(void);
void ske_upkeep_grow(void);

#endif
