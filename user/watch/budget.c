// SPDX-License-Identifier: GPL-2.0
/* Sets the module's budget by a lease, which the kernel ends however the service does. */
#include <errno.h>
#include <string.h>

#include "lib/util.h"
#include "record/lease.h"
#include "watch/watch.h"

int budget_apply(struct watch *watch, double percent, struct error *error)
{
	watch->lease = lease_open(LIVE_FOLDER);
	if (watch->lease < 0 && errno == ENOENT)
		return fail(error, STATUS_ACCESS, "the loaded module is too old for --budget; reload it");
	if (watch->lease >= 0 && !lease_set_budget(watch->lease, percent))
		return 0;
	fail_errno(error, "set the budget in", LIVE_FOLDER "/lease");
	budget_restore(watch);
	return -1;
}

void budget_change(const struct watch *watch, double percent)
{
	if (watch->lease < 0)
		return;
	if (!lease_set_budget(watch->lease, percent))
		say("the module's budget is now %g%%", module_budget(LIVE_FOLDER));
	else if (errno != ESTALE)
		say("cannot change the module's budget: %s", strerror(errno));
}

void budget_restore(struct watch *watch)
{
	close_if_open(watch->lease);
	watch->lease = -1;
}
