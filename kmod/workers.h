/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel threads that run the stitcher's shards. */
#ifndef SKE_WORKERS_H
#define SKE_WORKERS_H

#include <linux/mutex.h>

#include "engine/stitcher.h"
#include "params.h"

struct ske_worker {
	struct mutex lock;		/* covers @stitcher; worker 0's is taken first */
	struct ske_stitcher *stitcher;
	struct ske_stitcher *successor;	/* while the tables grow */
	struct task_struct *task;
	bool kicked;
} ____cacheline_aligned;

extern struct ske_worker *ske_workers;

int ske_workers_init(void);
void ske_workers_exit(void);
int ske_workers_grow(const struct ske_sizes *sizes);
void ske_workers_kick(void);
void ske_workers_drain(void);
void ske_workers_gather(void);
void ske_workers_gather_for_view(u64 before);
void ske_workers_finish(void);
void ske_workers_reset(void);
void ske_workers_set_sink(const struct ske_sink *sink);
void ske_workers_emit(const struct sketch_header *record);
u64 ske_workers_runtime_ns(void);

#endif
