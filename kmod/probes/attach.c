// SPDX-License-Identifier: GPL-2.0
/* Finds the tracepoints by name, and attaches and detaches the probes. */
#include <linux/tracepoint.h>

#include "files.h"
#include "params.h"
#include "sched.h"
#include "syscalls.h"
#include "tasks.h"

#define REQUIRED	SK_FEATURES
#define SWITCH_HOOK	2
/* The last of the hooks, which scheduler-only mode leaves out. */
#define IO_URING_HOOK	13
#define SLICING_HOOKS	6

struct hook {
	const char *name;
	void *probe;
	unsigned int feature;
	struct tracepoint *tracepoint;
	void *attached;
};

#define HOOK(name, probe, feature)	{ #name, probe, (feature) + SK_PROBE_FITS(name, probe) }

/*
 * Attached in this order. The first two find no slot until the switch probe makes some, and so
 * no slot misses a new name. Every probe relies on the switch probe, which is detached last; the
 * others go in reverse. Whatever sets a mark relies on its being cleared again, and the wake-up
 * probe on those marks.
 */
static struct hook hooks[] = {
	HOOK(sched_process_exec, sk_on_exec, REQUIRED),
	HOOK(task_rename, sk_on_rename, SK_FEATURE_RENAMES),
	[SWITCH_HOOK] = HOOK(sched_switch, sk_on_switch, REQUIRED),
	HOOK(sched_process_fork, sk_on_fork, REQUIRED),
	HOOK(hrtimer_expire_exit, sk_on_hrtimer_exit, SK_FEATURE_TIMERS),
	HOOK(hrtimer_expire_entry, sk_on_hrtimer_entry, SK_FEATURE_TIMERS),
	HOOK(timer_expire_exit, sk_on_timer_exit, SK_FEATURE_TIMERS),
	HOOK(timer_expire_entry, sk_on_timer_entry, SK_FEATURE_TIMERS),
	HOOK(block_rq_complete, sk_on_block_complete, SK_FEATURE_DEVICES),
	HOOK(block_bio_complete, sk_on_bio_complete, SK_FEATURE_DEVICES),
	HOOK(sched_waking, sk_on_waking, REQUIRED),
	HOOK(signal_deliver, sk_on_signal, SK_FEATURE_SIGNALS),
	HOOK(page_fault_user, sk_on_fault, SK_FEATURE_FAULTS),
	[IO_URING_HOOK] = HOOK(sock_recv_length, sk_on_socket_received, SK_FEATURE_IO_URING),
	HOOK(sock_send_length, sk_on_socket_sent, SK_FEATURE_IO_URING),
	HOOK(sys_exit, sk_on_sys_exit, REQUIRED),
	HOOK(sys_enter, sk_on_sys_enter, REQUIRED),
};

static const char * const feature_names[SK_FEATURES] = {
	[SK_FEATURE_FAULTS] = "faults",
	[SK_FEATURE_SIGNALS] = "signals",
	[SK_FEATURE_TIMERS] = "timers",
	[SK_FEATURE_DEVICES] = "devices",
	[SK_FEATURE_RENAMES] = "renames",
	[SK_FEATURE_IO_URING] = "io_uring",
};

static unsigned long features_off;
static u64 ended_ns;
/* Its two probes cost every send and receive, so they stay off until some task has used it. */
static bool io_uring_is_used;

const char *sk_feature_name(enum sk_feature feature)
{
	return feature_names[feature];
}

bool sk_feature_is_on(enum sk_feature feature)
{
	return !(features_off & BIT(feature));
}

static int parse_without(void)
{
	char list[sizeof(sk_params.without)], *rest = list, *word;
	int feature;

	strscpy(list, sk_params.without, sizeof(list));
	while ((word = strsep(&rest, ",")) && (*word || rest)) {
		feature = match_string(feature_names, SK_FEATURES, word);
		if (feature < 0) {
			pr_err("without takes faults, signals, timers, devices, renames and io_uring\n");
			return -EINVAL;
		}
		features_off |= BIT(feature);
	}
	return 0;
}

static void match_hook(struct tracepoint *tracepoint, void *unused)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(hooks); i++)
		if (!strcmp(tracepoint->name, hooks[i].name))
			hooks[i].tracepoint = tracepoint;
}

static int find_tracepoints(void)
{
	unsigned int i;

	for_each_kernel_tracepoint(match_hook, NULL);
	for (i = 0; i < ARRAY_SIZE(hooks); i++) {
		if (hooks[i].tracepoint)
			continue;
		if (hooks[i].feature == REQUIRED) {
			pr_err("this kernel has no %s tracepoint\n", hooks[i].name);
			return -ENODEV;
		}
		features_off |= BIT(hooks[i].feature);
	}
	return 0;
}

/* NULL if the hook is not wanted. */
static void *probe_of(const struct hook *hook)
{
	if ((features_off & BIT(hook->feature)) ||
	    (sk_scope.sched_only && hook >= &hooks[ARRAY_SIZE(hooks) - SLICING_HOOKS]))
		return NULL;
	if (hook->feature == SK_FEATURE_IO_URING && !READ_ONCE(io_uring_is_used))
		return NULL;
	if (sk_scope.sched_only && hook->probe == sk_on_waking)
		return sk_on_bare_waking;
	return hook->probe;
}

static int attach_hook(struct hook *hook)
{
	void *probe = probe_of(hook);
	int error;

	if (!probe || hook->attached)
		return 0;
	error = tracepoint_probe_register(hook->tracepoint, probe, sk_probe_data());
	if (!error)
		WRITE_ONCE(hook->attached, probe);
	return error;
}

int sk_probes_attach(void)
{
	unsigned int i;
	int error;

	sk_tasks_clear();
	sk_cpus_prepare();
	for (i = 0; i < ARRAY_SIZE(hooks); i++) {
		error = attach_hook(&hooks[i]);
		if (error) {
			sk_probes_detach();
			return error;
		}
		if (i == SWITCH_HOOK)
			sk_cpus_adopt_running();
	}
	sk_tasks_adopt_all();
	sk_probes_attach_late();
	return 0;
}

/* Some task uses io_uring. Returns whether its transfers are seen yet. Any context. */
bool sk_probes_note_io_uring(void)
{
	if (!READ_ONCE(io_uring_is_used))
		WRITE_ONCE(io_uring_is_used, true);
	return READ_ONCE(hooks[IO_URING_HOOK + 1].attached);
}

/*
 * Tracing is on, and the caller holds the tracer's lock. What fails is tried again at
 * the next call.
 */
void sk_probes_attach_late(void)
{
	if (!attach_hook(&hooks[IO_URING_HOOK]))
		attach_hook(&hooks[IO_URING_HOOK + 1]);
}

static void detach_hook(struct hook *hook)
{
	if (hook->attached)
		tracepoint_probe_unregister(hook->tracepoint, hook->attached, sk_probe_data());
	WRITE_ONCE(hook->attached, NULL);
}

void sk_probes_detach(void)
{
	unsigned int i;

	for (i = ARRAY_SIZE(hooks); i--;)
		if (i != SWITCH_HOOK)
			detach_hook(&hooks[i]);
	/* A preempted probe must not go on with a slot that the switch probe no longer keeps. */
	tracepoint_synchronize_unregister();
	sk_tasks_stop_waiting();
	detach_hook(&hooks[SWITCH_HOOK]);
	ended_ns = ktime_get_ns();
	tracepoint_synchronize_unregister();
	sk_cpus_quiesce(ended_ns);
}

u64 sk_probes_ended_ns(void)
{
	return ended_ns;
}

/* The probes are detached. */
void sk_probes_reset(bool keep_tiers)
{
	sk_tasks_clear();
	sk_cpus_reset();
	if (!keep_tiers)
		sk_tiers_reset();
}

/* The probes are detached. */
int sk_probes_grow(const struct sk_sizes *sizes)
{
	int error = 0;

	if (sizes->threads > sk_params.threads)
		error = sk_tasks_grow(sizes->threads);
	if (!error && sizes->objects > sk_params.objects)
		error = sk_cpus_grow_objects(sizes->objects);
	return error;
}

int sk_probes_init(void (*kick)(void))
{
	int error = parse_without() ?: find_tracepoints();

	if (error)
		return error;
	sk_calls_init();
	sk_files_seed();
	error = sk_tiers_init() ?: sk_tasks_init() ?: sk_cpus_init(kick);
	if (error)
		sk_probes_exit();
	return error;
}

void sk_probes_exit(void)
{
	sk_cpus_exit();
	sk_tasks_exit();
	sk_tiers_exit();
}
