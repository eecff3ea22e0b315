// SPDX-License-Identifier: GPL-2.0
/* The life of the object table and its entries. */
#include "channel.h"

#define OBJECTS_PER_BACKLOG	64
#define MIN_BACKLOGS		4

struct sk_objects *sk_objects_create(u32 size)
{
	struct sk_objects *objects = sk_zalloc(1, sizeof(*objects));

	if (!objects)
		return NULL;
	objects->size = size;
	objects->nr_backlogs = max(size / OBJECTS_PER_BACKLOG, (u32)MIN_BACKLOGS);
	objects->keys = sk_zalloc(size, sizeof(*objects->keys));
	objects->objects = sk_zalloc(size, sizeof(*objects->objects));
	objects->locks = sk_zalloc(size / SK_WAYS, sizeof(*objects->locks));
	objects->backlogs = sk_zalloc(objects->nr_backlogs, sizeof(*objects->backlogs));
	if (!objects->keys || !objects->objects || !objects->locks || !objects->backlogs) {
		sk_objects_destroy(objects);
		return NULL;
	}
	sk_objects_reset(objects);
	return objects;
}

void sk_objects_destroy(struct sk_objects *objects)
{
	if (!objects)
		return;
	sk_zfree(objects->keys);
	sk_zfree(objects->objects);
	sk_zfree(objects->locks);
	sk_zfree(objects->backlogs);
	sk_zfree(objects);
}

static void init_object(struct sk_object *object)
{
	sk_channel_init(&object->channels[0]);
	sk_channel_init(&object->channels[1]);
	object->call = (struct sk_call){};
}

/* Forget everything. No probe may be running. */
void sk_objects_reset(struct sk_objects *objects)
{
	u32 i;

	for (i = 0; i < objects->size; i++) {
		struct sk_object *object = &objects->objects[i];

		if (object->key && !*object->key)
			continue;
		object->key = &objects->keys[i];
		object->lock = &objects->locks[i / SK_WAYS].lock;
		*object->key = 0;
		sk_spin_init(object->lock);
		init_object(object);
	}
	for (i = 0; i < objects->nr_backlogs; i++)
		objects->backlogs[i].taken = 0;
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
	sk_cpu_release(cpu, call->accepted, call->accept_token, 0);
	init_object(object);
	return in_use;
}

/* Nothing tells us that a pipe has gone, so the one unused for longest makes room. */
struct sk_object *sk_object_insert(struct sk_cpu *cpu, u32 set, u64 key)
{
	struct sk_objects *objects = cpu->objects;
	long i = sk_table_find(objects->keys, set, 0);
	struct sk_object *object;

	if (i >= 0) {
		object = &objects->objects[i];
	} else {
		object = &objects->objects[set];
		for (i = set + 1; i < set + SK_WAYS; i++)
			if (objects->objects[i].used_ns < object->used_ns)
				object = &objects->objects[i];
		if (sk_object_clear(cpu, object))
			cpu->counters[SK_FOLDED_OBJECTS]++;
	}
	*object->key = key;
	return object;
}
