// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/map.h"
#include "watch/triggers.h"

#define HOUR	(3600 * SEC)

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

void triggers_judge_sketch(struct triggers *triggers, const struct metrics *metrics,
			   const struct capture *capture, const struct sketch_sketch *sketch,
			   const char *label)
{
	struct trigger *trigger = &triggers->kinds[TRIGGER_LATENCY];
	__u64 given_ns, limit_ns;
	struct str spelt;

	if (trigger->pending && sketch->latency_ns <= trigger->sketch.latency_ns)
		return;
	if (!label) {
		spelt = path_label(capture, sketch);
		label = spelt.text;
	}
	given_ns = given_limit_ns(&triggers->settings, label);
	limit_ns = given_ns ?: usual_limit_ns(metrics, label);
	if (sketch->latency_ns <= limit_ns || in_gap(trigger, sketch->start_ns + sketch->latency_ns))
		return;
	trigger->pending = true;
	trigger->sketch = *sketch;
	trigger->reason = strf("sketch %llu of %s took %s, over the limit of %s%s", sketch->id,
			       label, time_str(sketch->latency_ns).text,
			       time_str(limit_ns).text,
			       given_ns ? "" : " that its usual latency sets");
}

/* Its own place, or else the one that has been unused for longest. */
static struct remembered *place_for(struct triggers *triggers, struct key key)
{
	struct remembered *oldest = triggers->remembered;

	for (struct remembered *at = oldest; at < triggers->remembered + MAX_REMEMBERED; at++) {
		if (!memcmp(&at->key, &key, sizeof(key)))
			return at;
		if (at->seen_ns < oldest->seen_ns)
			oldest = at;
	}
	return oldest;
}

static void judge_sighting(struct triggers *triggers, const struct sighting *sighting, __u64 now_ns)
{
	struct trigger *trigger = &triggers->kinds[sighting->kind];
	/* A daily job is not news twice; a fault that has come back after an hour is. */
	__u64 memory_ns = sighting->kind == TRIGGER_FINDING ? HOUR : 25 * HOUR;
	struct key key = text_key(sighting->label.text);
	struct remembered *place;
	bool is_new;

	key.c = key.c * TRIGGER_KINDS + sighting->kind;
	place = place_for(triggers, key);
	is_new = is_wanted(triggers, sighting->kind) &&
		 (memcmp(&place->key, &key, sizeof(key)) || span(place->seen_ns, now_ns) > memory_ns) &&
		 (sighting->kind != TRIGGER_PATTERN || triggers->reviews >= LEARNING_REVIEWS);
	/* It stays new, to be saved if it is still there after the gap. */
	if (is_new && in_gap(trigger, now_ns))
		return;
	*place = (struct remembered){ key, now_ns };
	if (is_new && !trigger->pending) {
		trigger->pending = true;
		trigger->reason = sighting->reason;
	}
}

void triggers_judge_review(struct triggers *triggers, const struct sighting *sightings,
			   size_t count, __u64 now_ns)
{
	for (size_t i = 0; i < count; i++)
		judge_sighting(triggers, &sightings[i], now_ns);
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
