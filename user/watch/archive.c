// SPDX-License-Identifier: GPL-2.0
/* Names the saved captures, and keeps their folder within its size. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/util.h"
#include "watch/history.h"

#define TIME_FORMAT	"%Y%m%dT%H%M%SZ"
#define MOST_FOLDER	(PATH_MAX - 128)
/* Other programs need the disk more: a twentieth of it stays free, up to this much. */
#define RESERVE_BYTES	(256ULL << 20)

struct entry {
	struct archive_name name;
	__u64 number, bytes;
	time_t made;
	size_t reason_at;
};

/* Oldest first: by number, since the clock may be set back. */
struct entries {
	struct entry *items;
	size_t count;
	__u64 bytes;
};

struct archive_path archive_path(const struct archive *archive, const struct archive_name *name,
				 enum archive_file file)
{
	static const char *const endings[ARCHIVE_FILES] = { "sketch", "txt", "partial" };
	struct archive_path path;

	snprintf(path.text, sizeof(path.text), "%s/%s.%s", archive->folder, name->text,
		 endings[file]);
	return path;
}

static struct archive_path ledger_path(const struct archive *archive, const char *name)
{
	struct archive_path path;

	snprintf(path.text, sizeof(path.text), "%s/" ARCHIVE_LEDGER "/%s", archive->folder, name);
	return path;
}

/* Adds their sizes to @bytes. */
static bool has_files(const struct archive *archive, const struct archive_name *name, __u64 *bytes)
{
	struct stat info;
	bool any = false;

	for (unsigned int file = 0; file < ARCHIVE_FILES; file++) {
		if (lstat(archive_path(archive, name, file).text, &info))
			continue;
		*bytes += max(info.st_size, info.st_blocks * 512);
		any = true;
	}
	return any;
}

static bool parse_name(const char *text, struct entry *entry)
{
	struct tm made = {};
	char *rest;

	*entry = (struct entry){ .number = strtoull(text, &rest, 10) };
	if (rest == text || strlen(text) >= sizeof(entry->name.text))
		return false;
	rest = strptime(rest, "-" TIME_FORMAT "-", &made);
	if (!rest)
		return false;
	memcpy(entry->name.text, text, strlen(text));
	entry->made = timegm(&made);
	entry->reason_at = rest - text;
	return true;
}

static int by_number(const void *a, const void *b)
{
	return compare(((const struct entry *)a)->number, ((const struct entry *)b)->number);
}

static struct entries list_entries(const struct archive *archive)
{
	DIR *ledger = opendir(ledger_path(archive, "").text);
	struct entries entries = {};
	const struct dirent *found;
	struct entry entry;

	if (!ledger)
		return entries;
	while ((found = readdir(ledger))) {
		if (!parse_name(found->d_name, &entry))
			continue;
		has_files(archive, &entry.name, &entry.bytes);
		entries.bytes += entry.bytes;
		*array_add(entries.items, entries.count) = entry;
	}
	closedir(ledger);
	array_sort(entries.items, entries.count, sizeof(entry), by_number);
	return entries;
}

/* A file that cannot be deleted stays registered, and so still counts against the cap. */
static __u64 delete_entry(const struct archive *archive, const struct entry *entry)
{
	__u64 left = 0;

	for (unsigned int file = 0; file < ARCHIVE_FILES; file++)
		unlink(archive_path(archive, &entry->name, file).text);
	if (!has_files(archive, &entry->name, &left))
		unlink(ledger_path(archive, entry->name.text).text);
	return span(left, entry->bytes);
}

static __u64 shrink_to(const struct archive *archive, const struct entries *entries, __u64 most)
{
	__u64 bytes = entries->bytes;

	for (size_t i = 0; i < entries->count && bytes > most; i++)
		bytes -= delete_entry(archive, &entries->items[i]);
	return bytes;
}

__u64 archive_prune(const struct archive *archive)
{
	struct entries entries = list_entries(archive);
	__u64 bytes;

	for (size_t i = 0; i < entries.count; i++) {
		struct entry *entry = &entries.items[i];

		unlink(archive_path(archive, &entry->name, ARCHIVE_PARTIAL).text);
		entries.bytes -= entry->bytes;
		entry->bytes = 0;
		if (!has_files(archive, &entry->name, &entry->bytes))
			delete_entry(archive, entry);
		entries.bytes += entry->bytes;
	}
	bytes = shrink_to(archive, &entries, archive->most_bytes);
	free(entries.items);
	return bytes;
}

/* Older captures are deleted only if that makes room for the new one. */
static int make_room(const struct archive *archive, const struct entries *entries, __u64 bytes,
		     struct error *error)
{
	__u64 room = archive->most_bytes;
	struct statvfs disk;

	if (!statvfs(archive->folder, &disk) && disk.f_blocks) {
		__u64 reserve = min((__u64)disk.f_blocks * disk.f_frsize / 20, RESERVE_BYTES);
		__u64 spare = span(reserve, (__u64)disk.f_bavail * disk.f_frsize + entries->bytes);

		if (spare < bytes)
			return fail(error, STATUS_INPUT, "the disk of %s is full", archive->folder);
		room = min(room, spare);
	}
	shrink_to(archive, entries, span(bytes, room));
	return 0;
}

static int register_entry(const struct archive *archive, __u64 number, const char *reason,
			  struct archive_name *name, struct error *error)
{
	time_t now = time(NULL);
	char stamp[24];
	__u64 bytes = 0;
	struct tm utc;
	int fd;

	strftime(stamp, sizeof(stamp), TIME_FORMAT, gmtime_r(&now, &utc));
	do {
		snprintf(name->text, sizeof(name->text), "%06llu-%s-%s", number++, stamp, reason);
	} while (has_files(archive, name, &bytes));
	fd = open(ledger_path(archive, name->text).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		  0600);
	if (fd < 0)
		return fail_errno(error, "write in", archive->folder);
	close(fd);
	return 0;
}

static int make_folders(const struct archive *archive, struct error *error)
{
	if (mkdir(archive->folder, 0700) && errno != EEXIST)
		return fail_errno(error, "make", archive->folder);
	/* On a full disk this is left to the first save. */
	if (mkdir(ledger_path(archive, "").text, 0700) && errno != EEXIST && errno != ENOSPC &&
	    errno != EDQUOT)
		return fail_errno(error, "write in", archive->folder);
	return 0;
}

int archive_add(const struct archive *archive, const char *reason, __u64 bytes,
		struct archive_name *name, struct error *error)
{
	struct entries entries = list_entries(archive);
	__u64 last = entries.count ? entries.items[entries.count - 1].number : 0;
	int result = make_folders(archive, error) ?: make_room(archive, &entries, bytes, error) ?:
		     register_entry(archive, last + 1, reason, name, error);

	free(entries.items);
	return result;
}

time_t archive_latest(const struct archive *archive, const char *reason)
{
	struct entries entries = list_entries(archive);
	time_t latest = 0;

	for (size_t i = 0; i < entries.count; i++)
		if (!strcmp(entries.items[i].name.text + entries.items[i].reason_at, reason))
			latest = entries.items[i].made;
	free(entries.items);
	return latest;
}

int archive_open(struct archive *archive, const char *folder, __u64 most_bytes, struct error *error)
{
	*archive = (struct archive){ folder, most_bytes, -1 };
	if (strlen(folder) > MOST_FOLDER)
		return fail(error, STATUS_INPUT, "the folder's name is over %d bytes", MOST_FOLDER);
	if (make_folders(archive, error))
		return -1;
	archive->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (archive->lock < 0)
		return fail_errno(error, "open", folder);
	if (flock(archive->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		archive_close(archive);
		return fail(error, STATUS_INPUT, "another 'sketch watch' is saving to %s", folder);
	}
	return 0;
}

void archive_close(struct archive *archive)
{
	close_if_open(archive->lock);
	archive->lock = -1;
}
