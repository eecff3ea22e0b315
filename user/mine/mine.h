/* SPDX-License-Identifier: GPL-2.0 */
/* From a capture, as it is read, to ranked patterns, background, heavy hitters and bursts. */
#ifndef SKETCH_MINE_MINE_H
#define SKETCH_MINE_MINE_H

#include <stdio.h>
#include <string.h>

#include "lib/json.h"
#include "lib/text.h"
#include "mine/sparse.h"
#include "model/model.h"

#define MINE_WINDOW_NS		(100 * MSEC)
#define MINE_MAX_WINDOWS	65536
#define MINE_MAX_CUTS		100

enum mine_source { SOURCE_BEST, SOURCE_SLICES, SOURCE_EVENTS };

/* Zeros give the defaults. */
struct mine_settings {
	__u64 window_ns, overlap_ns;
	struct support support;
	unsigned int fewest_windows;	/* with no support given: look for nothing rarer */
	enum mine_source source;
};

/* One kind of event in one tier. Names are escaped, and times count from the capture's start. */
struct item {
	const char *tier, *event, *name;	/* the name is "tier:event" */
	__u16 tier_index;		/* in the capture; of several replicas, the first */
	__u64 count;
	__u64 peak, peak_ns;		/* of its busiest window */
	unsigned int support;		/* windows that have it */
	bool background;
};

struct pattern {
	const struct item **items;	/* by tier, then commonest first */
	unsigned int nr_items, nr_tiers;
	char *tiers;			/* sorted, between spaces: the same in any capture */
	unsigned int support;
	__u64 events;			/* of its items, in its windows */
	__u64 first_ns, last_ns;
	double lift, score;
	bool always_on;
	bool variant;			/* a better one has the same tiers, or all its items */
};

struct burst {
	const struct item *item;
	__u64 start_ns, end_ns, count;
	__u64 peak, usual;		/* in one window */
	unsigned int rank, of;		/* among its item's bursts, from 0 */
	bool open;			/* it lasted to the end of the capture */
};

struct mining {
	const struct capture *capture;
	const struct losses *losses;
	struct mine_settings settings;	/* once finished, as they were used */
	struct counts *counts;

	unsigned int nr_windows, least_support;
	__u64 events;
	__u64 spread;			/* events of slices that spanned windows */
	struct item *items;		/* commonest first */
	struct pattern *patterns;	/* best first */
	struct burst *bursts;		/* largest first */
	struct texts caveats;
	struct texts names;		/* that the items point to */
	size_t nr_items, nr_patterns, nr_bursts;
};

static inline bool begins_tier(const struct pattern *pattern, unsigned int item)
{
	return !item || strcmp(pattern->items[item]->tier, pattern->items[item - 1]->tier);
}

/* Can windows overlap like this? They must start on one of MINE_MAX_CUTS equal cuts, or fewer. */
bool overlap_fits(__u64 window_ns, __u64 overlap_ns);

/* Observes the model. Finish that first. mining_finish() fails if a given support is too low. */
struct mining *mining_new(struct model *model, struct mine_settings settings);
int mining_finish(struct mining *mining, struct error *error);
void mining_free(struct mining *mining);

struct ranked_set {
	const __u32 *members;	/* indexes of names[] */
	__u32 size, support;
	double lift;		/* its support, over what independent items would have */
	double score;
};

/* The maximal itemsets of a text file with one transaction a line: items, with blanks between. */
struct itemset_ranking {
	size_t rows, support;
	bool only_singles;		/* no line has two items */
	struct texts names;		/* of the frequent items, escaped, as first seen */
	struct ranked_set *ranked;	/* best first */
	size_t count;
	struct sparse_itemsets sets;
};

/* @ranking starts zeroed, and is to be freed even after a failure. */
int ranking_mine(struct itemset_ranking *ranking, const char *path, struct support support,
		 struct error *error);
void ranking_free(struct itemset_ranking *ranking);

/* Unless @all is set, each list is cut to its best. */
void print_mining_text(FILE *out, const struct mining *mining, bool all);
json_t *mining_json(const struct mining *mining, bool all);
void print_ranking_text(FILE *out, const struct itemset_ranking *ranking, bool all);
void print_ranking_json(FILE *out, const struct itemset_ranking *ranking, bool all);

#endif
