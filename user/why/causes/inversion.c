// SPDX-License-Identifier: GPL-2.0
/* A lock's holder is queued behind a task less urgent than the waiter. */
#include "why/detector.h"

static struct str priority_str(unsigned int prio)
{
	if (prio < SKETCH_PRIO_REALTIME)
		return strf("real-time priority %u", SKETCH_PRIO_REALTIME - 1 - prio);
	return prio >= SKETCH_PRIO_IDLE ? strf("idle priority") : strf("nice %d", (int)prio - 120);
}

static void report(const struct evidence *evidence, const struct blame *blame, bool certain,
		   struct findings *findings)
{
	struct loss loss = {};
	struct finding *finding;

	loss_add_blame(&loss, blame);
	if (!loss_matters(evidence, &loss, blame->victim))
		return;
	finding = finding_add(findings, evidence, "priority-inversion", blame->end.behind,
			      blame->victim, blame->ns);
	replace(&finding->object, awaited_str(blame).text);
	append(&finding->evidence, "%s (%s) waited %s for %s, while its %sholder, %s, queued behind %s (%s).",
	       finding->victim, priority_str(blame->victim_prio).text, time_str(blame->ns).text,
	       finding->object, certain ? "" : "likely ", name_of(evidence, blame->end.tier).text,
	       finding->culprit, priority_str(blame->end.behind_prio).text);
	append(&finding->next, "Make it a priority-inheriting mutex (PTHREAD_PRIO_INHERIT), or raise "
			       "%s above %s.", name_of(evidence, blame->end.tier).text, finding->culprit);
	finding_figure(finding, "waits", blame->count);
	finding_time(finding, "waited_ns", blame->ns);
	finding->stands = true;
	finding->given = "if the holder inherited the waiter's priority";
	finding->explains = " slow-stage lock neighbour affinity saturation ";
}

/* A holder that never runs wakes nobody. All that shows is a thread of the process, starved. */
static void look_for_starved_holder(const struct evidence *evidence,
				    const struct thread_facts *waiter, struct findings *findings)
{
	const struct capture *capture = evidence->capture;
	const struct thread_facts *holder = capture->facts.threads, *runner;
	struct blame blame = {
		.kind = waiter->kind, .object = waiter->object, .count = 1, .is_open = true
	};

	for (; holder < capture->facts.threads + capture->facts.nr_threads; holder++) {
		if (holder->tgid != waiter->tgid || holder->state != THREAD_QUEUED ||
		    holder->state_ns < STUCK_NS)
			continue;
		runner = open_runner(capture, holder->cpu);
		if (!runner || runner->prio <= waiter->prio || runner->prio >= holder->prio)
			continue;
		blame.victim = open_tier(capture, waiter);
		blame.victim_prio = waiter->prio;
		blame.ns = min(min(waiter->state_ns, holder->state_ns), evidence->window_ns);
		blame.end.tier = open_tier(capture, holder);
		blame.end.behind = open_tier(capture, runner);
		blame.end.behind_prio = runner->prio;
		if (is_watched(evidence->model, blame.victim, waiter->tid, waiter->tgid))
			report(evidence, &blame, false, findings);
		return;
	}
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	DECLARE_HASHMAP(struct blame) sums = {};
	const struct facts *facts = &evidence->capture->facts;
	size_t before = findings->count;
	const struct blame *blame;
	struct blame *sum;

	hashmap_for_each(blame, &evidence->blames) {
		struct blame_key key = {
			.victim = blame->victim,
			.object = blame->object,
			.end_at = blame->end.behind,
		};
		struct blame earlier;

		if (!blame->inverted)
			continue;
		sum = hashmap_get(&sums, key);
		earlier = *sum;
		*sum = *blame;
		sum->key = key;
		sum->ns += earlier.ns;
		sum->count += earlier.count;
	}
	hashmap_for_each(sum, &sums)
		report(evidence, sum, true, findings);
	for (size_t i = 0; i < facts->nr_threads && findings->count == before; i++)
		if (facts->threads[i].reason == SKETCH_WHY_LOCK &&
		    facts->threads[i].state_ns >= STUCK_NS)
			look_for_starved_holder(evidence, &facts->threads[i], findings);
	hashmap_free(&sums);
}

const struct detector inversion_detector = { .conclude = conclude };
