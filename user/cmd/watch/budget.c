// SPDX-License-Identifier: GPL-2.0
/* Sets the module's budget for as long as the service runs. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cmd/watch/watch.h"

#define CONTROL	LIVE_FOLDER "/control"

static int read_budget(char percent[static 16], struct error *error)
{
	FILE *control = fopen(CONTROL, "re");
	char line[8192];
	bool found = false;

	if (!control)
		return fail_errno(error, "read", CONTROL);
	while (!found && fgets(line, sizeof(line), control))
		found = sscanf(line, "budget=%15s", percent) == 1;
	fclose(control);
	return found ? 0 : fail(error, STATUS_ACCESS, "%s shows no budget", CONTROL);
}

static int write_budget(const char *percent, struct error *error)
{
	int fd = open(CONTROL, O_WRONLY | O_CLOEXEC), result = 0;

	if (fd < 0 || dprintf(fd, "budget=%s\n", percent) < 0)
		result = fail_errno(error, "set the budget in", CONTROL);
	if (fd >= 0)
		close(fd);
	return result;
}

int budget_apply(struct budget *budget, const char *percent, struct error *error)
{
	struct budget found = {};

	if (read_budget(found.before, error))
		return -1;
	/* Ours still, if the module was let go and never reloaded. */
	if (!strcmp(found.before, budget->set))
		return 0;
	if (write_budget(percent, error) || read_budget(found.set, error))
		return -1;
	*budget = found;
	return 0;
}

/* Whoever has set another since then keeps it. */
void budget_restore(const struct budget *budget)
{
	struct budget found = {};
	struct error error;

	if (budget->set[0] && !read_budget(found.set, &error) && !strcmp(found.set, budget->set) &&
	    write_budget(budget->before, &error))
		say("%s", error.text);
}
