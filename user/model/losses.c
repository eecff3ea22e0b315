// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "model/losses.h"
#include "lib/text.h"
#include "lib/util.h"

/* Every long-lived child adds to capped_age, and the sketch that it left is counted as partial. */
static bool is_loss(const char *name)
{
	if (!strcmp(name, "capped_age"))
		return false;
	return after_prefix(name, "lost_") || after_prefix(name, "folded_") ||
	       after_prefix(name, "capped_") || !strcmp(name, "multiplexed");
}

bool spares_the_stream(const char *counter)
{
	static const char *const names[] = {
		"folded_edges", "folded_shapes", "folded_events", "folded_exemplars", NULL
	};

	return is_among(counter, names);
}

/* A counter that fell was reset. Exemplars have one reading, and reach back to the last reset. */
static __u64 growth(const struct capture *capture, const struct counter *counter)
{
	if (counter->last < counter->first ||
	    (capture->nr_stats == 1 && capture->state == CAPTURE_WHOLE))
		return counter->last;
	return counter->last - counter->first;
}

static void add(struct losses *losses, const char *name, __u64 count)
{
	if (!count)
		return;
	losses->items[losses->count].name = name;
	losses->items[losses->count++].count = count;
}

const struct counter *counter_named(const struct capture *capture, const char *name)
{
	for (unsigned int i = 0; i < capture->nr_counters; i++)
		if (!strcmp(capture->counters[i].name, name))
			return &capture->counters[i];
	return NULL;
}

__u64 counted(const struct capture *capture, const char *name)
{
	const struct counter *counter = counter_named(capture, name);

	return counter ? growth(capture, counter) : 0;
}

bool capture_lacks(const struct capture *capture, enum lack lack)
{
	const struct counter *counter =
		counter_named(capture, words_of(LACK_PREFIX "%s", lack_texts[lack].key).text);

	return counter && counter->last;
}

bool was_sched_only(const struct capture *capture)
{
	const struct counter *counter = counter_named(capture, "mode_sched");

	return counter && counter->last;
}

struct words lacks_words(const struct losses *losses)
{
	struct words words = {};

	for (enum lack lack = 0; lack < LACKS; lack++) {
		const char *joint = losses->lacks >> lack > 1 ? ", " : " and ";

		if (lacks(losses, lack))
			words = words_of("%s%s%s", words.text, words.text[0] ? joint : "",
					 lack_texts[lack].what);
	}
	return words;
}

struct words filter_words(const char *filter)
{
	return words_of("the module's filter let through only threads with %s", filter);
}

struct words coverage_words(const struct losses *losses)
{
	return words_of("coverage %.1f%%: the module was paused or stopped for the rest of the time",
			coverage_percent(losses->coverage));
}

struct words uncertain_words(const struct losses *losses)
{
	return words_of(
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
	add(losses, "lost_stream", capture->loss.lost);
	for (unsigned int i = 0; i < capture->nr_counters; i++) {
		const struct counter *counter = &capture->counters[i];

		if (!strcmp(counter->name, "lost_budget_ns"))
			paused_ns = growth(capture, counter);
		if (!strcmp(counter->name, "elapsed_ns")) {
			traced_ns = growth(capture, counter);
			losses->stopped = capture->nr_stats > 1 && !traced_ns;
		} else if (!strcmp(counter->name, "lost_ring")) {
			lost_ring = later(lost_ring, growth(capture, counter));
		} else if (is_loss(counter->name) && strcmp(counter->name, "lost_stream")) {
			add(losses, counter->name, growth(capture, counter));
		}
	}
	losses->coverage = paused_ns ? traced_ns / ((double)traced_ns + paused_ns) : !losses->stopped;
	/* The counters leave out the time after a "stop", which only the gaps tell. */
	if (capture->gaps.count && length_ns)
		losses->coverage = fmin(losses->coverage,
					(double)traced_between(&capture->gaps, capture->first_ns,
							       capture->last_ns) / length_ns);
	add(losses, "lost_ring", lost_ring);
}

const char *emptiness_of(const struct capture *capture)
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
