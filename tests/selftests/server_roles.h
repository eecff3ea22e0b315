/* SPDX-License-Identifier: GPL-2.0 */
/* Processes that pass requests along a chain of links, and log the truth as they go. */
#ifndef SELFTEST_SERVER_ROLES_H
#define SELFTEST_SERVER_ROLES_H

#include "../scenarios/score.h"
#include "../scenarios/truth.h"
#include "lib/task.h"
#include "socket_link.h"

/* By each client. */
#define REQUESTS	24
#define PIECE_GAP_NS	(2 * MSEC)

/**
 * struct role - one process of a chain
 * @name: its tier
 * @in: where it takes requests; NULL for a client, which makes them
 * @out: where it sends them; NULL for the last server
 * @on_request: called with each request, before it is passed on or answered
 * @after_call: called after each send and receive, before it is logged
 * @on_start: called once, before its links are established
 * @warm_up: requests to handle first, unlogged; a client then waits for roles_go()
 * @pieces: send each message in so many calls, PIECE_GAP_NS apart
 * @read_bytes: receive at most so much in a call; 0 for no limit
 * @untraced: log no points
 * @task: set by roles_start()
 */
struct role {
	const char *name;
	struct end *in;
	struct end *out;
	void (*on_request)(uint32_t request);
	void (*after_call)(uint32_t request);
	void (*on_start)(void);
	int warm_up;
	int pieces;
	size_t read_bytes;
	bool untraced;
	struct task *task;
};

/* Arrays of roles end with an entry that has no name. */
void roles_start(struct role *roles);
/* Return once the clients have warmed up and the servers wait for more. */
void roles_await_idle(struct role *roles);
void roles_go(void);
void roles_finish(struct role *roles);

/* All the steps, while recording. */
void roles_record(struct role *roles, struct recording *rec);

/* How long the clients waited for replies in all, by their own clocks. */
uint64_t roles_round_trips_ns(void);

/*
 * Whether every request was rebuilt exactly, and @count sketches took @path by the
 * stream and by the sketches view alike. Says why if not.
 */
bool rebuilt_as(const struct recording *rec, const char *path, unsigned int count);

/* Whether a client's requests to a server over @link are all rebuilt. */
bool link_is_followed(struct link *link);

/* An @on_request that lets other requests overlap this one, and its peer fall asleep. */
void linger(uint32_t request);

/* Like link_is_followed(), for two links in use at once, whose servers both call @work. */
bool pairs_stay_apart(struct link red, struct link blue, void (*work)(uint32_t request));

#endif
