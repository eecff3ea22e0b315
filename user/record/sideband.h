/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every fork, exec, exit and mapping of code, from perf events that count nothing. They are how
 * a process is known that has gone before its stacks are read.
 */
#ifndef SKETCH_RECORD_SIDEBAND_H
#define SKETCH_RECORD_SIDEBAND_H

#include "record/spaces.h"

struct sideband;

/* NULL if the kernel has no perf events, or refuses them. */
struct sideband *sideband_open(void);
void sideband_close(struct sideband *sideband);

/* Until there is something to drain; false if @stop is readable. Another thread may drain. */
bool sideband_wait(struct sideband *sideband, int stop, int patience_ms);

/* Apply all that has happened. Returns how many records have been lost so far. */
__u64 sideband_drain(struct sideband *sideband, struct spaces *spaces);

/* Follow the CPUs that have come online. */
void sideband_renew(struct sideband *sideband);

#endif
