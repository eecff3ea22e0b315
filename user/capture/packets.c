// SPDX-License-Identifier: GPL-2.0
/* Decoding and encoding the packets of single events. */
#include <stdlib.h>

#include "capture/capture.h"
#include "capture/event.h"
#include "capture/trace.h"
#include "kmod/trace/encode.h"
#include "lib/util.h"

_Static_assert(SKETCH_TAG_TYPE(SKETCH_TAG_CONTEXT) >= SKETCH_EV_TYPES, "a tag holds the type");

static bool has(struct cursor *cursor, __u64 size)
{
	cursor->bad |= size > (size_t)(cursor->end - cursor->at);
	return !cursor->bad;
}

static __u64 take_number(struct cursor *cursor, __u64 most)
{
	__u64 number = 0;

	for (unsigned int shift = 0; shift < 64 && has(cursor, 1); shift += 7) {
		number |= (__u64)(*cursor->at & 0x7f) << shift;
		if (*cursor->at++ & 0x80)
			continue;
		if (number <= most)
			return number;
		break;
	}
	cursor->bad = true;
	return 0;
}

static __s64 take_arg(struct cursor *cursor)
{
	__u64 number = take_number(cursor, ~0ULL);

	return number >> 1 ^ -(number & 1);
}

static __u16 take_16(struct cursor *cursor)
{
	__u16 number = 0;

	if (has(cursor, sizeof(number))) {
		memcpy(&number, cursor->at, sizeof(number));
		cursor->at += sizeof(number);
	}
	return number;
}

static void advance(struct cursor *cursor, __u64 delta_ns)
{
	cursor->bad |= __builtin_add_overflow(cursor->time_ns, delta_ns, &cursor->time_ns);
}

static void take_context(struct cursor *cursor)
{
	advance(cursor, take_number(cursor, ~0ULL));
	cursor->tid = take_number(cursor, ~0U);
	cursor->cpu = take_number(cursor, TRACE_MAX_CPUS - 1);
}

static void take_event(struct cursor *cursor, unsigned int tag, struct event *event)
{
	unsigned int type = SKETCH_TAG_TYPE(tag), count = SKETCH_TAG_ARGS(tag), i = 0;

	advance(cursor, take_16(cursor));
	*event = (struct event){
		.time_ns = cursor->time_ns, .tid = cursor->tid, .cpu = cursor->cpu, .type = type,
	};
	if (tag == SKETCH_TAG_RETURN) {
		event->args[i++] = cursor->call;
		count = 2;
	} else if (ske_is_syscall(type)) {
		event->args[i++] = take_16(cursor);
	}
	if (type == SKETCH_EV_ENTER)
		cursor->call = event->args[0];
	for (; i < SKETCH_TRACE_ARGS; i++)
		event->args[i] = i < count ? take_arg(cursor) : ske_absent_arg(type, i);
	if (count == SKETCH_WITH_DATA)
		event->size = take_number(cursor, SKETCH_TRACE_MAX_DATA);
	else if (count > SKETCH_TRACE_ARGS)
		cursor->bad = true;
	event->data = cursor->at;
	if (has(cursor, event->size))
		cursor->at += event->size;
	if (type == SKETCH_EV_SWITCH)
		cursor->tid = event->args[0];
}

bool event_is_sound(const struct event *event)
{
	const __u64 *args = (const __u64 *)event->args;

	if (event->cpu >= TRACE_MAX_CPUS || event->size > SKETCH_TRACE_MAX_DATA)
		return false;
	switch (event->type) {
	case SKETCH_EV_LOST:
		return event->args[0] >= 0;
	case SKETCH_EV_THREAD:
		return args[2] < CAPTURE_TIERS;
	case SKETCH_EV_ENTER:
	case SKETCH_EV_EXIT:
		return args[0] < CAPTURE_EVENTS;
	case SKETCH_EV_SOFTIRQ_ENTRY:
	case SKETCH_EV_SOFTIRQ_EXIT:
		return args[0] < TRACE_SOFTIRQS;
	case SKETCH_EV_SWITCH:
		return args[1] <= SKETCH_STATE_OTHER;
	case SKETCH_EV_MIGRATE:
		return args[1] < TRACE_MAX_CPUS && args[2] < TRACE_MAX_CPUS;
	default:
		return event->type < SKETCH_EV_TYPES;
	}
}

bool next_event(struct cursor *cursor, struct event *event)
{
	while (cursor->at < cursor->end && !cursor->bad) {
		unsigned int tag = *cursor->at++;

		if (tag == SKETCH_TAG_CONTEXT) {
			take_context(cursor);
			continue;
		}
		take_event(cursor, tag, event);
		/* A later release may add types. */
		if (event->type < SKETCH_EV_TYPES) {
			cursor->bad |= !event_is_sound(event);
			return !cursor->bad;
		}
	}
	return false;
}

bool next_packet(struct cursor *cursor, struct sketch_packet *packet, struct cursor *body)
{
	if (cursor->at == cursor->end || !has(cursor, sizeof(*packet)))
		return false;
	memcpy(packet, cursor->at, sizeof(*packet));
	cursor->bad = packet->size < sizeof(*packet) || packet->size > SKETCH_PACKET_MAX ||
		      packet->lane >= TRACE_MAX_CPUS;
	if (!has(cursor, packet->size))
		return false;
	*body = (struct cursor){ .at = cursor->at + sizeof(*packet) };
	cursor->at += packet->size;
	body->end = cursor->at;
	return true;
}

/* All CPUs share one lane, which keeps the order of events that have the same time. */
struct trace_writer {
	struct sink sink;
	__u32 classes;
	struct sketch_packet packet;
	struct event last;	/* what a reader of the packet knows: its time, tid and CPU */
	unsigned char body[SKETCH_PACKET_MAX - sizeof(struct sketch_packet)];
	size_t size;
	struct chunk chunk;
};

struct trace_writer *trace_writer_new(struct sink sink)
{
	struct trace_writer *writer = must_zalloc(1, sizeof(*writer));

	writer->sink = sink;
	writer->chunk.type = CHUNK_TRACE;
	return writer;
}

void trace_writer_free(struct trace_writer *writer)
{
	free(writer);
}

static void add_packet(struct trace_writer *writer, struct sketch_packet packet, size_t size)
{
	struct chunk *chunk = &writer->chunk;

	packet.size = sizeof(packet) + size;
	memcpy(chunk->data + chunk->size, &packet, sizeof(packet));
	memcpy(chunk->data + chunk->size + sizeof(packet), writer->body, size);
	chunk->size += packet.size;
}

static void close_packet(struct trace_writer *writer)
{
	writer->packet.kind = SKETCH_PACKET_EVENTS;
	if (writer->size)
		add_packet(writer, writer->packet, writer->size);
	writer->packet = (struct sketch_packet){};
	writer->last = (struct event){};
	writer->size = 0;
}

int trace_writer_finish(struct trace_writer *writer, struct error *error)
{
	struct sketch_packet hello = { .kind = SKETCH_PACKET_HELLO, .classes = writer->classes };
	struct sketch_packet round = { .kind = SKETCH_PACKET_ROUND };
	int result;

	close_packet(writer);
	if (!writer->chunk.size)
		return 0;
	round.until_ns = writer->chunk.now_ns;
	add_packet(writer, hello, 0);
	add_packet(writer, round, 0);
	result = writer->sink.put(writer->sink.target, &writer->chunk, error);
	writer->chunk.size = 0;
	writer->classes = 0;
	return result;
}

static void encode(struct trace_writer *writer, const struct event *event, __u64 time_ns)
{
	unsigned char *at = writer->body + writer->size;
	struct event *last = &writer->last;
	__u64 delta_ns = time_ns - last->time_ns;

	if (delta_ns > SKE_MAX_DELTA || event->tid != last->tid || event->cpu != last->cpu) {
		at = ske_put_context(at, delta_ns, event->tid, event->cpu);
		delta_ns = 0;
	}
	at = ske_put_event(at, event->type, delta_ns, event->args, event->data, event->size);
	writer->size = at - writer->body;
	last->time_ns = time_ns;
	last->tid = event->type == SKETCH_EV_SWITCH ? event->args[0] : event->tid;
	last->cpu = event->cpu;
}

int trace_writer_put(struct trace_writer *writer, const struct event *event, struct error *error)
{
	struct chunk *chunk = &writer->chunk;

	if (!event_is_sound(event))
		return fail(error, STATUS_INPUT, "an event of type %u on CPU %u is out of bounds",
			    event->type, event->cpu);
	if (writer->size + SKE_EVENT_ROOM + event->size > sizeof(writer->body)) {
		close_packet(writer);
		if (chunk->size > CHUNK_MAX_DATA - 2 * SKETCH_PACKET_MAX &&
		    trace_writer_finish(writer, error))
			return -1;
	}
	chunk->now_ns = max(chunk->now_ns, event->time_ns);
	encode(writer, event, chunk->now_ns);
	writer->classes |= CLASS_BIT(event_types[event->type].class) & ALL_CLASSES;
	writer->packet.events += ske_is_counted(event->type);
	if (event->type == SKETCH_EV_LOST)
		writer->packet.lost += event->args[0];
	return 0;
}
