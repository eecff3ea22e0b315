/* SPDX-License-Identifier: GPL-2.0 */
/* A flame graph's time by function, whoever called it. Wakers' frames are left out. */
#ifndef SKETCH_FLAME_FUNCTIONS_H
#define SKETCH_FLAME_FUNCTIONS_H

#include "flame/flame.h"
#include "lib/map.h"

struct flame_function {
	struct key key;
	const char *name;
	enum flame_frame frame;
	__u64 ns, base_ns;		/* with all that it calls */
	/* As the program's innermost function: in it, or in the C library or kernel for it. */
	__u64 own_ns, base_own_ns;
};

/* By own time; in a comparison, by how much more of that each sketch has. Free it as a map. */
struct map flame_functions(const struct flame *flame);

/* How much more time each sketch has than each of the base. */
double flame_excess_ns(const struct flame *flame, __u64 ns, __u64 base_ns);

#endif
