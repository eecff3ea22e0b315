/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel threads that run the stitcher's shards. */
#ifndef SK_WORKERS_H
#define SK_WORKERS_H

#include <linux/mutex.h>

#include "engine/stitcher.h"
#include "params.h"

struct sk_worker {
	struct mutex lock;		/* covers @stitcher; worker 0's is taken first */
	struct sk_stitcher *stitcher;
	struct sk_stitcher *successor;	/* while the tables grow */
	struct task_struct *task;
	bool kicked;
} ____cacheline_aligned;

extern struct sk_worker *sk_workers;

int sk_workers_init(void);
void sk_workers_exit(void);
int sk_workers_grow(const struct sk_sizes *sizes);
void sk_workers_kick(void);
void sk_workers_drain(void);
void sk_workers_gather(void);
void sk_workers_gather_for_view(u64 before);
void sk_workers_finish(void);
void sk_workers_reset(void);
void sk_workers_set_sink(const struct sk_sink *sink);
void sk_workers_tell(const struct sketch_header *record);
u64 sk_workers_runtime_ns(void);

#endif
