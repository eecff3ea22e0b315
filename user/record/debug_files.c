// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the file that a program's symbols were moved to, by its build id or its debug link. libdw's
 * own search knows no other root than ours, and would also ask debuginfod servers.
 */
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/util.h"
#include "record/elf_file.h"

#define DEBUG_FOLDER	"/usr/lib/debug"
#define MAX_BUILD_ID	64
#define MAX_CHECKSUMMED	(256 << 20)

struct wanted {
	const unsigned char *id;
	ssize_t id_size;	/* not above 0 if the program has none */
	GElf_Word crc;
};

static bool has_checksum(int fd, GElf_Word wanted)
{
	unsigned char block[16 << 10];
	unsigned long crc = 0;
	ssize_t got = 1;

	for (off_t at = 0; at <= MAX_CHECKSUMMED && got > 0; at += got) {
		got = pread(fd, block, sizeof(block), at);
		crc = crc32(crc, block, max(got, 0));
	}
	return !got && crc == wanted;
}

/* The symbols of another build would be wrong. */
static bool is_wanted(const struct elf_file *file, const struct wanted *wanted)
{
	const void *id;

	if (!file->has_symbols)
		return false;
	if (wanted->id_size <= 0)
		return has_checksum(file->fd, wanted->crc);
	return dwelf_elf_gnu_build_id(file->elf, &id) == wanted->id_size &&
	       !memcmp(id, wanted->id, wanted->id_size);
}

static bool try_path(struct elf_file *file, int root, const char *path, const struct wanted *wanted)
{
	struct stat status;
	int found = find_in_root(root, path), fd = open_found(found, &status);

	close_if_open(found);
	if (fd < 0)
		return false;
	if (elf_file_open(file, fd) && is_wanted(file, wanted))
		return true;
	elf_end(file->elf);
	close(fd);
	return false;
}

static bool try_build_id(struct elf_file *file, int root, const struct wanted *wanted)
{
	char path[64 + 2 * MAX_BUILD_ID], *end = stpcpy(path, DEBUG_FOLDER "/.build-id/");
	bool found;
	int ours;

	if (wanted->id_size < 2 || wanted->id_size > MAX_BUILD_ID)
		return false;
	for (ssize_t i = 0; i < wanted->id_size; i++)
		end += sprintf(end, i ? "%02x" : "%02x/", wanted->id[i]);
	stpcpy(end, ".debug");
	if (try_path(file, root, path, wanted))
		return true;
	ours = root_of(getpid());
	found = try_path(file, ours, path, wanted);
	close_if_open(ours);
	return found;
}

/* In the places where gdb looks. */
static bool try_link(struct elf_file *file, int root, const char *program, const char *link,
		     const struct wanted *wanted)
{
	static const char *const places[][2] = { { "", "" }, { "", ".debug/" }, { DEBUG_FOLDER, "" } };
	int folder = basename(program) - program;
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (snprintf(path, sizeof(path), "%s%.*s%s%s", places[i][0], folder, program,
			     places[i][1], link) < (int)sizeof(path) &&
		    try_path(file, root, path, wanted))
			return true;
	return false;
}

bool debug_file_open(struct elf_file *file, Elf *program, int root, const char *path)
{
	struct wanted wanted = {};
	const char *link = dwelf_elf_gnu_debuglink(program, &wanted.crc);

	wanted.id_size = dwelf_elf_gnu_build_id(program, (const void **)&wanted.id);
	return try_build_id(file, root, &wanted) ||
	       (link && !strchr(link, '/') && try_link(file, root, path, link, &wanted));
}
