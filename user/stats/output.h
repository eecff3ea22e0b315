/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of sketch stats. */
#ifndef SKETCH_OUTPUT_STATS_H
#define SKETCH_OUTPUT_STATS_H

#include <stdio.h>

#include "stats/stats.h"
#include "lib/util.h"

/* Unless @all is set, each table is cut short. */
void print_stats_text(FILE *out, const struct stats *stats, bool all);
void print_stats_json(FILE *out, const struct stats *stats);

/* "NET_RX", "virtio0-req", "irq 24" */
struct words interrupt_words(const struct stats_interrupt *interrupt);

/* The last one ends with the capture. */
static inline __u64 period_length(const struct stats *stats, unsigned int index)
{
	return earlier(stats->period_ns, span(stats->capture->first_ns + index * stats->period_ns,
					      stats->capture->last_ns));
}

#endif
