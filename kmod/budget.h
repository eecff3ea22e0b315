/* SPDX-License-Identifier: GPL-2.0 */
/* The overhead budget, in hundredths of a percent of busy CPU time. 0 is none. */
#ifndef SK_BUDGET_H
#define SK_BUDGET_H

int sk_budget_init(void);
void sk_budget_exit(void);

/* These need the tracer's lock. */
void sk_budget_set(unsigned int hundredths);
unsigned int sk_budget_get(void);

/* Between these two, tracing does not pause, whatever it costs. They nest. */
void sk_budget_hold(void);
void sk_budget_release(void);

#endif
