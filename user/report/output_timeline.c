// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "capture/hosts.h"
#include "events/events.h"
#include "report/output.h"

#define MOST_GAPS	5000

struct writer {
	const struct capture *capture;
	const struct lanes *lanes;
	struct names names;
	struct trace_threads threads;	/* all nameless: a lane says whose an event is */
};

static __u64 time_of(const struct writer *writer, __u64 ns)
{
	return min(span(writer->lanes->first_ns, ns), writer->lanes->length_ns);
}

static __u64 tier_index(struct writer *writer, __u16 tier)
{
	return name_index(&writer->names, tier_str(writer->capture, tier).text);
}

/* For each state a string, with a letter for each bin: 'a' for none of it, to 'u' for all. */
static void put_summary(json_t *object, const struct lanes *lanes, const struct lane *lane,
			unsigned int states)
{
	json_t *list = put_child(object, "summary", json_array());
	char text[LANES_BINS + 1] = {};

	for (unsigned int state = 0; state < states; state++) {
		for (unsigned int bin = 0; bin < LANES_BINS; bin++)
			text[bin] =
				'a' +
				lround(20 * fmin(lane->ns[state][bin] / lanes_bin_ns(lanes), 1));
		add_string(list, text);
	}
}

static const struct host *host_of_cpu(const struct capture *capture, __u32 cpu)
{
	for (size_t i = capture->hosts ? capture->hosts->count : 0; i--;)
		if (capture->hosts->hosts[i].first_cpu <= cpu)
			return &capture->hosts->hosts[i];
	return NULL;
}

/* Each host was recorded for a time of its own. */
static void put_recorded(json_t *object, const struct writer *writer, const struct host *host)
{
	json_t *child;

	if (!host)
		return;
	child = put_child(object, "recorded", json_object());
	put_number(child, "from_ns", time_of(writer, host->first_ns));
	put_number(child, "until_ns", time_of(writer, host->last_ns));
}

static void put_lanes(json_t *object, struct writer *writer)
{
	json_t *list = put_child(object, "cpus", json_array());
	const struct lanes *lanes = writer->lanes;
	const struct lane *lane;

	hashmap_for_each(lane, &lanes->cpus) {
		const struct host *host = host_of_cpu(writer->capture, lane->key);
		struct str label = strf("CPU %u", own_cpu(writer->capture, lane->key));
		json_t *cpu = add_object(list);

		put_number(cpu, "id", lane->key);
		put_string(cpu, "label",
			   host ? strf("%s@%s", label.text, host->label).text : label.text);
		put_recorded(cpu, writer, host);
		put_summary(cpu, lanes, lane, LANE_RUN + 1);
	}
	list = put_child(object, "threads", json_array());
	hashmap_for_each(lane, &lanes->threads) {
		json_t *thread = add_object(list);

		put_number(thread, "id", lane->key);
		put_number(thread, "tid", own_tid(writer->capture, lane->key));
		put_string(thread, "tier", tier_str(writer->capture, lane->tier).text);
		put_recorded(thread, writer, host_of_tier(writer->capture, lane->tier));
		put_summary(thread, lanes, lane, LANE_STATES);
	}
}

static void add_run(json_t *list, struct writer *writer, const struct lane_run *kept)
{
	__u64 from_ns = time_of(writer, kept->from_ns);
	const __u64 row[] = {
		from_ns, span(from_ns, time_of(writer, kept->until_ns)),
		kept->tid, kept->cpu, tier_index(writer, kept->tier),
	};

	add_numbers(list, row, ARRAY_SIZE(row));
}

static void add_wait(json_t *list, struct writer *writer, const struct sketch_wait *wait)
{
	__u64 from_ns = time_of(writer, wait->start_ns);
	__u64 woken_ns = max(from_ns, time_of(writer, wait->woken_ns));
	const __u64 row[] = {
		from_ns,
		woken_ns - from_ns,
		span(woken_ns, time_of(writer, wait->ran_ns)),
		wait->tid,
		name_index(&writer->names, ske_reason_name(wait->reason)),
		name_index(&writer->names, carrier_str(wait->kind, wait->object).text),
		wait->waker_tid,
		tier_index(writer, wait->waker_tier),
	};

	add_numbers(list, row, ARRAY_SIZE(row));
}

static struct str event_text(struct writer *writer, const struct lane_event *kept)
{
	struct str str = strf("%s", event_types[kept->event.type].name);
	struct event event = kept->event;
	struct event_fields fields;

	event.data = kept->data;
	event_fields_of(&fields, writer->capture, &writer->threads, &event);
	for (const struct event_field *at = fields.items; at < fields.items + fields.count; at++)
		str = at->text ? strf("%s %s=%s", str.text, at->key, at->text) :
				 strf("%s %s=%lld", str.text, at->key, at->number);
	return str;
}

static void add_event(json_t *list, struct writer *writer, const struct lane_event *kept)
{
	const __u64 row[] = {
		time_of(writer, kept->event.time_ns), kept->event.tid, kept->event.cpu,
		name_index(&writer->names, event_text(writer, kept).text),
	};

	add_numbers(list, row, ARRAY_SIZE(row));
}

static void add_untraced(json_t *list, const struct writer *writer, __u64 from_ns, __u64 until_ns)
{
	const __u64 row[] = { time_of(writer, from_ns), time_of(writer, until_ns) };

	if (row[0] < row[1])
		add_numbers(list, row, ARRAY_SIZE(row));
}

/* Without these, a CPU would be drawn idle where nothing is known of it. */
static void put_untraced(json_t *object, const struct writer *writer, const struct model *model)
{
	json_t *list = put_child(object, "untraced", json_array());
	const struct gaps *gaps = &writer->capture->gaps;

	for (size_t i = 0; i < gaps->count; i++)
		add_untraced(list, writer, gaps->items[i].from_ns,
			     min(gaps->items[i].until_ns, model->until_ns));
	add_untraced(list, writer, model->until_ns, writer->capture->last_ns);
}

static void put_window(json_t *object, const char *key, const struct window *window)
{
	json_t *child = put_child(object, key, json_object());

	put_number(child, "from_ns", window->from_ns);
	put_number(child, "until_ns", window->until_ns);
}

static void note_window(json_t *root, const struct lanes *lanes, const struct window *window,
			__u64 total, const char *things, const char *rest)
{
	if (window->from_ns || window->until_ns < lanes->length_ns)
		add_note(
			root, "timeline",
			"The capture has %llu %s, too many for a page. Each is drawn for the %s from %.3f s on; %s. --at TIME moves that stretch.",
			total, things, time_str(window->until_ns - window->from_ns).text,
			(double)window->from_ns / SEC, rest);
}

static void add_notes(json_t *root, const struct page *page)
{
	const struct lanes *lanes = &page->lanes;

	note_window(root, lanes, &lanes->window, page->model->requests.waits.total, "waits",
		    strf("the rest is summarised in steps of %s",
			 time_str(lanes_bin_ns(lanes)).text).text);
	note_window(root, lanes, &lanes->event_window, page->events.total, "single events",
		    "'sketch events' lists the rest");
	if (lanes->unlisted_threads)
		add_note(root, "timeline",
			 "Only %zu threads have a lane, the busiest and the most delayed; %zu more have none.",
			 lanes->threads.count, lanes->unlisted_threads);
	if (page->model->capture->hello.cpus > LANES_CPUS)
		add_note(root, "timeline", "Only the first %d CPUs have a lane.", LANES_CPUS);
	if (page->model->capture->filter)
		add_note(root, "timeline", "A CPU may have been busy where it is blank: %s.",
			 filter_str(page->model->capture->filter).text);
	if (lanes->dropped)
		add_note(root, "timeline",
			 "%llu records did not fit in the detailed stretch, and leave gaps in it.",
			 lanes->dropped);
}

void put_timeline(json_t *root, const struct page *page)
{
	json_t *object = put_child(root, "timeline", json_object()), *list;
	struct writer writer = {
		.capture = page->model->capture, .lanes = &page->lanes, .names = names_new(object),
	};
	const struct lanes *lanes = &page->lanes;

	put_window(object, "window", &lanes->window);
	put_window(object, "event_window", &lanes->event_window);
	put_number(object, "bin_ns", lanes_bin_ns(lanes));
	put_lanes(object, &writer);
	put_untraced(object, &writer, page->model);
	trim_and_note(root, "timeline", json_object_get(object, "untraced"), MOST_GAPS, 256 * KIB,
		      "pauses in tracing");
	list = put_child(object, "runs", json_array());
	for (size_t i = 0; i < lanes->nr_runs; i++)
		add_run(list, &writer, &lanes->runs[i]);
	list = put_child(object, "waits", json_array());
	for (size_t i = 0; i < lanes->nr_waits; i++)
		add_wait(list, &writer, &lanes->waits[i]);
	list = put_child(object, "events", json_array());
	for (size_t i = 0; i < lanes->nr_events; i++)
		add_event(list, &writer, &lanes->events[i]);
	names_free(&writer.names);
	trace_threads_free(&writer.threads);
	add_notes(root, page);
}
