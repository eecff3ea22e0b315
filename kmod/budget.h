/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SK_BUDGET_H
#define SK_BUDGET_H

/* In hundredths of a percent of the online CPUs; 0 is none. Both need the tracer's lock. */
void sk_budget_set(unsigned int hundredths);
unsigned int sk_budget_get(void);

void sk_budget_exit(void);

#endif
