/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rows of counters, each under a label, of which only so many are shown. Counts come in rounds.
 * A round's counts go to their label's row if it has or earns one, and else to a row for the
 * rest. No row is ever reset, so that no counter falls.
 */
#ifndef SKETCH_EXPORT_SERIES_H
#define SKETCH_EXPORT_SERIES_H

#include <stdbool.h>

#include "lib/map.h"

#define SERIES_MAX_LABELS	1024	/* that are ever shown */
#define SERIES_MAX_IN_ROUND	4096
#define SERIES_STEADY_ROUNDS	3
#define SERIES_IDLE_ROUNDS	30

struct series {
	struct key key;
	char *label;
	__u64 weight;		/* in its round: the heaviest get the free places */
	__u64 active_round;
	unsigned int streak;	/* rounds in a row with some weight */
	bool shown;
	__u64 values[];
};

struct series_set {
	size_t width, places, nr_shown;
	__u64 least_weight, rounds;
	struct map totals, round, last_round;
	struct series *rest;
	__u64 folded;		/* times that a label's round went to the rest */
};

/*
 * A label gets a free place with @least_weight in one round, or once it is steady. Only a steady
 * one takes the place of one that is idle, so that passing names cause no turnover.
 */
void series_init(struct series_set *set, size_t width, size_t places, __u64 least_weight,
		 const char *rest_label);
void series_free(struct series_set *set);

/* Where to count in this round. It is good until series_settle() ends the round. */
struct series *series_get(struct series_set *set, const char *label);
void series_settle(struct series_set *set);

/* The totals of the rounds so far, or NULL if the label has never been shown. */
const struct series *series_total(const struct series_set *set, const char *label);

/* The rows that are shown, by label, and then the rest. NULL ends the list; free() it. */
const struct series **series_list(const struct series_set *set);

#endif
