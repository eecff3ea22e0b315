// SPDX-License-Identifier: GPL-2.0
/* Serialised on one futex or kernel lock, by what its holders themselves do. */
#include "why/detector.h"

/* A thread that starts a program, or waits for a flush, is woken like this just once. */
#define LEAST_KERNEL_WAITS	20

struct lock {
	struct blame_key key;
	struct loss loss;
	const struct blame *worst;	/* of those with a holder, if there is one */
	__u64 idle_ns;			/* while the holder waited for input */
	__u64 open_ns;			/* in waits that never ended */
};

DEFINE_HASHMAP(locks, struct lock);

bool is_for_lock(const struct evidence *evidence, const struct blame *blame)
{
	if (!ends_at_holder(blame))
		return false;
	return blame->reason == SKETCH_WHY_LOCK ||
	       (blame->reason == SKETCH_WHY_IO && blame->kind == SKETCH_KIND_OTHER &&
		blame->holder != SKETCH_TIER_NONE && blame->count >= LEAST_KERNEL_WAITS &&
		!is_kernel_tier(evidence->capture, blame->holder));
}

/*
 * What has no name is told apart by who waits for it. So are a server's locks: one lock may show
 * under several addresses, and the requests tell only what all of them cost. And so are locks
 * that were never released, since one deadlock takes two.
 */
static struct blame_key key_of(const struct evidence *evidence, const struct blame *blame)
{
	if (serves_requests(evidence, blame->victim))
		return (struct blame_key){ .victim = blame->victim };
	if (blame->is_open && !blame->in_sketch_ns && blame->count == 1 && blame->ns >= SEC)
		return (struct blame_key){ .victim = blame->victim, .space = blame->space };
	return (struct blame_key){
		.kind = blame->kind, .reason = blame->reason, .object = blame->object,
		.space = blame->space, .victim = blame->object ? 0 : blame->victim,
	};
}

static void add(const struct evidence *evidence, union locks *locks, const struct blame *blame)
{
	struct lock *lock = hashmap_get(locks, key_of(evidence, blame));
	bool held = blame->holder != SKETCH_TIER_NONE;

	loss_add_blame(&lock->loss, blame);
	lock->idle_ns += held && blame->end.type == END_IDLE ? blame->ns : 0;
	lock->open_ns += blame->is_open ? blame->ns : 0;
	if (!lock->worst || (compare(held, lock->worst->holder != SKETCH_TIER_NONE) ?:
			     compare(blame->in_sketch_ns, lock->worst->in_sketch_ns) ?:
			     compare(blame->ns, lock->worst->ns)) > 0)
		lock->worst = blame;
}

/* False if there are no stacks to tell. */
static bool describe_sites(const struct evidence *evidence, const struct blame *worst,
			   struct finding *finding)
{
	struct lock_query query = {
		.futex = worst->kind == SKETCH_KIND_FUTEX ? worst->object : 0,
		.space = worst->space,
		.tier = worst->victim,
		.kind = worst->kind,
		.reason = worst->reason,
	};
	struct lock_sites sites = lock_sites_of(evidence->profile, &query);

	describe_site(finding, "waited for", &sites.waits, sites.ns);
	describe_site(finding, "released", &sites.releases, sites.ns);
	return sites.waits.ns;
}

/* The charge of the requests that lost most to the tier's locks, or NULL. */
static const struct charge *worst_charge(const struct evidence *evidence, __u16 tier)
{
	const struct charge *charge, *worst = NULL;

	hashmap_for_each(charge, &evidence->services->charges)
		if (charge->key.kind == CHARGE_LOCK &&
		    charge->key.tier == served_tier(evidence, tier) &&
		    (!worst || charge->ns > worst->ns))
			worst = charge;
	return worst;
}

/* Returns the tier that the holder mostly waited for, or SKETCH_TIER_NONE. */
static __u16 describe_holder(const struct evidence *evidence, const struct lock *lock,
			     struct finding *finding)
{
	const struct charge *charge = worst_charge(evidence, lock->worst->victim);

	append(&finding->evidence, " It was held by %s, which ", finding->culprit);
	if (charge && charge->ns > lock->loss.ns / 2 && mostly_behind(charge) != DOING_LOCK) {
		append(&finding->evidence, "%s.", behind_str(evidence, charge).text);
		return mostly_behind(charge) == DOING_INPUT ? charge->peer.choice :
							      SKETCH_TIER_NONE;
	}
	append(&finding->evidence, "meanwhile mostly %s.",
	       lock->idle_ns > lock->loss.ns / 2 ? "waited for input" : "ran or slept");
	return SKETCH_TIER_NONE;
}

/* A semaphore that lets several requests make their calls at once is a pool. */
static bool describe_pool(const struct evidence *evidence, struct finding *finding)
{
	struct admission admission =
		admission_of(evidence->services, served_tier(evidence, finding->victim_tier));

	if (admission.width < 2)
		return false;
	finding->cause = "pool";
	append(&finding->evidence, " %u requests held it at a time, each for one call.",
	       admission.width);
	advise_wider_pool(finding, finding->victim, admission.width);
	finding_figure(finding, "at_a_time", admission.width);
	return true;
}

static void describe(const struct evidence *evidence, const struct lock *lock,
		     struct finding *finding)
{
	double waiters = (double)lock->loss.ns / max(loss_span(evidence, &lock->loss), 1);
	const struct blame *worst = lock->worst;
	__u16 peer;

	replace(&finding->object, awaited_str(worst).text);
	append(&finding->evidence, "%s waited %s for %s, %s in all: %.1f waiters on average.",
	       threads_str(evidence, worst->victim).text, count_str(lock->loss.count, "time").text,
	       finding->object, time_str(lock->loss.ns).text, waiters);
	finding_figure(finding, "waits", lock->loss.count);
	finding_time(finding, "waited_ns", lock->loss.ns);
	finding_figure(finding, "waiters", waiters);
	/* A request that is still waiting is in no service's sums. */
	finding->stands = lock->open_ns > lock->loss.ns / 2 && lock->open_ns >= SEC;
	if (finding->stands && serves_requests(evidence, worst->victim))
		finding->cost_ns = lock->open_ns;
	finding->given = "if nobody had to wait for it";
	finding->explains = " slow-stage straggler herd ";
	if (worst->holder == SKETCH_TIER_NONE) {
		/* Only a thread of the same process can hold a private futex. */
		finding->culprit_tier = worst->space ? worst->victim : SKETCH_TIER_NONE;
		replace(&finding->culprit, worst->space ? finding->victim : "[unknown]");
		replace(&finding->culprit_key, worst->space ? finding->victim_key : "[unknown]");
		append(&finding->evidence, " Nobody released it, so which thread holds it is not "
					   "known. It may be deadlocked.");
		describe_sites(evidence, worst, finding);
		finding->speedup = lock->open_ns ? 1 : finding->speedup;
		append(&finding->next, "Take the stacks of its threads to find the holder");
		append(&finding->next, worst->space ?
		       ": \"gdb -p %u -batch -ex 'thread apply all bt'\"." : ".", worst->space);
		return;
	}
	peer = describe_holder(evidence, lock, finding);
	if (describe_pool(evidence, finding))
		return;
	if (peer)
		append(&finding->next, "Do not hold the lock while waiting for %s, or split it.",
		       tier_label(evidence->services->model->capture, peer).text);
	else
		append(&finding->next, "Hold the lock for less time, or split it.");
	if (describe_sites(evidence, worst, finding))
		append(&finding->next, " \"sketch flame --wakers\" shows the whole stacks.");
	else if (worst->kind == SKETCH_KIND_FUTEX && worst->object && worst->space)
		append(&finding->next, " \"gdb -p %u -batch -ex 'info symbol %#llx'\" may name it.",
		       worst->space, worst->object);
	else
		append(&finding->next,
		       " With \"sketch record --stacks\", this names the functions.");
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	union locks locks = {};
	const struct blame *blame;
	const struct lock *lock;

	hashmap_for_each(blame, &evidence->blames)
		if (is_for_lock(evidence, blame))
			add(evidence, &locks, blame);
	hashmap_for_each(lock, &locks)
		if (loss_matters(evidence, &lock->loss, lock->worst->victim))
			describe(evidence, lock,
				 finding_add(findings, evidence, "lock", lock->worst->holder,
					     lock->worst->victim, lock->loss.ns));
	hashmap_free(&locks);
}

const struct detector lock_detector = { .conclude = conclude };
