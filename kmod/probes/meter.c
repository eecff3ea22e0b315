// SPDX-License-Identifier: GPL-2.0
/*
 * Timed wrappers for the hot probes. Interrupts are off, or their time would count as
 * the probe's.
 */
#include "meter.h"
#include "sched.h"
#include "syscalls.h"

/* A probe that takes longer was preempted by the hypervisor, so the sample is dropped. */
#define LONGEST_NS	(200 * 1000ULL)

u64 ske_meter_start(struct ske_probe_cpu *cpu)
{
	cpu->until_sample = SKE_METER_PERIOD - 1;
	return ske_clock_read_nested();
}

void ske_meter_stop(struct ske_probe_cpu *cpu, u64 began)
{
	u64 took = ske_elapsed(began, ske_clock_read_nested());

	if (took < LONGEST_NS)
		WRITE_ONCE(cpu->metered_ns, cpu->metered_ns + took * SKE_METER_PERIOD);
}

struct sample {
	struct ske_probe_cpu *cpu;
	unsigned long flags;
	u64 began;
};

static __always_inline void begin(struct sample *sample, void *data)
{
	preempt_disable_notrace();
	local_irq_save(sample->flags);
	sample->cpu = ske_this_cpu(data);
	sample->began = ske_meter_start(sample->cpu);
	/* The probe is about to decrement this again. */
	sample->cpu->until_sample++;
}

static __always_inline void end(const struct sample *sample)
{
	ske_meter_stop(sample->cpu, sample->began);
	local_irq_restore(sample->flags);
	preempt_enable_notrace();
}

void ske_timed_switch(void *data, SKE_SWITCH_ARGS)
{
	struct sample sample;

	begin(&sample, data);
	ske_on_switch(data, SKE_SWITCH_NAMES);
	end(&sample);
}

void ske_timed_waking(void *data, struct task_struct *task)
{
	struct sample sample;

	begin(&sample, data);
	if (ske_scope.sched_only)
		ske_on_bare_waking(data, task);
	else
		ske_on_waking(data, task);
	end(&sample);
}

void ske_timed_sys_enter(void *data, struct pt_regs *regs, long id)
{
	struct sample sample;

	begin(&sample, data);
	ske_on_sys_enter(data, regs, id);
	/* The fast path of sys_exit is never sampled, so add a clock read in its place. */
	if (!sample.cpu->running->syscall.event)
		ske_clock_read_nested();
	end(&sample);
}

void ske_timed_sys_exit(void *data, struct pt_regs *regs, long ret)
{
	struct sample sample;

	begin(&sample, data);
	ske_on_sys_exit(data, regs, ret);
	end(&sample);
}

u64 ske_probes_metered_ns(void)
{
	unsigned int id;
	u64 total = 0;

	for_each_possible_cpu(id)
		total += READ_ONCE(per_cpu_ptr(ske_cpus, id)->metered_ns);
	return total;
}
