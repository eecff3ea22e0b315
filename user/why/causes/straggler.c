// SPDX-License-Identifier: GPL-2.0
/* One of several equal workers finishes late, and is waited for. */
#include <stdlib.h>

#include "why/detector.h"

/* How long others waited for one thread. */
struct awaited {
	const struct thread *key;
	__u64 ns, last_ns, wakes, together;
	__u16 waiter;
};

DEFINE_HASHMAP(awaited_threads, struct awaited);

struct peers {
	unsigned int count;
	__u64 active_ns, run_ns, sleep_ns, most_ns;
};

static void on_wait(struct evidence *evidence, void *state, const struct waiter *waiter,
		    const struct sketch_wait *wait)
{
	struct awaited *awaited;

	if (wait->reason != SKETCH_WHY_EMPTY || !wait->waker_tid ||
	    (wait->kind != SKETCH_KIND_FUTEX && wait->kind != SKETCH_KIND_EXIT &&
	     wait->kind != SKETCH_KIND_SIGNAL && wait->kind != SKETCH_KIND_PIPE))
		return;
	awaited = evidence_entry(evidence, (union awaited_threads *)state,
				 model_thread(evidence->model, wait->waker_tid, wait->waker_tier));
	if (!awaited)
		return;
	awaited->ns += blocked_ns(wait);
	awaited->wakes++;
	awaited->together += span(awaited->last_ns, wait->woken_ns) < 4 * TOGETHER_NS;
	awaited->last_ns = wait->woken_ns;
	awaited->waiter = wait->tier;
}

/* Returns false if another worker was nearly as late. */
static bool find_peers(const struct evidence *evidence, const struct thread *late,
		       struct peers *peers)
{
	__u64 late_ns = active_ns(late->time_ns);
	const struct thread *thread;

	hashmap_for_each(thread, &evidence->model->threads.all) {
		__u64 ns = active_ns(thread->time_ns);

		if (thread == late || thread->key.tier != late->key.tier || ns < late_ns / 50)
			continue;
		if (ns > late_ns / 3 * 2) {
			/* A main thread that only sleeps is no worker. */
			if (thread->time_ns[TIME_RUN] >= late->time_ns[TIME_RUN] / 10)
				return false;
			continue;
		}
		peers->count++;
		peers->active_ns += ns;
		peers->run_ns += thread->time_ns[TIME_RUN];
		peers->sleep_ns += thread->time_ns[TIME_SLEEP];
		peers->most_ns = max(peers->most_ns, ns);
	}
	return peers->count >= 2 && peers->active_ns / peers->count >= peers->most_ns / 2;
}

/* A dispatcher that paces itself also keeps like-named threads waiting, but wakes one at a time. */
static bool is_their_equal(const struct thread *late, const struct awaited *awaited,
			   const struct peers *peers)
{
	if (late->time_ns[TIME_RUN] < peers->run_ns / peers->count / 2)
		return false;
	return late->time_ns[TIME_SLEEP] < active_ns(late->time_ns) / 2 ||
	       awaited->together >= awaited->wakes / 3 ||
	       (peers->sleep_ns > peers->active_ns / 4 &&
		(awaited->waiter != late->key.tier || awaited->wakes <= peers->count));
}

static void judge(const struct evidence *evidence, const struct thread *late,
		  const struct awaited *awaited, struct findings *findings)
{
	__u64 late_ns = active_ns(late->time_ns), usual_ns;
	struct finding *finding;
	struct peers peers = {};
	struct loss loss = { .is_lasting = true };

	if (late_ns < traced_ns(evidence, late->first_ns, late->last_ns) / 3 * 2 ||
	    late_ns < evidence->window_ns / 10 || !find_peers(evidence, late, &peers) ||
	    !is_their_equal(late, awaited, &peers))
		return;
	usual_ns = peers.active_ns / peers.count;
	loss_add(&loss, 1, (late_ns - usual_ns) * peers.count, late->first_ns, late->last_ns);
	if (awaited->ns < (late_ns - usual_ns) / 2 ||
	    !loss_matters(evidence, &loss, late->key.tier))
		return;
	finding = finding_add(findings, evidence, "straggler", late->key.tier, awaited->waiter,
			      loss.ns);
	append(&finding->object, "tid %u", late->key.tid);
	append(&finding->evidence,
	       "Thread %u of %s was busy for %s (running %.0f%%, queued %.0f%%), and its %u peers for "
	       "%s each. Others waited %s for it.", late->key.tid, finding->culprit,
	       time_str(late_ns).text, share_of(late->time_ns[TIME_RUN], late_ns),
	       share_of(late->time_ns[TIME_QUEUED], late_ns), peers.count, time_str(usual_ns).text,
	       time_str(awaited->ns).text);
	append(&finding->next, "Find why thread %u gets more work, or does it more slowly; or hand the "
			       "work out in smaller pieces.", late->key.tid);
	finding->speedup = (double)late_ns * (peers.count + 1) / (late_ns + peers.active_ns);
	finding_time(finding, "busy_ns", late_ns);
	finding_figure(finding, "peers", peers.count);
	finding_time(finding, "peer_busy_ns", usual_ns);
	finding->given = "with the work shared evenly";
	finding->explains = " slow-stage herd ";
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	const struct awaited **most = must_zalloc(evidence->capture->nr_tiers, sizeof(*most));
	const struct awaited *awaited;

	/* A coordinator is waited for too, but is itself idle. */
	hashmap_for_each(awaited, (union awaited_threads *)state) {
		const struct thread *thread = awaited->key;
		const struct awaited **best = &most[thread->key.tier];

		if (active_ns(thread->time_ns) >=
		    traced_ns(evidence, thread->first_ns, thread->last_ns) / 2 &&
		    (!*best || awaited->ns > (*best)->ns))
			*best = awaited;
	}
	for (size_t tier = SKETCH_FIXED_TIERS; tier < evidence->capture->nr_tiers; tier++)
		if (most[tier] &&
		    (evidence->tiers[tier].threads || evidence->tiers[most[tier]->waiter].threads))
			judge(evidence, most[tier]->key, most[tier], findings);
	free(most);
}

const struct detector straggler_detector = {
	.size = sizeof(union awaited_threads),
	.wait = on_wait,
	.conclude = conclude,
	.free = free_hashmap_state,
};
