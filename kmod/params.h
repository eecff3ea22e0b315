/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SK_PARAMS_H
#define SK_PARAMS_H

/* The module's parameters. Constant, and the sizes powers of two, after sk_params_round(). */
struct sk_params {
	unsigned int threads, objects, tiers, shapes, edges, pending;
	unsigned int ring_kb, stream_kb, trace_kb, stitchers, max_age_ms, pause_ms;
	char without[64];
};

extern struct sk_params sk_params;

void sk_params_round(void);

#endif
