/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The workloads' own record of which thread held which request, and when. It is
 * kept in shared memory, so that logging sends nothing the module could follow.
 */
#ifndef SCENARIOS_TRUTH_H
#define SCENARIOS_TRUTH_H

#include <stddef.h>
#include <stdint.h>

struct point {
	uint32_t request;	/* 0 if its writer was killed half way */
	uint32_t tid;
	uint64_t ns;
	uint64_t began_ns;	/* when the call that moved it was made; else @ns */
};

uint64_t truth_now(void);

/* Start an empty log, which processes forked from now on share. */
void truth_reset(void);

/* Requests are numbered from 1. */
uint32_t truth_new_request(void);
uint32_t truth_requests(void);

/* This thread holds @request at this moment. */
void truth_log(uint32_t request);
/* It has just sent or received @request, or its reply, by a call made at @began_ns. */
void truth_log_call(uint32_t request, uint64_t began_ns);
size_t truth_points(const struct point **points);

#endif
