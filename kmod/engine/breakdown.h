/* SPDX-License-Identifier: GPL-2.0 */
/* Services, and where their latency went; see breakdown.c. */
#ifndef SKE_ENGINE_BREAKDOWN_H
#define SKE_ENGINE_BREAKDOWN_H

#include "shapes.h"

#define SKE_BREAKDOWN_TIERS	24

/* The shapes to read, and over which time. */
struct ske_breakdown_source {
	const struct ske_shapes *shapes;
	bool recent;
	bool (*is_same_program)(u16 tier, u16 other);
};

/*
 * The shapes that are added up. Those of a service enter at the same @server, on a connection,
 * and have no @sender. In any other group, @sender passes the work to @server.
 */
struct ske_group {
	u16 sender, server;
};

struct ske_breakdown_tier {
	u16 tier;
	struct ske_ports ports;
	u64 calls, call_ns;
	u64 doing_ns[SKE_DOINGS];
};

struct ske_breakdown {
	struct ske_histogram latency;
	u64 partial, open, open_ns;
	u64 nested_calls;	/* that the server took for requests of other groups */
	u16 client;		/* the commonest; SKETCH_TIER_NONE for untraced ones */
	bool has_more_clients;
	/* These two and the tiers' times add up to the latency, but for rounding. */
	u64 unknown_ns, unlisted_ns;
	u32 nr_tiers;
	struct ske_breakdown_tier tiers[SKE_BREAKDOWN_TIERS];	/* the server first */
};

bool ske_group_of(const struct ske_breakdown_source *source, const struct ske_shape *shape,
		  struct ske_group *group);
void ske_breakdown_make(struct ske_breakdown *breakdown, const struct ske_breakdown_source *source,
			struct ske_group group);

static inline bool ske_group_is_service(struct ske_group group)
{
	return group.sender == SKETCH_TIER_NONE;
}

static inline bool ske_groups_are_equal(struct ske_group a, struct ske_group b)
{
	return a.sender == b.sender && a.server == b.server;
}

#endif
