// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/util.h"

struct lines lines_open(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return (struct lines){ .file = length < PATH_MAX ? fopen(path, "re") : NULL };
}

static void lines_close(struct lines *lines)
{
	if (lines->file)
		fclose(lines->file);
	free(lines->text);
	*lines = (struct lines){};
}

bool lines_next(struct lines *lines)
{
	if (lines->file && getline(&lines->text, &lines->size, lines->file) > 0)
		return true;
	lines_close(lines);
	return false;
}

bool first_line(struct lines lines, char *line, size_t size)
{
	if (!lines.file || !fgets(line, size, lines.file))
		line[0] = '\0';
	line[strcspn(line, "\n")] = '\0';
	lines_close(&lines);
	return line[0];
}

struct folder folder_open(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return (struct folder){ .stream = length < PATH_MAX ? opendir(path) : NULL };
}

bool folder_next(struct folder *folder)
{
	if (!folder->stream)
		return false;
	while ((folder->entry = readdir(folder->stream)))
		if (strcmp(folder->entry->d_name, ".") && strcmp(folder->entry->d_name, ".."))
			return true;
	closedir(folder->stream);
	folder->stream = NULL;
	return false;
}

#define MAX_PARTIAL_FILES	1000

/* Private, because a capture tells what only root may read in the module. */
static void create(struct target *target)
{
	target->fd = open(target->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	target->created = target->fd >= 0;
}

/* Earlier failed recordings are not overwritten either. */
static void create_beside(struct target *target)
{
	snprintf(target->path, sizeof(target->path), "%s.partial", target->replaces);
	create(target);
	for (int n = 2; target->fd < 0 && errno == EEXIST && n <= MAX_PARTIAL_FILES; n++) {
		snprintf(target->path, sizeof(target->path), "%s.partial%d", target->replaces, n);
		create(target);
	}
}

/* Of two writers, the one that ended last would replace the other's work. */
static bool is_taken(int fd)
{
	return flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
}

int target_open(struct target *target, const char *path, struct error *error)
{
	struct stat old;

	*target = (struct target){ .fd = -1, .lock = -1 };
	snprintf(target->path, sizeof(target->path), "%s", path);
	if (stat(path, &old)) {
		create(target);
	} else if (!S_ISREG(old.st_mode)) {
		target->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else if (realpath(path, target->replaces)) {
		target->lock = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		create_beside(target);
	}
	if (target->fd < 0)
		fail_errno(error, "write", target->path);
	else if (target->created && is_taken(target->replaces[0] ? target->lock : target->fd))
		fail(error, STATUS_INPUT, "another command is writing %s; choose another name",
		     path);
	else
		return 0;
	target_abandon(target, false);
	return -1;
}

int target_commit(struct target *target, struct error *error)
{
	int result = 0;

	/* Some file systems report a full disk only now. */
	if (target->created && fsync(target->fd))
		result = fail_errno(error, "write", target->path);
	if (close(target->fd) && !result)
		result = fail_errno(error, "write", target->path);
	if (!result && target->replaces[0] && rename(target->path, target->replaces))
		result = fail_errno(error, "rename", target->path);
	close_if_open(target->lock);
	return result;
}

void target_abandon(struct target *target, bool keep_data)
{
	close_if_open(target->fd);
	close_if_open(target->lock);
	if (target->created && !keep_data)
		unlink(target->path);
}

int write_output(const char *path, int (*print)(FILE *out, const void *data, struct error *error),
		 const void *data, struct error *error)
{
	struct target target;
	int result;
	FILE *out;

	if (target_open(&target, path, error))
		return -1;
	out = fdopen(dup(target.fd), "w");
	result = out ? print(out, data, error) : 0;
	if (!result && (!out || fflush(out) || ferror(out)))
		result = fail_errno(error, "write", target.path);
	if (out)
		fclose(out);
	if (result) {
		target_abandon(&target, false);
		return -1;
	}
	if (target_commit(&target, error))
		return -1;
	say("wrote %s", path);
	return 0;
}

bool is_pipe(const char *path)
{
	struct stat status;

	return !stat(path, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

int check_plain_file(const char *path, struct error *error)
{
	if (!is_pipe(path))
		return 0;
	return fail(error, STATUS_INPUT,
		    "%s is a pipe, and has to be read twice; save it as a plain file first", path);
}
