// SPDX-License-Identifier: GPL-2.0
/* /proc/sketch/lease: a change of the budget that ends with its writer, however that ends. */
#include <linux/module.h>
#include <linux/slab.h>

#include "budget.h"
#include "export.h"
#include "parse.h"
#include "tracer.h"

#define MAX_LINE	32

static int apply_lease(struct sk_lease *lease, const char *text, size_t size)
{
	/* Under the tracer's lock. */
	static struct sk_request asked;

	if (sysfs_streq(text, "hold"))
		return sk_lease_hold(lease);
	if (!sk_parse_control(text, size, &asked) && asked.given == SK_SET_BUDGET)
		return sk_lease_budget(lease, asked.budget);
	pr_info_ratelimited("lease: a line is hold, or budget= and a percentage\n");
	return -EINVAL;
}

static ssize_t lease_write(struct file *file, const char __user *buffer, size_t size, loff_t *offset)
{
	char text[MAX_LINE + 1] = "";
	int error;

	if (size > MAX_LINE)
		return -EINVAL;
	if (copy_from_user(text, buffer, size))
		return -EFAULT;
	error = mutex_lock_killable(&sk_tracer.lock);
	if (error)
		return error;
	error = apply_lease(file->private_data, text, size);
	mutex_unlock(&sk_tracer.lock);
	return error ?: size;
}

static int lease_open(struct inode *inode, struct file *file)
{
	struct sk_lease *lease;

	if (sk_file_hold())
		return -ENODEV;
	lease = kmalloc(sizeof(*lease), GFP_KERNEL_ACCOUNT);
	if (!lease) {
		module_put(THIS_MODULE);
		return -ENOMEM;
	}
	sk_lease_init(lease);
	file->private_data = lease;
	return nonseekable_open(inode, file);
}

static int lease_release(struct inode *inode, struct file *file)
{
	mutex_lock(&sk_tracer.lock);
	sk_lease_end(file->private_data);
	mutex_unlock(&sk_tracer.lock);
	kfree(file->private_data);
	module_put(THIS_MODULE);
	return 0;
}

const struct proc_ops sk_lease_ops = {
	.proc_open = lease_open,
	.proc_write = lease_write,
	.proc_release = lease_release,
};
