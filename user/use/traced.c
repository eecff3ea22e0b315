// SPDX-License-Identifier: GPL-2.0
/* What the kernel keeps no counter of: locks, pipes and thread pools, and some errors. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "use/use.h"

#define MAX_ROWS	20		/* of locks, and of pipes */
#define POOL_JOBS	20		/* fewer make no pool */

/* A lock or a pipe. What has no name is told apart by who waits for it. */
struct object {
	struct wait_key key;
	const struct wait_sum *longest;
	struct durations time;
};

struct pool {
	__u16 key;		/* its tier */
	__u64 jobs, unqueued_jobs, resumed_jobs, inbox_ns;
	unsigned int workers;
};

/* A thread of a tier. It is a worker once it has taken a job. */
struct member {
	struct thread_key key;
	bool is_worker;
	struct member_times {
		__u64 busy_ns, peer_ns, poll_ns;
	} times;
};

struct disk {
	__u32 key;		/* its number */
	__u64 errors;
};

struct use_traced {
	DECLARE_HASHMAP(struct object) objects;
	DECLARE_HASHMAP(struct pool) pools;
	DECLARE_HASHMAP(struct member) members;
	DECLARE_HASHMAP(struct disk) disks;
	__u64 refusals;
};

static void add_job(struct use *use, struct pool *pool, struct member *member,
		    const struct sketch_slice *slice)
{
	pool->workers += !member->is_worker;
	member->is_worker = true;
	pool->jobs++;
	/* Such a job lay in the program's own queue, or came at a time that is not known. */
	pool->unqueued_jobs +=
		(!slice->parent && !span(slice->sent_ns ?: ~0ULL, slice->start_ns)) ||
		slice->kind == SKETCH_KIND_FUTEX || slice->kind == SKETCH_KIND_EVENTFD;
	if (slice->sent_ns)
		pool->inbox_ns += recorded_ns(use->capture, slice->sent_ns, slice->start_ns);
}

static bool takes_a_job(const struct sketch_slice *slice)
{
	return (slice->parent || slice->header.flags & SKETCH_SLICE_REQUEST) &&
	       !(slice->header.flags & (SKETCH_SLICE_REPLY | SKETCH_SLICE_CONTINUED)) &&
	       slice->kind != SKETCH_KIND_FORK;
}

static void take_slice(void *data, struct thread *thread, const struct sketch_slice *slice)
{
	struct use *use = data;
	struct pool *pool = hashmap_get(&use->traced->pools, slice->tier);
	struct member *member = hashmap_get(&use->traced->members, thread->key);
	__u64 most = recorded_ns(use->capture, 0, slice->end_ns), busy_ns = 0;

	for (unsigned int i = 0; i < SKETCH_TIMES; i++)
		busy_ns += slice->time_ns[i];
	member->times.busy_ns += min(busy_ns, most);
	member->times.peer_ns += min(slice->time_ns[SKETCH_TIME_PEER], most);
	pool->resumed_jobs += slice_resumes(slice);
	if (takes_a_job(slice))
		add_job(use, pool, member, slice);
}

static bool is_for_lock_or_pipe(enum sketch_reason reason, enum sketch_kind kind)
{
	return reason == SKETCH_WHY_LOCK || (reason == SKETCH_WHY_FULL && kind == SKETCH_KIND_PIPE);
}

static void find_objects(struct use *use)
{
	const struct wait_sum *sum;

	hashmap_for_each(sum, &use->model->waits) {
		struct wait_key key = { .kind = sum->key.kind, .reason = sum->key.reason };
		struct object *object;

		if (!is_for_lock_or_pipe(key.reason, key.kind))
			continue;
		key.object = sum->key.object;
		key.space = key.object ? sum->key.space : 0;
		key.tier = key.object ? 0 : sum->key.tier;
		object = hashmap_get(&use->traced->objects, key);
		object->longest = object->longest ?: sum;
		durations_merge(&object->time, &sum->time);
	}
}

static void take_wait(void *data, const struct wait *wait)
{
	struct use *use = data;

	if (wait->record.call == SKETCH_CALL_POLL)
		hashmap_get(&use->traced->members, wait->thread->key)->times.poll_ns +=
			blocked_ns(&wait->record);
}

static void take_event(void *data, const struct event *event)
{
	struct use *use = data;
	struct disk *disk;

	if (event->type == SKETCH_EV_EXIT) {
		use->traced->refusals += event->args[1] == -EMFILE || event->args[1] == -ENFILE;
	} else if (event->type == SKETCH_EV_BLOCK_DONE) {
		disk = hashmap_get_within(&use->traced->disks, MAX_ENTRIES, event->args[0]);
		use->folded += !disk;
		if (disk)
			disk->errors += event->args[3] != 0;
	}
}

void traced_begin(struct use *use, struct model *model)
{
	use->traced = must_zalloc(1, sizeof(*use->traced));
	model_observe(model, (struct observer){
		.slice = take_slice, .wait = take_wait, .event = take_event, .data = use,
		.needs = MODEL_WAITS,
	});
}

__u64 traced_refusals(const struct use *use)
{
	return use->traced->refusals;
}

double traced_disk_errors(const struct use *use, const char *name)
{
	const struct disk *disk;

	hashmap_for_each(disk, &use->traced->disks) {
		const struct device_facts *device =
			hashmap_find(&use->capture->facts.devices, disk->key);

		if (device && !strcmp(device->name, name))
			return disk->errors;
	}
	return NAN;
}

static void note_old_waits(struct use *use)
{
	const struct facts *facts = &use->capture->facts;
	__u32 nr_old = 0, old_tgid = 0;

	for (size_t i = 0; i < facts->nr_threads; i++) {
		const struct thread_facts *thread = &facts->threads[i];

		if (is_for_lock_or_pipe(thread->reason, thread->kind) &&
		    open_wait_is_old(use->capture, thread) && !focus_is_set(&use->model->focus)) {
			nr_old++;
			old_tgid = thread->tgid;
		}
	}
	if (nr_old)
		texts_add(&use->notes,
			  "Left out: %u waits for locks or pipes that outlast the capture, one by pid %u.",
			  nr_old, old_tgid);
}

static struct use_row *add_waiters(struct use *use, enum use_resource resource, const char *name,
				   const char *next, double wait_ns)
{
	struct use_row *row = row_add(use, resource, name, next);

	row_set(row, USE_SATURATION, wait_ns / use->model->traced_ns,
		resource == USE_LOCK ? "waiting" : "writers waiting", HOT_WAITERS);
	return row;
}

static int by_wait(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	return compare(b->time.total_ns, a->time.total_ns) ?: compare(a->key.object, b->key.object);
}

static void add_objects(struct use *use, enum use_resource resource, enum sketch_reason reason,
			bool visible)
{
	const struct object *object;
	size_t count = 0;
	__u64 rest_ns = 0;

	hashmap_for_each(object, &use->traced->objects) {
		struct use_row *row;
		struct str name;

		if (object->key.reason != reason)
			continue;
		if (count++ >= MAX_ROWS) {
			rest_ns += object->time.total_ns;
			continue;
		}
		name = strf("%s:%s", tier_str(use->capture, object->longest->key.tier).text,
			    object->key.object ?
				    object_str(object->key.kind, object->key.object).text :
				    ske_kind_name(object->key.kind));
		row = add_waiters(use, resource, name.text,
				  why_str("--pid", strf("%.0u", object->longest->tgid).text).text,
				  object->time.total_ns);
		row->tier = object->longest->key.tier;
		row_figure(row, "waits", object->time.count);
	}
	if (!count)
		add_waiters(use, resource, "any", "sketch why FILE", visible ? 0 : NAN);
	if (count > MAX_ROWS)
		texts_add(&use->notes, "%zu more %ss, waited for %s in all, are left out.",
			  count - MAX_ROWS, use_resource_names[resource], time_str(rest_ns).text);
}

/*
 * A master starts its workers, and often has their name. So the oldest thread of a tier is taken
 * for one if it took no job. Returns 0 if there is none, or if the recorder did not say.
 */
static __u32 master_of(const struct use *use, __u16 tier, __u32 oldest)
{
	const struct member *member;

	hashmap_for_each(member, &use->traced->members)
		if (member->key.tier == tier && member->is_worker && member->key.tid <= oldest)
			return 0;
	return oldest;
}

static struct member_times times_without(const struct use *use, __u16 tier, __u32 master)
{
	struct member_times sum = {};
	const struct member *member;

	hashmap_for_each(member, &use->traced->members) {
		if (member->key.tier != tier || (master && member->key.tid == master))
			continue;
		sum.busy_ns += member->times.busy_ns;
		sum.peer_ns += member->times.peer_ns;
		sum.poll_ns += member->times.poll_ns;
	}
	return sum;
}

static void add_pool(struct use *use, const struct pool *pool)
{
	const struct sketch_tier *tier = &use->capture->tiers[pool->key];
	bool sees_queue = pool->unqueued_jobs < pool->jobs / 2;
	char name[METER_NAME_LEN];
	struct member_times times;
	const struct meter *meter;
	__u64 threads, busy_ns;
	struct use_row *row;
	__u32 master;

	if (pool->jobs < POOL_JOBS || pool->key < SKETCH_FIXED_TIERS)
		return;
	tier_meter_name(name, tier->name, tier->cgroup);
	meter = facts_meter(&use->capture->facts, "tier", name);
	master = master_of(use, pool->key, meter_reading(meter, "oldest")->last);
	times = times_without(use, pool->key, master);
	threads = span(master != 0, meter_reading(meter, "threads")->last);
	/* Nor is any thread a worker that takes no job while jobs keep waiting. */
	if (threads < pool->workers || (sees_queue && pool->inbox_ns >= use->model->traced_ns))
		threads = pool->workers;
	if (threads < 2)
		return;
	/* An event loop that waits for a reply is free to take another job. A worker is not. */
	busy_ns = times.busy_ns;
	if (pool->resumed_jobs > pool->jobs / 20)
		busy_ns = span(min(times.peer_ns, times.poll_ns), busy_ns);
	row = row_add(use, USE_POOL, tier_str(use->capture, pool->key).text,
		      why_str("--comm", tier->name).text);
	row->tier = pool->key;
	row_set(row, USE_UTILISATION, percent_of(busy_ns, (double)threads * use->model->traced_ns),
		"% busy", HOT_PERCENT);
	if (sees_queue)
		row_set(row, USE_SATURATION, (double)pool->inbox_ns / use->model->traced_ns,
			"jobs waiting", threads);
	row_figure(row, "threads", threads);
	row_figure(row, "jobs", pool->jobs);
}

/* Why the absence of a wait for a lock or a pipe would prove nothing, or NULL. */
static const char *blindness(const struct use *use)
{
	if (!use->capture->hello.version)
		return "the module is not loaded, or may not be read";
	if (use->model->losses.stopped)
		return "the module was stopped";
	if (was_sched_only(use->capture))
		return "the module was in scheduler-only mode";
	return use->capture->facts.recorder ? NULL : "this is not the module's own recording";
}

void traced_add_rows(struct use *use)
{
	struct use_traced *traced = use->traced;
	const char *blind = blindness(use);
	const struct pool *pool;

	note_old_waits(use);
	find_objects(use);
	hashmap_sort(&traced->objects, by_wait);
	add_objects(use, USE_LOCK, SKETCH_WHY_LOCK, !blind);
	add_objects(use, USE_PIPE, SKETCH_WHY_FULL, !blind);
	hashmap_for_each(pool, &traced->pools)
		add_pool(use, pool);
	if (!blind)
		return;
	row_add(use, USE_POOL, "any", "sketch why FILE");
	texts_add(&use->notes, "Locks, pipes and pools may be missed: %s.", blind);
}

void traced_free(struct use_traced *traced)
{
	hashmap_free(&traced->objects);
	hashmap_free(&traced->pools);
	hashmap_free(&traced->members);
	hashmap_free(&traced->disks);
	free(traced);
}
