/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module sees of the probes. */
#ifndef SKE_PROBES_H
#define SKE_PROBES_H

#include "engine/account.h"
#include "engine/recent.h"
#include "params.h"

/* The optional tracepoints, by what they are needed for. */
enum ske_feature {
	SKE_FEATURE_FAULTS,
	SKE_FEATURE_SIGNALS,
	SKE_FEATURE_TIMERS,
	SKE_FEATURE_DEVICES,
	SKE_FEATURE_RENAMES,
	SKE_FEATURE_IO_URING,
	SKE_FEATURES
};

enum ske_flush {
	SKE_FLUSH_OLD,
	SKE_FLUSH_ALL,
	SKE_FLUSH_END,	/* the probes are detached */
};

/* A thread must match every part that is set. */
struct ske_scope {
	pid_t pid;
	u64 cgroup;		/* the hash of its path */
	int cgroup_level;
	char comm[SKETCH_NAME_LEN];
	bool sched_only;	/* no system call, fault or signal is seen */
};

struct ske_thread_info {
	struct ske_snapshot account;
	u64 object;
	u32 tid, tgid, cpu;
	u16 tier;
	u8 kind, reason, prio;
	bool partial, kernel;
	char comm[SKETCH_NAME_LEN];
};

struct ske_cpu_info {
	u64 busy_ns, recent_busy_ns, queued_ns, switches, migrations, events;
};

/* Changed only while the probes are detached. */
extern struct ske_scope ske_scope;

static inline bool ske_scope_is_filtered(void)
{
	return ske_scope.pid || ske_scope.cgroup || ske_scope.comm[0];
}

/* identity.c */
struct cgroup;
u64 ske_cgroup_hash(struct cgroup *cgroup);

/* attach.c */
int ske_probes_init(void (*kick)(void));
void ske_probes_exit(void);
int ske_probes_grow(const struct ske_sizes *sizes);
int ske_probes_attach(void);
void ske_probes_attach_late(void);
bool ske_probes_note_io_uring(void);
void ske_probes_detach(void);
void ske_probes_reset(bool keep_tiers);
u64 ske_probes_ended_ns(void);
const char *ske_feature_name(enum ske_feature feature);
bool ske_feature_is_on(enum ske_feature feature);

/* cpus.c */
struct ske_cpu *ske_probes_cpu(unsigned int cpu);
void ske_probes_cpu_info(unsigned int cpu, u64 now, struct ske_cpu_info *info);
void ske_probes_cpu_checkpoint(unsigned int cpu, u64 now);
void ske_probes_flush_running(void);
void ske_probes_sync_kicks(void);

/* rings.c */
int ske_rings_divide(unsigned int count);

/* meter.c */
u64 ske_probes_metered_ns(void);

/* tasks.c */
bool ske_probes_flush_threads(u32 first, u32 count, enum ske_flush how);
bool ske_probes_thread_info(u32 index, u64 now, struct ske_thread_info *info);

/* tiers.c */
int ske_tier_at(unsigned int index);
bool ske_tier_is_gone(u16 id);
const char *ske_tier_name(u16 id);
bool ske_tiers_share_program(u16 id, u16 other);
bool ske_tier_record(u16 id, struct sketch_tier *record);
unsigned int ske_tiers_published(void);	/* changes with each new tier */
bool ske_tiers_are_crowded(void);
void ske_tiers_forget_unused(void);
void ske_tiers_renew(void);

/* syscall_table.c. Returns NULL if there is no such event. */
const char *ske_event_name(unsigned int event);

#endif
