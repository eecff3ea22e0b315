// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "why/evidence.h"

/* A launcher's first moments put strangers in one sketch too. */
#define PARTNER_SKETCHES	20

struct partners {
	struct key key;
	__u64 sketches;
};

void *evidence_entry(struct evidence *evidence, struct map *map, struct key key, size_t size)
{
	void *entry = map_get_within(map, key, size, MAX_ENTRIES);

	evidence->folded += !entry;
	return entry;
}

struct thread *evidence_thread(struct evidence *evidence, __u32 tid, __u16 tier)
{
	struct thread *thread = evidence_entry(evidence, &evidence->threads,
					       (struct key){ tid, tier, 0 }, sizeof(*thread));

	if (!thread)
		thread = map_get(&evidence->threads, (struct key){ 0, tier, 0 }, sizeof(*thread));
	thread->tid = thread->key.a;
	thread->tier = tier;
	return thread;
}

static void seen(struct thread *thread, __u64 from, __u64 until)
{
	thread->first_ns = min(thread->first_ns ?: from, from);
	thread->last_ns = max(thread->last_ns, until);
}

static struct key pair_key(__u16 one, __u16 other)
{
	return (struct key){ min(one, other), max(one, other), 0 };
}

void evidence_add_sketch(struct evidence *evidence, const struct sketch *sketch,
			 const struct sketch_slice *slices)
{
	const struct sketch_stage *stages = sketch->head.stages;

	for (const struct sketch_slice *slice = slices; slice < slices + sketch->nr_slices; slice++) {
		struct thread *thread = evidence_thread(evidence, slice->tid, slice->tier);

		thread->time_ns[TIME_RUN] += slice_cpu_ns(slice);
		seen(thread, slice->start_ns, slice->end_ns);
	}
	for (unsigned int i = 1; i < sketch->head.nr_stages; i++) {
		for (unsigned int j = 0; j < i; j++) {
			struct partners *pair = evidence_entry(evidence, &evidence->partners,
							       pair_key(stages[i].tier, stages[j].tier),
							       sizeof(*pair));

			if (pair)
				pair->sketches++;
		}
	}
}

void evidence_add_wait(struct thread *thread, const struct sketch_wait *wait)
{
	thread->tgid = wait->tgid;
	seen(thread, wait->start_ns, wait->ran_ns);
	thread->time_ns[TIME_QUEUED] += span(wait->woken_ns, wait->ran_ns);
	if (wait->reason == SKETCH_WHY_LOCK)
		thread->time_ns[TIME_LOCK] += blocked_ns(wait);
	else if (wait->reason == SKETCH_WHY_IO || wait->reason == SKETCH_WHY_MEMORY)
		thread->time_ns[TIME_DEVICE] += blocked_ns(wait);
	else if (wait->reason == SKETCH_WHY_FULL)
		thread->time_ns[TIME_FULL] += blocked_ns(wait);
	else if (wait->call == SKETCH_CALL_SLEEP)
		thread->time_ns[TIME_SLEEP] += blocked_ns(wait);
}

static void sum_up_cpus(struct evidence *evidence, __u64 run_ns)
{
	const struct capture *capture = evidence->capture;
	const struct cpu_facts *cpu;
	__u64 busy_ns = 0;

	/* The module's filters hide threads, but not busy CPUs. */
	map_for_each(cpu, &capture->facts.cpus)
		busy_ns += growth_of(&cpu->busy_ns);
	evidence->busy_ns = busy_ns ?: run_ns;
	evidence->spare_ns = span(evidence->busy_ns, evidence->window_ns * capture->hello.cpus);
}

void evidence_sum_up(struct evidence *evidence)
{
	const struct capture *capture = evidence->capture;
	const struct thread *thread;
	__u64 run_ns = 0;

	evidence->window_ns = traced_ns(evidence, capture->first_ns, capture->last_ns);
	evidence->tiers = must_zalloc(capture->nr_tiers, sizeof(*evidence->tiers));
	map_for_each(thread, &evidence->threads) {
		struct tier *tier = &evidence->tiers[thread->tier];

		run_ns += thread->time_ns[TIME_RUN];
		tier->run_ns += thread->time_ns[TIME_RUN];
		if (!in_focus(evidence, thread))
			continue;
		tier->threads++;
		for (unsigned int i = 0; i < ACTIVITIES; i++)
			tier->time_ns[i] += thread->time_ns[i];
	}
	sum_up_cpus(evidence, run_ns);
}

void evidence_free(struct evidence *evidence)
{
	map_free(&evidence->threads);
	map_free(&evidence->partners);
	map_free(&evidence->queues);
	map_free(&evidence->blames);
	map_free(&evidence->locks);
	free(evidence->tiers);
}

bool has_focus(const struct evidence *evidence)
{
	return focus_is_set(&evidence->focus);
}

/* Unless asked, the kernel's threads and the recorder are nobody's concern. */
bool in_focus(const struct evidence *evidence, const struct thread *thread)
{
	const struct sketch_tier *tier = &evidence->capture->tiers[thread->tier];
	const struct focus *focus = &evidence->focus;
	__u32 recorder = evidence->capture->facts.recorder;

	if (thread->tier == SKETCH_TIER_NONE || is_remote_tier(evidence->capture, thread->tier))
		return false;
	if (!has_focus(evidence))
		return !is_kernel_tier(evidence->capture, thread->tier) &&
		       !(recorder && thread->tid == recorder);
	return focus_matches(focus, tier, thread->tid, thread->tgid);
}

bool are_partners(const struct evidence *evidence, __u16 one, __u16 other)
{
	const struct partners *pair = map_find(&evidence->partners, pair_key(one, other));

	return one == other || (pair && pair->sketches >= PARTNER_SKETCHES);
}

__u64 active_ns(const __u64 time_ns[ACTIVITIES])
{
	__u64 total = 0;

	for (unsigned int i = 0; i < ACTIVITIES; i++)
		total += time_ns[i];
	return total;
}
