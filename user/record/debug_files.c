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
static bool is_wanted(const struct elf_file *file, int fd, const struct wanted *wanted)
{
	const void *id;

	if (!file->symbols)
		return false;
	if (wanted->id_size <= 0)
		return has_checksum(fd, wanted->crc);
	return dwelf_elf_gnu_build_id(file->elf, &id) == wanted->id_size &&
	       !memcmp(id, wanted->id, wanted->id_size);
}

static int try_path(struct elf_file *file, int root, const char *path, const struct wanted *wanted)
{
	struct stat status;
	int found = find_in_root(root, path), fd = open_found(found, &status);

	close_if_open(found);
	if (fd < 0 || (elf_file_open(file, fd) && is_wanted(file, fd, wanted)))
		return fd;
	elf_file_close(file);
	close(fd);
	return -1;
}

static int try_build_id(struct elf_file *file, int root, const struct wanted *wanted)
{
	char path[64 + 2 * MAX_BUILD_ID], *end = stpcpy(path, DEBUG_FOLDER "/.build-id/");
	int fd, ours;

	if (wanted->id_size < 2 || wanted->id_size > MAX_BUILD_ID)
		return -1;
	for (ssize_t i = 0; i < wanted->id_size; i++)
		end += sprintf(end, i ? "%02x" : "%02x/", wanted->id[i]);
	stpcpy(end, ".debug");
	fd = try_path(file, root, path, wanted);
	if (fd >= 0)
		return fd;
	ours = root_of(getpid());
	fd = try_path(file, ours, path, wanted);
	close_if_open(ours);
	return fd;
}

/* In the places where gdb looks. */
static int try_link(struct elf_file *file, int root, const char *program, const char *link,
		    const struct wanted *wanted)
{
	static const char *const places[][2] = {
		{ "", "" }, { "", ".debug/" }, { DEBUG_FOLDER, "" },
	};
	int folder = basename(program) - program, fd = -1;
	char path[PATH_MAX];

	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(places); i++)
		if (snprintf(path, sizeof(path), "%s%.*s%s%s", places[i][0], folder, program,
			     places[i][1], link) < (int)sizeof(path))
			fd = try_path(file, root, path, wanted);
	return fd;
}

int debug_file_open(struct elf_file *file, Elf *program, int root, const char *path)
{
	struct wanted wanted = {};
	const char *link = dwelf_elf_gnu_debuglink(program, &wanted.crc);
	int fd;

	wanted.id_size = dwelf_elf_gnu_build_id(program, (const void **)&wanted.id);
	fd = try_build_id(file, root, &wanted);
	if (fd < 0 && link && !strchr(link, '/'))
		fd = try_link(file, root, path, link, &wanted);
	return fd;
}
