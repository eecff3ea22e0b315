// SPDX-License-Identifier: GPL-2.0
#include "clusters/output.h"
#include "lib/util.h"
#include "model/output.h"

static void put_contrast(json_t *object, const struct capture *capture,
			 const struct contrast *contrast)
{
	json_t *differs;

	put(object, "gap_ns", json_integer(contrast->gap_ns));
	put(object, "equal_work", json_boolean(contrast->equal_work));
	differs = put_child(object, "differs", json_array());
	for (size_t i = 0; i < contrast->count; i++) {
		const struct difference *item = &contrast->items[i];
		json_t *entry = add_object(differs);

		put_string(entry, "feature", feature_str(capture, item).text);
		put_string(entry, "kind", item->kind == DIFFERS_IN_EVENT ? "event" : "time");
		put(entry, "effect", json_real(item->effect));
		if (item->kind == DIFFERS_IN_EVENT) {
			put(entry, "mean", json_real(item->slow));
			put(entry, "fast_mean", json_real(item->fast));
			continue;
		}
		put(entry, "gap_ns", json_integer(item->gap_ns));
		if (item->kind == DIFFERS_IN_TIME) {
			put_number(entry, "mean_ns", item->slow);
			put_number(entry, "fast_mean_ns", item->fast);
		}
	}
}

static void put_period(json_t *object, const struct capture *capture, const struct period *period)
{
	put_string(object, "when", period_str(capture, period).text);
	if (period->found)
		put_number(object, "since_ns", span(capture->first_ns, period->from_ns));
	if (period->ended)
		put_number(object, "until_ns", span(capture->first_ns, period->until_ns));
}

static void put_drift(json_t *object, const struct capture *capture, const struct drift *drift)
{
	put_period(object, capture, &drift->period);
	put_number(object, "p50_ns", drift->inside_ns);
	put_number(object, "fast_p50_ns", drift->outside_ns);
	put_contrast(object, capture, &drift->contrast);
}

static void put_cluster(json_t *object, const struct capture *capture, const struct family *family,
			const struct cluster *cluster)
{
	const struct sketch_sketch *example = &family->all.table->example;

	put_number(object, "id", cluster->id);
	put_number(object, "shape", example->shape);
	put_string(object, "path", path_str(capture, example).text);
	put_number(object, "count", cluster->group.count);
	put_number(object, "outliers", cluster->outliers);
	put(object, "capped", json_boolean(cluster->capped));
	put_number(object, "p50_ns", cluster->p50_ns);
	put_number(object, "p90_ns", cluster->p90_ns);
	put_number(object, "p99_ns", cluster->p99_ns);
	put_number(object, "max_ns", cluster->max_ns);
	put_number(object, "mean_ns", cluster->mean_ns);
	put_number(object, "fast_id", family->clusters[0].id);
	put_period(object, capture, &cluster->period);
	put_contrast(object, capture, &cluster->contrast);
	if (cluster->drift.period.found)
		put_drift(put_child(object, "drift", json_object()), capture, &cluster->drift);
}

json_t *clusters_json(const struct clustering *clustering)
{
	struct losses losses;
	json_t *root, *list;

	losses_of(clustering->capture, &losses);
	root = begin_json(clustering->capture, &losses);
	put_number(root, "sketches", clustering->rows->count);
	put_number(root, "selected", clustering->selected);
	put_number(root, "unsampled", clustering->rows->unsampled);
	put_number(root, "clipped_counts", clustering->rows->clipped);
	list = put_child(root, "clusters", json_array());
	for (size_t i = 0; i < clustering->nr_families; i++) {
		const struct family *family = &clustering->families[i];

		for (size_t at = 0; at < family->count; at++)
			put_cluster(add_object(list), clustering->capture, family,
				    &family->clusters[at]);
	}
	return root;
}
