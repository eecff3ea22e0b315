/* SPDX-License-Identifier: GPL-2.0 */
/* One cause. To add one, write a file in analysis/causes/ and list it here and in why.c. */
#ifndef SKETCH_WHY_DETECTOR_H
#define SKETCH_WHY_DETECTOR_H

#include "why/findings.h"

/* @notes is the detector's own. Only conclude() is needed. */
struct detector {
	/* In the order of their wake-ups, and already in the thread's account. */
	void (*wait)(struct evidence *evidence, struct map *notes, const struct thread *thread,
		     const struct sketch_wait *wait);
	void (*sketch)(struct evidence *evidence, struct map *notes, const struct sketch *sketch,
		       const struct sketch_slice *slices);
	void (*conclude)(const struct evidence *evidence, struct map *notes,
			 struct findings *findings);
};

extern const struct detector affinity_detector, quota_detector, neighbour_detector,
	saturation_detector, idle_cpu_detector, lock_detector, inversion_detector,
	slow_stage_detector, slow_tier_detector, herd_detector, tcp_delay_detector, disk_detector,
	memory_detector, straggler_detector, chatter_detector;

/* A device's waits are memory's doing if its victim reads again what its limit had evicted. */
const struct cgroup_facts *thrashing_cgroup(const struct evidence *evidence, __u16 tier);

#endif
