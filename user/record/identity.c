// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "kmod/export/text.h"
#include "lib/file.h"
#include "lib/util.h"
#include "record/identity.h"

/* Not the machine id: that is confidential, and cloned images share it. */
#define BOOT_ID		"/proc/sys/kernel/random/boot_id"

void identity_write(FILE *out)
{
	struct utsname system = {};
	char name[SKE_ESCAPED(sizeof(system.nodename))], boot[40];
	struct timespec wall;
	__u64 now;

	first_line(lines_open(BOOT_ID), boot, sizeof(boot));
	boot[strspn(boot, "0123456789abcdef-")] = '\0';
	uname(&system);
	ske_escape(name, sizeof(name), system.nodename);
	clock_gettime(CLOCK_REALTIME, &wall);
	now = monotonic_ns();
	fprintf(out, "host name=%s boot=%s wall_ns=%llu monotonic_ns=%llu\n", name, boot,
		wall.tv_sec * SEC + wall.tv_nsec, now);
}
