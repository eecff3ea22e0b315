// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "capture/capture.h"
#include "capture/event.h"
#include "events/filter.h"
#include "events/output.h"
#include "model/window.h"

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

static int parse_filter(const struct options *options, struct event_filter *filter,
			struct error *error)
{
	const char *cpu = own_option(options, "--cpu"), *classes = own_option(options, "--class");

	filter->focus = options->focus;
	filter->cpu = ANY_CPU;
	filter->classes = ALL_CLASSES;
	if ((cpu && parse_number("--cpu", cpu, 0, TRACE_MAX_CPUS - 1, &filter->cpu, error)) ||
	    (classes && parse_classes(classes, &filter->classes, error)))
		return -1;
	return parse_window(options, &filter->from_ns, &filter->until_ns, error);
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

static int run_events(const struct options *options, struct error *error)
{
	struct capture *capture;
	struct visitor visitor;
	struct lister *lister;
	int result;

	if (!options->file)
		return fail(error, STATUS_INPUT, "events needs FILE, from 'sketch record --events'");
	capture = capture_new();
	lister = must_zalloc(1, sizeof(*lister));
	lister->listing = (struct listing){
		.out = stdout, .capture = capture, .threads = &lister->threads, .json = options->json
	};
	visitor = (struct visitor){ .event = take_event, .data = lister };
	capture->visitor = &visitor;
	result = parse_filter(options, &lister->filter, error) ?:
		 list(lister, capture, options->file, error);
	trace_threads_free(&lister->threads);
	free(lister);
	capture_free(capture);
	return result;
}

const struct command events_command = {
	.name = "events",
	.accepts = "hjPNG",
	.own = (const struct own_option[]){
		{ "--from", TAKES_VALUE }, { "--to", TAKES_VALUE }, { "--cpu", TAKES_VALUE },
		{ "--class", TAKES_VALUE }, {}
	},
	.run = run_events,
	.help = "usage: sketch events FILE [--from TIME] [--to TIME] [--cpu N] [--class LIST] [--json]\n"
		"                     [--pid N] [--comm NAME] [--cgroup PATH]\n"
		"\n"
		"List the single events of 'sketch record --events' or 'sketch import', in order.\n"
		"\n"
		"  --from TIME           only those this long after the start or later, like 1.5s\n"
		"  --to TIME             ... or earlier\n"
		"  --cpu N               ... on this CPU\n"
		"  --class LIST          ... of these, between commas: syscall, fs, ipc, socket, fault,\n"
		"                        irq, softirq, timer, sched, process, block, memory, net,\n"
		"                        mark, stack\n"
		"  --pid N               ... done by or to this process or thread\n"
		"  --comm NAME           ... this thread, tier or program\n"
		"  --cgroup PATH         ... this cgroup and those below it\n"
		"  --json                for programs\n"
		"\n"
		"Example: sketch events run.sketch --comm nginx --class fs --from 1.2s --to 1.3s\n",
};
