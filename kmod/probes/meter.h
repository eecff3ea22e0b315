/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Estimates the probes' cost by timing one in SKE_METER_PERIOD. A sample includes one
 * clock read, which stands in for the tracepoint's own overhead, as the two cost about
 * the same.
 */
#ifndef SKE_PROBES_METER_H
#define SKE_PROBES_METER_H

#include "internal.h"

/* A prime, so that no short cycle of probes hides from the sample. */
#define SKE_METER_PERIOD	251

u64 ske_meter_start(struct ske_probe_cpu *cpu);
void ske_meter_stop(struct ske_probe_cpu *cpu, u64 began);

/* An interrupt may race with the decrement, which only shifts a sample. */
static __always_inline bool ske_meter_is_due(struct ske_probe_cpu *cpu)
{
	return unlikely(--cpu->until_sample < 0);
}

/* These two bracket the probes that have no ske_timed_*() wrapper. Preemption must be off. */
static __always_inline u64 ske_meter_begin(struct ske_probe_cpu *cpu)
{
	return ske_meter_is_due(cpu) ? ske_meter_start(cpu) : 0;
}

static __always_inline void ske_meter_end(struct ske_probe_cpu *cpu, u64 began)
{
	if (unlikely(began))
		ske_meter_stop(cpu, began);
}

#endif
