// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/util.h"
#include "capture/decode.h"
#include "capture/event_types.h"
#include "capture/trace_writer.h"
#include "trace/encode.h"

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
	chunk->now_ns = later(chunk->now_ns, event->time_ns);
	encode(writer, event, chunk->now_ns);
	writer->classes |= CLASS_BIT(event_types[event->type].class) & ALL_CLASSES;
	writer->packet.events += ske_is_counted(event->type);
	if (event->type == SKETCH_EV_LOST)
		writer->packet.lost += event->args[0];
	return 0;
}
