// SPDX-License-Identifier: GPL-2.0
/* Filters single events by time, thread, CPU and class, and decodes their arguments. */
#include <string.h>

#include "capture/event.h"
#include "events/events.h"
#include "lib/json.h"
#include "lib/util.h"

/* The thread that the event is done to, such as the one woken; or 0. */
static __u32 event_object(const struct event *event)
{
	switch (event->type) {
	case SKETCH_EV_SWITCH:
	case SKETCH_EV_WAKING:
	case SKETCH_EV_MIGRATE:
	case SKETCH_EV_FORK:
		return event->args[0];
	case SKETCH_EV_SIGNAL:
		return event->args[1];
	default:
		return 0;
	}
}

static __u32 classes_of(struct event_filter *filter, const struct capture *capture,
			const struct event *event)
{
	__u8 *class;

	if (event->type != SKETCH_EV_ENTER && event->type != SKETCH_EV_EXIT)
		return CLASS_BIT(event_types[event->type].class);
	class = &filter->syscall_classes[event->args[0]];
	*class = *class ?: 1 + call_class(capture->events[event->args[0]].name);
	return CLASS_BIT(SKETCH_CLASS_SYSCALL) | CLASS_BIT(*class - 1);
}

static bool is_wanted(const struct event_filter *filter, const struct capture *capture,
		      struct trace_threads *threads, __u32 tid)
{
	const struct trace_thread *thread;

	if (!tid || tid == EVENT_NO_TID)
		return false;
	thread = trace_thread(threads, tid);
	return focus_matches_thread(&filter->focus, &capture->tiers[thread->tier], thread->comm,
				    tid, thread->tgid);
}

bool event_passes(struct event_filter *filter, const struct capture *capture,
		  struct trace_threads *threads, const struct event *event)
{
	__u64 since_ns = span(capture->first_ns, event->time_ns);

	if (event->type == SKETCH_EV_THREAD || since_ns < filter->window.from_ns ||
	    since_ns > filter->window.until_ns ||
	    (filter->cpu != ANY_CPU && event->cpu != filter->cpu))
		return false;
	if (event->type == SKETCH_EV_LOST)
		return true;
	return classes_of(filter, capture, event) & filter->classes &&
	       (!focus_is_set(&filter->focus) || is_wanted(filter, capture, threads, event->tid) ||
		is_wanted(filter, capture, threads, event_object(event)));
}

static void add_integer(struct event_fields *fields, const char *key, __s64 number)
{
	fields->items[fields->count++] = (struct event_field){ .key = key, .number = number };
}

static void add_str(struct event_fields *fields, const char *key, struct str str)
{
	char *text = fields->words[fields->count];

	snprintf(text, sizeof(*fields->words), "%.*s", (int)sizeof(*fields->words) - 1, str.text);
	fields->items[fields->count++] = (struct event_field){ .key = key, .text = text };
}

/* The data is last on its line, so the text of a mark may keep the field separators. */
static void add_data(struct event_fields *fields, const char *key, const struct event *event)
{
	const char *kept = event->type == SKETCH_EV_MARK ? " =>" : "";
	size_t size = min(event->size, SKETCH_TRACE_MAX_DATA), used = 0;
	char raw[SKETCH_TRACE_MAX_DATA + 1];

	memcpy(raw, event->data, size);
	raw[size] = '\0';
	for (char *part = raw;; part++) {
		size_t length = strcspn(part, kept);
		char stop = part[length];

		part[length] = '\0';
		used += ske_escape(fields->data + used, sizeof(fields->data) - used, part);
		part += length;
		if (part == raw + size)
			break;
		used += stop ? sprintf(fields->data + used, "%c", stop) :
			       sprintf(fields->data + used, "\\x00");
	}
	fields->items[fields->count++] = (struct event_field){ .key = key, .text = fields->data };
}

static void add_argument(struct event_fields *fields, const struct capture *capture,
			 const struct event *event, unsigned int index)
{
	static const char *const states[] = { "runnable", "sleeping", "disk", "dead", "other" };
	const char *key = event_types[event->type].args[index];
	__s64 value = event->args[index];

	if (!strcmp(key, "call"))
		add_str(fields, key, event_str(capture, value));
	else if (!strcmp(key, "address"))
		add_str(fields, key, strf("%#llx", value));
	else if (!strcmp(key, "device"))
		add_str(fields, key, object_str(SKETCH_KIND_BLOCK, value));
	else if (!strcmp(key, "vector"))
		add_str(fields, key, softirq_str(value));
	else if (event->type == SKETCH_EV_SWITCH && index == 1)
		add_str(fields, key, strf("%s", states[value]));
	else if (event->type != SKETCH_EV_ENTER || value != -1)
		add_integer(fields, key, value);
}

void event_fields_of(struct event_fields *fields, const struct capture *capture,
		     struct trace_threads *threads, const struct event *event)
{
	const struct event_type *type = &event_types[event->type];
	__u32 object = event_object(event);

	fields->count = 0;
	/* A count of 0 would say that nothing was lost, where it means that nobody knows. */
	if (event->type == SKETCH_EV_LOST && !event->args[0])
		return;
	for (unsigned int i = 0; i < SKETCH_TRACE_ARGS && type->args[i]; i++)
		add_argument(fields, capture, event, i);
	if (object && trace_thread(threads, object)->comm[0])
		add_str(fields, "whom", escape(trace_thread(threads, object)->comm));
	if (call_errno(event))
		add_str(fields, "error", errno_str(call_errno(event)));
	if (type->text && event->size)
		add_data(fields, type->text, event);
}

void put_event_fields(json_t *object, const struct event_fields *fields)
{
	for (const struct event_field *field = fields->items; field < fields->items + fields->count;
	     field++)
		put(object, field->key,
		    field->text ? json_string(field->text) : json_integer(field->number));
}
