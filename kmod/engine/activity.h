/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread's work state, which decides whether a send starts a sketch or propagates
 * one. Only ske_activity_step() changes the state. Documentation/links.rst follows a
 * request through the table.
 */
#ifndef SKE_ENGINE_ACTIVITY_H
#define SKE_ENGINE_ACTIVITY_H

#include "shim.h"

enum ske_activity_state {
	SKE_IDLE,		/* has no work, so a send starts a sketch */
	SKE_ASKING,		/* has started a sketch, and awaits the answer */
	SKE_SERVING,		/* has taken work; from here on, sends propagate it */
	SKE_AWAITING,		/* has passed the work on */
	SKE_REPLIED,		/* has answered a request on a connection */
	SKE_ACTIVITY_STATES
};

enum ske_activity_step {
	SKE_TAKES,		/* any message but the answer to its own sketch */
	SKE_SENDS,
	SKE_REPLIES,
	SKE_ENDS,		/* gets its answer, waits for new work, or starts afresh */
	SKE_ACTIVITY_STEPS
};

struct ske_activity {
	u64 request;		/* sketch of the last request read as a server */
	u32 unanswered;		/* that request's connection + 1, until answered or closed */
	u32 read;		/* slice that read the latest request or call result */
	u32 input;		/* @read, or that of a later waker; 0 outside services */
	u32 goroutine;		/* making the current syscall, or 0; set by the probes */
	u16 polls;		/* count of epoll_wait() and the like; set by the probes */
	u8 state;
	bool has_called;	/* made a call while @request was its only request */
	bool interleaves;	/* has had several unanswered requests at once */
};

static __always_inline void ske_activity_step(struct ske_activity *a, enum ske_activity_step step)
{
	static const u8 next[SKE_ACTIVITY_STATES][SKE_ACTIVITY_STEPS] = {
		/*		  takes       sends        replies     ends */
		[SKE_IDLE]     = { SKE_SERVING, SKE_ASKING,   SKE_REPLIED, SKE_IDLE },
		[SKE_ASKING]   = { SKE_SERVING, SKE_ASKING,   SKE_REPLIED, SKE_IDLE },
		[SKE_SERVING]  = { SKE_SERVING, SKE_AWAITING, SKE_REPLIED, SKE_IDLE },
		[SKE_AWAITING] = { SKE_SERVING, SKE_AWAITING, SKE_REPLIED, SKE_IDLE },
		[SKE_REPLIED]  = { SKE_SERVING, SKE_REPLIED,  SKE_REPLIED, SKE_IDLE },
	};

	/* Only the SKE_SENDS column depends on the state, so other steps compile to a constant. */
	a->state = next[step == SKE_SENDS ? a->state : SKE_IDLE][step];
}

static __always_inline bool ske_activity_has_work(const struct ske_activity *a)
{
	return a->state >= SKE_SERVING;
}

/* The thread has taken work and has not replied yet. */
static __always_inline bool ske_activity_is_at_work(const struct ske_activity *a)
{
	return a->state == SKE_SERVING || a->state == SKE_AWAITING;
}

/* If so, everything that the thread does is known to be for @a->request. */
static __always_inline bool ske_activity_has_one_request(const struct ske_activity *a)
{
	return a->unanswered && !a->interleaves;
}

#endif
