// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "model/parts.h"

/*
 * A slice's account also covers time that delayed nobody: before the request was sent, after the
 * reply, or while another tier had the work. So the true latency is shared out among the parts,
 * starting with those whose place in time is known.
 */
struct stage_times {
	__u64 true_ns, until_ns;
	double ns[PARTS];
	double waking_ns;		/* queued between a message and its slice */
	double recorded_ns[PARTS];	/* by the sketch's wait records */
};

static void add_slice(struct stage_times *times, const struct sketch_slice *slice, __u64 from,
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

	times->until_ns = max(times->until_ns, until);
	times->waking_ns += min(waking, unread);
	times->ns[PART_INBOX] += span(waking, unread);
	times->ns[SKETCH_TIME_RUN] += slice->time_ns[SKETCH_TIME_RUN];
	times->ns[SKETCH_TIME_QUEUED] += slice->time_ns[SKETCH_TIME_QUEUED] - waking;
	/* This much must have been inside. The wait records may prove more. */
	for (unsigned int time = SKETCH_TIME_LOCK; time <= SKETCH_TIME_FULL; time++)
		times->ns[time] += span(outside, slice->time_ns[time]);
}

static void add_wait(struct stage_times *times, const struct sketch_wait *wait, __u64 from)
{
	static const unsigned char part[SKETCH_REASONS] = {
		[SKETCH_WHY_FULL] = SKETCH_TIME_FULL, [SKETCH_WHY_LOCK] = SKETCH_TIME_LOCK,
		[SKETCH_WHY_IO] = SKETCH_TIME_IO,     [SKETCH_WHY_SLEEP] = SKETCH_TIME_SLEEP,
		[SKETCH_WHY_MEMORY] = SKETCH_TIME_IO,
	};

	if (part_is_blocked(part[wait->reason]))
		times->recorded_ns[part[wait->reason]] +=
			span(max(from, wait->start_ns), min(times->until_ns, wait->woken_ns));
}

static double take(double *left, double wanted)
{
	wanted = min(wanted, *left);
	*left -= wanted;
	return wanted;
}

static void allot_latency(struct parts *parts, const struct stage_times *times)
{
	double left = times->true_ns, waking, share;
	double run = times->ns[SKETCH_TIME_RUN], queued = times->ns[SKETCH_TIME_QUEUED];

	for (unsigned int time = SKETCH_TIME_LOCK; time <= SKETCH_TIME_FULL; time++)
		parts->ns[time] = take(&left, max(times->recorded_ns[time], times->ns[time]));
	waking = take(&left, times->waking_ns);
	parts->ns[PART_INBOX] = take(&left, times->ns[PART_INBOX]);
	share = run + queued > left ? left / (run + queued) : 1;
	parts->ns[SKETCH_TIME_RUN] = take(&left, run * share);
	parts->ns[SKETCH_TIME_QUEUED] = waking + take(&left, queued * share);
	parts->ns[PART_REST] = left;
}

void parts_of(struct parts *parts, const struct sketch_sketch *example, const struct sketch *sketch,
	      const struct sketch_slice *slices, const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct stage_times times[SKETCH_MAX_TIERS];

	memset(times, 0, example->nr_stages * sizeof(times[0]));
	for (unsigned int i = 0; i < head->nr_stages; i++)
		times[stage_of(example, head->stages[i].tier)].true_ns +=
			min(head->stages[i].true_ns, head->latency_ns);
	for (unsigned int i = 0; i < sketch->nr_slices; i++)
		add_slice(&times[stage_of(example, slices[i].tier)], &slices[i],
			  head->start_ns, head->start_ns + head->latency_ns);
	for (unsigned int i = 0; i < sketch->nr_copies; i++)
		add_wait(&times[stage_of(example, copies[i].tier)], &copies[i],
			 head->start_ns);
	for (unsigned int i = 0; i < example->nr_stages; i++)
		allot_latency(&parts[i], &times[i]);
}
