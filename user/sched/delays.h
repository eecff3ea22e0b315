/* SPDX-License-Identifier: GPL-2.0 */
/* Turns records, given in the order that their threads got a CPU, into figures. */
#ifndef SKETCH_SCHED_DELAYS_H
#define SKETCH_SCHED_DELAYS_H

#include "sched/sched.h"

void delays_add_wait(struct sched *sched, const struct sketch_wait *wait);

/* After the wait that it explains. */
void delays_add_queue(struct sched *sched, const struct sketch_queue *queue);

/* A thread as the recorder found it at the end, which has left no record of that state. */
void delays_add_open(struct sched *sched, const struct thread_facts *found);

#endif
