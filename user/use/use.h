/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gregg's USE method: the utilisation, saturation and errors of every resource.
 *
 *	use = use_new(capture);
 *	capture->visitor = &use->visitor;	(or one that passes sketches, waits and events on)
 *	... read the capture ...
 *	use_finish(use);
 *
 * Then use->rows are ready, in the order of enum use_resource and the hottest first within it.
 * use_json() in output/use.h gives all of it as JSON.
 */
#ifndef SKETCH_USE_USE_H
#define SKETCH_USE_USE_H

#include "lib/text.h"
#include "model/losses.h"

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
	struct visitor visitor;
	const struct capture *capture;
	const char *file;	/* in the commands to drill down with: "FILE" at first; "" if live */

	struct use_row *rows;
	size_t nr_rows, nr_hot;
	__u64 window_ns;
	__u64 traced_ns;	/* the part of that which the module saw */
	struct texts notes;	/* what is unknown or left out, and why */
	struct losses losses;

	struct use_traced *traced;	/* rows.h */
};

struct use *use_new(const struct capture *capture);
void use_finish(struct use *use);
void use_free(struct use *use);

/* "cpus", "disk", "memory-limit" */
extern const char *const use_resource_names[USE_RESOURCES];
extern const char *const use_metric_names[USE_METRICS];

#endif
