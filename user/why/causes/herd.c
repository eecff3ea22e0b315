// SPDX-License-Identifier: GPL-2.0
/* One event wakes many threads of a tier, and most find nothing to do. */
#include "why/detector.h"

#define BURST_GAP_NS	(MSEC / 2)
#define OPEN_BURSTS	16
#define LEAST_BURSTS	20
#define MOST_FUTILE_NS	MSEC
#define SIZES		32

/* Threads woken together. Each is judged when it next waits for work. */
struct burst {
	__u64 number, queued_ns, futile_ns;
	unsigned int woken, futile;
	unsigned int worked[SIZES];	/* after a futex, by the logarithm of the microseconds */
};

struct herd {
	__u16 key;		/* the tier */
	struct burst bursts[OPEN_BURSTS];
	__u64 nr_bursts, last_ns, wakeups;
	struct loss loss;
	__u64 woken, futile, object;
	__u8 kind;
};

struct member {
	const struct waiter *key;
	__u64 burst, ran_ns, delayed_ns;
	bool by_futex;
};

struct herds {
	DECLARE_HASHMAP(struct herd) tiers;
	DECLARE_HASHMAP(struct member) members;
};

/* A futex's waiter looks for work in memory. One that was far quicker than another found none. */
static void judge_by_time(struct burst *burst)
{
	unsigned int top = SIZES - 1;

	while (top && !burst->worked[top])
		top--;
	for (unsigned int size = 0; size + 3 <= top && 1000ULL << size <= MOST_FUTILE_NS; size++) {
		burst->futile += burst->worked[size];
		burst->futile_ns += burst->worked[size] * (1000ULL << size);
	}
}

static void close_burst(struct herd *herd, struct burst *burst)
{
	judge_by_time(burst);
	if (burst->woken >= 3 && burst->futile > burst->woken / 2 && burst->futile < burst->woken) {
		loss_add(&herd->loss, 1, burst->queued_ns + burst->futile_ns, herd->last_ns,
			 herd->last_ns);
		herd->woken += burst->woken;
		herd->futile += burst->futile;
	}
	*burst = (struct burst){};
}

static void judge(struct herd *herd, const struct member *member, __u64 delayed_ns,
		  const struct sketch_wait *next)
{
	struct burst *burst = &herd->bursts[member->burst % OPEN_BURSTS];
	__u64 worked_ns =
		span(member->ran_ns + span(member->delayed_ns, delayed_ns), next->start_ns);

	if (!member->burst || burst->number != member->burst)
		return;
	if (member->by_futex) {
		burst->worked[min(63 - __builtin_clzll(worked_ns / 1000 | 1), SIZES - 1)]++;
	} else if ((next->header.flags & SKETCH_WAIT_AGAIN) && worked_ns < MOST_FUTILE_NS) {
		burst->futile++;
		burst->futile_ns += worked_ns;
	}
}

static void on_wait(struct evidence *evidence, void *state, const struct waiter *waiter,
		    const struct sketch_wait *wait)
{
	__u64 delayed_ns = waiter->delayed_ns;
	struct herds *herds = state;
	__u64 queued_ns = span(wait->woken_ns, wait->ran_ns);
	struct member *member;
	struct burst *burst;
	struct herd *herd;

	if (wait->reason != SKETCH_WHY_EMPTY || !thread_is_watched(evidence->model, waiter->key))
		return;
	herd = evidence_entry(evidence, &herds->tiers, wait->tier);
	member = evidence_entry(evidence, &herds->members, waiter);
	if (!herd || !member)
		return;
	judge(herd, member, span(queued_ns, delayed_ns), wait);
	if (span(herd->last_ns, wait->woken_ns) > BURST_GAP_NS || member->burst == herd->nr_bursts)
		close_burst(herd, &herd->bursts[++herd->nr_bursts % OPEN_BURSTS]);
	burst = &herd->bursts[herd->nr_bursts % OPEN_BURSTS];
	burst->number = herd->nr_bursts;
	burst->woken++;
	burst->queued_ns += queued_ns;
	herd->wakeups++;
	herd->last_ns = wait->woken_ns;
	if (wait->object && (burst->woken > 1 || !herd->object)) {
		herd->kind = wait->kind;
		herd->object = wait->object;
	}
	*member = (struct member){ member->key, herd->nr_bursts, wait->ran_ns, delayed_ns,
				   wait->call == SKETCH_CALL_FUTEX };
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	struct herds *herds = state;
	struct herd *herd;

	hashmap_for_each(herd, &herds->tiers) {
		struct finding *finding;

		for (unsigned int i = 0; i < OPEN_BURSTS; i++)
			close_burst(herd, &herd->bursts[i]);
		/* Each costs little, so it is their share and their rate that count. */
		if (herd->loss.count < LEAST_BURSTS || herd->futile < herd->wakeups / 3 ||
		    herd->futile < evidence->window_ns / (50 * MSEC))
			continue;
		finding = finding_add(findings, evidence, "herd", herd->key, herd->key,
				      herd->loss.ns);
		if (herd->object)
			replace(&finding->object, carrier_str(herd->kind, herd->object).text);
		append(&finding->evidence,
		       "%llu events each woke %.1f threads of %s, and %.0f%% of those found nothing to "
		       "do. They spent %s queued, or looking.", herd->loss.count,
		       (double)herd->woken / herd->loss.count, finding->culprit,
		       share_of(herd->futile, herd->woken), time_str(herd->loss.ns).text);
		append(&finding->next, herd->kind == SKETCH_KIND_FUTEX ?
		       "Wake one waiter for each job: signal, do not broadcast." :
		       "Wake one waiter for each event: EPOLLEXCLUSIVE, or a socket each (SO_REUSEPORT).");
		finding_figure(finding, "events", herd->loss.count);
		finding_figure(finding, "woken", (double)herd->woken / herd->loss.count);
		finding_figure(finding, "futile_percent", share_of(herd->futile, herd->woken));
		finding->stands = true;
		finding->given = "if each event woke one";
		finding->explains = " saturation idle-cpu ";
	}
}

static void free_herds(void *state)
{
	struct herds *herds = state;

	hashmap_free(&herds->tiers);
	hashmap_free(&herds->members);
}

const struct detector herd_detector = {
	.size = sizeof(struct herds),
	.wait = on_wait,
	.conclude = conclude,
	.free = free_herds,
};
