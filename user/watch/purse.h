/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the whole service within the budget. The module keeps itself, and the reading of its
 * stream, within 70% of it; the workers live on what is left. A review waits until it is paid
 * for. A save cannot wait, so it is paid for afterwards, by the module if need be.
 */
#ifndef SKETCH_WATCH_PURSE_H
#define SKETCH_WATCH_PURSE_H

#include <linux/types.h>
#include <stdbool.h>

/* Totals so far. */
struct spending {
	__u64 now_ns, busy_ns;
	__u64 module_ns;	/* without its readers */
	__u64 readers_ns;	/* as much of any reader's time as the module sees */
	__u64 service_ns;	/* without its workers */
	__u64 held_ns;		/* for which a command had the module trace in full */
};

struct purse {
	double percent;		/* no limit unless it is between 0 and 100 */
	__s64 credit_ns;
	struct spending counted;
	__u64 review_ns, reviewed_at_ns;	/* the latest one's cost, and its beginning */
	bool owes_save;		/* for which there has been no halving yet */
	unsigned int halvings;	/* of the module's budget, until the debt is paid */
};

void purse_init(struct purse *purse, double percent, __u64 now_ns);
void purse_end_round(struct purse *purse, const struct spending *totals);

/* Says whether a review may begin at the end of this round, and if so notes that one does. */
bool purse_grant_review(struct purse *purse);
void purse_pay_review(struct purse *purse, __u64 cpu_ns);
void purse_pay_save(struct purse *purse, __u64 cpu_ns);

/* What the module's budget should now be. */
double purse_module_percent(const struct purse *purse);

__u64 purse_debt_ns(const struct purse *purse);

#endif
