/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands before the sink of a recording. It unwinds and names each stack, so that the capture
 * holds no address and none of a thread's memory, and can be read without the programs.
 */
#ifndef SKETCH_RECORD_NAMER_H
#define SKETCH_RECORD_NAMER_H

#include "capture/format.h"

struct namer;

/* Make it before the module starts to take stacks. @folder is the module's. */
struct namer *namer_new(const char *folder, struct error *error);
void namer_free(struct namer *namer);

/* Give it every chunk. Names go to @next before whatever refers to them. */
int namer_put(struct namer *namer, const struct chunk *chunk, struct sink next, struct error *error);

#endif
