/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Times one probe in SK_METER_PERIOD. A sample includes one reading of the clock, which costs
 * about as much as the kernel's call to a probe, and so stands in for that.
 */
#ifndef SK_PROBES_METER_H
#define SK_PROBES_METER_H

#include "internal.h"

/* A prime, so that no short cycle of probes hides from the sample. */
#define SK_METER_PERIOD	251

u64 sk_meter_start(struct sk_probe_cpu *cpu);
void sk_meter_stop(struct sk_probe_cpu *cpu, u64 began);

/* An interrupt may upset the count, which only moves a sample. */
static __always_inline bool sk_meter_is_due(struct sk_probe_cpu *cpu)
{
	return unlikely(--cpu->until_sample < 0);
}

/* These two bracket any other probe. Preemption is off. */
static __always_inline u64 sk_meter_begin(struct sk_probe_cpu *cpu)
{
	return sk_meter_is_due(cpu) ? sk_meter_start(cpu) : 0;
}

static __always_inline void sk_meter_end(struct sk_probe_cpu *cpu, u64 began)
{
	if (unlikely(began))
		sk_meter_stop(cpu, began);
}

#endif
