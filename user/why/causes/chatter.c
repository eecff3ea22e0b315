// SPDX-License-Identifier: GPL-2.0
/*
 * One thread asks another program for thing after thing, one at a time, and carrying the messages
 * is all that either does. Sizes are not recorded and machines differ a hundredfold in speed, so
 * "tiny" is judged by comparing the parts of an exchange with each other.
 */
#include <string.h>

#include "why/detector.h"

#define TICK_NS		(50 * MSEC)
#define OPEN_TICKS	32	/* sketches are this late at most, or are not counted */
#define LEAST_IN_TICK	10
#define LEAST_EXCHANGES	200
#define LEAST_PART	50	/* of the capture */

#define MOST_CALLS	10	/* by the server, for one request */
#define MOST_LOPSIDED	2	/* its CPU time, over the client's */
#define MOST_WORK	6	/* the CPU time of both, over what waking them took */

enum { CLIENT, SERVER };
enum use { USE_UNKNOWN, USE_NO_CALL, USE_CALL, USE_FILE };

struct exchange {
	__u64 run_ns[2], queued_ns, held_up_ns;
	const struct sketch_slice *root, *answer;
	unsigned int calls;
	bool does_more;
};

/* The exchanges that began in one TICK_NS. */
struct tick {
	__u64 number, first_ns, last_ns, latency_ns, lost_ns;
	__u32 count, tiny, tid;
	bool shared;		/* by several threads of the client */
};

struct pair {
	struct pair_key {
		__u16 client, server;
	} __packed key;
	struct tick ticks[OPEN_TICKS];
	struct loss loss;	/* of the tiny exchanges in floods */
	__u64 flood_ns, object;
	__u8 kind;
};

struct chatter {
	DECLARE_HASHMAP(struct pair) pairs;
	__u8 uses[CAPTURE_EVENTS];
};

static enum use use_of_name(const char *name)
{
	static const char *const of_files[] = {
		"open", "stat", "sendfile", "pread", "pwrite", "sync"
	};

	if (is_scheduler_event(name))
		return USE_NO_CALL;
	for (size_t i = 0; i < ARRAY_SIZE(of_files); i++)
		if (strstr(name, of_files[i]))
			return USE_FILE;
	return USE_CALL;
}

static void count_calls(const struct capture *capture, __u8 *uses, struct exchange *exchange,
			const struct sketch_slice *slice)
{
	for (unsigned int i = 0; i < slice->nr_events; i++) {
		unsigned int event = SKETCH_EVENT_ID(slice->events[i]);

		uses[event] = uses[event] ?: use_of_name(capture->events[event].name);
		exchange->does_more |= uses[event] == USE_FILE;
		if (uses[event] == USE_CALL)
			exchange->calls += SKETCH_EVENT_COUNT(slice->events[i]);
	}
}

static void add_slice(struct exchange *exchange, const struct sketch_slice *slice, int side)
{
	const __u64 *time_ns = slice->time_ns;

	exchange->run_ns[side] += slice_cpu_ns(slice);
	exchange->queued_ns += time_ns[SKETCH_TIME_QUEUED];
	/* That long a time has a record of its own, and is another cause's to explain. */
	if (time_ns[SKETCH_TIME_QUEUED] >= SKETCH_QUEUE_MIN_NS)
		exchange->held_up_ns += time_ns[SKETCH_TIME_QUEUED];
	if (slice->header.flags & SKETCH_SLICE_ROOT)
		exchange->root = slice;
	if (slice->header.flags & SKETCH_SLICE_ANSWER)
		exchange->answer = slice;
	if (side == SERVER)
		exchange->does_more |= time_ns[SKETCH_TIME_LOCK] || time_ns[SKETCH_TIME_IO] ||
				       time_ns[SKETCH_TIME_SLEEP] || time_ns[SKETCH_TIME_FULL] ||
				       (slice->header.flags & SKETCH_SLICE_ACCEPT) ||
				       slice->kind == SKETCH_KIND_FORK;
}

static bool is_tiny(const struct exchange *exchange)
{
	const __u64 *run_ns = exchange->run_ns;

	return !exchange->does_more && exchange->calls <= MOST_CALLS &&
	       run_ns[SERVER] <= MOST_LOPSIDED * run_ns[CLIENT] &&
	       run_ns[SERVER] + run_ns[CLIENT] <= MOST_WORK * exchange->queued_ns;
}

/* Requests that overlap come from a client under load, and a server may well batch those. */
static void close_tick(struct pair *pair, struct tick *tick)
{
	__u64 length_ns = span(tick->first_ns, tick->last_ns);

	if (tick->tiny >= LEAST_IN_TICK && tick->tiny > tick->count / 2 && !tick->shared &&
	    tick->latency_ns <= length_ns && tick->latency_ns >= length_ns / 3) {
		loss_add(&pair->loss, tick->tiny, tick->lost_ns, tick->first_ns, tick->last_ns);
		pair->flood_ns += length_ns;
	}
	*tick = (struct tick){};
}

static void add_exchange(struct pair *pair, const struct sketch_sketch *head,
			 const struct exchange *exchange)
{
	__u64 number = head->start_ns / TICK_NS;
	struct tick *tick = &pair->ticks[number % OPEN_TICKS];

	if (number < tick->number)
		return;
	if (number > tick->number || !tick->count) {
		close_tick(pair, tick);
		*tick = (struct tick){ .number = number, .first_ns = head->start_ns,
				       .tid = exchange->root->tid };
	}
	tick->first_ns = min(tick->first_ns, head->start_ns);
	tick->last_ns = max(tick->last_ns, head->start_ns + head->latency_ns);
	tick->latency_ns += head->latency_ns;
	tick->shared |= tick->tid != exchange->root->tid;
	tick->count++;
	if (!is_tiny(exchange))
		return;
	tick->tiny++;
	tick->lost_ns += max(span(exchange->held_up_ns, head->latency_ns),
			     exchange->run_ns[CLIENT] + exchange->run_ns[SERVER]);
	pair->kind = exchange->root->kind;
	pair->object = exchange->root->object;
}

static void on_sketch(struct evidence *evidence, void *state, const struct sketch *sketch,
		      const struct sketch_slice *slices)
{
	const struct sketch_sketch *head = &sketch->head;
	struct pair_key key = { head->stages[CLIENT].tier, head->stages[SERVER].tier };
	struct exchange exchange = {};
	struct chatter *chatter = state;
	struct pair *pair;

	if (head->nr_stages != 2 || min(key.client, key.server) < SKETCH_FIXED_TIERS ||
	    is_remote_tier(evidence->capture, key.server))
		return;
	for (const struct sketch_slice *s = slices; s < slices + sketch->nr_slices; s++) {
		add_slice(&exchange, s, s->tier == key.client ? CLIENT : SERVER);
		if (s->tier != key.client)
			count_calls(evidence->capture, chatter->uses, &exchange, s);
	}
	/* A futex hands over a turn, not a message. */
	if (!exchange.root || !exchange.answer || exchange.root->kind == SKETCH_KIND_FUTEX)
		return;
	pair = evidence_entry(evidence, &chatter->pairs, key);
	if (pair)
		add_exchange(pair, head, &exchange);
}

static void report(const struct evidence *evidence, const struct pair *pair,
		   struct findings *findings)
{
	const struct loss *loss = &pair->loss;
	struct finding *finding = finding_add(findings, evidence, "chatter", pair->key.client,
					      pair->key.server, loss->ns);
	__u64 run_ns =
		evidence->tiers[pair->key.client].run_ns + evidence->tiers[pair->key.server].run_ns;

	replace(&finding->object, carrier_str(pair->kind, pair->object).text);
	append(&finding->evidence,
	       "%s sent %s %llu requests in %s, %.0f a second, and waited for each reply. Each "
	       "cost %s, and %s did little but read it and answer.", finding->culprit,
	       finding->victim, loss->count, time_str(pair->flood_ns).text,
	       (double)loss->count * SEC / max(pair->flood_ns, 1),
	       time_str(loss->ns / loss->count).text, finding->victim);
	append(&finding->next,
	       "Make %s batch its requests, send them without waiting, or keep the answers. "
	       "'sketch mine' shows the calls, and when they come.", finding->culprit);
	finding->speedup = 100 / (100 - 0.9 * share_of(loss->ns, run_ns));
	finding_figure(finding, "requests", loss->count);
	finding_time(finding, "each_ns", loss->ns / loss->count);
	finding->stands = true;
	finding->given = "if each message carried ten requests";
	finding->explains = " saturation idle-cpu ";
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	struct chatter *chatter = state;
	struct pair *pair;

	hashmap_for_each(pair, &chatter->pairs) {
		if (!evidence->tiers[pair->key.client].threads &&
		    !evidence->tiers[pair->key.server].threads)
			continue;
		for (unsigned int i = 0; i < OPEN_TICKS; i++)
			close_tick(pair, &pair->ticks[i]);
		if (pair->loss.count >= LEAST_EXCHANGES &&
		    pair->loss.ns >= min(evidence->window_ns / LEAST_PART, SEC))
			report(evidence, pair, findings);
	}
}

const struct detector chatter_detector = {
	.size = sizeof(struct chatter),
	.sketch = on_sketch,
	.conclude = conclude,
	.free = free_hashmap_state,
};
