// SPDX-License-Identifier: GPL-2.0
/* engine CPUS REQUESTS: generated traffic, for callgrind. Prints "SLICES SHARDS IMBALANCE". */
#include <err.h>
#include <stdlib.h>

#include "engine/thread.h"
#include "traffic.h"

void *ske_zalloc(size_t count, size_t size)
{
	return calloc(count, size);
}

void ske_zfree(void *memory)
{
	free(memory);
}

/* The traffic is TCP, whose positions are known without asking. */
bool ske_ref_is_empty(const struct ske_ref *ref)
{
	abort();
}

int main(int argc, char **argv)
{
	long cpus = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	struct traffic_totals totals;
	struct traffic *traffic;

	if (cpus < 2 || cpus > 256 || (cpus & (cpus - 1)))
		errx(2, "usage: engine CPUS REQUESTS, with a power of two from 2 to 256 CPUs");
	traffic = traffic_start((struct traffic_plan){ .cpus = cpus });
	traffic_run(traffic, strtol(argv[2], NULL, 10));
	totals = traffic_stop(traffic);
	if (totals.counters[SKE_SKETCHES] != totals.requests)
		errx(1, "%llu requests gave %llu sketches", totals.requests,
		     totals.counters[SKE_SKETCHES]);
	printf("%llu %u %f\n", totals.counters[SKE_SLICES], totals.shards, traffic_imbalance(&totals));
	return 0;
}
