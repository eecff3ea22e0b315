/* SPDX-License-Identifier: GPL-2.0 */
/* One cause. To add one, write a file in analysis/causes/ and name it in DETECTORS. */
#ifndef SKETCH_WHY_DETECTOR_H
#define SKETCH_WHY_DETECTOR_H

#include "analysis/why/findings.h"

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

#define DETECTORS(each) \
	each(affinity) each(quota) each(neighbour) each(saturation) each(idle_cpu) each(lock) \
	each(inversion) each(slow_stage) each(slow_tier) each(herd) each(tcp_delay) each(disk) \
	each(memory) each(straggler)

#define DECLARE_DETECTOR(name)	extern const struct detector name##_detector;
DETECTORS(DECLARE_DETECTOR)

/* A device's waits are memory's doing if its victim reads again what its limit had evicted. */
const struct cgroup_facts *thrashing_cgroup(const struct evidence *evidence, __u16 tier);

#endif
