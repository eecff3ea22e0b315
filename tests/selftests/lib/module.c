// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "module.h"

static pid_t holder;

int module_try_load(const char *parameters)
{
	const char *path = getenv("SKETCH_KO");
	int fd, err;

	if (!path)
		die("SKETCH_KO is not set; run this in a guest, with scripts/kselftest");
	module_unload();
	fd = MUST(open(path, O_RDONLY | O_CLOEXEC));
	err = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;
	close(fd);
	return err;
}

void module_load(const char *parameters)
{
	int err = module_try_load(parameters);

	if (err)
		die("cannot load the module with '%s': %s", parameters, strerror(-err));
}

void module_unload(void)
{
	uint64_t deadline = now_ns() + 5 * SEC;

	/* A process that was just killed may still have one of its files open. */
	while (syscall(SYS_delete_module, "sketch", O_NONBLOCK) && errno != ENOENT) {
		if (errno != EWOULDBLOCK || now_ns() > deadline)
			die("cannot unload the module: %m");
		sleep_ns(20 * MSEC);
	}
}

void module_reset(void)
{
	control("pid= cgroup= comm= budget= mode= start reset");
}

static bool file_holds(const char *path, const char *text)
{
	char found[32] = "";
	int fd = open(path, O_RDONLY);
	bool same = fd >= 0 && read(fd, found, sizeof(found) - 1) > 0 && !strcmp(found, text);

	close(fd);
	return same;
}

int find_thread(const char *name)
{
	char line[32];
	glob_t paths;
	int tid = 0;

	snprintf(line, sizeof(line), "%s\n", name);
	if (glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &paths))
		die("cannot list the tasks");
	for (size_t i = 0; i < paths.gl_pathc && !tid; i++)
		if (file_holds(paths.gl_pathv[i], line))
			tid = atoi(paths.gl_pathv[i] + strlen("/proc/"));
	globfree(&paths);
	return tid;
}

int find_stitcher(int index)
{
	char name[32];

	snprintf(name, sizeof(name), "sketchd/%d", index);
	return find_thread(name);
}

void keep_stitchers_off(int cpu)
{
	cpu_set_t others;
	int tid;

	memset(&others, 0xff, sizeof(others));
	CPU_CLR(cpu, &others);
	for (int i = 0; (tid = find_stitcher(i)); i++)
		MUST(sched_setaffinity(tid, sizeof(others), &others));
}

static void release(void)
{
	if (getpid() == holder)
		module_unload();
}

void module_hold(void)
{
	module_load("");
	holder = getpid();
	atexit(release);
}
