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

static int set_budget(struct budget *budget, double percent, struct error *error)
{
	return write_budget(words_of("%.2f", percent).text, error) ?: read_budget(budget->set, error);
}

static bool is_still_ours(const struct budget *budget)
{
	char found[sizeof(budget->set)];
	struct error error;

	return budget->set[0] && !read_budget(found, &error) && !strcmp(found, budget->set);
}

int budget_apply(struct budget *budget, double percent, struct error *error)
{
	/* So it is, if the module was let go and never reloaded. */
	if (is_still_ours(budget))
		return 0;
	return read_budget(budget->before, error) ?: set_budget(budget, percent, error);
}

void budget_change(struct budget *budget, double percent)
{
	struct error error;

	if (!is_still_ours(budget))
		return;
	if (set_budget(budget, percent, &error))
		say("%s", error.text);
	else
		say("the module's budget is now %s%%", budget->set);
}

void budget_restore(const struct budget *budget)
{
	struct error error;

	if (is_still_ours(budget) && write_budget(budget->before, &error))
		say("%s", error.text);
}
