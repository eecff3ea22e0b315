// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "capture/event.h"
#include "events/events.h"
#include "lib/util.h"
#include "model/output.h"

#define LINE	"%15s %3s %7s %-15s %s"

static void print_line(struct listing *listing, const struct event *event)
{
	const struct event_fields *fields = &listing->fields;
	__u64 first_ns = listing->capture->first_ns;
	__u64 ns = span(first_ns, event->time_ns) + span(event->time_ns, first_ns);
	char time[32], cpu[8], tid[16] = "?", comm[SKE_ESCAPED(SKETCH_NAME_LEN)] = "";

	if (!listing->count)
		fprintf(listing->out, LINE "\n", "SECONDS", "CPU", "TID", "COMM", "EVENT");
	snprintf(time, sizeof(time), "%s%llu.%09llu", event->time_ns < first_ns ? "-" : "",
		 ns / SEC, ns % SEC);
	snprintf(cpu, sizeof(cpu), "%u", event->cpu);
	if (event->tid != EVENT_NO_TID) {
		snprintf(tid, sizeof(tid), "%u", event->tid);
		ske_escape(comm, sizeof(comm), trace_thread(listing->threads, event->tid)->comm);
	}
	fprintf(listing->out, LINE, time, cpu, tid, comm[0] ? comm : "?",
		event_types[event->type].name);
	for (unsigned int i = 0; i < fields->count; i++) {
		if (fields->items[i].text)
			fprintf(listing->out, " %s=%s", fields->items[i].key,
				fields->items[i].text);
		else
			fprintf(listing->out, " %s=%lld", fields->items[i].key,
				fields->items[i].number);
	}
	fputc('\n', listing->out);
}

static void print_object(struct listing *listing, const struct event *event)
{
	const struct trace_thread *thread = trace_thread(listing->threads, event->tid);
	bool known = event->tid != EVENT_NO_TID;
	json_t *object = json_object();

	put_number(object, "time_ns", event->time_ns);
	put_number(object, "cpu", event->cpu);
	put(object, "tid", known ? json_integer(event->tid) : json_null());
	put(object, "pid", known ? json_integer(thread->tgid) : json_null());
	put(object, "comm", thread->comm[0] ? json_string(escape(thread->comm).text) : json_null());
	put_string(object, "type", event_types[event->type].name);
	put_event_fields(object, &listing->fields);
	fputs(listing->count ? ",\n" : "{\"events\":[\n", listing->out);
	print_compact(listing->out, object, 0);
}

void listing_add(struct listing *listing, const struct event *event)
{
	event_fields_of(&listing->fields, listing->capture, listing->threads, event);
	if (listing->json)
		print_object(listing, event);
	else
		print_line(listing, event);
	listing->count++;
}

/* What describes the capture is only known at its end. */
void listing_end(struct listing *listing)
{
	const struct capture *capture = listing->capture;
	struct losses losses;
	json_t *root;

	if (!listing->json)
		return;
	losses_of(capture, &losses);
	root = begin_json(capture, &losses);
	put_number(root, "start_ns", capture->first_ns);
	put_string(root, "classes", class_list(capture->trace.classes).text);
	fputs(listing->count ? "\n]," : "{\"events\":[],", listing->out);
	print_compact(listing->out, root, JSON_EMBED);
	fputs("}\n", listing->out);
}
