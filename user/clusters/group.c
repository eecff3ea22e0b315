// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "clusters/rows.h"
#include "lib/util.h"

/* Both halves keep their order, so that every later pass reads the table forwards. */
struct group group_divide(struct group *group,
			  bool (*passes)(const struct group *group, size_t i, const void *data),
			  const void *data)
{
	__u32 *others = must_alloc(group->count * sizeof(*others));
	size_t kept = 0, count = 0;

	for (size_t i = 0; i < group->count; i++) {
		if (passes(group, i, data))
			group->members[kept++] = group->members[i];
		else
			others[count++] = group->members[i];
	}
	memcpy(group->members + kept, others, count * sizeof(*others));
	free(others);
	group->count = kept;
	return (struct group){ group->table, group->members + kept, count };
}

static bool is_as_fast(const struct group *group, size_t i, const void *latency_ns)
{
	return group_row(group, i)->latency_ns <= *(const __u64 *)latency_ns;
}

struct group group_divide_at(struct group *group, __u64 latency_ns)
{
	return group_divide(group, is_as_fast, &latency_ns);
}

void group_quantiles(const struct group *group, const unsigned int *percents, __u64 *results,
		     unsigned int count)
{
	__u64 *values = must_zalloc(group->count, sizeof(*values));

	for (size_t i = 0; i < group->count; i++)
		values[i] = group_row(group, i)->latency_ns;
	for (unsigned int i = 0; i < count; i++)
		results[i] = percentile_of(values, group->count, percents[i]);
	free(values);
}

__u64 group_median(const struct group *group)
{
	__u64 median;

	group_quantiles(group, &(unsigned int){ 50 }, &median, 1);
	return median;
}
