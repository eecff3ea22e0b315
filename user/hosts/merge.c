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
#define MIN_ADJUST_NS	1000

/* One host's sketch, as a part of a joined one. */
struct part {
	unsigned int host;
	__u32 salt;		/* odd. Hosts share slice ids, so these are multiplied by it */
	__u64 adjust_ns;	/* makes its times fit its caller's, if the clocks' paths differ */
};

struct origin {
	struct part part;
	const struct call *call;	/* that the slice stands in for */
};

/* Network time that no slice shows. It is moved from the stage of @tier to that of @link. */
struct transit_charge {
	__u16 tier, link;
	__u64 ns;
};

struct sketch_ref {
	unsigned int host;
	size_t index;
};

struct merger {
	struct join *join;
	struct capture *joined;
	struct ske_stitcher *stitcher;
	struct sketch_ref *left;	/* the callees that did not fit their callers */
	size_t nr_left;

	/* The sketch being built. Its slices and waits are the last of the joined capture's. */
	struct sketch sketch;
	struct origin origins[SKETCH_MAX_MEMBERS];
	struct transit_charge transit_charges[SKETCH_MAX_MEMBERS];
	unsigned int nr_transit_charges;
	struct ske_member members[SKETCH_MAX_MEMBERS];
};

static const struct host *host_of(const struct merger *m, const struct part *part)
{
	return &m->join->hosts->hosts[part->host];
}

static __u64 time_of(const struct merger *m, const struct part *part, __u64 ns)
{
	return ns ? joined_time(m->join->hosts, host_of(m, part), ns) + part->adjust_ns : 0;
}

static __u32 tid_of(const struct part *part, __u32 tid)
{
	return tid ? part->host << HOST_TID_BITS | tid % (1U << HOST_TID_BITS) : 0;
}

static __u64 id_of(const struct part *part, __u64 id)
{
	return id ? id ^ (__u64)part->host << HOST_ID_SHIFT : 0;
}

static struct sketch_wait move_wait(const struct merger *m, const struct part *part,
				    struct sketch_wait wait)
{
	const struct host *host = host_of(m, part);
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
	wait.start_ns = time_of(m, &plain, wait.start_ns);
	wait.woken_ns = time_of(m, &plain, wait.woken_ns);
	wait.ran_ns = time_of(m, &plain, wait.ran_ns);
	return wait;
}

static struct sketch_slice move_slice(const struct merger *m, const struct part *part,
				      struct sketch_slice slice)
{
	const __u16 *events = m->join->states[part->host].events;
	const struct host *host = host_of(m, part);

	slice.sketch = m->sketch.head.id;
	slice.id *= part->salt;
	slice.parent *= part->salt;
	slice.tid = tid_of(part, slice.tid);
	slice.tier = joined_tier(host, slice.tier);
	slice.from_tier = joined_tier(host, slice.from_tier);
	slice.asked_tier = joined_tier(host, slice.asked_tier);
	slice.sent_ns = time_of(m, part, slice.sent_ns);
	slice.start_ns = time_of(m, part, slice.start_ns);
	slice.end_ns = time_of(m, part, slice.end_ns);
	slice.until_ns = time_of(m, part, slice.until_ns);
	slice.asked_ns = time_of(m, part, slice.asked_ns);
	for (unsigned int i = 0; i < slice.nr_events; i++)
		slice.events[i] = SKETCH_EVENT_COUNT(slice.events[i]) << SKETCH_EVENT_BITS |
				  events[SKETCH_EVENT_ID(slice.events[i])];
	return slice;
}

static struct sketch_slice *current_slices(const struct merger *m)
{
	return &m->joined->slices[m->sketch.first_slice];
}

static void add_slice(struct merger *m, struct sketch_slice slice, struct origin origin)
{
	if (m->sketch.nr_slices < SKETCH_MAX_MEMBERS)
		m->origins[m->sketch.nr_slices] = origin;
	*array_add(m->joined->slices, m->joined->nr_slices) = slice;
	m->sketch.nr_slices++;
}

static void add_members(struct merger *m, const struct part *part, const struct sketch *sketch)
{
	const struct capture *own = host_of(m, part)->capture;
	struct call **calls = m->join->states[part->host].call_of_slice;

	for (size_t i = sketch->first_slice; i < sketch->first_slice + sketch->nr_slices; i++)
		add_slice(m, move_slice(m, part, own->slices[i]),
			  (struct origin){ *part, calls[i] });
	for (size_t i = sketch->first_copy; i < sketch->first_copy + sketch->nr_copies; i++)
		*array_add(m->joined->copies, m->joined->nr_copies) =
			move_wait(m, part, own->copies[i]);
	m->sketch.nr_copies += sketch->nr_copies;
	m->sketch.head.header.flags |= sketch->head.header.flags & SKETCH_UNCERTAIN;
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

static bool fits(const struct merger *m, unsigned int stand_in, const struct host *host,
		 const struct sketch *callee, __u16 link)
{
	__u16 tiers[SKETCH_MAX_TIERS + 1] = { link };
	unsigned int count = 1;

	if (m->sketch.nr_slices + 1 + callee->nr_slices > SKETCH_MAX_MEMBERS)
		return false;
	for (unsigned int i = 0; i < m->sketch.nr_slices; i++)
		if (i != stand_in)
			count = note_tier(tiers, count, current_slices(m)[i].tier);
	for (size_t i = callee->first_slice; i < callee->first_slice + callee->nr_slices; i++)
		count = note_tier(tiers, count, joined_tier(host, host->capture->slices[i].tier));
	return count <= SKETCH_MAX_TIERS;
}

static struct part callee_part(const struct merger *m, const struct origin *origin,
			       __u64 arrived_ns)
{
	const struct socket_event *read = origin->call->request.read;
	struct part part = { read->host, (ske_hash64(m->sketch.nr_slices) >> 32) | 1, 0 };
	__u64 adjust_ns = time_of(m, &origin->part, caller_time(origin->call, read->message->ns)) -
			  time_of(m, &part, read->message->ns);

	part.adjust_ns = adjust_ns + MIN_ADJUST_NS < 2 * MIN_ADJUST_NS ? 0 : adjust_ns;
	/* Whatever the clocks did, a request is not read before it arrives. */
	part.adjust_ns += span(time_of(m, &part, read->message->ns), arrived_ns);
	return part;
}

/*
 * The callee's slices, from @first on, no longer begin or end a sketch. They have the work from
 * the request's arrival until the reply has left. Returns the tier that read the request.
 */
static __u16 reparent_callee(struct merger *m, unsigned int first,
			     const struct sketch_slice *request, __u64 left_ns)
{
	struct sketch_slice *slices = current_slices(m);
	__u16 tier = SKETCH_TIER_NONE;

	for (struct sketch_slice *s = slices + first; s < slices + m->sketch.nr_slices; s++) {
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
static void deliver(struct merger *m, const struct sketch_slice *reply)
{
	struct sketch_slice *slices = current_slices(m);

	for (struct sketch_slice *s = slices; s < slices + m->sketch.nr_slices; s++) {
		if (s->parent != reply->id)
			continue;
		s->from_tier = reply->tier;
		s->sent_ns = reply->end_ns;
	}
}

static void charge_link(struct merger *m, struct host_link *link, const struct call *call,
			__u16 caller, __u16 callee)
{
	__u64 callers_ns = call->request.send->message->handshake_ns + call->reply.trailing_ns;
	__u64 callees_ns = call->request.trailing_ns;

	m->transit_charges[m->nr_transit_charges++] =
		(struct transit_charge){ caller, link->tier, callers_ns };
	m->transit_charges[m->nr_transit_charges++] =
		(struct transit_charge){ callee, link->tier, callees_ns };
	link->rough += call->request.read->message->doubt_ns || call->reply.read->message->doubt_ns;
	*array_add(link->times_ns, link->calls) =
		call->request.transit_ns + call->reply.transit_ns + callers_ns + callees_ns;
}

static void join_call(struct merger *m, unsigned int at, struct host_link *link,
		      const struct sketch *callee)
{
	const struct call *call = m->origins[at].call;
	const struct sketch_message *answer = call->reply.send->message;
	struct sketch_slice request = current_slices(m)[at], *reply;
	unsigned int first = m->sketch.nr_slices + 1;
	struct part part;
	__u16 callee_tier;
	__u64 left_ns;

	/* The module's ids are odd. The link must be reached before the callee is. */
	request.id--;
	make_transit(&request, link->tier, SKETCH_SLICE_REQUEST,
		     time_of(m, &m->origins[at].part, call->request.left_ns),
		     call->request.transit_ns ?: 1);
	add_slice(m, request, (struct origin){});
	part = callee_part(m, &m->origins[at], request.end_ns);
	add_members(m, &part, callee);
	left_ns = max(time_of(m, &part, call->reply.left_ns), request.end_ns);
	callee_tier = reparent_callee(m, first, &request, left_ns);

	reply = &current_slices(m)[at];
	make_transit(reply, link->tier, SKETCH_SLICE_RESPONSE, left_ns, call->reply.transit_ns);
	reply->parent = answer->slice * part.salt;
	reply->from_tier = callee_tier;
	reply->asked_ns = request.sent_ns;
	reply->asked_tier = link->tier;
	deliver(m, reply);
	charge_link(m, link, call, request.from_tier, callee_tier);
}

static bool try_join_call(struct merger *m, unsigned int at)
{
	const struct call *call = m->origins[at].call;
	struct hosts *hosts = m->join->hosts;
	unsigned int from = call->request.send->host, to = call->request.read->host;
	struct host_link *link = hashmap_find(&hosts->links, (struct link_key){ from, to });
	const struct sketch *callee = &hosts->hosts[to].capture->sketches[call->callee];
	bool *is_callee = &m->join->states[to].is_callee[call->callee];
	bool waiting = *is_callee;

	*is_callee = false;
	if (waiting && fits(m, at, &hosts->hosts[to], callee, link->tier)) {
		join_call(m, at, link, callee);
		hosts->hosts[to].served++;
		return true;
	}
	if (waiting)
		*array_add(m->left, m->nr_left) = (struct sketch_ref){ to, call->callee };
	hosts->calls[CALL_JOINED]--;
	hosts->calls[CALL_TOO_LARGE]++;
	hosts->unjoined_requests++;
	return false;
}

static void describe(struct merger *m)
{
	struct sketch_sketch *head = &m->sketch.head;
	struct ske_pending pending = { .id = head->id, .root = m->members };

	for (unsigned int i = 0; i < m->sketch.nr_slices; i++) {
		struct ske_member *member = &m->members[i];

		member->slice = &current_slices(m)[i];
		member->next = pending.members;
		pending.members = member;
		pending.flags |= member->header->flags;
		if (member->header->flags & SKETCH_SLICE_ROOT)
			pending.root = member;
	}
	ske_sketch_describe(m->stitcher, &pending, head->header.flags & SKETCH_UNCERTAIN, 0, head);
	for (const struct transit_charge *r = m->transit_charges;
	     r < m->transit_charges + m->nr_transit_charges; r++) {
		struct sketch_stage *charged = &head->stages[stage_of(head, r->tier)];
		__u64 ns = min(r->ns, charged->true_ns);

		charged->true_ns -= ns;
		head->stages[stage_of(head, r->link)].true_ns += ns;
	}
}

static void add_sketch(struct merger *m, struct sketch_ref place)
{
	struct part part = { .host = place.host, .salt = 1 };
	const struct host *host = host_of(m, &part);
	const struct sketch *own = &host->capture->sketches[place.index];
	struct sketch_sketch *head = &m->sketch.head;
	bool has_callees = false;

	m->sketch = (struct sketch){ own->head, m->joined->nr_slices, m->joined->nr_copies, 0, 0 };
	m->nr_transit_charges = 0;
	head->id = id_of(&part, head->id);
	head->shape ^= ske_hash64(place.host) >> 34 << 1;
	head->start_ns = time_of(m, &part, own->head.start_ns);
	head->latency_ns = span(head->start_ns,
				time_of(m, &part, own->head.start_ns + own->head.latency_ns));
	for (unsigned int i = 0; i < head->nr_stages; i++)
		head->stages[i].tier = joined_tier(host, head->stages[i].tier);
	add_members(m, &part, own);
	/* This goes on into the slices that it adds, which may have made calls of their own. */
	for (unsigned int i = 0; i < min(m->sketch.nr_slices, SKETCH_MAX_MEMBERS); i++)
		if (m->origins[i].call)
			has_callees |= try_join_call(m, i);
	if (has_callees)
		describe(m);
	head->nr_members = m->sketch.nr_slices + m->sketch.nr_copies;
	count_sample(m->joined, head);
	*array_add(m->joined->sketches, m->joined->nr_sketches) = m->sketch;
}

static void add_roots(struct merger *m, struct sketch_ref root)
{
	add_sketch(m, root);
	while (m->nr_left)
		add_sketch(m, m->left[--m->nr_left]);
}

void merge_sketches(struct join *join)
{
	struct merger *m = must_zalloc(1, sizeof(*m));
	const struct hosts *hosts = join->hosts;
	struct sketch_ref *roots = NULL;
	size_t nr_roots = 0;

	m->join = join;
	m->joined = join->joined;
	m->stitcher = must_zalloc(1, sizeof(*m->stitcher));
	for (unsigned int host = 0; host < hosts->count; host++) {
		const struct capture *own = hosts->hosts[host].capture;

		for (size_t i = 0; i < own->nr_sketches; i++)
			if (!join->states[host].is_callee[i])
				*array_add(roots, nr_roots) = (struct sketch_ref){ host, i };
		for (size_t i = 0; i < own->nr_waits; i++)
			*array_add(m->joined->waits, m->joined->nr_waits) =
				move_wait(m, &(struct part){ .host = host }, own->waits[i]);
	}
	for (size_t i = 0; i < nr_roots; i++)
		add_roots(m, roots[i]);
	/* Only sketches that call each other in a circle are left. */
	for (size_t i = 0; i < join->nr_calls; i++) {
		struct sketch_ref callee = { join->calls[i]->request.read->host,
					     join->calls[i]->callee };
		bool *waiting = &join->states[callee.host].is_callee[callee.index];

		if (*waiting) {
			*waiting = false;
			add_roots(m, callee);
		}
	}
	free(roots);
	free(m->left);
	free(m->stitcher);
	free(m);
}
