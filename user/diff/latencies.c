// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "diff/latencies.h"
#include "lib/map.h"
#include "lib/util.h"
#include "model/names.h"

#define BANDS_PER_OCTAVE	4

/* Sketches of about one latency. Which are the tail is known only at the end. */
struct band {
	struct key key;
	double count;			/* of those that are not uncertain */
	double ns[PARTS];
};

struct named_stage {
	struct key key;
	__u16 tier;
	struct map bands;
};

struct named_shape {
	struct key key;
	struct sketch_sketch example;
	struct sample latencies;
	struct map stages;
};

/* Spares most sketches the work on names. */
struct route {
	struct key key;			/* the tiers and their callers, by index */
	bool known;
	struct named_shape *shape;	/* NULL if out of focus */
	struct named_stage *stages[SKETCH_MAX_TIERS];
};

static struct key route_key(const struct sketch_sketch *head)
{
	__u64 words[3] = { 0 };

	for (unsigned int i = 0; i < head->nr_stages; i++) {
		words[i / 4] = words[i / 4] << 16 | head->stages[i].tier;
		words[2] = words[2] << 8 | (head->stages[i].caller % SKETCH_MAX_TIERS + 1);
	}
	return (struct key){ words[0], words[1], words[2] };
}

/* A sum over who called whom, since parallel stages come in any order. */
static struct key calls_key(const struct capture *capture, const struct sketch_sketch *head)
{
	struct key sum = { .c = head->nr_stages };

	for (unsigned int i = 0; i < head->nr_stages; i++) {
		__u16 caller = head->stages[head->stages[i].caller % head->nr_stages].tier;
		struct str call = strf("%s>%s", i ? tier_str(capture, caller).text : "",
				       tier_str(capture, head->stages[i].tier).text);
		struct key key = text_key(call.text);

		sum.a += key.a;
		sum.b += key.a * key.a;
	}
	return sum;
}

static void learn(struct latencies *latencies, struct route *route, const struct sketch_sketch *head)
{
	const struct sketch_tier *tiers = latencies->capture->tiers;
	bool wanted = false;

	route->known = true;
	for (unsigned int i = 0; i < head->nr_stages; i++)
		wanted |= focus_matches(&latencies->focus, &tiers[head->stages[i].tier], 0, 0);
	if (!wanted)
		return;
	route->shape = map_get(&latencies->shapes, calls_key(latencies->capture, head),
			       sizeof(*route->shape));
	route->shape->example = *head;
	for (unsigned int i = 0; i < head->nr_stages; i++) {
		__u16 tier = head->stages[i].tier;

		route->stages[i] =
			map_get(&route->shape->stages, text_key(tier_name(&tiers[tier]).text),
				sizeof(struct named_stage));
		route->stages[i]->tier = tier;
	}
}

static struct key band_of(double ns)
{
	return (struct key){ .a = BANDS_PER_OCTAVE * log2(ns + 1) };
}

void latencies_add(void *data, const struct sketch *sketch, const struct sketch_slice *slices,
		   const struct sketch_wait *copies)
{
	const struct sketch_sketch *head = &sketch->head;
	struct parts parts[SKETCH_MAX_TIERS];
	struct latencies *latencies = data;
	struct route *route;

	if (head->header.flags & (SKETCH_NO_SAMPLE | SKETCH_EXEMPLAR))
		return;
	route = map_get(&latencies->routes, route_key(head), sizeof(*route));
	if (!route->known)
		learn(latencies, route, head);
	if (!route->shape)
		return;
	*array_add(route->shape->latencies.values, route->shape->latencies.count) = head->latency_ns;
	if (is_uncertain(head))
		return;
	parts_of(parts, head, sketch, slices, copies);
	for (unsigned int i = 0; i < head->nr_stages; i++) {
		struct band *band =
			map_get(&route->stages[i]->bands, band_of(head->latency_ns), sizeof(*band));

		band->count++;
		for (unsigned int part = 0; part < PARTS; part++)
			band->ns[part] += parts[i].ns[part];
	}
}

/*
 * The mean parts of the sorted @latencies from @first on. The band that it cuts counts in part.
 * Returns false if all of those are uncertain.
 */
static bool mean_parts(double *means, const struct named_stage *stage, struct sample latencies,
		       size_t first)
{
	__u64 edge = band_of(latencies.values[first]).a;
	size_t from = first, until = first;
	struct band *band;
	double count = 0;

	while (from && band_of(latencies.values[from - 1]).a == edge)
		from--;
	while (until < latencies.count && band_of(latencies.values[until]).a == edge)
		until++;
	map_for_each(band, &stage->bands) {
		double share = band->key.a == edge ? (double)(until - first) / (until - from) :
						     band->key.a > edge;

		count += share * band->count;
		for (unsigned int part = 0; part < PARTS; part++)
			means[part] += share * band->ns[part];
	}
	for (unsigned int part = 0; count && part < PARTS; part++)
		means[part] /= count;
	return count;
}

static void report_shape(const struct capture *capture, struct named_shape *shape,
			 struct topic *topic, unsigned int side)
{
	size_t count = shape->latencies.count, tail = percentile_index(count, 99);
	double *ns = shape->latencies.values, total = 0;
	struct named_stage *stage;

	sort_values(ns, count);
	for (size_t i = 0; i < count; i++)
		total += ns[i];
	topic_add(topic, side, METRIC_COUNT, "", count);
	topic_add(topic, side, METRIC_TOTAL, "", total);
	topic_add(topic, side, METRIC_MEAN, "", total / count);
	topic_add(topic, side, METRIC_P50, "", ns[percentile_index(count, 50)]);
	topic_add(topic, side, METRIC_P99, "", ns[tail]);
	map_for_each(stage, &shape->stages) {
		struct str tier = tier_str(capture, stage->tier);
		double means[METRICS] = { 0 };
		bool has_all = mean_parts(means + METRIC_PART, stage, shape->latencies, 0);
		bool has_tail = mean_parts(means + METRIC_TAIL, stage, shape->latencies, tail);

		for (enum metric_id metric = METRIC_PART; metric < METRICS; metric++)
			if (metric < METRIC_TAIL ? has_all : has_tail)
				topic_add(topic, side, metric, tier.text, means[metric]);
	}
}

void latencies_report(struct latencies *latencies, struct runs *runs, unsigned int side)
{
	struct named_shape *shape;

	map_for_each(shape, &latencies->shapes) {
		struct str path = path_str(latencies->capture, &shape->example);

		report_shape(latencies->capture, shape,
			     runs_topic(runs, TOPIC_SHAPE, shape->key, path.text), side);
	}
}

void latencies_free(struct latencies *latencies)
{
	struct named_shape *shape;
	struct named_stage *stage;

	map_for_each(shape, &latencies->shapes) {
		map_for_each(stage, &shape->stages)
			map_free(&stage->bands);
		free(shape->latencies.values);
		map_free(&shape->stages);
	}
	map_free(&latencies->shapes);
	map_free(&latencies->routes);
}
