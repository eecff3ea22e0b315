// SPDX-License-Identifier: GPL-2.0
/* Requests that were still unanswered when the capture ended, and for which nothing ran. */
#include "why/detector.h"

struct standstill {
	__u16 key;		/* the tier */
	__u16 caller;
	struct loss loss;
};

/*
 * A thread that is blocked in poll() may only be waiting for more from its client. One that waits
 * on a futex is not, and nor is one whose time-out ran out once, and that then went on waiting.
 */
static bool waits_for_a_sibling(const struct evidence *evidence, const struct stuck *stuck)
{
	const struct facts *facts = &evidence->capture->facts;
	const struct role *program = program_of(evidence->services, stuck->tier);

	/* It may wait for a call that is not linked yet, or sleep as answered requests did. */
	if (multiplexes(&evidence->services->roles[stuck->tier]) || program->open_calls ||
	    stuck->loss.last_ns - stuck->loss.first_ns < 2 * program->longest_ns)
		return false;
	for (size_t i = 0; i < facts->nr_threads; i++) {
		const struct thread_facts *t = &facts->threads[i];

		if (t->tid == stuck->tid)
			return t->state == THREAD_BLOCKED && t->kind == SKETCH_KIND_FUTEX &&
			       t->reason == SKETCH_WHY_EMPTY;
	}
	return stuck->has_timed_out;
}

static void report(const struct evidence *evidence, const struct standstill *standstill,
		   struct findings *findings)
{
	bool is_remote = is_remote_tier(evidence->capture, standstill->key);
	const struct loss *loss = &standstill->loss;
	struct finding *finding = finding_add(findings, evidence, is_remote ? "slow-stage" : "lock",
					      standstill->key, standstill->caller, loss->ns);

	append(&finding->evidence,
	       "%llu requests to %s still had no answer at the end, the oldest after %s.",
	       loss->count, finding->culprit, time_str(loss->last_ns - loss->first_ns).text);
	if (is_remote) {
		append(&finding->next, "Ask who runs that address, and give the calls a time-out.");
	} else {
		replace(&finding->object, "inferred");
		append(&finding->evidence, " Each has a thread of its own, which is blocked and "
					   "has no call open. Nobody released them, so the lock "
					   "is inferred, and its holder is not known. A long "
					   "poll looks the same.");
		append(&finding->next,
		       "Ask %s who holds what they wait for. In a database, look for an idle "
		       "session with an open transaction: pg_blocking_pids() in PostgreSQL, "
		       "INNODB_TRX in MySQL.",
		       finding->culprit);
	}
	finding_figure(finding, "unanswered", loss->count);
	finding_time(finding, "oldest_ns", loss->last_ns - loss->first_ns);
	append(&finding->identity, "%u", standstill->key);
	finding->is_of_requests = true;
	finding->cost_ns = loss->ns;
	finding->speedup = 1;
	finding->given = "as nothing tells how long they would take";
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	DECLARE_HASHMAP(struct standstill) standstills = {};
	const struct services *services = evidence->services;
	struct standstill *standstill;

	for (size_t i = 0; i < services->nr_stuck; i++) {
		const struct stuck *s = &services->stuck[i];

		if (s->tid && !waits_for_a_sibling(evidence, s))
			continue;
		standstill = hashmap_get(&standstills, s->tier);
		standstill->caller = s->caller;
		loss_add(&standstill->loss, 1, s->loss.ns, s->loss.first_ns, s->loss.last_ns);
	}
	hashmap_for_each(standstill, &standstills)
		if (standstill->loss.count >= LEAST_CASES)
			report(evidence, standstill, findings);
	hashmap_free(&standstills);
}

const struct detector stuck_detector = { .is_of_requests = true, .conclude = conclude };
