// SPDX-License-Identifier: GPL-2.0
/* What is said beside the findings: where the time went, and what the capture lacks. */
#include <string.h>

#include "why/why.h"

void describe_time(struct diagnosis *diagnosis)
{
	static const char *const names[ACTIVITIES] = {
		[TIME_QUEUED] = "queued", [TIME_LOCK] = "on locks",
		[TIME_DEVICE] = "on I/O", [TIME_FULL] = "on full buffers",
	};
	const struct evidence *evidence = &diagnosis->evidence;
	__u64 total[ACTIVITIES] = {};
	size_t busiest = 0, longest = TIME_QUEUED;

	for (size_t i = 0; i < evidence->capture->nr_tiers; i++) {
		const struct tier *tier = &evidence->tiers[i];

		diagnosis->saw_focus |= tier->threads != 0;
		if (tier->time_ns[TIME_RUN] > evidence->tiers[busiest].time_ns[TIME_RUN])
			busiest = i;
		for (unsigned int j = 0; j < ACTIVITIES; j++)
			total[j] += tier->time_ns[j];
	}
	for (unsigned int i = 0; i < ACTIVITIES; i++)
		if (names[i] && total[i] > total[longest])
			longest = i;
	if (diagnosis->no_data) {
		append(&diagnosis->time_spent, "nothing was traced");
		return;
	}
	append(&diagnosis->time_spent, "CPUs %.0f%% busy; ",
	       share_of(evidence->busy_ns, evidence->busy_ns + evidence->spare_ns));
	if (!total[TIME_RUN]) {
		append(&diagnosis->time_spent, "no %s ran", has_focus(evidence) ? "such thread" : "program");
		return;
	}
	append(&diagnosis->time_spent, "%s running (%.0f%% %s), %s %s, the rest idle or asleep",
	       time_str(total[TIME_RUN]).text,
	       share_of(evidence->tiers[busiest].time_ns[TIME_RUN], total[TIME_RUN]),
	       name_of(evidence, busiest).text, time_str(total[longest]).text, names[longest]);
}

static void list_losses(struct diagnosis *diagnosis)
{
	const struct losses *losses = &diagnosis->losses;
	char **caveat = NULL;

	for (unsigned int i = 0; i < losses->count; i++) {
		if (loss_is_of_views(losses->items[i].name) ||
		    !strcmp(losses->items[i].name, "lost_budget_ns"))
			continue;
		if (!caveat)
			caveat = texts_add(&diagnosis->caveats,
					   "Detail was lost, so times may be low and a cause missed:");
		append(caveat, " %s=%llu", losses->items[i].name, losses->items[i].count);
	}
}

static void list_lacks(struct diagnosis *diagnosis)
{
	char **caveat = texts_add(&diagnosis->caveats,
				  "A cause may be missed, as the imported recording lacks");

	for (enum lack lack = 0; lack < LACKS; lack++)
		if (lacks(&diagnosis->losses, lack))
			append(caveat, " %s (%s)%s", lack_texts[lack].what, lack_texts[lack].effect,
			       diagnosis->losses.lacks >> lack > 1 ? ";" : ".");
}

void list_caveats(struct diagnosis *diagnosis)
{
	const struct capture *capture = diagnosis->evidence.capture;
	__u64 unlinked = counted(capture, "unlinked"), sketches = counted(capture, "sketches");
	__u64 folded = diagnosis->evidence.folded + capture->facts.folded_cgroups;

	if (diagnosis->no_data)
		texts_add(&diagnosis->caveats, "There is no data: %s.", diagnosis->no_data);
	if (capture->filter)
		texts_add(&diagnosis->caveats, "A cause may be missed: %s.",
			  filter_str(capture->filter).text);
	if (was_sampled(&diagnosis->losses))
		texts_add(&diagnosis->caveats,
			  "Partial %s. Times are of that part, and a wait that outlasts a window is missed.",
			  coverage_str(&diagnosis->losses).text);
	if (was_sched_only(capture))
		texts_add(&diagnosis->caveats,
			  "The module was in scheduler-only mode, and so saw no lock, pipe or socket.");
	if (diagnosis->losses.lacks)
		list_lacks(diagnosis);
	list_losses(diagnosis);
	if (diagnosis->losses.uncertain)
		texts_add(&diagnosis->caveats, "%s.", uncertain_str(&diagnosis->losses).text);
	if (unlinked >= 10 && unlinked > sketches / 20)
		texts_add(&diagnosis->caveats,
			  "%llu messages had no known sender, beside %llu sketches: a slow tier may be missed.",
			  unlinked, sketches);
	if (counted(capture, "unattributed"))
		texts_add(&diagnosis->caveats, "%llu io_uring calls did I/O that is not seen.",
			  counted(capture, "unattributed"));
	if (folded)
		texts_add(&diagnosis->caveats, "%llu records or cgroups did not fit the analysis.",
			  folded);
	if (capture->state != CAPTURE_WHOLE)
		texts_add(&diagnosis->caveats,
			  "The capture has no end, so open waits are unknown.");
	else if (!capture->facts.recorder && !diagnosis->losses.lacks)
		texts_add(&diagnosis->caveats,
			  "The capture has no evidence on queueing or limits; record again.");
}
