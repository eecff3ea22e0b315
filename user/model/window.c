// SPDX-License-Identifier: GPL-2.0
#include "model/window.h"

int parse_window(const struct options *options, __u64 *from_ns, __u64 *until_ns,
		 struct error *error)
{
	const char *from = own_option(options, "--from"), *to = own_option(options, "--to");

	*from_ns = 0;
	*until_ns = ~0ULL;
	if ((from && parse_time_or_zero(from, from_ns, error)) ||
	    (to && parse_time_or_zero(to, until_ns, error)))
		return -1;
	if (*from_ns > *until_ns)
		return fail(error, STATUS_INPUT, "--from %s is later than --to %s", from, to);
	return 0;
}
