// SPDX-License-Identifier: GPL-2.0
/* Collects records into sketches, and decides when each is finished. */
#include "stitcher.h"

/* A pass reads about this much, so that its sketches are still cached at its end. */
#define PASS_BYTES		(128 * 1024)
#define MEMBERS_PER_PENDING	2
/* Longer than it takes for an open slice to be flushed and stitched. */
#define QUIET_NS		SK_SECOND

static u32 pool_size(const struct sk_stitcher_config *config)
{
	return config->pending * MEMBERS_PER_PENDING + SK_EXEMPLAR_MEMBERS;
}

struct sk_stitcher *sk_stitcher_create(const struct sk_stitcher_config *config)
{
	struct sk_stitcher *s = sk_zalloc(1, sizeof(*s));

	if (!s)
		return NULL;
	s->config = *config;
	s->bucket_mask = 2 * config->pending - 1;
	s->buckets = sk_zalloc(s->bucket_mask + 1, sizeof(struct sk_pending *));
	s->rings = sk_zalloc(config->nr_rings, sizeof(struct sk_ring *));
	s->pending = sk_zalloc(config->pending, sizeof(*s->pending));
	s->members = sk_zalloc(pool_size(config), sizeof(*s->members));
	if (!s->buckets || !s->rings || !s->pending || !s->members ||
	    sk_edges_init(&s->edges, config->edges, config->tiers, s->counters) ||
	    sk_shapes_init(&s->shapes, config->shapes)) {
		sk_stitcher_destroy(s);
		return NULL;
	}
	sk_stitcher_reset(s);
	return s;
}

void sk_stitcher_destroy(struct sk_stitcher *s)
{
	if (!s)
		return;
	sk_shapes_destroy(&s->shapes);
	sk_edges_destroy(&s->edges);
	sk_zfree(s->members);
	sk_zfree(s->pending);
	sk_zfree(s->rings);
	sk_zfree(s->buckets);
	sk_zfree(s);
}

/* Forget all figures and unfinished sketches. Unread records stay in the rings. */
void sk_stitcher_reset(struct sk_stitcher *s)
{
	u32 i;

	memset(s->counters, 0, sizeof(s->counters));
	memset(s->buckets, 0, (s->bucket_mask + 1) * sizeof(struct sk_pending *));
	memset(s->stuck, 0, sizeof(s->stuck));
	sk_list_init(&s->touched);
	sk_list_init(&s->open);
	sk_list_init(&s->settled);
	sk_edges_reset(&s->edges);
	sk_shapes_reset(&s->shapes);
	s->exemplar_members = 0;
	s->free_pending = NULL;
	for (i = 0; i < s->config.pending; i++) {
		s->pending[i].next = s->free_pending;
		s->free_pending = &s->pending[i];
		sk_give_way(i);
	}
	s->free_members = NULL;
	for (i = 0; i < pool_size(&s->config); i++) {
		s->members[i].next = s->free_members;
		s->free_members = &s->members[i];
		sk_give_way(i);
	}
}

/* Add one stitcher's totals to another's. Its exemplars stay where they are. */
void sk_stitcher_move(struct sk_stitcher *into, struct sk_stitcher *from)
{
	sk_shapes_move(into, from);
	sk_edges_move(&into->edges, &from->edges);
}

static void count_exemplar(void *s, const struct sketch_sketch *sketch, const struct sk_member *members)
{
	((struct sk_stitcher *)s)->counters[SK_FOLDED_EXEMPLARS]++;
}

/* Take over from a stitcher that is about to go, with its exemplars. No sketch is unfinished. */
void sk_stitcher_inherit(struct sk_stitcher *s, struct sk_stitcher *old)
{
	memcpy(s->counters, old->counters, sizeof(s->counters));
	sk_exemplars_visit(old, old->now, count_exemplar, s);
	sk_stitcher_move(s, old);
}

/* An id's CPU is in its high bits, which reach only the product's highest. */
static __always_inline struct sk_pending **bucket(struct sk_stitcher *s, u64 id)
{
	return &s->buckets[(u32)(sk_stir(id) >> 43) & s->bucket_mask];
}

static __always_inline struct sk_pending *entry_of(struct sk_list *node)
{
	return container_of(node, struct sk_pending, list);
}

static __always_inline void dispose(struct sk_stitcher *s, struct sk_pending *p)
{
	struct sk_pending **link = bucket(s, p->id);

	while (*link != p)
		link = &(*link)->next;
	*link = p->next;
	sk_list_remove(&p->list);
	p->next = s->free_pending;
	s->free_pending = p;
}

static void finish(struct sk_stitcher *s, struct sk_pending *p, u16 flags)
{
	sk_sketch_finish(s, p, flags);
	dispose(s, p);
}

static bool is_answered(const struct sk_pending *p)
{
	return p->flags & SKETCH_SLICE_ANSWER;
}

/*
 * An answered sketch has its latency even if some side message is never read.
 * But if anything was dropped or cut in its time, what is missing may be a tier.
 */
static void finish_early(struct sk_stitcher *s, struct sk_pending *p)
{
	bool whole = !p->balance ||
		     (is_answered(p) && p->root &&
		      max(s->last_loss_ns, s->last_cut_ns) < p->root->slice->start_ns);

	finish(s, p, whole ? 0 : SKETCH_PARTIAL);
}

/* Make room by finishing the sketch that is least likely to grow, but not @spared. */
static void evict(struct sk_stitcher *s, const struct sk_pending *spared)
{
	struct sk_pending *p;

	if (!sk_list_empty(&s->settled))
		p = entry_of(s->settled.next);
	else if (!sk_list_empty(&s->open))
		p = entry_of(s->open.next);
	else
		p = entry_of(s->touched.next);
	if (p == spared)
		p = entry_of(p->list.next);
	if (p->balance && p->members)
		s->counters[SK_FOLDED_PENDING]++;
	if (!p->root && p->members)
		s->last_cut_ns = s->now;
	finish_early(s, p);
}

static __always_inline struct sk_pending *touch(struct sk_stitcher *s, u64 id)
{
	struct sk_pending **head = bucket(s, id), *p;

	for (p = *head; p; p = p->next) {
		if (p->id != id)
			continue;
		if (unlikely(!p->in_pass)) {
			p->in_pass = true;
			sk_list_remove(&p->list);
			sk_list_append(&s->touched, &p->list);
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
	p->holds = 0;
	p->nr_members = 0;
	p->flags = 0;
	p->in_pass = true;
	sk_list_append(&s->touched, &p->list);
	return p;
}

/* Exemplars and one sketch cannot use up the pool, so some other sketch has members. */
static __always_inline struct sk_member *join(struct sk_stitcher *s, struct sk_pending *p,
					      const struct sketch_header *record)
{
	struct sk_member *member;

	while (unlikely(!s->free_members))
		evict(s, p);
	member = s->free_members;
	s->free_members = member->next;
	member->header = record;
	member->next = p->members;
	p->members = member;
	p->nr_members++;
	return member;
}

static __always_inline void add_slice(struct sk_stitcher *s, const struct sketch_slice *slice)
{
	struct sk_member *member;
	struct sk_pending *p;

	s->counters[SK_SLICES_KEPT]++;
	if (unlikely(!slice->sketch)) {
		sk_background_add(s, slice);
		return;
	}
	p = touch(s, slice->sketch);
	member = join(s, p, &slice->header);
	p->balance += slice->balance;
	p->holds += slice->holds;
	p->flags |= slice->header.flags;
	if (slice->header.flags & SKETCH_SLICE_ROOT)
		p->root = member;
	if (unlikely(p->nr_members == SKETCH_MAX_MEMBERS)) {
		s->counters[SK_CAPPED_SIZE]++;
		if (!p->root)
			s->last_cut_ns = s->now;
		finish(s, p, SKETCH_PARTIAL);
	}
}

static __always_inline void add_wait(struct sk_stitcher *s, const struct sketch_wait *wait)
{
	struct sk_pending *p;

	sk_edges_add(&s->edges, wait);
	if (unlikely(s->sink))
		s->sink->record(s->sink->data, &wait->header);
	if (likely(!wait->sketch))
		return;
	/* A wait only adds detail, so it leaves room for the slices. */
	p = touch(s, wait->sketch);
	if (p->nr_members < SKETCH_MAX_MEMBERS / 4)
		join(s, p, &wait->header);
	else
		s->counters[SK_FOLDED_EXEMPLARS]++;
}

static __always_inline void add_release(struct sk_stitcher *s, const struct sk_release *release)
{
	struct sk_pending *p = touch(s, release->sketch);

	p->balance += release->balance;
	p->holds += release->holds;
}

/* The rarer records: queues and messages. */
static noinline void add_evidence(struct sk_stitcher *s, const struct sketch_header *record)
{
	if (record->type == SKETCH_REC_QUEUE)
		sk_edges_add_queue(&s->edges, (const struct sketch_queue *)record);
	if (s->sink)
		s->sink->record(s->sink->data, record);
}

static noinline void read_ring(struct sk_stitcher *s, struct sk_ring *ring, unsigned long stop)
{
	/* These two lie in the writer's cache line, which it keeps taking back. */
	const char *data = READ_ONCE(ring->data);
	unsigned long mask = READ_ONCE(ring->mask);
	unsigned long position = ring->read;

	while (position < stop) {
		const struct sketch_header *record = (const void *)(data + (position & mask));

		position += record->size;
		if (record->type == SKETCH_REC_SLICE)
			add_slice(s, (const struct sketch_slice *)record);
		else if (record->type == SKETCH_REC_WAIT)
			add_wait(s, (const struct sketch_wait *)record);
		else if (record->type == SK_REC_RELEASE)
			add_release(s, (const struct sk_release *)record);
		else if (record->type == SK_REC_TALLY)
			sk_edges_add_tally(&s->edges, (const struct sk_tally *)record, false);
		else
			add_evidence(s, record);
	}
	ring->read = position;
}

static void flush_sink(struct sk_stitcher *s)
{
	if (s->sink)
		s->sink->flush(s->sink->data);
}

/* Note how far the rings are filled. Returns how many passes it takes to read that. */
u32 sk_stitcher_begin(struct sk_stitcher *s, u64 now)
{
	unsigned long bytes = 0, per_pass = min((unsigned long)PASS_BYTES, s->config.pending * 32UL);
	u32 i;

	s->now = now;
	for (i = 0; i < s->config.nr_rings; i++) {
		struct sk_ring *ring = s->rings[i];
		unsigned long drops = READ_ONCE(ring->drops);

		if (drops != ring->drops_seen)
			s->last_loss_ns = now;
		ring->drops_seen = drops;
		ring->goal = sk_load_acquire(&ring->head);
		bytes += ring->goal - ring->read;
	}
	return (bytes + per_pass - 1) / per_pass;
}

/* Reading the same share of every ring keeps them roughly in step. */
void sk_stitcher_pass(struct sk_stitcher *s, u32 passes_left)
{
	u32 i;

	for (i = 0; i < s->config.nr_rings; i++) {
		struct sk_ring *ring = s->rings[i];

		if (ring->goal != ring->read)
			read_ring(s, ring, ring->read + (ring->goal - ring->read) / passes_left);
	}
	while (!sk_list_empty(&s->touched)) {
		struct sk_pending *p = entry_of(s->touched.next);

		if (likely(!p->balance && !p->holds && p->root)) {
			if (!sk_sketch_finish_call(s, p))
				sk_sketch_finish(s, p, 0);
			dispose(s, p);
			continue;
		}
		sk_members_keep(p->members);
		p->in_pass = false;
		p->touched_ns = s->now;
		sk_list_remove(&p->list);
		sk_list_append(p->root && p->balance && !is_answered(p) ? &s->open : &s->settled,
			       &p->list);
	}
	for (i = 0; i < s->config.nr_rings; i++)
		sk_store_release(&s->rings[i]->tail, s->rings[i]->read);
	flush_sink(s);
}

/* Finish the sketches that have gone quiet, or grown too old. */
void sk_stitcher_expire(struct sk_stitcher *s)
{
	struct sk_list *node, *next;
	u32 step = 0;

	while (!sk_list_empty(&s->settled) &&
	       sk_elapsed(entry_of(s->settled.next)->touched_ns, s->now) >= QUIET_NS) {
		finish_early(s, entry_of(s->settled.next));
		sk_give_way(step++);
	}
	for (node = s->open.next; node != &s->open; node = next) {
		struct sk_pending *p = entry_of(node);
		u64 start = p->root->slice->start_ns;

		next = node->next;
		if (s->last_loss_ns >= start && sk_elapsed(p->touched_ns, s->now) >= QUIET_NS) {
			finish(s, p, SKETCH_PARTIAL);
		} else if (sk_elapsed(start, s->now) >= s->config.max_age_ns) {
			s->counters[SK_CAPPED_AGE]++;
			finish(s, p, SKETCH_UNFINISHED);
		}
		sk_give_way(step++);
	}
	flush_sink(s);
}

static bool ended_before(const struct sk_pending *p, u64 when)
{
	const struct sk_member *member;

	for (member = p->members; member; member = member->next)
		if (sk_member_is_slice(member) && member->slice->until_ns > when &&
		    (member->header->flags & SKETCH_SLICE_ANSWER))
			return false;
	return true;
}

/* For a view. Every slice that was open at the time @before has been flushed and read. */
void sk_stitcher_finish_answered(struct sk_stitcher *s, u64 before)
{
	struct sk_list *node, *next;
	u32 step = 0;

	for (node = s->settled.next; node != &s->settled; node = next) {
		struct sk_pending *p = entry_of(node);

		next = node->next;
		if (p->root && ended_before(p, before))
			finish_early(s, p);
		sk_give_way(step++);
	}
	flush_sink(s);
}

/* Tracing has stopped, so nothing more will come. */
void sk_stitcher_finish_all(struct sk_stitcher *s)
{
	u32 step = 0;

	while (!sk_list_empty(&s->settled)) {
		finish_early(s, entry_of(s->settled.next));
		sk_give_way(step++);
	}
	while (!sk_list_empty(&s->open)) {
		finish(s, entry_of(s->open.next), SKETCH_UNFINISHED);
		sk_give_way(step++);
	}
	flush_sink(s);
}
