// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"

static int run_clusters(const struct options *options, struct error *error)
{
	return fail(error, STATUS_INPUT, "clusters is not in this build");
}

const struct command clusters_command = {
	.name = "clusters",
	.accepts = "hjdw",
	.run = run_clusters,
	.help = "usage: sketch clusters [FILE] [--json] [-d TIME] [--where COND]...\n",
};
