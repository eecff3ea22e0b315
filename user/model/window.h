/* SPDX-License-Identifier: GPL-2.0 */
/* --from and --to, for the commands that have them among their own options. */
#ifndef SKETCH_MODEL_WINDOW_H
#define SKETCH_MODEL_WINDOW_H

#include "model/cmd.h"

/* Both count from the start of the capture, and by default take in all of it. */
int parse_window(const struct options *options, __u64 *from_ns, __u64 *until_ns,
		 struct error *error);

#endif
