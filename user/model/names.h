/* SPDX-License-Identifier: GPL-2.0 */
/* The words that every format shares. Names leave here escaped: valid UTF-8 with no controls. */
#ifndef SKETCH_MODEL_NAMES_H
#define SKETCH_MODEL_NAMES_H

#include "model/path.h"

/* Returned by value, so that several fit in one printf(). The longest is an escaped cgroup. */
struct str {
	char text[4 * SKETCH_CGROUP_LEN + 1];
};

struct str strf(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct str escape(const char *raw);
struct str tier_str(const struct capture *capture, __u16 tier);
struct str tier_cgroup_str(const struct sketch_tier *tier);
struct str tier_name(const struct sketch_tier *tier);	/* not escaped */
struct str event_str(const struct capture *capture, unsigned int event);
struct str path_str(const struct capture *capture, const struct sketch_sketch *sketch);
struct str time_str(__u64 ns);
struct str object_str(unsigned int kind, __u64 object);

/* The kind, and the object if there is one. */
struct str carrier_str(unsigned int kind, __u64 object);

/* A tier, or the kind in brackets if no task did the waking. */
struct str waker_str(const struct capture *capture, const struct sketch_wait *wait);

const char *step_name(enum step_state state);
const char *time_name(enum sketch_time time);

/* NULL for a bit that has no name. */
const char *slice_flag_name(unsigned int bit);

#endif
