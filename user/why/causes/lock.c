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
};

DEFINE_HASHMAP(locks, struct lock);

static bool is_for_lock(const struct evidence *evidence, const struct blame *blame)
{
	if (!ends_at_holder(blame))
		return false;
	return blame->reason == SKETCH_WHY_LOCK ||
	       (blame->reason == SKETCH_WHY_IO && blame->kind == SKETCH_KIND_OTHER &&
		blame->holder != SKETCH_TIER_NONE && blame->count >= LEAST_KERNEL_WAITS &&
		!is_kernel_tier(evidence->capture, blame->holder));
}

static void add(union locks *locks, const struct blame *blame)
{
	/* What has no name is told apart by who waits for it. */
	struct lock *lock = hashmap_get(locks, (struct blame_key){
		.kind = blame->kind, .reason = blame->reason, .object = blame->object,
		.space = blame->space, .victim = blame->object ? 0 : blame->victim,
	});
	bool held = blame->holder != SKETCH_TIER_NONE;

	loss_add_blame(&lock->loss, blame);
	lock->idle_ns += held && blame->end.type == END_IDLE ? blame->ns : 0;
	if (!lock->worst || (compare(held, lock->worst->holder != SKETCH_TIER_NONE) ?:
			     compare(blame->ns, lock->worst->ns)) > 0)
		lock->worst = blame;
}

static void describe_site(struct finding *finding, const char *verb, const struct lock_site *site,
			  __u64 all_ns)
{
	if (!site->ns)
		return;
	append(&finding->evidence, " It was %s in ", verb);
	if (site->in_kernel)
		append(&finding->evidence, "the kernel's %s%s", site->in_kernel,
		       site->function ? ", for " : "");
	if (site->function)
		append(&finding->evidence, "%s%s",
		       site->function[0] == '[' ? "unnamed code of " : "", site->function);
	if (site->caller)
		append(&finding->evidence, ", called by %s", site->caller);
	append(&finding->evidence, " (%.0f%% of the waiting).", share_of(site->ns, all_ns));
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

static void describe(const struct evidence *evidence, const struct lock *lock,
		     struct finding *finding)
{
	const struct blame *worst = lock->worst;

	replace(&finding->object, awaited_str(worst).text);
	append(&finding->evidence, "%s waited %llu times for %s, %s in all: %.1f waiters on average.",
	       threads_str(evidence, worst->victim).text, lock->loss.count, finding->object,
	       time_str(lock->loss.ns).text,
	       (double)lock->loss.ns / max(loss_span(evidence, &lock->loss), 1));
	finding->given = "if nobody had to wait for it";
	finding->explains = " slow-stage straggler herd ";
	if (worst->holder == SKETCH_TIER_NONE) {
		replace(&finding->culprit, "[unknown]");
		append(&finding->evidence, " Nobody released it: it may be deadlocked.");
		describe_sites(evidence, worst, finding);
		append(&finding->next, "Take the stacks of the process to find the holder.");
		return;
	}
	append(&finding->evidence, " It was held by %s, which meanwhile mostly %s.",
	       finding->culprit,
	       lock->idle_ns > lock->loss.ns / 2 ? "waited for input" : "ran or slept");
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
			add(&locks, blame);
	hashmap_for_each(lock, &locks)
		if (loss_matters(evidence, &lock->loss, lock->worst->victim))
			describe(evidence, lock,
				 finding_add(findings, evidence, "lock", lock->worst->holder,
					     lock->worst->victim, lock->loss.ns));
	hashmap_free(&locks);
}

const struct detector lock_detector = { .conclude = conclude };
