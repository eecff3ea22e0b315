/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides whose each deferred call was. Each stitcher has a linker, for its share of
 * the services.
 */
#ifndef SK_ENGINE_LINKER_H
#define SK_ENGINE_LINKER_H

#include "service.h"

struct sk_linker;
struct sk_stitcher;

/* tracks.c */
struct sk_linker *sk_linker_create(struct sk_stitcher *s);
void sk_linker_destroy(struct sk_linker *linker);
void sk_linker_reset(struct sk_linker *linker);

/* linker.c */
void sk_linker_add(struct sk_linker *linker, const struct sk_io *io);
bool sk_linker_is_crowded(const struct sk_linker *linker);
void sk_linker_decide(struct sk_linker *linker, bool all);

#endif
