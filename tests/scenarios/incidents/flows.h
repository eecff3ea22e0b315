/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FLOWS_H
#define FLOWS_H

#include "scene.h"

#define BLOCK_SIZE	4096

/* A pipe's two ends. */
struct link {
	int from, to;
};

struct link make_link(void);
void feed(struct scene *scene, int fd, const void *block);
int try_dial(int port);

/* Returns the server's port. */
int connect_over_tcp(int *client, int *server);

#endif
