/* SPDX-License-Identifier: GPL-2.0 */
/* Decides when the recent past is worth saving. Times are of the module's clock. */
#ifndef SKETCH_WATCH_TRIGGERS_H
#define SKETCH_WATCH_TRIGGERS_H

#include "export/metrics.h"
#include "lib/util.h"
#include "mine/mine.h"
#include "why/why.h"

/* With no limit given, a sketch is slow if it takes this long, and many times its path's p99. */
#define USUAL_LEAST_NS		(100 * MSEC)
#define USUAL_TIMES		10
#define USUAL_LEAST_SAMPLES	200

#define LEARNING_REVIEWS	6	/* in which no pattern is new */
#define GROWN_PERCENT		150
#define MAX_LATENCY_LIMITS	16
#define MAX_KNOWN_ANOMALIES	4096

/* A capture is named after the first kind that is pending. */
enum trigger_kind {
	TRIGGER_SIGNAL,
	TRIGGER_LATENCY,
	TRIGGER_FINDING,
	TRIGGER_BURST,
	TRIGGER_PATTERN,
	TRIGGER_KINDS
};

struct latency_limit {
	struct str path;	/* empty for any */
	__u64 ns;
};

struct trigger_settings {
	unsigned int kinds;	/* a bit for each that is wanted */
	__u64 gap_ns;		/* between two captures for one kind */
	struct latency_limit limits[MAX_LATENCY_LIMITS];
	unsigned int nr_limits;
};

struct trigger {
	bool pending;
	struct str reason;
	struct sketch_sketch sketch;	/* for TRIGGER_LATENCY: the slowest */
	__u64 allowed_ns;		/* the end of its gap */
	__u64 held_back;		/* times that it fell in a gap */
};

/*
 * A finding, burst or pattern. It is new unless one of the same kind and label came lately. A tier
 * that takes long may always have done so, and then it is new only once it takes longer.
 */
struct anomaly {
	enum trigger_kind kind;
	struct str label;
	struct str reason;
	__u64 lost_ns;
	__u64 each_ns;		/* of a slow tier: its time in one request */
	bool is_from_start;	/* ... it was slow as soon as the review's interval began */
};

struct triggers {
	struct trigger_settings settings;
	struct trigger kinds[TRIGGER_KINDS];
	__u64 least_ns;		/* no quicker sketch is over any limit */
	__u64 reviews;
	struct known_anomaly {
		__u64 hash;	/* of its kind and label */
		__u64 seen_ns;
		__u64 each_ns;	/* when it was last new */
	} known[MAX_KNOWN_ANOMALIES];
};

const char *trigger_name(enum trigger_kind kind);

void triggers_init(struct triggers *triggers, const struct trigger_settings *settings);

/* For a sample of least_ns or more. @label is metrics_add_sketch()'s. */
void triggers_check_sketch(struct triggers *triggers, const struct metrics *metrics,
			   const struct capture *capture, const struct sketch_sketch *sketch,
			   const char *label);
void triggers_check_review(struct triggers *triggers, const struct anomaly *anomalies,
			   size_t count, __u64 now_ns);

/* A signal has no gap: somebody asked. */
void triggers_signal(struct triggers *triggers);

/* The first pending kind, or TRIGGER_KINDS. */
enum trigger_kind triggers_pending(const struct triggers *triggers);

/* Clear the pending triggers, and begin their gap, up to @allowed_ns. Returns a bit for each. */
unsigned int triggers_take(struct triggers *triggers, __u64 allowed_ns);

#define ANOMALIES_PER_KIND	32	/* those that rank highest */

struct anomalies {
	unsigned int count;
	struct anomaly items[3 * ANOMALIES_PER_KIND];
};

/* Does the tier belong to the program @own? The service must not set off its own triggers. */
bool is_own_tier(const struct capture *capture, __u16 tier, const char *own);

void anomalies_add_findings(struct anomalies *anomalies, const struct diagnosis *diagnosis,
			    const char *own);
/* Mines for what anomalies_add_mining() needs. */
struct mining *anomalies_mining_new(struct model *model);
void anomalies_add_mining(struct anomalies *anomalies, const struct mining *mining,
			  const char *own);

#endif
