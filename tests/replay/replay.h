/* SPDX-License-Identifier: GPL-2.0 */
/* Run the engine in user space on a recording of its input. */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "capture/format.h"

/*
 * @input is what the tap recorded, compressed with zstd, and @capture what "sketch record" did
 * meanwhile. @sink gets that capture, but with the sketches and waits of today's engine. Names,
 * counters, facts, and the records of queueing and of remote messages stay as they were.
 */
int replay_input(const char *input, const char *capture, struct sink sink, struct error *error);

#endif
