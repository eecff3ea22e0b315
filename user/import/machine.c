// SPDX-License-Identifier: GPL-2.0
/* The engine's surroundings: its memory, its CPUs, and the work of the module's own threads. */
#include <stdlib.h>

#include "import/machine.h"
#include "kmod/engine/objects.h"

#define RING_BYTES	(1 << 20)
#define MAX_AGE_NS	(30 * SEC)

void *ske_zalloc(size_t count, size_t size)
{
	return must_zalloc(count, size);
}

void ske_zfree(void *memory)
{
	free(memory);
}

/* No pipe or socket is ever named. */
bool ske_ref_is_empty(const struct ske_ref *ref)
{
	return true;
}

/* The ring is looked at after every event instead. */
static void ignore_kick(struct ske_cpu *cpu)
{
}

void machine_init(struct replay *replay)
{
	ske_list_init(&replay->busy);
	ske_cpu_init(&replay->lender, 0, 1, RING_BYTES);
	replay->lender.objects = ske_objects_create(64);
	replay->stitcher = ske_stitcher_create(&(struct ske_stitcher_config){
		.pending = 4096, .shapes = 256, .edges = 256, .tiers = STREAM_TIERS, .nr_rings = 1,
		.max_age_ns = MAX_AGE_NS,
	});
	replay->stitcher->rings[0] = replay->lender.default_ring;
	replay->stitcher->sink = &replay->stream.stitched;
}

static void free_task(struct replay *replay, struct task *task)
{
	free(task);
}

void machine_free(struct replay *replay)
{
	tasks_visit(replay, free_task);
	for (size_t i = 0; i < TRACE_MAX_CPUS; i++)
		free(replay->cpus[i]);
	ske_stitcher_destroy(replay->stitcher);
	ske_objects_destroy(replay->lender.objects);
	ske_cpu_destroy(&replay->lender);
}

/* How many CPUs there are is known only at the end, so all write to one ring. */
struct cpu *machine_cpu(struct replay *replay, __u32 id)
{
	struct cpu *cpu = replay->cpus[id];

	if (cpu)
		return cpu;
	cpu = must_zalloc(1, sizeof(*cpu));
	ske_cpu_init(&cpu->engine, id, 1, 1);
	ske_cpu_destroy(&cpu->engine);
	cpu->engine.rings = replay->lender.rings;
	cpu->engine.default_ring = replay->lender.default_ring;
	cpu->engine.objects = replay->lender.objects;
	cpu->engine.kick = ignore_kick;
	cpu->engine.max_age_ns = MAX_AGE_NS;
	replay->cpus[id] = cpu;
	return cpu;
}

void machine_stitch(struct replay *replay, bool only_if_filling)
{
	const struct ske_ring *ring = replay->lender.default_ring;

	if (only_if_filling && ring->head - ring->tail < RING_BYTES / 8)
		return;
	for (__u32 passes = ske_stitcher_begin(replay->stitcher, replay->now_ns); passes; passes--)
		ske_stitcher_pass(replay->stitcher, passes);
}

void machine_sweep(struct replay *replay)
{
	machine_stitch(replay, false);
	ske_stitcher_expire(replay->stitcher);
	for (struct ske_list *node = replay->busy.next, *next; node != &replay->busy; node = next) {
		struct task *task = container_of(node, struct task, busy);
		struct ske_thread *thread = &task->thread;
		struct cpu *cpu = replay->cpus[thread->cpu];

		next = node->next;
		/* A gap on its CPU may yet be reported, so it is charged only as far as it was seen. */
		ske_thread_flush(&cpu->engine, thread, false,
				 thread->state == SKE_RUNNING ? cpu->last_ns : replay->now_ns);
		if (thread->state != SKE_RUNNING && ske_thread_is_flushed(thread)) {
			ske_list_remove(node);
			ske_list_init(node);
		}
		machine_stitch(replay, true);
	}
}

void machine_stop(struct replay *replay)
{
	tasks_visit(replay, task_suspend);
	machine_stitch(replay, false);
	ske_stitcher_finish_all(replay->stitcher);
}

void keep_event(struct replay *replay, const struct cpu *cpu, struct event event)
{
	event.time_ns = replay->now_ns;
	event.cpu = cpu->engine.id;
	event.tid = tid_on(cpu);
	stream_event(&replay->stream, &event);
}
