// SPDX-License-Identifier: GPL-2.0
/*
 * The stitcher collects the slices of each sketch from the per-CPU rings, and decides
 * when the sketch is finished. It runs in process context, and is sharded by sketch id:
 * a shard reads one ring of every CPU.
 *
 * Records arrive in any order. A sketch is complete when it has a root, its balances
 * sum to zero (see slicer.c) and no reply is open. For one call over a connection,
 * between slices 7 and 9:
 *
 *   record read                balance   open replies   list
 *   server's slice             9 - 7          1         closing
 *   client's slice, the root     0            1         closing
 *   release, at next request     0            0         finished
 *
 * The rings are read in passes. Most sketches finish within one pass, and their records
 * are used in place. The rest are copied, and wait on one of the lists in struct
 * ske_stitcher until more records come or they time out.
 */
#include "stitcher.h"

/* A pass reads about this much, so that its sketches are still cached at its end. */
#define PASS_BYTES		(128 * 1024)
#define MEMBERS_PER_PENDING	2
#define INBOX_BYTES		(256 * 1024)
/* A verdict and a reparenting take a round each, for every tier that has deferred calls. */
#define MAX_ROUNDS		32

static u32 pool_size(const struct ske_stitcher_config *config)
{
	return config->pending * MEMBERS_PER_PENDING + SKE_EXEMPLAR_MEMBERS;
}

struct ske_stitcher *ske_stitcher_create(const struct ske_stitcher_config *config)
{
	struct ske_stitcher *s = ske_zalloc(1, sizeof(*s));

	if (!s)
		return NULL;
	s->config = *config;
	s->bucket_mask = 2 * config->pending - 1;
	s->buckets = ske_zalloc(s->bucket_mask + 1, sizeof(struct ske_pending *));
	s->rings = ske_zalloc(config->nr_rings, sizeof(struct ske_ring *));
	s->pending = ske_zalloc(config->pending, sizeof(*s->pending));
	s->members = ske_zalloc(pool_size(config), sizeof(*s->members));
	s->linker = ske_linker_create(s);
	ske_spin_init(&s->inbox_lock);
	ske_ring_set_memory(&s->inbox, ske_zalloc(1, INBOX_BYTES + SKE_RING_SPARE), INBOX_BYTES);
	if (!s->buckets || !s->rings || !s->pending || !s->members || !s->linker ||
	    !s->inbox.data ||
	    ske_edges_init(&s->edges, config->edges, config->tiers, s->counters) ||
	    ske_shapes_init(&s->shapes, config->shapes)) {
		ske_stitcher_destroy(s);
		return NULL;
	}
	ske_stitcher_reset(s);
	return s;
}

void ske_stitcher_destroy(struct ske_stitcher *s)
{
	if (!s)
		return;
	ske_shapes_destroy(&s->shapes);
	ske_edges_destroy(&s->edges);
	ske_zfree(s->inbox.data);
	ske_linker_destroy(s->linker);
	ske_zfree(s->members);
	ske_zfree(s->pending);
	ske_zfree(s->rings);
	ske_zfree(s->buckets);
	ske_zfree(s);
}

/* Forget all figures and unfinished sketches. Unread records stay in the rings. */
void ske_stitcher_reset(struct ske_stitcher *s)
{
	u32 i;

	memset(s->counters, 0, sizeof(s->counters));
	memset(s->buckets, 0, (s->bucket_mask + 1) * sizeof(struct ske_pending *));
	memset(s->stuck, 0, sizeof(s->stuck));
	ske_list_init(&s->touched);
	ske_list_init(&s->open);
	ske_list_init(&s->closing);
	ske_list_init(&s->quiet);
	ske_list_init(&s->blocked);
	ske_linker_reset(s->linker);
	s->shown_sketches = 0;
	ske_edges_reset(&s->edges);
	ske_shapes_reset(&s->shapes);
	s->exemplar_members = 0;
	s->free_pending = NULL;
	for (i = 0; i < s->config.pending; i++) {
		s->pending[i] = (struct ske_pending){ .next = s->free_pending };
		s->free_pending = &s->pending[i];
		ske_cond_resched(i);
	}
	s->free_members = NULL;
	for (i = 0; i < pool_size(&s->config); i++) {
		s->members[i].next = s->free_members;
		s->free_members = &s->members[i];
		ske_cond_resched(i);
	}
}

/* Move the totals of @from to @into. Exemplars stay where they are. */
void ske_stitcher_move(struct ske_stitcher *into, struct ske_stitcher *from)
{
	ske_shapes_move(into, from);
	ske_edges_move(&into->edges, &from->edges);
}

static void count_exemplar(void *s, const struct sketch_sketch *sketch,
			   const struct ske_member *members)
{
	((struct ske_stitcher *)s)->counters[SKE_FOLDED_EXEMPLARS]++;
}

/*
 * Take over the totals of @old, which has no pending sketch. Its exemplars are counted
 * as dropped.
 */
void ske_stitcher_inherit(struct ske_stitcher *s, struct ske_stitcher *old)
{
	memcpy(s->counters, old->counters, sizeof(s->counters));
	ske_exemplars_visit(old, old->now, count_exemplar, s);
	ske_stitcher_move(s, old);
}

/* Use the hash's top bits: only those depend on the CPU number in the id's high bits. */
static __always_inline struct ske_pending **bucket(struct ske_stitcher *s, u64 id)
{
	return &s->buckets[(u32)(ske_hash64(id) >> 43) & s->bucket_mask];
}

static __always_inline void dispose(struct ske_stitcher *s, struct ske_pending *p)
{
	struct ske_pending **link = bucket(s, p->id);

	while (*link != p)
		link = &(*link)->next;
	*link = p->next;
	ske_list_remove(&p->list);
	p->next = s->free_pending;
	s->free_pending = p;
}

static void finish(struct ske_stitcher *s, struct ske_pending *p, u16 flags)
{
	ske_sketch_finish(s, p, flags);
	ske_members_free(&s->free_members, p->verdicts);
	p->verdicts = NULL;
	p->into = 0;
	p->forwarded_balance = 0;
	p->forwarded_replies = 0;
	dispose(s, p);
}

static bool is_answered(const struct ske_pending *p)
{
	return p->flags & SKETCH_SLICE_ANSWER;
}

/*
 * The flags for finishing a sketch now. An answered sketch has a valid latency even if
 * a side message was never read, unless records were lost in its lifetime and a tier
 * may be missing.
 */
u16 ske_pending_flags(const struct ske_stitcher *s, const struct ske_pending *p)
{
	bool whole = !p->balance ||
		     (is_answered(p) && p->root &&
		      max(s->last_loss_ns, s->last_cut_ns) < p->root->slice->start_ns);

	return whole ? 0 : SKETCH_PARTIAL;
}

void ske_pending_finish_early(struct ske_stitcher *s, struct ske_pending *p)
{
	finish(s, p,
	       ske_pending_is_streaming(p, s->now) ? SKETCH_UNFINISHED : ske_pending_flags(s, p));
}

/* Make room by finishing the sketch that is least likely to grow, but not @spared. */
static void evict(struct ske_stitcher *s, const struct ske_pending *spared)
{
	struct ske_list *lists[] = { &s->quiet, &s->closing, &s->open, &s->blocked,
				     &s->touched };
	struct ske_pending *p;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(lists) - 1 && ske_list_empty(lists[i]); i++)
		;
	p = ske_pending_of(lists[i]->next);
	if (p == spared)
		p = ske_pending_of(p->list.next);
	if (p->balance && p->members)
		s->counters[SKE_FOLDED_PENDING]++;
	if ((!p->root && p->members) || p->into)
		s->last_cut_ns = s->now;
	ske_pending_finish_early(s, p);
}

static __always_inline struct ske_pending *touch(struct ske_stitcher *s, u64 id)
{
	struct ske_pending **head = bucket(s, id), *p;

	for (p = *head; p; p = p->next) {
		if (p->id != id)
			continue;
		if (unlikely(!p->in_pass)) {
			p->in_pass = true;
			ske_list_remove(&p->list);
			ske_list_append(&s->touched, &p->list);
		}
		return p;
	}
	if (unlikely(!s->free_pending))
		evict(s, NULL);
	p = s->free_pending;
	s->free_pending = p->next;
	p->next = *head;
	*head = p;
	p->id = id;
	p->members = NULL;
	p->root = NULL;
	p->balance = 0;
	p->open_replies = 0;
	p->nr_members = 0;
	p->flags = 0;
	p->marks = 0;
	p->in_pass = true;
	ske_list_append(&s->touched, &p->list);
	return p;
}

/*
 * Exemplars and one sketch cannot exhaust the pool, so eviction always frees a member
 * in the end.
 */
static __always_inline struct ske_member *take_member(struct ske_stitcher *s,
						      const struct ske_pending *p)
{
	struct ske_member *member;

	while (unlikely(!s->free_members))
		evict(s, p);
	member = s->free_members;
	s->free_members = member->next;
	return member;
}

static __always_inline struct ske_member *join(struct ske_stitcher *s, struct ske_pending *p,
					       const struct sketch_header *record)
{
	struct ske_member *member = take_member(s, p);

	member->header = record;
	member->next = p->members;
	p->members = member;
	p->nr_members++;
	return member;
}

/* Fold a full sketch. Only one with very many tiers stays too large, and is cut short. */
static noinline void make_room_in(struct ske_stitcher *s, struct ske_pending *p)
{
	ske_fold_middle(s, p);
	if (p->nr_members < SKETCH_MAX_MEMBERS / 8 * 7)
		return;
	s->counters[SKE_CAPPED_SIZE]++;
	if (!p->root)
		s->last_cut_ns = s->now;
	finish(s, p, SKETCH_PARTIAL);
}

static __always_inline void add_slice(struct ske_stitcher *s, const struct sketch_slice *slice)
{
	struct ske_member *member;
	struct ske_pending *p;

	if (unlikely(!slice->sketch)) {
		ske_background_add(s, slice);
		return;
	}
	p = touch(s, slice->sketch);
	member = join(s, p, &slice->header);
	p->balance += slice->balance;
	p->open_replies += slice->holds;
	p->flags |= slice->header.flags;
	if (slice->header.flags & SKETCH_SLICE_ROOT)
		p->root = member;
	if (unlikely(p->nr_members == SKETCH_MAX_MEMBERS))
		make_room_in(s, p);
}

/* Waits only add detail, so most of a sketch's room is reserved for slices. */
static __always_inline void join_wait(struct ske_stitcher *s, const struct sketch_wait *wait)
{
	struct ske_pending *p = touch(s, wait->sketch);

	if (p->nr_members < SKETCH_MAX_MEMBERS / 4)
		join(s, p, &wait->header);
	else
		s->counters[SKE_FOLDED_EXEMPLARS]++;
}

static __always_inline void add_wait(struct ske_stitcher *s, const struct sketch_wait *wait)
{
	ske_edges_add(&s->edges, wait);
	if (unlikely(s->sink))
		s->sink->record(s->sink->data, &wait->header);
	if (unlikely(wait->sketch))
		join_wait(s, wait);
}

static __always_inline void add_release(struct ske_stitcher *s, const struct ske_release *release)
{
	struct ske_pending *p = touch(s, release->sketch);

	p->balance += release->balance;
	p->open_replies += release->open_replies;
	p->marks |= release->marks;
}

/* Queue a verdict until its slice arrives. The queue only overflows if slices were lost. */
static void add_verdict(struct ske_stitcher *s, const struct ske_verdict *verdict)
{
	struct ske_pending *p = touch(s, verdict->sketch);
	struct ske_member *member;
	u32 count = 0;

	p->balance += verdict->balance;
	if (verdict->header.flags & SKETCH_SLICE_GUESSED)
		p->marks |= SKE_MARK_UNCERTAIN;
	for (member = p->verdicts; member; member = member->next)
		count++;
	if (!verdict->slice || count == SKETCH_MAX_MEMBERS)
		return;
	member = take_member(s, p);
	member->copy.verdict = *verdict;
	member->next = p->verdicts;
	p->verdicts = member;
}

/* The rarer records: run queue evidence, remote messages and service reports. */
static noinline void add_evidence(struct ske_stitcher *s, const struct sketch_header *record)
{
	if (record->type == SKE_REC_IO) {
		ske_linker_add(s->linker, (const struct ske_io *)record);
		return;
	}
	if (record->type == SKETCH_REC_QUEUE)
		ske_edges_add_queue(&s->edges, (const struct sketch_queue *)record);
	if (s->sink)
		s->sink->record(s->sink->data, record);
}

static noinline void read_ring(struct ske_stitcher *s, struct ske_ring *ring, unsigned long stop)
{
	/* Read these once: they share a cache line with the writer's head. */
	const char *data = READ_ONCE(ring->data);
	unsigned long mask = READ_ONCE(ring->mask);
	unsigned long position = ring->read;

	while (position < stop) {
		const struct sketch_header *record = (const void *)(data + (position & mask));

		position += record->size;
		if (record->type == SKETCH_REC_SLICE) {
			s->counters[SKE_SLICES_KEPT]++;
			add_slice(s, (const struct sketch_slice *)record);
		} else if (record->type == SKETCH_REC_WAIT) {
			add_wait(s, (const struct sketch_wait *)record);
		} else if (record->type == SKE_REC_RELEASE) {
			add_release(s, (const struct ske_release *)record);
		} else if (record->type == SKE_REC_WAIT_SUM) {
			ske_edges_add_sum(&s->edges, (const struct ske_wait_sum *)record, false);
		} else {
			add_evidence(s, record);
		}
	}
	ring->read = position;
}

/* Slices and waits in the inbox were already counted when they were read from a ring. */
static noinline void read_inbox(struct ske_stitcher *s)
{
	unsigned long stop = ske_load_acquire(&s->inbox.head);

	while (s->inbox.read < stop) {
		const struct sketch_header *record = ske_ring_at(&s->inbox, s->inbox.read);

		s->inbox.read += record->size;
		if (record->type == SKETCH_REC_SLICE)
			add_slice(s, (const struct sketch_slice *)record);
		else if (record->type == SKETCH_REC_WAIT)
			join_wait(s, (const struct sketch_wait *)record);
		else if (record->type == SKE_REC_RELEASE)
			add_release(s, (const struct ske_release *)record);
		else
			add_verdict(s, (const struct ske_verdict *)record);
	}
}

static void flush_sink(struct ske_stitcher *s)
{
	if (s->sink)
		s->sink->flush(s->sink->data);
}

/* Note how far the rings are filled. Returns how many passes it takes to read that. */
u32 ske_stitcher_begin(struct ske_stitcher *s, u64 now)
{
	unsigned long bytes = 0,
		      per_pass = min((unsigned long)PASS_BYTES, s->config.pending * 32UL);
	u32 i;

	s->now = now;
	for (i = 0; i < s->config.nr_rings; i++) {
		struct ske_ring *ring = s->rings[i];
		unsigned long drops = READ_ONCE(ring->drops);

		if (drops != ring->drops_seen)
			s->last_loss_ns = now;
		ring->drops_seen = drops;
		ring->goal = ske_load_acquire(&ring->head);
		bytes += ring->goal - ring->read;
	}
	/* Always run one pass, as the linker also has timeouts. */
	return max((bytes + per_pass - 1) / per_pass, 1UL);
}

static __always_inline bool is_whole(const struct ske_pending *p)
{
	return !p->balance && !p->open_replies && p->root;
}

/* The pass is over, and @p is not whole, or has verdicts. Finish it or move it to a list. */
static noinline void requeue_pending(struct ske_stitcher *s, struct ske_pending *p)
{
	struct ske_list *list = &s->closing;

	ske_members_keep(p->members);
	if (p->verdicts)
		ske_verdicts_apply(s, p);
	if (p->into && !ske_call_reparent(s, p)) {
		list = &s->blocked;
	} else if (p->into ? !p->balance && !p->open_replies : is_whole(p)) {
		finish(s, p, 0);
		return;
	} else if (p->into || (p->root && p->balance && !is_answered(p))) {
		list = p->balance ? &s->open : &s->quiet;
	}
	if (p->nr_members != p->published_members)
		ske_pending_conclude(s, p, false);
	p->in_pass = false;
	p->touched_ns = s->now;
	ske_list_remove(&p->list);
	ske_list_append(list, &p->list);
}

static void end_pass(struct ske_stitcher *s)
{
	while (!ske_list_empty(&s->touched)) {
		struct ske_pending *p = ske_pending_of(s->touched.next);

		if (unlikely(!is_whole(p) || p->verdicts || p->into)) {
			requeue_pending(s, p);
		} else {
			ske_sketch_finish_whole(s, p);
			dispose(s, p);
		}
	}
}

/* Run the linker, and process its verdicts and the records that they move. */
static void link_calls(struct ske_stitcher *s, bool all)
{
	u32 round;

	for (round = 0; round < MAX_ROUNDS; round++) {
		ske_linker_decide(s->linker, all);
		if (!ske_inbox_has_records(s) && (round || ske_list_empty(&s->blocked)))
			break;
		read_inbox(s);
		while (!ske_list_empty(&s->blocked))
			touch(s, ske_pending_of(s->blocked.next)->id);
		end_pass(s);
		ske_store_release(&s->inbox.tail, s->inbox.read);
		cond_resched();
	}
}

/* Reading the same share of every ring keeps them roughly in step. */
void ske_stitcher_pass(struct ske_stitcher *s, u32 passes_left)
{
	u32 i;

	for (i = 0; i < s->config.nr_rings; i++) {
		struct ske_ring *ring = s->rings[i];

		if (ring->goal != ring->read)
			read_ring(s, ring, ring->read + (ring->goal - ring->read) / passes_left);
	}
	end_pass(s);
	for (i = 0; i < s->config.nr_rings; i++)
		ske_store_release(&s->rings[i]->tail, s->rings[i]->read);
	if (passes_left == 1 || ske_linker_is_crowded(s->linker))
		link_calls(s, false);
	flush_sink(s);
}

/* The first sketch on @list, if it has had no record for @ns. */
static struct ske_pending *silent_for(struct ske_stitcher *s, struct ske_list *list, u64 ns)
{
	struct ske_pending *p = ske_pending_of(list->next);

	return !ske_list_empty(list) && ske_elapsed(p->touched_ns, s->now) >= ns ? p : NULL;
}

/* A sketch with an open reply or a missing verdict moves to the quiet list. Others finish. */
static void expire_closing(struct ske_stitcher *s, struct ske_pending *p)
{
	bool is_undecided = (p->flags & SKETCH_SLICE_UNDECIDED) || p->verdicts;

	if (!is_undecided && (p->open_replies <= 0 || !p->root || ske_sketch_is_background(p, 0))) {
		ske_pending_finish_early(s, p);
		return;
	}
	ske_list_remove(&p->list);
	ske_list_append(&s->quiet, &p->list);
	if (!is_undecided && !ske_pending_is_streaming(p, s->now))
		ske_pending_publish(s, p);
}

static void expire_open(struct ske_stitcher *s, struct ske_pending *p)
{
	u64 start = p->root ? p->root->slice->start_ns : p->touched_ns;

	if (s->last_loss_ns >= start && ske_elapsed(p->touched_ns, s->now) >= SKE_QUIET_NS) {
		finish(s, p, SKETCH_PARTIAL);
	} else if (ske_elapsed(start, s->now) >= s->config.max_age_ns &&
		   !(p->flags & SKETCH_SLICE_DUE)) {
		s->counters[SKE_CAPPED_AGE]++;
		finish(s, p, SKETCH_UNFINISHED);
	}
}

/* Finish the sketches that have gone quiet, or grown too old. A request has no age cap. */
void ske_stitcher_expire(struct ske_stitcher *s)
{
	struct ske_list *node, *next;
	struct ske_pending *p;
	u32 step = 0;

	while ((p = silent_for(s, &s->closing, SKE_QUIET_NS))) {
		expire_closing(s, p);
		ske_cond_resched(step++);
	}
	while ((p = silent_for(s, &s->quiet, s->config.max_age_ns))) {
		finish(s, p, ske_pending_flags(s, p));
		ske_cond_resched(step++);
	}
	for (node = s->open.next; node != &s->open; node = next) {
		next = node->next;
		expire_open(s, ske_pending_of(node));
		ske_cond_resched(step++);
	}
	flush_sink(s);
}

/* Tracing has stopped. Run this on every shard, and drain them again, before finishing any. */
void ske_stitcher_decide_all(struct ske_stitcher *s)
{
	link_calls(s, true);
	flush_sink(s);
}

/* Tracing has stopped, so nothing more will come. */
void ske_stitcher_finish_all(struct ske_stitcher *s)
{
	struct ske_list *lists[] = { &s->quiet, &s->closing, &s->blocked, &s->open };
	u32 step = 0, i;

	link_calls(s, true);
	for (i = 0; i < ARRAY_SIZE(lists); i++) {
		while (!ske_list_empty(lists[i])) {
			if (lists[i] == &s->open)
				finish(s, ske_pending_of(s->open.next), SKETCH_UNFINISHED);
			else
				ske_pending_finish_early(s, ske_pending_of(lists[i]->next));
			ske_cond_resched(step++);
		}
	}
	ske_shapes_drop_previews(&s->shapes);
	flush_sink(s);
}
