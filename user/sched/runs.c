// SPDX-License-Identifier: GPL-2.0
#include "lib/util.h"
#include "sched/runs.h"

struct cpu {
	struct key key;
	struct sched_thread *latest;
	__u64 latest_ns;	/* when that got it */
	__u64 first_ns;		/* when the first did */
	__u64 forgotten_ns;	/* the end of the latest run that has left the ring */
	__u64 nr_runs;
	struct cpu_run ring[RUNS_REMEMBERED];
};

static struct cpu *cpu_of(struct sched *sched, __u32 id)
{
	return map_get_within(&sched->cpus, (struct key){ .a = id }, sizeof(struct cpu),
			      SCHED_MAX_ROWS);
}

struct sched_thread *runs_thread(struct sched *sched, __u32 tid)
{
	return map_get_within(&sched->threads, (struct key){ .a = tid }, sizeof(struct sched_thread),
			      RUNS_MAX_THREADS);
}

static void remember(struct sched *sched, __u32 id, const struct cpu_run *run)
{
	struct cpu *cpu = cpu_of(sched, id);
	struct cpu_run *place;

	for (unsigned int i = 0; i < sched->worst.count; i++)
		if (sched->worst.delays[i].cpu == id)
			delay_add_run(&sched->worst.delays[i], run);
	if (!cpu)
		return;
	place = &cpu->ring[cpu->nr_runs++ % RUNS_REMEMBERED];
	cpu->forgotten_ns = max(cpu->forgotten_ns, place->until_ns);
	*place = *run;
}

void runs_explain(struct sched *sched, const struct delay *delay)
{
	struct delay *kept = worst_add(&sched->worst, delay);
	const struct cpu *cpu = kept ? cpu_of(sched, delay->cpu) : NULL;

	if (!cpu)
		return;
	kept->forgotten = cpu->forgotten_ns > delay->from_ns;
	for (unsigned int i = 0; i < min(cpu->nr_runs, RUNS_REMEMBERED); i++)
		delay_add_run(kept, &cpu->ring[i]);
}

/* Only a run that was seen @whole is a sample of their length. */
static void end_run(struct sched *sched, struct sched_thread *thread, __u64 until_ns, bool whole)
{
	__u64 first_ns = sched->capture->first_ns;
	struct cpu_run run = {
		max(thread->from_ns, first_ns), until_ns, thread->who.tid, thread->who.tier,
	};
	struct tally tally;

	thread->open = false;
	if (until_ns <= run.from_ns)
		return;
	tally = tally_open(sched, &thread->who, thread->cpu);
	tally_sum(&tally, SUM_RUN_NS, until_ns - run.from_ns);
	if (whole && thread->from_ns >= first_ns)
		tally_sample(&tally, SPREAD_RUN, until_ns - run.from_ns);
	remember(sched, thread->cpu, &run);
	if (sched->saw_run)
		sched->saw_run(sched->observer, thread->cpu, &run);
}

void runs_end_last(struct sched *sched, struct sched_thread *thread)
{
	if (!thread->open)
		return;
	if (thread->handed_over) {
		end_run(sched, thread, thread->next_ns, true);
	} else if (thread->active_ns > thread->from_ns &&
		   thread->active_ns <= (thread->next_ns ?: sched->capture->last_ns)) {
		/* It exited or fell asleep for good, and at least its slices lasted this long. */
		thread->who.tier = thread->active_tier;
		end_run(sched, thread, thread->active_ns, false);
	}
	thread->open = false;
}

void runs_cut_short(struct sched *sched, struct sched_thread *thread, __u32 cpu, __u64 since_ns,
		    __u64 until_ns)
{
	if (thread->next_ns || thread->cpu != cpu) {
		since_ns = max(since_ns, thread->next_ns);
		runs_end_last(sched, thread);
	}
	thread->cpu = cpu;
	thread->from_ns = max(thread->from_ns, since_ns);
	end_run(sched, thread, until_ns, false);
}

/* Of a thread's first record: did nobody else get its CPU before it left? */
static bool ran_from_the_start(struct sched *sched, const struct sketch_wait *wait)
{
	const struct cpu *cpu = wait->nr_allowed ? cpu_of(sched, wait->last_cpu) : NULL;

	return cpu && (!cpu->first_ns || cpu->first_ns >= wait->start_ns);
}

static void leave(struct sched *sched, struct sched_thread *thread, const struct sketch_wait *wait)
{
	/* If another had the CPU by then, the records of some runs between are missing. */
	bool follows = thread->open && (!thread->next_ns || wait->start_ns <= thread->next_ns) &&
		       (!wait->nr_allowed || wait->last_cpu == thread->cpu);

	if (wait->kind == SKETCH_KIND_FORK) {
		runs_end_last(sched, thread);
		thread->who.life++;
	} else if (wait->header.flags & SKETCH_WAIT_PARTIAL) {
		runs_end_last(sched, thread);
	} else if (follows) {
		/* A run with an exec in it belongs to the new program. */
		thread->who.tier = wait->tier;
		end_run(sched, thread, wait->start_ns, true);
	} else if (thread->from_ns) {
		runs_end_last(sched, thread);
	} else if (ran_from_the_start(sched, wait)) {
		thread->who = (struct who){ wait->tid, wait->tgid, 0, wait->tier };
		thread->cpu = wait->last_cpu;
		end_run(sched, thread, wait->start_ns, false);
	}
}

static void arrive(struct sched *sched, struct sched_thread *thread, const struct sketch_wait *wait)
{
	struct cpu *cpu = cpu_of(sched, wait->cpu);
	struct sched_thread *before;

	thread->who = (struct who){ wait->tid, wait->tgid, thread->who.life, wait->tier };
	thread->cpu = wait->cpu;
	thread->from_ns = wait->ran_ns;
	thread->next_ns = 0;
	thread->handed_over = false;
	thread->open = true;
	if (!cpu || wait->ran_ns < cpu->latest_ns) {
		sched->unplaced++;
		return;
	}
	before = cpu->latest;
	if (before && before != thread && before->from_ns == cpu->latest_ns) {
		before->next_ns = wait->ran_ns;
		before->next_tier = wait->tier;
		before->handed_over = wait->behind_tier == before->who.tier;
	}
	cpu->first_ns = cpu->first_ns ?: wait->ran_ns;
	cpu->latest = thread;
	cpu->latest_ns = wait->ran_ns;
}

__u16 runs_switch(struct sched *sched, struct sched_thread *thread, const struct sketch_wait *wait)
{
	__u16 taker = thread->next_ns == wait->start_ns ? thread->next_tier : SKETCH_TIER_NONE;

	leave(sched, thread, wait);
	arrive(sched, thread, wait);
	return taker;
}
