// SPDX-License-Identifier: GPL-2.0
/* Module parameters and their ranges. */
#include <linux/cache.h>
#include <linux/cpumask.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/pid_namespace.h>

#include "params.h"

#define CPUS_PER_STITCHER	16
#define MAX_STITCHERS		64
#define LEAST_PLACES		4096U
#define MOST_THREADS		1048576UL
#define THREADS_PER_CPU		256
/* A thread's share of all tables that scale with threads. They get at most 1/16 of memory. */
#define BYTES_PER_THREAD	2560
#define MEMORY_PARTS		16

struct ske_params ske_params __read_mostly = {
	.tiers = 4096,
	.shapes = 256,
	.ring_kb = 512,
	.stream_kb = 2048,
	.trace_kb = 4096,
	.max_age_ms = 30000,
	.pause_ms = 2000,
};

struct bounds {
	unsigned int *value;
	unsigned int least, most;
};

static int set_in_range(const char *text, const struct kernel_param *param)
{
	const struct bounds *range = param->arg;
	unsigned int value;

	if (kstrtouint(text, 0, &value) || value < range->least || value > range->most) {
		pr_err("%s must be a number in the range %u-%u\n", param->name, range->least,
		       range->most);
		return -EINVAL;
	}
	*range->value = value;
	return 0;
}

static int get_in_range(char *text, const struct kernel_param *param)
{
	return sprintf(text, "%u\n", *((const struct bounds *)param->arg)->value);
}

static const struct kernel_param_ops range_ops = {
	.set = set_in_range,
	.get = get_in_range,
};

#define RANGED(name, least, most, what)							\
	static struct bounds name##_range = { &ske_params.name, least, most };		\
	module_param_cb(name, &range_ops, &name##_range, 0444);				\
	MODULE_PARM_DESC(name, what " (" #least "-" #most ")")

RANGED(threads, 64, 1048576, "Threads followed at once");
RANGED(objects, 64, 1048576, "Pipes, queues and connections");
RANGED(tiers, 64, 32768, "Distinct tiers");
RANGED(shapes, 16, 16384, "Shapes, for each stitcher");
RANGED(edges, 64, 1048576, "Edges, for each stitcher");
RANGED(pending, 256, 1048576, "Unfinished sketches, for each stitcher");
RANGED(ring_kb, 16, 65536, "KiB of ring for each CPU");
RANGED(stream_kb, 256, 1048576, "KiB of buffer that stream readers share");
RANGED(trace_kb, 128, 131072, "KiB of ring for each CPU, while single events are recorded");
RANGED(stitchers, 0, 64, "Stitcher threads, or 0 for one to every 16 online CPUs");
RANGED(max_age_ms, 1000, 3600000, "The age cap of a sketch");
RANGED(pause_ms, 100, 600000, "The shortest pause under a budget");

module_param_string(without, ske_params.without, sizeof(ske_params.without), 0444);
MODULE_PARM_DESC(without, "Features to leave off: faults,signals,timers,devices,renames,io_uring");

/* The sizes given as parameters; 0 for automatic. */
static struct ske_sizes given;

static unsigned int stitchers_for(unsigned int cpus)
{
	return given.stitchers ?:
		       clamp_t(unsigned int, rounddown_pow_of_two(cpus) / CPUS_PER_STITCHER, 1,
			       MAX_STITCHERS);
}

/* The thread table works well until it is two thirds full. */
static unsigned int places_for_threads(void)
{
	unsigned long tasks = READ_ONCE(init_pid_ns.pid_allocated) & ~PIDNS_ADDING;
	unsigned long wanted =
		max(tasks + tasks / 2, (unsigned long)THREADS_PER_CPU * num_online_cpus());
	unsigned long most = totalram_pages() / MEMORY_PARTS * PAGE_SIZE / BYTES_PER_THREAD;

	return min3(roundup_pow_of_two(wanted), rounddown_pow_of_two(most + 1), MOST_THREADS);
}

/* The sizes that the machine needs now. Sizes never shrink. */
struct ske_sizes ske_params_fit(void)
{
	unsigned int places = max(places_for_threads(), LEAST_PLACES);
	unsigned int stitchers = max(stitchers_for(num_online_cpus()), ske_params.stitchers);
	unsigned int share = max(places / stitchers, LEAST_PLACES);

	return (struct ske_sizes) {
		.threads = given.threads ?: max(places, ske_params.threads),
		.objects = given.objects ?: max(places, ske_params.objects),
		.edges = given.edges ?: max(share, ske_params.edges),
		.pending = given.pending ?: max(share, ske_params.pending),
		.stitchers = stitchers,
	};
}

void ske_params_init(void)
{
	unsigned int *sizes[] = {
		&ske_params.threads, &ske_params.objects, &ske_params.tiers, &ske_params.shapes,
		&ske_params.edges, &ske_params.pending, &ske_params.ring_kb, &ske_params.stream_kb,
		&ske_params.trace_kb, &ske_params.stitchers,
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(sizes); i++)
		if (*sizes[i])
			*sizes[i] = roundup_pow_of_two(*sizes[i]);
	given = ske_params.sizes;
	ske_params.sizes = ske_params_fit();
	ske_params.most_stitchers = stitchers_for(num_possible_cpus());
}
