/* SPDX-License-Identifier: GPL-2.0 */
/* Which CPUs share a core, a last-level cache and a node, as lines of facts.h. */
#ifndef SKETCH_RECORD_TOPOLOGY_H
#define SKETCH_RECORD_TOPOLOGY_H

#include <stdio.h>

#define TOPOLOGY_FOLDER	"/sys/devices/system/cpu"

/* An offline CPU gives no line. */
void topology_write(const char *folder, FILE *out);

#endif
