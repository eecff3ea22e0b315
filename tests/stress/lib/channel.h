/* SPDX-License-Identifier: GPL-2.0 */
/* Each kind of descriptor that carries messages, behind one pair of ends. */
#ifndef STRESS_CHANNEL_H
#define STRESS_CHANNEL_H

enum channel_kind {
	CHANNEL_PIPE,
	CHANNEL_EVENTFD,
	CHANNEL_UNIX,		/* this and those after it also work backwards */
	CHANNEL_UNIX_DGRAM,
	CHANNEL_TCP,
	CHANNEL_UDP,
	CHANNEL_KINDS
};

/* What is written to @out, a client's end, can be read from @in. */
struct channel {
	int in, out;
};

struct channel channel_open(enum channel_kind kind);
void channel_close(struct channel channel);

#endif
