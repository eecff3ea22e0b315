// SPDX-License-Identifier: GPL-2.0
/* Finds the files that processes run code from, outside their mount namespaces, and loads them. */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "capture/facts.h"
#include "lib/map.h"
#include "lib/text.h"
#include "lib/util.h"
#include "record/stacks.h"

#define MAX_HELD	256
#define MAX_BYTES	(512 << 20)
#define DELETED		" (deleted)"

struct image {
	__u64 inode;
	char *path;
	__u64 version;		/* of the file's contents; 0 until it has been found */
	int fd;			/* while it is held; else -1 */
	__u64 held_ns;
	__u32 missed_in;	/* the last process in which it was not found */
	bool loaded;
	struct elf *elf;
	struct map sites;
};

struct file {
	struct key key;
	struct image *image;
};

static __u64 version_of(const struct stat *status)
{
	return (status->st_mtim.tv_sec * SEC + status->st_mtim.tv_nsec + status->st_size) | 1;
}

/*
 * The path is another user's to choose, so it is not opened for reading before it is known to be
 * the file. An overlay may number a file otherwise than the layer that it was mapped from.
 */
static int try_path(const char *path, __u64 inode, bool is_mapping, __u64 *version)
{
	int fd = open(path, O_PATH | O_CLOEXEC);
	struct statfs system;
	struct stat status;

	if (fd < 0)
		return -1;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    ((__u32)status.st_ino == (__u32)inode ||
	     (is_mapping && !fstatfs(fd, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC))) {
		*version = version_of(&status);
		return fd;
	}
	close(fd);
	return -1;
}

/* Returns an O_PATH descriptor, or -1. */
static int locate(const struct mapping *mapping, const char *name, __u64 inode, struct owners owners,
		  __u64 *version)
{
	const __u32 roots[] = { owners.pid, owners.parent, getpid() };
	char path[PATH_MAX + 64];
	int fd;

	if (!inode || !elf_is_supported())
		return -1;
	snprintf(path, sizeof(path), "/proc/%u/map_files/%llx-%llx", owners.pid, mapping->start,
		 mapping->end);
	fd = try_path(path, inode, true, version);
	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(roots); i++) {
		snprintf(path, sizeof(path), "/proc/%u/root%s", roots[i], name);
		fd = try_path(path, inode, false, version);
	}
	return fd;
}

static struct image *image_new(struct images *images, const struct origin *origin)
{
	struct image *image = must_zalloc(1, sizeof(*image));
	char *deleted;

	image->inode = origin->inode;
	image->path = must_have(strdup(origin->path));
	image->fd = -1;
	deleted = strstr(image->path, DELETED);
	if (deleted && !strcmp(deleted, DELETED))
		*deleted = '\0';
	*array_add(images->all, images->count) = image;
	return image;
}

void images_attach(struct images *images, struct mapping *mapping, const struct origin *origin,
		   struct owners owners)
{
	struct key key = origin->inode ? (struct key){ origin->device, origin->inode, 0 } :
					 text_key(origin->path);
	struct file *file = map_get(&images->latest, key, sizeof(*file));
	__u64 version = 0;
	int fd = mapping->since_ns ? locate(mapping, origin->path, origin->inode, owners, &version) :
				     -1;
	struct image *image = file->image;

	/* Inode numbers are soon reused, and a file can be written over. */
	if (!image || (version && image->version && version != image->version) ||
	    (!version && mapping->since_ns && origin->inode && strcmp(image->path, origin->path)))
		image = image_new(images, origin);
	file->image = image;
	mapping->image = image;
	if (fd < 0)
		return;
	image->version = version;
	image->held_ns = mapping->since_ns;
	if (image->loaded || image->fd >= 0 || images->nr_held == MAX_HELD) {
		close(fd);
		return;
	}
	image->fd = fd;
	*array_add(images->held, images->nr_held) = image;
}

static void let_go(struct image *image)
{
	close_if_open(image->fd);
	image->fd = -1;
}

void images_free(struct images *images)
{
	for (size_t i = 0; i < images->count; i++) {
		struct image *image = images->all[i];

		let_go(image);
		if (image->elf)
			elf_free(image->elf);
		map_free(&image->sites);
		free(image->path);
		free(image);
	}
	map_free(&images->latest);
	free(images->all);
	free(images->held);
}

static void read_image(struct images *images, struct image *image)
{
	struct stat status;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", image->fd);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return;
	if (!fstat(fd, &status) && version_of(&status) == image->version)
		image->elf = elf_load(fd);
	close(fd);
	images->bytes += image->elf ? elf_bytes(image->elf) : 0;
}

static void load_held(struct images *images, struct image *image)
{
	image->loaded = true;
	map_free(&image->sites);
	if (images->bytes < MAX_BYTES)
		read_image(images, image);
	let_go(image);
}

static void load(struct images *images, const struct mapping *mapping, struct owners owners)
{
	struct image *image = mapping->image;
	__u64 version = 0;

	if (image->fd < 0 && image->missed_in != owners.pid)
		image->fd = locate(mapping, image->path, image->inode, owners, &version);
	if (image->fd < 0) {
		image->missed_in = owners.pid;
		return;
	}
	image->version = image->version ?: version;
	load_held(images, image);
}

static bool is_ours_too(const struct image *image)
{
	__u64 version;
	int fd = try_path(image->path, image->inode, false, &version);

	close_if_open(fd);
	return fd >= 0;
}

void images_release(struct images *images, __u64 ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < images->nr_held; i++) {
		struct image *image = images->held[i];

		if (image->fd < 0)
			continue;
		if (image->held_ns >= ns)
			images->held[kept++] = image;
		else if (is_ours_too(image))
			let_go(image);
		else
			load_held(images, image);
	}
	images->nr_held = kept;
}

static bool begins_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (after_prefix(text, *prefixes))
			return true;
	return false;
}

static void describe(struct site *site, struct interner *interner, const struct image *image)
{
	static const char *const runtimes[] = {
		"libc.so", "libc-2.", "libpthread", "libstdc++", "libc++", "ld-", "[vdso]", NULL
	};
	static const char *const firsts[] = {
		"__libc_start_", "start_thread", "runtime.goexit", NULL
	};
	const char *function = image->elf ? elf_function(image->elf, site->key.a) : NULL;
	const char *file = basename(image->path);
	char label[NAME_MAX + 3];

	site->in_runtime = begins_with_any(file, runtimes);
	if (image->elf)
		site->rule = elf_rule(image->elf, site->key.a);
	if (function) {
		site->is_first = begins_with_any(function, firsts);
		site->name = intern_name(interner, site->in_runtime ? SYMBOL_RUNTIME : SYMBOL_USER,
					 function);
		return;
	}
	if (!image->inode && file[0] != '[')
		file = "anonymous";
	snprintf(label, sizeof(label), file[0] == '[' ? "%s" : "[%s]", file);
	site->name = intern_name(interner, site->in_runtime ? SYMBOL_UNNAMED_RUNTIME : SYMBOL_UNNAMED,
				 label);
}

const struct site *images_site(struct images *images, struct interner *interner,
			       const struct mapping *mapping, struct owners owners, __u64 address)
{
	struct image *image = mapping->image;
	struct key key = {};
	struct site *site;

	if (!image->loaded)
		load(images, mapping, owners);
	if (image->elf)
		key.a = address - mapping->start + mapping->offset;
	site = map_get(&image->sites, key, sizeof(*site));
	if (!site->name)
		describe(site, interner, image);
	return site;
}
