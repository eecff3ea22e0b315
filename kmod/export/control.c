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

/* All under the tracer's lock. */
static struct sk_request request;
static char cgroup_path_set[SK_CONTROL_MAX + 1];
static char escaped[SK_ESCAPED(SK_CONTROL_MAX)];

/* The filter's path, as it was written. */
const char *sk_control_cgroup(void)
{
	return cgroup_path_set;
}

/* Turn what the writer calls things into what the probes see. Returns what is wrong, or NULL. */
static const char *resolve(struct sk_scope *filter)
{
	struct cgroup *cgroup;

	if (request.given & SK_SET_PID) {
		rcu_read_lock();
		filter->pid = request.pid ? pid_nr(find_vpid(request.pid)) : 0;
		rcu_read_unlock();
		if (request.pid && !filter->pid)
			return "no task has that pid";
	}
	if (request.given & SK_SET_MODE)
		filter->sched_only = request.sched_only;
	if (request.given & SK_SET_COMM)
		memcpy(filter->comm, request.comm, sizeof(filter->comm));
	if (request.given & SK_SET_CGROUP)
		filter->cgroup = 0;
	if (request.cgroup[0]) {
		cgroup = cgroup_get_from_path(request.cgroup);
		if (IS_ERR(cgroup))
			return "there is no such version 2 cgroup";
		filter->cgroup = sk_cgroup_hash(cgroup);
		filter->cgroup_level = cgroup->level;
		cgroup_put(cgroup);
	}
	return NULL;
}

/* The scope changes, and figures are wiped, only while no probe runs. */
static int apply(const struct sk_scope *filter)
{
	unsigned int given = request.given;
	bool trace = (given & SK_SET_START) || (!(given & SK_SET_STOP) && sk_tracer.state != SK_STOPPED);

	if (given & (SK_SET_STOP | SK_SET_RESET | SK_SET_FILTER | SK_SET_MODE)) {
		sk_tracer_stop(SK_STOPPED);
		sk_scope = *filter;
	}
	if (given & SK_SET_CGROUP)
		strscpy(cgroup_path_set, request.cgroup, sizeof(cgroup_path_set));
	if (given & SK_SET_RESET) {
		sk_tracer_reset(sk_stream_has_readers());
		sk_stream_reset();
	}
	if (given & SK_SET_BUDGET)
		sk_budget_set(request.budget);
	/* Whatever was asked ends a pause, so the budget starts afresh. */
	sk_budget_restart(given & SK_SET_RESET);
	return trace ? sk_tracer_start() : 0;
}

static ssize_t control_write(struct file *file, const char __user *buffer, size_t size,
			     loff_t *offset)
{
	char *text = memdup_user(buffer, min_t(size_t, size, SK_CONTROL_MAX + 1));
	struct sk_scope filter;
	const char *fault;
	int error;

	if (IS_ERR(text))
		return PTR_ERR(text);
	error = mutex_lock_killable(&sk_tracer.lock);
	if (!error) {
		filter = sk_scope;
		fault = sk_parse_control(text, min_t(size_t, size, SK_CONTROL_MAX + 1), &request) ?:
			resolve(&filter);
		if (fault)
			pr_info_ratelimited("control: %s\n", fault);
		error = fault ? -EINVAL : apply(&filter);
		mutex_unlock(&sk_tracer.lock);
	}
	kfree(text);
	return error ?: size;
}

static int control_show(struct seq_file *m, void *unused)
{
	static const char * const states[] = {
		[SK_STOPPED] = "stopped",
		[SK_TRACING] = "running",
		[SK_PAUSED] = "paused",
	};
	unsigned int budget;

	mutex_lock(&sk_tracer.lock);
	seq_printf(m, "state=%s\npid=%d\n", states[sk_tracer.state], sk_scope.pid);
	sk_escape(escaped, sizeof(escaped), cgroup_path_set);
	seq_printf(m, "cgroup=%s\n", escaped);
	sk_escape(escaped, sizeof(escaped), sk_scope.comm);
	seq_printf(m, "comm=%s\n", escaped);
	budget = sk_budget_get();
	seq_printf(m, "budget=%u", budget / 100);
	if (budget % 10)
		seq_printf(m, ".%02u", budget % 100);
	else if (budget % 100)
		seq_printf(m, ".%u", budget % 100 / 10);
	seq_printf(m, "\nmode=%s\n", sk_scope.sched_only ? "sched" : "full");
	mutex_unlock(&sk_tracer.lock);
	return 0;
}

static int control_open(struct inode *inode, struct file *file)
{
	int error = sk_file_hold();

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

const struct proc_ops sk_control_ops = {
	.proc_open = control_open,
	.proc_read = seq_read,
	.proc_write = control_write,
	.proc_lseek = seq_lseek,
	.proc_release = control_release,
};
