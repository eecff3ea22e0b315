// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/duration.h"
#include "lib/text.h"
#include "lib/util.h"

#define MAX_DURATION_NS	1e18

bool read_duration(const char *text, size_t length, __u64 *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "ns", 1 }, { "us", 1000 },	{ "ms", MSEC },	     { "s", SEC },
		{ "", SEC }, { "m", 60 * SEC }, { "h", 3600 * SEC },
	};
	char copy[40], *end;
	double number;

	if (length >= sizeof(copy))
		return false;
	copy_name(copy, sizeof(copy), text, length);
	number = strtod(copy, &end);
	/* strtod() also takes signs, exponents, hexadecimal and "inf". */
	if (end == copy || end != copy + strspn(copy, DIGITS "."))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(end, units[i].name) && number * units[i].ns <= MAX_DURATION_NS) {
			*ns = llround(number * units[i].ns);
			return true;
		}
	}
	return false;
}
