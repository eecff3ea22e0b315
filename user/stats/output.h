/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of sketch stats. */
#ifndef SKETCH_STATS_OUTPUT_H
#define SKETCH_STATS_OUTPUT_H

#include <stdio.h>

#include "lib/util.h"
#include "stats/stats.h"

/* Unless @all is set, each table is cut short. */
void print_stats_text(FILE *out, const struct stats *stats, bool all);
void print_stats_json(FILE *out, const struct stats *stats);

/* "NET_RX", "virtio0-req", "irq 24" */
struct str interrupt_str(const struct stats_interrupt *interrupt);

/* The last one ends with the capture. */
static inline __u64 period_length(const struct stats *stats, unsigned int index)
{
	return min(stats->period_ns, span(stats->capture->first_ns + index * stats->period_ns,
					  stats->capture->last_ns));
}

#endif
