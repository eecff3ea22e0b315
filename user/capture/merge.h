/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the lanes' events into one order of time, holding only those that cannot be placed yet. */
#ifndef SKETCH_CAPTURE_TRACE_MERGE_H
#define SKETCH_CAPTURE_TRACE_MERGE_H

#include "capture/decode.h"

struct merge;

/* @deliver may change the event. */
struct merge *merge_new(void (*deliver)(void *data, struct event *event), void *data);
void merge_free(struct merge *merge);

/* Both return false on meeting a malformed event, or far more than a round can hold. */
bool merge_add(struct merge *merge, unsigned int lane, const struct cursor *events);
bool merge_release(struct merge *merge, __u64 until_ns);

/* No more will come. If any are held, deliver a LOST event for each lane, as it may lack some. */
void merge_note_cut(struct merge *merge);

#endif
