// SPDX-License-Identifier: GPL-2.0
#include "events/events.h"
#include "model/input.h"

static struct input input;
static struct event_filter filter = {
	.window = WHOLE_CAPTURE, .cpu = ANY_CPU, .classes = ALL_CLASSES,
};
static struct trace_threads threads;
static struct listing listing = { .threads = &threads };

static int option_classes(const struct option *option, const char *text, struct error *error)
{
	return parse_classes(text, option->target, error);
}

static struct option options[] = {
	OPTIONS_WINDOW(&filter.window, "begin this long after the start, like 1.5s"),
	OPTION_NUMBER("--cpu", "N", &filter.cpu, 0, TRACE_MAX_CPUS - 1, "only those on this CPU"),
	OPTION("--class", "LIST", option_classes, &filter.classes,
	       "... of these, between commas: syscall, fs, ipc, socket, fault,\n"
	       "irq, softirq, timer, sched, process, block, memory, net,\n"
	       "mark, stack"),
	OPTION_PID(&input, "... done by or to this process or thread"),
	OPTION_COMM(&input, "... this thread, tier or program"),
	OPTION_CGROUP(&input),
	OPTION_JSON(&listing.json),
	{}
};

static void take_event(void *data, const struct event *event)
{
	trace_threads_see(&threads, event);
	if (event_passes(&filter, listing.capture, &threads, event))
		listing_add(&listing, event);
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

static int list(struct model *model, const char *file, struct error *error)
{
	const struct trace *trace = &model->capture->trace;
	__u32 missing;

	filter.focus = input.focus;
	listing.out = stdout;
	listing.capture = model->capture;
	model_observe(model, (struct observer){ .event = take_event });
	if (read_any_input(model, &input, error))
		return -1;
	say_filter(model->capture);
	if (!trace->classes && !listing.count)
		return fail(error, STATUS_INPUT,
			    "%s has no single events; make it with 'sketch record --events'", file);
	listing_end(&listing);
	fflush(stdout);
	missing = classes_missing(filter.classes, trace->classes);
	if (missing)
		say("warning: %s was recorded without %s", file, class_list(missing).text);
	if (trace->lost)
		say("warning: %llu events were lost; 'lost' lines show where", trace->lost);
	if (!listing.count)
		say("none of the %llu events in %s matches", trace->kept, file);
	return 0;
}

static int run_events(struct error *error)
{
	struct model *model;
	int result;

	if (!input_file(&input))
		return fail(error, STATUS_INPUT,
			    "events needs FILE, from 'sketch record --events'");
	model = input_model(&input);
	result = check_window(&filter.window, error) ?: list(model, input_file(&input), error);
	trace_threads_free(&threads);
	input_free(model);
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
