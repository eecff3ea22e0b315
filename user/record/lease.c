// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/file.h"
#include "lib/text.h"
#include "record/lease.h"

int lease_open(const char *folder)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/lease", folder);
	return open(path, O_WRONLY | O_CLOEXEC);
}

int lease_hold(int lease)
{
	return dprintf(lease, "hold\n") < 0 ? -1 : 0;
}

int lease_set_budget(int lease, double percent)
{
	return dprintf(lease, "budget=%.2f\n", percent) < 0 ? -1 : 0;
}

double module_budget(const char *folder)
{
	double percent = 0;

	for (struct lines control = lines_open("%s/control", folder); lines_next(&control);)
		if (after_prefix(control.text, "budget="))
			percent = strtod(after_prefix(control.text, "budget="), NULL);
	return percent;
}
