// SPDX-License-Identifier: GPL-2.0
/* Changes to the guest's cgroups and CPUs, and their undoing. */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scene.h"

#define MAX_CHANGES	8
#define QUOTA_PERIOD_US	100000L

static const char *cgroups[MAX_CHANGES], *controllers[MAX_CHANGES];
static int nr_cgroups, nr_controllers, cpus_before;

static bool put(const char *folder, const char *file, const char *format, va_list args)
{
	char path[PATH_MAX];
	bool done;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", folder, file);
	fd = open(path, O_WRONLY);
	if (fd < 0)
		return false;
	done = vdprintf(fd, format, args) > 0;
	close(fd);
	return done;
}

bool set_file(const char *folder, const char *file, const char *format, ...)
{
	va_list args;
	bool done;

	va_start(args, format);
	done = put(folder, file, format, args);
	va_end(args);
	return done;
}

void set_cgroup(const char *cgroup, const char *file, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!put(cgroup, file, format, args))
		err(1, "cannot write %s/%s", cgroup, file);
	va_end(args);
}

/* Fills in @path, which must last until restore_machine(). */
void make_cgroup(char *path)
{
	snprintf(path, TEXT_SIZE, CGROUPS "/%s", draw_name());
	if (nr_cgroups == MAX_CHANGES || mkdir(path, 0755))
		err(1, "cannot make %s", path);
	cgroups[nr_cgroups++] = path;
}

/* Only on demand, since the cpu controller changes how every cgroup is scheduled. */
void enable_controller(const char *name)
{
	set_cgroup(CGROUPS, "cgroup.subtree_control", "+%s", name);
	controllers[nr_controllers++] = name;
}

void limit_cpu(struct scene *scene, long percent)
{
	enable_controller("cpu");
	if (scene->variant == FAULT)
		set_cgroup(scene->home, "cpu.max", "%ld %ld", QUOTA_PERIOD_US * percent / 100,
			   QUOTA_PERIOD_US);
	expect(scene, "quota", scene->home + sizeof(CGROUPS) - 1);
}

int online_cpus(void)
{
	return sysconf(_SC_NPROCESSORS_ONLN);
}

static void switch_extra_cpus(bool online)
{
	char file[TEXT_SIZE];

	for (int cpu = 2; cpu < cpus_before; cpu++) {
		snprintf(file, sizeof(file), "cpu%d/online", cpu);
		if (!set_file("/sys/devices/system/cpu", file, "%d", online))
			warn("cannot write %s", file);
	}
}

/* An emulator may have no more than two real cores to keep busy. */
void keep_two_cpus(void)
{
	if (!cpus_before)
		cpus_before = online_cpus();
	switch_extra_cpus(false);
}

static void signal_members(const char *cgroup, int signal)
{
	char path[PATH_MAX];
	FILE *members;
	int pid;

	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);
	members = fopen(path, "r");
	if (!members)
		return;
	while (fscanf(members, "%d", &pid) == 1)
		kill(pid, signal);
	fclose(members);
}

void restore_machine(void)
{
	/* Stopped first, so that none complains of another's death. */
	for (int i = 0; i < nr_cgroups; i++)
		signal_members(cgroups[i], SIGSTOP);
	do {
		for (int i = 0; i < nr_cgroups; i++)
			signal_members(cgroups[i], SIGKILL);
		nap(5 * MS);
	} while (waitpid(-1, NULL, WNOHANG) >= 0);

	for (int i = 0; i < nr_cgroups; i++) {
		/* Removal alone gives a partition's CPUs back only some time later. */
		set_file(cgroups[i], "cpuset.cpus.partition", "member");
		if (rmdir(cgroups[i]))
			warn("cannot remove %s", cgroups[i]);
	}
	for (int i = 0; i < nr_controllers; i++)
		set_file(CGROUPS, "cgroup.subtree_control", "-%s", controllers[i]);
	switch_extra_cpus(true);
}
