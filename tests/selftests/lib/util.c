// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

static void comment(const char *format, va_list args)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, args);
	fprintf(stderr, "# %s\n", text);
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	comment(format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	comment(format, args);
	va_end(args);
	_exit(EXIT_FAILURE);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SEC + now.tv_nsec;
}

void sleep_ns(uint64_t ns)
{
	struct timespec left = { .tv_sec = ns / SEC, .tv_nsec = ns % SEC };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

void sleep_until(uint64_t ns)
{
	uint64_t now = now_ns();

	if (now < ns)
		sleep_ns(ns - now);
}

void spin_ns(uint64_t ns)
{
	uint64_t end = now_ns() + ns;

	while (now_ns() < end)
		;
}

bool within(uint64_t seen, uint64_t truth, double percent)
{
	uint64_t error = seen > truth ? seen - truth : truth - seen;

	if (100.0 * error <= percent * truth)
		return true;
	note("%ju is more than %g%% from %ju", (uintmax_t)seen, percent, (uintmax_t)truth);
	return false;
}

void *shared_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		die("cannot map %zu bytes: %m", size);
	return memory;
}

char *read_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t used = 0, room = 0;
	char *text = NULL;
	ssize_t got;

	if (fd < 0)
		die("cannot open %s: %m", path);
	do {
		if (used + 1 >= room) {
			char *grown;

			room = room ? 2 * room : 16384;
			grown = realloc(text, room);
			if (!grown)
				die("no memory for %s", path);
			text = grown;
		}
		got = read(fd, text + used, room - used - 1);
		if (got < 0)
			die("cannot read %s: %m", path);
		used += got;
	} while (got);
	close(fd);
	text[used] = '\0';
	if (size)
		*size = used;
	return text;
}

unsigned long inode_of(int fd)
{
	struct stat status;

	MUST(fstat(fd, &status));
	return status.st_ino;
}

int try_write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int err;

	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

void write_file(const char *path, const char *format, ...)
{
	char text[1024];
	va_list args;
	int err;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	err = try_write_file(path, text);
	if (err)
		die("cannot write '%s' to %s: %s", text, path, strerror(-err));
}

void shell(const char *format, ...)
{
	char command[256];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	if (system(command))
		die("'%s' failed", command);
}

int enter_new_namespace(void)
{
	MUST(unshare(CLONE_NEWNET));
	return MUST(open("/proc/self/ns/net", O_RDONLY));
}
