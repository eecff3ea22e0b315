// SPDX-License-Identifier: GPL-2.0
/* Who a task is: its names, its tier, and whether the filters let it through. */
#include <linux/cgroup.h>
#include <linux/fs.h>
#include <linux/mm_types.h>

#include "export/text.h"
#include "internal.h"

struct sk_scope sk_scope __read_mostly;

static void copy_name(char *to, const char *from)
{
	unsigned int i;

	/* A rename may be writing it. */
	for (i = 0; i < SKETCH_NAME_LEN - 1 && READ_ONCE(from[i]); i++)
		to[i] = from[i];
	memset(to + i, 0, SKETCH_NAME_LEN - i);
}

/* Stands for the path, so that a service that is restarted in a new cgroup is still the same. */
u64 sk_cgroup_hash(struct cgroup *cgroup)
{
	const char *name;
	u64 hash = 0;

	for (; cgroup_parent(cgroup); cgroup = cgroup_parent(cgroup)) {
		for (name = sk_cgroup_name(cgroup); *name; name++)
			hash = sk_mix(hash, *name);
		hash = sk_mix(hash, '/');
	}
	return hash | 1;
}

static bool is_in_scope(struct cgroup *cgroup)
{
	while (cgroup->level > sk_scope.cgroup_level)
		cgroup = cgroup_parent(cgroup);
	return sk_cgroup_hash(cgroup) == sk_scope.cgroup;
}

static bool passes_filter(const struct sk_slot *slot, const char *name, struct cgroup *cgroup)
{
	if (sk_scope.pid && sk_scope.pid != slot->thread.tid && sk_scope.pid != slot->thread.tgid)
		return false;
	if (sk_scope.comm[0] && strcmp(sk_scope.comm, name) &&
	    strncmp(sk_scope.comm, slot->comm, SKETCH_NAME_LEN))
		return false;
	return !sk_scope.cgroup || is_in_scope(cgroup);
}

/* Stores only single words, so it is safe on a task that runs elsewhere. */
void sk_identity_refresh(struct sk_cpu *cpu, struct sk_slot *slot, struct task_struct *task)
{
	struct css_set *cgroups = rcu_dereference_raw(task->cgroups);
	struct cgroup *cgroup = cgroups->dfl_cgrp;
	char name[SKETCH_NAME_LEN];

	copy_name(name, slot->comm);
	if (!slot->own_name)
		sk_strip_index(name, slot->kernel);
	WRITE_ONCE(slot->thread.ctx.tier, sk_tier_intern(cpu, name, slot->program, cgroup));
	WRITE_ONCE(slot->thread.muted, !passes_filter(slot, name, cgroup));
	WRITE_ONCE(slot->cgroups, cgroups);
	WRITE_ONCE(slot->thread.prio, task->prio);
}

/* The name of the task's executable. Nothing pins it while the task is not current. */
static void read_program(char *program, struct task_struct *task)
{
	struct mm_struct *mm = READ_ONCE(task->mm);
	const unsigned char *name;
	struct dentry *dentry;
	struct file *file;
	u32 length;

	memset(program, 0, SKETCH_NAME_LEN);
	if (!mm || (task->flags & PF_KTHREAD))
		return;
	sk_peek(file, mm->exe_file, gone);
	if (!sk_is_kernel_pointer(file))
		return;
	sk_peek(dentry, file->f_path.dentry, gone);
	if (!sk_is_kernel_pointer(dentry))
		return;
	sk_peek(name, dentry->d_name.name, gone);
	sk_peek(length, dentry->d_name.len, gone);
	if (sk_is_kernel_pointer(name) &&
	    !copy_from_kernel_nofault(program, name, min_t(u32, length, SKETCH_NAME_LEN - 1)) &&
	    READ_ONCE(task->mm) == mm)
		return;
gone:
	memset(program, 0, SKETCH_NAME_LEN);
}

static void read_ids(struct sk_slot *slot, const struct task_struct *task)
{
	slot->thread.tid = task->pid;
	slot->thread.slice.tid = task->pid;
	slot->thread.tgid = task->tgid;
	slot->kernel = task->flags & PF_KTHREAD;
	copy_name(slot->comm, task->comm);
}

/* A task that was there before us. */
void sk_identity_adopt(struct sk_cpu *cpu, struct sk_slot *slot, struct task_struct *task)
{
	read_ids(slot, task);
	read_program(slot->program, task);
	slot->own_name = !strcmp(slot->comm, slot->program);
	if (sk_task_uses_io_uring(task))
		sk_probes_note_io_uring();
	sk_identity_refresh(cpu, slot, task);
}

void sk_identity_inherit(struct sk_cpu *cpu, struct sk_slot *slot, struct task_struct *task,
			 const struct sk_slot *parent)
{
	read_ids(slot, task);
	memcpy(slot->program, parent->program, SKETCH_NAME_LEN);
	slot->own_name = parent->own_name;
	slot->pinned_by = READ_ONCE(parent->pinned_by);
	sk_identity_refresh(cpu, slot, task);
}

/* A thread that was not the leader has the leader's pid now. */
void sk_identity_exec(struct sk_cpu *cpu, struct sk_slot *slot, struct task_struct *task)
{
	read_ids(slot, task);
	read_program(slot->program, task);
	slot->own_name = true;
	slot->submits_io = false;
	slot->goroutine_tries = SK_GOROUTINE_TRIES;
	sk_identity_refresh(cpu, slot, task);
}

void sk_identity_rename(struct sk_cpu *cpu, struct sk_slot *slot, struct task_struct *task,
			const char *comm)
{
	char name[SKETCH_NAME_LEN];

	copy_name(name, comm);
	slot->own_name = !strcmp(name, slot->program);
	memcpy(slot->comm, name, SKETCH_NAME_LEN);
	sk_identity_refresh(cpu, slot, task);
}
