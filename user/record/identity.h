/* SPDX-License-Identifier: GPL-2.0 */
/* Which host a capture comes from, and when. */
#ifndef SKETCH_RECORD_IDENTITY_H
#define SKETCH_RECORD_IDENTITY_H

#include <stdio.h>

/* The line of facts that becomes a struct host_facts. */
void identity_write(FILE *out);

#endif
