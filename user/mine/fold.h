/* SPDX-License-Identifier: GPL-2.0 */
/* Folding slices and single events into grids, and noting which tiers are in contact. */
#ifndef SKETCH_MINE_FOLD_H
#define SKETCH_MINE_FOLD_H

#include "capture/event.h"
#include "lib/map.h"
#include "lib/util.h"
#include "mine/grid.h"
#include "model/model.h"
#include "model/names.h"

/* Between two tiers, in either direction. */
struct contact {
	struct key key;		/* the two */
	__u64 messages, wakeups;
};

/* An item has only its tier's name, so the first tier of each name stands for the others. */
struct fold {
	const struct capture *capture;
	struct grid slices, events;
	struct map contacts;
	__u64 lost_contacts;			/* between more pairs of tiers than fit */
	struct map names;
	struct trace_threads threads;
	__u16 stands_for[CAPTURE_TIERS];	/* 0 until looked up */
	__u64 first_event_ns, last_event_ns;	/* from the start of the capture */
	__u16 recorder;				/* its tier, or 0 */
};

struct fold *fold_new(const struct capture *capture, struct ruler ruler);
void fold_free(struct fold *fold);

/* A visitor's functions, for a fold. */
void fold_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		 const struct sketch_wait *copies);
void fold_wait(void *data, const struct sketch_wait *wait);
void fold_event(void *data, const struct event *event);

struct str kind_str(const struct capture *capture, unsigned int kind);

/* The recorder and the module's stitcher only follow what everybody else does. */
bool is_observer(const struct fold *fold, __u16 tier);

/* Most messages wake their reader, so the two are not added. */
static inline __u64 contact_count(const struct contact *contact)
{
	return max(contact->messages, contact->wakeups);
}

#endif
