/* SPDX-License-Identifier: GPL-2.0 */
/* Dividing a group of sketches in two, where the data has a gap. */
#ifndef SKETCH_CLUSTERS_SPLIT_H
#define SKETCH_CLUSTERS_SPLIT_H

#include "clusters/levels.h"
#include "clusters/rows.h"

struct splitter;

/* @classes must outlive it. */
struct splitter *splitter_new(const struct event_classes *classes);

/* Is there a gap with @least sketches on each side? Gaps in counts come before gaps in time. */
bool splitter_survey(struct splitter *splitter, const struct group *group, size_t least);

/* Both need a survey of the same group. The first leaves it the lower side of the gap. */
struct group splitter_divide(const struct splitter *splitter, struct group *group);
size_t splitter_outliers(const struct splitter *splitter, const struct group *group);

#endif
