/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A capture ends with the sketches that are still open, such as a stream that never turns round.
 * Those are seen nowhere else, but with them come copies of some that were streamed at the age cap.
 */
#ifndef SKETCH_MODEL_ONCE_H
#define SKETCH_MODEL_ONCE_H

#include "capture/capture.h"
#include "lib/map.h"

/* Give it every sketch. @seen starts zeroed. False if its slices may have been given before. */
bool sketch_is_new(struct map *seen, const struct sketch *sketch);

#endif
