/* SPDX-License-Identifier: GPL-2.0 */
/* Reduces one capture, as it is read, to one run's figures. */
#ifndef SKETCH_DIFF_MEASURE_H
#define SKETCH_DIFF_MEASURE_H

#include "diff/runs.h"
#include "model/model.h"

struct measure;

/* Observes the model. Pids differ between runs, so its focus has none. */
struct measure *measure_new(struct model *model);

/* Add the run to a side, unless it is there already. */
void measure_finish(struct measure *measure, struct runs *runs, unsigned int side, const char *file);
void measure_free(struct measure *measure);

#endif
