// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "events/events.h"
#include "model/input.h"

static struct input input;
static struct window window = WHOLE_CAPTURE;
static __u64 cpu = ANY_CPU;
static __u32 classes = ALL_CLASSES;
static bool json;

static int option_classes(const struct option *option, const char *text, struct error *error)
{
	return parse_classes(text, option->target, error);
}

static struct option options[] = {
	OPTIONS_WINDOW(&window, "begin this long after the start, like 1.5s"),
	OPTION_NUMBER("--cpu", "N", &cpu, 0, TRACE_MAX_CPUS - 1, "only those on this CPU"),
	OPTION("--class", "LIST", option_classes, &classes,
	       "... of these, between commas: syscall, fs, ipc, socket, fault,\n"
	       "irq, softirq, timer, sched, process, block, memory, net,\n"
	       "mark, stack"),
	OPTION_PID(&input, "... done by or to this process or thread"),
	OPTION_COMM(&input, "... this thread, tier or program"),
	OPTION_CGROUP(&input),
	OPTION_JSON(&json),
	{}
};

struct lister {
	struct event_filter filter;
	struct trace_threads threads;
	struct listing listing;
};

static void take_event(void *data, const struct event *event)
{
	struct lister *lister = data;

	trace_threads_see(&lister->threads, event);
	if (event_passes(&lister->filter, lister->listing.capture, &lister->threads, event))
		listing_add(&lister->listing, event);
}

/* The classes that were asked for by name, and of which the capture can hold no event. */
static __u32 classes_missing(__u32 wanted, __u32 recorded)
{
	if (wanted == ALL_CLASSES || wanted == DEFAULT_CLASSES)
		return 0;
	if (recorded & CLASS_BIT(SKETCH_CLASS_SYSCALL))
		recorded |= CLASS_BIT(SKETCH_CLASS_FS) | CLASS_BIT(SKETCH_CLASS_IPC) |
			    CLASS_BIT(SKETCH_CLASS_SOCKET);
	return wanted & ~recorded;
}

static int list(struct lister *lister, struct capture *capture, const char *file,
		struct error *error)
{
	const struct trace *trace = &capture->trace;
	__u32 missing;

	if (capture_load(capture, file, error))
		return -1;
	warn_if_incomplete(capture, file);
	say_filter(capture);
	if (!trace->classes && !lister->listing.count)
		return fail(error, STATUS_INPUT,
			    "%s has no single events; make it with 'sketch record --events'", file);
	listing_end(&lister->listing);
	fflush(stdout);
	missing = classes_missing(lister->filter.classes, trace->classes);
	if (missing)
		say("warning: %s was recorded without %s", file, class_list(missing).text);
	if (trace->lost)
		say("warning: %llu events were lost; 'lost' lines show where", trace->lost);
	if (!lister->listing.count)
		say("none of the %llu events in %s matches", trace->kept, file);
	return 0;
}

static int run_events(struct error *error)
{
	struct capture *capture;
	struct visitor visitor;
	struct lister *lister;
	int result;

	if (!input_file(&input))
		return fail(error, STATUS_INPUT, "events needs FILE, from 'sketch record --events'");
	capture = capture_new();
	lister = must_zalloc(1, sizeof(*lister));
	lister->listing = (struct listing){
		.out = stdout, .capture = capture, .threads = &lister->threads, .json = json
	};
	visitor = (struct visitor){ .event = take_event, .data = lister };
	capture->visitor = &visitor;
	lister->filter.from_ns = window.from_ns;
	lister->filter.until_ns = window.until_ns;
	lister->filter.focus = input.focus;
	lister->filter.cpu = cpu;
	lister->filter.classes = classes;
	result = check_window(&window, error) ?: list(lister, capture, input_file(&input), error);
	trace_threads_free(&lister->threads);
	free(lister);
	capture_free(capture);
	return result;
}

const struct command events_command = {
	.name = "events",
	.summary = "list them in order",
	.usage = "FILE [OPTION...]",
	.about = "List the single events of 'sketch record --events' or 'sketch import', in order.",
	.example = "events run.sketch --comm nginx --class fs --from 1.2s --to 1.3s",
	.options = options,
	.files = &input.files,
	.run = run_events,
};
