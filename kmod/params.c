// SPDX-License-Identifier: GPL-2.0
/* Module parameters and their ranges. */
#include <linux/cache.h>
#include <linux/cpumask.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/moduleparam.h>

#include "params.h"

#define CPUS_PER_STITCHER	16
#define MAX_STITCHERS		64

struct sk_params sk_params __read_mostly = {
	.threads = 4096,
	.objects = 4096,
	.tiers = 2048,
	.shapes = 256,
	.edges = 4096,
	.pending = 4096,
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
	static struct bounds name##_range = { &sk_params.name, least, most };		\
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
RANGED(stitchers, 0, 64, "Stitcher threads, or 0 for one to every 16 CPUs");
RANGED(max_age_ms, 1000, 3600000, "The age cap of a sketch");
RANGED(pause_ms, 100, 600000, "The shortest pause under a budget");

module_param_string(without, sk_params.without, sizeof(sk_params.without), 0444);
MODULE_PARM_DESC(without, "Features to leave off: faults,signals,timers,devices,renames");

void sk_params_round(void)
{
	unsigned int *sizes[] = {
		&sk_params.threads, &sk_params.objects, &sk_params.tiers, &sk_params.shapes,
		&sk_params.edges, &sk_params.pending, &sk_params.ring_kb, &sk_params.stream_kb,
		&sk_params.trace_kb, &sk_params.stitchers,
	};
	unsigned int i;

	if (!sk_params.stitchers)
		sk_params.stitchers = clamp_t(unsigned int,
					      rounddown_pow_of_two(num_possible_cpus()) /
					      CPUS_PER_STITCHER, 1, MAX_STITCHERS);
	for (i = 0; i < ARRAY_SIZE(sizes); i++)
		*sizes[i] = roundup_pow_of_two(*sizes[i]);
}
