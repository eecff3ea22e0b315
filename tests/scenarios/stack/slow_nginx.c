// SPDX-License-Identifier: GPL-2.0
/* Preloaded into nginx: stall for 20 ms before forwarding a request for /nginx. */
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t writev(int fd, const struct iovec *parts, int count)
{
	static const char slow[] = "GET /nginx ";

	if (count > 0 && parts->iov_len >= strlen(slow) &&
	    !memcmp(parts->iov_base, slow, strlen(slow)))
		usleep(20000);
	return syscall(SYS_writev, fd, parts, count);
}
