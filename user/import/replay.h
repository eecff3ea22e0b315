/* SPDX-License-Identifier: GPL-2.0 */
/* Plays another tracer's events to the module's engine, as the probes would, and makes a capture. */
#ifndef SKETCH_IMPORT_REPLAY_H
#define SKETCH_IMPORT_REPLAY_H

#include "capture/format.h"
#include "import/summary.h"

struct replay;

/* @summary has its unit set. @arch, as uname gives it, may be NULL. @path is for messages. */
struct replay *replay_new(struct sink sink, struct import_summary *summary, const char *arch,
			  const char *path);
void replay_free(struct replay *replay);

/* A feed's put(). Nothing in @event is trusted, but for its type, its size and its names' ends. */
int replay_put(void *target, const struct foreign *event, struct error *error);
int replay_finish(struct replay *replay, struct error *error);

#endif
