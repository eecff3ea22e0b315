// SPDX-License-Identifier: GPL-2.0
/* Adds the spans of each request to its service's parts and charges. */
#include "why/requests/internal.h"

#define MAX_SERVICES	2048
#define MAX_PARTS	16384
#define BINS_PER_OCTAVE	4
#define FIRST_OCTAVE	10
/* The tail begins at three times the median. If few are so slow, it is this share of them all. */
#define TAIL_BINS	7
#define TAIL_PART	20

void loss_add(struct loss *loss, __u64 count, __u64 ns, __u64 from, __u64 until)
{
	if (!ns)
		return;
	loss->first_ns = loss->ns ? min(loss->first_ns, from) : from;
	loss->last_ns = max(loss->last_ns, until);
	loss->count += count;
	loss->ns += ns;
}

/* Returns whether @choice has just taken the lead. */
static bool vote_add(struct vote *vote, __u32 choice, __u64 weight)
{
	bool wins = weight > vote->lead && (choice != vote->choice || !vote->lead);

	if (wins)
		*vote = (struct vote){ weight - vote->lead, choice };
	else
		vote->lead += choice == vote->choice ? weight : -weight;
	return wins;
}

static unsigned int latency_bin(__u64 ns)
{
	unsigned int octave = 63 - __builtin_clzll(ns | 1ULL << FIRST_OCTAVE);
	unsigned int quarter = (ns >> (octave - 2)) % BINS_PER_OCTAVE;

	return min((octave - FIRST_OCTAVE) * BINS_PER_OCTAVE + quarter, LATENCY_BINS - 1);
}

/* Helpers that a request only wakes, such as a runtime's threads, make no new service. */
static __u64 service_key(const struct sketch_sketch *head)
{
	__u64 key = (__u64)head->stages[0].tier << 48;

	for (unsigned int i = 1; i < head->nr_stages; i++)
		if (head->stages[i].calls || i == 1)
			key += XXH3_64bits(&head->stages[i].tier, sizeof(head->stages[i].tier));
	return key;
}

/* @ns is all of the exchange that is charged to it. */
static void judge(struct services *services, struct charge *charge, const struct exchange *exchange,
		  __u64 ns)
{
	const struct sketch_sketch *head = &exchange->sketch.head;
	__u64 with_waking_ns = ns;

	/* Each call costs two wake-ups. */
	for (unsigned int i = 0; charge->key.kind == CHARGE_CALLS && i < exchange->nr_spans; i++)
		with_waking_ns += exchange->spans[i].kind == CHARGE_CPU ? exchange->spans[i].ns : 0;
	if (with_waking_ns < SLOW_NS || with_waking_ns <= head->latency_ns / 2)
		return;
	loss_add(&charge->held, 1, ns, head->start_ns, head->start_ns + head->latency_ns);
	charge->held_latency_ns += head->latency_ns;
	if (charge->key.kind == CHARGE_OWN)
		charge->signalled += signals_within(services, charge->key.tier, head->start_ns,
						    head->start_ns + head->latency_ns);
	charge->calls += exchange->repeats;
}

/* Takes the first span, and all later ones with the same charge. */
static void add_charge(struct services *services, struct service *service,
		       const struct exchange *exchange, const struct time_span *first, __u64 *taken)
{
	struct charge_key key = { service, first->charged, first->kind };
	struct charge *charge = hashmap_get_within(&services->charges, MAX_PARTS, key);
	__u64 ns = 0;

	services->folded += !charge;
	for (const struct time_span *s = first; charge && s < exchange->spans + exchange->nr_spans;
	     s++) {
		if (s->charged != key.tier || s->kind != key.kind)
			continue;
		*taken |= 1ULL << (s - exchange->spans);
		ns += s->ns;
		charge->behind_ns[s->behind] += s->ns;
		charge->unread_ns += s->doing == DOING_UNREAD ? s->ns : 0;
		if (s->peer)
			vote_add(&charge->peer, s->peer, s->ns);
	}
	if (!charge)
		return;
	charge->ns += ns;
	judge(services, charge, exchange, ns);
}

/* A full table has room left for one unknown part of each service, so that the parts add up. */
static struct part *part_of(struct services *services, struct service *service,
			    const struct time_span *span)
{
	struct part *part = hashmap_get_within(
		&services->parts, MAX_PARTS, (struct part_key){ service, span->tier, span->doing });

	services->folded += !part;
	return part ?: hashmap_get(&services->parts,
				   (struct part_key){ service, SKETCH_TIER_NONE, DOING_UNKNOWN });
}

static void add_to_roles(struct services *services, const struct exchange *exchange,
			 __u64 obscure_ns)
{
	const struct sketch_sketch *head = &exchange->sketch.head;

	for (unsigned int i = 0; i < head->nr_stages; i++) {
		struct role *program = program_of(services, head->stages[i].tier);

		program->longest_ns = max(program->longest_ns, head->latency_ns);
		program->obscure_ns += obscure_ns;
		program->known_ns += head->latency_ns - obscure_ns;
	}
}

void services_add(struct services *services, const struct exchange *exchange)
{
	const struct sketch_sketch *head = &exchange->sketch.head;
	struct service *service = hashmap_get_within(&services->all, MAX_SERVICES,
						     service_key(head));
	unsigned int bin = latency_bin(head->latency_ns);
	__u64 taken = 0, obscure_ns = 0;

	if (!service) {
		services->folded++;
		return;
	}
	if (vote_add(&service->shape, head->shape, 1))
		service->example = *head;
	service->has_client = exchange->has_client;
	service->count++;
	service->uncertain += is_uncertain(head);
	service->ns += head->latency_ns;
	service->counts[bin]++;
	service->bins_ns[bin] += head->latency_ns;
	for (unsigned int i = 0; i < exchange->nr_spans; i++) {
		const struct time_span *span = &exchange->spans[i];
		struct part *part = part_of(services, service, span);

		part->ns += span->ns;
		part->bins_ns[bin] += span->ns;
		if (span->doing == DOING_RUN)
			program_of(services, span->tier)->path_run_ns += span->ns;
		service->charged_ns[span->kind] += span->ns;
		/* A parked request may wait for anything, such as I/O that it did not block on. */
		if (span->kind == CHARGE_UNKNOWN || span->doing == DOING_PARKED)
			obscure_ns += span->ns;
		if (!(taken >> i & 1))
			add_charge(services, service, exchange, span, &taken);
	}
	add_to_roles(services, exchange, obscure_ns);
}

static struct band band_of(const struct service *service, unsigned int first, unsigned int end)
{
	struct band band = { .first_bin = first, .end_bin = end };

	for (unsigned int bin = first; bin < end; bin++)
		band.count += service->counts[bin];
	return band;
}

static void find_tail(struct service *service)
{
	unsigned int median = 0, first;

	for (__u64 seen = service->counts[0]; 2 * seen < service->count;)
		seen += service->counts[++median];
	service->median_ns = service->bins_ns[median] / max(service->counts[median], 1);
	first = min(median + TAIL_BINS, LATENCY_BINS);
	service->tail = band_of(service, first, LATENCY_BINS);
	if (service->tail.count < LEAST_CASES)
		while (first && service->tail.count * TAIL_PART < service->count)
			service->tail = band_of(service, --first, LATENCY_BINS);
	/* Where all take about as long, the tail is typical too. */
	service->typical = band_of(service, 0, max(first, median + 1));
}

__u64 part_ns(const struct part *part, const struct band *band)
{
	__u64 ns = 0;

	for (unsigned int bin = band->first_bin; bin < band->end_bin; bin++)
		ns += part->bins_ns[bin];
	return ns / max(band->count, 1);
}

static int busiest_first(const void *left, const void *right)
{
	const struct service *a = left, *b = right;

	return compare(b->ns, a->ns) ?: compare(a->key, b->key);
}

static int largest_first(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return compare(b->ns, a->ns) ?: compare(a->key.tier, b->key.tier) ?:
	       compare(a->key.doing, b->key.doing);
}

void services_sum_up(struct services *services)
{
	const struct thread *thread;
	struct service *service;
	struct part *part;

	hashmap_sort(&services->all, busiest_first);
	hashmap_for_each(service, &services->all)
		find_tail(service);
	hashmap_sort(&services->parts, largest_first);
	hashmap_for_each(part, &services->parts) {
		service = part->key.service;
		*array_add(service->parts, service->nr_parts) = part;
	}
	hashmap_for_each(thread, &services->model->threads.all)
		program_of(services, thread->key.tier)->run_ns += thread->time_ns[TIME_RUN];
}
