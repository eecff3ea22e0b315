// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "lib/lines.h"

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
