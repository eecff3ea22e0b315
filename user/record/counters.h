/* SPDX-License-Identifier: GPL-2.0 */
/* A capture of the kernel's own counters alone, which needs no module. */
#ifndef SKETCH_RECORD_COUNTERS_H
#define SKETCH_RECORD_COUNTERS_H

#include "capture/capture.h"

struct survey;

/* Call counters_update() a few times a second in between. counters_end() frees the survey. */
struct survey *counters_begin(struct capture *capture);
void counters_update(struct capture *capture, struct survey *survey);
void counters_end(struct capture *capture, struct survey *survey);

/* A recorder must be quick about this. Once a sample is over, nothing is being disturbed. */
void counters_add_all_descriptors(struct capture *capture);

#endif
