// SPDX-License-Identifier: GPL-2.0
/*
 * Known chains of calls, built with no frame pointers: bare SCENE MS [NAME]. The innermost function
 * computes and sleeps in turn, with $SECRET all over its stack.
 */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define __planted	__attribute__((noipa))
#define MSEC		1000000LL

static long long duration_ns;
static volatile long sink;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MSEC + time.tv_nsec;
}

static __planted void fill(char *buffer, size_t size)
{
	const char *secret = getenv("SECRET") ?: "?";

	for (size_t i = 0; i < size; i++)
		buffer[i] = secret[i % strlen(secret)];
}

static __planted void innermost(void)
{
	char buffer[256];

	fill(buffer, sizeof(buffer));
	for (long long end = now() + duration_ns; now() < end; usleep(2000))
		for (long long until = now() + 4 * MSEC; now() < until;)
			for (int i = 0; i < 2000; i++)
				sink++;
}

static int called_by_the_library(const void *left, const void *right)
{
	innermost();
	return 0;
}

static __planted void frame_of_any_size(size_t size)
{
	int items[2] = {};

	fill(alloca(size), size);
	qsort(items, 2, sizeof(*items), called_by_the_library);
}

/* Most of its pages are never touched. */
static __planted void huge_frame(void)
{
	char buffer[200000];

	fill(buffer, 512);
	frame_of_any_size(3000);
}

static __planted void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		innermost();
}

static void handler(int number)
{
	innermost();
}

static __planted void interrupted(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	if (raise(SIGUSR1))
		abort();
}

static __planted void in_cxx(void) asm("_ZN4shop4CartIiSt6vectorIiSaIiEEE5totalEv");
static __planted void in_rust(void) asm("_ZN4shop4cart5total17h0123456789abcdefE");
static __planted void in_new_rust(void) asm("_RNvNtCs1234_4shop4till3pay");

static void in_new_rust(void)
{
	innermost();
}

static void in_rust(void)
{
	in_new_rust();
}

static void in_cxx(void)
{
	in_rust();
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	duration_ns = strtol(argv[2], NULL, 10) * MSEC;
	prctl(PR_SET_NAME, argv[3] ?: argv[1]);
	if (!strcmp(argv[1], "large"))
		huge_frame();
	else if (!strcmp(argv[1], "deep"))
		recurse(100);
	else if (!strcmp(argv[1], "signal"))
		interrupted();
	else if (!strcmp(argv[1], "mangled"))
		in_cxx();
	else
		return 2;
	return 0;
}
