// SPDX-License-Identifier: GPL-2.0
/* The meters of processes that are near their limit of descriptors. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/facts.h"
#include "lib/util.h"
#include "record/meters.h"

/* Returns -1, with errno set, if they cannot be counted in time. */
static long count_open(pid_t pid, __u64 deadline_ns)
{
	const struct dirent *entry;
	struct stat status;
	long count = 0;
	char path[32];
	DIR *entries;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	/* Newer kernels give the count as the size, which is far cheaper than a listing. */
	if (!stat(path, &status) && status.st_size)
		return status.st_size;
	entries = opendir(path);
	if (!entries)
		return -1;
	while (count >= 0 && (entry = readdir(entries))) {
		count += entry->d_name[0] != '.';
		if (count % 256 == 255 && monotonic_ns() > deadline_ns)
			count = -1;
	}
	closedir(entries);
	errno = ETIME;
	return count;
}

static void write_process(pid_t pid, long used, __u64 limit, FILE *out)
{
	char path[32], comm[SKETCH_NAME_LEN + 1] = "", name[METER_NAME_LEN];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	file = fopen(path, "re");
	if (file) {
		size_t length = fread(comm, 1, sizeof(comm) - 1, file);

		comm[length ? length - 1 : 0] = '\0';
		fclose(file);
	}
	snprintf(name, sizeof(name), "%s:%d", comm, pid);
	meter_begin(out, "process", name);
	fprintf(out, " pid=%d used=%ld limit=%llu\n", pid, used, limit);
}

/* Neither it nor a zombie has a program. */
static bool is_kernel_thread(pid_t pid)
{
	char path[32], target;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return readlink(path, &target, 1) < 0 && errno == ENOENT;
}

/* Returns false if the process is there but could not be looked at. */
static bool look_at(pid_t pid, __u64 deadline_ns, double *nearest, FILE *out)
{
	struct rlimit limit;
	double share;
	long used;

	if (monotonic_ns() > deadline_ns)
		return false;
	used = prlimit(pid, RLIMIT_NOFILE, NULL, &limit) ? -1 : count_open(pid, deadline_ns);
	if (used < 0)
		return errno == ESRCH || errno == ENOENT;
	/* A sandbox lowers its limit below what it holds, so as never to open another. */
	share = (__u64)used <= limit.rlim_cur ? (double)used / max(limit.rlim_cur, 1) : 0;
	if (share > *nearest || share > METER_NOTABLE) {
		*nearest = share < METER_NOTABLE ? share : METER_NOTABLE;
		write_process(pid, used, limit.rlim_cur, out);
	}
	return true;
}

void meters_write_descriptors(__u64 budget_ns, FILE *out)
{
	__u64 deadline_ns = monotonic_ns() + budget_ns, unseen = 0;
	DIR *entries = opendir("/proc");
	const struct dirent *entry;
	double nearest = 0;

	if (!entries)
		return;
	while ((entry = readdir(entries))) {
		pid_t pid = strtol(entry->d_name, NULL, 10);
		__u64 began_ns = monotonic_ns();

		if (pid <= 0)
			continue;
		/* They come first, and by the thousand on a large machine, so they get no share. */
		if (began_ns <= deadline_ns && is_kernel_thread(pid))
			deadline_ns += monotonic_ns() - began_ns;
		else
			unseen += !look_at(pid, deadline_ns, &nearest, out);
	}
	closedir(entries);
	meter_begin(out, "files", "");
	fprintf(out, " unseen=%llu\n", unseen);
}
