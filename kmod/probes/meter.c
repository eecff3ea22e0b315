// SPDX-License-Identifier: GPL-2.0
/* Times a sample of the probes. An interrupt may upset a count, which is only an estimate. */
#include "meter.h"
#include "sched.h"
#include "syscalls.h"

/* A prime, so that no short cycle of probes hides from the sample. */
#define PERIOD		61
/* A longer probe was interrupted, and tells nothing of its cost. */
#define LONGEST_NS	(200 * 1000ULL)

static u64 begin(void *data)
{
	struct sk_probe_cpu *cpu;

	preempt_disable_notrace();
	cpu = sk_this_cpu(data);
	if (++cpu->meter_count < PERIOD)
		return 0;
	cpu->meter_count = 0;
	return sk_clock_read_nested();
}

static void end(void *data, u64 began)
{
	u64 took = began ? sk_elapsed(began, sk_clock_read_nested()) : 0;

	if (took < LONGEST_NS)
		sk_this_cpu(data)->metered_ns += took * PERIOD;
	preempt_enable_notrace();
}

void sk_metered_switch(void *data, SK_SWITCH_ARGS)
{
	u64 began = begin(data);

	sk_on_switch(data, SK_SWITCH_NAMES);
	end(data, began);
}

void sk_metered_waking(void *data, struct task_struct *task)
{
	u64 began = begin(data);

	sk_on_waking(data, task);
	end(data, began);
}

void sk_metered_sys_enter(void *data, struct pt_regs *regs, long id)
{
	u64 began = begin(data);

	sk_on_sys_enter(data, regs, id);
	end(data, began);
}

void sk_metered_sys_exit(void *data, struct pt_regs *regs, long ret)
{
	u64 began = begin(data);

	sk_on_sys_exit(data, regs, ret);
	end(data, began);
}

u64 sk_probes_metered_ns(void)
{
	unsigned int id;
	u64 total = 0;

	for_each_possible_cpu(id)
		total += READ_ONCE(per_cpu_ptr(sk_cpus, id)->metered_ns);
	return total;
}
