// SPDX-License-Identifier: GPL-2.0
/*
 * Allocation and lookup of the linker's timelines, nodes and tracks. All come from
 * fixed pools, and linker.c decides old tracks early when a pool runs low. Requests and
 * calls are hashed by sketch id, and open requests also by goroutine.
 */
#include "stitcher.h"
#include "tracks.h"

#define NODES_PER_TRACK		4
#define LEAST_TRACKS		64U
#define TIMELINE_CHOICES	16

struct ske_linker *ske_linker_create(struct ske_stitcher *s)
{
	struct ske_linker *linker = ske_zalloc(1, sizeof(*linker));

	if (!linker)
		return NULL;
	linker->stitcher = s;
	linker->nr_tracks = max(s->config.pending / 2, LEAST_TRACKS);
	linker->nr_nodes = linker->nr_tracks * NODES_PER_TRACK;
	linker->tracks = ske_zalloc(linker->nr_tracks, sizeof(*linker->tracks));
	linker->nodes = ske_zalloc(linker->nr_nodes, sizeof(*linker->nodes));
	linker->buckets = ske_zalloc(linker->nr_nodes, sizeof(struct ske_node *));
	linker->by_goroutine = ske_zalloc(linker->nr_nodes, sizeof(struct ske_track *));
	if (linker->tracks && linker->nodes && linker->buckets && linker->by_goroutine)
		return linker;
	ske_linker_destroy(linker);
	return NULL;
}

void ske_linker_destroy(struct ske_linker *linker)
{
	if (!linker)
		return;
	ske_zfree(linker->tracks);
	ske_zfree(linker->nodes);
	ske_zfree(linker->buckets);
	ske_zfree(linker->by_goroutine);
	ske_zfree(linker);
}

/* The model's counts survive a reset, since they describe programs that keep running. */
void ske_linker_reset(struct ske_linker *linker)
{
	u32 i;

	memset(linker->lines, 0, sizeof(linker->lines));
	ske_list_init(&linker->free_nodes);
	ske_list_init(&linker->free_tracks);
	for (i = 0; i < linker->nr_nodes; i++) {
		linker->buckets[i] = NULL;
		linker->by_goroutine[i] = NULL;
		ske_list_append(&linker->free_nodes, &linker->nodes[i].list);
		if (i < linker->nr_tracks)
			ske_list_append(&linker->free_tracks, &linker->tracks[i].list);
		ske_cond_resched(i);
	}
	linker->nr_free_nodes = linker->nr_nodes;
	linker->nr_free_tracks = linker->nr_tracks;
	linker->nr_staged = 0;
}

/* Find or create the timeline of the service that sent @io. Returns NULL if none is free. */
struct ske_timeline *ske_timeline_get(struct ske_linker *linker, const struct ske_io *io)
{
	struct ske_timeline *line, *vacant = NULL;
	u32 i;

	for (i = 0; i < TIMELINE_CHOICES; i++) {
		line = &linker->lines[((u32)(ske_hash64(io->tgid) >> 40) + i) % SKE_TIMELINES];
		if (line->tgid == io->tgid)
			return line;
		if (!line->tgid ? !vacant || vacant->tgid :
		    !vacant && ske_list_empty(&line->nodes) && ske_list_empty(&line->unowned))
			vacant = line;
	}
	if (!vacant)
		return NULL;
	*vacant = (struct ske_timeline){
		.linker = linker,
		.tgid = io->tgid,
		.began_ns = io->ns,
		.indirect = SKE_ALL_TRACKS / 8,
	};
	ske_list_init(&vacant->nodes);
	ske_list_init(&vacant->open);
	ske_list_init(&vacant->answered);
	ske_list_init(&vacant->unowned);
	ske_timeline_refresh(vacant);
	return vacant;
}

/* One sketch can be a call of one service and a request of several, so a chain can repeat an id. */
static struct ske_node **chain_of(const struct ske_timeline *line, u64 sketch)
{
	return &line->linker
			->buckets[(u32)(ske_hash64(sketch) >> 40) & (line->linker->nr_nodes - 1)];
}

static bool is_chained(const struct ske_node *node)
{
	return node->type == SKE_IO_REQUEST || node->type == SKE_IO_CONNECT ||
	       node->type == SKE_IO_CALL;
}

/* The latest call or request of @sketch, or NULL. */
struct ske_node *ske_node_find(const struct ske_timeline *line, u64 sketch, bool is_call)
{
	struct ske_node *node = *chain_of(line, sketch);

	while (node &&
	       (node->sketch != sketch || node->line != line || ske_node_is_call(node) != is_call))
		node = node->next;
	return node;
}

/* The caller makes sure that a node is free. */
struct ske_node *ske_node_add(struct ske_timeline *line, const struct ske_io *io)
{
	struct ske_node *node = container_of(line->linker->free_nodes.next, struct ske_node, list);
	const struct ske_node *last;

	ske_list_remove(&node->list);
	line->linker->nr_free_nodes--;
	line->inputs += io->header.flags <= SKE_IO_RESULT;
	/* Odd numbers are left for requests that are inserted late. */
	line->last_seq += 2;
	*node = (struct ske_node) {
		.line = line, .ns = io->ns, .sketch = io->sketch, .number = line->inputs,
		.seq = line->last_seq, .slice = io->slice, .read = io->read, .input = io->input,
		.tid = io->tid, .goroutine = io->goroutine, .polls = io->polls, .tier = io->tier,
		.port = io->port, .type = io->header.flags, .is_shared = io->is_shared,
		.is_of_loop = io->is_of_loop,
	};
	ske_list_append(&line->nodes, &node->list);
	line->cursor = line->cursor ?: node;
	last = ske_node_step(node, false);
	node->ends_batch = last && ske_node_is_input(last) && !last->is_aligned &&
			   ske_nodes_share_iteration(last, node);
	if (is_chained(node)) {
		node->next = *chain_of(line, node->sketch);
		*chain_of(line, node->sketch) = node;
	}
	return node;
}

void ske_node_free(struct ske_node *node)
{
	struct ske_timeline *line = node->line;
	struct ske_node **link = chain_of(line, node->sketch);

	if (is_chained(node)) {
		while (*link != node)
			link = &(*link)->next;
		*link = node->next;
	}
	if (line->cursor == node)
		line->cursor = ske_node_step(node, true);
	ske_list_remove(&node->list);
	/* Put the node at the front, to be reused while it is still cached. */
	ske_list_append(line->linker->free_nodes.next, &node->list);
	line->linker->nr_free_nodes++;
}

static struct ske_track **slot_of_goroutine(const struct ske_node *node)
{
	const struct ske_linker *linker = node->line->linker;

	return &linker->by_goroutine[(u32)(ske_hash64(node->goroutine) >> 40) &
				     (linker->nr_nodes - 1)];
}

/* The unanswered request that the goroutine of @node has read, or NULL. */
struct ske_track *ske_track_of_goroutine(const struct ske_node *node)
{
	struct ske_track *track = node->goroutine ? *slot_of_goroutine(node) : NULL;

	return track && !track->answered_ns && track->request->line == node->line &&
	       track->request->goroutine == node->goroutine ? track : NULL;
}

/* A NULL @request makes a track for unowned calls. Returns NULL if no track is free. */
struct ske_track *ske_track_add(struct ske_timeline *line, struct ske_node *request)
{
	struct ske_track *track = ske_track_of(line->linker->free_tracks.next);

	if (!line->linker->nr_free_tracks)
		return NULL;
	ske_list_remove(&track->list);
	line->linker->nr_free_tracks--;
	*track = (struct ske_track){ .request = request, .origin = request };
	ske_list_append(request ? &line->open : &line->unowned, &track->list);
	if (!request)
		return track;
	request->track = track;
	/* A goroutine with several unanswered requests does not identify any of them. */
	if (ske_track_of_goroutine(request))
		track->has_shared_reader = true;
	if (request->goroutine)
		*slot_of_goroutine(request) = track;
	return track;
}

/* Add a track for an @answer whose request was never reported, or has been evicted. */
struct ske_track *ske_track_add_late(struct ske_timeline *line, const struct ske_io *answer)
{
	struct ske_node *cursor = line->cursor, *request, *next, *before;
	struct ske_io report = *answer;
	struct ske_track *track;

	report.header.flags = SKE_IO_REQUEST;
	report.ns = answer->asked_ns;
	report.slice = answer->request;
	report.goroutine = 0;
	request = ske_node_add(line, &report);
	line->inputs--;
	line->cursor = cursor;
	track = ske_track_add(line, request);
	track->is_late = true;
	for (next = request; (before = ske_node_step(next, false)) && before->ns > request->ns;)
		next = before;
	request->number = next->number - ske_node_is_input(next);
	if (next != request) {
		request->seq = (next->seq - 1) | 1;
		request->polls = next->polls;
		ske_list_remove(&request->list);
		ske_list_append(&next->list, &request->list);
	}
	return track;
}

/* The track must have room. */
void ske_track_insert(struct ske_track *track, struct ske_node *output)
{
	u32 i;

	for (i = track->count++; i && ske_node_precedes(output, track->outputs[i - 1]); i--)
		track->outputs[i] = track->outputs[i - 1];
	track->outputs[i] = output;
	output->track = track;
}

/* The track must have no outputs left. */
void ske_track_free(struct ske_timeline *line, struct ske_track *track)
{
	if (track->origin != track->request)
		ske_node_free(track->origin);
	if (track->request && *slot_of_goroutine(track->request) == track)
		*slot_of_goroutine(track->request) = NULL;
	if (track->request)
		ske_node_free(track->request);
	ske_list_remove(&track->list);
	ske_list_append(line->linker->free_tracks.next, &track->list);
	line->linker->nr_free_tracks++;
}
