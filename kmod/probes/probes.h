/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module sees of the probes. */
#ifndef SK_PROBES_H
#define SK_PROBES_H

#include "engine/account.h"
#include "engine/recent.h"
#include "params.h"

/* The optional tracepoints, by what they are needed for. */
enum sk_feature {
	SK_FEATURE_FAULTS,
	SK_FEATURE_SIGNALS,
	SK_FEATURE_TIMERS,
	SK_FEATURE_DEVICES,
	SK_FEATURE_RENAMES,
	SK_FEATURE_IO_URING,
	SK_FEATURES
};

enum sk_flush {
	SK_FLUSH_OLD,
	SK_FLUSH_ALL,
	SK_FLUSH_END,	/* the probes are detached */
};

/* A thread must match every part that is set. */
struct sk_scope {
	pid_t pid;
	u64 cgroup;		/* the hash of its path */
	int cgroup_level;
	char comm[SKETCH_NAME_LEN];
	bool sched_only;	/* no system call, fault or signal is seen */
};

struct sk_thread_info {
	struct sk_snapshot account;
	u64 object;
	u32 tid, tgid, cpu;
	u16 tier;
	u8 kind, reason, prio;
	bool partial, kernel;
	char comm[SKETCH_NAME_LEN];
};

struct sk_cpu_info {
	u64 busy_ns, recent_busy_ns, queued_ns, switches, migrations, events;
};

/* Changed only while the probes are detached. */
extern struct sk_scope sk_scope;

static inline bool sk_scope_is_filtered(void)
{
	return sk_scope.pid || sk_scope.cgroup || sk_scope.comm[0];
}

/* identity.c */
struct cgroup;
u64 sk_cgroup_hash(struct cgroup *cgroup);

/* attach.c */
int sk_probes_init(void (*kick)(void));
void sk_probes_exit(void);
int sk_probes_grow(const struct sk_sizes *sizes);
int sk_probes_attach(void);
void sk_probes_attach_late(void);
bool sk_probes_note_io_uring(void);
void sk_probes_detach(void);
void sk_probes_reset(bool keep_tiers);
u64 sk_probes_ended_ns(void);
const char *sk_feature_name(enum sk_feature feature);
bool sk_feature_is_on(enum sk_feature feature);

/* cpus.c */
struct sk_cpu *sk_probes_cpu(unsigned int cpu);
void sk_probes_cpu_info(unsigned int cpu, u64 now, struct sk_cpu_info *info);
void sk_probes_cpu_mark(unsigned int cpu, u64 now);
void sk_probes_flush_running(void);
void sk_probes_sync_kicks(void);

/* rings.c */
int sk_rings_divide(unsigned int count);

/* meter.c */
u64 sk_probes_metered_ns(void);

/* tasks.c */
bool sk_probes_flush_threads(u32 first, u32 count, enum sk_flush how);
bool sk_probes_thread_info(u32 index, u64 now, struct sk_thread_info *info);

/* tiers.c */
int sk_tier_at(unsigned int index);
bool sk_tier_is_gone(u16 id);
const char *sk_tier_name(u16 id);
bool sk_tier_record(u16 id, struct sketch_tier *record);
unsigned int sk_tiers_published(void);	/* changes with each new one */
bool sk_tiers_are_crowded(void);
void sk_tiers_forget_unused(void);
void sk_tiers_renew(void);

/* calls.c: NULL if there is no such event. */
const char *sk_event_name(unsigned int event);

#endif
