// SPDX-License-Identifier: GPL-2.0
/* Round trips by pipe, then by futex, for compat_test. It is built for 32 and 64 bits. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../lib/trips.h"

/* On i386 these are getuid32, _llseek, fcntl64 and mmap2. */
static void serve(void)
{
	getuid();
	lseek64(STDIN_FILENO, 0, SEEK_CUR);
	fcntl(STDIN_FILENO, F_GETFD);
	munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

int main(int argc, char **argv)
{
	struct trips by_pipe = { .serve = serve };
	struct trips by_futex = { .by_futex = true, .names = { "caller", "callee" } };

	if (argc != 2)
		die("usage: %s TRIPS", argv[0]);
	by_pipe.count = strtol(argv[1], NULL, 10);
	by_futex.count = by_pipe.count;
	trips_run(&by_pipe);
	trips_run(&by_futex);
	return 0;
}
