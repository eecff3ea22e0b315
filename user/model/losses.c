// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "lib/text.h"
#include "lib/util.h"
#include "model/losses.h"

const struct lack_text lack_texts[LACKS] = {
	[LACK_SWITCHES] = { "switches", "sched_switch",
			    "time running, queued and blocked is unknown" },
	[LACK_WAKEUPS] = { "wakeups", "wake-ups",
			   "time queued after a wait counts as blocked, and no waker is known" },
	[LACK_SOME_SWITCHES] = { "some_switches", "some switches",
				 "runs and waits across a gap are left out, so sums are too low" },
	[LACK_SOME_WAKEUPS] = { "some_wakeups", "some wake-ups",
				"the delay after those is left out, and counts as blocked" },
	[LACK_WAKING] = { "waking", "sched_waking",
			  "a wake-up sent from another CPU is seen late, and without its waker" },
	[LACK_CONTEXT] = { "context", "interrupt flags",
			   "a waker is named only if its system call proves it" },
	[LACK_SYSCALLS] = { "syscalls", "system calls",
			    "locks are not seen, and there are no sketches" },
	[LACK_ARCH] = { "arch", "a known architecture",
			"system calls may be misnamed; give --arch to 'sketch import'" },
	[LACK_DESCRIPTORS] = { "descriptors", "what descriptors stand for",
			       "messages on pipes and sockets join no sketch" },
	[LACK_PROCESSES] = { "processes", "process ids",
			     "threads of one process may count as processes of their own" },
	[LACK_FORKS] = { "forks", "forks", "a child is not linked to its parent" },
	[LACK_INTERRUPTS] = { "interrupts", "interrupts",
			      "their time counts as that of the interrupted thread" },
	[LACK_BLOCK] = { "block", "block I/O", "a wait for a disk is not known as one" },
	[LACK_MEMORY] = { "memory", "faults and reclaim", "a wait for memory is not known as one" },
	[LACK_MASKS] = { "masks", "CPU masks",
			 "a pinned thread looks like one left queued beside an idle CPU" },
	[LACK_CGROUPS] = { "cgroups", "cgroups", "throttling and limits are not seen" },
};

/* Every long-lived child adds to capped_age, and the sketch that it left is counted as partial. */
static bool is_loss(const char *name)
{
	if (!strcmp(name, "capped_age"))
		return false;
	return after_prefix(name, "lost_") || after_prefix(name, "folded_") ||
	       after_prefix(name, "capped_") || !strcmp(name, "multiplexed");
}

/* Exemplars have one reading of the counters, and reach back to the last reset. */
static bool holds_exemplars(const struct capture *capture)
{
	return capture->nr_stats == 1 && capture->state == CAPTURE_WHOLE;
}

/* A view's table that is full takes nothing from the stream. */
static bool is_of_views(const struct capture *capture, const char *name)
{
	static const char *const names[] = {
		"folded_edges", "folded_shapes", "folded_events", "folded_exemplars", NULL
	};

	return is_among(name, names) && !holds_exemplars(capture);
}

/* A counter that fell was reset. */
static __u64 growth(const struct capture *capture, const struct counter *counter)
{
	if (counter->last < counter->first || holds_exemplars(capture))
		return counter->last;
	return counter->last - counter->first;
}

static void add(struct losses *losses, const struct capture *capture, const char *name,
		__u64 count)
{
	if (count)
		losses->items[losses->count++] =
			(struct loss_count){ name, count, is_of_views(capture, name) };
}

/* One key of the stats view, or NULL. */
static const struct counter *counter_named(const struct capture *capture, const char *name)
{
	for (unsigned int i = 0; i < capture->nr_counters; i++)
		if (!strcmp(capture->counters[i].name, name))
			return &capture->counters[i];
	return NULL;
}

bool has_counter(const struct capture *capture, const char *name)
{
	return counter_named(capture, name);
}

__u64 counted(const struct capture *capture, const char *name)
{
	const struct counter *counter = counter_named(capture, name);

	return counter ? growth(capture, counter) : 0;
}

bool capture_lacks(const struct capture *capture, enum lack lack)
{
	const struct counter *counter =
		counter_named(capture, strf(LACK_PREFIX "%s", lack_texts[lack].key).text);

	return counter && counter->last;
}

bool was_sched_only(const struct capture *capture)
{
	const struct counter *counter = counter_named(capture, "mode_sched");

	return counter && counter->last;
}

struct str lacks_str(const struct losses *losses)
{
	struct str str = {};

	for (enum lack lack = 0; lack < LACKS; lack++) {
		const char *joint = losses->lacks >> lack > 1 ? ", " : " and ";

		if (lacks(losses, lack))
			str = strf("%s%s%s", str.text, str.text[0] ? joint : "",
				   lack_texts[lack].what);
	}
	return str;
}

struct str filter_str(const char *filter)
{
	return strf("the module's filter let through only threads with %s", filter);
}

struct str coverage_str(const struct losses *losses)
{
	return strf("coverage %.1f%%: the module was paused or stopped for the rest of the time",
		    coverage_percent(losses->coverage));
}

struct str uncertain_str(const struct losses *losses)
{
	return strf(
		"%llu of %llu sketches are uncertain: a call may be another's, so no tier is blamed",
		losses->uncertain, losses->samples);
}

void losses_of(const struct capture *capture, struct losses *losses)
{
	__u64 lost_ring = capture->loss.lost_ring, traced_ns = 0, paused_ns = 0;
	__u64 length_ns = span(capture->first_ns, capture->last_ns);

	losses->count = 0;
	losses->samples = capture->nr_samples;
	losses->uncertain = capture->nr_uncertain;
	losses->unattributed = counted(capture, "unattributed");
	losses->stopped = false;
	losses->filter = capture->filter;
	losses->lacks = 0;
	for (enum lack lack = 0; lack < LACKS; lack++)
		losses->lacks |= capture_lacks(capture, lack) << lack;
	/* The counter of this name includes other readers' losses. */
	add(losses, capture, "lost_stream", capture->loss.lost);
	for (unsigned int i = 0; i < capture->nr_counters; i++) {
		const struct counter *counter = &capture->counters[i];

		if (!strcmp(counter->name, "lost_budget_ns"))
			paused_ns = growth(capture, counter);
		if (!strcmp(counter->name, "elapsed_ns")) {
			traced_ns = growth(capture, counter);
			losses->stopped = capture->nr_stats > 1 && !traced_ns;
		} else if (!strcmp(counter->name, "lost_ring")) {
			lost_ring = max(lost_ring, growth(capture, counter));
		} else if (is_loss(counter->name) && strcmp(counter->name, "lost_stream")) {
			add(losses, capture, counter->name, growth(capture, counter));
		}
	}
	losses->coverage =
		paused_ns ? traced_ns / ((double)traced_ns + paused_ns) : !losses->stopped;
	/* The counters leave out the time after a "stop", which only the gaps tell. */
	if (capture->gaps.count && length_ns)
		losses->coverage = fmin(losses->coverage,
					(double)traced_between(&capture->gaps, capture->first_ns,
							       capture->last_ns) / length_ns);
	add(losses, capture, "lost_ring", lost_ring);
}

const char *why_no_data(const struct capture *capture)
{
	struct losses losses;

	losses_of(capture, &losses);
	if (!capture->hello.version)
		return "it ends before its first record";
	if (losses.stopped)
		return "the module was stopped or paused throughout";
	if (capture->filter && capture->nr_stats > 1 && !counted(capture, "slices") &&
	    !capture->facts.nr_threads)
		return "no thread that passes the module's filter was at work";
	return NULL;
}
