/* SPDX-License-Identifier: GPL-2.0 */
/* The linker's interface to the stitcher; see linker.c. */
#ifndef SKE_ENGINE_LINKER_H
#define SKE_ENGINE_LINKER_H

#include "service.h"

struct ske_linker;
struct ske_stitcher;

/* tracks.c */
struct ske_linker *ske_linker_create(struct ske_stitcher *s);
void ske_linker_destroy(struct ske_linker *linker);
void ske_linker_reset(struct ske_linker *linker);

/* linker.c */
void ske_linker_add(struct ske_linker *linker, const struct ske_io *io);
bool ske_linker_is_crowded(const struct ske_linker *linker);
void ske_linker_decide(struct ske_linker *linker, bool all);

#endif
