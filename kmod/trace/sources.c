// SPDX-License-Identifier: GPL-2.0
/* Attaches and detaches the sources of the classes that a reader wants, and takes marks. */
#include <linux/tracepoint.h>
#include <linux/uaccess.h>

#include "sources.h"
#include "stacks.h"

/* After the ordinary probes, which settle a thread's tier. */
#define PRIORITY	(TRACEPOINT_DEFAULT_PRIO - 1)

static u32 wanted, active;

static void match_source(struct tracepoint *tracepoint, void *unused)
{
	struct sk_source *source;

	for (source = sk_sources; source->name; source++)
		if (source->probe && !strcmp(tracepoint->name, source->name))
			source->tracepoint = tracepoint;
}

static u32 available_classes(void)
{
	u32 classes = SK_CLASS(MARK);
	const struct sk_source *source;

	for (source = sk_sources; source->name; source++)
		if (source->tracepoint && source->classes != U32_MAX)
			classes |= source->classes;
	return classes;
}

static int attach_probes(u32 classes, char *absent, size_t size)
{
	struct sk_source *source;
	size_t used = 0;
	int error;

	for (source = sk_sources; source->name; source++) {
		if (!(source->classes & classes))
			continue;
		if (!source->tracepoint) {
			used += scnprintf(absent + used, size - used, "%s%s", used ? " " : "",
					  source->name);
			continue;
		}
		error = tracepoint_probe_register_prio(source->tracepoint, source->probe,
						       (void *)source->data, PRIORITY);
		if (error)
			return error;
		source->attached = true;
	}
	return 0;
}

int sk_sources_attach(u32 *classes, char *absent, size_t size)
{
	int error = *classes & SK_CLASS(MEMORY) ? sk_swap_start() : 0;

	wanted = *classes;
	for_each_kernel_tracepoint(match_source, NULL);
	sk_trace_calls_choose(*classes);
	if (!error && (*classes & SK_CLASS(STACK)))
		error = sk_stacks_start();
	error = error ?: attach_probes(*classes, absent, size);
	if (error) {
		sk_sources_detach();
		return error;
	}
	*classes &= available_classes();
	/* Pairs with mark_write(), which must find the lanes made. */
	smp_store_release(&active, *classes);
	return 0;
}

/* Takes off all that costs, but keeps the names in stacks. */
void sk_sources_pause(void)
{
	struct sk_source *source;

	for (source = sk_sources; source->name; source++) {
		if (source->attached)
			tracepoint_probe_unregister(source->tracepoint, source->probe,
						    (void *)source->data);
		source->attached = false;
	}
	sk_stacks_pause();
}

int sk_sources_resume(void)
{
	int error = sk_stacks_resume() ?: attach_probes(wanted, NULL, 0);

	if (error)
		sk_sources_pause();
	return error;
}

void sk_sources_detach(void)
{
	WRITE_ONCE(active, 0);
	sk_sources_pause();
	tracepoint_synchronize_unregister();
	synchronize_rcu();
	sk_stacks_stop();
	sk_swap_stop();
}

/* A program need not know whether anybody listens, so that is no error. */
static ssize_t mark_write(struct file *file, const char __user *buffer, size_t size, loff_t *offset)
{
	static const s64 no_args[SKETCH_TRACE_ARGS];
	char line[SKETCH_MARK_MAX];

	if (size > sizeof(line))
		return -EMSGSIZE;
	if (copy_from_user(line, buffer, size))
		return -EFAULT;
	rcu_read_lock();
	/* Pairs with sk_sources_attach(). */
	if (size && (smp_load_acquire(&active) & SK_CLASS(MARK)))
		sk_trace_emit(SKETCH_EV_MARK, no_args, line, size - (line[size - 1] == '\n'));
	rcu_read_unlock();
	return size;
}

/* It takes no reference, so that a program which keeps it open does not bar an unload. */
const struct proc_ops sk_mark_ops = {
	.proc_open = nonseekable_open,
	.proc_write = mark_write,
};
