// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "capture/capture.h"
#include "capture/event.h"
#include "capture/trace.h"
#include "lib/util.h"

#define MAX_HELD	(4 * SKETCH_TRACE_MAX_RINGS)

/* Each CPU's events come in packets of their own, and are merged here into one order of time. */
struct held {
	struct held *next;
	struct cursor cursor;
	unsigned char data[];
};

struct lane {
	struct held *first, *last;	/* while there is any, the lane is in the heap */
	struct event event;		/* its next */
	bool seen;
};

struct merge {
	void (*deliver)(void *data, struct event *event);
	void *data;
	__u64 now_ns, held_bytes;
	unsigned int count;
	struct lane *heap[TRACE_MAX_CPUS];
	struct lane lanes[TRACE_MAX_CPUS];
};

static bool before(const struct lane *a, const struct lane *b)
{
	return a->event.time_ns == b->event.time_ns ? a < b : a->event.time_ns < b->event.time_ns;
}

static void push(struct merge *merge, struct lane *lane)
{
	unsigned int at = merge->count++;

	for (; at && before(lane, merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap[at] = merge->heap[(at - 1) / 2];
	merge->heap[at] = lane;
}

static void replace_top(struct merge *merge, struct lane *lane)
{
	unsigned int at = 0, child;

	for (; (child = 2 * at + 1) < merge->count; at = child) {
		if (child + 1 < merge->count && before(merge->heap[child + 1], merge->heap[child]))
			child++;
		if (before(lane, merge->heap[child]))
			break;
		merge->heap[at] = merge->heap[child];
	}
	merge->heap[at] = lane;
}

static void drop_packet(struct merge *merge, struct lane *lane)
{
	struct held *held = lane->first;

	merge->held_bytes -= sizeof(*held) + (held->cursor.end - held->data);
	lane->first = held->next;
	free(held);
}

/* Find the lane's next event, if it has any. Nothing of a lane counts after a malformed one. */
static bool step(struct merge *merge, struct lane *lane)
{
	bool bad = false;

	while (lane->first && (bad || !next_event(&lane->first->cursor, &lane->event))) {
		bad |= lane->first->cursor.bad;
		drop_packet(merge, lane);
	}
	return !bad;
}

static bool merge_add(struct merge *merge, unsigned int number, const struct cursor *events)
{
	struct lane *lane = &merge->lanes[number];
	size_t size = events->end - events->at;
	struct held *held = must_alloc(sizeof(*held) + size);

	memcpy(held->data, events->at, size);
	held->cursor = (struct cursor){ .at = held->data, .end = held->data + size };
	held->next = NULL;
	merge->held_bytes += sizeof(*held) + size;
	lane->seen = true;
	if (lane->first) {
		lane->last->next = held;
		lane->last = held;
		return merge->held_bytes <= MAX_HELD;
	}
	lane->first = held;
	lane->last = held;
	if (!step(merge, lane))
		return false;
	if (lane->first)
		push(merge, lane);
	return true;
}

static bool merge_release(struct merge *merge, __u64 until_ns)
{
	bool good = true;

	while (good && merge->count && merge->heap[0]->event.time_ns <= until_ns) {
		struct lane *lane = merge->heap[0];

		/* Whatever a file says, visitors never see time run backwards. */
		merge->now_ns = max(merge->now_ns, lane->event.time_ns);
		lane->event.time_ns = merge->now_ns;
		merge->deliver(merge->data, &lane->event);
		good = step(merge, lane);
		replace_top(merge, lane->first ? lane : merge->heap[--merge->count]);
	}
	return good;
}

static void merge_note_cut(struct merge *merge)
{
	for (unsigned int i = 0; merge->count && i < TRACE_MAX_CPUS; i++) {
		struct event lost = {
			.time_ns = max(merge->now_ns, merge->heap[0]->event.time_ns),
			.tid = EVENT_NO_TID, .cpu = i, .type = SKETCH_EV_LOST, .data = "",
		};

		if (merge->lanes[i].seen)
			merge->deliver(merge->data, &lost);
	}
}

static struct merge *merge_new(void (*deliver)(void *data, struct event *event), void *data)
{
	struct merge *merge = must_zalloc(1, sizeof(*merge));

	merge->deliver = deliver;
	merge->data = data;
	return merge;
}

static void merge_free(struct merge *merge)
{
	for (unsigned int i = 0; i < merge->count; i++)
		while (merge->heap[i]->first)
			drop_packet(merge, merge->heap[i]);
	free(merge);
}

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
