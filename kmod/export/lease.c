// SPDX-License-Identifier: GPL-2.0
/* /proc/sketch/lease: a change to the budget that ends when the file is closed. */
#include <linux/module.h>
#include <linux/slab.h>

#include "budget.h"
#include "export.h"
#include "parse.h"
#include "tracer.h"

#define MAX_LINE	32

static int apply_lease(struct ske_lease *lease, const char *text, size_t size)
{
	/* Under the tracer's lock. */
	static struct ske_command asked;

	if (sysfs_streq(text, "hold"))
		return ske_lease_hold(lease);
	if (!ske_control_parse(text, size, &asked) && asked.given == SKE_SET_BUDGET)
		return ske_lease_budget(lease, asked.budget);
	pr_info_ratelimited("lease: a line is hold, or budget= and a percentage\n");
	return -EINVAL;
}

static ssize_t lease_write(struct file *file, const char __user *buffer, size_t size,
			   loff_t *offset)
{
	char text[MAX_LINE + 1] = "";
	int error;

	if (size > MAX_LINE)
		return -EINVAL;
	if (copy_from_user(text, buffer, size))
		return -EFAULT;
	error = mutex_lock_killable(&ske_tracer.lock);
	if (error)
		return error;
	error = apply_lease(file->private_data, text, size);
	mutex_unlock(&ske_tracer.lock);
	return error ?: size;
}

static int lease_open(struct inode *inode, struct file *file)
{
	struct ske_lease *lease;

	if (ske_module_get())
		return -ENODEV;
	lease = kmalloc(sizeof(*lease), GFP_KERNEL_ACCOUNT);
	if (!lease) {
		module_put(THIS_MODULE);
		return -ENOMEM;
	}
	ske_lease_init(lease);
	file->private_data = lease;
	return nonseekable_open(inode, file);
}

static int lease_release(struct inode *inode, struct file *file)
{
	mutex_lock(&ske_tracer.lock);
	ske_lease_end(file->private_data);
	mutex_unlock(&ske_tracer.lock);
	kfree(file->private_data);
	module_put(THIS_MODULE);
	return 0;
}

const struct proc_ops ske_lease_ops = {
	.proc_open = lease_open,
	.proc_write = lease_write,
	.proc_release = lease_release,
};
