// SPDX-License-Identifier: GPL-2.0
/*
 * Attaches and detaches the sources of the classes that the reader wants. Also
 * /proc/sketch/mark.
 */
#include <linux/tracepoint.h>
#include <linux/uaccess.h>

#include "sources.h"
#include "stacks.h"

/* Run after the engine's probes, which set a thread's tier. */
#define PRIORITY	(TRACEPOINT_DEFAULT_PRIO - 1)

static u32 wanted, active;

static void match_source(struct tracepoint *tracepoint, void *unused)
{
	struct ske_source *source;

	for (source = ske_sources; source->name; source++)
		if (source->probe && !strcmp(tracepoint->name, source->name))
			source->tracepoint = tracepoint;
}

static u32 available_classes(void)
{
	u32 classes = SKE_CLASS(MARK);
	const struct ske_source *source;

	for (source = ske_sources; source->name; source++)
		if (source->tracepoint && source->classes != U32_MAX)
			classes |= source->classes;
	return classes;
}

static int attach_probes(u32 classes, char *absent, size_t size)
{
	struct ske_source *source;
	size_t used = 0;
	int error;

	for (source = ske_sources; source->name; source++) {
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

int ske_sources_attach(u32 *classes, char *absent, size_t size)
{
	int error = *classes & SKE_CLASS(MEMORY) ? ske_swap_start() : 0;

	wanted = *classes;
	for_each_kernel_tracepoint(match_source, NULL);
	ske_trace_syscalls_choose(*classes);
	if (!error && (*classes & SKE_CLASS(STACK)))
		error = ske_stacks_start();
	error = error ?: attach_probes(*classes, absent, size);
	if (error) {
		ske_sources_detach();
		return error;
	}
	*classes &= available_classes();
	/* Pairs with mark_write(), which must see the buffers allocated. */
	smp_store_release(&active, *classes);
	return 0;
}

/* Detach everything that costs CPU time, but keep the stacks' symbol ids. */
void ske_sources_pause(void)
{
	struct ske_source *source;

	for (source = ske_sources; source->name; source++) {
		if (source->attached)
			tracepoint_probe_unregister(source->tracepoint, source->probe,
						    (void *)source->data);
		source->attached = false;
	}
	ske_stacks_pause();
}

int ske_sources_resume(void)
{
	int error = ske_stacks_resume() ?: attach_probes(wanted, NULL, 0);

	if (error)
		ske_sources_pause();
	return error;
}

void ske_sources_detach(void)
{
	WRITE_ONCE(active, 0);
	ske_sources_pause();
	tracepoint_synchronize_unregister();
	synchronize_rcu();
	ske_stacks_stop();
	ske_swap_stop();
}

/* Writing with no reader is not an error, so that programs need not check for one. */
static ssize_t mark_write(struct file *file, const char __user *buffer, size_t size, loff_t *offset)
{
	static const s64 no_args[SKETCH_TRACE_ARGS];
	char line[SKETCH_MARK_MAX];

	if (size > sizeof(line))
		return -EMSGSIZE;
	if (copy_from_user(line, buffer, size))
		return -EFAULT;
	rcu_read_lock();
	/* Pairs with ske_sources_attach(). */
	if (size && (smp_load_acquire(&active) & SKE_CLASS(MARK)))
		ske_trace_emit(SKETCH_EV_MARK, no_args, line, size - (line[size - 1] == '\n'));
	rcu_read_unlock();
	return size;
}

/*
 * Takes no module reference, so that a program which keeps the file open does not block
 * an unload.
 */
const struct proc_ops ske_mark_ops = {
	.proc_open = nonseekable_open,
	.proc_write = mark_write,
};
