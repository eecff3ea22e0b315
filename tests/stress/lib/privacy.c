// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "health.h"
#include "module.h"
#include "privacy.h"
#include "records.h"
#include "storm.h"

static void try_as_nobody(void *unused)
{
	become_nobody();
	for (const char *const *path = module_files; *path; path++) {
		if (open(*path, O_RDONLY) >= 0 || errno != EACCES)
			die("%s is not closed to readers", *path);
		if (open(*path, O_WRONLY) >= 0 || errno != EACCES)
			die("%s is not closed to writers", *path);
	}
}

void check_root_only(void)
{
	struct task *stranger = task_fork("stranger", try_as_nobody, NULL);

	task_release(stranger);
	task_join(stranger);
	for (const char *const *path = module_files; *path; path++) {
		struct stat status;

		/* debugfs itself may be mounted open to all. */
		MUST(stat(*path, &status));
		if (status.st_uid || status.st_mode & 077)
			die("%s has owner %d and mode %o", *path, status.st_uid, status.st_mode);
		if (strcmp(*path, CONTROL) && !try_write_file(*path, "reset"))
			die("%s took a write", *path);
	}
}

/* The top page holds no object, and small negative numbers lie there. */
static bool is_kernel_address(uint64_t value)
{
	return value >> 48 == 0xffff && value < (uint64_t)-4096;
}

static void search_text(const char *path)
{
	char *text = read_file(path, NULL);

	if (!*text)
		die("%s is empty", path);
	for (const char *at = text; *at; at++)
		if (isxdigit(*at) && (is_kernel_address(strtoull(at, NULL, 16)) ||
				      is_kernel_address(strtoull(at, NULL, 10))))
			die("%s holds the address %.20s", path, at);
	free(text);
}

static void search_records(struct records *records, const char *name)
{
	const uint64_t *words;

	records_drain(records);
	if (!records_check_sketches(records))
		die("%s holds no sketch", name);
	words = (const void *)records->bytes;
	for (size_t i = 0; i < records->size / sizeof(*words); i++)
		if (is_kernel_address(words[i]))
			die("%s holds the address %#jx at byte %zu", name, (uintmax_t)words[i],
			    i * sizeof(*words));
	records_close(records);
}

static void search_views(void)
{
	for (const char *const *path = module_files; *path; path++)
		if (!strstr(*path, "/stream") && !strstr(*path, "/exemplars"))
			search_text(*path);
}

void check_no_kernel_address(void)
{
	struct records *stream = records_open("stream");

	background_start();
	sleep_ns(STORM_NS / 2);
	/* The views name the objects of waits in progress too. */
	search_views();
	background_stop();
	control("stop");
	search_records(records_open("exemplars"), "exemplars");
	search_records(stream, "stream");
}
