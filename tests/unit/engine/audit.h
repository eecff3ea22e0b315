/* SPDX-License-Identifier: GPL-2.0 */
/* What must hold of the engine's output after any workload, and ways to look at it. */
#ifndef ENGINE_AUDIT_H
#define ENGINE_AUDIT_H

#include "calls.h"

#define assert_path(result, ...) \
	assert_stages(result, (const u16[]){ __VA_ARGS__, SKETCH_TIER_NONE })

/* audit.c */
void audit_sketch(void *data, const struct sketch_sketch *sketch, const struct ske_member *members);
void audit_wait(void *data, const struct sketch_wait *wait);
void audit_books(void);
u32 list_length(const struct ske_member *member);

/* query.c */
u64 counter(enum ske_counter which);
const struct result *result_at(u64 start_ns);
const struct ske_shape *shape_of(const struct result *result);
struct ske_edge edges_between(u16 waker, u16 wakee, enum sketch_kind kind, enum sketch_reason why);
void assert_stages(const struct result *result, const u16 *tiers);

#endif
