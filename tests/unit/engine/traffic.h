/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Drives the engine as a large machine would, with the module's default sizes. Each busy CPU
 * has a client, which calls a server on another. tests/bench/growth counts its instructions.
 */
#ifndef ENGINE_TRAFFIC_H
#define ENGINE_TRAFFIC_H

#include "engine/stitcher.h"

#define TRAFFIC_MAX_SHARDS	16

struct traffic_plan {
	u32 cpus;		/* a power of two, up to 256 */
	u32 busy_every;		/* so many CPUs, one is busy; 0: all are */
	u32 heavy_every;	/* so many requests, one has its server call a store often; 0: none */
	bool has_sink;		/* is a record, as while the stream has a reader */
};

struct traffic_totals {
	u64 requests, counters[SKE_COUNTERS];
	u32 shards;
	u64 bytes[TRAFFIC_MAX_SHARDS];		/* that each has read */
};

struct traffic *traffic_start(struct traffic_plan plan);
void traffic_run(struct traffic *traffic, u32 requests);
struct traffic_totals traffic_stop(struct traffic *traffic);
double traffic_imbalance(const struct traffic_totals *totals);

#endif
