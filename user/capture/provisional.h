/* SPDX-License-Identifier: GPL-2.0 */
/* Provisional sketches are held back until the stream says that they stand, or ends. */
#ifndef SKETCH_CAPTURE_PROVISIONAL_H
#define SKETCH_CAPTURE_PROVISIONAL_H

#include <stdbool.h>

#include "uapi/sketch.h"

/* Starts zeroed. */
struct provisional {
	void *tree;
	size_t bytes;
};

/* Keep a copy of a sketch's record. Returns false if too many are held. */
bool provisional_hold(struct provisional *held, const void *record, size_t size);

/* The record of that id, which the caller frees; or NULL. */
struct sketch_sketch *provisional_take(struct provisional *held, __u64 id);

/* The same, for any record. */
struct sketch_sketch *provisional_take_any(struct provisional *held);

#endif
