// SPDX-License-Identifier: GPL-2.0
/* The life of the object table and its entries. */
#include "channel.h"

#define OBJECTS_PER_BACKLOG	64
#define MIN_BACKLOGS		4
/* Room is sought among the first few objects, and among the many if those are all in use. */
#define FEW_CANDIDATES		8
#define MANY_CANDIDATES		24
#define IN_USE_NS		(10 * SK_SECOND)

static void init_object(struct sk_object *object)
{
	sk_channel_init(&object->channels[0]);
	sk_channel_init(&object->channels[1]);
	object->call = (struct sk_call){};
}

struct sk_objects *sk_objects_create(u32 size)
{
	struct sk_objects *objects = sk_zalloc(1, sizeof(*objects));
	u32 i;

	if (!objects)
		return NULL;
	objects->size = size;
	objects->mask = size - 1;
	objects->nr_backlogs = max(size / OBJECTS_PER_BACKLOG, (u32)MIN_BACKLOGS);
	objects->sets = sk_zalloc(size, sizeof(*objects->sets));
	objects->objects = sk_zalloc(size, sizeof(*objects->objects));
	objects->backlogs = sk_zalloc(objects->nr_backlogs, sizeof(*objects->backlogs));
	if (!objects->sets || !objects->objects || !objects->backlogs) {
		sk_objects_destroy(objects);
		return NULL;
	}
	for (i = 0; i < size; i++) {
		sk_spin_init(&objects->sets[i].lock);
		sk_spin_init(&objects->objects[i].lock);
		init_object(&objects->objects[i]);
		sk_give_way(i);
	}
	return objects;
}

void sk_objects_destroy(struct sk_objects *objects)
{
	if (!objects)
		return;
	sk_zfree(objects->sets);
	sk_zfree(objects->objects);
	sk_zfree(objects->backlogs);
	sk_zfree(objects);
}

static u32 offset_of(const struct sk_objects *objects, const struct sk_object *object)
{
	return (const char *)object - (const char *)objects->objects;
}

static void unlist(struct sk_objects *objects, struct sk_object *object)
{
	struct sk_object_way *ways = sk_object_set(objects, object->key)->ways;
	unsigned int i;

	/* A free way may still point here, and be given to another object at any moment. */
	for (i = 0; i < SK_OBJECT_WAYS; i++)
		if (sk_load_acquire(&ways[i].tag) && sk_object_at(objects, &ways[i]) == object)
			WRITE_ONCE(ways[i].tag, 0);
	WRITE_ONCE(object->key, 0);
}

/* Void the messages, and keep only which way the work goes. */
static void resume_object(struct sk_object *object)
{
	struct sk_channel *channel = &object->channels[0];
	const struct sk_message *last = sk_channel_newest(channel) ?: channel->few;
	bool has_asker = object->call.state & (SK_CALL_ASKED | SK_CALL_ANSWERING | SK_CALL_RESUMED);
	bool has_traffic = channel->has_traffic || (channel->reader_tid && last->tid);
	u8 traffic = channel->traffic, asker = object->call.asker;

	if (has_traffic && !channel->has_traffic)
		traffic = sk_traffic_of(&last->ctx, channel->reader_tid);
	init_object(object);
	channel->few->tid = 0;
	channel->resumed = SK_RESUMED_READS;
	channel->traffic = traffic;
	channel->has_traffic = has_traffic;
	object->call.asker = asker;
	object->call.state = has_asker ? SK_CALL_RESUMED : 0;
}

/* Tracing is about to resume. No probe may be running. */
void sk_objects_reset(struct sk_objects *objects)
{
	struct sk_futexes *futexes = &objects->futexes;
	u32 i;

	for (i = 0; i < objects->size; i++) {
		sk_give_way(i);
		if (objects->objects[i].key)
			resume_object(&objects->objects[i]);
	}
	for (i = 0; i < objects->nr_backlogs; i++)
		objects->backlogs[i].taken = 0;
	memcpy(futexes->resumed, futexes->traffic, sizeof(futexes->resumed));
}

/* Let go of every sketch that the object holds. Returns whether a link is lost by that. */
bool sk_object_clear(struct sk_cpu *cpu, struct sk_object *object)
{
	struct sk_call *call = &object->call;
	bool in_use = call->state & SK_CALL_OWED;

	in_use |= sk_channel_flush(cpu, &object->channels[0]);
	in_use |= sk_channel_flush(cpu, &object->channels[1]);
	if (call->state & SK_CALL_OWED)
		sk_cpu_release(cpu, call->owed.sketch, -call->owed.slice, 0);
	sk_cpu_release(cpu, call->lingering, 0, -1);
	sk_cpu_release(cpu, call->handshake.hello, 0, -1);
	sk_cpu_release(cpu, call->accepted, call->accept_token, 0);
	init_object(object);
	return in_use;
}

/* Clear and free an object, which stays locked. Returns whether a link is lost by that. */
bool sk_object_remove(struct sk_cpu *cpu, struct sk_object *object)
{
	unlist(cpu->objects, object);
	return sk_object_clear(cpu, object);
}

static u32 tag_of(u64 key)
{
	return (u32)key ?: 1;
}

/* Under the set's lock, which settles whether @key has an object. Returns that, locked. */
static struct sk_object *find(const struct sk_objects *objects, const struct sk_object_set *set,
			      u64 key)
{
	const struct sk_object_way *way;

	for (way = set->ways; way < set->ways + SK_OBJECT_WAYS; way++) {
		struct sk_object *object;

		if (READ_ONCE(way->tag) != tag_of(key))
			continue;
		object = sk_object_at(objects, way);
		sk_spin_lock(&object->lock);
		if (object->key == key)
			return object;
		sk_object_put(object);
	}
	return NULL;
}

static struct sk_object_way *free_way(struct sk_object_set *set)
{
	struct sk_object_way *way;

	for (way = set->ways; way < set->ways + SK_OBJECT_WAYS; way++)
		if (!READ_ONCE(way->tag))
			return way;
	return NULL;
}

static struct sk_object *staler(struct sk_object *a, struct sk_object *b)
{
	return a && READ_ONCE(a->used_ns) <= READ_ONCE(b->used_ns) ? a : b;
}

static struct sk_object *stalest_in(const struct sk_objects *objects,
				    const struct sk_object_set *set)
{
	struct sk_object *stalest = NULL;
	unsigned int i;

	for (i = 0; i < SK_OBJECT_WAYS; i++)
		stalest = staler(stalest, sk_object_at(objects, &set->ways[i]));
	return stalest;
}

/* Nothing tells us that a pipe has gone, so one that has long been unused makes room. */
static struct sk_object *free_or_stale(const struct sk_objects *objects, u64 key)
{
	u32 at = key >> 32, stride = sk_stir(key) >> 40 | 1, i;
	struct sk_object *stalest = NULL;
	u64 latest = 0;

	for (i = 1; i <= MANY_CANDIDATES; i++, at += stride) {
		struct sk_object *object = &objects->objects[at & objects->mask];
		u64 used = READ_ONCE(object->used_ns);

		if (!READ_ONCE(object->key))
			return object;
		stalest = staler(stalest, object);
		latest = max(latest, used);
		if (i >= FEW_CANDIDATES && sk_elapsed(READ_ONCE(stalest->used_ns), latest) >= IN_USE_NS)
			break;
	}
	return stalest;
}

/* Returns a free object, locked, and leaves a way of @set free. */
static struct sk_object *make_room(struct sk_cpu *cpu, struct sk_object_set *set, u64 key)
{
	for (;;) {
		struct sk_object *object = free_way(set) ? free_or_stale(cpu->objects, key) :
							   stalest_in(cpu->objects, set);
		u64 owner = READ_ONCE(object->key);

		sk_spin_lock(&object->lock);
		/* Else another CPU has just taken it. */
		if (object->key == owner) {
			if (owner && sk_object_remove(cpu, object))
				cpu->counters[SK_FOLDED_OBJECTS]++;
			if (free_way(set))
				return object;
		}
		sk_object_put(object);
	}
}

/* The slow half of sk_object_get(). */
noinline struct sk_object *sk_object_insert(struct sk_cpu *cpu, u64 key)
{
	struct sk_object_set *set = sk_object_set(cpu->objects, key);
	struct sk_object_way *way;
	struct sk_object *object;

	sk_spin_lock(&set->lock);
	object = find(cpu->objects, set, key);
	if (!object) {
		object = make_room(cpu, set, key);
		WRITE_ONCE(object->key, key);
		way = free_way(set);
		WRITE_ONCE(way->offset, offset_of(cpu->objects, object));
		sk_store_release(&way->tag, tag_of(key));
	}
	sk_spin_unlock(&set->lock);
	return object;
}
