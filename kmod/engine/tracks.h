/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the linker keeps of a service: its inputs and outputs in order of time, and for each request
 * a track, the outputs that are taken to be its. An answer's track is known, and a call's is
 * sought.
 */
#ifndef SK_ENGINE_TRACKS_H
#define SK_ENGINE_TRACKS_H

#include "linker.h"
#include "list.h"

#define SK_TRACK_OUTPUTS	16
#define SK_ALIGNED_OUTPUTS	48
#define SK_ALIGNED_INPUTS	128
#define SK_MODEL_BITS		14
#define SK_TIMELINES		256
#define SK_STAGED_REPORTS	4096

/* A cost is minus the logarithm of a probability, in these units. */
#define SK_BIT			16
/* A track's margin says, in bits, how much less likely all other ways to link it are. */
#define SK_MAX_MARGIN		24
/* Shares of a service's recent tracks are kept in these units. */
#define SK_ALL_TRACKS		4096

struct sk_timeline;
struct sk_track;

struct sk_node {
	struct sk_list list;		/* of its timeline, or of the free */
	struct sk_node *next;		/* of a request or a call, in its hash chain */
	struct sk_timeline *line;
	struct sk_track *track;
	union {
		struct sk_node *result;	/* of a call, once it has one */
		struct sk_node *call;	/* of a result; NULL once that is decided */
	};
	const struct sk_node *cause;	/* of an output: the input of its track that fits it best, if any */
	u64 ns, sketch;
	u32 number;			/* how many inputs the service had read, with this one */
	u32 place;			/* grows along the timeline, and wraps */
	u32 path;			/* of an aligned call: a hash of the runs that led to it */
	u32 run;			/* and the place of the first call of its own run */
	u32 slice, read, input, tid, goroutine;	/* as in struct sk_io */
	u16 polls, tier, port;
	u16 cost;			/* of the link from @cause */
	u8 turns;			/* how long an input has been left, or an output's was; see align.c */
	u8 type;			/* enum sk_io_type */
	bool is_shared;			/* a call that may be several requests' */
	bool is_seen;			/* a call by the goroutine that read its track's request */
	bool is_of_loop;		/* as in struct sk_io */
	bool is_aligned;		/* an output that align.c has seen, or an input that is acted on */
	bool is_in_order;		/* an output that it gave to its track */
	bool ends_batch;		/* an input that its thread read straight after another */
};

/* With no @request, it holds calls that are taken to be no request's. */
struct sk_track {
	struct sk_list list;		/* of its timeline's open, answered or unowned ones, or of the free */
	struct sk_node *request;
	struct sk_node *origin;		/* @request, or the last result of the calls that are decided */
	struct sk_node *outputs[SK_TRACK_OUTPUTS];
	u64 answered_ns;		/* of the last piece so far, or 0 */
	u64 tried_ns;			/* when it last fell short of being sure */
	u32 answered_place;
	u32 balance;			/* of the calls that were grafted ahead of its answer's verdict */
	u32 visit;
	u8 count;
	bool is_doubtful;
	bool calls_itself;		/* its thread has made calls that were not deferred */
	bool has_shared_reader;		/* its goroutine had another request in hand */
	bool is_exchanged;		/* it is no longer as the alignments left it */
	bool is_late;			/* its request was not reported, so that has only a time */
};

/* One service. */
struct sk_timeline {
	struct sk_linker *linker;
	struct sk_list nodes;
	struct sk_list open, answered, unowned;	/* its tracks */
	struct sk_node *cursor;		/* the calls from here on have no track yet; NULL at the end */
	u64 began_ns, reported_ns;	/* of its first report, and of its last */
	u64 unseen_ns;			/* when the last call that was not seen to be a request's was sent */
	u64 lapse_ns;			/* when the last call that went to no request was sent */
	u32 tgid;			/* 0: free */
	u32 inputs, places, visits;
	u32 lessons, lessons_memoized, generation;	/* see model.c */
	u32 decided;
	u16 reach;			/* how many inputs back a cause is sought */
	u16 unsure;			/* the share of its searched tracks that had a small margin */
	u16 untraced;			/* and of those with a link that left no trace */
};

/* The working memory of align.c. */
struct sk_alignment {
	struct sk_node *outputs[SK_ALIGNED_OUTPUTS], *inputs[SK_ALIGNED_INPUTS];
	u32 costs[SK_ALIGNED_INPUTS + 1][SK_ALIGNED_OUTPUTS + 1];
	u8 runs[SK_ALIGNED_INPUTS + 1][SK_ALIGNED_OUTPUTS + 1];
	u32 nr_outputs, nr_inputs;
};

struct sk_linker {
	struct sk_stitcher *stitcher;
	struct sk_timeline lines[SK_TIMELINES];
	struct sk_list free_nodes, free_tracks;
	struct sk_node *nodes, **buckets;
	struct sk_track *tracks, **by_goroutine;
	u32 nr_tracks, nr_nodes, nr_free_tracks, nr_free_nodes;
	u64 lost_ns;			/* when it last dropped a report */
	u64 work, allowance, allowed_ns;	/* outputs weighed, and how many may be by that time */

	/* What services have done, counted by a hash; and costs that were worked out from that. */
	struct sk_cell {
		u16 tag, value;
	} counts[1 << SK_MODEL_BITS], memos[1 << SK_MODEL_BITS];
	u32 lessons, generations;

	struct sk_alignment alignment;
	u32 nr_staged;
	struct sk_io staged[SK_STAGED_REPORTS];
};

static inline struct sk_track *sk_track_of(struct sk_list *node)
{
	return container_of(node, struct sk_track, list);
}

static inline bool sk_node_is_input(const struct sk_node *node)
{
	return node->type <= SK_IO_RESULT;
}

static inline bool sk_node_is_call(const struct sk_node *node)
{
	return node->type >= SK_IO_CONNECT && node->type <= SK_IO_OVERLAP;
}

static inline bool sk_node_precedes(const struct sk_node *a, const struct sk_node *b)
{
	return (s32)(a->place - b->place) < 0;
}

/* Are they in the same turn of one thread's loop? */
static inline bool sk_nodes_share_turn(const struct sk_node *a, const struct sk_node *b)
{
	return a->tid == b->tid && a->polls == b->polls;
}

static inline bool sk_node_is_ahead(const struct sk_node *node)
{
	return node->line->cursor && !sk_node_precedes(node, node->line->cursor);
}

/* The next node that way, or NULL. */
static inline struct sk_node *sk_node_step(const struct sk_node *node, bool forward)
{
	struct sk_list *next = forward ? node->list.next : node->list.prev;

	return next == &node->line->nodes ? NULL : container_of(next, struct sk_node, list);
}

static inline bool sk_track_is_of_loop(const struct sk_track *track)
{
	return track->count && track->outputs[0]->is_of_loop;
}

/* The track that it is part of, or NULL. */
static inline struct sk_track *sk_node_track(const struct sk_node *node)
{
	return node->type == SK_IO_RESULT && node->call ? node->call->track : node->track;
}

/* Does the request wait for its answer, or for more of it, at @node? */
static inline bool sk_track_spans(const struct sk_track *track, const struct sk_node *node)
{
	return !track->answered_ns || (s32)(node->place - track->answered_place) < 0;
}

/* Every call since its request was read is seen to be some request's. */
static inline bool sk_track_is_unrivalled(const struct sk_track *track)
{
	return track->request && !track->is_late &&
	       track->request->ns > track->request->line->unseen_ns;
}

/* Nearly all its links have left a trace, which is then believed without a search. */
static inline bool sk_timeline_is_orderly(const struct sk_timeline *line)
{
	return line->untraced < SK_ALL_TRACKS / 32;
}

static inline bool sk_linker_may_search(const struct sk_linker *linker)
{
	return linker->work < linker->allowance;
}

/* tracks.c */
struct sk_timeline *sk_timeline_get(struct sk_linker *linker, const struct sk_io *io);
struct sk_node *sk_node_find(const struct sk_timeline *line, u64 sketch, bool is_call);
struct sk_node *sk_node_add(struct sk_timeline *line, const struct sk_io *io);
void sk_node_free(struct sk_node *node);
struct sk_track *sk_track_of_goroutine(const struct sk_node *node);
struct sk_track *sk_track_add(struct sk_timeline *line, struct sk_node *request);
struct sk_track *sk_track_add_late(struct sk_timeline *line, const struct sk_io *answer);
void sk_track_insert(struct sk_track *track, struct sk_node *output);
void sk_track_free(struct sk_timeline *line, struct sk_track *track);

/* model.c */
bool sk_link_is_traced(const struct sk_node *input, const struct sk_node *output);
u32 sk_link_weigh(const struct sk_track *track, const struct sk_node *output);
u32 sk_track_weigh(struct sk_timeline *line, struct sk_track *track);
u32 sk_track_weigh_order(struct sk_timeline *line, const struct sk_track *track,
			 const struct sk_track *rival);
void sk_track_learn(struct sk_timeline *line, struct sk_track *track, u32 outputs);
void sk_timeline_note_lesson(struct sk_timeline *line, u32 outputs);
void sk_timeline_refresh(struct sk_timeline *line);
bool sk_timeline_keeps_order(struct sk_timeline *line);
void sk_port_count_call(const struct sk_node *call);
bool sk_port_is_called_unasked(struct sk_timeline *line, u16 port);
bool sk_port_may_batch(struct sk_timeline *line, u16 port);
void sk_port_cannot_batch(struct sk_timeline *line, u16 port);

/* align.c */
void sk_align_turn(struct sk_node *output);

/* search.c */
bool sk_track_may_own(const struct sk_track *track, const struct sk_node *call);
struct sk_track *sk_search_traced_owner(const struct sk_node *call);
struct sk_track *sk_search_owner(struct sk_node *call);
void sk_search_swap(struct sk_timeline *line, struct sk_track *a, struct sk_track *b);
u32 sk_search_improve(struct sk_timeline *line, struct sk_track *track);
u32 sk_search_margin(struct sk_timeline *line, struct sk_track *track, u32 outputs);

/* verdicts.c */
bool sk_track_is_traced(const struct sk_track *track, u32 outputs);
bool sk_track_try_deciding(struct sk_timeline *line, struct sk_track *track);
void sk_track_decide(struct sk_timeline *line, struct sk_track *track, u32 outputs);
void sk_call_release(struct sk_node *call);

#endif
