// SPDX-License-Identifier: GPL-2.0
#include <sys/resource.h>
#include <unistd.h>

#include "capture/trace.h"
#include "capture/writer.h"
#include "lib/file.h"
#include "lib/options.h"
#include "lib/process.h"
#include "lib/util.h"
#include "record/collector.h"
#include "record/live.h"
#include "record/workload.h"

static const char *output, *score;
static char **program;
static __u64 duration_ns;
static __u32 classes;
static bool stacks, keeps_budget, lower_is_better;

static int option_events(const struct option *option, const char *text, struct error *error)
{
	return parse_classes(*text ? text : "all", option->target, error);
}

static struct option options[] = {
	OPTION_OUTPUT("FILE", &output,
		      "an existing FILE is replaced only on success; until then\n"
		      "the data is in FILE.partial"),
	OPTION_TIME("--duration", &duration_ns, "like 50ms, 1.5s or 2m; a running CMD is then ended",
		    .letter = 'd'),
	OPTION("--events", "[=CLASS,...]", option_events, &classes,
	       "also keep every event, for 'sketch events' and 'stats';\n"
	       "or only: syscall fault irq softirq timer sched process\n"
	       "fs ipc socket block memory net mark"),
	OPTION_FLAG("--stacks", &stacks, "also keep call stacks, for 'sketch flame'"),
	OPTION_FLAG("--keep-budget", &keeps_budget, "trace only as much as the module's budget allows"),
	OPTION_TEXT("--score", "REGEX", &score,
		    "keep CMD's own result: the number in REGEX's first ( ),\n"
		    "at its last match. These need no REGEX: hackbench schbench\n"
		    "'perf bench' sysbench netperf tbench stress-ng wrk"),
	OPTION_FLAG("--lower-is-better", &lower_is_better, "that number is a time, or another cost"),
	{}
};

struct recording {
	struct live *live;
	struct target target;
	struct writer *writer;
	int signals;
	struct workload *workload;	/* NULL without CMD */
	bool has_data;
};

/*
 * The records grow with the workload, which must not starve their reader. A nice value that the
 * user chose is left alone, and so is a recorder of stacks, which may want a whole CPU.
 */
static bool raise_priority(void)
{
	return !stacks && !getpriority(PRIO_PROCESS, 0) && !setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

/* CMD has been started, so it does not inherit the priority. */
static int run_until_done(struct recording *recording, struct error *error)
{
	__u64 deadline_ns = duration_ns ? monotonic_ns() + duration_ns :
						   LIVE_FOREVER;
	bool is_raised = raise_priority();
	enum live_end end;

	while ((end = live_run(recording->live, deadline_ns, recording->signals, error)) ==
	       LIVE_WOKEN) {
		if (signals_interrupted(recording->signals))
			break;
		if (program && workload_ended(recording->workload))
			break;
	}
	if (is_raised)
		setpriority(PRIO_PROCESS, 0, 0);
	if (end == LIVE_FULL)
		say("warning: stopping early, at the capture limit of %llu GiB decompressed",
		    CAPTURE_MAX_BYTES >> 30);
	return end == LIVE_FAILED ? -1 : 0;
}

static int put_outcome(struct recording *recording, struct error *error)
{
	struct command_outcome outcome = workload_outcome(recording->workload);

	return live_put_outcome(recording->live, &outcome, error);
}

static int write_capture(struct recording *recording, struct error *error)
{
	say_if_schedstat_is_refused();
	live_keep_schedstat(recording->live);
	/* What the recorder takes from a benchmark is noise in its score. */
	if (stacks || (program && workload_has_score(recording->workload)))
		writer_hurry(recording->writer);
	else
		writer_spare_floods(recording->writer);
	live_set_command(recording->live, program);
	if (live_begin(recording->live, (struct sink){ writer_put, recording->writer, true },
		       error))
		return -1;
	if (program && workload_start(recording->workload, error))
		return -1;
	if (recording->target.replaces[0])
		say("recording to %s, which will replace %s", recording->target.path,
		    output);
	else if (!program && !duration_ns)
		say("recording to %s; Ctrl-C ends it", output);
	recording->has_data = true;
	if (run_until_done(recording, error) || (program && put_outcome(recording, error)) ||
	    live_finish(recording->live, error))
		return -1;
	if (live_saw_nothing(recording->live))
		return fail(error, STATUS_ACCESS,
			    "nothing was traced: the module was stopped or paused throughout; see %s",
			    LIVE_FOLDER "/control");
	return 0;
}

static void report_events(const struct trace *trace)
{
	if (trace->absent[0])
		say("note: left out what this kernel cannot trace: %s", trace->absent);
	if (trace->lost)
		say("warning: %llu of %llu events were lost; name fewer classes, or raise the module's trace_kb",
		    trace->lost, trace->kept + trace->lost);
	else if (trace->classes)
		say("recorded %llu events, and lost none", trace->kept);
}

static int write_target(struct recording *recording, struct error *error)
{
	struct target *target = &recording->target;
	int result = -1;

	recording->writer = writer_new(target->fd, target->path, error);
	if (recording->writer) {
		result = write_capture(recording, error);
		writer_free(recording->writer);
	}
	if (result)
		target_abandon(target, recording->has_data);
	else
		result = target_commit(target, error);
	if (program)
		workload_stop(recording->workload);

	if (!result) {
		report_events(live_trace(recording->live));
		say("wrote %s", output);
	} else if (recording->has_data && target->created) {
		say("what was recorded before the failure is in %s", target->path);
	}
	return result;
}

static int record(struct recording *recording, struct error *error)
{
	int result = -1;

	recording->live = keeps_budget ? live_open(LIVE_FOLDER, error) :
					 live_open_in_full(LIVE_FOLDER, classes, error);
	if (!recording->live)
		return -1;
	if (!keeps_budget)
		say_budget_is_held();
	/* A terminal or a pipe that has gone then only fails a write, and CMD is still ended. */
	signals_block_pipe();
	/* Opening a FIFO can block, so Ctrl-C keeps its effect until that is done. */
	if (!target_open(&recording->target, output, error)) {
		recording->signals = signals_open(error);
		if (recording->signals < 0) {
			target_abandon(&recording->target, false);
		} else {
			result = write_target(recording, error);
			close(recording->signals);
		}
	}
	live_close(recording->live);
	return result;
}

static int run_record(struct error *error)
{
	struct recording recording = { .signals = -1 };
	int result;

	if (!output)
		return fail(error, STATUS_INPUT,
			    "record needs -o FILE; see 'sketch record --help'");
	classes |= stacks ? CLASS_BIT(SKETCH_CLASS_STACK) : 0;
	if (classes && keeps_budget)
		return fail(error, STATUS_INPUT,
			    "single events and stacks cannot keep to a budget; drop --keep-budget");
	if (!program && (score || lower_is_better))
		return fail(error, STATUS_INPUT, "a score is read from a command; add -- CMD");
	if (program) {
		recording.workload = workload_new(program, score, lower_is_better, error);
		if (!recording.workload)
			return -1;
	}
	result = record(&recording, error);
	workload_free(recording.workload);
	return result;
}

const struct command record_command = {
	.name = "record",
	.summary = "capture the whole system to a file",
	.usage = "-o FILE [OPTION...] [-- CMD...]",
	.about = "Capture the whole system until TIME is up, CMD exits, or an interrupt comes.",
	.example = "record -o slow.sketch -d 10s --stacks",
	.options = options,
	.program = &program,
	.run = run_record,
};
