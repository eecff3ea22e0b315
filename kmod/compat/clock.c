// SPDX-License-Identifier: GPL-2.0
/* The slow path of the probes' clock. */
#include <linux/irqflags.h>
#include <linux/math64.h>

#include "clock.h"

#ifdef CONFIG_X86_64
u64 ske_clock_rebase(struct ske_clock *clock)
{
	u64 before = rdtsc(), now = ktime_get_mono_fast_ns(), after = rdtsc();

	clock->valid_cycles = 0;
	/* The base is behind by up to the time between the readings. Allow half a microsecond. */
	if (check_tsc_unstable() || after - before > tsc_khz / 2048)
		return now;
	clock->cycles = after;
	clock->ns = now;
	clock->scale = div_u64((u64)NSEC_PER_MSEC << 32, tsc_khz ?: 1);
	clock->valid_cycles = tsc_khz;
	return now;
}
#endif
