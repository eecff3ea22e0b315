/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module sees of the probes. */
#ifndef SK_PROBES_H
#define SK_PROBES_H

#include "engine/account.h"

/* The optional tracepoints, by what they are needed for. */
enum sk_feature {
	SK_FEATURE_FAULTS,
	SK_FEATURE_SIGNALS,
	SK_FEATURE_TIMERS,
	SK_FEATURE_DEVICES,
	SK_FEATURE_RENAMES,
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
	u64 cgroup;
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
	u64 busy_ns, queued_ns, switches, migrations, events;
};

/* Changed only while the probes are detached. */
extern struct sk_scope sk_scope;

/* attach.c */
int sk_probes_init(void (*kick)(void));
void sk_probes_exit(void);
int sk_probes_attach(void);
void sk_probes_detach(void);
void sk_probes_reset(bool keep_tiers);
u64 sk_probes_ended_ns(void);
const char *sk_feature_name(enum sk_feature feature);
bool sk_feature_is_on(enum sk_feature feature);

/* cpus.c */
struct sk_cpu *sk_probes_cpu(unsigned int cpu);
void sk_probes_cpu_info(unsigned int cpu, u64 now, struct sk_cpu_info *info);
void sk_probes_flush_running(void);
void sk_probes_sync_kicks(void);

/* meter.c */
u64 sk_probes_metered_ns(void);

/* tasks.c */
bool sk_probes_flush_threads(u32 first, u32 count, enum sk_flush how);
bool sk_probes_thread_info(u32 index, u64 now, struct sk_thread_info *info);

/* tiers.c */
const struct sketch_tier *sk_tier(unsigned int id);	/* NULL if there is none */
unsigned int sk_tiers_published(void);	/* changes with each new one */
bool sk_tiers_are_crowded(void);
const bool *sk_tiers_forget_unused(void);

/* calls.c: NULL if there is no such event. */
const char *sk_event_name(unsigned int event);

#endif
