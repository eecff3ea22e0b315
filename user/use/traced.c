// SPDX-License-Identifier: GPL-2.0
/* What the kernel keeps no counter of: locks, pipes and thread pools, and some errors. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "capture/event.h"
#include "capture/records.h"
#include "export/text.h"
#include "model/open.h"
#include "use/rows.h"

#define MAX_TRACED	(1 << 17)	/* entries in each table */
#define MAX_ROWS	20		/* of locks, and of pipes */
#define POOL_JOBS	20		/* fewer make no pool */

struct object {
	struct key key;
	__u64 object, waits, wait_ns;
	__u32 tgid;
	__u16 tier;		/* of a waiter */
	__u8 kind, reason;
};

struct pool {
	struct key key;		/* its tier */
	__u64 jobs, unqueued_jobs, inbox_ns;
	__u64 busy_ns, peer_ns, poll_ns;
	unsigned int workers;
};

struct worker {
	struct key key;		/* its tid and tier */
	bool counted;
};

struct disk {
	struct key key;		/* its number */
	__u64 errors;
};

static void *entry_of(struct use *use, struct map *map, struct key key, size_t size)
{
	void *entry = map_get_within(map, key, size, MAX_TRACED);

	use->traced->folded += !entry;
	return entry;
}

static struct pool *pool_of(struct use *use, __u16 tier)
{
	return map_get(&use->traced->pools, (struct key){ .a = tier }, sizeof(struct pool));
}

static void add_job(struct use *use, struct pool *pool, const struct sketch_slice *slice)
{
	struct worker *worker = entry_of(use, &use->traced->workers,
					 (struct key){ slice->tid, slice->tier, 0 }, sizeof(*worker));

	if (worker && !worker->counted) {
		worker->counted = true;
		pool->workers++;
	}
	pool->jobs++;
	/* Such a job lay in the program's own queue, or came from afar, and its wait is unseen. */
	pool->unqueued_jobs += !slice->parent || slice->kind == SKETCH_KIND_FUTEX ||
			       slice->kind == SKETCH_KIND_EVENTFD;
	if (slice->sent_ns)
		pool->inbox_ns += recorded_ns(use->capture, slice->sent_ns, slice->start_ns);
}

static bool takes_a_job(const struct sketch_slice *slice)
{
	return (slice->parent || slice->header.flags & SKETCH_SLICE_REQUEST) &&
	       !(slice->header.flags & (SKETCH_SLICE_REPLY | SKETCH_SLICE_CONTINUED)) &&
	       slice->kind != SKETCH_KIND_FORK;
}

static void take_sketch(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
			const struct sketch_wait *copies)
{
	struct use *use = data;

	if (sketch->head.header.flags & SKETCH_EXEMPLAR)
		return;
	for (const struct sketch_slice *slice = slices; slice < slices + sketch->nr_slices; slice++) {
		const __u64 *time_ns = slice->time_ns;
		__u64 most = recorded_ns(use->capture, 0, slice->end_ns), busy_ns = 0;
		struct pool *pool;

		if (!slice->tid)
			continue;
		for (unsigned int i = 0; i < SKETCH_TIMES; i++)
			busy_ns += time_ns[i];
		use->traced->run_ns += min(slice_cpu_ns(slice), most);
		pool = pool_of(use, slice->tier);
		pool->busy_ns += min(busy_ns, most);
		pool->peer_ns += min(time_ns[SKETCH_TIME_PEER], most);
		if (takes_a_job(slice))
			add_job(use, pool, slice);
	}
}

static bool is_for_lock_or_pipe(enum sketch_reason reason, enum sketch_kind kind)
{
	return reason == SKETCH_WHY_LOCK || (reason == SKETCH_WHY_FULL && kind == SKETCH_KIND_PIPE);
}

static void add_blocked(struct use *use, const struct sketch_wait *wait)
{
	/* What has no name is told apart by who waits for it. */
	struct key key = {
		wait->reason << 8 | wait->kind, wait->object, wait->object ? wait->space : wait->tier,
	};
	struct object *object = entry_of(use, &use->traced->objects, key, sizeof(*object));

	if (!object)
		return;
	object->object = wait->object;
	object->kind = wait->kind;
	object->reason = wait->reason;
	object->tier = wait->tier;
	object->tgid = wait->tgid;
	object->waits++;
	object->wait_ns += recorded_ns(use->capture, wait->start_ns, wait->woken_ns);
}

static void take_wait(void *data, const struct sketch_wait *wait)
{
	struct use *use = data;

	use->traced->nr_waits++;
	use->traced->queued_ns += recorded_ns(use->capture, wait->woken_ns, wait->ran_ns);
	if (wait->call == SKETCH_CALL_POLL)
		pool_of(use, wait->tier)->poll_ns +=
			recorded_ns(use->capture, wait->start_ns, wait->woken_ns);
	if (is_for_lock_or_pipe(wait->reason, wait->kind))
		add_blocked(use, wait);
}

static void take_event(void *data, const struct event *event)
{
	struct use *use = data;
	struct disk *disk;

	if (event->type == SKETCH_EV_EXIT) {
		use->traced->refusals += event->args[1] == -EMFILE || event->args[1] == -ENFILE;
	} else if (event->type == SKETCH_EV_BLOCK_DONE) {
		disk = entry_of(use, &use->traced->disks, (struct key){ .a = event->args[0] },
				sizeof(*disk));
		if (disk)
			disk->errors += event->args[3] != 0;
	}
}

void traced_begin(struct use *use)
{
	use->traced = must_zalloc(1, sizeof(*use->traced));
	use->visitor = (struct visitor){
		.sketch = take_sketch, .wait = take_wait, .event = take_event, .data = use
	};
}

double traced_disk_errors(const struct use *use, const char *name)
{
	const struct disk *disk;

	map_for_each(disk, &use->traced->disks) {
		const struct device_facts *device = map_find(&use->capture->facts.devices, disk->key);

		if (device && !strcmp(device->name, name))
			return disk->errors;
	}
	return NAN;
}

/* A deadlock leaves no record. */
static void add_open_waits(struct use *use)
{
	const struct capture *capture = use->capture;
	__u32 nr_old = 0, old_tgid = 0;

	for (size_t i = 0; i < capture->facts.nr_threads; i++) {
		const struct thread_facts *thread = &capture->facts.threads[i];
		struct sketch_wait wait;

		if (thread->state != THREAD_BLOCKED ||
		    !is_for_lock_or_pipe(thread->reason, thread->kind))
			continue;
		/* A daemon may have been blocked for days, by design. */
		if (!open_wait(capture, thread, &wait)) {
			nr_old++;
			old_tgid = thread->tgid;
			continue;
		}
		add_blocked(use, &wait);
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

	row_set(row, USE_SATURATION, wait_ns / use->traced_ns,
		resource == USE_LOCK ? "waiting" : "writers waiting", HOT_WAITERS);
	return row;
}

static int by_wait(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	return compare(b->wait_ns, a->wait_ns) ?: compare(a->object, b->object);
}

static void add_objects(struct use *use, enum use_resource resource, enum sketch_reason reason,
			bool visible)
{
	const struct object *object;
	size_t count = 0;
	__u64 rest_ns = 0;

	map_for_each(object, &use->traced->objects) {
		struct str name;

		if (object->reason != reason)
			continue;
		if (count++ >= MAX_ROWS) {
			rest_ns += object->wait_ns;
			continue;
		}
		name = strf("%s:%s", tier_str(use->capture, object->tier).text,
			    object->object ? object_str(object->kind, object->object).text :
					     ske_kind_name(object->kind));
		row_figure(add_waiters(use, resource, name.text,
				       why_str("--pid", strf("%.0u", object->tgid).text).text,
				       object->wait_ns), "waits", object->waits);
	}
	if (!count)
		add_waiters(use, resource, "any", "sketch why FILE", visible ? 0 : NAN);
	if (count > MAX_ROWS)
		texts_add(&use->notes, "%zu more %ss, waited for %s in all, are left out.",
			  count - MAX_ROWS, use_resource_names[resource], time_str(rest_ns).text);
}

static void add_pool(struct use *use, const struct pool *pool)
{
	const struct sketch_tier *tier = &use->capture->tiers[pool->key.a];
	char name[METER_NAME_LEN];
	__u64 threads, busy_ns;
	struct use_row *row;

	tier_meter_name(name, tier->name, tier->cgroup);
	threads = meter_reading(facts_meter(&use->capture->facts, "tier", name), "threads")->last;
	threads = max(threads, pool->workers);
	if (threads < 2 || pool->jobs < POOL_JOBS || pool->key.a < SKETCH_FIXED_TIERS)
		return;
	/* An event loop that waits for a reply is free to take another job. */
	busy_ns = span(min(pool->peer_ns, pool->poll_ns), pool->busy_ns);
	row = row_add(use, USE_POOL, escape(tier->name).text, why_str("--comm", tier->name).text);
	row_set(row, USE_UTILISATION, percent_of(busy_ns, (double)threads * use->traced_ns), "% busy",
		HOT_PERCENT);
	if (pool->unqueued_jobs < pool->jobs / 2)
		row_set(row, USE_SATURATION, (double)pool->inbox_ns / use->traced_ns, "jobs waiting",
			threads);
	row_figure(row, "threads", threads);
	row_figure(row, "jobs", pool->jobs);
}

/* Why the absence of a wait for a lock or a pipe would prove nothing, or NULL. */
static const char *blindness(const struct use *use)
{
	if (!use->capture->hello.version)
		return "the module is not loaded, or may not be read";
	if (use->losses.stopped)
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

	add_open_waits(use);
	map_sort(&traced->objects, by_wait);
	add_objects(use, USE_LOCK, SKETCH_WHY_LOCK, !blind);
	add_objects(use, USE_PIPE, SKETCH_WHY_FULL, !blind);
	map_for_each(pool, &traced->pools)
		add_pool(use, pool);
	if (!blind)
		return;
	row_add(use, USE_POOL, "any", "sketch why FILE");
	texts_add(&use->notes, "Locks, pipes and pools may be missed: %s.", blind);
}

void traced_free(struct use_traced *traced)
{
	map_free(&traced->objects);
	map_free(&traced->pools);
	map_free(&traced->workers);
	map_free(&traced->disks);
	free(traced);
}
