// SPDX-License-Identifier: GPL-2.0
/*
 * A slice's account also covers time that delayed nobody: before the request was sent, after the
 * reply, or while another tier had the work. So true latency is a budget, which is handed out
 * first to the parts whose place in time is known.
 */
#include <string.h>

#include "clusters/parts.h"
#include "lib/util.h"

struct claims {
	__u64 true_ns, until_ns;
	double ns[PARTS];
	double waking_ns;		/* queued between a message and its slice */
	double recorded_ns[PARTS];	/* by the sketch's wait records */
};

static double lesser(double a, double b)
{
	return a < b ? a : b;
}

static void claim_slice(struct claims *claims, const struct sketch_slice *slice, __u64 from,
			__u64 until)
{
	__u64 length = span(slice->start_ns, slice->end_ns), total = 0, outside, unread, waking;

	until = min(until, slice->until_ns);
	outside = span(span(max(from, slice->start_ns), until), length);
	unread = span(max(from, slice->sent_ns), min(until, slice->start_ns));
	for (unsigned int time = 0; time < SKETCH_TIMES; time++)
		total += slice->time_ns[time];
	/* Only queueing makes an account longer than its slice. */
	waking = min(span(length, total), slice->time_ns[SKETCH_TIME_QUEUED]);

	claims->until_ns = max(claims->until_ns, until);
	claims->waking_ns += min(waking, unread);
	claims->ns[PART_INBOX] += span(waking, unread);
	claims->ns[SKETCH_TIME_RUN] += slice->time_ns[SKETCH_TIME_RUN];
	claims->ns[SKETCH_TIME_QUEUED] += slice->time_ns[SKETCH_TIME_QUEUED] - waking;
	/* This much must have been inside. The wait records may prove more. */
	for (unsigned int time = SKETCH_TIME_LOCK; time <= SKETCH_TIME_FULL; time++)
		claims->ns[time] += span(outside, slice->time_ns[time]);
}

static void claim_wait(struct claims *claims, const struct sketch_wait *wait, __u64 from)
{
	static const unsigned char part[SKETCH_REASONS] = {
		[SKETCH_WHY_FULL] = SKETCH_TIME_FULL, [SKETCH_WHY_LOCK] = SKETCH_TIME_LOCK,
		[SKETCH_WHY_IO] = SKETCH_TIME_IO,     [SKETCH_WHY_SLEEP] = SKETCH_TIME_SLEEP,
		[SKETCH_WHY_MEMORY] = SKETCH_TIME_IO,
	};

	if (part_is_blocked(part[wait->reason]))
		claims->recorded_ns[part[wait->reason]] +=
			span(max(from, wait->start_ns), min(claims->until_ns, wait->woken_ns));
}

static double grant(double *left, double claim)
{
	claim = lesser(claim, *left);
	*left -= claim;
	return claim;
}

static void settle(struct parts *parts, const struct claims *claims)
{
	double left = claims->true_ns, waking, share;
	double run = claims->ns[SKETCH_TIME_RUN], queued = claims->ns[SKETCH_TIME_QUEUED];

	for (unsigned int time = SKETCH_TIME_LOCK; time <= SKETCH_TIME_FULL; time++) {
		double recorded = claims->recorded_ns[time], least = claims->ns[time];

		parts->ns[time] = grant(&left, recorded > least ? recorded : least);
	}
	waking = grant(&left, claims->waking_ns);
	parts->ns[PART_INBOX] = grant(&left, claims->ns[PART_INBOX]);
	share = run + queued > left ? left / (run + queued) : 1;
	parts->ns[SKETCH_TIME_RUN] = grant(&left, run * share);
	parts->ns[SKETCH_TIME_QUEUED] = waking + grant(&left, queued * share);
	parts->ns[PART_REST] = left;
}

void parts_of(struct parts *parts, const struct sketch_sketch *example, const struct sketch *sketch,
	      const struct sketch_slice *slices, const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct claims claims[SKETCH_MAX_TIERS];

	memset(claims, 0, example->nr_stages * sizeof(claims[0]));
	for (unsigned int i = 0; i < head->nr_stages; i++)
		claims[stage_of(example, head->stages[i].tier)].true_ns +=
			min(head->stages[i].true_ns, head->latency_ns);
	for (unsigned int i = 0; i < sketch->nr_slices; i++)
		claim_slice(&claims[stage_of(example, slices[i].tier)], &slices[i], head->start_ns,
			    head->start_ns + head->latency_ns);
	for (unsigned int i = 0; i < sketch->nr_copies; i++)
		claim_wait(&claims[stage_of(example, copies[i].tier)], &copies[i], head->start_ns);
	for (unsigned int i = 0; i < example->nr_stages; i++)
		settle(&parts[i], &claims[i]);
}
