// SPDX-License-Identifier: GPL-2.0
/* The calls within one sketch, and whether there are too many of them. */
#include "why/requests/internal.h"

#define MOST_CALLS	10

static int by_time(const void *left, const void *right)
{
	const struct call *a = left, *b = right;

	return compare(a->from_ns, b->from_ns);
}

size_t list_calls(struct call *calls, const struct sketch_slice *slices,
		  const struct sketch_slice *end)
{
	size_t count = 0;

	for (const struct sketch_slice *s = slices; s < end && count < SKETCH_MAX_MEMBERS; s++) {
		const struct sketch_slice *last = is_stand_in(s) ? s : NULL;

		if (!(s->header.flags & SKETCH_SLICE_REQUEST))
			continue;
		for (const struct sketch_slice *r = slices; r < end; r++)
			if (r->header.flags & SKETCH_SLICE_RESPONSE && r->asked_ns == s->sent_ns &&
			    (!last || r->until_ns > last->until_ns))
				last = r;
		if (last && last->until_ns > s->sent_ns)
			calls[count++] = (struct call){ s, last, s->sent_ns, last->until_ns };
	}
	array_sort(calls, count, sizeof(*calls), by_time);
	return count;
}

/* Are the calls to @stage many, made one after another, and most of the exchange? */
static bool is_called_repeatedly(const struct exchange *exchange, const struct sketch_stage *stage)
{
	const struct sketch_sketch *head = &exchange->sketch.head;
	__u64 first_ns = 0, last_ns = 0, total_ns = 0, longest_ns = 0, count = 0, overlaps = 0;

	for (const struct call *c = exchange->calls; c < exchange->calls + exchange->nr_calls;
	     c++) {
		if (c->request->tier != stage->tier || c->from_ns < head->start_ns ||
		    c->from_ns > head->start_ns + head->latency_ns)
			continue;
		overlaps += c->from_ns < last_ns;
		first_ns = first_ns ?: c->from_ns;
		last_ns = max(last_ns, c->until_ns);
		total_ns += c->until_ns - c->from_ns;
		longest_ns = max(longest_ns, c->until_ns - c->from_ns);
		count++;
	}
	/* The calls that were folded are taken to be like the rest. */
	return count > MOST_CALLS && overlaps <= count / 4 && longest_ns < total_ns / 2 &&
	       last_ns - first_ns > head->latency_ns / 2 &&
	       total_ns / count * max(stage->calls, count) >= (last_ns - first_ns) / 10;
}

/* Neither the caller nor the tier that it calls is slow, so their time is charged to the calls. */
void charge_repeated_calls(struct exchange *exchange)
{
	const struct sketch_sketch *head = &exchange->sketch.head;
	const struct sketch_stage *most = head->stages;
	__u16 caller;

	for (unsigned int i = 1; i < head->nr_stages; i++)
		if (head->stages[i].calls > most->calls)
			most = &head->stages[i];
	if (most->calls <= MOST_CALLS || !is_called_repeatedly(exchange, most))
		return;
	caller = head->stages[most->caller].tier;
	exchange->repeats = most->calls;
	for (struct time_span *s = exchange->spans; s < exchange->spans + exchange->nr_spans; s++) {
		if ((s->charged != caller && s->charged != most->tier) ||
		    (s->kind != CHARGE_OWN && s->kind != CHARGE_TRANSIT))
			continue;
		s->kind = CHARGE_CALLS;
		s->charged = caller;
		s->peer = most->tier;
	}
}
