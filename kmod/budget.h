/* SPDX-License-Identifier: GPL-2.0 */
/* The overhead budget, in hundredths of a percent. 0 is none. */
#ifndef SKE_BUDGET_H
#define SKE_BUDGET_H

#include <linux/list.h>

#include "engine/shim.h"

/* A hold that is not renewed in this time lapses, as its process may be suspended. */
#define SKE_HOLD_NS	(2 * SKE_SECOND)

/* What one open file has asked of the budget. */
struct ske_lease {
	struct list_head list;
	u64 held_until_ns;
	unsigned int budget;
	bool has_budget;
	bool overruled;		/* by a later write to the control file */
};

static inline void ske_lease_init(struct ske_lease *lease)
{
	*lease = (struct ske_lease){ .list = LIST_HEAD_INIT(lease->list) };
}

int ske_budget_init(void);
void ske_budget_exit(void);

/* The rest need the tracer's lock. */
void ske_budget_set(unsigned int hundredths);
void ske_budget_kick(void);
void ske_budget_restart(bool figures);
unsigned int ske_budget_get(void);
bool ske_budget_is_held(void);
u64 ske_budget_held_ns(void);

int ske_lease_hold(struct ske_lease *lease);
int ske_lease_budget(struct ske_lease *lease, unsigned int hundredths);
void ske_lease_end(struct ske_lease *lease);

#endif
