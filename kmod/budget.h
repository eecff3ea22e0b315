/* SPDX-License-Identifier: GPL-2.0 */
/* The overhead budget, in hundredths of a percent. 0 is none. */
#ifndef SK_BUDGET_H
#define SK_BUDGET_H

#include <linux/list.h>

#include "engine/shim.h"

/* A hold that is not renewed in this time lapses, as its process may be suspended. */
#define SK_HOLD_NS	(2 * SK_SECOND)

/* What one open file has asked of the budget. */
struct sk_lease {
	struct list_head list;
	u64 held_until_ns;
	unsigned int budget;
	bool has_budget;
	bool overruled;		/* by a later write to the control file */
};

static inline void sk_lease_init(struct sk_lease *lease)
{
	*lease = (struct sk_lease){ .list = LIST_HEAD_INIT(lease->list) };
}

int sk_budget_init(void);
void sk_budget_exit(void);

/* The rest need the tracer's lock. */
void sk_budget_set(unsigned int hundredths);
void sk_budget_kick(void);
void sk_budget_restart(bool figures);
unsigned int sk_budget_get(void);
bool sk_budget_is_held(void);
u64 sk_budget_held_ns(void);

int sk_lease_hold(struct sk_lease *lease);
int sk_lease_budget(struct sk_lease *lease, unsigned int hundredths);
void sk_lease_end(struct sk_lease *lease);

#endif
