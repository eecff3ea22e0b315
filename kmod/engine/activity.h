/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a thread is working on. Only ske_activity_step() changes the state, and
 * Documentation/design.rst follows one request through its table.
 */
#ifndef SKE_ENGINE_ACTIVITY_H
#define SKE_ENGINE_ACTIVITY_H

#include "shim.h"

enum ske_activity_state {
	SKE_IDLE,		/* has no work in hand, so a send begins a sketch */
	SKE_ASKING,		/* has begun one, and has yet to get its answer */
	SKE_SERVING,		/* has taken work. From here on, a send carries that. */
	SKE_AWAITING,		/* has passed it on */
	SKE_REPLIED,		/* has answered a request on a connection */
	SKE_ACTIVITY_STATES
};

enum ske_activity_step {
	SKE_TAKES,		/* a message that is no answer to its own sketch */
	SKE_SENDS,
	SKE_REPLIES,
	SKE_ENDS,		/* gets its answer, waits for new work, or starts afresh */
	SKE_ACTIVITY_STEPS
};

struct ske_activity {
	u64 request;		/* the sketch of the last request that it read as a server */
	u32 unanswered;		/* that request's connection plus 1, until it answers or closes it */
	u32 read;		/* the slice of its latest input for a service: a request, or a result */
	u32 input;		/* the same, or that of a thread which has woken it since; 0 outside services */
	u32 goroutine;		/* that makes the call in progress, or 0. The probes set these two. */
	u16 polls;		/* how often it has called epoll_wait() or the like */
	u8 state;
	bool has_called;	/* for @request, while that was its only one */
	bool interleaves;	/* has had several requests in hand at once */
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

	/* Only one column depends on the row, so the others cost no load. */
	a->state = next[step == SKE_SENDS ? a->state : SKE_IDLE][step];
}

static __always_inline bool ske_activity_has_work(const struct ske_activity *a)
{
	return a->state >= SKE_SERVING;
}

/* It has work in hand that it has not answered. */
static __always_inline bool ske_activity_is_at_work(const struct ske_activity *a)
{
	return a->state == SKE_SERVING || a->state == SKE_AWAITING;
}

/* Whatever such an activity does is for @a->request, and is seen to be. */
static __always_inline bool ske_activity_has_one_request(const struct ske_activity *a)
{
	return a->unanswered && !a->interleaves;
}

#endif
