/* SPDX-License-Identifier: GPL-2.0 */
/* A condition on the scheduler's figures, such as "nginx:wakeup.p99<2ms". */
#ifndef SKETCH_SCHED_LIMIT_H
#define SKETCH_SCHED_LIMIT_H

#include "lib/error.h"
#include "sched/sched.h"

#define LIMIT_SCOPE_LEN	32

struct limit {
	char scope[LIMIT_SCOPE_LEN];	/* a tier or program; empty for all threads in focus */
	const char *condition;		/* the rest, as typed */
	const struct quantile *quantile;	/* of @spread; if NULL, the limit is on @sum */
	enum spread_id spread;
	enum sum_id sum;
	bool above, or_equal;
	__u64 bound;

	/* Set by limit_judge(). */
	bool holds;
	__u64 value;
	char doubt[96];		/* why it cannot be judged, and so does not hold; or empty */
};

/* @text must outlive @limit. */
int limit_parse(struct limit *limit, const char *text, struct error *error);
void limit_judge(struct limit *limit, const struct sched *sched);

static inline bool limit_is_on_time(const struct limit *limit)
{
	return limit->quantile || sum_is_time(limit->sum);
}

#endif
