// SPDX-License-Identifier: GPL-2.0
/* /proc/sketch/control. An errno cannot say what was wrong with a line, so the log does. */
#include <linux/cgroup.h>
#include <linux/module.h>
#include <linux/pid.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "budget.h"
#include "export.h"
#include "parse.h"
#include "probes/probes.h"
#include "text.h"
#include "tracer.h"

/* Protected by the tracer's lock. */
static struct ske_command command;
static char cgroup_path_set[SKE_CONTROL_MAX + 1];
static char escaped[SKE_ESCAPED(SKE_CONTROL_MAX)];

/* The filter's path, as it was written. */
const char *ske_control_cgroup(void)
{
	return cgroup_path_set;
}

/* Translate the command's pid and cgroup path into @filter. Returns an error message, or NULL. */
static const char *resolve(struct ske_scope *filter)
{
	struct cgroup *cgroup;

	if (command.given & SKE_SET_PID) {
		rcu_read_lock();
		filter->pid = command.pid ? pid_nr(find_vpid(command.pid)) : 0;
		rcu_read_unlock();
		if (command.pid && !filter->pid)
			return "no task has that pid";
	}
	if (command.given & SKE_SET_MODE)
		filter->sched_only = command.sched_only;
	if (command.given & SKE_SET_COMM)
		memcpy(filter->comm, command.comm, sizeof(filter->comm));
	if (command.given & SKE_SET_CGROUP)
		filter->cgroup = 0;
	if (command.cgroup[0]) {
		cgroup = cgroup_get_from_path(command.cgroup);
		if (IS_ERR(cgroup))
			return "there is no such version 2 cgroup";
		filter->cgroup = ske_cgroup_hash(cgroup);
		filter->cgroup_level = cgroup->level;
		cgroup_put(cgroup);
	}
	return NULL;
}

/* The scope changes, and totals are reset, only while the probes are detached. */
static int apply(const struct ske_scope *filter)
{
	unsigned int given = command.given;
	bool trace = (given & SKE_SET_START) ||
		     (!(given & SKE_SET_STOP) && ske_tracer.state != SKE_STOPPED);

	if (given & (SKE_SET_STOP | SKE_SET_RESET | SKE_SET_FILTER | SKE_SET_MODE)) {
		ske_tracer_stop(SKE_STOPPED);
		ske_scope = *filter;
	}
	if (given & SKE_SET_CGROUP)
		strscpy(cgroup_path_set, command.cgroup, sizeof(cgroup_path_set));
	if (given & SKE_SET_RESET) {
		ske_tracer_reset(ske_stream_has_readers());
		ske_stream_reset();
	}
	if (given & SKE_SET_BUDGET)
		ske_budget_set(command.budget);
	/* Any command ends a pause, so the budget starts afresh. */
	ske_budget_restart(given & SKE_SET_RESET);
	return trace ? ske_tracer_start() : 0;
}

static ssize_t control_write(struct file *file, const char __user *buffer, size_t size,
			     loff_t *offset)
{
	char *text = memdup_user(buffer, min_t(size_t, size, SKE_CONTROL_MAX + 1));
	struct ske_scope filter;
	const char *fault;
	int error;

	if (IS_ERR(text))
		return PTR_ERR(text);
	error = mutex_lock_killable(&ske_tracer.lock);
	if (!error) {
		filter = ske_scope;
		fault = ske_control_parse(text, min_t(size_t, size, SKE_CONTROL_MAX + 1),
					  &command) ?: resolve(&filter);
		if (fault)
			pr_info_ratelimited("control: %s\n", fault);
		error = fault ? -EINVAL : apply(&filter);
		mutex_unlock(&ske_tracer.lock);
	}
	kfree(text);
	return error ?: size;
}

static int control_show(struct seq_file *m, void *unused)
{
	static const char * const states[] = {
		[SKE_STOPPED] = "stopped",
		[SKE_TRACING] = "running",
		[SKE_PAUSED] = "paused",
	};
	unsigned int budget;

	mutex_lock(&ske_tracer.lock);
	seq_printf(m, "state=%s\npid=%d\n", states[ske_tracer.state], ske_scope.pid);
	ske_escape(escaped, sizeof(escaped), cgroup_path_set);
	seq_printf(m, "cgroup=%s\n", escaped);
	ske_escape(escaped, sizeof(escaped), ske_scope.comm);
	seq_printf(m, "comm=%s\n", escaped);
	budget = ske_budget_get();
	seq_printf(m, "budget=%u", budget / 100);
	if (budget % 10)
		seq_printf(m, ".%02u", budget % 100);
	else if (budget % 100)
		seq_printf(m, ".%u", budget % 100 / 10);
	seq_printf(m, "\nmode=%s\n", ske_scope.sched_only ? "sched" : "full");
	mutex_unlock(&ske_tracer.lock);
	return 0;
}

static int control_open(struct inode *inode, struct file *file)
{
	int error = ske_module_get();

	if (error)
		return error;
	error = single_open(file, control_show, NULL);
	if (error)
		module_put(THIS_MODULE);
	return error;
}

static int control_release(struct inode *inode, struct file *file)
{
	single_release(inode, file);
	module_put(THIS_MODULE);
	return 0;
}

const struct proc_ops ske_control_ops = {
	.proc_open = control_open,
	.proc_read = seq_read,
	.proc_write = control_write,
	.proc_lseek = seq_lseek,
	.proc_release = control_release,
};
