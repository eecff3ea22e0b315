// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "idle.h"
#include "task.h"
#include "util.h"

uint64_t idle_ns(void)
{
	char *text = read_file("/proc/stat", NULL);
	unsigned long long ticks;

	if (sscanf(text, "cpu %*u %*u %*u %llu", &ticks) != 1)
		die("cannot parse /proc/stat");
	free(text);
	return ticks * SEC / sysconf(_SC_CLK_TCK);
}

void await_quiet(void)
{
	for (int quiet = 0, tries = 0; quiet < 2 && tries < 100; tries++) {
		uint64_t idle = idle_ns(), began = now_ns();

		sleep_ns(250 * MSEC);
		idle = idle_ns() - idle;
		quiet = idle > (now_ns() - began) * (4 * cpu_count() - 1) / 4 ? quiet + 1 : 0;
	}
}
