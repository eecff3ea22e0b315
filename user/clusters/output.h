/* SPDX-License-Identifier: GPL-2.0 */
/* The results of 'sketch clusters'. */
#ifndef SKETCH_CLUSTERS_OUTPUT_H
#define SKETCH_CLUSTERS_OUTPUT_H

#include <stdio.h>

#include "clusters/clusters.h"
#include "lib/json.h"
#include "model/names.h"

void print_clusters_text(FILE *out, const struct clustering *clustering);
json_t *clusters_json(const struct clustering *clustering);

/* TIER:EVENT or TIER:PART. */
struct str feature_str(const struct capture *capture, const struct difference *item);

/* "throughout", "since 2.0 s" or "from 2.0 s to 3.5 s", counted from the capture's start. */
struct str period_str(const struct capture *capture, const struct period *period);

#endif
