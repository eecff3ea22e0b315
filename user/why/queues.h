/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's evidence on time queued, added up for each tier. */
#ifndef SKETCH_WHY_QUEUES_H
#define SKETCH_WHY_QUEUES_H

#include "why/findings.h"

struct queued {
	struct key key;
	__u16 tier;
	struct loss parts[SKETCH_QUEUE_REASONS];
	struct sketch_queue longest[SKETCH_QUEUE_REASONS];
	__u64 outside_ns;	/* of the time behind a neighbour, while a CPU outside idled */
	__u64 passed_on_ns[SKETCH_QUEUE_REASONS];	/* to those who waited for this tier */
	__u16 neighbour;	/* the worst */
	__u64 neighbour_ns, neighbours_run_ns;
};

void queues_add(struct evidence *evidence, const struct thread *thread,
		const struct sketch_queue *queue);

/* After the graph's. Leaves one entry for each tier in evidence->queues. */
void queues_sum_up(struct evidence *evidence);

/* Start a finding if that much of the tier's time queued matters; else return NULL. */
struct finding *queued_finding(struct findings *findings, const struct evidence *evidence,
			       const struct queued *queued, enum sketch_queue_reason reason);

/* Did its own quota run out during the capture? */
bool was_throttled(const struct cgroup_facts *cgroup);

/* How long the CPUs in the mask idled, over the whole capture. */
__u64 idle_inside(const struct evidence *evidence, const struct sketch_queue *queue);

/* "0-3,8" */
struct str mask_str(const struct sketch_queue *queue);

#endif
