/* SPDX-License-Identifier: GPL-2.0 */
/* What the sources of the checklist's rows share. sketch-use(1) explains each bound. */
#ifndef SKETCH_USE_ROWS_H
#define SKETCH_USE_ROWS_H

#include <math.h>

#include "lib/util.h"
#include "model/names.h"
#include "use/use.h"

/* What is unknown is NAN here, so that whatever is worked out from it is unknown too. */

#define HOT_PERCENT	90
#define HOT_WAITERS	0.5
#define HOT_STALL	5	/* per cent of the time */
#define NEVER_HOT	INFINITY

/* Good until the next call. @name has been escaped. Its measures start unknown. */
struct use_row *row_add(struct use *use, enum use_resource resource, const char *name,
			const char *next);
void row_set(struct use_row *row, enum use_metric metric, double value, const char *unit,
	     double hot_from);
void row_figure(struct use_row *row, const char *name, double value);

/* "sketch why FILE --comm NAME", or without the option if a shell would act on the name. */
struct str why_str(const char *option, const char *name);

/* A counter that was read only once, or that fell, is unknown. */
double increase_of(const struct reading *reading);
double rate_of(const struct reading *reading);		/* a second */

static inline double level_of(const struct reading *reading)
{
	return reading->seen ? reading->last : NAN;
}

static inline double peak_of(const struct reading *reading)
{
	return reading->seen ? reading->peak : NAN;
}

/* Clocks and counters are not read at one instant, so a part can come out above its whole. */
static inline double percent_of(double part, double whole)
{
	return whole > 0 && !isnan(part) ? fmin(100 * part / whole, 100) : NAN;
}

/* The share of the time for which some thread stalled, from a counter of microseconds. */
static inline double stall_percent(const struct reading *stalled_us)
{
	return percent_of(rate_of(stalled_us), 1e6);
}

/* Call @add for each meter of a kind. Returns how many there are. */
size_t each_meter(struct use *use, const char *kind,
		  void (*add)(struct use *use, const struct meter *meter));

/* What the module's own records tell. */
struct use_traced {
	struct map objects;	/* locks and pipes */
	struct map pools, workers, disks;
	__u64 run_ns, queued_ns;
	__u64 nr_waits, folded;
	__u64 refusals;		/* EMFILE and ENFILE */
};

void traced_begin(struct use *use);
void traced_add_rows(struct use *use);
void traced_free(struct use_traced *traced);

/* Requests that failed, if the capture has the disk's single events. */
double traced_disk_errors(const struct use *use, const char *name);

void cpus_add_rows(struct use *use);
void devices_add_rows(struct use *use);
void limits_add_rows(struct use *use);

#endif
