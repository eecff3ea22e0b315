// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "model/focus.h"

/* The kernel cuts a name at 15 bytes, and a tier's has lost the thread's index. */
static bool is_called(const struct sketch_tier *tier, const char *comm)
{
	size_t length = strlen(tier->name);
	const char *index;

	if (!strncmp(tier->name, comm, SKETCH_NAME_LEN - 1) ||
	    (tier->program[0] && !strncmp(tier->program, comm, SKETCH_NAME_LEN - 1)))
		return true;
	if (strncmp(tier->name, comm, length) || !comm[length] || !strchr("-_/:#. ", comm[length]))
		return false;
	index = comm + length + 1;
	return *index && !index[strspn(index, "0123456789")];
}

bool focus_matches(const struct focus *focus, const struct sketch_tier *tier, __u32 tid, __u32 tgid)
{
	return (!focus->pid || focus->pid == tid || focus->pid == tgid) &&
	       (!focus->comm || is_called(tier, focus->comm)) &&
	       (!focus->cgroup || cgroup_is_within(tier->cgroup, focus->cgroup));
}
