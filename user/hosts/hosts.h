/* SPDX-License-Identifier: GPL-2.0 */
/* Joining the captures of several hosts into one. capture/hosts.h describes the result. */
#ifndef SKETCH_HOSTS_HOSTS_H
#define SKETCH_HOSTS_HOSTS_H

#include "capture/hosts.h"
#include "lib/json.h"
#include "model/input.h"

void print_hosts(FILE *out, const struct capture *capture);

/* Add a sentence on each kind of call, request and clock that could not be joined. */
void list_unjoined(struct texts *notes, const struct hosts *hosts);

/* "hosts", "links" and "calls" */
void put_hosts(json_t *root, const struct capture *capture);

/* As read_input(), for one file from each host. */
int read_hosts(struct model *model, const struct input *input, struct error *error);

#endif
