/* SPDX-License-Identifier: GPL-2.0 */
/* What every output calls the things in a capture, escaped. labels.h has names for people. */
#ifndef SKETCH_MODEL_NAMES_H
#define SKETCH_MODEL_NAMES_H

#include "capture/capture.h"
#include "kmod/export/text.h"
#include "lib/text.h"

/* The tier's name in the views, with its host if there are several. */
struct str tier_view_str(const struct capture *capture, __u16 tier);
/* That; or its label, for a page or a graph that is built from data with names in it. */
struct str tier_str(const struct capture *capture, __u16 tier);
struct str tier_cgroup_str(const struct sketch_tier *tier);
struct str tier_name(const struct sketch_tier *tier);	/* not escaped */
struct str event_str(const struct capture *capture, unsigned int event);
struct str path_str(const struct capture *capture, const struct sketch_sketch *sketch);
struct str join_stages(const struct capture *capture, const struct sketch_sketch *sketch,
		       struct str (*name)(const struct capture *capture, __u16 tier));
struct str object_str(unsigned int kind, __u64 object);

/* The kind, and the object if there is one. */
struct str carrier_str(unsigned int kind, __u64 object);

/* A tier, or the kind in brackets if no task did the waking. */
struct str waker_str(const struct capture *capture, const struct sketch_wait *wait);

/* "NET_RX", "ENOENT"; or the number, where it has no name. */
struct str softirq_str(unsigned int vector);
struct str errno_str(int number);
const char *time_name(enum sketch_time time);

/* NULL for a bit that has no name. */
const char *slice_flag_name(unsigned int bit);

#endif
