// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "capture/event.h"
#include "capture/trace.h"
#include "capture/writer.h"
#include "lib/file.h"
#include "lib/process.h"
#include "lib/util.h"
#include "model/cmd.h"
#include "record/live.h"

struct recording {
	const struct options *options;
	struct live *live;
	struct target target;
	struct writer *writer;
	__u64 bytes;	/* decompressed */
	int signals;
	pid_t child;	/* 0 if none is running */
	bool has_data;
};

static int run_until_done(struct recording *recording, struct error *error)
{
	const struct options *options = recording->options;
	__u64 deadline_ns = options->duration_ns ? monotonic_ns() + options->duration_ns :
						   LIVE_FOREVER;
	enum live_end end;

	while ((end = live_run(recording->live, deadline_ns, recording->signals, error)) ==
	       LIVE_WOKEN) {
		if (signals_interrupted(recording->signals))
			break;
		if (options->command && child_ended(recording->child, options->command[0])) {
			recording->child = 0;
			break;
		}
	}
	if (end == LIVE_FULL)
		say("warning: stopping early, at the capture limit of %llu GiB decompressed",
		    CAPTURE_MAX_BYTES >> 30);
	return end == LIVE_FAILED ? -1 : 0;
}

static int put_chunk(void *target, const struct chunk *chunk, struct error *error)
{
	struct recording *recording = target;
	__u64 before = recording->bytes;

	recording->bytes += CHUNK_HEADER_SIZE + chunk->size;
	if (before <= CAPTURE_MAX_HELD && recording->bytes > CAPTURE_MAX_HELD)
		say("note: past %llu GiB, too much for 'show --slowest', '--sketch' and joining hosts; %s",
		    CAPTURE_MAX_HELD >> 30, "'sketch report' will have its slowest sketches");
	return writer_put(recording->writer, chunk, error);
}

static int write_capture(struct recording *recording, struct error *error)
{
	const struct options *options = recording->options;

	if (!own_option(options, "--stacks"))
		writer_spare_floods(recording->writer);
	live_set_command(recording->live, options->command);
	if (live_begin(recording->live, (struct sink){ put_chunk, recording, true }, error))
		return -1;
	if (options->command) {
		pid_t child = child_start(options->command, error);

		if (child < 0)
			return -1;
		recording->child = child;
	}
	if (recording->target.replaces[0])
		say("recording to %s, which will replace %s", recording->target.path,
		    options->output);
	else if (!options->command && !options->duration_ns)
		say("recording to %s; Ctrl-C ends it", options->output);
	recording->has_data = true;
	if (run_until_done(recording, error) || live_finish(recording->live, error))
		return -1;
	if (live_saw_nothing(recording->live))
		return fail(error, STATUS_ACCESS,
			    "nothing was traced: the module was stopped or paused throughout; see %s",
			    LIVE_FOLDER "/control");
	return 0;
}

static void tell_of_events(const struct trace *trace)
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
	if (recording->child)
		child_stop(recording->child);

	if (!result) {
		tell_of_events(live_trace(recording->live));
		say("wrote %s", recording->options->output);
	} else if (recording->has_data && target->created) {
		say("what was recorded before the failure is in %s", target->path);
	}
	return result;
}

static int choose_classes(const struct options *options, __u32 *classes, struct error *error)
{
	const char *list = own_option(options, "--events");

	*classes = 0;
	if (list && parse_classes(*list ? list : "all", classes, error))
		return -1;
	if (own_option(options, "--stacks"))
		*classes |= CLASS_BIT(SKETCH_CLASS_STACK);
	return 0;
}

static int run_record(const struct options *options, struct error *error)
{
	struct recording recording = { .options = options, .signals = -1 };
	bool keeps_budget = own_option(options, "--keep-budget");
	int result = -1;
	__u32 classes;

	if (!options->output)
		return fail(error, STATUS_INPUT,
			    "record needs -o FILE; see 'sketch record --help'");
	if (choose_classes(options, &classes, error))
		return -1;
	if (classes && keeps_budget)
		return fail(error, STATUS_INPUT,
			    "single events and stacks cannot keep to a budget; drop --keep-budget");
	recording.live = keeps_budget ? live_open(LIVE_FOLDER, error) :
					live_open_in_full(LIVE_FOLDER, classes, error);
	if (!recording.live)
		return -1;
	if (!keeps_budget)
		say_budget_is_held();
	/* A terminal or a pipe that has gone then only fails a write, and CMD is still ended. */
	signals_block_pipe();
	/* Opening a FIFO can block, so Ctrl-C keeps its effect until that is done. */
	if (!target_open(&recording.target, options->output, error)) {
		recording.signals = signals_open(error);
		if (recording.signals < 0) {
			target_abandon(&recording.target, false);
		} else {
			result = write_target(&recording, error);
			close(recording.signals);
		}
	}
	live_close(recording.live);
	return result;
}

static const struct own_option own[] = {
	{ "--events", TAKES_JOINED_VALUE },
	{ "--stacks", TAKES_NOTHING },
	{ "--keep-budget", TAKES_NOTHING },
	{}
};

const struct command record_command = {
	.name = "record",
	.accepts = "hod",
	.own = own,
	.runs_command = true,
	.run = run_record,
	.help = "usage: sketch record -o FILE [-d TIME] [--events[=CLASS,...]] [--stacks] [--keep-budget]\n"
		"                     [-- CMD...]\n"
		"\n"
		"Capture the whole system until TIME is up, CMD exits, or an interrupt comes.\n"
		"\n"
		"  -o, --output FILE     an existing FILE is replaced only on success; until then\n"
		"                        the data is in FILE.partial\n"
		"  -d, --duration TIME   like 50ms, 1.5s or 2m; a running CMD is then ended\n"
		"  --events[=CLASS,...]  also keep every event, for 'sketch events' and 'stats';\n"
		"                        or only: syscall fault irq softirq timer sched process\n"
		"                        fs ipc socket block memory net mark\n"
		"  --stacks              also keep call stacks, for 'sketch flame'\n"
		"  --keep-budget         trace only as much as the module's budget allows\n"
		"\n"
		"Example: sketch record -o slow.sketch -d 10s --stacks\n",
};
