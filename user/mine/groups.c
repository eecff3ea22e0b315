// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that have nothing to do with each other still share windows. Mined together, their
 * maximal sets are every chance mixture of them, so each group of related tiers is mined alone.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "mine/stages.h"

/* A contact counts if it is this part of each tier's busiest, so that a hub does not join all. */
#define CONTACT_PART	10

#define LEAST_SHARED	0.8	/* of the windows that either of two items has */
#define LEAST_SURPRISE	16	/* bits */

static __u16 leader_of(__u16 *leaders, __u16 tier)
{
	while (leaders[tier] != tier) {
		leaders[tier] = leaders[leaders[tier]];
		tier = leaders[tier];
	}
	return tier;
}

static void join_by_contact(const struct table *table, __u16 *leaders)
{
	const struct contact *contact;

	map_for_each(contact, &table->mining->fold->contacts) {
		__u64 count = contact_count(contact);
		__u16 one = contact->key.a, other = contact->key.b;

		if (count >= table->mining->least_support &&
		    count >= max(table->busiest[one], table->busiest[other]) / CONTACT_PART)
			leaders[leader_of(leaders, one)] = leader_of(leaders, other);
	}
}

/* A run of windows is one coincidence, however long. */
static bool coincide(const struct column *a, const struct column *b, size_t nr_windows)
{
	unsigned int most = max(a->item->support, b->item->support);
	unsigned int least = min(a->item->support, b->item->support);
	unsigned int shared = 0, runs = 0;
	__u64 carry = 0;

	if (least < LEAST_SHARED * most)
		return false;
	for (size_t i = 0; i < bits_str(nr_windows); i++) {
		__u64 both = a->windows[i] & b->windows[i];

		if (both) {
			shared += __builtin_popcountll(both);
			runs += __builtin_popcountll(both & ~(both << 1 | carry));
		}
		carry = both >> 63;
	}
	return shared >= LEAST_SHARED * (most + least - shared) &&
	       runs * log2((double)nr_windows / most) >= LEAST_SURPRISE;
}

static void join_by_coincidence(const struct table *table, __u16 *leaders)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		for (size_t j = 0; j < i; j++) {
			const struct column *a = &table->columns[i], *b = &table->columns[j];
			__u16 one = leader_of(leaders, a->series->tier);
			__u16 other = leader_of(leaders, b->series->tier);

			if (one != other && coincide(a, b, table->mining->nr_windows))
				leaders[one] = other;
		}
	}
}

static int by_group(const void *left, const void *right)
{
	const struct column *a = left, *b = right;

	return compare(a->group, b->group) ?: strcmp(a->item->tier, b->item->tier) ?:
	       (a->item > b->item) - (a->item < b->item);
}

void groups_join(struct table *table)
{
	size_t nr_tiers = table->mining->capture->nr_tiers;
	__u16 *leaders = must_zalloc(nr_tiers, sizeof(*leaders));

	for (size_t i = 0; i < nr_tiers; i++)
		leaders[i] = i;
	join_by_contact(table, leaders);
	if (!was_sampled(&table->mining->losses))
		join_by_coincidence(table, leaders);
	for (size_t i = 0; i < table->nr_columns; i++)
		table->columns[i].group = leader_of(leaders, table->columns[i].series->tier);
	array_sort(table->columns, table->nr_columns, sizeof(*table->columns), by_group);
	free(leaders);
}
