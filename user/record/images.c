// SPDX-License-Identifier: GPL-2.0
/* Finds the files that processes run code from, outside their mount namespaces, and loads them. */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "capture/facts.h"
#include "lib/hashmap.h"
#include "lib/text.h"
#include "lib/util.h"
#include "record/stacks.h"

#define MAX_PINNED	256
#define MAX_BYTES	(512 << 20)
#define DELETED		" (deleted)"
#define VDSO		"[vdso]"

struct image {
	__u64 inode;
	char *path;
	__u64 version;		/* of the file's contents; 0 until it has been found */
	int fd;			/* while it is pinned; else -1 */
	int root;		/* likewise: that of a process that has it */
	__u64 pinned_ns;
	__u32 missed_in;	/* the last process in which it was not found */
	bool loaded;
	struct elf *elf;
	DECLARE_HASHMAP(struct location) locations;
};

struct image_of_inode {
	struct inode_key {
		__u64 device, inode;
	} __packed key;
	struct image *image;
};

struct image_of_path {
	const char *key;
	struct image *image;
};

static __u64 version_of(const struct stat *status)
{
	return (timespec_ns(status->st_mtim) + status->st_size) | 1;
}

/*
 * Returns @fd, or closes it if it is another file. On overlayfs the inode number may differ from
 * that of the layer that was mapped.
 */
static int check_inode(int fd, __u64 inode, bool is_mapping, __u64 *version)
{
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

/* Returns an O_PATH descriptor, or -1. *@owner is the process through which it was found. */
static int find_file(const struct mapping *mapping, const char *name, __u64 inode, struct pids pids,
		     __u64 *version, __u32 *owner)
{
	const __u32 owners[] = { pids.pid, pids.parent, getpid() };
	char path[80];
	int fd;

	if (!inode)
		return -1;
	snprintf(path, sizeof(path), "/proc/%u/map_files/%llx-%llx", pids.pid, mapping->start,
		 mapping->end);
	fd = check_inode(open(path, O_PATH | O_CLOEXEC), inode, true, version);
	*owner = pids.pid;
	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(owners); i++) {
		int root = root_of(owners[i]);

		fd = check_inode(find_in_root(root, name), inode, false, version);
		*owner = owners[i];
		close_if_open(root);
	}
	return fd;
}

static struct image *image_new(struct images *images, const struct mapped_file *file)
{
	struct image *image = must_zalloc(1, sizeof(*image));
	char *deleted;

	image->inode = file->inode;
	image->path = must_have(strdup(file->path));
	image->fd = -1;
	image->root = -1;
	deleted = strstr(image->path, DELETED);
	if (deleted && !strcmp(deleted, DELETED))
		*deleted = '\0';
	*array_add(images->all, images->count) = image;
	return image;
}

void images_attach(struct images *images, struct mapping *mapping, const struct mapped_file *file,
		   struct pids pids)
{
	struct inode_key key = { file->device, file->inode };
	struct image **latest = file->inode ? &hashmap_get(&images->by_inode, key)->image :
					      &hashmap_get(&images->by_path, file->path)->image;
	__u64 version = 0;
	__u32 owner = 0;
	int fd = mapping->since_ns ?
		 find_file(mapping, file->path, file->inode, pids, &version, &owner) : -1;
	struct image *image = *latest;

	/* Inode numbers are soon reused, and a file can be written over. */
	if (!image || (version && image->version && version != image->version) ||
	    (!version && mapping->since_ns && file->inode && strcmp(image->path, file->path)))
		image = image_new(images, file);
	*latest = image;
	mapping->image = image;
	if (fd < 0)
		return;
	image->version = version;
	image->pinned_ns = mapping->since_ns;
	if (image->loaded || image->fd >= 0 || images->nr_pinned == MAX_PINNED) {
		close(fd);
		return;
	}
	image->fd = fd;
	image->root = root_of(owner);
	*array_add(images->pinned, images->nr_pinned) = image;
}

static void unpin(struct image *image)
{
	close_if_open(image->fd);
	close_if_open(image->root);
	image->fd = -1;
	image->root = -1;
}

void images_free(struct images *images)
{
	for (size_t i = 0; i < images->count; i++) {
		struct image *image = images->all[i];

		unpin(image);
		if (image->elf)
			elf_free(image->elf);
		hashmap_free(&image->locations);
		free(image->path);
		free(image);
	}
	hashmap_free(&images->by_inode);
	hashmap_free(&images->by_path);
	free(images->all);
	free(images->pinned);
}

static void read_image(struct images *images, struct image *image)
{
	struct stat status;
	int fd = open_found(image->fd, &status);

	if (fd < 0)
		return;
	if (version_of(&status) == image->version)
		image->elf = elf_load(fd, image->root, image->path);
	close(fd);
	images->bytes += image->elf ? elf_bytes(image->elf) : 0;
}

/* Every 64-bit process has the same one as the recorder. Its section headers come last. */
static void load_vdso(struct image *image)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = memfd_create("vdso", MFD_CLOEXEC);

	image->loaded = true;
	if (vdso && fd >= 0 &&
	    write(fd, vdso, vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize) > 0)
		image->elf = elf_load(fd, -1, VDSO);
	close_if_open(fd);
}

static void load_pinned(struct images *images, struct image *image)
{
	image->loaded = true;
	hashmap_free(&image->locations);
	if (images->bytes < MAX_BYTES)
		read_image(images, image);
	else
		images->flags |= SYMBOLS_TOO_LARGE;
	unpin(image);
}

static void load(struct images *images, const struct mapping *mapping, struct pids pids)
{
	struct image *image = mapping->image;
	__u64 version = 0;
	__u32 owner;

	if (image->fd < 0 && image->missed_in != pids.pid) {
		image->fd = find_file(mapping, image->path, image->inode, pids, &version, &owner);
		image->root = image->fd < 0 ? -1 : root_of(owner);
	}
	if (image->fd < 0) {
		image->missed_in = pids.pid;
		return;
	}
	image->version = image->version ?: version;
	load_pinned(images, image);
}

static bool is_in_our_namespace(const struct image *image)
{
	int ours = root_of(getpid());
	__u64 version;
	int fd = check_inode(find_in_root(ours, image->path), image->inode, false, &version);

	close_if_open(fd);
	close_if_open(ours);
	return fd >= 0;
}

void images_release(struct images *images, __u64 ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < images->nr_pinned; i++) {
		struct image *image = images->pinned[i];

		if (image->fd < 0)
			continue;
		if (image->pinned_ns >= ns)
			images->pinned[kept++] = image;
		else if (is_in_our_namespace(image))
			unpin(image);
		else
			load_pinned(images, image);
	}
	images->nr_pinned = kept;
}

static bool begins_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (after_prefix(text, *prefixes))
			return true;
	return false;
}

bool image_may_be_jit(const struct image *image)
{
	static const char *const kernels[] = { VDSO, "[vsyscall]", "[uprobes]", NULL };
	static const char *const shared[] = { "/memfd:", "/dev/zero", "/anon_hugepage", NULL };

	return image->inode ? begins_with_any(image->path, shared) :
			      !begins_with_any(image->path, kernels);
}

const char *image_jit_label(const struct image *image)
{
	const char *file = basename(image->path);

	if (!strcmp(file, "libjvm.so"))
		return UNNAMED_JAVA;
	if (!strcmp(file, "node") || !strcmp(file, "nodejs") || after_prefix(file, "libnode.so"))
		return UNNAMED_NODE;
	return NULL;
}

static void describe(struct location *location, struct interner *interner,
		     const struct image *image, const struct elf *elf)
{
	static const char *const runtimes[] = {
		"libc.so", "libc-2.", "libpthread", "libstdc++", "libc++", "ld-", VDSO, NULL
	};
	static const char *const entries[] = {
		"__libc_start_", "start_thread", "_dl_start", "runtime.goexit", "runtime.mstart.",
		"runtime.mcall", NULL
	};
	const char *file = basename(image->path);
	char text[SYMBOL_MAX_LEN];

	location->in_runtime = begins_with_any(file, runtimes);
	location->is_jit = !elf && image_may_be_jit(image);
	if (elf)
		elf_find_rule(elf, location->key, location);
	if (elf && elf_function(elf, location->key, text)) {
		if (begins_with_any(text, entries))
			location->rule = (struct sketch_rule){ .base = SKETCH_BASE_OUTERMOST };
		location->name = intern_name(
			interner, location->in_runtime ? SYMBOL_RUNTIME : SYMBOL_USER, text);
		return;
	}
	snprintf(text, sizeof(text), file[0] == '[' ? "%s" : "[%s]", file);
	location->name = intern_name(
		interner, location->in_runtime ? SYMBOL_UNNAMED_RUNTIME : SYMBOL_UNNAMED,
		location->is_jit ? UNNAMED_JIT : text);
}

const struct location *images_locate(struct images *images, struct interner *interner,
				     const struct mapping *mapping, struct pids pids,
				     __u64 address)
{
	struct image *image = mapping->image;
	bool is_vdso = !image->inode && !strcmp(image->path, VDSO);
	__u64 offset = address - mapping->start + (is_vdso ? 0 : mapping->offset);
	struct location *location;
	const struct elf *elf;

	if (!image->loaded && is_vdso)
		load_vdso(image);
	else if (!image->loaded)
		load(images, mapping, pids);
	/* A 32-bit process has another vDSO. */
	elf = is_vdso && mapping->start <= UINT32_MAX ? NULL : image->elf;
	location = hashmap_get(&image->locations, elf ? offset : 0);
	if (!location->name)
		describe(location, interner, image, elf);
	return location;
}
