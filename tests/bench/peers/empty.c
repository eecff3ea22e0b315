// SPDX-License-Identifier: GPL-2.0
/* Probes that do nothing: the least that any tracer of these four events can cost. */
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/tracepoint.h>

static void on_syscall(void *data, struct pt_regs *regs, long value)
{
}

static void on_switch(void *data, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
}

static void on_waking(void *data, struct task_struct *task)
{
}

static struct hook {
	const char *name;
	void *probe;
	struct tracepoint *attached;
} hooks[] = {
	{ "sys_enter", on_syscall },
	{ "sys_exit", on_syscall },
	{ "sched_switch", on_switch },
	{ "sched_waking", on_waking },
};

static void attach_if_named(struct tracepoint *tp, void *data)
{
	struct hook *hook = data;

	if (!strcmp(tp->name, hook->name) && !tracepoint_probe_register(tp, hook->probe, NULL))
		hook->attached = tp;
}

static void detach_all(void)
{
	for (int i = 0; i < ARRAY_SIZE(hooks) && hooks[i].attached; i++)
		tracepoint_probe_unregister(hooks[i].attached, hooks[i].probe, NULL);
	tracepoint_synchronize_unregister();
}

static int __init attach_all(void)
{
	for (int i = 0; i < ARRAY_SIZE(hooks); i++) {
		for_each_kernel_tracepoint(attach_if_named, &hooks[i]);
		if (!hooks[i].attached) {
			detach_all();
			return -ENOENT;
		}
	}
	return 0;
}

module_init(attach_all);
module_exit(detach_all);
MODULE_DESCRIPTION("Empty probes, for sketch's benchmark");
MODULE_LICENSE("GPL");
