/* SPDX-License-Identifier: GPL-2.0 */
/* Version 2 cgroups, by their path in the hierarchy: "/a/b". */
#ifndef SELFTEST_CGROUP_H
#define SELFTEST_CGROUP_H

#include <sys/types.h>

/* Creates the cgroup if need be; its parent must exist. */
void cgroup_enter(const char *path, pid_t pid);
void cgroup_remove(const char *path);

#endif
