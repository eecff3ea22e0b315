/* SPDX-License-Identifier: GPL-2.0 */
/* The words that every format shares. Names leave here escaped: valid UTF-8 with no controls. */
#ifndef SKETCH_ANALYSIS_WORDS_H
#define SKETCH_ANALYSIS_WORDS_H

#include "model/path.h"

/* Returned by value, so that several fit in one printf(). The longest is an escaped cgroup. */
struct words {
	char text[4 * SKETCH_CGROUP_LEN + 1];
};

struct words words_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct words name_words(const char *raw);
struct words tier_words(const struct capture *capture, __u16 tier);
struct words tier_cgroup_words(const struct sketch_tier *tier);
struct words tier_name(const struct sketch_tier *tier);	/* not escaped */
struct words event_words(const struct capture *capture, unsigned int event);
struct words path_words(const struct capture *capture, const struct sketch_sketch *sketch);
struct words time_words(__u64 ns);
struct words object_words(unsigned int kind, __u64 object);

/* The kind, and the object if there is one. */
struct words carrier_words(unsigned int kind, __u64 object);

/* A tier, or the kind in brackets if no task did the waking. */
struct words waker_words(const struct capture *capture, const struct sketch_wait *wait);

const char *step_name(enum step_state state);
const char *time_name(enum sketch_time time);

/* NULL for a bit that has no name. */
const char *slice_flag_name(unsigned int bit);

#endif
