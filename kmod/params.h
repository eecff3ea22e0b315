/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters, and the table sizes that follow from them. */
#ifndef SKE_PARAMS_H
#define SKE_PARAMS_H

/*
 * Sizes that scale with the machine, unless given as parameters. They grow under the
 * tracer's lock.
 */
#define SKE_SIZES	unsigned int threads, objects, edges, pending, stitchers

struct ske_sizes {
	SKE_SIZES;
};

/* The module's parameters. The sizes are powers of two after ske_params_init(). */
struct ske_params {
	union {
		struct ske_sizes sizes;
		struct {
			SKE_SIZES;
		};
	};
	unsigned int most_stitchers;
	unsigned int tiers, shapes, ring_kb, stream_kb, trace_kb, max_age_ms, pause_ms;
	char without[64];
};

extern struct ske_params ske_params;

void ske_params_init(void);
struct ske_sizes ske_params_fit(void);

#endif
