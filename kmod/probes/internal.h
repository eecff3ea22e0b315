/* SPDX-License-Identifier: GPL-2.0 */
/*
 * State that the probes share. Probes never allocate, sleep, print or wake. They run
 * with preemption off, which makes them RCU readers.
 */
#ifndef SKE_PROBES_INTERNAL_H
#define SKE_PROBES_INTERNAL_H

#include <linux/in6.h>
#include <linux/irq_work.h>
#include <linux/percpu.h>

#include "compat/clock.h"
#include "compat/kernel.h"
#include "probes.h"
/* After probes.h, where tests/replay intercepts the calls that this header makes. */
#include "engine/cmdline.h"
#include "engine/events.h"

/* What the syscall's saved user pointer points to. */
enum ske_user_form {
	SKE_USER_NONE,
	SKE_USER_ADDRESS,	/* or NULL */
	SKE_USER_MSGHDR,
	SKE_USER_MMSGHDR,
	SKE_USER_MSGBUF,
};

/* The syscall that a thread is in, if sys_exit has work to do for it. */
struct ske_syscall_state {
	s16 event;		/* 0 if there is no work; or SKE_SYSCALL_UNSEEN */
	u8 finish;		/* enum ske_finish */
	bool compat;
	enum ske_user_form user_form;
	int fd;			/* or the pid, for sched_setaffinity() */
	u32 count;		/* of a semaphore operation, or of the bytes of an address */
	const void __user *user;
};

/* The thread may be in a syscall whose entry was missed. */
#define SKE_SYSCALL_UNSEEN	(-1)

static inline bool ske_syscall_is_followed(const struct ske_syscall_state *syscall)
{
	return syscall->event > 0;
}

/* A block device's completion. @device is 0 if there was none. */
struct ske_completion {
	u64 ns;
	u32 device;
};

/* One task's entry in the thread table. */
struct ske_slot {
	struct ske_thread thread;
	struct ske_completion completion;	/* its own, or a kernel thread's waker's */

	/* One cache line, for every syscall and switch. */
	struct ske_syscall_state syscall;
	const struct task_struct *task;	/* copy of the key, to check after claiming */
	int claimed;		/* by the CPU that runs it, or briefly by a sweep */
	bool anonymous;		/* shared by this CPU's tasks that have no slot */
	bool kernel;
	bool in_timer;		/* runs a timer outside hardirq context */
	bool own_name;		/* @comm is the program's */
	bool submits_io;	/* through libaio or io_uring */
	u8 goroutine_tries;	/* socket syscalls left to test for a goroutine */
	u16 pinned_by;		/* tier that last set its affinity; inherited */
	unsigned int state;	/* the scheduler's, when it last left the CPU */
	const void *cgroups;	/* only compared */

	char comm[SKETCH_NAME_LEN];
	char program[SKETCH_NAME_LEN];
	char script[SKE_SCRIPT_LEN];	/* what the program runs, if it is an interpreter */
} ____cacheline_aligned;

struct ske_probe_cpu {
	struct ske_cpu engine;
	struct ske_slot *running ____cacheline_aligned;
	bool in_probe;		/* in a probe that runs with interrupts on */
	bool in_timer;
	bool is_filtered;
	int until_sample;	/* probes left until one is timed */
	struct ske_clock clock;
	u64 busy_since, busy_ns;
	struct ske_checkpoints busy;

	/*
	 * The last completion in an interrupt, and what distinguishes that interrupt
	 * from later ones.
	 */
	struct ske_completion completion;
	struct ske_interrupt {
		const struct task_struct *task;
		u32 receptions;
		bool hard;
	} completing;

	u32 sample_start;
	u64 metered_ns;
	struct irq_work kick;
	struct ske_slot other, idle;
};

extern struct ske_probe_cpu __percpu *ske_cpus;

/* cpus.c */
int ske_cpus_init(void (*kick)(void));
void ske_cpus_exit(void);
int ske_cpus_grow_objects(u32 size);
void ske_cpus_prepare(void);
void ske_cpus_adopt_running(void);
void ske_cpus_quiesce(u64 now);
void ske_cpus_reset(void);
void ske_cpu_flush(struct ske_probe_cpu *cpu, bool all);
bool ske_cpu_flush_slot(const struct ske_slot *slot);

static inline void *ske_probe_data(void)
{
	return (void *)(unsigned long __force)ske_cpus;
}

static __always_inline struct ske_probe_cpu *ske_this_cpu(void *data)
{
	return raw_cpu_ptr((struct ske_probe_cpu __percpu *)(unsigned long)data);
}

/* With preemption on, the slot may belong to another task by the time that it is used. */
static __always_inline struct ske_slot *ske_running_slot(void *data)
{
	return this_cpu_read(((struct ske_probe_cpu __percpu *)(unsigned long)data)->running);
}

/* Brackets a probe in task context, which newer kernels call with preemption on. */
static __always_inline struct ske_probe_cpu *ske_probe_begin(void *data)
{
	struct ske_probe_cpu *cpu;

	if (SKE_PROBES_ARE_PREEMPTIBLE)
		preempt_disable_notrace();
	lockdep_assert_preemption_disabled();
	cpu = ske_this_cpu(data);
	WRITE_ONCE(cpu->in_probe, true);
	barrier();
	return cpu;
}

static __always_inline void ske_probe_end(struct ske_probe_cpu *cpu)
{
	barrier();
	WRITE_ONCE(cpu->in_probe, false);
	if (SKE_PROBES_ARE_PREEMPTIBLE)
		preempt_enable_notrace();
}

static __always_inline u64 ske_now(struct ske_probe_cpu *cpu)
{
	return ske_clock_read(&cpu->clock);
}

/* Does a task in @state wait inside the kernel, and not for work? */
static __always_inline bool ske_is_uninterruptible(unsigned int state)
{
	return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
}

/* block.c */
u32 ske_block_waited_device(struct ske_probe_cpu *cpu, struct ske_slot *wakee, unsigned int how,
			    u64 now);
void ske_block_leave_interrupt(struct ske_probe_cpu *cpu);

/* goroutines.c */
#define SKE_GOROUTINE_TRIES	4
void ske_goroutine_find(struct ske_slot *slot);

/* Call when a syscall on a connection begins. */
static __always_inline void ske_goroutine_check(struct ske_slot *slot)
{
	if (unlikely(slot->goroutine_tries))
		ske_goroutine_find(slot);
}

/* identity.c */
void ske_identity_read_program(char program[SKETCH_NAME_LEN], struct task_struct *task);
#define SKE_NAMES_LEN	(1 + SKETCH_PROCESS_LEN + SKETCH_POD_LEN)
size_t ske_identity_names(char names[SKE_NAMES_LEN], const struct ske_slot *slot,
			  struct task_struct *task, struct cgroup *cgroup);
void ske_identity_adopt(struct ske_cpu *cpu, struct ske_slot *slot, struct task_struct *task);
void ske_identity_inherit(struct ske_cpu *cpu, struct ske_slot *slot, struct task_struct *task,
			  const struct ske_slot *parent);
void ske_identity_exec(struct ske_cpu *cpu, struct ske_slot *slot, struct task_struct *task);
void ske_identity_rename(struct ske_cpu *cpu, struct ske_slot *slot, struct task_struct *task,
			 const char *comm);
void ske_identity_refresh(struct ske_cpu *cpu, struct ske_slot *slot, struct task_struct *task);

/* No tracepoint reports every thread that moves to another cgroup, so compare at each switch. */
static __always_inline void ske_identity_check(struct ske_cpu *cpu, struct ske_slot *slot,
					       struct task_struct *task)
{
	if (unlikely(slot->cgroups != rcu_access_pointer(task->cgroups)))
		ske_identity_refresh(cpu, slot, task);
}

/* rings.c */
int ske_rings_init(void);
void ske_rings_exit(void);
int ske_rings_fill(unsigned int cpu);

/* scripts.c */
void ske_scripts_read_all(void);
void ske_scripts_exit(void);
void ske_script_read_own(char script[SKE_SCRIPT_LEN], const char *program);
void ske_script_look_up(char name[SKE_SCRIPT_LEN], const struct task_struct *leader);

/* queueing.c */
void ske_queue_collect_evidence(struct ske_probe_cpu *cpu, struct ske_slot *slot,
				struct task_struct *task, struct task_struct *prev,
				struct ske_switch_info info);
void ske_affinity_set(struct ske_slot *slot, pid_t pid);

/* tiers.c */
int ske_tiers_init(void);
void ske_tiers_exit(void);
void ske_tiers_reset(void);
u16 ske_tier_intern(struct ske_cpu *cpu, const char *name, const struct ske_slot *slot,
		    struct task_struct *task, struct cgroup *cgroup);
u16 ske_tier_intern_peer(struct ske_cpu *cpu, const struct in6_addr *address, u16 port);

#endif
