// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "analysis/clusters/rows.h"
#include "base/util.h"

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

/* Fixes the answer a byte at a time, from the top: linear on any input, unlike a sort. */
__u64 group_quantile(const struct group *group, unsigned int percent)
{
	size_t count = group->count, rank = (count * percent + 99) / 100 - 1;
	__u64 *values = must_zalloc(count, sizeof(*values)), bits = 1, result;

	for (size_t i = 0; i < count; i++) {
		values[i] = group_row(group, i)->latency_ns;
		bits |= values[i];
	}
	for (int shift = (63 - __builtin_clzll(bits)) & ~7; shift >= 0 && count > 1; shift -= 8) {
		__u32 tally[256] = {}, byte = 0;
		size_t kept = 0;

		for (size_t i = 0; i < count; i++)
			tally[values[i] >> shift & 255]++;
		while (rank >= tally[byte])
			rank -= tally[byte++];
		for (size_t i = 0; i < count; i++)
			if ((values[i] >> shift & 255) == byte)
				values[kept++] = values[i];
		count = kept;
	}
	result = values[0];
	free(values);
	return result;
}
