/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A simulated machine that drives the engine as the probes do, and keeps its own
 * account of what happened. A CPU is only a set of rings and a clock to the
 * engine, so any number of tasks may run on one.
 */
#ifndef ENGINE_MACHINE_H
#define ENGINE_MACHINE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "engine/channel.h"
#include "engine/events.h"
#include "engine/stitcher.h"
#include "engine/transfer.h"

#define US		1000ULL
#define CPUS		4
#define MAX_SHARDS	4
#define MAX_TASKS	1024
#define TIERS		1024
#define EVENTS		(1 << SKETCH_EVENT_BITS)
#define MAX_RESULTS	4096
#define BOOT_NS		(1000 * SKE_SECOND)
#define TICK_NS		(100 * SKE_MS)
#define MAX_AGE_NS	(30 * SKE_SECOND)

#define TEST(name)	cmocka_unit_test_setup_teardown(name, start_test, end_test)

enum { CLIENT = SKETCH_FIXED_TIERS, FRONT, BACK, STORE };

/* A field left 0 gets a roomy default. */
struct setup {
	u32 shards, ring_bytes, objects, pending, shapes, edges;
	u32 first_ring;		/* the CPU that stitchers read first */
	bool no_sink;
};

struct task {
	struct ske_thread t;
	u32 cpu;
	enum ske_run_state state;
	bool woken, dead;
	u64 since, woken_ns;
	u64 run_ns, queued_ns, blocked_ns;

	/* The call in progress. */
	u16 event;
	struct end *in, *out;
	u32 moved, collected;
};

/* A finished sketch, as the sink saw it. */
struct result {
	struct sketch_sketch sketch;
	u64 time_ns[SKETCH_MAX_TIERS][SKETCH_TIMES];
	u64 requests_sum;	/* of the times at which its requests were sent, which tells them apart */
	u32 slices, waits;
	u16 slice_flags;
	bool is_provisional;
};

struct machine {
	struct setup setup;
	struct ske_cpu cpus[CPUS];
	struct ske_stitcher *shards[MAX_SHARDS];
	struct ske_objects *objects;
	u64 now, lag[CPUS];
	u32 pool_size, nr_tasks, nr_results, kicks, last_inode;
	struct task *tasks[MAX_TASKS];

	/* The truth. */
	u64 events[EVENTS];
	u64 run_ns, queued_ns, blocked_ns, wakeups;
	bool skewed, filtered;
};

extern struct machine machine;
extern struct result results[MAX_RESULTS];

/* machine.c */
void boot(struct setup setup);
void halt(void);
int start_test(void **state);
int end_test(void **state);
u64 random_below(u64 *seed, u64 limit);

struct task *spawn(u16 tier);
struct task *spawn_in(u16 tier, u32 tgid);
struct task *fork_task(struct task *parent);
void end_task(struct task *task);
void count(struct task *task, unsigned int event);
void block(struct task *task);
void preempt(struct task *task);
void run(struct task *task);
void wake(struct task *waker, struct task *wakee, unsigned int how);
void interrupt(struct task *wakee, enum ske_wake_source source, unsigned int how);

void flush(bool all);
void stitch(void);
void tick(void);
void view(void);
void pass_time(u64 ns);
void pause_tracing(void);
void resume_tracing(void);
void stop(void);

static inline void elapse(u64 ns)
{
	machine.now += ns;
}

static inline struct ske_cpu *cpu_of(const struct task *task)
{
	return &machine.cpus[task->cpu];
}

static inline u64 clock_of(const struct task *task)
{
	return machine.now - machine.lag[task->cpu];
}

#endif
