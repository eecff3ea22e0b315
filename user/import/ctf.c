// SPDX-License-Identifier: GPL-2.0
/* Reading LTTng's kernel traces through libbabeltrace2. */
#include "import/readers.h"

#define PURPOSE	"read CTF"

#ifdef HAVE_BABELTRACE

#include <babeltrace2/babeltrace.h>
#include <string.h>

#include "lib/hashmap.h"
#include "lib/util.h"

/* LTTng's switches give priorities from the real-time ones' end. */
#define PRIO_BASE	100

struct stream {
	const bt_stream *key;
	__u32 cpu;
};

struct ctf {
	const char *path;
	struct event_sink events;
	struct error *error;
	DECLARE_HASHMAP(struct stream) streams;
	__u64 nr_events;
	int result;
};

static const bt_field *member_of(const bt_field *structure, const char *name)
{
	return structure ?
		       LIB(bt_field_structure_borrow_member_field_by_name_const)(structure, name) :
		       NULL;
}

static bool is_of_type(const bt_field *field, bt_field_class_type type)
{
	return field && bt_field_class_type_is(LIB(bt_field_get_class_type)(field), type);
}

static bool number_of(const void *source, const char *name, __s64 *value)
{
	const bt_field *field = member_of(source, name);

	if (is_of_type(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		*value = LIB(bt_field_integer_signed_get_value)(field);
	else if (is_of_type(field, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		*value = LIB(bt_field_integer_unsigned_get_value)(field);
	else
		return false;
	return true;
}

static const char *text_of(const void *source, const char *name, size_t *size)
{
	const bt_field *field = member_of(source, name);

	if (!is_of_type(field, BT_FIELD_CLASS_TYPE_STRING))
		return NULL;
	*size = LIB(bt_field_string_get_length)(field);
	return LIB(bt_field_string_get_value)(field);
}

static void put(struct ctf *ctf, const struct raw_event *event)
{
	ctf->result = ctf->result ?: ctf->events.put(ctf->events.target, event, ctf->error);
}

/* Since LTTng 2.7, some names begin with that of their system. */
static const struct event_format *find_format(const char *name)
{
	static const char *const systems[] = { "", "irq_", "timer_", "x86_irq_vectors_",
					       "x86_exceptions_" };

	for (size_t i = 0; i < ARRAY_SIZE(systems); i++) {
		const char *rest = after_prefix(name, systems[i]);
		const struct event_format *format = rest ? format_find(rest) : NULL;

		if (format)
			return format;
	}
	return NULL;
}

/* Before LTTng 2.6 an entry was "sys_read", and every exit "exit_syscall". */
static void take_payload(const bt_field *payload, const char *name, struct raw_event *event)
{
	const struct fields fields = { number_of, text_of, payload };
	const char *plain = after_prefix(name, "compat_") ?: name;
	const char *entered = after_prefix(plain, "syscall_entry_") ?: after_prefix(plain, "sys_");
	const char *left =
		after_prefix(plain, "syscall_exit_") ?: after_prefix(plain, "exit_syscall");
	const struct event_format *format = entered || left ? NULL : find_format(name);

	copy_name(event->name, sizeof(event->name), format ? format->name : name,
		  sizeof(event->name));
	if (entered || left)
		fields_take_syscall(&fields, entered ? SKETCH_EV_ENTER : SKETCH_EV_EXIT,
				    entered ?: left, event);
	else
		fields_take(&fields, format, event);
	if (event->type == SKETCH_EV_SWITCH) {
		event->args[2] = (__u64)event->args[2] + PRIO_BASE;
		event->args[4] = (__u64)event->args[4] + PRIO_BASE;
	}
}

/* What 'lttng add-context' may have added. */
static void take_context(const bt_field *context, struct raw_event *event)
{
	__s64 value;
	size_t size;
	const char *comm = text_of(context, "procname", &size);

	if (!number_of(context, "tid", &value))
		return;
	event->tid = value;
	if (number_of(context, "pid", &value))
		event->tgid = value;
	if (comm)
		copy_name(event->comm, sizeof(event->comm), comm, size);
}

/* The clock's own count, with no offset to the epoch, is CLOCK_MONOTONIC. */
static __u64 time_of(const bt_message *message, const bt_clock_class *clock)
{
	__u64 ticks = LIB(bt_clock_snapshot_get_value)(
		LIB(bt_message_event_borrow_default_clock_snapshot_const)(message));

	return (__uint128_t)ticks * SEC / (LIB(bt_clock_class_get_frequency)(clock) ?: SEC);
}

static void on_event(struct ctf *ctf, const bt_message *message)
{
	const bt_event *source = LIB(bt_message_event_borrow_event_const)(message);
	const char *name = LIB(bt_event_class_get_name)(LIB(bt_event_borrow_class_const)(source));
	const bt_stream *stream = LIB(bt_event_borrow_stream_const)(source);
	const bt_clock_class *clock =
		LIB(bt_message_event_borrow_stream_class_default_clock_class_const)(message);
	struct raw_event event;

	raw_event_init(&event, RAW_UNREADABLE, ++ctf->nr_events);
	if (name && clock) {
		event.type = RAW_UNUSED;
		event.time_ns = time_of(message, clock);
		event.cpu = hashmap_get(&ctf->streams, stream)->cpu;
		take_context(LIB(bt_event_borrow_common_context_field_const)(source), &event);
		take_payload(LIB(bt_event_borrow_payload_field_const)(source), name, &event);
	}
	put(ctf, &event);
}

static const char *environment_of(const bt_stream *stream, const char *name)
{
	const bt_value *value = LIB(bt_trace_borrow_environment_entry_value_by_name_const)(
		LIB(bt_stream_borrow_trace_const)(stream), name);

	return value && LIB(bt_value_get_type)(value) == BT_VALUE_TYPE_STRING ?
	       LIB(bt_value_string_get)(value) : "";
}

static void on_packet(struct ctf *ctf, const bt_packet *packet)
{
	const bt_stream *stream = LIB(bt_packet_borrow_stream_const)(packet);
	const char *release = environment_of(stream, "kernel_release");
	struct raw_event event;
	__s64 cpu;

	if (!strcmp(environment_of(stream, "domain"), "ust") ||
	    !number_of(LIB(bt_packet_borrow_context_field_const)(packet), "cpu_id", &cpu)) {
		ctf->result = fail(ctf->error, STATUS_INPUT,
				   "%s is CTF, but not of LTTng's kernel tracer", ctf->path);
		return;
	}
	hashmap_get(&ctf->streams, stream)->cpu = min((__u64)cpu, ~0U);
	raw_event_init(&event, RAW_SYSTEM_INFO, ctf->nr_events);
	event.args[0] = min((__u64)cpu, ~0U) + 1;
	raw_event_set_text(&event, release, strlen(release));
	put(ctf, &event);
}

static void on_gap(struct ctf *ctf, const bt_stream *stream, uint64_t count)
{
	struct raw_event event;

	raw_event_init(&event, SKETCH_EV_LOST, ctf->nr_events);
	event.cpu = hashmap_get(&ctf->streams, stream)->cpu;
	event.args[0] = count;
	put(ctf, &event);
}

static void on_message(struct ctf *ctf, const bt_message *message)
{
	uint64_t count;

	switch (LIB(bt_message_get_type)(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		on_event(ctf, message);
		break;
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		on_packet(ctf, LIB(bt_message_packet_beginning_borrow_packet_const)(message));
		break;
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		if (!LIB(bt_message_discarded_events_get_count)(message, &count))
			count = 0;
		on_gap(ctf, LIB(bt_message_discarded_events_borrow_stream_const)(message), count);
		break;
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		on_gap(ctf, LIB(bt_message_discarded_packets_borrow_stream_const)(message), 0);
		break;
	default:
		break;
	}
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator,
								  void *data)
{
	bt_message_array_const messages;
	struct ctf *ctf = data;
	uint64_t count;
	int status = LIB(bt_message_iterator_next)(iterator, &messages, &count);

	/* The two lists of statuses have the same values. */
	if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
		return status;
	for (uint64_t i = 0; i < count; i++) {
		on_message(ctf, messages[i]);
		LIB(bt_message_put_ref)(messages[i]);
	}
	return ctf->result ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END :
			     BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

/* Only among the library's own plugins. */
static const bt_plugin *find_plugin(const char *name)
{
	const bt_plugin *plugin = NULL;

	LIB(bt_plugin_find)(name, BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
	return plugin;
}

static const bt_component_source *add_source(bt_graph *graph, const bt_plugin *plugin,
					     const char *folder)
{
	bt_value *parameters = must_have(LIB(bt_value_map_create)()), *inputs;
	const bt_component_source *source = NULL;

	if (LIB(bt_value_map_insert_empty_array_entry)(parameters, "inputs", &inputs) ||
	    LIB(bt_value_array_append_string_element)(inputs, folder) ||
	    LIB(bt_graph_add_source_component)(graph,
			LIB(bt_plugin_borrow_source_component_class_by_name_const)(plugin, "fs"),
			"source", parameters, BT_LOGGING_LEVEL_NONE, &source))
		return NULL;
	return source;
}

/* Each stream goes to a muxer, which puts the events in order for consume(). */
static bool connect_streams(bt_graph *graph, const bt_component_source *source,
			    const bt_plugin *utilities, struct ctf *ctf)
{
	const bt_component_filter *muxer;
	const bt_component_sink *sink;

	if (LIB(bt_graph_add_filter_component)(graph,
			LIB(bt_plugin_borrow_filter_component_class_by_name_const)(utilities, "muxer"),
			"muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) ||
	    LIB(bt_graph_add_simple_sink_component)(graph, "sink", NULL, consume, NULL, ctf, &sink))
		return false;
	for (uint64_t i = 0; i < LIB(bt_component_source_get_output_port_count)(source); i++)
		if (LIB(bt_graph_connect_ports)(graph,
				LIB(bt_component_source_borrow_output_port_by_index_const)(source, i),
				LIB(bt_component_filter_borrow_input_port_by_index_const)(muxer, i), NULL))
			return false;
	return !LIB(bt_graph_connect_ports)(graph,
			LIB(bt_component_filter_borrow_output_port_by_index_const)(muxer, 0),
			LIB(bt_component_sink_borrow_input_port_by_index_const)(sink, 0), NULL);
}

/* The first cause is the nearest to the damage. */
static int explain_failure(const struct ctf *ctf)
{
	const bt_error *failure = LIB(bt_current_thread_take_error)();
	const char *cause = "libbabeltrace2 gives no reason";

	if (failure && LIB(bt_error_get_cause_count)(failure))
		cause = LIB(bt_error_cause_get_message)(
			LIB(bt_error_borrow_cause_by_index)(failure, 0));
	return fail(ctf->error, STATUS_INPUT, "%s is cut short or damaged after event %llu: %.400s",
		    ctf->path, ctf->nr_events, cause);
}

int read_ctf(const char *folder, struct event_sink events, struct error *error)
{
	struct ctf ctf = { .path = folder, .events = events, .error = error };
	const bt_plugin *reader, *utilities;
	const bt_component_source *source;
	bt_graph *graph;

	if (library_load("libbabeltrace2.so.0", "bt_graph_add_simple_sink_component", PURPOSE,
			 error))
		return -1;
	reader = find_plugin("ctf");
	utilities = find_plugin("utils");
	if (!reader || !utilities)
		return fail(error, STATUS_INPUT, "libbabeltrace2 lacks its ctf and utils plugins");
	graph = must_have(LIB(bt_graph_create)(0));
	source = add_source(graph, reader, folder);
	if (!source || !connect_streams(graph, source, utilities, &ctf) || LIB(bt_graph_run)(graph))
		return ctf.result ?: explain_failure(&ctf);
	return ctf.result;
}

#else

int read_ctf(const char *folder, struct event_sink events, struct error *error)
{
	return library_left_out("libbabeltrace2", PURPOSE, error);
}

#endif
