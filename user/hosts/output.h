/* SPDX-License-Identifier: GPL-2.0 */
/* How a capture of several hosts was joined. Both do nothing for a capture of one. */
#ifndef SKETCH_HOSTS_OUTPUT_H
#define SKETCH_HOSTS_OUTPUT_H

#include "lib/json.h"

void print_hosts(FILE *out, const struct capture *capture);

/* "hosts", "links" and "calls" */
void put_hosts(json_t *root, const struct capture *capture);

#endif
