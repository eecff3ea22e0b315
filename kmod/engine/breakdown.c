// SPDX-License-Identifier: GPL-2.0
/*
 * Divides a service's latency by tier, and by what the tier was doing, from the shapes' totals
 * alone. Each tier's true latency is shared out among its time accounts. For example, of 50 ms in
 * a tier whose threads slept for 40 ms and ran for 4 ms, 6 ms are left as the rest.
 *
 * An uncertain request has no true latencies, since its calls may be those of another. But that
 * leaves the sum of all calls as it is. If the service held its requests for 300 s, and its calls
 * took 40 s in all, then at least 260 s passed inside it. Only the remainder is unknown.
 */
#include "breakdown.h"

/* With more sketches than one in this many cut short, the sum of the calls is too low. */
#define MOST_PARTIAL	20

/* What is needed to place the time of uncertain requests. */
struct uncertainty {
	u64 held_ns, below_ns;		/* the calls to the service, and those below it */
	u64 inside_ns;			/* the service's true latency in certain requests */
	u64 accounts[SKE_DOING_REST];	/* of its threads, in uncertain ones */
	u64 count, partial;
};

/* The part that took the request from the root, or is the root. NULL if there is none. */
static const struct ske_part *entry_of(const struct ske_breakdown_source *source,
				       const struct ske_shape *shape)
{
	const struct ske_part *entry = shape->parts, *part;

	while (!entry->calls && !entry->ports.numbers[0])
		if (++entry == shape->parts + shape->nr_parts)
			return NULL;
	/* Another thread of the server may have accepted the connection. */
	for (part = shape->parts + 1; part < entry; part++)
		if (!source->is_same_program(part->tier, entry->tier))
			return NULL;
	return entry;
}

/* Returns false for work outside any sketch, and for what a full table folded. */
bool ske_group_of(const struct ske_breakdown_source *source, const struct ske_shape *shape,
		  struct ske_group *group)
{
	const struct ske_part *entry;

	if (!shape->nr_parts || shape->background || !shape->id)
		return false;
	entry = entry_of(source, shape);
	group->sender = entry ? SKETCH_TIER_NONE : shape->parts[0].tier;
	group->server = (entry ?: &shape->parts[shape->nr_parts > 1])->tier;
	return true;
}

static u64 share_of(u64 value, u64 part, u64 whole)
{
	return part < whole ? mul_u64_u64_div_u64(value, part, whole) : value;
}

static u64 take(u64 *doing_ns, const u64 *accounts, unsigned int first, unsigned int end, u64 left)
{
	u64 wanted = 0, taken = 0;
	unsigned int i;

	for (i = first; i < end; i++)
		wanted += accounts[i];
	for (i = first; i < end; i++) {
		u64 ns = share_of(accounts[i], left, wanted);

		doing_ns[i] += ns;
		taken += ns;
	}
	return left - taken;
}

/* Waits come first: their place in time is known, while a thread may run on after its reply. */
static void allot(struct ske_breakdown *b, struct ske_breakdown_tier *tier, const u64 *accounts,
		  u64 ns)
{
	if (!tier) {
		b->unlisted_ns += ns;
		return;
	}
	ns = take(tier->doing_ns, accounts, SKETCH_TIME_LOCK, SKE_DOING_REST, ns);
	ns = take(tier->doing_ns, accounts, SKETCH_TIME_RUN, SKETCH_TIME_LOCK, ns);
	tier->doing_ns[SKE_DOING_REST] += ns;
}

/* NULL if there is no room. */
static struct ske_breakdown_tier *tier_of(struct ske_breakdown *b, u16 id)
{
	struct ske_breakdown_tier *tier;

	for (tier = b->tiers; tier < b->tiers + b->nr_tiers; tier++)
		if (tier->tier == id)
			return tier;
	if (b->nr_tiers == SKE_BREAKDOWN_TIERS)
		return NULL;
	b->nr_tiers++;
	tier->tier = id;
	return tier;
}

static void add_parts(struct ske_breakdown *b, struct uncertainty *u,
		      const struct ske_breakdown_source *source, const struct ske_shape *shape)
{
	const struct ske_part *part, *end = shape->parts + shape->nr_parts;
	bool recent = source->recent;
	u64 all_ns = ske_shape_latency_ns(shape, recent);
	u64 unknown_ns = ske_total_or_recent(shape->unknown_ns, &shape->checkpoints.unknown_ns,
					     recent);
	u64 certain_ns = ske_elapsed(unknown_ns, all_ns), true_ns = 0;

	for (part = shape->parts; part < end; part++)
		true_ns += ske_part_figure(part, SKE_FIGURE_TRUE_NS, recent);
	b->unknown_ns += all_ns - min(true_ns, certain_ns);
	for (part = shape->parts; part < end; part++) {
		struct ske_breakdown_tier *tier = tier_of(b, part->tier);
		bool is_inside = source->is_same_program(part->tier, b->tiers[0].tier);
		u64 own_ns = ske_part_figure(part, SKE_FIGURE_TRUE_NS, recent);
		u64 accounts[SKE_DOING_REST];
		unsigned int i;

		/* Tiers that worked side by side have each counted the time, so scale all down. */
		for (i = 0; i < SKE_DOING_REST; i++) {
			u64 ns = ske_part_figure(part, i, recent);
			u64 certain = share_of(ns, certain_ns, all_ns);

			accounts[i] = share_of(certain, certain_ns, true_ns);
			u->accounts[i] += is_inside ? ns - certain : 0;
		}
		allot(b, tier, accounts, share_of(own_ns, certain_ns, true_ns));
		u->inside_ns += is_inside ? own_ns : 0;
		if (!tier)
			continue;
		ske_ports_merge(&tier->ports, &part->ports);
		tier->calls += ske_part_figure(part, SKE_FIGURE_CALLS, recent);
		tier->call_ns += ske_part_figure(part, SKE_FIGURE_CALL_NS, recent);
	}
}

/* A call may have been given to any request that passed through the service, or to none. */
static void add_calls_below(struct ske_breakdown *b, struct uncertainty *u,
			    const struct ske_breakdown_source *source,
			    const struct ske_shape *shape, bool is_member)
{
	const struct ske_part *part;
	u16 server = b->tiers[0].tier;
	bool is_below = false;

	for (part = shape->parts; part < shape->parts + shape->nr_parts; part++) {
		u64 call_ns = ske_part_figure(part, SKE_FIGURE_CALL_NS, source->recent);

		if (part->tier == server && is_member)
			u->held_ns += call_ns;
		else if (is_below)
			u->below_ns += call_ns;
		if (part->tier == server && !is_member)
			b->nested_calls += ske_part_figure(part, SKE_FIGURE_CALLS, source->recent);
		is_below = is_below || source->is_same_program(part->tier, server);
	}
	if (is_below) {
		u->count += ske_shape_count(shape, source->recent);
		u->partial += ske_shape_partial(shape, source->recent);
	}
}

static void place_uncertain_time(struct ske_breakdown *b, const struct uncertainty *u)
{
	u64 ns = min(b->unknown_ns, ske_elapsed(u->below_ns + u->inside_ns, u->held_ns));

	if (u->partial > u->count / MOST_PARTIAL)
		return;
	allot(b, b->tiers, u->accounts, ns);
	b->unknown_ns -= ns;
}

static void add_client(struct ske_breakdown *b, const struct ske_shape *shape, u64 count, u64 *most)
{
	u16 client = shape->parts[0].tier;

	if (client == b->tiers[0].tier)
		client = SKETCH_TIER_NONE;
	b->has_more_clients |= *most && count && client != b->client;
	if (count > *most) {
		*most = count;
		b->client = client;
	}
}

void ske_breakdown_make(struct ske_breakdown *b, const struct ske_breakdown_source *source,
			struct ske_group group)
{
	bool recent = source->recent;
	struct uncertainty u = {};
	u64 most = 0;
	u32 i;

	memset(b, 0, sizeof(*b));
	tier_of(b, group.server);
	for (i = 0; i < source->shapes->size; i++) {
		const struct ske_shape *shape = ske_shape_shown(source->shapes, i);
		struct ske_group own;

		ske_cond_resched(i);
		if (!ske_group_of(source, shape, &own))
			continue;
		add_calls_below(b, &u, source, shape, ske_groups_are_equal(own, group));
		if (!ske_groups_are_equal(own, group))
			continue;
		if (recent)
			ske_histogram_merge_recent(&b->latency, &shape->latency,
						   &shape->checkpoints.latency);
		else
			ske_histogram_merge(&b->latency, &shape->latency);
		b->partial += ske_shape_partial(shape, recent);
		b->open += shape->open;
		b->open_ns = max(b->open_ns, shape->open_ns);
		add_client(b, shape, ske_shape_count(shape, recent) + shape->open, &most);
		add_parts(b, &u, source, shape);
	}
	place_uncertain_time(b, &u);
}
