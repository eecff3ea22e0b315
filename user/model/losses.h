/* SPDX-License-Identifier: GPL-2.0 */
/* The detail that was lost, folded or capped during a capture, or that an import lacks. */
#ifndef SKETCH_MODEL_LOSSES_H
#define SKETCH_MODEL_LOSSES_H

#include "capture/capture.h"
#include "model/names.h"

/* What another tracer's recording may lack. Each has a counter, named LACK_PREFIX and its key. */
#define LACK_PREFIX	"lacks_"

enum lack {
	LACK_SWITCHES,
	LACK_WAKEUPS,
	LACK_SOME_SWITCHES,
	LACK_SOME_WAKEUPS,
	LACK_WAKING,
	LACK_CONTEXT,
	LACK_SYSCALLS,
	LACK_ARCH,
	LACK_DESCRIPTORS,
	LACK_PROCESSES,
	LACK_FORKS,
	LACK_INTERRUPTS,
	LACK_BLOCK,
	LACK_MEMORY,
	LACK_MASKS,
	LACK_CGROUPS,
	LACKS
};

struct lack_text {
	const char *key, *what, *effect;
};

extern const struct lack_text lack_texts[LACKS];

struct loss_count {
	const char *name;	/* a key of the stats view */
	__u64 count;		/* never 0 */
	bool is_of_views;	/* the module's views lack something, and the capture does not */
};

struct losses {
	struct loss_count items[CAPTURE_COUNTERS + 2];
	unsigned int count;
	__u64 samples, uncertain;	/* sketches with a latency, and those of them with a guess */
	__u64 unattributed;		/* calls whose I/O was not followed */
	bool stopped;			/* the module was not tracing at all */
	double coverage;		/* the share of the time that it was */
	const char *filter;		/* the capture's */
	unsigned int lacks;		/* a bit for each enum lack; not 0 for any import */
};

void losses_of(const struct capture *capture, struct losses *losses);

/* Is it a key of the stats view of the module that was recorded? */
bool has_counter(const struct capture *capture, const char *name);

/* How much it grew during the capture, allowing for a reset; 0 if there is no such key. */
__u64 counted(const struct capture *capture, const char *name);

/* Was the module in the mode that sees no lock, pipe or socket? */
bool was_sched_only(const struct capture *capture);

/* These are known once the whole capture has been read. One that was not imported lacks nothing. */
bool capture_lacks(const struct capture *capture, enum lack lack);

static inline bool lacks(const struct losses *losses, enum lack lack)
{
	return losses->lacks >> lack & 1;
}

/* The events that a figure is made of, as bits of losses.lacks. */
enum basis {
	ON_SWITCHES = 1 << LACK_SWITCHES,		/* time running; preemptions */
	ON_WAKEUPS = ON_SWITCHES | 1 << LACK_WAKEUPS,	/* time queued, or blocked for a reason */
};

/* Were only some of those events recorded? Their sums are then too low. */
static inline bool is_patchy(const struct losses *losses, enum basis basis)
{
	return lacks(losses, LACK_SOME_SWITCHES) ||
	       (basis == ON_WAKEUPS && lacks(losses, LACK_SOME_WAKEUPS));
}

static inline bool has_all(const struct losses *losses, enum basis basis)
{
	return !(losses->lacks & basis) && !is_patchy(losses, basis);
}

/* A sum is unknown if its events were not recorded, or if only some were and it came to nothing. */
static inline bool is_measured(const struct losses *losses, enum basis basis, __u64 sum)
{
	return !(losses->lacks & basis) && (sum || !is_patchy(losses, basis));
}

/* The same for one part of a time account. */
static inline bool time_is_measured(const struct losses *losses, enum sketch_time time, __u64 ns)
{
	bool is_running = time == SKETCH_TIME_RUN || time == SKETCH_TIME_AFTER;

	return is_measured(losses, is_running ? ON_SWITCHES : ON_WAKEUPS, ns);
}

/* "sched_waking, CPU masks and cgroups" */
struct str lacks_str(const struct losses *losses);

static inline bool was_sampled(const struct losses *losses)
{
	return losses->coverage > 0 && losses->coverage < 1;
}

/* To one decimal. Rounding must not make it look whole. */
static inline double coverage_percent(double coverage)
{
	return (int)(coverage * 1000) / 10.0;
}

/* NULL, or why there is nothing in the capture to analyse. */
const char *why_no_data(const struct capture *capture);

struct str filter_str(const char *filter);
struct str coverage_str(const struct losses *losses);
struct str uncertain_str(const struct losses *losses);

#endif
