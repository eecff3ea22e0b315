// SPDX-License-Identifier: GPL-2.0
/*
 * Reads what an interpreter runs from its command line. A probe can read only the current task's
 * memory, which serves at exec. Processes that are running already are read before the probes are
 * attached, and kept in a table in which the probes look them up.
 */
#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "compat/memory.h"
#include "internal.h"

struct script {
	u64 image;		/* tells the process from later ones, and from itself after exec */
	bool is_alive;
	char name[SKE_SCRIPT_LEN];
};

/* By process id. Changed only while the probes are detached. */
static DEFINE_XARRAY(scripts);

static u64 image_of(const struct task_struct *leader)
{
	return leader->start_time + leader->self_exec_id;
}

/* For the exec probe. The line has just been written, so its pages are present. */
void ske_script_read_own(char script[SKE_SCRIPT_LEN], const char *program)
{
	struct mm_struct *mm = current->mm;
	struct ske_cmdline cmdline;
	unsigned long at, end;
	char piece[128];
	size_t size;

	if (!ske_cmdline_begin(&cmdline, program, script) || !mm)
		return;
	end = min(mm->arg_end, mm->arg_start + SKE_CMDLINE_MAX);
	for (at = mm->arg_start; at < end; at += size) {
		size = min_t(size_t, sizeof(piece), end - at);
		if (copy_from_user_nofault(piece, (const void __user *)at, size) ||
		    !ske_cmdline_feed(&cmdline, piece, size))
			return;
	}
}

/* The process may hang with its memory locked, or be swapped out, so this waits for neither. */
static void read_other(struct ske_cmdline *cmdline, struct mm_struct *mm)
{
	unsigned long at = READ_ONCE(mm->arg_start);
	unsigned long end = min(READ_ONCE(mm->arg_end), at + SKE_CMDLINE_MAX);
	struct page *page;
	bool goes_on;

	if (!mmap_read_trylock(mm))
		return;
	while (at < end && ske_get_remote_page(mm, at, FOLL_ANON | FOLL_NOWAIT, &page) == 1) {
		size_t size = min(PAGE_SIZE - offset_in_page(at), end - at);

		goes_on = ske_cmdline_feed(cmdline, page_address(page) + offset_in_page(at), size);
		put_page(page);
		if (!goes_on)
			break;
		at += size;
	}
	mmap_read_unlock(mm);
}

/* Without memory for the entry, the process goes by its interpreter's name. */
static void read_process(struct task_struct *leader, unsigned long id)
{
	struct script *script = xa_load(&scripts, id), read = { .image = image_of(leader) };
	char program[SKETCH_NAME_LEN];
	struct ske_cmdline cmdline;
	struct mm_struct *mm;

	if (script && script->image == read.image) {
		script->is_alive = true;
		return;
	}
	ske_identity_read_program(program, leader);
	mm = ske_cmdline_begin(&cmdline, program, read.name) ? get_task_mm(leader) : NULL;
	if (!mm)
		return;
	read_other(&cmdline, mm);
	mmput(mm);
	read.is_alive = true;
	script = read.name[0] ? kmemdup(&read, sizeof(read), GFP_KERNEL | __GFP_NOWARN) : NULL;
	if (script) {
		struct script *old = xa_store(&scripts, id, script, GFP_KERNEL | __GFP_NOWARN);

		kfree(xa_is_err(old) ? script : old);
	}
}

static void forget_dead(void)
{
	struct script *script;
	unsigned long id;

	xa_for_each(&scripts, id, script) {
		if (script->is_alive)
			script->is_alive = false;
		else
			kfree(xa_erase(&scripts, id));
	}
}

/* The probes are detached. May sleep. */
void ske_scripts_read_all(void)
{
	struct task_struct *leader;
	struct pid *pid;
	int id = 0;

	do {
		id++;
		rcu_read_lock();
		pid = idr_get_next(&init_pid_ns.idr, &id);
		leader = get_pid_task(pid, PIDTYPE_TGID);
		rcu_read_unlock();
		if (leader) {
			read_process(leader, id);
			put_task_struct(leader);
		}
		cond_resched();
	} while (pid);
	forget_dead();
}

/* For a task whose exec was not seen. Any context. */
void ske_script_look_up(char name[SKE_SCRIPT_LEN], const struct task_struct *leader)
{
	const struct script *script = leader ? xa_load(&scripts, leader->tgid) : NULL;

	if (script && script->image == image_of(leader))
		memcpy(name, script->name, SKE_SCRIPT_LEN);
	else
		memset(name, 0, SKE_SCRIPT_LEN);
}

/* None is marked alive outside ske_scripts_read_all(). */
void ske_scripts_exit(void)
{
	forget_dead();
}
