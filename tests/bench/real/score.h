/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compares a capture's sketches with the logs. A slice is matched to a logged call by its thread
 * and its times, and to a service by its cgroup, NAME.service. The engine's flags play no part in
 * whether a request is exact. They only say whether the user was warned.
 */
#ifndef REAL_SCORE_H
#define REAL_SCORE_H

#include "capture/capture.h"
#include "logs.h"

/**
 * struct link_score - how well one run's requests were rebuilt
 * @requests: those that the clients logged
 * @exact: those whose sketch has every logged call, each under its own caller, and nothing of
 *	another request or service, and that lasts from the client's send until after the last call
 * @doubtful: those whose sketch is uncertain, partial or unfinished, or has an unlinked or capped slice
 * @unmarked: those that are neither exact nor doubtful
 * @in_two_shapes: those in the two commonest shapes of their endpoint. The logs tell an endpoint
 *	by the services that it calls.
 */
struct link_score {
	unsigned int requests, exact, doubtful, unmarked, in_two_shapes;
};

/* Also prints why the first @explain requests that are not exact are not. */
struct link_score score_links(const struct capture *capture, const union calls *calls,
			      unsigned int explain);

#endif
