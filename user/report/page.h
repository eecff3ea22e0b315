/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Everything on the page of 'sketch report', from two readings of a capture:
 *
 *	page = page_new(first, second, focus);
 *	... read the capture into first ...
 *	page_plan(page, at_ns);
 *	... read it again, into second ...
 *	if (page_saw_one_capture(page))
 *		page_finish(page);
 *
 * The first runs the analyses. The second keeps the detail that they showed to be worth keeping.
 */
#ifndef SKETCH_REPORT_PAGE_H
#define SKETCH_REPORT_PAGE_H

#include "clusters/clusters.h"
#include "flame/flame.h"
#include "model/visitors.h"
#include "report/excerpt.h"
#include "report/heat.h"
#include "report/lanes.h"
#include "report/waitfor.h"
#include "sched/sched.h"
#include "use/use.h"
#include "why/why.h"

#define PAGE_SHAPES	50
#define PAGE_CLUSTERS	64
#define PAGE_ANY_TIME	(~0ULL)

struct page_cluster {
	const struct cluster *cluster;
	const struct stub *typical;		/* of median latency; may be NULL */
	double mean_ns[SKETCH_MAX_TIERS][PARTS];
};

struct page {
	struct capture *first, *second;
	struct visitors visitors;

	struct diagnosis *diagnosis;
	struct use *use;
	struct shapes shapes;
	struct rows rows;
	struct clustering clustering;
	struct page_cluster clusters[PAGE_CLUSTERS];	/* the first, in the order of their ids */
	size_t nr_clusters;
	struct census census;
	struct heat heat;
	struct waitfor waitfor;
	struct density waits, events;
	struct flame flames[FLAME_KINDS];
	size_t nr_flames;	/* 0 if there are no stacks */

	struct sched *sched;
	struct excerpt excerpt;
	struct lanes lanes;
};

/* Becomes the visitor of each capture in turn. They must outlast it, and may be the same. */
struct page *page_new(struct capture *first, struct capture *second, struct focus focus);

/* The timeline keeps its detail around @at_ns after the start, or else around a slow sketch. */
int page_plan(struct page *page, __u64 at_ns, struct error *error);
bool page_saw_one_capture(const struct page *page);
void page_finish(struct page *page);
void page_free(struct page *page);

#endif
