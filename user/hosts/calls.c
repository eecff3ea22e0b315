// SPDX-License-Identifier: GPL-2.0
/*
 * Matches each call to an untraced server with the request that another host read. The two ends
 * must have the same initial sequence numbers, or in captures that lack those, addresses and ports
 * that mirror each other. The request and its reply must each begin at the same sequence number at
 * both ends, and nothing else may fit. No clock is compared.
 */
#include <stdlib.h>
#include <string.h>

#include "hosts/join.h"
#include "lib/hashmap.h"
#include "lib/util.h"

/* How many events are searched for the last send that had arrived at the time of a read. */
#define MAX_LOOKAHEAD	1024

struct matcher {
	struct join *join;
	struct socket_event **by_sequence;
	DECLARE_HASHMAP(struct known_sketch) sketches;
};

struct known_sketch {
	struct sketch_key {
		__u64 id;
		__u32 host;
	} __packed key;
	const struct sketch *sketch;
};

static bool is_sent(const struct sketch_message *message)
{
	return message->header.flags & SKETCH_MESSAGE_SENT;
}

static bool is_server_side(const struct sketch_message *message)
{
	return message->header.flags & SKETCH_MESSAGE_SERVER;
}

/* Only the initial sequence numbers survive NAT. If any capture lacks them, all are 0. */
static int end_order(const struct sketch_message *a, const struct sketch_message *b)
{
	if (a->client_isn || a->server_isn || b->client_isn || b->server_isn)
		return compare(a->client_isn, b->client_isn)	     ?:
			       compare(a->server_isn, b->server_isn) ?:
			       compare(is_server_side(a), is_server_side(b));
	return compare(a->own_port, b->own_port) ?: compare(a->peer_port, b->peer_port) ?:
	       memcmp(a->own_address, b->own_address, sizeof(a->own_address)) ?:
	       memcmp(a->peer_address, b->peer_address, sizeof(a->peer_address));
}

static int by_time(const void *left, const void *right)
{
	const struct socket_event *a = left, *b = right;

	return end_order(a->message, b->message) ?: compare(a->host, b->host) ?:
	       compare(a->message->ns, b->message->ns) ?:
	       compare((size_t)a->message, (size_t)b->message);
}

static int by_sequence(const void *left, const void *right)
{
	const struct sketch_message *a = (*(struct socket_event *const *)left)->message;
	const struct sketch_message *b = (*(struct socket_event *const *)right)->message;

	return end_order(a, b) ?: compare(is_sent(a), is_sent(b)) ?:
	       compare(a->sequence, b->sequence);
}

static void link_directions(struct socket_event *events, size_t count)
{
	for (size_t i = count; i--;) {
		struct socket_event *this = &events[i], *next = this + 1;

		this->run = 1;
		this->left = 1;
		if (i + 1 == count || next->host != this->host ||
		    end_order(next->message, this->message))
			continue;
		this->left += next->left;
		this->reverse = next;
		if (is_sent(next->message) == is_sent(this->message)) {
			this->run += next->run;
			this->reverse = next->reverse;
		}
	}
}

/* A capture of an earlier release can be matched by addresses alone. */
static void choose_connection_ids(const struct hosts *hosts)
{
	bool by_address = false;

	for (unsigned int host = 0; host < hosts->count; host++) {
		const struct capture *capture = hosts->hosts[host].capture;

		by_address |= capture->nr_messages &&
			      capture->messages->header.size < sizeof(*capture->messages);
	}
	for (unsigned int host = 0; by_address && host < hosts->count; host++) {
		const struct capture *capture = hosts->hosts[host].capture;

		for (size_t i = 0; i < capture->nr_messages; i++)
			capture->messages[i].client_isn = capture->messages[i].server_isn = 0;
	}
}

static void index_messages(struct matcher *matcher)
{
	struct join *join = matcher->join;

	choose_connection_ids(join->hosts);
	for (unsigned int host = 0; host < join->hosts->count; host++) {
		const struct capture *capture = join->hosts->hosts[host].capture;

		for (size_t i = 0; i < capture->nr_messages; i++)
			*array_add(join->events, join->nr_events) =
				(struct socket_event){ .message = &capture->messages[i],
						       .host = host };
	}
	array_sort(join->events, join->nr_events, sizeof(*join->events), by_time);
	link_directions(join->events, join->nr_events);
	matcher->by_sequence = must_zalloc(join->nr_events, sizeof(struct socket_event *));
	for (size_t i = 0; i < join->nr_events; i++)
		matcher->by_sequence[i] = &join->events[i];
	array_sort(matcher->by_sequence, join->nr_events, sizeof(struct socket_event *),
		   by_sequence);
}

/* Until one is found to be a call, each stand-in counts as unrecorded. */
static void index_sketches(struct matcher *matcher, unsigned int host)
{
	struct hosts *hosts = matcher->join->hosts;
	const struct capture *capture = hosts->hosts[host].capture;

	for (size_t i = 0; i < capture->nr_sketches; i++) {
		const struct sketch *sketch = &capture->sketches[i];
		struct sketch_key key = { sketch->head.id, host };

		if (!is_streamed(sketch))
			continue;
		hashmap_get(&matcher->sketches, key)->sketch = sketch;
		for (unsigned int j = 0; j < sketch->nr_slices; j++)
			hosts->calls[CALL_UNRECORDED] +=
				is_stand_in(&capture->slices[sketch->first_slice + j]);
	}
}

static const struct capture *capture_of(const struct matcher *matcher,
					const struct socket_event *event)
{
	return matcher->join->hosts->hosts[event->host].capture;
}

static const struct sketch *sketch_of(const struct matcher *matcher,
				      const struct socket_event *event)
{
	struct sketch_key key = { event->message->sketch, event->host };
	const struct known_sketch *known = hashmap_find(&matcher->sketches, key);

	return known ? known->sketch : NULL;
}

static const struct sketch_slice *find_stand_in(const struct matcher *matcher,
						const struct socket_event *send)
{
	const struct sketch *sketch = sketch_of(matcher, send);

	for (unsigned int i = 0; sketch && i < sketch->nr_slices; i++) {
		const struct sketch_slice *slice =
			&capture_of(matcher, send)->slices[sketch->first_slice + i];

		if (is_stand_in(slice) && slice->sent_ns == send->message->ns)
			return slice;
	}
	return NULL;
}

/* The sketch that this read of a request began, or NULL. */
static const struct sketch *sketch_begun_by(const struct matcher *matcher,
					    const struct socket_event *read)
{
	const __u16 wanted = SKETCH_SLICE_ROOT | SKETCH_SLICE_REQUEST;
	const struct sketch *sketch = is_sent(read->message) ? NULL : sketch_of(matcher, read);

	for (unsigned int i = 0; sketch && i < sketch->nr_slices; i++) {
		const struct sketch_slice *slice =
			&capture_of(matcher, read)->slices[sketch->first_slice + i];

		if (slice->id == read->message->slice && (slice->header.flags & wanted) == wanted)
			return sketch;
	}
	return NULL;
}

static bool has_duplicate(const struct matcher *matcher, struct socket_event **at)
{
	size_t index = at - matcher->by_sequence;

	return (index && !by_sequence(at - 1, at)) ||
	       (index + 1 < matcher->join->nr_events && !by_sequence(at + 1, at));
}

static struct socket_event **find_read(const struct matcher *matcher,
				       const struct sketch_message *send)
{
	struct sketch_message mirror = {
		.header.flags = is_server_side(send) ? 0 : SKETCH_MESSAGE_SERVER,
		.own_port = send->peer_port,
		.peer_port = send->own_port,
		.sequence = send->sequence,
		.client_isn = send->client_isn,
		.server_isn = send->server_isn,
	};
	struct socket_event *wanted = &(struct socket_event){ .message = &mirror };

	memcpy(mirror.own_address, send->peer_address, sizeof(mirror.own_address));
	memcpy(mirror.peer_address, send->own_address, sizeof(mirror.peer_address));
	return bsearch(&wanted, matcher->by_sequence, matcher->join->nr_events,
		       sizeof(struct socket_event *), by_sequence);
}

const struct sketch_message *timed_send(const struct socket_event **send,
					const struct sketch_message *read)
{
	size_t steps = min((*send)->left, MAX_LOOKAHEAD);
	__u32 byte = read->sequence + read->arrived - 1;
	const struct socket_event *found = NULL;

	for (const struct socket_event *at = *send; at < *send + steps; at++) {
		__u32 place = byte - at->message->sequence;

		/* The byte after a send may belong to no send: a FIN takes a sequence number. */
		if (is_sent(at->message) && place <= at->message->length)
			found = at;
		if (found && (found != at ? is_sent(at->message) : place < at->message->length))
			break;
	}
	*send = found ?: *send;
	return found ? found->message : NULL;
}

static bool can_time(struct transfer *transfer)
{
	const struct socket_event *send = transfer->send;

	transfer->timed = timed_send(&send, transfer->read->message);
	return transfer->timed;
}

static bool is_whole(const struct sketch *sketch)
{
	return sketch && !(sketch->head.header.flags & SKETCH_NO_SAMPLE);
}

static enum call_outcome match(const struct matcher *matcher, struct socket_event **send,
			       struct call *call)
{
	struct socket_event **read = find_read(matcher, (*send)->message);
	const struct sketch *callee;

	if (!read || (*read)->host == (*send)->host)
		return CALL_UNMATCHED;
	if (has_duplicate(matcher, send) || has_duplicate(matcher, read))
		return CALL_AMBIGUOUS;
	call->request = (struct transfer){ .send = *send, .read = *read };
	call->reply = (struct transfer){ .send = (*read)->reverse, .read = (*send)->reverse };
	callee = sketch_begun_by(matcher, *read);
	if (!is_whole(callee) || !is_whole(sketch_of(matcher, *send)) || !call->reply.send ||
	    !call->reply.read)
		return CALL_INCOMPLETE;
	call->callee = callee - capture_of(matcher, *read)->sketches;
	if (call->reply.send->message->sequence != call->reply.read->message->sequence ||
	    call->reply.send->message->sketch != callee->head.id || call->reply.read->claimed ||
	    matcher->join->states[(*read)->host].is_callee[call->callee])
		return CALL_AMBIGUOUS;
	return can_time(&call->request) && can_time(&call->reply) ? CALL_JOINED : CALL_INCOMPLETE;
}

static void try_call(struct matcher *matcher, struct socket_event **send)
{
	const struct sketch_slice *stand_in = find_stand_in(matcher, *send);
	struct join *join = matcher->join;
	struct call found = {}, *call;
	enum call_outcome outcome;
	struct call **slot;

	if (!stand_in || !join->hosts->calls[CALL_UNRECORDED])
		return;
	slot = &join->states[(*send)->host].call_of_slice[stand_in -
							  capture_of(matcher, *send)->slices];
	if (*slot)
		return;
	outcome = match(matcher, send, &found);
	join->hosts->calls[CALL_UNRECORDED]--;
	join->hosts->calls[outcome]++;
	if (outcome != CALL_JOINED)
		return;
	call = must_alloc(sizeof(*call));
	*call = found;
	*slot = call;
	*array_add(join->calls, join->nr_calls) = call;
	call->reply.read->claimed = true;
	join->states[call->request.read->host].is_callee[call->callee] = true;
}

void find_calls(struct join *join)
{
	struct matcher matcher = { .join = join };
	__u64 requests = 0;

	index_messages(&matcher);
	for (unsigned int host = 0; host < join->hosts->count; host++)
		index_sketches(&matcher, host);
	for (size_t i = 0; i < join->nr_events; i++) {
		struct socket_event *event = matcher.by_sequence[i];

		if (is_sent(event->message))
			try_call(&matcher, &matcher.by_sequence[i]);
		/* Further reads of a request may be made in the same slice. */
		else if (event == join->events || event[-1].left == 1 ||
			 event[-1].message->sketch != event->message->sketch)
			requests += sketch_begun_by(&matcher, event) != NULL;
	}
	join->hosts->unjoined_requests = span(join->nr_calls, requests);
	hashmap_free(&matcher.sketches);
	free(matcher.by_sequence);
}
