/* SPDX-License-Identifier: GPL-2.0 */
/* Gregg's USE method: the utilisation, saturation and errors of every resource. */
#ifndef SKETCH_USE_USE_H
#define SKETCH_USE_USE_H

#include <math.h>

#include "lib/json.h"
#include "model/model.h"
#include "model/names.h"

#define USE_MAX_FIGURES	10

enum use_resource {
	USE_CPUS,		/* all together */
	USE_CPU,
	USE_MEMORY,
	USE_DISK,
	USE_INTERFACE,
	USE_TCP,
	USE_LOCK,
	USE_PIPE,
	USE_POOL,
	USE_TASKS,
	USE_DESCRIPTORS,
	USE_CPU_QUOTA,		/* this and the rest are limits of a cgroup */
	USE_MEMORY_LIMIT,
	USE_IO_LIMIT,
	USE_TASK_LIMIT,
	USE_RESOURCES
};

enum use_metric { USE_UTILISATION, USE_SATURATION, USE_ERRORS, USE_METRICS };

enum use_state {
	USE_UNKNOWN,	/* it could not be measured, which must never be shown as zero */
	USE_KNOWN,
	USE_NONE,	/* the resource has no such thing */
};

struct use_measure {
	enum use_state state;
	bool hot;
	double value;
	const char *unit;	/* "% busy", "queued", "OOM kills" */
};

/* Its strings are its own, and escaped. */
struct use_row {
	enum use_resource resource;
	char *name;
	char *next;		/* the command to drill down with */
	__u16 tier;		/* whose resource it is, or SKETCH_TIER_NONE */
	bool hot;		/* some measure is */
	struct use_measure measures[USE_METRICS];

	/* What the measures were worked out from, and what else the same source told. */
	struct use_figure {
		const char *name;
		double value;
	} figures[USE_MAX_FIGURES];
	unsigned int nr_figures;
};

struct use {
	const struct model *model;
	const struct capture *capture;
	const char *file;	/* in the commands to drill down with: "FILE" at first; "" if live */

	struct use_row *rows;	/* by enum use_resource, and then the hottest first */
	size_t nr_rows, nr_hot;
	__u64 window_ns;
	struct texts notes;	/* what is unknown or left out, and why */

	__u64 folded;
	struct use_traced *traced;
};

/* Observes the model. Finish it after that. */
struct use *use_new(struct model *model);
void use_finish(struct use *use);
void use_free(struct use *use);

/* "cpus", "disk", "memory-limit" */
extern const char *const use_resource_names[USE_RESOURCES];
extern const char *const use_metric_names[USE_METRICS];

/*
 * The rest is for the sources of the rows. What is unknown is NAN there, so that whatever is worked
 * out from it is unknown too. sketch-use(1) explains each bound.
 */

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

static inline double last_of(const struct reading *reading)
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
void traced_begin(struct use *use, struct model *model);
void traced_add_rows(struct use *use);
void traced_free(struct use_traced *traced);
/* Calls that failed with EMFILE or ENFILE, if the capture has their single events. */
__u64 traced_refusals(const struct use *use);

/* Requests that failed, if the capture has the disk's single events. */
double traced_disk_errors(const struct use *use, const char *name);

/* What the kernel's counters tell. */
void counters_add_rows(struct use *use);

/* Unless @all is set, only the first few cool rows of each resource are shown. */
/* "93% busy", "unknown" */
struct str measure_str(const struct use_measure *measure);
void print_use_text(FILE *out, const struct use *use, bool all);

/*
 * The top level, with notes[] and resources[]: resource, name, hot, next, figures, and for each
 * of utilisation, saturation and errors: value (null unless known), unit, text and hot.
 */
json_t *use_json(const struct use *use);

#endif
