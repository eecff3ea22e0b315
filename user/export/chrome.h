/* SPDX-License-Identifier: GPL-2.0 */
/* A capture as Chrome's trace-event JSON, written as it is read. */
#ifndef SKETCH_EXPORT_CHROME_H
#define SKETCH_EXPORT_CHROME_H

#include <stdio.h>

#include "capture/capture.h"

struct chrome;

/* Only what overlaps @from_ns to @until_ns after the capture's start is written. */
struct chrome *chrome_new(FILE *out, __u64 from_ns, __u64 until_ns);
void chrome_free(struct chrome *chrome);

/* A slice does not name its process. Reading the capture once with this visitor finds that out. */
const struct visitor *chrome_learner(struct chrome *chrome);

/* ... and its facts then tell of the threads that never waited. */
void chrome_learn_facts(struct chrome *chrome, const struct facts *facts);

/* Read @capture with this one, and then call chrome_finish(), which returns the events written. */
const struct visitor *chrome_writer(struct chrome *chrome, const struct capture *capture);
__u64 chrome_finish(struct chrome *chrome);

#endif
