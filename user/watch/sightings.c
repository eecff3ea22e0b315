// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "watch/sightings.h"

#define MAX_LOOKED_AT	256
/* Any program that starts is a small burst, of faults and opens. */
#define LEAST_BURST	5000
/* ... and a small pattern, if it is run twice. */
#define LEAST_WINDOWS	5

bool is_own_tier(const struct capture *capture, __u16 tier, const char *own)
{
	return !strncmp(capture->tiers[tier].program, own, SKETCH_NAME_LEN - 1);
}

/* The kernel's threads work in bursts by design, and mostly for somebody else. */
static bool is_others_item(const struct mining *mining, const struct item *item, const char *own)
{
	const struct capture *capture = mining->capture;

	for (size_t tier = SKETCH_FIXED_TIERS; tier < capture->nr_tiers; tier++)
		if (capture->tiers[tier].program[0] && !is_own_tier(capture, tier, own) &&
		    !strcmp(tier_str(capture, tier).text, item->tier))
			return true;
	return false;
}

/* Returns the one with this label if there is one, and NULL if there are enough of its kind. */
static struct sighting *add(struct sightings *sightings, enum trigger_kind kind, struct str label,
			    struct str reason)
{
	struct sighting *sighting = sightings->items;
	unsigned int of_kind = 0;

	for (; sighting < sightings->items + sightings->count; sighting++) {
		if (sighting->kind != kind)
			continue;
		if (!strcmp(sighting->label.text, label.text))
			return sighting;
		if (++of_kind == SIGHTINGS_OF_A_KIND)
			return NULL;
	}
	sightings->count++;
	*sighting = (struct sighting){ .kind = kind, .label = label, .reason = reason };
	return sighting;
}

void sightings_add_findings(struct sightings *sightings, const struct diagnosis *diagnosis,
			    const char *own)
{
	const struct evidence *evidence = &diagnosis->evidence;

	for (size_t i = 0; i < diagnosis->findings.count; i++) {
		const struct finding *finding = &diagnosis->findings.items[i];
		struct sighting *sighting;

		if (is_own_tier(evidence->capture, finding->victim_tier, own))
			continue;
		sighting = add(sightings, TRIGGER_FINDING,
			       finding_label(finding->cause, finding->culprit, finding->victim),
			       strf("%s: %s, %s lost by %s in %s", finding->cause, finding->culprit,
				    time_str(finding->lost_ns).text, finding->victim,
				    time_str(evidence->window_ns).text));
		if (sighting)
			sighting->lost_ns += finding->lost_ns;
	}
}

static void add_burst(struct sightings *sightings, const struct mining *mining,
		      const struct burst *burst)
{
	add(sightings, TRIGGER_BURST, strf("%s", burst->item->tier),
	    strf("%s rose from %llu to %llu in a window of %s, for %s", burst->item->name,
		 burst->usual, burst->peak, time_str(mining->settings.window_ns).text,
		 time_str(span(burst->start_ns, burst->end_ns)).text));
}

/* Tiers that are left out come and go in a pattern, so they have no part in its label. */
static void add_pattern(struct sightings *sightings, const struct mining *mining,
			const struct pattern *pattern, const char *own)
{
	struct str tiers = {};

	for (unsigned int i = 0; i < pattern->nr_items; i++) {
		const struct item *item = pattern->items[i];

		if ((!i || strcmp(item->tier, pattern->items[i - 1]->tier)) &&
		    is_others_item(mining, item, own))
			tiers = strf("%s%s%s", tiers.text, tiers.text[0] ? " " : "", item->tier);
	}
	if (tiers.text[0])
		add(sightings, TRIGGER_PATTERN, tiers,
		    strf("events of %s came together in %u of %u windows", tiers.text,
			 pattern->support, mining->nr_windows));
}

/* Rarer patterns must not be mined at all: one that ranked higher would hide its subsets. */
struct mining *sightings_mining_new(struct model *model)
{
	return mining_new(model, (struct mine_settings){ .fewest_windows = LEAST_WINDOWS });
}

void sightings_add_mining(struct sightings *sightings, const struct mining *mining, const char *own)
{
	for (size_t i = 0; i < mining->nr_bursts && i < MAX_LOOKED_AT; i++) {
		const struct burst *burst = &mining->bursts[i];

		if (!burst->rank && burst->count >= LEAST_BURST &&
		    is_others_item(mining, burst->item, own))
			add_burst(sightings, mining, burst);
	}
	for (size_t i = 0; i < mining->nr_patterns && i < MAX_LOOKED_AT; i++) {
		const struct pattern *pattern = &mining->patterns[i];

		if (!pattern->variant)
			add_pattern(sightings, mining, pattern, own);
	}
}
