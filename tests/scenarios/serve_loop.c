// SPDX-License-Identifier: GPL-2.0
/* An event loop that reads every waiting request before it answers any. */
#include <unistd.h>

#include "servers.h"

void serve_by_event_loop(void *arg)
{
	const struct server *server = arg;
	int poller = wire_poller(&server->service);
	uint32_t requests[WIRE_BATCH];
	int fds[WIRE_BATCH];

	for (;;) {
		int count = wire_ready(poller, &server->service, fds);

		for (int i = 0; i < count; i++)
			requests[i] = wire_receive(fds[i]);
		for (int i = 0; i < count; i++) {
			if (requests[i])
				wire_send(fds[i], requests[i]);
			else
				close(fds[i]);
		}
	}
}
