// SPDX-License-Identifier: GPL-2.0
/*
 * Names code made at run time from the process's /tmp/perf-PID.map, whose lines are a start, a size
 * and a name. Node and Python add to that file as they go. The JVM writes it anew on request or at
 * exit, so an address with no name yet gets a provisional one, which is replaced later.
 */
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/text.h"
#include "lib/util.h"
#include "record/stacks.h"

#define MAX_HELD	128		/* folders kept open */
#define MAX_BYTES	(128 << 20)	/* in memory, of all maps together */
#define MAX_READ	(512 << 20)	/* of one process, however often it writes its map anew */
#define BLOCK		(64 << 10)
#define TAIL		256
/* A file's times come from a coarser clock than a process's start. */
#define SLACK_NS	(50 * MSEC)

struct code {
	__u64 start, end;
	__u32 name;		/* 0 until it is used */
	char text[];
};

struct unnamed {
	__u64 key;		/* its address */
	__u32 name;		/* provisional; 0 once it has been replaced */
};

struct perf_map {
	struct perf_maps *all;
	__u32 pid;
	int tmp;		/* the process's /tmp, which outlives it; or -1 */
	char file[32];		/* empty if the process had already gone */
	uid_t owner;
	bool knows_flags;
	bool keeps_frame_pointer;	/* it was started with the JVM's flag for that */
	__u64 started_ns;	/* by the real-time clock */
	__u64 round;		/* in which it was last read */

	__u64 offset, tail;	/* how far it has been read, and a hash of the last of that */
	__u64 modified_ns, size, read_bytes;
	void *tree;		/* of struct code, none of which overlap */
	size_t bytes;
	DECLARE_HASHMAP(struct unnamed) unnamed;
};

static __u64 start_of(__u32 pid)
{
	struct timespec real, boot;
	char line[1024], *field;

	if (!first_line(lines_open("/proc/%u/stat", pid), line, sizeof(line)))
		return 0;
	field = strrchr(line, ')');
	for (int i = 2; field && i < 22; i++)
		field = strchr(field + 1, ' ');
	clock_gettime(CLOCK_REALTIME, &real);
	clock_gettime(CLOCK_BOOTTIME, &boot);
	return field ? span(timespec_ns(boot), timespec_ns(real)) +
		       strtoull(field, NULL, 10) * (SEC / sysconf(_SC_CLK_TCK)) : 0;
}

/* @file holds words that end with NULs. Nothing else of it is kept. */
static bool has_jvm_flag(__u32 pid, const char *file)
{
	FILE *words = fopen(strf("/proc/%u/%s", pid, file).text, "re");
	bool found = false;
	char *word = NULL;
	size_t size = 0;

	while (words && !found && getdelim(&word, &size, '\0', words) > 0)
		found = strstr(word, "-XX:+PreserveFramePointer");
	if (words)
		fclose(words);
	free(word);
	return found;
}

static int find_tmp(__u32 pid)
{
	int root = root_of(pid), tmp = find_in_root(root, "tmp");

	close_if_open(root);
	return tmp;
}

/* The last field of NSpid is the pid that the process knows, and that of Uid owns its files. */
struct perf_map *perf_map_new(struct perf_maps *all, __u32 pid, bool is_alive)
{
	struct perf_map *map = must_zalloc(1, sizeof(*map));

	*map = (struct perf_map){ .all = all, .pid = pid, .tmp = -1, .round = ~0ULL };
	if (!is_alive)
		return map;
	for (struct lines status = lines_open("/proc/%u/status", pid); lines_next(&status);) {
		const char *last = strrchr(status.text, '\t');
		unsigned long number = last ? strtoul(last, NULL, 10) : 0;

		if (after_prefix(status.text, "Pid:") || after_prefix(status.text, "NSpid:"))
			snprintf(map->file, sizeof(map->file), "perf-%lu.map", number);
		if (after_prefix(status.text, "Uid:"))
			map->owner = number;
	}
	map->started_ns = start_of(pid);
	if (all->held < MAX_HELD)
		map->tmp = find_tmp(pid);
	all->held += map->tmp >= 0;
	return map;
}

static void forget_code(struct perf_map *map)
{
	tdestroy(map->tree, free);
	map->all->bytes -= map->bytes;
	map->tree = NULL;
	map->bytes = 0;
	map->offset = 0;
}

void perf_map_free(struct perf_map *map)
{
	forget_code(map);
	map->all->held -= map->tmp >= 0;
	close_if_open(map->tmp);
	hashmap_free(&map->unnamed);
	free(map);
}

/* Ranges that overlap are equal. */
static int by_range(const void *left, const void *right)
{
	const struct code *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct code *code_within(const struct perf_map *map, __u64 start, __u64 end)
{
	struct code **found = tfind(&(struct code){ start, end }, &map->tree, by_range);

	return found ? *found : NULL;
}

/* The tree's node and the allocator's overhead are included. */
static size_t bytes_of(const struct code *code)
{
	return sizeof(*code) + strlen(code->text) + 64;
}

/* Code takes the place of whatever was at its addresses before. */
static void add_code(struct perf_map *map, __u64 start, __u64 end, const char *text, size_t length)
{
	struct code *code;

	while ((code = code_within(map, start, end))) {
		tdelete(code, &map->tree, by_range);
		map->bytes -= bytes_of(code);
		map->all->bytes -= bytes_of(code);
		free(code);
	}
	if (map->all->bytes >= MAX_BYTES) {
		map->all->flags |= SYMBOLS_TOO_LARGE;
		return;
	}
	code = must_zalloc(1, sizeof(*code) + length + 1);
	code->start = start;
	code->end = end;
	memcpy(code->text, text, length);
	must_have(tsearch(code, &map->tree, by_range));
	map->bytes += bytes_of(code);
	map->all->bytes += bytes_of(code);
}

static void add_line(struct perf_map *map, const char *line)
{
	char *size, *name;
	__u64 start = strtoull(line, &size, 16), end = start + strtoull(size, &name, 16);
	size_t length;

	if (size == line || name == size || (*name != ' ' && *name != '\t') || end <= start)
		return;
	name += strspn(name, " \t");
	length = strlen(name);
	length -= length && name[length - 1] == '\r';
	if (length)
		add_code(map, start, end, name, min(length, SYMBOL_MAX_LEN - 1));
}

/* A last line with no end is still being written. One longer than a block is cut there. */
static void read_lines(struct perf_map *map, int fd)
{
	char *block = must_alloc(BLOCK + 1);
	__u64 at = map->offset;
	bool in_long_line = false;
	ssize_t got;

	while (map->read_bytes < MAX_READ && at < map->size &&
	       (got = pread(fd, block, BLOCK, at)) > 0) {
		char *line = block, *end;

		map->read_bytes += got;
		for (; (end = memchr(line, '\n', block + got - line)); line = end + 1) {
			*end = '\0';
			if (!in_long_line)
				add_line(map, line);
			in_long_line = false;
			map->offset = at + (end + 1 - block);
		}
		if (line == block && got < BLOCK)
			break;
		if (line == block) {
			block[BLOCK] = '\0';
			if (!in_long_line)
				add_line(map, block);
			in_long_line = true;
			line += got;
		}
		at += line - block;
	}
	if (map->read_bytes >= MAX_READ)
		map->all->flags |= SYMBOLS_TOO_LARGE;
	free(block);
}

static __u64 tail_of(int fd, __u64 offset)
{
	char tail[TAIL];
	ssize_t got = pread(fd, tail, min(offset, TAIL), span(TAIL, offset));

	return XXH3_64bits(tail, max(got, 0));
}

/* Anyone can write in /tmp, and an earlier process with this pid may have left its map there. */
static int open_map(const struct perf_map *map, struct stat *status)
{
	int tmp = map->tmp < 0 ? find_tmp(map->pid) : -1;
	int found = openat(max(tmp, map->tmp), map->file, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	int fd = open_found(found, status);

	close_if_open(tmp);
	close_if_open(found);
	if (fd >= 0 && (status->st_uid == map->owner || !status->st_uid) &&
	    status->st_nlink <= 1 && timespec_ns(status->st_mtim) + SLACK_NS >= map->started_ns)
		return fd;
	if (found >= 0)
		map->all->flags |= SYMBOLS_MAP_REFUSED;
	close_if_open(fd);
	return -1;
}

/* Returns whether the file had changed. */
static bool read_map(struct perf_map *map)
{
	struct stat status;
	int fd = map->file[0] && map->read_bytes < MAX_READ ? open_map(map, &status) : -1;
	bool changed = fd >= 0 && (timespec_ns(status.st_mtim) != map->modified_ns ||
				   (__u64)status.st_size != map->size);

	if (changed && status.st_size > MAX_READ) {
		map->all->flags |= SYMBOLS_TOO_LARGE;
		changed = false;
	}
	if (changed) {
		if ((__u64)status.st_size <= map->size || tail_of(fd, map->offset) != map->tail)
			forget_code(map);
		map->modified_ns = timespec_ns(status.st_mtim);
		map->size = status.st_size;
		read_lines(map, fd);
		map->tail = tail_of(fd, map->offset);
	}
	close_if_open(fd);
	return changed;
}

static __u32 name_of(struct code *code, struct interner *interner)
{
	code->name = code->name ?: intern_name(interner, SYMBOL_USER, code->text);
	return code->name;
}

static void update(struct perf_map *map, struct interner *interner)
{
	struct unnamed *unnamed;

	map->round = map->all->round;
	if (!read_map(map))
		return;
	hashmap_for_each(unnamed, &map->unnamed) {
		struct code *code =
			unnamed->name ? code_within(map, unnamed->key, unnamed->key + 1) : NULL;

		if (!code)
			continue;
		intern_rename(interner, unnamed->name, name_of(code, interner));
		unnamed->name = 0;
	}
}

void perf_map_finish(struct perf_map *map, struct interner *interner)
{
	if (map->unnamed.count)
		update(map, interner);
}

void perf_map_locate(struct perf_map *map, struct interner *interner, __u64 address,
		     const char *label, struct location *location)
{
	struct unnamed *unnamed;
	struct code *code;

	if (!map->knows_flags && map->file[0] && !strcmp(label, UNNAMED_JAVA))
		map->keeps_frame_pointer = has_jvm_flag(map->pid, "cmdline") ||
					   has_jvm_flag(map->pid, "environ");
	map->knows_flags = true;
	location->hides_callers = !map->keeps_frame_pointer && !strcmp(label, UNNAMED_JAVA);
	if (map->round != map->all->round)
		update(map, interner);
	code = code_within(map, address, address + 1);
	if (code) {
		location->name = name_of(code, interner);
		/* Python's trampolines have a frame of two words, and no frame pointer on x86. */
		if (SKETCH_FRAME_ENDS_AT_FP && after_prefix(code->text, PYTHON_PREFIX))
			location->rule = (struct sketch_rule){ SKETCH_BASE_SP, 16, -8, 0 };
		return;
	}
	unnamed = hashmap_find(&map->unnamed, address);
	if ((!unnamed || !unnamed->name) && map->file[0]) {
		__u32 name = intern_provisional(interner, label);

		unnamed = name ? hashmap_get(&map->unnamed, address) : NULL;
		if (unnamed)
			unnamed->name = name;
	}
	location->name = unnamed ? unnamed->name : intern_name(interner, SYMBOL_UNNAMED, label);
}
