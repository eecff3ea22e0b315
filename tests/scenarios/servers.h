/* SPDX-License-Identifier: GPL-2.0 */
/* The server styles. Each is the body of a process, and takes a struct server. */
#ifndef SCENARIOS_SERVERS_H
#define SCENARIOS_SERVERS_H

#include "wire.h"

#define MAX_BACK_ENDS 3

struct server {
	struct service service;
	struct service back_ends[MAX_BACK_ENDS];
	int nr_back_ends;
};

/* These two ask all their back ends, if any, at once before they answer. */
void serve_by_process(void *server);
void serve_by_thread(void *server);

void serve_by_pool(void *server);
void serve_by_event_loop(void *server);
void serve_by_proxy(void *server);

#endif
