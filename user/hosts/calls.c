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
#include "lib/map.h"
#include "lib/util.h"

/* Between a send and a later one that had arrived before the first was read. */
#define MAX_LOOKAHEAD	1024

struct matcher {
	struct join *join;
	struct sighting **by_sequence;
	struct map sketches;
};

struct known_sketch {
	struct key key;		/* the host, the id */
	size_t index;
};

static bool is_sent(const struct sketch_message *message)
{
	return message->header.flags & SKETCH_MESSAGE_SENT;
}

static bool is_servers(const struct sketch_message *message)
{
	return message->header.flags & SKETCH_MESSAGE_SERVER;
}

/* Address translation changes all else. If any capture lacks the numbers, all are 0. */
static int end_order(const struct sketch_message *a, const struct sketch_message *b)
{
	if (a->client_isn || a->server_isn || b->client_isn || b->server_isn)
		return compare(a->client_isn, b->client_isn)	     ?:
			       compare(a->server_isn, b->server_isn) ?:
			       compare(is_servers(a), is_servers(b));
	return compare(a->own_port, b->own_port) ?: compare(a->peer_port, b->peer_port) ?:
	       memcmp(a->own_address, b->own_address, sizeof(a->own_address)) ?:
	       memcmp(a->peer_address, b->peer_address, sizeof(a->peer_address));
}

static int by_time(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return end_order(a->message, b->message) ?: compare(a->host, b->host) ?:
	       compare(a->message->ns, b->message->ns) ?:
	       compare((size_t)a->message, (size_t)b->message);
}

static int by_sequence(const void *left, const void *right)
{
	const struct sketch_message *a = (*(struct sighting *const *)left)->message;
	const struct sketch_message *b = (*(struct sighting *const *)right)->message;

	return end_order(a, b) ?: compare(is_sent(a), is_sent(b)) ?:
	       compare(a->sequence, b->sequence);
}

static void find_turns(struct sighting *sightings, size_t count)
{
	for (size_t i = count; i--;) {
		struct sighting *this = &sightings[i], *next = this + 1;

		this->run = 1;
		this->left = 1;
		if (i + 1 == count || next->host != this->host ||
		    end_order(next->message, this->message))
			continue;
		this->left += next->left;
		this->turn = next;
		if (is_sent(next->message) == is_sent(this->message)) {
			this->run += next->run;
			this->turn = next->turn;
		}
	}
}

/* A capture of an earlier release can be matched by addresses alone. */
static void agree_on_names(const struct hosts *hosts)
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

	agree_on_names(join->hosts);
	for (unsigned int host = 0; host < join->hosts->count; host++) {
		const struct capture *capture = join->hosts->hosts[host].capture;

		for (size_t i = 0; i < capture->nr_messages; i++)
			*array_add(join->sightings, join->nr_sightings) =
				(struct sighting){ .message = &capture->messages[i], .host = host };
	}
	array_sort(join->sightings, join->nr_sightings, sizeof(*join->sightings), by_time);
	find_turns(join->sightings, join->nr_sightings);
	matcher->by_sequence = must_zalloc(join->nr_sightings, sizeof(struct sighting *));
	for (size_t i = 0; i < join->nr_sightings; i++)
		matcher->by_sequence[i] = &join->sightings[i];
	array_sort(matcher->by_sequence, join->nr_sightings, sizeof(struct sighting *),
		   by_sequence);
}

/* Until one is found to be a call, each stand-in counts as unrecorded. */
static void index_sketches(struct matcher *matcher, unsigned int host)
{
	struct hosts *hosts = matcher->join->hosts;
	const struct capture *capture = hosts->hosts[host].capture;

	for (size_t i = 0; i < capture->nr_sketches; i++) {
		const struct sketch *sketch = &capture->sketches[i];
		struct key key = { host, sketch->head.id, 0 };
		struct known_sketch *known;

		if (!is_streamed(sketch))
			continue;
		known = map_get(&matcher->sketches, key, sizeof(*known));
		known->index = i;
		for (unsigned int j = 0; j < sketch->nr_slices; j++)
			hosts->calls[CALL_UNRECORDED] +=
				is_stand_in(&capture->slices[sketch->first_slice + j]);
	}
}

static const struct capture *capture_of(const struct matcher *matcher, const struct sighting *seen)
{
	return matcher->join->hosts->hosts[seen->host].capture;
}

static const struct sketch *sketch_of(const struct matcher *matcher, const struct sighting *seen)
{
	const struct known_sketch *known =
		map_find(&matcher->sketches, (struct key){ seen->host, seen->message->sketch, 0 });

	return known ? &capture_of(matcher, seen)->sketches[known->index] : NULL;
}

static const struct sketch_slice *find_stand_in(const struct matcher *matcher,
						const struct sighting *send)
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
static const struct sketch *begun_by(const struct matcher *matcher, const struct sighting *read)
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

static bool has_twin(const struct matcher *matcher, struct sighting **at)
{
	size_t index = at - matcher->by_sequence;

	return (index && !by_sequence(at - 1, at)) ||
	       (index + 1 < matcher->join->nr_sightings && !by_sequence(at + 1, at));
}

static struct sighting **find_read(const struct matcher *matcher, const struct sketch_message *send)
{
	struct sketch_message mirror = {
		.header.flags = is_servers(send) ? 0 : SKETCH_MESSAGE_SERVER,
		.own_port = send->peer_port,
		.peer_port = send->own_port,
		.sequence = send->sequence,
		.client_isn = send->client_isn,
		.server_isn = send->server_isn,
	};
	struct sighting *wanted = &(struct sighting){ .message = &mirror };

	memcpy(mirror.own_address, send->peer_address, sizeof(mirror.own_address));
	memcpy(mirror.peer_address, send->own_address, sizeof(mirror.peer_address));
	return bsearch(&wanted, matcher->by_sequence, matcher->join->nr_sightings,
		       sizeof(struct sighting *), by_sequence);
}

const struct sketch_message *timed_send(const struct sighting **send,
					const struct sketch_message *read)
{
	size_t steps = min((*send)->left, MAX_LOOKAHEAD);
	__u32 byte = read->sequence + read->arrived - 1;
	const struct sighting *found = NULL;

	for (const struct sighting *at = *send; at < *send + steps; at++) {
		__u32 place = byte - at->message->sequence;

		/* The byte after a send may be no other's: closing takes a sequence number too. */
		if (is_sent(at->message) && place <= at->message->length)
			found = at;
		if (found && (found != at ? is_sent(at->message) : place < at->message->length))
			break;
	}
	*send = found ?: *send;
	return found ? found->message : NULL;
}

static bool can_time(struct leg *leg)
{
	const struct sighting *send = leg->send;

	leg->timed = timed_send(&send, leg->read->message);
	return leg->timed;
}

static bool is_whole(const struct sketch *sketch)
{
	return sketch && !(sketch->head.header.flags & SKETCH_NO_SAMPLE);
}

static enum call_fate match(const struct matcher *matcher, struct sighting **send,
			    struct call *call)
{
	struct sighting **read = find_read(matcher, (*send)->message);
	const struct sketch *callee;

	if (!read || (*read)->host == (*send)->host)
		return CALL_UNMATCHED;
	if (has_twin(matcher, send) || has_twin(matcher, read))
		return CALL_AMBIGUOUS;
	call->there = (struct leg){ .send = *send, .read = *read };
	call->back = (struct leg){ .send = (*read)->turn, .read = (*send)->turn };
	callee = begun_by(matcher, *read);
	if (!is_whole(callee) || !is_whole(sketch_of(matcher, *send)) || !call->back.send ||
	    !call->back.read)
		return CALL_INCOMPLETE;
	call->callee = callee - capture_of(matcher, *read)->sketches;
	if (call->back.send->message->sequence != call->back.read->message->sequence ||
	    call->back.send->message->sketch != callee->head.id || call->back.read->claimed ||
	    matcher->join->notes[(*read)->host].is_callee[call->callee])
		return CALL_AMBIGUOUS;
	return can_time(&call->there) && can_time(&call->back) ? CALL_JOINED : CALL_INCOMPLETE;
}

static void try_call(struct matcher *matcher, struct sighting **send)
{
	const struct sketch_slice *stand_in = find_stand_in(matcher, *send);
	struct join *join = matcher->join;
	struct call found = {}, *call;
	enum call_fate fate;
	struct call **slot;

	if (!stand_in || !join->hosts->calls[CALL_UNRECORDED])
		return;
	slot = &join->notes[(*send)->host].call_of_slice[stand_in -
							 capture_of(matcher, *send)->slices];
	if (*slot)
		return;
	fate = match(matcher, send, &found);
	join->hosts->calls[CALL_UNRECORDED]--;
	join->hosts->calls[fate]++;
	if (fate != CALL_JOINED)
		return;
	call = must_alloc(sizeof(*call));
	*call = found;
	*slot = call;
	*array_add(join->calls, join->nr_calls) = call;
	call->back.read->claimed = true;
	join->notes[call->there.read->host].is_callee[call->callee] = true;
}

void find_calls(struct join *join)
{
	struct matcher matcher = { .join = join };
	__u64 requests = 0;

	index_messages(&matcher);
	for (unsigned int host = 0; host < join->hosts->count; host++)
		index_sketches(&matcher, host);
	for (size_t i = 0; i < join->nr_sightings; i++) {
		struct sighting *seen = matcher.by_sequence[i];

		if (is_sent(seen->message))
			try_call(&matcher, &matcher.by_sequence[i]);
		/* Further reads of a request may be made in the same slice. */
		else if (seen == join->sightings || seen[-1].left == 1 ||
			 seen[-1].message->sketch != seen->message->sketch)
			requests += begun_by(&matcher, seen) != NULL;
	}
	join->hosts->strangers = span(join->nr_calls, requests);
	map_free(&matcher.sketches);
	free(matcher.by_sequence);
}
