/* SPDX-License-Identifier: GPL-2.0 */
/* What the live view shows of one interval: its shapes, and the waits that cost time. */
#ifndef SKETCH_SHOW_GLANCE_H
#define SKETCH_SHOW_GLANCE_H

#include "model/losses.h"
#include "model/shapes.h"

/* The waits of one tier for one thing. */
struct holdup {
	struct key key;
	__u64 count, total_ns, max_ns, object;
	__u16 tier;
	__u16 by_tier;		/* the waker, or who had the CPU */
	__u8 kind, reason;
	__u8 queue_reason;	/* for SKETCH_WHY_CPU */
};

struct glance {
	struct capture *capture;
	struct visitor visitor;
	__u64 only_shape;
	struct shapes shapes;
	struct map holdups;	/* once finished, by total time */
	struct losses losses;
	const struct thread_facts *stuck;	/* the longest of the waits that have not ended */
	size_t nr_stuck;
};

/* Read into glance->capture, then finish. The waits are everybody's, whatever @only_shape. */
struct glance *glance_new(__u64 only_shape);
void glance_finish(struct glance *glance);
void glance_free(struct glance *glance);

#endif
