// SPDX-License-Identifier: GPL-2.0
/*
 * No message arrives before it is sent. So each one from A to B sets a ceiling on how far B's
 * clock is ahead, and each one back sets a floor. Say the fastest each way seem to take 5.0003 s
 * and -4.9999 s: B is 5.0001 s ahead, give or take 0.2 ms. Nothing can narrow that, because a
 * slow way there and a fast way back look just like a clock that is ahead. With drift, the
 * offset is the line that leaves the widest gap between floors and ceilings.
 */
#include <math.h>
#include <stdlib.h>

#include "hosts/join.h"
#include "lib/hashmap.h"
#include "lib/util.h"

/* NTP slews each of two clocks by 500 ppm at most. */
#define MAX_DRIFT	1e-3
#define SEARCH_STEPS	40
#define FAR_NS		0x1p60

enum { CEILINGS, FLOORS };

/* Relative to the pair's first, so that a double holds it exactly. Floors are negated. */
struct bound {
	double at, offset;
};

struct clock_pair {
	struct link_key key;	/* from the host with the lower index */
	struct skew skew;
	struct bounds {
		struct bound *items;
		size_t count;
		bool precise;	/* else only the kernel's tick dated them */
	} bounds[2];
};

static __s64 round_ns(double ns)
{
	return llround(fmax(-FAR_NS, fmin(ns, FAR_NS)));
}

static __u64 apply(const struct skew *skew, __u64 ns)
{
	return ns + skew->offset_ns + round_ns(skew->drift * (__s64)(ns - skew->at_ns));
}

static __u64 undo(const struct skew *skew, __u64 ns)
{
	ns -= skew->offset_ns;
	return ns - round_ns(skew->drift / (1 + skew->drift) * (__s64)(ns - skew->at_ns));
}

/* A time of host @from, by the clock of @to, the other host of the pair. */
static __u64 convert(const struct skew *skew, size_t from, size_t to, __u64 ns)
{
	return from < to ? apply(skew, ns) : undo(skew, ns);
}

__u64 caller_time(const struct call *call, __u64 ns)
{
	return convert(call->skew, call->request.read->host, call->request.send->host, ns);
}

__u64 joined_time(const struct hosts *hosts, const struct host *host, __u64 ns)
{
	__s64 joined = undo(&host->skew, ns) + hosts->shift_ns;

	/* A wait may have begun before the first host was started. */
	return !ns ? 0 : joined > 0 ? joined : 1;
}

static void add_bound(struct clock_pair *pair, const struct transfer *transfer)
{
	const struct sketch_message *read = transfer->read->message;
	bool outward = transfer->send->host < transfer->read->host;
	struct bounds *bounds = &pair->bounds[outward ? CEILINGS : FLOORS];
	__u64 at_ns = outward ? transfer->timed->ns : read->arrived_ns;
	__u64 offset_ns = (outward ? read->arrived_ns : transfer->timed->ns) - at_ns;

	if (!pair->bounds[CEILINGS].count && !pair->bounds[FLOORS].count)
		pair->skew = (struct skew){ .at_ns = at_ns, .offset_ns = offset_ns };
	if (bounds->precise && read->doubt_ns)
		return;
	if (!bounds->precise && !read->doubt_ns)
		bounds->count = 0;
	bounds->precise = !read->doubt_ns;
	*array_add(bounds->items, bounds->count) = (struct bound){
		.at = (__s64)(at_ns - pair->skew.at_ns) * (outward ? 1.0 : -1.0),
		.offset = (__s64)(offset_ns - pair->skew.offset_ns) * (outward ? 1.0 : -1.0),
	};
}

static double lowest(const struct bounds *bounds, double drift)
{
	double least = INFINITY;

	for (size_t i = 0; i < bounds->count; i++)
		least = fmin(least, bounds->items[i].offset - drift * bounds->items[i].at);
	return least;
}

static double gap(const struct clock_pair *pair, double drift)
{
	return lowest(&pair->bounds[CEILINGS], drift) + lowest(&pair->bounds[FLOORS], drift);
}

/* The gap is concave in the drift. If it only grows, there are too few messages to tell. */
static double best_drift(const struct clock_pair *pair)
{
	double low = -MAX_DRIFT, high = MAX_DRIFT;

	for (int i = 0; i < SEARCH_STEPS; i++) {
		double third = (high - low) / 3;

		if (gap(pair, low + third) < gap(pair, high - third))
			low += third;
		else
			high -= third;
	}
	return low == -MAX_DRIFT || high == MAX_DRIFT ? 0 : low;
}

/* Jitter alone suggests some drift, so it must widen the gap by a third to be believed. */
static void fit(struct clock_pair *pair)
{
	double drift = best_drift(pair), widest = gap(pair, drift), gain = widest - gap(pair, 0);
	struct skew *skew = &pair->skew;
	double ceiling, floor;

	if (gain > fabs(widest) / 4) {
		skew->drift = drift;
		gain = 0;
	}
	ceiling = lowest(&pair->bounds[CEILINGS], skew->drift);
	floor = -lowest(&pair->bounds[FLOORS], skew->drift);
	skew->offset_ns = (__u64)skew->offset_ns + round_ns((ceiling + floor) / 2);
	skew->uncertainty_ns = round_ns(fabs(widest) / 2 + fabs(gain));
}

/*
 * Negative if the clocks were not steady. Where only the kernel's tick dates an end, the message
 * is taken to be as fast as it may have been, but no faster than the link has been seen to be.
 */
static __s64 time_transfer(const struct call *call, struct transfer *transfer)
{
	const struct sketch_message *send = transfer->timed, *read = transfer->read->message;
	__u64 fastest_ns = call->skew->uncertainty_ns, held_ns;
	__s64 ns = round_ns((__s64)(read->arrived_ns - convert(call->skew, transfer->send->host,
							       transfer->read->host, send->ns)));

	held_ns = min(span(send->ns, send->left_ns), span(fastest_ns, ns > 0 ? ns : 0));
	transfer->left_ns =
		transfer->send->message->ns + (send == transfer->send->message ? held_ns : 0);
	ns -= held_ns;
	return read->doubt_ns ? round_ns(fmax(ns - read->doubt_ns, fastest_ns)) : ns;
}

/* Time between two reads is the network's if the bytes had been sent, and had yet to arrive. */
static __u64 trailing(const struct call *call, const struct transfer *transfer)
{
	const struct socket_event *send = transfer->send, *last = send + send->run - 1;
	const struct socket_event *end = transfer->read + transfer->read->run;
	__u64 total = 0;

	for (const struct socket_event *read = transfer->read + 1; read < end; read++) {
		const struct sketch_message *timed = timed_send(&send, read->message);
		__u64 sent_ns;

		if (!timed)
			break;
		/* The callee has the work until its last send, whatever is on the way meanwhile. */
		timed = transfer == &call->reply ? last->message : timed;
		sent_ns = convert(call->skew, send->host, read->host, timed->left_ns ?: timed->ns);
		total += span(max(sent_ns, read[-1].message->ns),
			      span(read->message->doubt_ns, read->message->arrived_ns));
	}
	return total;
}

static struct clock_pair *pair_of(struct join *join, const struct call *call)
{
	unsigned int one = call->request.send->host, other = call->request.read->host;

	return hashmap_get(&join->pairs, (struct link_key){ min(one, other), max(one, other) });
}

/* The offset cancels in the sum of the two ways, so that is what must be kept. */
static void time_call(struct call *call, const struct clock_pair *pair)
{
	__s64 request, both;

	call->skew = &pair->skew;
	request = time_transfer(call, &call->request);
	both = request + time_transfer(call, &call->reply);
	both = both > 0 ? both : 0;
	call->request.transit_ns = request > 0 ? min(request, both) : 0;
	call->reply.transit_ns = both - call->request.transit_ns;
	call->request.trailing_ns = trailing(call, &call->request);
	call->reply.trailing_ns = trailing(call, &call->reply);
}

static void derive_clock(struct host *hosts, const struct clock_pair *pair, size_t from, size_t to)
{
	const struct skew *known = &hosts[from].skew;
	__u64 then_ns = convert(&pair->skew, from, to, apply(known, known->at_ns));

	hosts[to].source = hosts[from].source == CLOCK_REFERENCE ? CLOCK_BY_MESSAGES :
								   hosts[from].source;
	hosts[to].skew = (struct skew){
		.at_ns = known->at_ns,
		.offset_ns = then_ns - known->at_ns,
		.drift = known->drift + (from < to ? pair->skew.drift : -pair->skew.drift),
		.uncertainty_ns = known->uncertainty_ns + pair->skew.uncertainty_ns,
	};
}

/* Derive the most certain clock from one that is set. False if no call leads to another. */
static bool set_next(struct join *join, bool *is_set)
{
	struct host *hosts = join->hosts->hosts;
	const struct clock_pair *pair, *best = NULL;
	size_t from = 0, to;
	__u64 least = 0;

	hashmap_for_each(pair, &join->pairs) {
		size_t known = is_set[pair->key.from] ? pair->key.from : pair->key.to;
		__u64 uncertainty = hosts[known].skew.uncertainty_ns + pair->skew.uncertainty_ns;

		if (is_set[pair->key.from] == is_set[pair->key.to] ||
		    (best && uncertainty >= least))
			continue;
		best = pair;
		least = uncertainty;
		from = known;
	}
	if (!best)
		return false;
	to = best->key.from + best->key.to - from;
	derive_clock(hosts, best, from, to);
	is_set[to] = true;
	return true;
}

static void guess_clock(struct host *host, const struct host *first)
{
	const struct host_facts *own = &host->capture->facts.host;
	const struct host_facts *other = &first->capture->facts.host;

	host->skew.at_ns = first->capture->first_ns;
	if (host == first) {
		host->source = CLOCK_REFERENCE;
	} else if (own->wall_ns && other->wall_ns) {
		host->source = CLOCK_BY_WALL;
		host->skew.offset_ns = boot_wall_ns(other) - boot_wall_ns(own);
	} else {
		host->source = CLOCK_BY_START;
		host->skew.offset_ns = host->capture->first_ns - first->capture->first_ns;
	}
}

static void set_clocks(struct join *join)
{
	struct hosts *hosts = join->hosts;
	bool *is_set = must_zalloc(hosts->count, sizeof(*is_set));

	for (size_t i = 0; i < hosts->count; i++) {
		struct host *host = &hosts->hosts[i];
		__u64 first_ns;

		if (!is_set[i]) {
			guess_clock(host, hosts->hosts);
			is_set[i] = true;
			while (set_next(join, is_set))
				;
		}
		first_ns = undo(&host->skew, host->capture->first_ns);
		if ((__s64)first_ns <= 0)
			hosts->shift_ns = max(hosts->shift_ns, SEC - first_ns);
	}
	free(is_set);
}

void compare_clocks(struct join *join)
{
	struct clock_pair *pair;

	for (size_t i = 0; i < join->nr_calls; i++) {
		pair = pair_of(join, join->calls[i]);
		add_bound(pair, &join->calls[i]->request);
		add_bound(pair, &join->calls[i]->reply);
	}
	hashmap_for_each(pair, &join->pairs) {
		fit(pair);
		free(pair->bounds[CEILINGS].items);
		free(pair->bounds[FLOORS].items);
	}
	for (size_t i = 0; i < join->nr_calls; i++)
		time_call(join->calls[i], pair_of(join, join->calls[i]));
	set_clocks(join);
}
