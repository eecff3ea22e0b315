// SPDX-License-Identifier: GPL-2.0
/*
 * The table of pipes, queues and connections, with the messages in flight on them.
 * Probes cannot allocate, so the table has a fixed size, and a new object evicts one
 * that has long been unused.
 *
 * Lookups go through a set-associative index without locking, and confirm the key under
 * the object's lock. The index changes only when objects come and go, so its cache
 * lines stay shared.
 */
#include "channel.h"

#define OBJECTS_PER_BACKLOG	64
#define MIN_BACKLOGS		4
/* Eviction looks at a few candidates, and at more if those are all in recent use. */
#define FEW_CANDIDATES		8
#define MANY_CANDIDATES		24
#define IN_USE_NS		(10 * SKE_SECOND)

static void init_object(struct ske_object *object)
{
	ske_channel_init(&object->channels[0]);
	ske_channel_init(&object->channels[1]);
	object->call = (struct ske_call){};
}

struct ske_objects *ske_objects_create(u32 size)
{
	struct ske_objects *objects = ske_zalloc(1, sizeof(*objects));
	u32 i;

	if (!objects)
		return NULL;
	objects->size = size;
	objects->mask = size - 1;
	objects->nr_backlogs = max(size / OBJECTS_PER_BACKLOG, (u32)MIN_BACKLOGS);
	objects->sets = ske_zalloc(size, sizeof(*objects->sets));
	objects->objects = ske_zalloc(size, sizeof(*objects->objects));
	objects->backlogs = ske_zalloc(objects->nr_backlogs, sizeof(*objects->backlogs));
	if (!objects->sets || !objects->objects || !objects->backlogs) {
		ske_objects_destroy(objects);
		return NULL;
	}
	for (i = 0; i < size; i++) {
		ske_spin_init(&objects->sets[i].lock);
		ske_spin_init(&objects->objects[i].lock);
		init_object(&objects->objects[i]);
		ske_cond_resched(i);
	}
	return objects;
}

void ske_objects_destroy(struct ske_objects *objects)
{
	if (!objects)
		return;
	ske_zfree(objects->sets);
	ske_zfree(objects->objects);
	ske_zfree(objects->backlogs);
	ske_zfree(objects);
}

static u32 offset_of(const struct ske_objects *objects, const struct ske_object *object)
{
	return (const char *)object - (const char *)objects->objects;
}

static void unlist(struct ske_objects *objects, struct ske_object *object)
{
	struct ske_object_way *ways = ske_object_set(objects, object->key)->ways;
	unsigned int i;

	/* Check the tag first: a free way may still point here, and be reused at any moment. */
	for (i = 0; i < SKE_OBJECT_WAYS; i++)
		if (ske_load_acquire(&ways[i].tag) && ske_object_at(objects, &ways[i]) == object)
			WRITE_ONCE(ways[i].tag, 0);
	WRITE_ONCE(object->key, 0);
}

/* Drop the messages, and keep only the direction in which work flows. */
static void resume_object(struct ske_object *object)
{
	struct ske_channel *channel = &object->channels[0];
	const struct ske_message *last = ske_channel_newest(channel) ?: channel->embedded;
	bool has_client = object->call.state &
			  (SKE_CALL_REQUEST_SENT | SKE_CALL_READING_REPLY | SKE_CALL_RESUMED);
	bool has_traffic = channel->has_traffic || (channel->reader_tid && last->tid);
	u8 traffic = channel->traffic, client_side = object->call.client_side;

	if (has_traffic && !channel->has_traffic)
		traffic = ske_traffic_of(&last->ctx, channel->reader_tid);
	init_object(object);
	channel->embedded->tid = 0;
	channel->resumed = SKE_RESUMED_READS;
	channel->traffic = traffic;
	channel->has_traffic = has_traffic;
	object->call.client_side = client_side;
	object->call.state = has_client ? SKE_CALL_RESUMED : 0;
}

/* Tracing is about to resume. No probe may be running. */
void ske_objects_reset(struct ske_objects *objects)
{
	struct ske_futexes *futexes = &objects->futexes;
	u32 i;

	for (i = 0; i < objects->size; i++) {
		ske_cond_resched(i);
		if (objects->objects[i].key)
			resume_object(&objects->objects[i]);
	}
	for (i = 0; i < objects->nr_backlogs; i++)
		objects->backlogs[i].taken = 0;
	memcpy(futexes->resumed, futexes->traffic, sizeof(futexes->resumed));
}

/* Release every sketch that the object refers to. Returns whether a link is lost. */
bool ske_object_clear(struct ske_cpu *cpu, struct ske_object *object)
{
	struct ske_call *call = &object->call;
	bool in_use = call->state & SKE_CALL_REPLY_PENDING;

	in_use |= ske_channel_flush(cpu, &object->channels[0]);
	in_use |= ske_channel_flush(cpu, &object->channels[1]);
	if (call->state & SKE_CALL_REPLY_PENDING)
		ske_cpu_release(cpu, call->server_ctx.sketch, -call->server_ctx.slice, 0);
	ske_cpu_release(cpu, call->open_reply, 0, -1);
	ske_cpu_release(cpu, call->handshake.hello, 0, -1);
	ske_cpu_release(cpu, call->accepted, call->accept_token, 0);
	init_object(object);
	return in_use;
}

/* Clear and free an object, which stays locked. Returns whether a link is lost. */
bool ske_object_remove(struct ske_cpu *cpu, struct ske_object *object)
{
	unlist(cpu->objects, object);
	return ske_object_clear(cpu, object);
}

static u32 tag_of(u64 key)
{
	return (u32)key ?: 1;
}

/* Returns the object for @key, locked, or NULL. The set's lock makes the result definite. */
static struct ske_object *find(const struct ske_objects *objects, const struct ske_object_set *set,
			       u64 key)
{
	const struct ske_object_way *way;

	for (way = set->ways; way < set->ways + SKE_OBJECT_WAYS; way++) {
		struct ske_object *object;

		if (READ_ONCE(way->tag) != tag_of(key))
			continue;
		object = ske_object_at(objects, way);
		ske_spin_lock(&object->lock);
		if (object->key == key)
			return object;
		ske_object_put(object);
	}
	return NULL;
}

static struct ske_object_way *free_way(struct ske_object_set *set)
{
	struct ske_object_way *way;

	for (way = set->ways; way < set->ways + SKE_OBJECT_WAYS; way++)
		if (!READ_ONCE(way->tag))
			return way;
	return NULL;
}

static struct ske_object *staler(struct ske_object *a, struct ske_object *b)
{
	return a && READ_ONCE(a->used_ns) <= READ_ONCE(b->used_ns) ? a : b;
}

static struct ske_object *stalest_in(const struct ske_objects *objects,
				     const struct ske_object_set *set)
{
	struct ske_object *stalest = NULL;
	unsigned int i;

	for (i = 0; i < SKE_OBJECT_WAYS; i++)
		stalest = staler(stalest, ske_object_at(objects, &set->ways[i]));
	return stalest;
}

/* No event tells that a pipe is gone, so evict an object that has long been unused. */
static struct ske_object *free_or_stale(const struct ske_objects *objects, u64 key)
{
	u32 at = key >> 32, stride = ske_hash64(key) >> 40 | 1, i;
	struct ske_object *stalest = NULL;
	u64 latest = 0;

	for (i = 1; i <= MANY_CANDIDATES; i++, at += stride) {
		struct ske_object *object = &objects->objects[at & objects->mask];
		u64 used = READ_ONCE(object->used_ns);

		if (!READ_ONCE(object->key))
			return object;
		stalest = staler(stalest, object);
		latest = max(latest, used);
		if (i >= FEW_CANDIDATES &&
		    ske_elapsed(READ_ONCE(stalest->used_ns), latest) >= IN_USE_NS)
			break;
	}
	return stalest;
}

/* Returns a free object, locked, and leaves a way of @set free. */
static struct ske_object *make_room(struct ske_cpu *cpu, struct ske_object_set *set, u64 key)
{
	for (;;) {
		struct ske_object *object = free_way(set) ? free_or_stale(cpu->objects, key) :
							    stalest_in(cpu->objects, set);
		u64 owner = READ_ONCE(object->key);

		ske_spin_lock(&object->lock);
		/* If the key changed, another CPU has just taken the object. */
		if (object->key == owner) {
			if (owner && ske_object_remove(cpu, object))
				cpu->counters[SKE_FOLDED_OBJECTS]++;
			if (free_way(set))
				return object;
		}
		ske_object_put(object);
	}
}

/* The slow path of ske_object_get(). */
noinline struct ske_object *ske_object_insert(struct ske_cpu *cpu, u64 key)
{
	struct ske_object_set *set = ske_object_set(cpu->objects, key);
	struct ske_object_way *way;
	struct ske_object *object;

	ske_spin_lock(&set->lock);
	object = find(cpu->objects, set, key);
	if (!object) {
		object = make_room(cpu, set, key);
		WRITE_ONCE(object->key, key);
		way = free_way(set);
		WRITE_ONCE(way->offset, offset_of(cpu->objects, object));
		ske_store_release(&way->tag, tag_of(key));
	}
	ske_spin_unlock(&set->lock);
	return object;
}
