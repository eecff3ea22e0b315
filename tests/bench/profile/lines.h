/* SPDX-License-Identifier: GPL-2.0 */
/* A log of the module's accesses to data, and the cache lines that they amount to. */
#ifndef BENCH_PROFILE_LINES_H
#define BENCH_PROFILE_LINES_H

#include <stdbool.h>
#include <stdint.h>

/* The stitcher's side is all that the module does outside a probe. */
enum side { PROBES, STITCHER, SIDES };

/* Sums over the operations. */
struct lines {
	uint64_t touched, written;
	uint64_t taken;		/* touched first after the other side wrote them */
};

void lines_log(enum side side, uint64_t address, unsigned int bytes, bool is_write);
void lines_count(uint64_t operations, struct lines lines[SIDES]);

#endif
