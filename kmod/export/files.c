// SPDX-License-Identifier: GPL-2.0
/*
 * Serves the views from both debugfs and procfs. Under lockdown debugfs opens only
 * read-only files with no ioctl or mmap, so everything else is in procfs alone.
 */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "compat/kernel.h"
#include "export.h"
#include "trace/stacks.h"
#include "trace/trace.h"
#include "tracer.h"
#include "workers.h"

static struct dentry *debug_folder;
static struct proc_dir_entry *proc_folder;

/* For open(). Procfs takes no module reference, and an unload would hang on a blocked reader. */
int ske_module_get(void)
{
	return try_module_get(THIS_MODULE) ? 0 : -ENODEV;
}

static void *row_at(const struct ske_view *view, loff_t position)
{
	return position < (view->rows ? view->rows() : 1) ? SEQ_START_TOKEN : NULL;
}

/* seq_file drops the locks before it copies to user space, so a slow reader blocks nobody. */
static void *view_start(struct seq_file *m, loff_t *position)
{
	const struct ske_view *view = m->private;

	mutex_lock(&ske_tracer.lock);
	if (!view->binary)
		mutex_lock(&ske_workers[0].lock);
	return row_at(view, *position);
}

static void *view_next(struct seq_file *m, void *row, loff_t *position)
{
	return row_at(m->private, ++*position);
}

static void view_stop(struct seq_file *m, void *row)
{
	const struct ske_view *view = m->private;

	if (!view->binary)
		mutex_unlock(&ske_workers[0].lock);
	mutex_unlock(&ske_tracer.lock);
}

static int view_show(struct seq_file *m, void *row)
{
	const struct ske_view *view = m->private;

	view->show(m, m->index);
	/* One read can pass over thousands of empty rows. */
	cond_resched();
	return 0;
}

static const struct seq_operations view_operations = {
	.start = view_start,
	.next = view_next,
	.stop = view_stop,
	.show = view_show,
};

static int open_view(struct file *file, const struct ske_view *view)
{
	int error;

	if (file->f_mode & FMODE_WRITE)
		return -EACCES;
	error = mutex_lock_killable(&ske_tracer.lock);
	if (error)
		return error;
	ske_tracer_sync();
	mutex_unlock(&ske_tracer.lock);
	error = seq_open(file, &view_operations);
	if (!error)
		((struct seq_file *)file->private_data)->private = (void *)view;
	return error;
}

static int debug_open(struct inode *inode, struct file *file)
{
	return open_view(file, inode->i_private);
}

static const struct file_operations debug_operations = {
	.owner = THIS_MODULE,
	.open = debug_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = seq_release,
};

static int proc_open(struct inode *inode, struct file *file)
{
	int error = ske_module_get();

	if (error)
		return error;
	error = open_view(file, ske_proc_data(inode));
	if (error)
		module_put(THIS_MODULE);
	return error;
}

static int proc_release(struct inode *inode, struct file *file)
{
	seq_release(inode, file);
	module_put(THIS_MODULE);
	return 0;
}

static const struct proc_ops proc_operations = {
	.proc_open = proc_open,
	.proc_read = seq_read,
	.proc_lseek = seq_lseek,
	.proc_release = proc_release,
};

/* A kernel without debugfs, or with it switched off, still has procfs. */
static bool debugfs_failed(const struct dentry *dentry)
{
	return dentry == ERR_PTR(-ENOMEM) || !dentry;
}

static bool create_files(void)
{
	const struct ske_view *view;

	proc_folder = proc_mkdir_mode("sketch", 0555, NULL);
	debug_folder = debugfs_create_dir("sketch", NULL);
	if (!proc_folder || debugfs_failed(debug_folder))
		return false;
	for (view = ske_views; view->name; view++) {
		if (!proc_create_data(view->name, 0400, proc_folder, &proc_operations,
				      (void *)view))
			return false;
		if (!view->binary && !IS_ERR(debug_folder) &&
		    IS_ERR(debugfs_create_file(view->name, 0400, debug_folder, (void *)view,
					       &debug_operations)))
			return false;
	}
	/* The stream comes last, as a blocked reader would stall the cleanup after a failure. */
	return proc_create("control", 0600, proc_folder, &ske_control_ops) &&
	       proc_create("lease", 0200, proc_folder, &ske_lease_ops) &&
	       proc_create("mark", 0200, proc_folder, &ske_mark_ops) &&
	       proc_create("symbols", 0400, proc_folder, &ske_symbols_ops) &&
	       proc_create("trace", 0600, proc_folder, &ske_trace_ops) &&
	       proc_create("stream", 0400, proc_folder, &ske_stream_ops);
}

int ske_files_init(void)
{
	if (create_files())
		return 0;
	ske_files_exit();
	return -ENOMEM;
}

void ske_files_exit(void)
{
	debugfs_remove_recursive(debug_folder);
	proc_remove(proc_folder);
}
