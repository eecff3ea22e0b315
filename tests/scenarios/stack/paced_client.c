// SPDX-License-Identifier: GPL-2.0
/* Preloaded into ab: pause for 20 ms before sending a request for /paced. */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int fd, const void *data, size_t size)
{
	static const char paced[] = "GET /paced ";

	if (size >= strlen(paced) && !memcmp(data, paced, strlen(paced)))
		usleep(20000);
	return syscall(SYS_write, fd, data, size);
}
