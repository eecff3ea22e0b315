// SPDX-License-Identifier: GPL-2.0
#include "lib/util.h"
#include "capture/capture.h"
#include "capture/merge.h"
#include "capture/event_types.h"

static struct cursor packets_of(const struct chunk *chunk)
{
	return (struct cursor){ .at = chunk->data, .end = chunk->data + chunk->size };
}

/* Only the characters of a tracepoint's name are kept, so the text needs no escaping. */
static void note_absent(struct trace *trace, struct cursor text)
{
	size_t size = 0;

	for (; text.at < text.end && size < sizeof(trace->absent) - 1; text.at++)
		if ((*text.at >= 'a' && *text.at <= 'z') || *text.at == '_' || *text.at == ' ')
			trace->absent[size++] = *text.at;
	if (size)
		trace->absent[size] = '\0';
}

static void count_packet(struct trace *trace, const struct sketch_packet *packet,
			 const struct cursor *body)
{
	if (packet->kind == SKETCH_PACKET_HELLO) {
		trace->classes |= packet->classes & ALL_CLASSES;
		note_absent(trace, *body);
	} else if (packet->kind == SKETCH_PACKET_EVENTS) {
		trace->kept += packet->events;
		trace->lost += packet->lost;
	}
}

bool trace_count(struct trace *trace, const struct chunk *chunk)
{
	struct cursor packets = packets_of(chunk), body;
	struct sketch_packet packet;

	while (next_packet(&packets, &packet, &body))
		count_packet(trace, &packet, &body);
	return !packets.bad;
}

static void deliver(void *data, struct event *event)
{
	const struct capture *capture = data;

	if (event->type == SKETCH_EV_THREAD)
		event->args[2] = capture_tier(capture, event->args[2]);
	capture->visitor->event(capture->visitor->data, event);
}

static bool merge_packet(struct merge *merge, const struct sketch_packet *packet,
			 const struct cursor *body)
{
	if (packet->kind == SKETCH_PACKET_EVENTS)
		return merge_add(merge, packet->lane, body);
	return packet->kind != SKETCH_PACKET_ROUND || merge_release(merge, packet->until_ns);
}

void trace_add(struct capture *capture, const struct chunk *chunk)
{
	struct cursor packets = packets_of(chunk), body;
	struct trace *trace = &capture->trace;
	struct sketch_packet packet;

	if (!trace->merge && capture->visitor && capture->visitor->event)
		trace->merge = merge_new(deliver, capture);
	while (next_packet(&packets, &packet, &body)) {
		count_packet(trace, &packet, &body);
		packets.bad = trace->merge && !merge_packet(trace->merge, &packet, &body);
	}
	if (packets.bad)
		capture->state = CAPTURE_DAMAGED;
}

void trace_end(struct capture *capture)
{
	struct merge *merge = capture->trace.merge;

	if (!merge)
		return;
	if (capture->state != CAPTURE_WHOLE)
		merge_note_cut(merge);
	if (!merge_release(merge, ~0ULL))
		capture->state = CAPTURE_DAMAGED;
	trace_free(&capture->trace);
}

void trace_free(struct trace *trace)
{
	if (trace->merge)
		merge_free(trace->merge);
	trace->merge = NULL;
}
