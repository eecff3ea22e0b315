/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SKETCH_SCHED_SHARES_H
#define SKETCH_SCHED_SHARES_H

#include "sched/sched.h"

/* Set the weight and due_ns of each thread, tier and cgroup, once their figures are complete. */
void shares_work_out(struct sched *sched);

#endif
