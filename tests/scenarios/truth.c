// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "crew.h"
#include "truth.h"

#define MAX_POINTS (1 << 20)

static struct {
	atomic_uint requests;
	atomic_uint used;
	struct point points[MAX_POINTS];
} *truth;

uint64_t truth_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void truth_reset(void)
{
	if (!truth)
		truth = crew_share(sizeof(*truth));
	while (truth->used)
		truth->points[--truth->used].request = 0;
	truth->requests = 0;
}

uint32_t truth_new_request(void)
{
	return ++truth->requests;
}

uint32_t truth_requests(void)
{
	return truth->requests;
}

static void add_point(uint32_t request, uint64_t began_ns, uint64_t ns)
{
	unsigned int index = truth->used++;

	if (index >= MAX_POINTS)
		errx(1, "the truth log is full");
	truth->points[index].tid = gettid();
	truth->points[index].ns = ns;
	truth->points[index].began_ns = began_ns;
	__atomic_store_n(&truth->points[index].request, request, __ATOMIC_RELEASE);
}

void truth_log(uint32_t request)
{
	uint64_t now = truth_now();

	add_point(request, now, now);
}

void truth_log_call(uint32_t request, uint64_t began_ns)
{
	add_point(request, began_ns, truth_now());
}

size_t truth_points(const struct point **points)
{
	*points = truth->points;
	return truth->used;
}
