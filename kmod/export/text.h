/* SPDX-License-Identifier: GPL-2.0 */
/* How names, objects and durations are spelled, in the views and by the reader. */
#ifndef SKE_EXPORT_TEXT_H
#define SKE_EXPORT_TEXT_H

#include "engine/counters.h"
#include "engine/shim.h"

#define SKE_ESCAPED(length)	(4 * (length) + 1)
#define SKE_OBJECT_TEXT		32
#define SKE_DURATION_TEXT	24
#define SKE_TIER_NAME_LEN	64

size_t ske_escape(char *out, size_t size, const char *name);
size_t ske_escape_prose(char *out, size_t size, const char *name);
char *ske_peer_name(char out[SKE_TIER_NAME_LEN], const char *address);
const char *ske_kind_name(unsigned int kind);
const char *ske_reason_name(unsigned int reason);
const char *ske_queue_reason_name(unsigned int reason);
const char *ske_counter_name(enum ske_counter counter);
void ske_strip_index(char name[SKETCH_NAME_LEN], bool kernel);
char *ske_object_text(char out[SKE_OBJECT_TEXT], unsigned int kind, u64 object);
char *ske_duration_text(char out[SKE_DURATION_TEXT], u64 ns);

/* Is this the tier of an untraced server? */
static inline bool ske_tier_is_peer(const struct sketch_tier *tier)
{
	return !tier->program[0] && tier->cgroup[0] && !strcmp(tier->name, SKETCH_REMOTE_NAME);
}

#endif
