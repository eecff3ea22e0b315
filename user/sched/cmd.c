// SPDX-License-Identifier: GPL-2.0
#include "model/cmd.h"
#include "sched/output.h"

static int report_on(const struct options *options, struct sched *sched, struct limit *limits,
		     struct error *error)
{
	unsigned int count = options->nr_conditions;
	bool all_hold = true;

	sched_finish(sched);
	if (!count && focus_is_set(&sched->focus) && !sched_saw_focus(sched))
		return fail_no_thread(options, error);
	for (unsigned int i = 0; i < count; i++) {
		limit_judge(&limits[i], sched);
		all_hold &= limits[i].holds;
	}
	if (options->json)
		print_sched_json(stdout, sched, limits, count);
	else if (count)
		print_sched_ktap(stdout, sched, limits, count);
	else
		print_sched_text(stdout, sched);
	return all_hold ? 0 : bad_verdict(error);
}

static int run_sched(const struct options *options, struct error *error)
{
	struct limit limits[MAX_CONDITIONS];
	struct capture *capture;
	struct sched *sched;
	int result;

	for (unsigned int i = 0; i < options->nr_conditions; i++)
		if (limit_parse(&limits[i], options->conditions[i], error))
			return -1;
	capture = capture_new();
	sched = sched_new(capture, options->focus);
	capture->visitor = &sched->visitor;
	result = read_input(capture, options, error) ?: report_on(options, sched, limits, error);
	sched_free(sched);
	capture_free(capture);
	return result;
}

const struct command sched_command = {
	.name = "sched",
	.accepts = "hjdlPNG",
	.run = run_sched,
	.help = "usage: sketch sched [FILE | -d TIME] [--json] [--limit COND]...\n"
		"                    [--pid N] [--comm NAME] [--cgroup PATH]\n"
		"\n"
		"Report what the scheduler did in FILE, or in a sample of the live system.\n"
		"\n"
		"  --limit COND          print KTAP, and exit with 1 unless every COND holds; like\n"
		"                        'wakeup.p99<2ms', 'nginx:preempt.max<20ms' or 'migrations<100'\n"
		"  --pid N               measure only this process or thread\n"
		"  --comm NAME           ... this tier or program\n"
		"  --cgroup PATH         ... this cgroup and those below it\n"
		"  --json                for programs\n"
		"  -d, --duration TIME   sample for this long, like 50ms, 1.5s or 2m; default 3s\n"
		"\n"
		"Times: wakeup, preempt and run, each with .p50, .p99, .p99.9 or .max; cpu, queued,\n"
		"beside_idle, throttled. Counts: wakeups, preemptions, busy_wakeups, misplaced,\n"
		"migrations, and migrations_smt, _cache, _node and _remote.\n"
		"\n"
		"Example: sketch sched run.sketch --comm worker\n",
};
