/* SPDX-License-Identifier: GPL-2.0 */
/* Conditional mining: narrow a capture's sketches, and cluster what is left. */
#ifndef SKETCH_CLUSTERS_CLUSTERS_H
#define SKETCH_CLUSTERS_CLUSTERS_H

#include <stdio.h>

#include "capture/capture.h"
#include "clusters/rows.h"
#include "lib/json.h"
#include "lib/options.h"
#include "model/names.h"

/* The conditions of --where. */
enum condition_kind {
	WHERE_TIER,
	WHERE_CGROUP,
	WHERE_PATH,
	WHERE_SHAPE,
	WHERE_CLUSTER,
	WHERE_LATENCY,
	WHERE_TIME,
};

struct condition {
	enum condition_kind kind;
	const char *text;	/* as typed */
	const char *name;	/* within the text */
	__u64 least, most;	/* both included; an id is in both */
};

/* Drop the members that fail it. WHERE_CLUSTER is not for this function. */
void condition_apply(const struct condition *condition, const struct capture *capture,
		     struct group *group);

/* The same test, for one sketch. */
bool condition_holds(const struct condition *condition, const struct capture *capture,
		     const struct sketch_sketch *head);

/* How closely an event's count follows the work that was asked for. */
enum event_class {
	EVENT_WORK,
	EVENT_INCIDENTAL,	/* waiting and housekeeping: a few more or less mean nothing */
	EVENT_FAULT,		/* likewise, by the dozen */
	EVENT_SCHEDULER,	/* an effect of time, never its cause */
};

struct event_classes {
	unsigned char of[CAPTURE_EVENTS];
};

void classify_events(struct event_classes *classes, const struct capture *capture);

/* Two counts stand for different work if a histogram bin lies between theirs. */
unsigned int count_bin(enum event_class class, unsigned int count);

struct splitter;

/* @classes must outlive it. */
struct splitter *splitter_new(const struct event_classes *classes);

/* Find a cut with @least sketches on each side. */
bool splitter_find_cut(struct splitter *splitter, const struct group *group, size_t least);

/* Call these after splitter_find_cut(). The first returns the sketches above the cut. */
struct group splitter_divide(const struct splitter *splitter, struct group *group);
size_t splitter_outliers(const struct splitter *splitter, const struct group *group);

enum difference_kind {
	DIFFERS_IN_TIME,
	DIFFERS_IN_OVERLAP,	/* takes back what parallel stages both counted */
	DIFFERS_IN_EVENT,
};

struct difference {
	enum difference_kind kind;
	__u16 tier, what;	/* a part or an event */
	double fast, slow;	/* means */
	double effect;		/* their distance in standard deviations */
	__s64 gap_ns;		/* 0 for an event */
};

/* How one group of sketches differs from another of its shape. */
struct contrast {
	__s64 gap_ns;			/* in mean latency; the sum of the items' */
	bool equal_work;
	struct difference *items;	/* the largest effect first */
	size_t count;
};

/* Neither group may be empty. The caller frees the items. */
struct contrast contrast_of(const struct group *slow, const struct group *fast,
			    const struct event_classes *classes);

__u64 mean_latency(const struct group *group);

/* When, within a capture, some sketches were common. */
struct period {
	bool found;		/* if not, the sketches were spread throughout */
	bool ended;		/* other sketches followed it */
	__u64 from_ns, until_ns;	/* the starts of its first and last sketch */
	double share;		/* of the marked sketches, those inside */
};

/* The period in which @marked outnumber @others by more than chance allows. */
struct period period_of(const struct group *marked, const struct group *others);

#define MAX_SHAPE_CLUSTERS	16

/* A period in which a cluster was slower than usual, but by too little to divide it. */
struct drift {
	struct period period;
	__u64 inside_ns, outside_ns;	/* median latencies */
	struct contrast contrast;
};

struct cluster {
	size_t id;
	struct group group;
	size_t outliers;		/* among its members */
	bool capped;			/* only the limit kept it from being divided */
	__u64 p50_ns, p90_ns, p99_ns, max_ns, mean_ns;
	struct contrast contrast;	/* with the fast cluster, for which it is empty */
	struct period period;
	struct drift drift;
};

/* The clusters of one shape. */
struct shape_clusters {
	struct group all;
	struct cluster *clusters;	/* the fast one, then the others by time lost */
	size_t count;
	double lost_ns, total_ns;
};

struct clustering {
	/* The caller fills these in, and zeroes the rest. */
	const struct capture *capture;
	const struct rows *rows;
	void (*progress)(unsigned int percent);	/* may be NULL */

	struct condition conditions[MAX_REPEATS];
	unsigned int nr_conditions;
	struct shape_clusters *shapes;	/* by the time that their slow clusters lose */
	size_t nr_shapes, nr_clusters;
	__u64 selected;			/* sketches that met the conditions */
	__u32 *members;			/* of every group */
};

/* Take the conditions of --where, whose texts must outlive the clustering. */
int clustering_where(struct clustering *clustering, const struct repeats *texts,
		     struct error *error);

/* Fails if a condition names a cluster that is not there. Free it in either case. */
int clustering_mine(struct clustering *clustering, struct error *error);
void clustering_free(struct clustering *clustering);

/* The cluster with this id, or NULL. Sets *@shape to the one that has it. */
const struct cluster *clustering_find(const struct clustering *clustering, size_t id,
				      const struct shape_clusters **shape);

void print_clusters_text(FILE *out, const struct clustering *clustering);
json_t *clusters_json(const struct clustering *clustering);

/* TIER:EVENT or TIER:PART. */
struct str feature_str(const struct capture *capture, const struct difference *item);

/* "throughout", "since 2.0 s" or "from 2.0 s to 3.5 s", counted from the capture's start. */
struct str period_str(const struct capture *capture, const struct period *period);

#endif
