/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CLOCK_MONOTONIC, for probes. Reading it costs more than most probes' other
 * work, so where the kernel trusts the TSC, each CPU reads the real clock once a
 * millisecond and counts cycles in between. The base and NTP's greatest slew can
 * each make it wrong by half a microsecond. Preemption must be off.
 */
#ifndef SKE_COMPAT_CLOCK_H
#define SKE_COMPAT_CLOCK_H

#include <linux/ktime.h>

#ifdef CONFIG_X86_64

#include <asm/tsc.h>

struct ske_clock {
	u64 cycles;
	u64 valid_cycles;
	u64 scale;		/* nanoseconds a cycle, shifted by 32 */
	u64 ns;
};

u64 ske_clock_rebase(struct ske_clock *clock);

/* The fast path, with no function calls. Returns false if ske_clock_read() is needed. */
static __always_inline bool ske_clock_try_read(const struct ske_clock *clock, u64 *now)
{
	u64 cycles = rdtsc() - clock->cycles;

	if (unlikely(cycles >= clock->valid_cycles))
		return false;
	*now = clock->ns + (cycles * clock->scale >> 32);
	return true;
}

static __always_inline u64 ske_clock_read(struct ske_clock *clock)
{
	u64 now;

	return likely(ske_clock_try_read(clock, &now)) ? now : ske_clock_rebase(clock);
}

#else

struct ske_clock {
};

static __always_inline u64 ske_clock_read(struct ske_clock *clock)
{
	return ktime_get_mono_fast_ns();
}

static __always_inline bool ske_clock_try_read(const struct ske_clock *clock, u64 *now)
{
	*now = ktime_get_mono_fast_ns();
	return true;
}

#endif

/*
 * For a probe that may have interrupted another in the middle of
 * ske_clock_read(), and so must leave the base alone.
 */
static inline u64 ske_clock_read_nested(void)
{
	return ktime_get_mono_fast_ns();
}

#endif
