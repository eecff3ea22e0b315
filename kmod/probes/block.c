// SPDX-License-Identifier: GPL-2.0
/*
 * Attributes waits to block devices. A wait is for a device if it ends at a block
 * completion, directly or through kernel threads, each of which inherits the completion
 * from its waker. In a stack of devices the top one completes last, and so is the one
 * reported.
 */
#include <linux/interrupt.h>
#include <linux/kernel_stat.h>

#include "engine/wakeup.h"
#include "meter.h"
#include "sched.h"

/* A completion wakes its waiter at once. One that is older than this is unrelated. */
#define FRESH_NS	(2 * SKE_MS)

static struct ske_interrupt this_interrupt(const struct ske_probe_cpu *cpu)
{
	return (struct ske_interrupt) {
		.task = current,
		.receptions = kstat_softirqs_cpu(NET_RX_SOFTIRQ, cpu->engine.id),
		.hard = hardirq_count(),
	};
}

static void note_completion(void *data, struct gendisk *disk)
{
	struct ske_completion completion = { .device = disk ? disk_devt(disk) : 0 };
	struct ske_probe_cpu *cpu;
	u64 began;

	preempt_disable_notrace();
	cpu = ske_this_cpu(data);
	began = ske_meter_begin(cpu);
	completion.ns = ske_clock_read_nested();
	if (in_task()) {
		cpu->running->completion = completion;
	} else {
		cpu->completion = completion;
		cpu->completing = this_interrupt(cpu);
	}
	ske_meter_end(cpu, began);
	preempt_enable_notrace();
}

void ske_on_block_complete(void *data, struct request *request, SKE_BLOCK_STATUS status,
			   unsigned int bytes)
{
	note_completion(data, ske_request_disk(request));
}

/* Device-mapper, md and zram have no requests. */
void ske_on_bio_complete(void *data, struct request_queue *queue, struct bio *bio)
{
	note_completion(data, ske_bio_disk(bio));
}

/* A timer begins or ends, so the completion's handler is over, unless the timer interrupted it. */
void ske_block_leave_interrupt(struct ske_probe_cpu *cpu)
{
	if (cpu->completing.hard || !hardirq_count())
		cpu->completion.device = 0;
}

/* The completion on whose behalf the present context runs. */
static struct ske_completion current_completion(const struct ske_probe_cpu *cpu, unsigned int how,
						u64 now)
{
	struct ske_interrupt interrupt;

	/*
	 * A user task that completed a request, by polling or on zram, goes on to
	 * unrelated work.
	 */
	if (in_task())
		return cpu->running->kernel || (how & SKE_WAKE_IOWAIT) ? cpu->running->completion :
									 (struct ske_completion){};
	interrupt = this_interrupt(cpu);
	if (interrupt.task == cpu->completing.task && interrupt.hard == cpu->completing.hard &&
	    interrupt.receptions == cpu->completing.receptions &&
	    now - cpu->completion.ns < FRESH_NS)
		return cpu->completion;
	return (struct ske_completion){};
}

/* A thread that only reaps other threads' I/O is idle while it waits. */
static bool may_wait_for_disk(const struct ske_slot *slot, unsigned int how)
{
	u8 type = slot->thread.op.type;

	return (how & SKE_WAKE_UNINTERRUPTIBLE) ||
	       (slot->submits_io && (type == SKE_OP_NONE || type == SKE_OP_POLL));
}

/* @wakee is being woken. Returns the device that it waited for, or 0. */
ske_hot u32 ske_block_waited_device(struct ske_probe_cpu *cpu, struct ske_slot *wakee,
				    unsigned int how, u64 now)
{
	bool may_wait = may_wait_for_disk(wakee, how);
	u64 since = wakee->thread.since;
	struct ske_completion completion;

	if (likely(!wakee->kernel && !may_wait))
		return 0;
	completion = current_completion(cpu, how, now);
	if (wakee->kernel)
		wakee->completion = completion;
	if (!may_wait || completion.ns < since)
		return 0;
	/* If most of the wait came after the completion, the device is not to blame. */
	return ske_elapsed(completion.ns, now) <= max(completion.ns - since, FRESH_NS) ?
	       completion.device : 0;
}
