/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a thread is working on. Only sk_activity_step() changes the state, and
 * Documentation/design.rst follows one request through its table.
 */
#ifndef SK_ENGINE_ACTIVITY_H
#define SK_ENGINE_ACTIVITY_H

#include "shim.h"

enum sk_activity_state {
	SK_IDLE,		/* has no work in hand, so a send begins a sketch */
	SK_ASKING,		/* has begun one, and has yet to get its answer */
	SK_SERVING,		/* has taken work. From here on, a send carries that. */
	SK_AWAITING,		/* has passed it on */
	SK_REPLIED,		/* has answered a request on a connection */
	SK_ACTIVITY_STATES
};

enum sk_activity_step {
	SK_TAKES,		/* a message that is no answer to its own sketch */
	SK_SENDS,
	SK_REPLIES,
	SK_ENDS,		/* gets its answer, waits for new work, or starts afresh */
	SK_ACTIVITY_STEPS
};

struct sk_activity {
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

static __always_inline void sk_activity_step(struct sk_activity *a, enum sk_activity_step step)
{
	static const u8 next[SK_ACTIVITY_STATES][SK_ACTIVITY_STEPS] = {
		/*		  takes       sends        replies     ends */
		[SK_IDLE]     = { SK_SERVING, SK_ASKING,   SK_REPLIED, SK_IDLE },
		[SK_ASKING]   = { SK_SERVING, SK_ASKING,   SK_REPLIED, SK_IDLE },
		[SK_SERVING]  = { SK_SERVING, SK_AWAITING, SK_REPLIED, SK_IDLE },
		[SK_AWAITING] = { SK_SERVING, SK_AWAITING, SK_REPLIED, SK_IDLE },
		[SK_REPLIED]  = { SK_SERVING, SK_REPLIED,  SK_REPLIED, SK_IDLE },
	};

	/* Only one column depends on the row, so the others cost no load. */
	a->state = next[step == SK_SENDS ? a->state : SK_IDLE][step];
}

static __always_inline bool sk_activity_has_work(const struct sk_activity *a)
{
	return a->state >= SK_SERVING;
}

/* It has work in hand that it has not answered. */
static __always_inline bool sk_activity_is_at_work(const struct sk_activity *a)
{
	return a->state == SK_SERVING || a->state == SK_AWAITING;
}

/* Whatever such an activity does is for @a->request, and is seen to be. */
static __always_inline bool sk_activity_has_one_request(const struct sk_activity *a)
{
	return a->unanswered && !a->interleaves;
}

#endif
