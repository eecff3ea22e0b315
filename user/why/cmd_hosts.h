/* SPDX-License-Identifier: GPL-2.0 */
/* For the commands that set .many_files, and take them as one capture from each host. */
#ifndef SKETCH_WHY_CMD_HOSTS_H
#define SKETCH_WHY_CMD_HOSTS_H

#include "model/cmd.h"
#include "why/why.h"

static inline bool has_many_hosts(const struct options *options)
{
	return options->sides[0].count > 1;
}

/* Join the files in a new capture with no visitor, and warn of those that are incomplete. */
int read_hosts(struct capture *joined, const struct options *options, struct error *error);

/*
 * In place of diagnosis_new() and diagnosis_finish(), which would take all hosts for one machine.
 * Joins the files, then reads each again. Returns NULL on failure; else diagnosis_free() it.
 */
struct diagnosis *diagnose_hosts(struct capture *joined, const struct options *options,
				 struct error *error);

#endif
