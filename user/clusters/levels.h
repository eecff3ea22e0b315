/* SPDX-License-Identifier: GPL-2.0 */
/* Counts and times rounded to a logarithmic scale, on which noise moves a sketch but little. */
#ifndef SKETCH_CLUSTERS_LEVELS_H
#define SKETCH_CLUSTERS_LEVELS_H

#include <math.h>

#include "capture/capture.h"

#define OCTAVE	8	/* levels to a doubling */
#define LEVELS	160

/* How far an event's count follows from the work that was asked for. */
enum event_class {
	EVENT_WORK,
	EVENT_INCIDENTAL,	/* waiting and housekeeping: a few more or less mean nothing */
	EVENT_FAULT,		/* likewise, by the dozen */
	EVENT_SCHEDULER,	/* an effect of time, never its cause */
};

struct event_classes {
	unsigned char of[CAPTURE_EVENTS];
};

void classify_events(struct event_classes *classes, const struct capture *capture);

/* Linear well below @unit, and logarithmic above it. */
static inline unsigned int level_of(float value, float unit)
{
	unsigned int level = value > 0 ? OCTAVE * log2f(1 + value / unit) + 0.5f : 0;

	return level < LEVELS ? level : LEVELS - 1;
}

/* Two counts stand for different work if a level lies between theirs. */
unsigned int count_level(enum event_class class, unsigned int count);

#endif
