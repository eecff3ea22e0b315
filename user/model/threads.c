// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's CPU time is the sum of its runs, which lie between its waits. A wait record tells when
 * a run began, but only the thread's next one, perhaps seconds later, tells when it ended. So a run
 * stays open until then, and meanwhile notes who got its CPU next.
 *
 * A lost record may have been a thread's next wait, so no run is believed across a loss. Runs also
 * often miss a thread's first and last. Slices miss what a thread did after it last ended one.
 * Both can only be too low, so where a thread's slices add up to more than its runs, the
 * difference is added as a run on no known CPU.
 */
#include <string.h>

#include "capture/hosts.h"
#include "lib/text.h"
#include "model/model.h"

struct cpu_state {
	__u32 key;
	struct task *latest;
	__u64 latest_ns;	/* when that task got it */
	__u64 first_ns;		/* when the first did */
};

/* The kernel cuts a name at 15 bytes, and a tier's has lost the thread's index. */
static bool is_called(const struct sketch_tier *tier, const char *comm)
{
	size_t length = strlen(tier->name);
	const char *index;

	if (!strncmp(tier->name, comm, SKETCH_NAME_LEN - 1) ||
	    (tier->program[0] && !strncmp(tier->program, comm, SKETCH_NAME_LEN - 1)))
		return true;
	if (strncmp(tier->name, comm, length) || !comm[length] || !strchr("-_/:#. ", comm[length]))
		return false;
	index = comm + length + 1;
	return *index && !index[strspn(index, DIGITS)];
}

bool focus_matches(const struct focus *focus, const struct sketch_tier *tier, __u32 tid, __u32 tgid)
{
	return (!focus->pid || focus->pid == tid || focus->pid == tgid) &&
	       (!focus->comm || is_called(tier, focus->comm)) &&
	       (!focus->cgroup || cgroup_is_within(tier->cgroup, focus->cgroup));
}

bool focus_matches_thread(const struct focus *focus, const struct sketch_tier *tier,
			  const char *comm, __u32 tid, __u32 tgid)
{
	struct focus rest = *focus;

	if (focus->comm && comm[0] && !strncmp(comm, focus->comm, SKETCH_NAME_LEN - 1))
		rest.comm = NULL;
	return focus_matches(&rest, tier, tid, tgid);
}

bool is_recorder(const struct capture *capture, __u32 tid, __u32 tgid)
{
	__u32 recorder = capture->facts.recorder;

	return recorder && (tid == recorder || tgid == recorder);
}

bool is_watched(const struct model *model, __u16 tier, __u32 tid, __u32 tgid)
{
	const struct capture *capture = model->capture;

	if (tier == SKETCH_TIER_NONE)
		return false;
	if (focus_is_set(&model->focus))
		return focus_matches(&model->focus, &capture->tiers[tier], tid, tgid);
	return !is_kernel_tier(capture, tier) && !is_recorder(capture, tid, tgid);
}

enum activity wait_activity(const struct sketch_wait *wait)
{
	switch (wait->reason) {
	case SKETCH_WHY_LOCK:
		return TIME_LOCK;
	case SKETCH_WHY_IO:
	case SKETCH_WHY_MEMORY:
		return TIME_DEVICE;
	case SKETCH_WHY_FULL:
		return TIME_FULL;
	case SKETCH_WHY_CPU:
		return TIME_QUEUED;
	default:
		return wait->call == SKETCH_CALL_SLEEP ||
		       (wait->reason == SKETCH_WHY_SLEEP && wait->sketch) ? TIME_SLEEP : TIME_IDLE;
	}
}

__u64 active_ns(const __u64 time_ns[ACTIVITIES])
{
	__u64 total = 0;

	for (unsigned int i = 0; i < TIME_IDLE; i++)
		total += time_ns[i];
	return total;
}

struct thread *model_thread(struct model *model, __u32 tid, __u16 tier)
{
	struct threads *threads = &model->threads;
	struct task **recent = &threads->recent[tid % ARRAY_SIZE(threads->recent)];
	struct thread *thread;

	if (*recent && (*recent)->key == tid && (*recent)->latest->key.tier == tier)
		return (*recent)->latest;
	thread = hashmap_get_within(&threads->all, MAX_ENTRIES, (struct thread_key){ tid, tier });
	if (!thread) {
		model->folded++;
		thread = hashmap_get(&threads->all, (struct thread_key){ 0, tier });
	}
	thread->task = thread->task ?: hashmap_get(&threads->tasks, thread->key.tid);
	thread->task->latest = thread;
	*recent = thread->task;
	return thread;
}

static void seen(struct thread *thread, __u64 from_ns, __u64 until_ns)
{
	thread->first_ns = min(thread->first_ns ?: from_ns, from_ns);
	thread->last_ns = max(thread->last_ns, until_ns);
}

void threads_add_slice(struct model *model, const struct sketch_slice *slice)
{
	struct thread *thread = model_thread(model, slice->tid, slice->tier);
	__u64 first_ns = model->capture->first_ns;
	/* It may have run for all of its time before the capture. */
	__u64 ns = span(span(slice->start_ns, first_ns), slice_cpu_ns(slice));

	thread->slices_ns += ns;
	thread->task->slices_ns += ns;
	seen(thread, max(slice->start_ns, first_ns), slice->end_ns);
	if (slice->end_ns >= thread->task->active_ns) {
		thread->task->active_ns = slice->end_ns;
		thread->task->active = thread;
	}
	model_notify(model, slice, thread, slice);
}

void wait_add_to(struct durations waits[SKETCH_REASONS], const struct wait *wait)
{
	if (was_blocked(&wait->record))
		durations_add(&waits[wait->record.reason], blocked_ns(&wait->record));
	if (wait->is_timed)
		durations_add(&waits[SKETCH_WHY_CPU], wait_queued_ns(wait));
}

void threads_add_wait(const struct wait *wait)
{
	const struct sketch_wait *record = &wait->record;
	struct thread *thread = wait->thread;

	seen(thread, record->start_ns, record->ran_ns);
	wait_add_to(thread->waits, wait);
	if (was_blocked(record))
		thread->time_ns[wait_activity(record)] += blocked_ns(record);
	thread->time_ns[TIME_QUEUED] += wait_queued_ns(wait);
}

static void add_run(struct model *model, const struct run *run)
{
	run->thread->time_ns[TIME_RUN] += run->ns;
	run->thread->task->runs_ns += run->ns;
	seen(run->thread, run->from_ns, run->until_ns);
	model_notify(model, run, run);
}

/* The run counts for @thread, which after an exec is not the one that began it. */
static void end_run(struct model *model, struct thread *thread, __u64 until_ns, bool seen_ending)
{
	const struct host *host = host_of_tier(model->capture, thread->key.tier);
	struct task *task = thread->task;
	__u64 from_ns = max(task->ran_ns, host ? host->first_ns : model->capture->first_ns);

	task->runner = NULL;
	/* A thread that was only glimpsed has run, if for no time that is known. */
	if (until_ns > from_ns || (until_ns == from_ns && task->was_found))
		add_run(model, &(struct run){
			thread, from_ns, until_ns, until_ns - from_ns, task->cpu,
			seen_ending && task->ran_ns == from_ns && !task->was_found,
		});
}

/* End a run that no wait record follows. It was over by @latest_ns. */
static void end_last_run(struct model *model, struct task *task, __u64 latest_ns)
{
	if (task->runner && task->handed_over)
		end_run(model, task->runner, task->next_ns, true);
	/* It exited or fell asleep for good, and at least its slices lasted this long. */
	else if (task->runner && task->losses == model->threads.losses &&
		 task->active_ns > task->ran_ns &&
		 task->active_ns <= min(task->next_ns ?: latest_ns, latest_ns))
		end_run(model, task->active, task->active_ns, false);
	task->runner = NULL;
}

void threads_end_running(struct model *model, struct thread *thread, __u32 cpu, __u64 since_ns,
			 __u64 until_ns)
{
	struct task *task = thread->task;

	if (!thread->key.tid)
		return;
	if (task->next_ns || task->cpu != cpu) {
		since_ns = max(since_ns, task->next_ns);
		end_last_run(model, task, since_ns);
	}
	task->cpu = cpu;
	task->ran_ns = max(task->ran_ns, since_ns);
	end_run(model, thread, until_ns, false);
}

static struct cpu_state *cpu_of(struct model *model, __u32 id)
{
	return hashmap_get_within(&model->threads.cpus, TRACE_MAX_CPUS, id);
}

/* Of a task's first record: did nobody else get its CPU before it left? */
static bool ran_from_the_start(struct model *model, const struct sketch_wait *wait)
{
	const struct cpu_state *cpu = wait->nr_allowed ? cpu_of(model, wait->last_cpu) : NULL;

	return cpu && (!cpu->first_ns || cpu->first_ns >= wait->start_ns);
}

static void leave_cpu(struct model *model, struct thread *thread, const struct sketch_wait *wait,
		      __u32 losses)
{
	struct task *task = thread->task;
	/* If another had the CPU by then, the records of some runs between are missing. */
	bool follows = task->runner && task->losses == losses &&
		       (!task->next_ns || wait->start_ns <= task->next_ns) &&
		       (!wait->nr_allowed || wait->last_cpu == task->cpu);

	if (wait->kind == SKETCH_KIND_FORK || wait->header.flags & SKETCH_WAIT_PARTIAL) {
		end_last_run(model, task, wait->start_ns);
		task->life += wait->kind == SKETCH_KIND_FORK;
	} else if (follows) {
		end_run(model, thread, wait->start_ns, true);
	} else if (task->ran_ns) {
		end_last_run(model, task, wait->start_ns);
	} else if (!losses && ran_from_the_start(model, wait)) {
		task->cpu = wait->last_cpu;
		end_run(model, thread, wait->start_ns, false);
	}
}

static void get_cpu(struct model *model, struct thread *thread, const struct sketch_wait *wait,
		    __u32 losses)
{
	struct cpu_state *cpu = cpu_of(model, wait->cpu);
	struct task *task = thread->task, *before;

	task->runner = thread;
	task->cpu = wait->cpu;
	task->ran_ns = wait->ran_ns;
	task->losses = losses;
	task->next_ns = 0;
	task->handed_over = false;
	task->was_found = wait->header.flags & SKETCH_WAIT_NO_SWITCH;
	if (!cpu || wait->ran_ns < cpu->latest_ns) {
		model->threads.unplaced++;
		return;
	}
	before = cpu->latest;
	if (before && before != task && before->runner && before->ran_ns == cpu->latest_ns) {
		before->next_ns = wait->ran_ns;
		before->next_tier = wait->tier;
		before->handed_over = wait->behind_tier == before->runner->key.tier &&
				      before->losses == losses;
	}
	cpu->first_ns = cpu->first_ns ?: wait->ran_ns;
	cpu->latest = task;
	cpu->latest_ns = wait->ran_ns;
}

/* The first release's records may not say, but the task's previous run does. */
static __u32 last_cpu_of(const struct task *task, const struct sketch_wait *wait)
{
	if (wait->kind == SKETCH_KIND_FORK || wait->header.flags & SKETCH_WAIT_PARTIAL)
		return wait->cpu;
	if (wait->nr_allowed)
		return wait->last_cpu;
	return task->ran_ns ? task->cpu : wait->cpu;
}

/* End the thread's run and begin its next. The record is not yet clipped. */
void threads_switch(struct model *model, struct wait *wait)
{
	const struct sketch_wait *record = &wait->record;
	struct task *task = wait->thread->task;

	wait->thread->tgid = record->tgid ?: wait->thread->tgid;
	wait->thread->prio = record->prio;
	wait->last_cpu = last_cpu_of(task, record);
	wait->preempted_by = SKETCH_TIER_NONE;
	if (!task->key || record->ran_ns < task->ran_ns) {
		model->threads.unplaced++;
		return;
	}
	if (record->header.flags & SKETCH_WAIT_LAST) {
		if (task->runner)
			end_run(model, wait->thread, min(task->next_ns ?: ~0ULL, record->ran_ns),
				!(record->header.flags & SKETCH_WAIT_NO_SWITCH));
		task->ran_ns = record->ran_ns;
		return;
	}
	if (task->next_ns == record->start_ns)
		wait->preempted_by = task->next_tier;
	leave_cpu(model, wait->thread, record, wait->losses);
	get_cpu(model, wait->thread, record, wait->losses);
	task->was_woken = was_woken(record);
	task->queued_on = task->was_woken ? record->cpu : wait->last_cpu;
}

void threads_finish(struct model *model)
{
	struct thread *thread;
	struct task *task;

	hashmap_for_each(task, &model->threads.tasks)
		end_last_run(model, task, model->capture->last_ns);
	hashmap_for_each(thread, &model->threads.all)
		if (thread->tgid)
			thread->task->latest = thread;
	hashmap_for_each(thread, &model->threads.all) {
		__u64 ns = min(span(thread->time_ns[TIME_RUN], thread->slices_ns),
			       span(thread->task->runs_ns, thread->task->slices_ns));

		/* Slices do not name the process. */
		thread->tgid = thread->tgid ?: thread->task->latest->tgid;
		if (ns)
			add_run(model, &(struct run){
				thread, thread->first_ns, thread->last_ns, ns, NO_CPU, false,
			});
	}
}

void threads_free(struct threads *threads)
{
	hashmap_free(&threads->all);
	hashmap_free(&threads->tasks);
	hashmap_free(&threads->cpus);
}
