/* SPDX-License-Identifier: GPL-2.0 */
/* These all need the tracer's lock, and may sleep. */
#ifndef SKE_MAINTENANCE_H
#define SKE_MAINTENANCE_H

#include <linux/types.h>

void ske_totals_checkpoint(void);
void ske_tiers_reclaim(void);
bool ske_tables_must_grow(void);
void ske_tables_grow(void);

#endif
