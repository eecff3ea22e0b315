/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A detector finds one cause. To add one, write a file in why/causes/, and list it at the end of
 * this file and in why.c. This is the evidence that all of them draw on.
 *
 * Some detectors start from the threads of one host. findings_weigh() then holds what they found
 * against the requests. The others start from the requests, and take the charges that are left.
 */
#ifndef SKETCH_WHY_DETECTOR_H
#define SKETCH_WHY_DETECTOR_H

#include "capture/hosts.h"
#include "model/labels.h"
#include "model/profile.h"
#include "why/requests/services.h"

#define HISTORY		12
/* In the flags of a wait or queue record that was made up, because it never ended. */
#define RECORD_IS_OPEN	0x8000

/* Where a chain of waits ends. */
enum end_type {
	END_OWN,	/* at a thread that ran or slept */
	END_IDLE,	/* ... that waited for input */
	END_KERNEL,	/* ... that waited in the kernel, for nothing that has a name */
	END_DEVICE,
	END_MEMORY,
	END_CPU,
};

struct end {
	__u32 device;
	__u16 tier;	/* of that thread */
	__u16 behind;	/* for END_CPU: who had it */
	__u8 type;
	__u8 reason;	/* for END_CPU: enum sketch_queue_reason */
	__u8 behind_prio;
};

/* A thread's time off the CPU, or a time for which a lock was held. */
struct stretch {
	__u64 from, until;
	struct end end;
	bool took_turn;	/* it ended with the thread being given a lock */
};

/* The latest, in a ring. */
struct history {
	unsigned int count;
	struct stretch stretches[HISTORY];
};

/* What the wait-for graph remembers of a thread. */
struct waiter {
	const struct thread *key;
	__u64 delayed_ns;	/* queued or locked out, so far */
	struct history history;
};

struct tier {
	__u64 run_ns;			/* of all its threads */
	__u64 time_ns[ACTIVITIES];	/* of those in focus */
	unsigned int threads;		/* likewise */
};

struct evidence {
	struct model *model;
	const struct capture *capture;
	struct profile *profile;
	struct services *services;
	const struct host *host;	/* if it is one of several, which share @services */
	DECLARE_HASHMAP(struct waiter) waiters;
	DECLARE_HASHMAP(struct partners) partners;	/* pairs of tiers that share sketches */
	DECLARE_HASHMAP(struct queued) pairs;	/* by tier and neighbour, until all is read */
	DECLARE_HASHMAP(struct blame) blames;
	DECLARE_HASHMAP(struct lock_history) locks;
	__u64 folded;

	/* Known once everything has been read. */
	DECLARE_HASHMAP(struct queued) queues;
	struct tier *tiers;		/* as capture->tiers */
	__u64 window_ns;		/* the time traced */
	__u64 busy_ns, spare_ns;	/* of all CPUs */
};

/* hashmap_get(), but NULL once the map is full. */
#define evidence_entry(evidence, map, ...) ({						\
	typeof(*(map)->entries) entry_ = hashmap_get_within(map, MAX_ENTRIES, __VA_ARGS__);	\
	(evidence)->folded += !entry_;							\
	entry_;										\
})

void evidence_add_sketch(struct evidence *evidence, const struct sketch_sketch *head);
void evidence_sum_up(struct evidence *evidence);
void evidence_free(struct evidence *evidence);

bool has_focus(const struct evidence *evidence);
/* Is the thread in focus, or called by one that is? There may be no focus. */
bool is_in_question(const struct evidence *evidence, const struct thread *thread);
bool tid_is_in_question(const struct evidence *evidence, __u32 tid, __u16 tier);

/* Is it the recorder's thread, or the module's? */
bool is_ours(const struct evidence *evidence, __u32 tid, __u16 tier);

/* The tier as evidence->services knows it. */
__u16 served_tier(const struct evidence *evidence, __u16 tier);
/* Is the tier part of a program whose work is mainly, or largely, requests? */
bool serves_requests(const struct evidence *evidence, __u16 tier);

/* Do the two tiers serve the same requests? */
bool are_partners(const struct evidence *evidence, __u16 one, __u16 other);

/* The length of an interval, less what the budget left out of it. */
static inline __u64 traced_ns(const struct evidence *evidence, __u64 from_ns, __u64 until_ns)
{
	return traced_between(&evidence->capture->gaps, from_ns, until_ns);
}

/* Wake-ups by one thread that are this close come from one event. */
#define TOGETHER_NS	(MSEC / 4)

/* The waits of one tier on one thing that ended in the same place. */
struct blame {
	struct blame_key {
		__u64 object;
		__u32 space;
		__u32 end_at;	/* the device, or the tier that had the CPU */
		__u16 victim, holder, end_tier;
		__u8 reason, kind, end_type, end_reason;
		bool inverted;
	} __packed key;
	__u16 victim;
	__u16 holder;	/* the waker; SKETCH_TIER_NONE if the wait itself is the end */
	__u8 reason, kind;
	__u32 space;
	__u64 object;
	struct end end;
	bool inverted;	/* the holder queued behind a task less urgent than the victim */
	bool is_open;	/* one of them never ended */
	__u8 victim_prio;
	__u64 count, ns, max_ns, first_ns, last_ns;
	__u64 in_sketch_ns;
};

/* Both in the order of time. */
struct waiter *graph_add_wait(struct evidence *evidence, const struct thread *thread,
			      const struct sketch_wait *wait);
void graph_add_queue(struct evidence *evidence, const struct thread *thread,
		     const struct sketch_queue *queue);

/* Does the chain end at the holder, for want of a cause that a detector names? */
bool ends_at_holder(const struct blame *blame);
/* Does a finding of a lock count these waits? */
bool is_for_lock(const struct evidence *evidence, const struct blame *blame);

/* What a finding costs the requests of the service that it costs most. */
struct cost {
	const struct charge *charge;	/* NULL if that is not known */
	__u64 count, latency_ns, ns;	/* of those requests: how many, their time, and its part */
	bool is_tail;
};

#define MAX_FIGURES	12
#define MOST_SPEEDUP	1000.0

/* Its strings are its own, and escaped. */
struct finding {
	const char *cause;
	__u16 victim_tier, culprit_tier;
	char *culprit, *victim, *object, *evidence, *next;
	char *culprit_key, *victim_key;	/* for programs: a tier by its name, and not its label */
	__u64 lost_ns;

	/* An estimate: the victim would get this many times as much done, @given that. */
	double speedup;
	const char *given;

	/* The causes, between spaces, that for its tiers are only symptoms of this one. */
	const char *explains;
	char *identity;		/* findings of one cause are merged if this is set and equal */
	double portion;		/* of its victim's charges, if other causes share those */
	bool stands;		/* even if it costs the requests nothing that shows */
	bool is_of_requests;	/* it was found in them, and not in the threads */
	struct cost cost;
	__u64 cost_ns;		/* to the requests of all services */

	struct figure {
		const char *name;
		double value;
	} figures[MAX_FIGURES];
	unsigned int nr_figures;
};

struct findings {
	struct finding *items;
	size_t count;
};

/* Good until the next call. The culprit and victim are named after their tiers. */
struct finding *finding_add(struct findings *findings, const struct evidence *evidence,
			    const char *cause, __u16 culprit, __u16 victim, __u64 lost_ns);

/* Blame something that is no tier. */
void finding_blame(struct finding *finding, const char *culprit);
void finding_figure(struct finding *finding, const char *name, double value);

static inline void finding_time(struct finding *finding, const char *name, __u64 ns)
{
	finding_figure(finding, name, ns);
}

/* Leave one finding for each cause, drop the symptoms, and put the worst first. */
void findings_rank(struct findings *findings);
void finding_free(struct finding *finding);
void findings_free(struct findings *findings);

/* Does it hold up enough requests, and by enough, to be worth a finding by itself? */
bool holds_up_requests(const struct evidence *evidence, const struct charge *charge);
/* Is it unexplained so far, of that @kind, and worth a finding? */
bool needs_finding(const struct evidence *evidence, const struct charge *charge,
		   enum charge_kind kind);
struct cost cost_of(const struct charge *charge);
double speedup_without(const struct cost *cost);

/* Start a finding that explains the charge. Those with one cause and culprit are merged. */
struct finding *charge_finding(struct findings *findings, const struct evidence *evidence,
			       const char *cause, __u16 culprit, struct charge *charge);

/* Give each finding its cost to the requests. Drop those of a server that cost them little. */
void findings_weigh(struct findings *findings, const struct evidence *evidence);
/* Add that cost to the evidence and the figures of each. @capture is that of the services. */
void findings_state_costs(struct findings *findings, const struct capture *capture);

/* What took most of the charge's time. */
enum doing mostly_behind(const struct charge *charge);
/* "slept", "waited for db" */
struct str behind_str(const struct evidence *evidence, const struct charge *charge);
const char *doing_name(enum doing doing);

void loss_add_blame(struct loss *loss, const struct blame *blame);

/* Is it worth a finding, beside the length of the capture and the victim's own work? */
bool loss_matters(const struct evidence *evidence, const struct loss *loss, __u16 victim);

/* If the victim got @lost_ns back, and could use @spare_ns more of the CPUs. */
double speedup_of(const struct evidence *evidence, __u16 victim, __u64 lost_ns, __u64 spare_ns);

static inline double share_of(__u64 part, __u64 whole)
{
	return whole ? 100.0 * min(part, whole) / whole : 0;
}

static inline struct str name_of(const struct evidence *evidence, __u16 tier)
{
	return tier_label(evidence->capture, tier);
}

static inline const char *cgroup_of(const struct evidence *evidence, __u16 tier)
{
	return evidence->capture->tiers[tier].cgroup;
}

/* "1 wait", "2 waits" */
static inline struct str count_str(__u64 count, const char *noun)
{
	return strf("%llu %s%s", count, noun, count == 1 ? "" : "s");
}

/* "4 threads of worker" */
struct str threads_str(const struct evidence *evidence, __u16 tier);

/* What the blame's victim waited on: "futex 0x7f3a1c000b40", "a kernel lock", "pipe:[7]". */
struct str awaited_str(const struct blame *blame);

static inline __u64 loss_span(const struct evidence *evidence, const struct loss *loss)
{
	return traced_ns(evidence, loss->first_ns, loss->last_ns);
}

/* The kernel's evidence on one tier's time queued. */
struct queued {
	struct queued_key {
		__u16 tier, neighbour;
	} __packed key;
	__u16 tier;
	struct loss parts[SKETCH_QUEUE_REASONS];
	struct sketch_queue longest[SKETCH_QUEUE_REASONS];
	__u64 outside_ns;	/* of the time behind a neighbour, while a CPU outside idled */
	__u64 passed_on_ns[SKETCH_QUEUE_REASONS];	/* to those who waited for this tier */
	__u16 neighbour;	/* the worst */
	__u64 neighbour_ns, neighbours_run_ns;
};

void queues_add(struct evidence *evidence, const struct thread *thread,
		const struct sketch_queue *queue);

/* After the graph's. Leaves one entry for each tier in evidence->queues. */
void queues_sum_up(struct evidence *evidence);

/* Start a finding if that much of the tier's time queued matters; else return NULL. */
struct finding *queued_finding(struct findings *findings, const struct evidence *evidence,
			       const struct queued *queued, enum sketch_queue_reason reason);

/* Did its own quota run out during the capture? */
bool was_throttled(const struct cgroup_facts *cgroup);

/* How long the CPUs in the mask idled, over the whole capture. */
__u64 idle_inside(const struct evidence *evidence, const struct sketch_queue *queue);

/* "0-3,8" */
struct str mask_str(const struct sketch_queue *queue);

/* A futex, or else the kernel's locks that one tier waits for. */
struct lock_query {
	__u64 futex;
	__u32 space;		/* its process, if it is private */
	__u16 tier;
	__u8 kind, reason;
};

/* The names are escaped, and the capture's. */
struct lock_site {
	const char *function;	/* the program's, or the file it is in; NULL if there was none */
	const char *caller;	/* may be NULL */
	const char *advice;	/* on how to name a runtime's code; may be NULL */
	const char *in_kernel;	/* for a kernel lock, what took or released it; may be NULL */
	__u64 ns;		/* of the waits that began, or ended, there */
};

/* The sites with the most time. */
struct lock_sites {
	struct lock_site waits, releases;
	__u64 ns;
};

/* The profile must have been finished. */
struct lock_sites lock_sites_of(const struct profile *profile, const struct lock_query *query);

/* Where a tier ran, or else slept, outside its quick requests. Its @ns is that of all sites. */
struct lock_sites work_sites_of(const struct profile *profile, __u16 tier, bool asleep);

/* Append " It was VERB in FUNCTION", if the site is known. */
void describe_site(struct finding *finding, const char *verb, const struct lock_site *site,
		   __u64 all_ns);

/* Only conclude() is needed. */
struct detector {
	bool is_of_requests;
	size_t size;	/* of its @state, which starts zeroed */
	/* In the order of their wake-ups. */
	void (*wait)(struct evidence *evidence, void *state, const struct waiter *waiter,
		     const struct sketch_wait *wait);
	void (*sketch)(struct evidence *evidence, void *state, const struct sketch *sketch,
		       const struct sketch_slice *slices);
	void (*conclude)(const struct evidence *evidence, void *state, struct findings *findings);
	void (*free)(void *state);
};

/* For a @state that begins with its only hash map. */
void free_hashmap_state(void *state);

extern const struct detector affinity_detector, quota_detector, neighbour_detector,
	saturation_detector, idle_cpu_detector, steal_detector, lock_detector, inversion_detector,
	slow_stage_detector, herd_detector, tcp_delay_detector, disk_detector, memory_detector,
	straggler_detector, chatter_detector;
extern const struct detector network_detector, tcp_loss_detector, hidden_lock_detector,
	stuck_detector, pool_detector, gc_detector, repeated_calls_detector, slow_tier_detector;

/* The next step for a tier that keeps at most @width calls open. */
void advise_wider_pool(struct finding *finding, const char *tier, unsigned int width);

/* How many segments the host of the tier sent again. */
__u64 retransmits_of(const struct evidence *evidence, __u16 tier);
/* The shortest time after which TCP sends a segment again, less a tick. */
#define RESEND_NS	(190 * MSEC)

/* A device's waits are memory's doing if its victim reads again what its limit had evicted. */
const struct cgroup_facts *thrashing_cgroup(const struct evidence *evidence, __u16 tier);

#endif
