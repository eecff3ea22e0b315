/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SK_PARAMS_H
#define SK_PARAMS_H

/* Those that follow the machine, unless they were given. They grow under the tracer's lock. */
#define SK_SIZES	unsigned int threads, objects, edges, pending, stitchers

struct sk_sizes {
	SK_SIZES;
};

/* The module's parameters. The sizes are powers of two after sk_params_settle(). */
struct sk_params {
	union {
		struct sk_sizes sizes;
		struct {
			SK_SIZES;
		};
	};
	unsigned int most_stitchers;
	unsigned int tiers, shapes, ring_kb, stream_kb, trace_kb, max_age_ms, pause_ms;
	char without[64];
};

extern struct sk_params sk_params;

void sk_params_settle(void);
struct sk_sizes sk_params_fit(void);

#endif
