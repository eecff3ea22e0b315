// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"

static int run_diff(const struct options *options, struct error *error)
{
	return fail(error, STATUS_INPUT, "this build cannot compare runs");
}

const struct command diff_command = {
	.name = "diff",
	.accepts = "hjVPNG",
	.run = run_diff,
	.help = "usage: sketch diff A... --vs B... [--json]\n",
};
