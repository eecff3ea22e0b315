/* SPDX-License-Identifier: GPL-2.0 */
/* What every detector may draw on: the threads and tiers of a capture, and their time. */
#ifndef SKETCH_WHY_EVIDENCE_H
#define SKETCH_WHY_EVIDENCE_H

#include "capture/capture.h"
#include "capture/records.h"
#include "lib/map.h"
#include "lib/util.h"
#include "model/focus.h"

/* Of each table. What does not fit is counted in evidence.folded. */
#define MAX_ENTRIES	(1 << 17)
#define HISTORY		12

enum activity {
	TIME_RUN,
	TIME_QUEUED,
	TIME_SLEEP,	/* in a call that does nothing else */
	TIME_LOCK,
	TIME_DEVICE,	/* or memory, or any other wait inside the kernel */
	TIME_FULL,
	ACTIVITIES
};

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

struct thread {
	struct key key;
	__u32 tid, tgid;
	__u16 tier;
	__u64 first_ns, last_ns;
	__u64 time_ns[ACTIVITIES];
	struct history history;
};

struct tier {
	__u64 run_ns;			/* of all its threads */
	__u64 time_ns[ACTIVITIES];	/* of those in focus */
	unsigned int threads;		/* likewise */
};

struct profile;

struct evidence {
	const struct capture *capture;
	struct focus focus;
	struct map threads;
	struct map partners;	/* pairs of tiers that share sketches */
	struct map queues;	/* queues.h */
	struct map blames, locks;	/* graph.h */
	struct profile *profile;	/* the stacks, if there are any: flame/flame.h */
	__u64 folded;

	/* Known once everything has been read. */
	struct tier *tiers;	/* as capture->tiers */
	__u64 window_ns;	/* the time traced */
	__u64 busy_ns, spare_ns;	/* of all CPUs */
};

/* map_get(), but NULL once the map is full. */
void *evidence_entry(struct evidence *evidence, struct map *map, struct key key, size_t size);

/* In a full table, one entry stands for the rest of a tier's threads. */
struct thread *evidence_thread(struct evidence *evidence, __u32 tid, __u16 tier);

void evidence_add_sketch(struct evidence *evidence, const struct sketch *sketch,
			 const struct sketch_slice *slices);
void evidence_add_wait(struct thread *thread, const struct sketch_wait *wait);
void evidence_sum_up(struct evidence *evidence);
void evidence_free(struct evidence *evidence);

bool has_focus(const struct evidence *evidence);
bool in_focus(const struct evidence *evidence, const struct thread *thread);

/* Do the two tiers serve the same requests? */
bool are_partners(const struct evidence *evidence, __u16 one, __u16 other);

/* Everything but waiting for work. */
__u64 active_ns(const __u64 time_ns[ACTIVITIES]);

/* The length of an interval, less what the budget left out of it. */
static inline __u64 traced_ns(const struct evidence *evidence, __u64 from_ns, __u64 until_ns)
{
	return traced_between(&evidence->capture->gaps, from_ns, until_ns);
}

#endif
