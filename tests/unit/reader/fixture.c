// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "fixture.h"

void *add_record(struct chunk *chunk, enum sketch_record_type type, const void *record, size_t size)
{
	struct sketch_header *header = (void *)(chunk->data + chunk->size);

	assert(chunk->size + size <= CHUNK_MAX_DATA);
	memcpy(header, record, size);
	header->type = type;
	header->size = size;
	chunk->type = CHUNK_RECORDS;
	chunk->size += size;
	return header;
}

struct sketch_sketch *add_sketch(struct chunk *chunk, struct sketch_sketch sketch)
{
	return add_record(chunk, SKETCH_REC_SKETCH, &sketch, sizeof(sketch));
}

struct sketch_wait *add_wait(struct chunk *chunk, struct sketch_sketch *sketch,
			     struct sketch_wait wait)
{
	wait.tid = TID(wait.tier);
	wait.waker_tid = TID(wait.waker_tier);
	if (sketch) {
		sketch->nr_members++;
		sketch->header.size += sizeof(wait);
	}
	return add_record(chunk, SKETCH_REC_WAIT, &wait, sizeof(wait));
}

struct sketch_slice *add_slice(struct chunk *chunk, struct sketch_sketch *sketch,
			       struct sketch_slice slice)
{
	size_t size = (offsetof(struct sketch_slice, events) + 4 * slice.nr_events + 7) & ~7UL;

	slice.sketch = sketch->id;
	slice.tid = slice.tier == SKETCH_TIER_REMOTE ? 0 : TID(slice.tier);
	slice.until_ns = slice.until_ns ?: slice.end_ns;
	sketch->nr_members++;
	sketch->header.size += size;
	return add_record(chunk, SKETCH_REC_SLICE, &slice, size);
}

void add_tier(struct chunk *chunk, unsigned int id, const char *name)
{
	char cgroup[SKETCH_CGROUP_LEN];

	snprintf(cgroup, sizeof(cgroup), "/%s", name);
	add_tier_in(chunk, id, name, cgroup);
}

void add_tier_in(struct chunk *chunk, unsigned int id, const char *name, const char *cgroup)
{
	struct sketch_tier tier = { .id = id };

	snprintf(tier.name, sizeof(tier.name), "%s", name);
	snprintf(tier.program, sizeof(tier.program), "%s", name);
	snprintf(tier.cgroup, sizeof(tier.cgroup), "%s", cgroup);
	add_record(chunk, SKETCH_REC_TIER, &tier, SKETCH_TIER_SIZE(strlen(tier.cgroup)));
}

void add_names(struct chunk *chunk)
{
	struct sketch_hello hello = {
		.version = SKETCH_ABI_VERSION, .cpus = 2, .arch = "x86_64", .release = "6.12.0",
	};
	struct sketch_event read = { .id = READ, .name = "read" };
	struct sketch_event write = { .id = WRITE, .name = "write" };

	add_record(chunk, SKETCH_REC_HELLO, &hello, sizeof(hello));
	add_record(chunk, SKETCH_REC_EVENT, &read, sizeof(read));
	add_record(chunk, SKETCH_REC_EVENT, &write, sizeof(write));
	add_tier(chunk, CLIENT, "client");
	add_tier(chunk, APP, "app");
	add_tier(chunk, DB, "db");
	add_tier(chunk, HOLDER, "holder");
	add_tier(chunk, SPINNER, "spinner");
}

/* A slice that reads a message sent 100 us earlier, runs for 100 us and writes one. */
static struct sketch_slice hop(__u32 id, __u16 tier, __u16 flags, __u64 sent_ns, __u64 sleep_ns)
{
	return (struct sketch_slice){
		.header.flags = flags, .id = id, .parent = id - 1, .tier = tier,
		.from_tier = flags & SKETCH_SLICE_REPLY ? tier + 1 : tier - 1,
		.kind = SKETCH_KIND_TCP, .object = 80, .sent_ns = sent_ns,
		.start_ns = sent_ns + 100 * USEC, .end_ns = sent_ns + 200 * USEC + sleep_ns,
		.time_ns = { [SKETCH_TIME_RUN] = 100 * USEC, [SKETCH_TIME_SLEEP] = sleep_ns },
		.nr_events = 2,
		.events = { 1 << SKETCH_EVENT_BITS | READ, 1 << SKETCH_EVENT_BITS | WRITE },
	};
}

struct sketch_sketch *add_request(struct chunk *chunk, __u64 id, __u64 offset, __u64 delay)
{
	__u64 start = T0 + offset, end = start + REQUEST_NS + delay;
	struct sketch_wait sleep = {
		.tier = DB, .kind = SKETCH_KIND_TIMER, .reason = SKETCH_WHY_SLEEP,
		.start_ns = start + 350 * USEC, .woken_ns = start + 350 * USEC + delay,
		.ran_ns = start + 350 * USEC + delay,
	};
	struct sketch_sketch *sketch;

	add_wait(chunk, NULL, sleep);
	add_wait(chunk, NULL,
		 (struct sketch_wait){
			 .tier = CLIENT,
			 .waker_tier = APP,
			 .behind_tier = SPINNER,
			 .kind = SKETCH_KIND_TCP,
			 .start_ns = start + 10 * USEC,
			 .woken_ns = end - 300 * USEC,
			 .ran_ns = end - 50 * USEC,
		 });
	sketch = add_sketch(chunk, (struct sketch_sketch){
		.id = id, .start_ns = start, .latency_ns = end - start, .shape = REQUEST_SHAPE,
		.nr_stages = 3,
		.stages = { { CLIENT, 0, 0, 300 * USEC }, { APP, 0, 0, 400 * USEC },
			    { DB, 1, 0, 200 * USEC + delay } },
	});
	add_slice(chunk, sketch,
		  hop(4, APP, SKETCH_SLICE_REPLY | SKETCH_SLICE_RESPONSE, end - 500 * USEC, 0))
		->asked_ns = start;
	add_slice(
		chunk, sketch,
		hop(3, DB, SKETCH_SLICE_REQUEST | SKETCH_SLICE_RESPONSE, start + 200 * USEC, delay))
		->asked_ns = start + 200 * USEC;
	add_wait(chunk, sketch, sleep);
	add_slice(chunk, sketch, hop(2, APP, SKETCH_SLICE_REQUEST, start, 0));
	add_slice(chunk, sketch, (struct sketch_slice){
		.header.flags = SKETCH_SLICE_ROOT | SKETCH_SLICE_ANSWER, .id = 1, .tier = CLIENT,
		.start_ns = start - 20 * USEC, .until_ns = end, .end_ns = end + 20 * USEC,
	});
	return sketch;
}

void add_lock_holder(struct chunk *chunk)
{
	__u64 start = T0 + SEC;
	struct sketch_wait lock = {
		.tier = APP, .waker_tier = HOLDER, .kind = SKETCH_KIND_FUTEX, .object = 0x1000,
		.reason = SKETCH_WHY_LOCK, .start_ns = start + MSEC, .woken_ns = start + 11 * MSEC,
		.ran_ns = start + 11 * MSEC,
	};
	struct sketch_sketch *sketch;

	add_wait(chunk, NULL, lock);
	add_wait(chunk, NULL, (struct sketch_wait){
		.tier = HOLDER, .behind_tier = SPINNER, .kind = SKETCH_KIND_BLOCK,
		.object = 254 << 20, .reason = SKETCH_WHY_IO, .start_ns = start - 5 * MSEC,
		.woken_ns = start + 7 * MSEC, .ran_ns = start + 10 * MSEC,
	});
	sketch = add_sketch(chunk, (struct sketch_sketch){
		.id = 2, .start_ns = start, .latency_ns = 12 * MSEC, .shape = 8, .nr_stages = 1,
		.stages = { { APP, 0, 0, 12 * MSEC } },
	});
	add_slice(chunk, sketch, (struct sketch_slice){
		.header.flags = SKETCH_SLICE_ROOT, .id = 1, .tier = APP, .start_ns = start,
		.end_ns = start + 12 * MSEC,
		.time_ns = { [SKETCH_TIME_RUN] = 2 * MSEC, [SKETCH_TIME_LOCK] = 10 * MSEC },
	});
	add_wait(chunk, sketch, lock);
}
