/* SPDX-License-Identifier: GPL-2.0 */
/* Delta encoding of the module's records, as Documentation/capture-format.rst describes it. */
#ifndef SKETCH_CAPTURE_DELTA_H
#define SKETCH_CAPTURE_DELTA_H

#include "capture/format.h"

/*
 * Turn a CHUNK_RECORDS into a CHUNK_DELTAS. Returns false, with @deltas undefined, if @records is
 * of another type or would not shrink.
 */
bool delta_encode(struct chunk *deltas, const struct chunk *records);

/* The reverse. Returns false, with @records undefined, if @deltas is malformed. */
bool delta_decode(struct chunk *records, const struct chunk *deltas);

#endif
