// SPDX-License-Identifier: GPL-2.0
/*
 * Copies each host's sketches into the joined capture. The slice that stood in for a remote
 * server becomes the reply on its way back; before it come the request on its way there and the
 * server's own slices. The module's engine then works out the stages as it does for one host.
 */
#include <stdlib.h>
#include <string.h>

#include "hosts/join.h"
#include "kmod/engine/stitcher.h"
#include "lib/util.h"

/* Above the counter and the CPU in a sketch's id. */
#define HOST_ID_SHIFT	54
/* Less than this is rounding. */
#define LEAST_NUDGE_NS	1000

/* One host's sketch, as a part of a joined one. */
struct part {
	unsigned int host;
	__u32 salt;		/* odd. Hosts share slice ids, so these are multiplied by it */
	__u64 nudge_ns;		/* makes its times fit its caller's, if the clocks' paths differ */
};

struct origin {
	struct part part;
	const struct call *call;	/* that the slice stands in for */
};

/* Waiting for the network that no slice shows, and which a tier would be charged for. */
struct refund {
	__u16 tier, link;
	__u64 ns;
};

struct place {
	unsigned int host;
	size_t index;
};

struct grafter {
	struct join *join;
	struct capture *joined;
	struct ske_stitcher *stitcher;
	struct place *left;	/* the callees that did not fit their callers */
	size_t nr_left;

	/* The sketch in hand. Its slices and waits are the last of the joined capture's. */
	struct sketch sketch;
	struct origin origins[SKETCH_MAX_MEMBERS];
	struct refund refunds[SKETCH_MAX_MEMBERS];
	unsigned int nr_refunds;
	struct ske_member members[SKETCH_MAX_MEMBERS];
};

static const struct host *host_of(const struct grafter *g, const struct part *part)
{
	return &g->join->hosts->hosts[part->host];
}

static __u64 time_of(const struct grafter *g, const struct part *part, __u64 ns)
{
	return ns ? joined_time(g->join->hosts, host_of(g, part), ns) + part->nudge_ns : 0;
}

static __u32 tid_of(const struct part *part, __u32 tid)
{
	return tid ? part->host << HOST_TID_BITS | tid % (1U << HOST_TID_BITS) : 0;
}

static __u64 id_of(const struct part *part, __u64 id)
{
	return id ? id ^ (__u64)part->host << HOST_ID_SHIFT : 0;
}

static struct sketch_wait move_wait(const struct grafter *g, const struct part *part,
				    struct sketch_wait wait)
{
	const struct host *host = host_of(g, part);
	/* A copy must stay the same as the wait that it copies. */
	struct part plain = { .host = part->host };

	wait.sketch = id_of(part, wait.sketch);
	wait.tier = joined_tier(host, wait.tier);
	wait.waker_tier = joined_tier(host, wait.waker_tier);
	wait.behind_tier = joined_tier(host, wait.behind_tier);
	wait.space = tid_of(part, wait.space);
	wait.tid = tid_of(part, wait.tid);
	wait.tgid = tid_of(part, wait.tgid);
	wait.waker_tid = tid_of(part, wait.waker_tid);
	wait.cpu += host->first_cpu;
	wait.last_cpu += host->first_cpu;
	wait.start_ns = time_of(g, &plain, wait.start_ns);
	wait.woken_ns = time_of(g, &plain, wait.woken_ns);
	wait.ran_ns = time_of(g, &plain, wait.ran_ns);
	return wait;
}

static struct sketch_slice move_slice(const struct grafter *g, const struct part *part,
				      struct sketch_slice slice)
{
	const __u16 *events = g->join->notes[part->host].events;
	const struct host *host = host_of(g, part);

	slice.sketch = g->sketch.head.id;
	slice.id *= part->salt;
	slice.parent *= part->salt;
	slice.tid = tid_of(part, slice.tid);
	slice.tier = joined_tier(host, slice.tier);
	slice.from_tier = joined_tier(host, slice.from_tier);
	slice.asked_tier = joined_tier(host, slice.asked_tier);
	slice.sent_ns = time_of(g, part, slice.sent_ns);
	slice.start_ns = time_of(g, part, slice.start_ns);
	slice.end_ns = time_of(g, part, slice.end_ns);
	slice.until_ns = time_of(g, part, slice.until_ns);
	slice.asked_ns = time_of(g, part, slice.asked_ns);
	for (unsigned int i = 0; i < slice.nr_events; i++)
		slice.events[i] = SKETCH_EVENT_COUNT(slice.events[i]) << SKETCH_EVENT_BITS |
				  events[SKETCH_EVENT_ID(slice.events[i])];
	return slice;
}

static struct sketch_slice *slices_in_hand(const struct grafter *g)
{
	return &g->joined->slices[g->sketch.first_slice];
}

static void add_slice(struct grafter *g, struct sketch_slice slice, struct origin origin)
{
	if (g->sketch.nr_slices < SKETCH_MAX_MEMBERS)
		g->origins[g->sketch.nr_slices] = origin;
	*array_add(g->joined->slices, g->joined->nr_slices) = slice;
	g->sketch.nr_slices++;
}

static void add_members(struct grafter *g, const struct part *part, const struct sketch *sketch)
{
	const struct capture *own = host_of(g, part)->capture;
	struct call **calls = g->join->notes[part->host].call_of_slice;

	for (size_t i = sketch->first_slice; i < sketch->first_slice + sketch->nr_slices; i++)
		add_slice(g, move_slice(g, part, own->slices[i]),
			  (struct origin){ *part, calls[i] });
	for (size_t i = sketch->first_copy; i < sketch->first_copy + sketch->nr_copies; i++)
		*array_add(g->joined->copies, g->joined->nr_copies) =
			move_wait(g, part, own->copies[i]);
	g->sketch.nr_copies += sketch->nr_copies;
	g->sketch.head.header.flags |= sketch->head.header.flags & SKETCH_UNCERTAIN;
}

/* Returns how many tiers there are now. It stops counting once they are too many. */
static unsigned int note_tier(__u16 *tiers, unsigned int count, __u16 tier)
{
	for (unsigned int i = 0; i < count; i++)
		if (tiers[i] == tier)
			return count;
	if (count > SKETCH_MAX_TIERS)
		return count;
	tiers[count] = tier;
	return count + 1;
}

static bool fits(const struct grafter *g, unsigned int stand_in, const struct host *host,
		 const struct sketch *callee, __u16 link)
{
	__u16 tiers[SKETCH_MAX_TIERS + 1] = { link };
	unsigned int count = 1;

	if (g->sketch.nr_slices + 1 + callee->nr_slices > SKETCH_MAX_MEMBERS)
		return false;
	for (unsigned int i = 0; i < g->sketch.nr_slices; i++)
		if (i != stand_in)
			count = note_tier(tiers, count, slices_in_hand(g)[i].tier);
	for (size_t i = callee->first_slice; i < callee->first_slice + callee->nr_slices; i++)
		count = note_tier(tiers, count, joined_tier(host, host->capture->slices[i].tier));
	return count <= SKETCH_MAX_TIERS;
}

static struct part callee_part(const struct grafter *g, const struct origin *origin,
			       __u64 arrived_ns)
{
	const struct sighting *read = origin->call->there.read;
	struct part part = { read->host, (ske_hash64(g->sketch.nr_slices) >> 32) | 1, 0 };
	__u64 nudge_ns = time_of(g, &origin->part, caller_time(origin->call, read->message->ns)) -
			 time_of(g, &part, read->message->ns);

	part.nudge_ns = nudge_ns + LEAST_NUDGE_NS < 2 * LEAST_NUDGE_NS ? 0 : nudge_ns;
	/* Whatever the clocks did, a request is not read before it arrives. */
	part.nudge_ns += span(time_of(g, &part, read->message->ns), arrived_ns);
	return part;
}

/*
 * The callee's slices, from @first on, no longer begin or end a sketch. They have the work from
 * the request's arrival until the reply has left. Returns the tier that read the request.
 */
static __u16 hang_below(struct grafter *g, unsigned int first, const struct sketch_slice *request,
			__u64 left_ns)
{
	struct sketch_slice *slices = slices_in_hand(g);
	__u16 tier = SKETCH_TIER_NONE;

	for (struct sketch_slice *s = slices + first; s < slices + g->sketch.nr_slices; s++) {
		if (!s->parent) {
			s->parent = request->id;
			s->from_tier = request->tier;
			s->sent_ns = request->end_ns;
		}
		if (s->header.flags & SKETCH_SLICE_ROOT) {
			s->header.flags &= ~(SKETCH_SLICE_ROOT | SKETCH_SLICE_UNLINKED);
			tier = s->tier;
		}
		if ((s->header.flags & SKETCH_SLICE_ANSWER) && s->asked_ns) {
			s->asked_ns = request->end_ns;
			s->until_ns = max(s->until_ns, left_ns);
		}
		s->header.flags &= ~SKETCH_SLICE_ANSWER;
	}
	return tier;
}

static void make_transit(struct sketch_slice *slice, __u16 link, __u16 flag, __u64 from, __u64 ns)
{
	slice->header.flags = SKETCH_SLICE_NETWORK | flag;
	slice->tier = link;
	slice->sent_ns = from;
	slice->start_ns = from;
	slice->end_ns = from + ns;
	slice->until_ns = from + ns;
}

/* Whoever read the reply has had it since it arrived. */
static void deliver(struct grafter *g, const struct sketch_slice *reply)
{
	struct sketch_slice *slices = slices_in_hand(g);

	for (struct sketch_slice *s = slices; s < slices + g->sketch.nr_slices; s++) {
		if (s->parent != reply->id)
			continue;
		s->from_tier = reply->tier;
		s->sent_ns = reply->end_ns;
	}
}

static void charge_link(struct grafter *g, struct host_link *link, const struct call *call,
			__u16 caller, __u16 callee)
{
	__u64 callers_ns = call->there.send->message->handshake_ns + call->back.trailing_ns;
	__u64 callees_ns = call->there.trailing_ns;

	g->refunds[g->nr_refunds++] = (struct refund){ caller, link->tier, callers_ns };
	g->refunds[g->nr_refunds++] = (struct refund){ callee, link->tier, callees_ns };
	link->rough += call->there.read->message->doubt_ns || call->back.read->message->doubt_ns;
	*array_add(link->times_ns, link->calls) =
		call->there.transit_ns + call->back.transit_ns + callers_ns + callees_ns;
}

static void graft(struct grafter *g, unsigned int at, struct host_link *link,
		  const struct sketch *callee)
{
	const struct call *call = g->origins[at].call;
	const struct sketch_message *answer = call->back.send->message;
	struct sketch_slice request = slices_in_hand(g)[at], *reply;
	unsigned int first = g->sketch.nr_slices + 1;
	struct part part;
	__u16 callee_tier;
	__u64 left_ns;

	/* The module's ids are odd. The link must be reached before the callee is. */
	request.id--;
	make_transit(&request, link->tier, SKETCH_SLICE_REQUEST,
		     time_of(g, &g->origins[at].part, call->there.left_ns),
		     call->there.transit_ns ?: 1);
	add_slice(g, request, (struct origin){});
	part = callee_part(g, &g->origins[at], request.end_ns);
	add_members(g, &part, callee);
	left_ns = max(time_of(g, &part, call->back.left_ns), request.end_ns);
	callee_tier = hang_below(g, first, &request, left_ns);

	reply = &slices_in_hand(g)[at];
	make_transit(reply, link->tier, SKETCH_SLICE_RESPONSE, left_ns, call->back.transit_ns);
	reply->parent = answer->slice * part.salt;
	reply->from_tier = callee_tier;
	reply->asked_ns = request.sent_ns;
	reply->asked_tier = link->tier;
	deliver(g, reply);
	charge_link(g, link, call, request.from_tier, callee_tier);
}

static bool try_graft(struct grafter *g, unsigned int at)
{
	const struct call *call = g->origins[at].call;
	struct hosts *hosts = g->join->hosts;
	unsigned int from = call->there.send->host, to = call->there.read->host;
	struct host_link *link = hashmap_find(&hosts->links, (struct link_key){ from, to });
	const struct sketch *callee = &hosts->hosts[to].capture->sketches[call->callee];
	bool *is_callee = &g->join->notes[to].is_callee[call->callee];
	bool waiting = *is_callee;

	*is_callee = false;
	if (waiting && fits(g, at, &hosts->hosts[to], callee, link->tier)) {
		graft(g, at, link, callee);
		hosts->hosts[to].served++;
		return true;
	}
	if (waiting)
		*array_add(g->left, g->nr_left) = (struct place){ to, call->callee };
	hosts->calls[CALL_JOINED]--;
	hosts->calls[CALL_TOO_LARGE]++;
	hosts->strangers++;
	return false;
}

static void describe(struct grafter *g)
{
	struct sketch_sketch *head = &g->sketch.head;
	struct ske_pending pending = { .id = head->id, .root = g->members };

	for (unsigned int i = 0; i < g->sketch.nr_slices; i++) {
		struct ske_member *member = &g->members[i];

		member->slice = &slices_in_hand(g)[i];
		member->next = pending.members;
		pending.members = member;
		pending.flags |= member->header->flags;
		if (member->header->flags & SKETCH_SLICE_ROOT)
			pending.root = member;
	}
	ske_sketch_describe(g->stitcher, &pending, head->header.flags & SKETCH_UNCERTAIN, 0, head);
	for (const struct refund *r = g->refunds; r < g->refunds + g->nr_refunds; r++) {
		struct sketch_stage *charged = &head->stages[stage_of(head, r->tier)];
		__u64 ns = min(r->ns, charged->true_ns);

		charged->true_ns -= ns;
		head->stages[stage_of(head, r->link)].true_ns += ns;
	}
}

static void add_sketch(struct grafter *g, struct place place)
{
	struct part part = { .host = place.host, .salt = 1 };
	const struct host *host = host_of(g, &part);
	const struct sketch *own = &host->capture->sketches[place.index];
	struct sketch_sketch *head = &g->sketch.head;
	bool grafted = false;

	g->sketch = (struct sketch){ own->head, g->joined->nr_slices, g->joined->nr_copies, 0, 0 };
	g->nr_refunds = 0;
	head->id = id_of(&part, head->id);
	head->shape ^= ske_hash64(place.host) >> 34 << 1;
	head->start_ns = time_of(g, &part, own->head.start_ns);
	head->latency_ns = span(head->start_ns,
				time_of(g, &part, own->head.start_ns + own->head.latency_ns));
	for (unsigned int i = 0; i < head->nr_stages; i++)
		head->stages[i].tier = joined_tier(host, head->stages[i].tier);
	add_members(g, &part, own);
	/* This goes on into the slices that it adds, which may have made calls of their own. */
	for (unsigned int i = 0; i < min(g->sketch.nr_slices, SKETCH_MAX_MEMBERS); i++)
		if (g->origins[i].call)
			grafted |= try_graft(g, i);
	if (grafted)
		describe(g);
	head->nr_members = g->sketch.nr_slices + g->sketch.nr_copies;
	count_sample(g->joined, head);
	*array_add(g->joined->sketches, g->joined->nr_sketches) = g->sketch;
}

static void add_roots(struct grafter *g, struct place root)
{
	add_sketch(g, root);
	while (g->nr_left)
		add_sketch(g, g->left[--g->nr_left]);
}

void graft_sketches(struct join *join)
{
	struct grafter *g = must_zalloc(1, sizeof(*g));
	const struct hosts *hosts = join->hosts;
	struct place *roots = NULL;
	size_t nr_roots = 0;

	g->join = join;
	g->joined = join->joined;
	g->stitcher = must_zalloc(1, sizeof(*g->stitcher));
	for (unsigned int host = 0; host < hosts->count; host++) {
		const struct capture *own = hosts->hosts[host].capture;

		for (size_t i = 0; i < own->nr_sketches; i++)
			if (!join->notes[host].is_callee[i])
				*array_add(roots, nr_roots) = (struct place){ host, i };
		for (size_t i = 0; i < own->nr_waits; i++)
			*array_add(g->joined->waits, g->joined->nr_waits) =
				move_wait(g, &(struct part){ .host = host }, own->waits[i]);
	}
	for (size_t i = 0; i < nr_roots; i++)
		add_roots(g, roots[i]);
	/* Only sketches that call each other in a circle are left. */
	for (size_t i = 0; i < join->nr_calls; i++) {
		struct place callee = { join->calls[i]->there.read->host, join->calls[i]->callee };
		bool *waiting = &join->notes[callee.host].is_callee[callee.index];

		if (*waiting) {
			*waiting = false;
			add_roots(g, callee);
		}
	}
	free(roots);
	free(g->left);
	free(g->stitcher);
	free(g);
}
