// SPDX-License-Identifier: GPL-2.0
/* The linker's memory: timelines, nodes and tracks. */
#include "stitcher.h"
#include "tracks.h"

#define NODES_PER_TRACK		4
#define LEAST_TRACKS		64U
#define TIMELINE_CHOICES	16

struct sk_linker *sk_linker_create(struct sk_stitcher *s)
{
	struct sk_linker *linker = sk_zalloc(1, sizeof(*linker));

	if (!linker)
		return NULL;
	linker->stitcher = s;
	linker->nr_tracks = max(s->config.pending / 2, LEAST_TRACKS);
	linker->nr_nodes = linker->nr_tracks * NODES_PER_TRACK;
	linker->tracks = sk_zalloc(linker->nr_tracks, sizeof(*linker->tracks));
	linker->nodes = sk_zalloc(linker->nr_nodes, sizeof(*linker->nodes));
	linker->buckets = sk_zalloc(linker->nr_nodes, sizeof(struct sk_node *));
	linker->by_goroutine = sk_zalloc(linker->nr_nodes, sizeof(struct sk_track *));
	if (linker->tracks && linker->nodes && linker->buckets && linker->by_goroutine)
		return linker;
	sk_linker_destroy(linker);
	return NULL;
}

void sk_linker_destroy(struct sk_linker *linker)
{
	if (!linker)
		return;
	sk_zfree(linker->tracks);
	sk_zfree(linker->nodes);
	sk_zfree(linker->buckets);
	sk_zfree(linker->by_goroutine);
	sk_zfree(linker);
}

/* What has been counted outlasts a reset, as the programs do. */
void sk_linker_reset(struct sk_linker *linker)
{
	u32 i;

	memset(linker->lines, 0, sizeof(linker->lines));
	sk_list_init(&linker->free_nodes);
	sk_list_init(&linker->free_tracks);
	for (i = 0; i < linker->nr_nodes; i++) {
		linker->buckets[i] = NULL;
		linker->by_goroutine[i] = NULL;
		sk_list_append(&linker->free_nodes, &linker->nodes[i].list);
		if (i < linker->nr_tracks)
			sk_list_append(&linker->free_tracks, &linker->tracks[i].list);
		sk_give_way(i);
	}
	linker->nr_free_nodes = linker->nr_nodes;
	linker->nr_free_tracks = linker->nr_tracks;
	linker->nr_staged = 0;
}

/* That of the service that sent @io. NULL if too many are busy. */
struct sk_timeline *sk_timeline_get(struct sk_linker *linker, const struct sk_io *io)
{
	struct sk_timeline *line, *vacant = NULL;
	u32 i;

	for (i = 0; i < TIMELINE_CHOICES; i++) {
		line = &linker->lines[((u32)(sk_stir(io->tgid) >> 40) + i) % SK_TIMELINES];
		if (line->tgid == io->tgid)
			return line;
		if (!line->tgid ? !vacant || vacant->tgid :
		    !vacant && sk_list_empty(&line->nodes) && sk_list_empty(&line->unowned))
			vacant = line;
	}
	if (!vacant)
		return NULL;
	*vacant = (struct sk_timeline){
		.linker = linker,
		.tgid = io->tgid,
		.began_ns = io->ns,
		.untraced = SK_ALL_TRACKS / 8,
	};
	sk_list_init(&vacant->nodes);
	sk_list_init(&vacant->open);
	sk_list_init(&vacant->answered);
	sk_list_init(&vacant->unowned);
	sk_timeline_refresh(vacant);
	return vacant;
}

/* One sketch can be a call of one service, and a request of that or of several others. */
static struct sk_node **chain_of(const struct sk_timeline *line, u64 sketch)
{
	return &line->linker->buckets[(u32)(sk_stir(sketch) >> 40) & (line->linker->nr_nodes - 1)];
}

static bool is_chained(const struct sk_node *node)
{
	return node->type == SK_IO_REQUEST || node->type == SK_IO_CONNECT ||
	       node->type == SK_IO_CALL;
}

/* The latest such call or request, or NULL. */
struct sk_node *sk_node_find(const struct sk_timeline *line, u64 sketch, bool is_call)
{
	struct sk_node *node = *chain_of(line, sketch);

	while (node &&
	       (node->sketch != sketch || node->line != line || sk_node_is_call(node) != is_call))
		node = node->next;
	return node;
}

/* A node is free. */
struct sk_node *sk_node_add(struct sk_timeline *line, const struct sk_io *io)
{
	struct sk_node *node = container_of(line->linker->free_nodes.next, struct sk_node, list);
	const struct sk_node *last;

	sk_list_remove(&node->list);
	line->linker->nr_free_nodes--;
	line->inputs += io->header.flags <= SK_IO_RESULT;
	/* The places in between are for late requests. */
	line->places += 2;
	*node = (struct sk_node) {
		.line = line, .ns = io->ns, .sketch = io->sketch, .number = line->inputs,
		.place = line->places, .slice = io->slice, .read = io->read, .input = io->input,
		.tid = io->tid, .goroutine = io->goroutine, .polls = io->polls, .tier = io->tier,
		.port = io->port, .type = io->header.flags, .is_shared = io->is_shared,
		.is_of_loop = io->is_of_loop,
	};
	sk_list_append(&line->nodes, &node->list);
	line->cursor = line->cursor ?: node;
	last = sk_node_step(node, false);
	node->ends_batch = last && sk_node_is_input(last) && !last->is_aligned &&
			   sk_nodes_share_turn(last, node);
	if (is_chained(node)) {
		node->next = *chain_of(line, node->sketch);
		*chain_of(line, node->sketch) = node;
	}
	return node;
}

void sk_node_free(struct sk_node *node)
{
	struct sk_timeline *line = node->line;
	struct sk_node **link = chain_of(line, node->sketch);

	if (is_chained(node)) {
		while (*link != node)
			link = &(*link)->next;
		*link = node->next;
	}
	if (line->cursor == node)
		line->cursor = sk_node_step(node, true);
	sk_list_remove(&node->list);
	/* To the front, where it is used again while it is still cached. */
	sk_list_append(line->linker->free_nodes.next, &node->list);
	line->linker->nr_free_nodes++;
}

static struct sk_track **slot_of_goroutine(const struct sk_node *node)
{
	const struct sk_linker *linker = node->line->linker;

	return &linker->by_goroutine[(u32)(sk_stir(node->goroutine) >> 40) &
				     (linker->nr_nodes - 1)];
}

/* The unanswered request that the goroutine of @node has read, or NULL. */
struct sk_track *sk_track_of_goroutine(const struct sk_node *node)
{
	struct sk_track *track = node->goroutine ? *slot_of_goroutine(node) : NULL;

	return track && !track->answered_ns && track->request->line == node->line &&
	       track->request->goroutine == node->goroutine ? track : NULL;
}

/* With no @request, for calls of nobody's. NULL if none is free. */
struct sk_track *sk_track_add(struct sk_timeline *line, struct sk_node *request)
{
	struct sk_track *track = sk_track_of(line->linker->free_tracks.next);

	if (!line->linker->nr_free_tracks)
		return NULL;
	sk_list_remove(&track->list);
	line->linker->nr_free_tracks--;
	*track = (struct sk_track){ .request = request, .origin = request };
	sk_list_append(request ? &line->open : &line->unowned, &track->list);
	if (!request)
		return track;
	request->track = track;
	/* A goroutine that reads several requests before one is answered is a loop of its own. */
	if (sk_track_of_goroutine(request))
		track->has_shared_reader = true;
	if (request->goroutine)
		*slot_of_goroutine(request) = track;
	return track;
}

/* The request of @answer came before the service began to report, or has been let go since. */
struct sk_track *sk_track_add_late(struct sk_timeline *line, const struct sk_io *answer)
{
	struct sk_node *cursor = line->cursor, *request, *next, *before;
	struct sk_io report = *answer;
	struct sk_track *track;

	report.header.flags = SK_IO_REQUEST;
	report.ns = answer->asked_ns;
	report.slice = answer->request;
	report.goroutine = 0;
	request = sk_node_add(line, &report);
	line->inputs--;
	line->cursor = cursor;
	track = sk_track_add(line, request);
	track->is_late = true;
	for (next = request; (before = sk_node_step(next, false)) && before->ns > request->ns;)
		next = before;
	request->number = next->number - sk_node_is_input(next);
	if (next != request) {
		request->place = (next->place - 1) | 1;
		request->polls = next->polls;
		sk_list_remove(&request->list);
		sk_list_append(&next->list, &request->list);
	}
	return track;
}

/* There is room. */
void sk_track_insert(struct sk_track *track, struct sk_node *output)
{
	u32 i;

	for (i = track->count++; i && sk_node_precedes(output, track->outputs[i - 1]); i--)
		track->outputs[i] = track->outputs[i - 1];
	track->outputs[i] = output;
	output->track = track;
}

/* It has no outputs left. */
void sk_track_free(struct sk_timeline *line, struct sk_track *track)
{
	if (track->origin != track->request)
		sk_node_free(track->origin);
	if (track->request && *slot_of_goroutine(track->request) == track)
		*slot_of_goroutine(track->request) = NULL;
	if (track->request)
		sk_node_free(track->request);
	sk_list_remove(&track->list);
	sk_list_append(line->linker->free_tracks.next, &track->list);
	line->linker->nr_free_tracks++;
}
