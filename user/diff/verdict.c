// SPDX-License-Identifier: GPL-2.0
/*
 * End-to-end figures speak first. Delays for a CPU can shrink while the work takes longer, as
 * when threads are switched more often, so scheduler figures never overrule them.
 */
#include <math.h>

#include "diff/diff.h"
#include "lib/util.h"

struct tally {
	enum verdict verdict;
	bool unsettled, too_few, has_shape;
	double lean;		/* the sum of the undecided figures' shifts */
	size_t runs_needed;
};

static struct tally tally_of(const struct changes *family)
{
	struct tally tally = { 0 };
	bool better = false, worse = false;

	for (size_t i = 0; i < family->count; i++) {
		const struct change *change = &family->items[i];

		better |= change->verdict == VERDICT_BETTER;
		worse |= change->verdict == VERDICT_WORSE;
		tally.has_shape |= change->series->metric == METRIC_MEAN;
		if (change->verdict != VERDICT_UNDECIDED)
			continue;
		tally.unsettled = true;
		tally.too_few |= isinf(change_noise(change)) != 0;
		tally.lean += change->shift.estimate;
		tally.runs_needed = max(tally.runs_needed, change->runs_needed);
	}
	tally.verdict = better && worse ? VERDICT_MIXED :
			better		? VERDICT_BETTER :
			worse		? VERDICT_WORSE :
			tally.unsettled ? VERDICT_UNDECIDED : VERDICT_SAME;
	return tally;
}

static void conclude(struct diff *diff, enum verdict verdict, const char *reason)
{
	diff->verdict = verdict;
	diff->reason = reason;
}

static void ask_for_runs(struct diff *diff, const struct tally *tally, const char *reason)
{
	diff->runs_needed = tally->runs_needed;
	conclude(diff, VERDICT_UNDECIDED,
		 tally->too_few ? "There are too few runs to tell a change from chance." : reason);
}

/* No end-to-end figure moved, but a scheduler figure did. */
static void weigh_scheduler(struct diff *diff, const struct tally *ends, enum verdict verdict)
{
	if (verdict == VERDICT_BETTER ? ends->unsettled : ends->lean < 0)
		ask_for_runs(diff, ends,
			     "Scheduler figures moved, but the end-to-end figures are too noisy to rule out the opposite.");
	else if (diff->families[FAMILY_END_TO_END].count)
		conclude(diff, verdict,
			 "Scheduler figures moved; no end-to-end figure was shown to.");
	else
		conclude(diff, verdict,
			 "Scheduler figures moved. Nothing was measured end to end, so the work itself may have gone either way.");
}

void reach_verdict(struct diff *diff)
{
	static const char noisy[] = "No change was shown, but the noise could hide one.";
	struct tally ends = tally_of(&diff->families[FAMILY_END_TO_END]);
	struct tally sched = tally_of(&diff->families[FAMILY_SCHEDULER]);

	if (!diff->families[FAMILY_END_TO_END].count && !diff->families[FAMILY_SCHEDULER].count)
		conclude(diff, VERDICT_UNDECIDED,
			 "The sides have no command, busy shape or busy tier in common.");
	else if (ends.verdict == VERDICT_MIXED)
		conclude(diff, ends.verdict, "Some end-to-end figures rose and others fell.");
	else if (ends.verdict >= VERDICT_BETTER && sched.verdict >= VERDICT_BETTER &&
		 sched.verdict != ends.verdict)
		conclude(diff, ends.verdict,
			 "End-to-end figures moved. Some scheduler figures went the other way, and do not overrule them.");
	else if (ends.verdict >= VERDICT_BETTER)
		conclude(diff, ends.verdict, "End-to-end figures moved.");
	else if (sched.verdict >= VERDICT_BETTER)
		weigh_scheduler(diff, &ends, sched.verdict);
	else if (ends.unsettled)
		ask_for_runs(diff, &ends, noisy);
	/* A command that runs for a set time always takes as long, which proves nothing. */
	else if (sched.unsettled && !ends.has_shape)
		ask_for_runs(diff, &sched, noisy);
	else if (diff->nr_arrivals)
		conclude(diff, VERDICT_UNDECIDED,
			 "What the sides share is the same, but shapes came or went.");
	else
		conclude(diff, VERDICT_SAME, "No change was shown, and the intervals rule out a large one.");
}
