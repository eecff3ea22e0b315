// SPDX-License-Identifier: GPL-2.0
#include "report/density.h"

static void widen(struct density *density)
{
	for (size_t i = 0; i < DENSITY_BINS; i++)
		density->bins[i] =
			i < DENSITY_BINS / 2 ? density->bins[2 * i] + density->bins[2 * i + 1] : 0;
	density->shift++;
}

void density_add(struct density *density, __u64 ns)
{
	while (ns >> density->shift >= DENSITY_BINS)
		widen(density);
	density->bins[ns >> density->shift]++;
	density->total++;
}

struct window density_window(const struct density *density, __u64 length_ns, __u64 ns, __u64 most)
{
	size_t end = density_bin(density, length_ns);
	size_t first = min(density_bin(density, ns), end), last = first;
	__u64 count = density->bins[first];

	if (density->total <= most)
		return (struct window){ 0, length_ns };
	for (bool grew = true; grew;) {
		grew = false;
		if (first && count + density->bins[first - 1] <= most) {
			count += density->bins[--first];
			grew = true;
		}
		if (last < end && count + density->bins[last + 1] <= most) {
			count += density->bins[++last];
			grew = true;
		}
	}
	return (struct window){
		(__u64)first << density->shift,
		last == end ? length_ns : ((__u64)(last + 1) << density->shift) - 1,
	};
}
