/* SPDX-License-Identifier: GPL-2.0 */
/* Any string of bytes is a workload: it picks among the events that are possible next. */
#ifndef ENGINE_SCRIPT_H
#define ENGINE_SCRIPT_H

#include "audit.h"

void play_script(const u8 *bytes, size_t size);

#endif
