/* SPDX-License-Identifier: GPL-2.0 */
/* "show --every" on a terminal. */
#ifndef SKETCH_SHOW_LIVE_VIEW_H
#define SKETCH_SHOW_LIVE_VIEW_H

#include "model/cmd.h"

/* Is it asked for, on a terminal that can show it? */
bool live_view_fits(const struct options *options);
int run_live_view(const struct options *options, struct error *error);

#endif
