// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "engine/objects.h"
#include "engine/transfer.h"
#include "engine/wakeup.h"
#include "traffic.h"

#define MAX_CPUS	256
#define CPUS_PER_SHARD	16
#define RING_BYTES	(512 * 1024)
#define MESSAGE_BYTES	100
#define STORE_CALLS	8
#define STEP_NS		2000

enum { CLIENT, SERVER, STORE, ROLES };

/* A client and those who serve it. Connection N leads from role N to the next. */
struct party {
	struct ske_thread threads[ROLES];
	u32 calls[ROLES - 1];
};

struct traffic {
	struct traffic_plan plan;
	struct ske_cpu cpus[MAX_CPUS];
	struct party parties[MAX_CPUS];
	struct ske_stitcher *shards[TRAFFIC_MAX_SHARDS];
	struct ske_objects *objects;
	u32 nr_parties, nr_shards;
	u64 now, requests;
	bool kicked;
};

static void *must(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

static void on_kick(struct ske_cpu *cpu)
{
	container_of(cpu - cpu->id, struct traffic, cpus[0])->kicked = true;
}

static void start_engine(struct traffic *traffic)
{
	struct ske_stitcher_config config = {
		.pending = 4096, .shapes = 256, .edges = 4096, .tiers = 2048,
		.nr_rings = traffic->plan.cpus, .max_age_ns = 30 * SKE_SECOND,
	};

	traffic->objects = must(ske_objects_create(4096));
	for (u32 shard = 0; shard < traffic->nr_shards; shard++) {
		traffic->shards[shard] = must(ske_stitcher_create(&config));
		traffic->shards[shard]->shards = traffic->shards;
		traffic->shards[shard]->shard_mask = traffic->nr_shards - 1;
	}
	for (u32 id = 0; id < traffic->plan.cpus; id++) {
		struct ske_cpu *cpu = &traffic->cpus[id];

		if (ske_cpu_init(cpu, id, traffic->nr_shards, RING_BYTES / traffic->nr_shards))
			abort();
		cpu->objects = traffic->objects;
		cpu->kick = on_kick;
		cpu->max_age_ns = config.max_age_ns;
		cpu->has_sink = traffic->plan.has_sink;
		for (u32 shard = 0; shard < traffic->nr_shards; shard++)
			traffic->shards[shard]->rings[id] = &cpu->rings[shard];
	}
}

struct traffic *traffic_start(struct traffic_plan plan)
{
	struct traffic *traffic = must(calloc(1, sizeof(*traffic)));
	u32 stride = plan.busy_every ?: 1;

	traffic->plan = plan;
	traffic->nr_parties = plan.cpus / stride;
	traffic->nr_shards = max(plan.cpus / CPUS_PER_SHARD, 1U);
	traffic->now = 1000 * SKE_SECOND;
	start_engine(traffic);
	for (u32 i = 0; i < traffic->nr_parties * ROLES; i++) {
		struct ske_thread *t = &traffic->parties[i / ROLES].threads[i % ROLES];
		u32 id = (i / ROLES + i % ROLES) * stride % plan.cpus;

		t->tid = i + 1;
		t->tgid = i + 1;
		t->ctx.tier = SKETCH_FIXED_TIERS + i % ROLES;
		ske_thread_init(&traffic->cpus[id], t, SKE_RUNNING, traffic->now);
	}
	return traffic;
}

static struct ske_ref end_of(const struct party *party, u32 connection, bool server)
{
	u32 tid = party->threads[connection].tid;

	return (struct ske_ref) {
		.key = ske_hash64(tid) | 1,
		.label = 8080 + connection,
		.position = party->calls[connection] * MESSAGE_BYTES,
		.identity = 2 * tid + server,
		.kind = SKETCH_KIND_TCP,
		.flags = SKE_REF_CONNECTION | SKE_REF_LOCAL | SKE_REF_SEQUENCED |
			 (server ? SKE_REF_SERVER | SKE_REF_SIDE : SKE_REF_CLIENT),
	};
}

/* One message, for which its reader has blocked. Returns the time after it. */
static u64 pass(struct traffic *traffic, struct party *party, u32 connection, bool reply, u64 now)
{
	struct ske_thread *from = &party->threads[connection + reply];
	struct ske_thread *to = &party->threads[connection + !reply];
	struct ske_cpu *here = &traffic->cpus[from->cpu], *there = &traffic->cpus[to->cpu];

	to->op.type = SKE_OP_RECEIVE;
	to->op.in = end_of(party, connection, !reply);
	ske_switch_out(there, to, true, now);

	now += STEP_NS / 2;
	from->op.type = SKE_OP_SEND;
	from->op.flags = 0;
	from->op.out = end_of(party, connection, reply);
	ske_connection_send(here, from, now);
	ske_wake_by_kernel(to, SKETCH_KIND_IRQ, 0, 0, now);
	ske_connection_sent(here, from, MESSAGE_BYTES, now);
	ske_count(here, from, SKE_FIRST_SYSCALL_EVENT);

	now += STEP_NS / 2;
	ske_switch_in(there, to, SKETCH_TIER_NONE, now);
	ske_connection_receive(there, to, MESSAGE_BYTES, now);
	ske_count(there, to, SKE_FIRST_SYSCALL_EVENT + 1);
	party->calls[connection] += reply;
	return now;
}

static u64 request(struct traffic *traffic, struct party *party, u64 now)
{
	u32 every = traffic->plan.heavy_every;
	u32 store_calls = every && party->calls[CLIENT] % every == 0 ? STORE_CALLS : 0;

	now = pass(traffic, party, CLIENT, false, now);
	while (store_calls--) {
		now = pass(traffic, party, SERVER, false, now);
		now = pass(traffic, party, SERVER, true, now);
	}
	return pass(traffic, party, CLIENT, true, now);
}

static void stitch(struct traffic *traffic)
{
	traffic->kicked = false;
	for (u32 i = 0; i < traffic->nr_shards; i++)
		for (u32 passes = ske_stitcher_begin(traffic->shards[i], traffic->now); passes; passes--)
			ske_stitcher_pass(traffic->shards[i], passes);
}

/* In rounds of one request from each client, so @requests is rounded up. */
void traffic_run(struct traffic *traffic, u32 requests)
{
	for (u64 goal = traffic->requests + requests; traffic->requests < goal;) {
		u64 began = traffic->now;

		for (u32 i = 0; i < traffic->nr_parties; i++)
			traffic->now = request(traffic, &traffic->parties[i], began);
		traffic->requests += traffic->nr_parties;
		if (traffic->kicked)
			stitch(traffic);
	}
	stitch(traffic);
}

/* Frees @traffic. */
struct traffic_totals traffic_stop(struct traffic *traffic)
{
	struct traffic_totals totals = { .requests = traffic->requests, .shards = traffic->nr_shards };

	for (u32 i = 0; i < traffic->nr_parties * ROLES; i++) {
		struct ske_thread *t = &traffic->parties[i / ROLES].threads[i % ROLES];

		ske_thread_end(&traffic->cpus[t->cpu], t, true, traffic->now);
	}
	stitch(traffic);
	for (u32 shard = 0; shard < traffic->nr_shards; shard++) {
		struct ske_stitcher *s = traffic->shards[shard];

		ske_stitcher_finish_all(s);
		for (u32 i = 0; i < SKE_COUNTERS; i++)
			totals.counters[i] += s->counters[i];
		for (u32 id = 0; id < traffic->plan.cpus; id++)
			totals.bytes[shard] += s->rings[id]->read;
		ske_stitcher_destroy(s);
	}
	for (u32 id = 0; id < traffic->plan.cpus; id++) {
		for (u32 i = 0; i < SKE_COUNTERS; i++)
			totals.counters[i] += traffic->cpus[id].counters[i];
		ske_cpu_destroy(&traffic->cpus[id]);
	}
	ske_objects_destroy(traffic->objects);
	free(traffic);
	return totals;
}

/* How much more the busiest shard has read than its fair share: 0.1 is 10%. */
double traffic_imbalance(const struct traffic_totals *totals)
{
	u64 most = 0, sum = 0;

	for (u32 i = 0; i < totals->shards; i++) {
		most = max(most, totals->bytes[i]);
		sum += totals->bytes[i];
	}
	return (double)most * totals->shards / (double)sum - 1;
}
