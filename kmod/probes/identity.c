// SPDX-License-Identifier: GPL-2.0
/* A task's identity: its names, its tier, and whether it passes the filters. */
#include <linux/cgroup.h>
#include <linux/fs.h>
#include <linux/mm_types.h>
#include <linux/nsproxy.h>
#include <linux/utsname.h>

#include "export/text.h"
#include "internal.h"

struct ske_scope ske_scope __read_mostly;

static void copy_name(char *to, const char *from)
{
	unsigned int i;

	/* A rename may be writing it. */
	for (i = 0; i < SKETCH_NAME_LEN - 1 && READ_ONCE(from[i]); i++)
		to[i] = from[i];
	memset(to + i, 0, SKETCH_NAME_LEN - i);
}

/* Hashes the path, so that a filter still matches a service whose cgroup was recreated. */
u64 ske_cgroup_hash(struct cgroup *cgroup)
{
	const char *name;
	u64 hash = 0;

	for (; cgroup_parent(cgroup); cgroup = cgroup_parent(cgroup)) {
		for (name = ske_cgroup_name(cgroup); *name; name++)
			hash = ske_mix(hash, *name);
		hash = ske_mix(hash, '/');
	}
	return hash | 1;
}

static bool is_in_scope(struct cgroup *cgroup)
{
	while (cgroup->level > ske_scope.cgroup_level)
		cgroup = cgroup_parent(cgroup);
	return ske_cgroup_hash(cgroup) == ske_scope.cgroup;
}

static bool passes_filter(const struct ske_slot *slot, const char *name, struct cgroup *cgroup)
{
	if (ske_scope.pid && ske_scope.pid != slot->thread.tid &&
	    ske_scope.pid != slot->thread.tgid)
		return false;
	if (ske_scope.comm[0] && strcmp(ske_scope.comm, name) &&
	    strncmp(ske_scope.comm, slot->comm, SKETCH_NAME_LEN))
		return false;
	return !ske_scope.cgroup || is_in_scope(cgroup);
}

/* Stores only single words, so it is safe on a task that runs elsewhere. */
void ske_identity_refresh(struct ske_cpu *cpu, struct ske_slot *slot, struct task_struct *task)
{
	struct css_set *cgroups = rcu_dereference_raw(task->cgroups);
	struct cgroup *cgroup = cgroups->dfl_cgrp;
	char name[SKETCH_NAME_LEN];

	copy_name(name, slot->comm);
	if (!slot->own_name)
		ske_strip_index(name, slot->kernel);
	WRITE_ONCE(slot->thread.ctx.tier, ske_tier_intern(cpu, name, slot, task, cgroup));
	WRITE_ONCE(slot->thread.muted, !passes_filter(slot, name, cgroup));
	WRITE_ONCE(slot->cgroups, cgroups);
	WRITE_ONCE(slot->thread.prio, task->prio);
}

/* The name of the task's executable. Nothing pins it while the task is not current. */
void ske_identity_read_program(char program[SKETCH_NAME_LEN], struct task_struct *task)
{
	struct mm_struct *mm = READ_ONCE(task->mm);
	const unsigned char *name;
	struct dentry *dentry;
	struct file *file;
	u32 length;

	memset(program, 0, SKETCH_NAME_LEN);
	if (!mm || (task->flags & PF_KTHREAD))
		return;
	ske_read_nofault(file, mm->exe_file, gone);
	if (!ske_is_kernel_pointer(file))
		return;
	ske_read_nofault(dentry, file->f_path.dentry, gone);
	if (!ske_is_kernel_pointer(dentry))
		return;
	ske_read_nofault(name, dentry->d_name.name, gone);
	ske_read_nofault(length, dentry->d_name.len, gone);
	if (ske_is_kernel_pointer(name) &&
	    !copy_from_kernel_nofault(program, name, min_t(u32, length, SKETCH_NAME_LEN - 1)) &&
	    READ_ONCE(task->mm) == mm)
		return;
gone:
	memset(program, 0, SKETCH_NAME_LEN);
}

/* A leader is freed a grace period after its last thread is unhashed. NULL if that has begun. */
static const struct task_struct *leader_of(const struct task_struct *task)
{
	return pid_alive(task) ? READ_ONCE(task->group_leader) : NULL;
}

/* What people call the process: "redis-server", "python3 app.py" or "gunicorn". */
static void read_process(char *process, const struct ske_slot *slot, struct task_struct *task)
{
	const struct task_struct *leader = leader_of(task);
	char name[SKETCH_NAME_LEN];

	/* The rename probe runs before the task has its new name. */
	copy_name(name, leader && leader != task ? leader->comm : slot->comm);
	if (strcmp(name, slot->program))
		ske_strip_index(name, slot->kernel);
	if (!strncmp(slot->script, name, strlen(name)) && slot->script[0])
		strscpy(process, slot->script, SKETCH_PROCESS_LEN);
	else
		snprintf(process, SKETCH_PROCESS_LEN, "%s%s%s", name, slot->script[0] ? " " : "",
			 slot->script);
}

/*
 * A cgroup's path has only the pod's UID. Its name is its host name, unless it shares the
 * machine's. Nothing pins the namespace while the task is not current.
 */
static void read_pod(char *pod, struct task_struct *task, struct cgroup *cgroup)
{
	struct nsproxy *namespaces = READ_ONCE(task->nsproxy);
	struct uts_namespace *uts;

	while (cgroup_parent(cgroup) && !strstr(ske_cgroup_name(cgroup), "kubepods"))
		cgroup = cgroup_parent(cgroup);
	if (!cgroup_parent(cgroup) || !namespaces)
		goto none;
	ske_read_nofault(uts, namespaces->uts_ns, none);
	if (ske_is_kernel_pointer(uts) && uts != &init_uts_ns &&
	    !copy_from_kernel_nofault(pod, uts->name.nodename, SKETCH_POD_LEN - 1) &&
	    READ_ONCE(task->nsproxy) == namespaces)
		return;
none:
	pod[0] = '\0';
}

/* What follows the path in a tier's record: its NUL, the process, a NUL and the pod. */
size_t ske_identity_names(char names[SKE_NAMES_LEN], const struct ske_slot *slot,
			  struct task_struct *task, struct cgroup *cgroup)
{
	char *pod;

	names[0] = '\0';
	read_process(names + 1, slot, task);
	pod = names + 1 + strlen(names + 1) + 1;
	read_pod(pod, task, cgroup);
	return pod + strnlen(pod, SKETCH_POD_LEN - 1) - names;
}

static void read_ids(struct ske_slot *slot, const struct task_struct *task)
{
	slot->thread.tid = task->pid;
	slot->thread.slice.tid = task->pid;
	slot->thread.tgid = task->tgid;
	slot->kernel = task->flags & PF_KTHREAD;
	copy_name(slot->comm, task->comm);
}

/* For a task whose fork was not seen. */
void ske_identity_adopt(struct ske_cpu *cpu, struct ske_slot *slot, struct task_struct *task)
{
	read_ids(slot, task);
	ske_identity_read_program(slot->program, task);
	ske_script_look_up(slot->script, leader_of(task));
	slot->own_name = !strcmp(slot->comm, slot->program);
	if (ske_task_uses_io_uring(task))
		ske_probes_note_io_uring();
	ske_identity_refresh(cpu, slot, task);
}

void ske_identity_inherit(struct ske_cpu *cpu, struct ske_slot *slot, struct task_struct *task,
			  const struct ske_slot *parent)
{
	read_ids(slot, task);
	memcpy(slot->program, parent->program, SKETCH_NAME_LEN);
	memcpy(slot->script, parent->script, SKE_SCRIPT_LEN);
	slot->own_name = parent->own_name;
	slot->pinned_by = READ_ONCE(parent->pinned_by);
	ske_identity_refresh(cpu, slot, task);
}

/* Read the ids again: exec gives a non-leader thread the leader's pid. */
void ske_identity_exec(struct ske_cpu *cpu, struct ske_slot *slot, struct task_struct *task)
{
	read_ids(slot, task);
	ske_identity_read_program(slot->program, task);
	ske_script_read_own(slot->script, slot->program);
	slot->own_name = true;
	slot->submits_io = false;
	slot->goroutine_tries = SKE_GOROUTINE_TRIES;
	ske_identity_refresh(cpu, slot, task);
}

void ske_identity_rename(struct ske_cpu *cpu, struct ske_slot *slot, struct task_struct *task,
			 const char *comm)
{
	char name[SKETCH_NAME_LEN];

	copy_name(name, comm);
	slot->own_name = !strcmp(name, slot->program);
	memcpy(slot->comm, name, SKETCH_NAME_LEN);
	ske_identity_refresh(cpu, slot, task);
}
