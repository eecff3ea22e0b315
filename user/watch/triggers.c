// SPDX-License-Identifier: GPL-2.0
/* Picks out what a review found, and decides from that and from latencies when to save. */
#include <string.h>
#include <xxhash.h>

#include "watch/triggers.h"

#define MAX_LOOKED_AT	256
/* Any program that starts is a small burst, of faults and opens. */
#define LEAST_BURST	5000
/* ... and a small pattern, if it is run twice. */
#define LEAST_WINDOWS	5

#define HOUR	(3600 * SEC)

bool is_own_tier(const struct capture *capture, __u16 tier, const char *own)
{
	return !strncmp(capture->tiers[tier].program, own, SKETCH_NAME_LEN - 1);
}

/* The kernel's threads work in bursts by design, and mostly for somebody else. */
static bool is_others_item(const struct mining *mining, const struct item *item, const char *own)
{
	return item->tier_index >= SKETCH_FIXED_TIERS &&
	       mining->capture->tiers[item->tier_index].program[0] &&
	       !is_own_tier(mining->capture, item->tier_index, own);
}

/* Returns the anomaly with this label if there is one, and NULL if its kind is full. */
static struct anomaly *add_anomaly(struct anomalies *anomalies, enum trigger_kind kind,
				   struct str label, struct str reason)
{
	struct anomaly *anomaly = anomalies->items;
	unsigned int of_kind = 0;

	for (; anomaly < anomalies->items + anomalies->count; anomaly++) {
		if (anomaly->kind != kind)
			continue;
		if (!strcmp(anomaly->label.text, label.text))
			return anomaly;
		if (++of_kind == ANOMALIES_PER_KIND)
			return NULL;
	}
	anomalies->count++;
	*anomaly = (struct anomaly){ .kind = kind, .label = label, .reason = reason };
	return anomaly;
}

static void note_slow_tier(struct anomaly *anomaly, const struct evidence *evidence,
			   const struct cost *cost)
{
	const struct capture *capture = evidence->capture;
	const struct loss *held = &cost->charge->held;
	__u64 late_ns = traced_ns(evidence, capture->first_ns, held->first_ns);

	anomaly->each_ns = held->ns / held->count;
	/* A rare delay may take a few of its own intervals to come. */
	anomaly->is_from_start = late_ns <= 3 * loss_span(evidence, held) / held->count + SEC / 10;
}

void anomalies_add_findings(struct anomalies *anomalies, const struct diagnosis *diagnosis,
			    const char *own)
{
	const struct evidence *evidence = &diagnosis->evidence;

	for (size_t i = 0; i < diagnosis->findings.count; i++) {
		const struct finding *finding = &diagnosis->findings.items[i];
		struct anomaly *anomaly;

		if (is_own_tier(evidence->capture, finding->victim_tier, own))
			continue;
		anomaly = add_anomaly(
			anomalies, TRIGGER_FINDING,
			finding_label(finding->cause, finding->culprit_key, finding->victim_key),
			strf("%s: %s, %s lost by %s in %s", finding->cause, finding->culprit,
			     time_str(finding->lost_ns).text, finding->victim,
			     time_str(evidence->window_ns).text));
		if (!anomaly)
			continue;
		anomaly->lost_ns += finding->lost_ns;
		if (finding->is_of_requests && finding->cost.charge &&
		    !strcmp(finding->cause, "slow-stage"))
			note_slow_tier(anomaly, evidence, &finding->cost);
	}
}

static void add_burst(struct anomalies *anomalies, const struct mining *mining,
		      const struct burst *burst)
{
	add_anomaly(anomalies, TRIGGER_BURST, strf("%s", burst->item->tier),
		    strf("%s rose from %llu to %llu in a window of %s, for %s", burst->item->name,
			 burst->usual, burst->peak, time_str(mining->settings.window_ns).text,
			 time_str(span(burst->start_ns, burst->end_ns)).text));
}

/* Tiers that are left out come and go in a pattern, so they have no part in its label. */
static void add_pattern(struct anomalies *anomalies, const struct mining *mining,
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
		add_anomaly(anomalies, TRIGGER_PATTERN, tiers,
			    strf("events of %s came together in %u of %u windows", tiers.text,
				 pattern->support, mining->nr_windows));
}

/* Rarer patterns must not be mined at all: one that ranked higher would hide its subsets. */
struct mining *anomalies_mining_new(struct model *model)
{
	return mining_new(model, (struct mine_settings){ .fewest_windows = LEAST_WINDOWS });
}

void anomalies_add_mining(struct anomalies *anomalies, const struct mining *mining, const char *own)
{
	for (size_t i = 0; i < mining->nr_bursts && i < MAX_LOOKED_AT; i++) {
		const struct burst *burst = &mining->bursts[i];

		if (!burst->rank && burst->count >= LEAST_BURST &&
		    is_others_item(mining, burst->item, own))
			add_burst(anomalies, mining, burst);
	}
	for (size_t i = 0; i < mining->nr_patterns && i < MAX_LOOKED_AT; i++) {
		const struct pattern *pattern = &mining->patterns[i];

		if (!pattern->variant)
			add_pattern(anomalies, mining, pattern, own);
	}
}

const char *trigger_name(enum trigger_kind kind)
{
	static const char *const names[TRIGGER_KINDS] = {
		"signal", "latency", "finding", "burst", "pattern",
	};

	return names[kind];
}

static bool is_wanted(const struct triggers *triggers, enum trigger_kind kind)
{
	return triggers->settings.kinds >> kind & 1;
}

void triggers_init(struct triggers *triggers, const struct trigger_settings *settings)
{
	memset(triggers, 0, sizeof(*triggers));
	triggers->settings = *settings;
	triggers->least_ns = USUAL_LEAST_NS;
	for (unsigned int i = 0; i < settings->nr_limits; i++)
		triggers->least_ns = min(triggers->least_ns, settings->limits[i].ns);
	if (!is_wanted(triggers, TRIGGER_LATENCY))
		triggers->least_ns = ~0ULL;
}

static bool in_gap(struct trigger *trigger, __u64 now_ns)
{
	if (trigger->pending || now_ns >= trigger->allowed_ns)
		return false;
	trigger->held_back++;
	return true;
}

/* A path's own limit comes before one for any path. 0 if there is neither. */
static __u64 given_limit_ns(const struct trigger_settings *settings, const char *label)
{
	__u64 general_ns = 0;

	for (unsigned int i = 0; i < settings->nr_limits; i++) {
		if (!strcmp(settings->limits[i].path.text, label))
			return settings->limits[i].ns;
		if (!settings->limits[i].path.text[0])
			general_ns = settings->limits[i].ns;
	}
	return general_ns;
}

static __u64 usual_limit_ns(const struct metrics *metrics, const char *label)
{
	const struct series *path = series_total(&metrics->paths, label);
	__u64 p99_ns;

	if (!path || path_samples(path) < USUAL_LEAST_SAMPLES)
		return ~0ULL;
	p99_ns = path_percentile_ns(path, 99);
	return p99_ns == ~0ULL ? p99_ns : max(USUAL_TIMES * p99_ns, USUAL_LEAST_NS);
}

void triggers_check_sketch(struct triggers *triggers, const struct metrics *metrics,
			   const struct capture *capture, const struct sketch_sketch *sketch,
			   const char *label)
{
	struct trigger *trigger = &triggers->kinds[TRIGGER_LATENCY];
	__u64 given_ns, limit_ns;
	struct str path;

	if (trigger->pending && sketch->latency_ns <= trigger->sketch.latency_ns)
		return;
	if (!label) {
		path = metric_path(capture, sketch);
		label = path.text;
	}
	given_ns = given_limit_ns(&triggers->settings, label_name(label).text);
	limit_ns = given_ns ?: usual_limit_ns(metrics, label);
	if (sketch->latency_ns <= limit_ns ||
	    in_gap(trigger, sketch->start_ns + sketch->latency_ns))
		return;
	trigger->pending = true;
	trigger->sketch = *sketch;
	trigger->reason = strf("sketch %llu of %s took %s, over the limit of %s%s", sketch->id,
			       label_name(label).text, time_str(sketch->latency_ns).text,
			       time_str(limit_ns).text,
			       given_ns ? "" : " that its usual latency sets");
}

/* The hash's own slot, or else the least recently used. */
static struct known_anomaly *slot_for(struct triggers *triggers, __u64 hash)
{
	struct known_anomaly *oldest = triggers->known;

	for (struct known_anomaly *at = oldest; at < triggers->known + MAX_KNOWN_ANOMALIES;
	     at++) {
		if (at->hash == hash)
			return at;
		if (at->seen_ns < oldest->seen_ns)
			oldest = at;
	}
	return oldest;
}

static void check_anomaly(struct triggers *triggers, const struct anomaly *anomaly, __u64 now_ns)
{
	struct trigger *trigger = &triggers->kinds[anomaly->kind];
	/* A daily job triggers only once; a finding that returns after an hour triggers again. */
	__u64 memory_ns = anomaly->kind == TRIGGER_FINDING ? HOUR : 25 * HOUR;
	__u64 hash = XXH3_64bits_withSeed(anomaly->label.text, strlen(anomaly->label.text),
					  anomaly->kind);
	struct known_anomaly *slot = slot_for(triggers, hash);
	bool is_known = slot->hash == hash && span(slot->seen_ns, now_ns) <= memory_ns &&
			anomaly->each_ns <= slot->each_ns * GROWN_PERCENT / 100;
	bool is_usual = anomaly->kind == TRIGGER_PATTERN ?
				triggers->reviews < LEARNING_REVIEWS :
				anomaly->is_from_start && !triggers->reviews;
	bool is_new = is_wanted(triggers, anomaly->kind) && !is_known && !is_usual;

	/* It stays new, to be saved if it is still there after the gap. */
	if (is_new && in_gap(trigger, now_ns))
		return;
	*slot = (struct known_anomaly){ hash, now_ns, is_known ? slot->each_ns : anomaly->each_ns };
	if (is_new && !trigger->pending) {
		trigger->pending = true;
		trigger->reason = anomaly->reason;
	}
}

void triggers_check_review(struct triggers *triggers, const struct anomaly *anomalies,
			   size_t count, __u64 now_ns)
{
	for (size_t i = 0; i < count; i++)
		check_anomaly(triggers, &anomalies[i], now_ns);
	triggers->reviews++;
}

void triggers_signal(struct triggers *triggers)
{
	struct trigger *trigger = &triggers->kinds[TRIGGER_SIGNAL];

	trigger->pending = true;
	trigger->reason = strf("asked for by SIGUSR1");
}

enum trigger_kind triggers_pending(const struct triggers *triggers)
{
	enum trigger_kind kind = 0;

	while (kind < TRIGGER_KINDS && !triggers->kinds[kind].pending)
		kind++;
	return kind;
}

unsigned int triggers_take(struct triggers *triggers, __u64 allowed_ns)
{
	unsigned int taken = 0;

	for (unsigned int kind = 0; kind < TRIGGER_KINDS; kind++) {
		if (!triggers->kinds[kind].pending)
			continue;
		triggers->kinds[kind].pending = false;
		triggers->kinds[kind].allowed_ns = allowed_ns;
		taken |= 1U << kind;
	}
	return taken;
}
