/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The linker's data structures; see linker.c. Each service has a timeline of nodes,
 * which are its inputs and outputs in time order. Each request has a track: the outputs
 * that are currently assigned to it. An answer's track is known, while a call's track
 * has to be inferred.
 */
#ifndef SKE_ENGINE_TRACKS_H
#define SKE_ENGINE_TRACKS_H

#include "linker.h"
#include "list.h"

#define SKE_TRACK_OUTPUTS	16
#define SKE_ALIGNED_OUTPUTS	48
#define SKE_ALIGNED_INPUTS	128
#define SKE_MODEL_BITS		14
#define SKE_TIMELINES		256
#define SKE_STAGED_REPORTS	4096

/* A cost is minus the logarithm of a probability, in these units. */
#define SKE_BIT			16
/* A track's margin is how much less likely, in bits, all other ways to link it are. */
#define SKE_MAX_MARGIN		24
/* The fixed-point 1 for shares of a service's recent tracks. */
#define SKE_ALL_TRACKS		4096

struct ske_timeline;
struct ske_track;

struct ske_node {
	struct ske_list list;		/* in its timeline, or in the free list */
	struct ske_node *next;		/* of a request or a call, in its hash chain */
	struct ske_timeline *line;
	struct ske_track *track;
	union {
		struct ske_node *result;	/* of a call, once it has one */
		struct ske_node *call;	/* of a result; NULL once the call is decided */
	};
	const struct ske_node *cause;	/* of an output: its likeliest input, or NULL */
	u64 ns, sketch;
	u32 number;			/* inputs on the timeline up to and including this node */
	u32 seq;			/* position on the timeline; wraps */
	u32 path;			/* of an aligned call: a hash of the runs that led to it */
	u32 run;			/* of an aligned call: @seq of the first call in its run */
	u32 slice, read, input, tid, goroutine;	/* as in struct ske_io */
	u16 polls, tier, port;
	u16 cost;			/* of the link from @cause */
	u8 iterations;			/* for which the input, or the output's cause, has waited */
	u8 type;			/* enum ske_io_type */
	bool is_shared;			/* a call that may serve several requests */
	bool is_seen;			/* a call by the goroutine that read its track's request */
	bool is_of_loop;		/* as in struct ske_io */
	bool is_aligned;		/* an output that align.c has seen, or an input acted on */
	bool is_in_order;		/* an output whose track agrees with the alignment */
	bool ends_batch;		/* an input that its thread read straight after another */
};

/* A track with no @request has calls that seem to belong to no request. */
struct ske_track {
	struct ske_list list;		/* in a list of its timeline, or in the free list */
	struct ske_node *request;
	struct ske_node *origin;	/* @request, or the result of the last decided call */
	struct ske_node *outputs[SKE_TRACK_OUTPUTS];
	u64 answered_ns;		/* of the last piece so far, or 0 */
	u64 tried_ns;			/* when its margin last fell short */
	u32 answered_seq;
	u32 balance;			/* tokens of calls reparented before the answer's verdict */
	u32 visit;
	u8 count;
	bool is_uncertain;
	bool calls_itself;		/* its thread has made calls that were not deferred */
	bool has_shared_reader;		/* its goroutine had another unanswered request */
	bool is_exchanged;		/* the search has changed it since the alignment */
	bool is_late;			/* its request was not reported; only the time is known */
};

/* One service. */
struct ske_timeline {
	struct ske_linker *linker;
	struct ske_list nodes;
	struct ske_list open, answered, unowned;	/* its tracks */
	struct ske_node *cursor;	/* first node not yet processed, or NULL */
	u64 began_ns, reported_ns;	/* of its first report, and of its last */
	u64 unseen_ns;			/* time of the last call not linked by its goroutine */
	u64 unowned_ns;			/* time of the last call that went to no request */
	u64 unsearched_ns;	/* the last call that got no owner for want of a search */
	u32 tgid;			/* 0: free */
	u32 inputs, last_seq, visits;
	u32 updates, updates_memoized, generation;	/* see model.c */
	u32 decided;
	u16 reach;			/* how many inputs back a cause is sought */
	u16 unsure;			/* share of searched tracks with a small margin */
	u16 indirect;			/* share of tracks with an indirect link */
};

/* The working memory of align.c. */
struct ske_alignment {
	struct ske_node *outputs[SKE_ALIGNED_OUTPUTS], *inputs[SKE_ALIGNED_INPUTS];
	u32 costs[SKE_ALIGNED_INPUTS + 1][SKE_ALIGNED_OUTPUTS + 1];
	u8 runs[SKE_ALIGNED_INPUTS + 1][SKE_ALIGNED_OUTPUTS + 1];
	u32 nr_outputs, nr_inputs;
};

struct ske_linker {
	struct ske_stitcher *stitcher;
	struct ske_timeline lines[SKE_TIMELINES];
	struct ske_list free_nodes, free_tracks;
	struct ske_node *nodes, **buckets;
	struct ske_track *tracks, **by_goroutine;
	u32 nr_tracks, nr_nodes, nr_free_tracks, nr_free_nodes;
	u64 lost_ns;			/* when it last dropped a report */
	/* outputs scored; their limit; when that was raised */
	u64 work, allowance, allowed_ns;

	/* Hashed observation counts, and the costs memoized from them. */
	struct ske_cell {
		u16 tag, value;
	} counts[1 << SKE_MODEL_BITS], memos[1 << SKE_MODEL_BITS];
	u32 updates, generations;

	struct ske_alignment alignment;
	u32 nr_staged;
	struct ske_io staged[SKE_STAGED_REPORTS];
};

static inline struct ske_track *ske_track_of(struct ske_list *node)
{
	return container_of(node, struct ske_track, list);
}

static inline bool ske_node_is_input(const struct ske_node *node)
{
	return node->type <= SKE_IO_RESULT;
}

static inline bool ske_node_is_call(const struct ske_node *node)
{
	return node->type >= SKE_IO_CONNECT && node->type <= SKE_IO_OVERLAP;
}

static inline bool ske_node_precedes(const struct ske_node *a, const struct ske_node *b)
{
	return (s32)(a->seq - b->seq) < 0;
}

/* Are both nodes in the same iteration of one thread's loop? */
static inline bool ske_nodes_share_iteration(const struct ske_node *a, const struct ske_node *b)
{
	return a->tid == b->tid && a->polls == b->polls;
}

static inline bool ske_node_is_ahead(const struct ske_node *node)
{
	return node->line->cursor && !ske_node_precedes(node, node->line->cursor);
}

/* The adjacent node in that direction, or NULL. */
static inline struct ske_node *ske_node_step(const struct ske_node *node, bool forward)
{
	struct ske_list *next = forward ? node->list.next : node->list.prev;

	return next == &node->line->nodes ? NULL : container_of(next, struct ske_node, list);
}

static inline bool ske_track_is_of_loop(const struct ske_track *track)
{
	return track->count && track->outputs[0]->is_of_loop;
}

/* The track that @node is part of, or NULL. A result is part of its call's track. */
static inline struct ske_track *ske_node_track(const struct ske_node *node)
{
	return node->type == SKE_IO_RESULT && node->call ? node->call->track : node->track;
}

/* Does @node come before the last piece of the track's answer so far? */
static inline bool ske_track_spans(const struct ske_track *track, const struct ske_node *node)
{
	return !track->answered_ns || (s32)(node->seq - track->answered_seq) < 0;
}

/* True if every call since the track's request was linked by its goroutine. */
static inline bool ske_track_is_unrivalled(const struct ske_track *track)
{
	return track->request && !track->is_late &&
	       track->request->ns > track->request->line->unseen_ns;
}

/* Nearly all of the service's links are direct, so a direct link is trusted without a search. */
static inline bool ske_timeline_is_direct(const struct ske_timeline *line)
{
	return line->indirect < SKE_ALL_TRACKS / 32;
}

static inline bool ske_linker_may_search(const struct ske_linker *linker)
{
	return linker->work < linker->allowance;
}

/* tracks.c */
struct ske_timeline *ske_timeline_get(struct ske_linker *linker, const struct ske_io *io);
struct ske_node *ske_node_find(const struct ske_timeline *line, u64 sketch, bool is_call);
struct ske_node *ske_node_add(struct ske_timeline *line, const struct ske_io *io);
void ske_node_free(struct ske_node *node);
struct ske_track *ske_track_of_goroutine(const struct ske_node *node);
struct ske_track *ske_track_add(struct ske_timeline *line, struct ske_node *request);
struct ske_track *ske_track_add_late(struct ske_timeline *line, const struct ske_io *answer);
void ske_track_insert(struct ske_track *track, struct ske_node *output);
void ske_track_free(struct ske_timeline *line, struct ske_track *track);

/* model.c */
bool ske_link_is_direct(const struct ske_node *input, const struct ske_node *output);
u32 ske_link_score(const struct ske_track *track, const struct ske_node *output);
u32 ske_track_score(struct ske_timeline *line, struct ske_track *track);
u32 ske_track_score_order(struct ske_timeline *line, const struct ske_track *track,
			  const struct ske_track *rival);
void ske_track_learn(struct ske_timeline *line, struct ske_track *track, u32 outputs);
void ske_timeline_note_update(struct ske_timeline *line, u32 outputs);
void ske_timeline_refresh(struct ske_timeline *line);
bool ske_timeline_keeps_order(struct ske_timeline *line);
void ske_port_count_call(const struct ske_node *call);
bool ske_port_is_called_unasked(struct ske_timeline *line, u16 port);
bool ske_port_may_batch(struct ske_timeline *line, u16 port);
void ske_port_cannot_batch(struct ske_timeline *line, u16 port);

/* align.c */
void ske_iteration_align(struct ske_node *output);

/* search.c */
bool ske_track_may_own(const struct ske_track *track, const struct ske_node *call);
const struct ske_node *ske_search_direct_cause(const struct ske_node *call);
struct ske_track *ske_search_owner(struct ske_node *call);
void ske_search_swap(struct ske_timeline *line, struct ske_track *a, struct ske_track *b);
u32 ske_search_improve(struct ske_timeline *line, struct ske_track *track);
u32 ske_search_margin(struct ske_timeline *line, struct ske_track *track, u32 outputs);

/* verdicts.c */
bool ske_track_is_direct(const struct ske_track *track, u32 outputs);
bool ske_track_try_deciding(struct ske_timeline *line, struct ske_track *track);
void ske_track_decide(struct ske_timeline *line, struct ske_track *track, u32 outputs);
void ske_call_release(struct ske_node *call);

#endif
