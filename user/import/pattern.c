// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "import/pattern.h"

/* Newer kernels print more of a kernel thread's name than the 15 bytes that are kept. */
#define MAX_COMM	64
#define MINOR_BITS	20

bool scan_number(const char **text, unsigned int base, __s64 *value)
{
	const char *digits = *text + (**text == '-');
	char *end;

	if (after_prefix(digits, "0x"))
		base = 16;
	if (base == 16 ? !isxdigit((unsigned char)*digits) : !isdigit((unsigned char)*digits))
		return false;
	errno = 0;
	*value = strtoull(*text, &end, base);
	*text = end;
	return !errno;
}

static bool scan_device(const char **text, __s64 *device)
{
	__s64 major, minor;

	if (!scan_number(text, 10, &major) || *(*text)++ != ',' || !scan_number(text, 10, &minor))
		return false;
	*device = (__u32)major << MINOR_BITS | (__u32)minor;
	return true;
}

/* The first letter decides. trace-cmd prints the idle state of newer kernels as W. */
static bool scan_state(const char **text, __s64 *bits)
{
	static const char letters[] = "RSIWDXZxTtPKN";
	static const __u8 values[] = { 0, 1, 1, 1, 2, 16, 16, 16, 4, 4, 4, 4, 4 };
	const char *letter = **text ? strchr(letters, **text) : NULL;
	size_t length = strcspn(*text, " ");

	if (!letter)
		return scan_number(text, 10, bits);
	*bits = memchr(*text, 'N', length) ? 1 : values[letter - letters];
	*text += length;
	return true;
}

static bool scan_value(char letter, const char **text, __s64 *value)
{
	if (letter == 'b')
		return scan_device(text, value);
	if (letter == 's')
		return scan_state(text, value);
	return scan_number(text, letter == 'x' ? 16 : 10, value);
}

/* @pattern is at the letter of a %c, %t or %*. */
static bool match_text(const char *pattern, const char *text, struct foreign *event)
{
	const char *rest = pattern + 1 + (*pattern == 'c');
	size_t most = *pattern == 'c' ? strnlen(text, MAX_COMM) : strlen(text);

	for (size_t length = *rest ? 0 : most; length <= most; length++) {
		if ((*rest != '%' && *rest != text[length]) ||
		    !pattern_match(rest, text + length, event))
			continue;
		if (*pattern == 'c')
			copy_name(event->comms[pattern[1] - '0'], SKETCH_NAME_LEN, text, length);
		else if (*pattern == 't')
			foreign_set_text(event, text, length);
		return true;
	}
	return false;
}

bool pattern_match(const char *pattern, const char *text, struct foreign *event)
{
	for (; *pattern; pattern++) {
		if (*pattern == '%' && strchr("ct*", pattern[1]))
			return match_text(pattern + 1, text, event);
		if (*pattern == '%') {
			if (!scan_value(pattern[1], &text, &event->args[pattern[2] - '0']))
				return false;
			pattern += 2;
		} else if (*pattern != *text++) {
			return false;
		} else if (*pattern == ' ') {
			text += strspn(text, " ");
		}
	}
	return !*text;
}
