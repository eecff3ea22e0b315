// SPDX-License-Identifier: GPL-2.0
/* Reading a text trace line by line. */
#include <ctype.h>
#include <string.h>

#include "import/line.h"
#include "import/readers.h"
#include "lib/text.h"
#include "lib/util.h"

#define PACKED		"is compressed; unpack it first, or pipe its text to 'sketch import /dev/stdin'"
#define WIDE		"is in UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'"
#define CTF_PART	"is one file of a CTF trace; give its folder"

static const struct {
	const char *magic, *problem;
} refused[] = {
	{ "\x1f\x8b", PACKED }, { "\3757zXZ", PACKED }, { "\x28\xb5\x2f\xfd", PACKED },
	{ "BZh", PACKED }, { "PK\x03\x04", PACKED }, { "\xff\xfe", WIDE }, { "\xfe\xff", WIDE },
	{ "\x57\x1d\xd1\x75", CTF_PART }, { "/* CTF", CTF_PART }, { "\xc1\x1f\xfc\xc1", CTF_PART },
	{ "\x89SKETCH", "is a sketch capture already" },
	{ "PERFILE2", "is perf's, which is not read" },
	{ DAT_MAGIC, "is a trace.dat, which cannot be read from a pipe" },
};

static int refuse_by_magic(const char *start, const char *path, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		if (after_prefix(start, refused[i].magic))
			return fail(error, STATUS_INPUT, "%s %s", path, refused[i].problem);
	return 0;
}

struct line {
	char text[TEXT_MAX_LINE + 1];
	bool is_ended;
	bool is_garbled;	/* too long, or with a NUL in it */
};

static bool read_line(FILE *file, struct line *line)
{
	size_t length = 0;
	int byte;

	line->is_garbled = false;
	while ((byte = getc_unlocked(file)) != EOF && byte != '\n') {
		line->is_garbled |= !byte || length == TEXT_MAX_LINE;
		if (length == TEXT_MAX_LINE && !byte)
			break;	/* lest a file of zeroes be one line with no end */
		if (length < TEXT_MAX_LINE)
			line->text[length++] = byte;
	}
	line->is_ended = byte != EOF;
	if (!length && !line->is_ended)
		return false;
	while (length && isspace((unsigned char)line->text[length - 1]))
		length--;
	line->text[length] = '\0';
	return true;
}

int read_text(FILE *file, const char *path, struct feed feed, struct error *error)
{
	struct foreign event;
	struct line line;

	for (__u64 number = 1; read_line(file, &line); number++) {
		const char *text = after_prefix(line.text, BYTE_ORDER_MARK) ?: line.text;
		enum line_type type;

		if (number == 1 && refuse_by_magic(text, path, error))
			return -1;
		foreign_init(&event, FOREIGN_UNREADABLE, number);
		type = line.is_garbled ? LINE_EVENT : line_parse(text, &event);
		if (type == LINE_TICKS)
			return fail(error, STATUS_INPUT,
				    "%s, line %llu: the clock counts ticks, not time; record with the trace clock local, global or mono",
				    path, number);
		if (type == LINE_NOTHING)
			continue;
		if (feed.put(feed.target, &event, error))
			return -1;
		if (line.is_ended || event.type == FOREIGN_UNREADABLE)
			continue;
		foreign_init(&event, FOREIGN_UNENDED, number);
		if (feed.put(feed.target, &event, error))
			return -1;
	}
	return ferror(file) ? fail_errno(error, "read", path) : 0;
}
