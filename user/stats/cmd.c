// SPDX-License-Identifier: GPL-2.0
#include "model/cmd.h"
#include "stats/output.h"

static int report_on(const struct options *options, struct stats *stats, struct error *error)
{
	stats_finish(stats);
	if (focus_is_set(&stats->focus) && !stats->total.threads)
		return fail_no_thread(options, error);
	if (options->json)
		print_stats_json(stdout, stats);
	else
		print_stats_text(stdout, stats, own_option(options, "--all"));
	return 0;
}

static int run_stats(const struct options *options, struct error *error)
{
	struct capture *capture = capture_new();
	struct stats *stats = stats_new(capture, options->focus);
	int result;

	capture->visitor = &stats->visitor;
	result = read_events_or_input(capture, options, error) ?:
		 report_on(options, stats, error);
	stats_free(stats);
	capture_free(capture);
	return result;
}

const struct command stats_command = {
	.name = "stats",
	.accepts = "hjdPNG",
	.own = (const struct own_option[]){ { "--all", TAKES_NOTHING }, {} },
	.run = run_stats,
	.help = "usage: sketch stats [FILE | -d TIME] [--all] [--json]\n"
		"                    [--pid N] [--comm NAME] [--cgroup PATH]\n"
		"\n"
		"Say who causes the load, what it is and how it changes: time on the CPUs, waits by cause\n"
		"and system calls. User, kernel and call times need a FILE from 'sketch record --events'.\n"
		"\n"
		"  --pid N               count only this process or thread\n"
		"  --comm NAME           ... this thread, tier or program\n"
		"  --cgroup PATH         ... this cgroup and those below it\n"
		"  --all                 every row, and not only the first few of each table\n"
		"  --json                for programs\n"
		"  -d, --duration TIME   sample for this long, like 50ms, 1.5s or 2m; default 3s\n"
		"\n"
		"Example: sketch stats run.sketch --comm nginx\n",
};
