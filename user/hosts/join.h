/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of joining: find the calls between hosts, compare the clocks, merge the sketches. */
#ifndef SKETCH_HOSTS_JOIN_H
#define SKETCH_HOSTS_JOIN_H

#include "capture/hosts.h"
#include "capture/records.h"
#include "lib/hashmap.h"

/* A send or a read. Those of one socket are adjacent, in order of time. */
struct socket_event {
	const struct sketch_message *message;
	struct socket_event *reverse;	/* the next that goes the other way, or NULL */
	size_t run;		/* how many go this way, from this one on */
	size_t left;		/* how many this socket has, from this one on */
	unsigned int host;
	bool claimed;
};

/* A request or its reply, by the first send and the first read. */
struct transfer {
	struct socket_event *send, *read;
	const struct sketch_message *timed;	/* the send whose arrival that read can date */
	__u64 left_ns;		/* when the network got the first send, by the sender's clock */
	__u64 transit_ns;	/* an estimate of the one-way time */
	__u64 trailing_ns;	/* the reader's further wait for bytes in flight */
};

struct call {
	struct transfer request, reply;
	size_t callee;		/* among its host's sketches */
	const struct skew *skew;	/* of the later of the two hosts against the earlier */
};

/* What the join keeps for each host. */
struct host_state {
	struct call **call_of_slice;	/* for which a "[remote]" slice stands, or NULL */
	bool *is_callee;		/* by sketch */
	__u16 events[CAPTURE_EVENTS];	/* their ids in the joined capture */
};

struct join {
	struct capture *joined;
	struct hosts *hosts;
	struct host_state *states;	/* as hosts->hosts */
	struct socket_event *events;
	size_t nr_events;
	struct call **calls;
	size_t nr_calls;
	DECLARE_HASHMAP(struct clock_pair) pairs;
};

/* calls.c. Counts the calls that it cannot match. */
void find_calls(struct join *join);

/*
 * The send whose arrival @read can date, looking from *@send on and moving that up to it.
 * NULL if it is not on record.
 */
const struct sketch_message *timed_send(const struct socket_event **send,
					const struct sketch_message *read);

/* clocks.c. Sets each host's skew, and the times of each call's transfers. */
void compare_clocks(struct join *join);

/* A time of the callee's, by the caller's clock. */
__u64 caller_time(const struct call *call, __u64 ns);

/* 0, which stands for no time, stays 0. */
__u64 joined_time(const struct hosts *hosts, const struct host *host, __u64 ns);

/* merge.c. Fills the joined capture with sketches and waits, and the links with times. */
void merge_sketches(struct join *join);

#endif
