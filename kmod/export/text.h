/* SPDX-License-Identifier: GPL-2.0 */
/* How names, objects and durations are spelled, in the views and by the reader. */
#ifndef SK_EXPORT_TEXT_H
#define SK_EXPORT_TEXT_H

#include "engine/counters.h"
#include "engine/shim.h"

#define SK_ESCAPED(length)	(4 * (length) + 1)
#define SK_OBJECT_TEXT		32
#define SK_DURATION_TEXT	24
#define SK_TIER_NAME_LEN	64

size_t sk_escape(char *out, size_t size, const char *name);
char *sk_peer_name(char out[SK_TIER_NAME_LEN], const char *address);
const char *sk_kind_name(unsigned int kind);
const char *sk_reason_name(unsigned int reason);
const char *sk_queue_reason_name(unsigned int reason);
const char *sk_counter_name(enum sk_counter counter);
void sk_strip_index(char name[SKETCH_NAME_LEN], bool kernel);
char *sk_object_text(char out[SK_OBJECT_TEXT], unsigned int kind, u64 object);
char *sk_duration_text(char out[SK_DURATION_TEXT], u64 ns);

/* Is it an untraced server's own? */
static inline bool sk_tier_is_peer(const struct sketch_tier *tier)
{
	return !tier->program[0] && tier->cgroup[0] && !strcmp(tier->name, SKETCH_REMOTE_NAME);
}

#endif
