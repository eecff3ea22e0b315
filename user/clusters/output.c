// SPDX-License-Identifier: GPL-2.0
/* The results of 'sketch clusters', as text and as JSON. */
#include <stdlib.h>
#include <string.h>

#include "clusters/clusters.h"
#include "lib/table.h"
#include "model/output.h"

#define MAX_SHAPES	10
#define MAX_PARTS	5
#define MAX_EVENTS	5
#define PATH_WIDTH	60
#define FEATURE_WIDTH	48
#define FEATURE_COLUMN	28

static struct str feature_of(const struct capture *capture, const struct difference *item,
			     struct str tier)
{
	if (item->kind == DIFFERS_IN_OVERLAP)
		return strf("[all]:overlap");
	if (item->kind == DIFFERS_IN_EVENT)
		return strf("%s:%s", tier.text, event_str(capture, item->what).text);
	return strf("%s:%s", tier.text,
		    item->what == PART_INBOX ? "inbox" :
		    item->what == PART_REST	 ? "rest" : time_name(item->what));
}

struct str feature_str(const struct capture *capture, const struct difference *item)
{
	return feature_of(capture, item, tier_str(capture, item->tier));
}

struct str period_str(const struct capture *capture, const struct period *period)
{
	struct str from = time_str(span(capture->first_ns, period->from_ns));

	if (!period->found)
		return strf("throughout");
	if (!period->ended)
		return strf("since %s", from.text);
	return strf("from %s to %s", from.text,
		    time_str(span(capture->first_ns, period->until_ns)).text);
}

static const char *plural(__u64 count, const char *ending)
{
	return count == 1 ? "" : ending;
}

static struct str gap_str(__s64 ns)
{
	return strf("%c%s", ns < 0 ? '-' : '+', time_str(llabs(ns)).text);
}

static void print_item(FILE *out, const struct capture *capture, const struct difference *item)
{
	struct str feature = elide_middle(
		feature_of(capture, item, tier_label(capture, item->tier)), FEATURE_WIDTH);

	if (item->kind == DIFFERS_IN_EVENT)
		fprintf(out, "    %10s  %-*s %.1f each, against %.1f\n",
			strf("%+.1f", item->slow - item->fast).text, FEATURE_COLUMN, feature.text,
			item->slow, item->fast);
	else if (item->kind == DIFFERS_IN_TIME)
		fprintf(out, "    %10s  %-*s %s, against %s\n", gap_str(item->gap_ns).text,
			FEATURE_COLUMN, feature.text, time_str(item->slow).text,
			time_str(item->fast).text);
	else
		fprintf(out, "    %10s  for tiers that worked in parallel\n",
			gap_str(item->gap_ns).text);
}

static int widest_first(const void *left, const void *right)
{
	const struct difference *a = left, *b = right;

	return compare(llabs(b->gap_ns), llabs(a->gap_ns)) ?: compare(a->tier, b->tier) ?:
	       compare(a->what, b->what);
}

static void print_parts(FILE *out, const struct capture *capture, const struct contrast *contrast)
{
	struct difference parts[SKETCH_MAX_TIERS * PARTS + 1];
	__s64 left = contrast->gap_ns;
	size_t count = 0, shown;

	for (size_t i = 0; i < contrast->count; i++)
		if (contrast->items[i].kind != DIFFERS_IN_EVENT)
			parts[count++] = contrast->items[i];
	array_sort(parts, count, sizeof(parts[0]), widest_first);
	for (shown = 0; shown < count && shown < MAX_PARTS; shown++) {
		if (llabs(parts[shown].gap_ns) < llabs(parts[0].gap_ns) / 50)
			break;
		print_item(out, capture, &parts[shown]);
		left -= parts[shown].gap_ns;
	}
	if (shown < count)
		fprintf(out, "    %10s  in %zu smaller part%s\n", gap_str(left).text, count - shown,
			plural(count - shown, "s"));
}

static void print_contrast(FILE *out, const struct capture *capture,
			   const struct contrast *contrast)
{
	size_t events = 0;

	print_parts(out, capture, contrast);
	for (size_t i = 0; i < contrast->count; i++)
		if (contrast->items[i].kind == DIFFERS_IN_EVENT && events++ < MAX_EVENTS)
			print_item(out, capture, &contrast->items[i]);
	if (events > MAX_EVENTS)
		fprintf(out, "    %10s  and %zu more; --json lists all\n", "", events - MAX_EVENTS);
}

static const char *work_str(const struct contrast *contrast)
{
	return contrast->equal_work ? "equal work, unequal time" : "different work";
}

static void explain(FILE *out, const struct capture *capture, const struct cluster *cluster,
		    const struct cluster *fast)
{
	const struct contrast *contrast = &cluster->contrast;
	const struct drift *drift = &cluster->drift;

	if (cluster != fast) {
		fprintf(out, "\n  Cluster %zu is %s %s than cluster %zu: %s, %s\n", cluster->id,
			time_str(llabs(contrast->gap_ns)).text,
			contrast->gap_ns < 0 ? "faster" : "slower", fast->id, work_str(contrast),
			period_str(capture, &cluster->period).text);
		print_contrast(out, capture, contrast);
	}
	if (drift->period.found) {
		fprintf(out, "\n  Cluster %zu has p50 %s %s, else %s: %s\n", cluster->id,
			time_str(drift->inside_ns).text, period_str(capture, &drift->period).text,
			time_str(drift->outside_ns).text, work_str(&drift->contrast));
		print_contrast(out, capture, &drift->contrast);
	}
	if (cluster->capped)
		fprintf(out, "\n  Cluster %zu is mixed, at the limit of %d; see --where cluster=%zu\n",
			cluster->id, MAX_SHAPE_CLUSTERS, cluster->id);
}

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

static void add_clusters(struct table table, const struct capture *capture,
			 const struct shape_clusters *shape)
{
	const struct sketch_sketch *example = &shape->all.table->example;

	for (const struct cluster *c = shape->clusters; c < shape->clusters + shape->count; c++) {
		table_row(&table);
		column(&table, "id", "cluster", 9, cell_count(c->id));
		column(&table, "shape", NULL, 0, cell_count(example->shape));
		column(&table, "path", NULL, 0, cell_text(path_str(capture, example).text));
		column(&table, "count", "count", 10, cell_count(c->group.count));
		column(&table, NULL, "share", 6,
		       cell_printf("%.1f%%", percent(c->group.count, shape->all.count)));
		column(&table, "p50_ns", "p50", 9, cell_time(c->p50_ns));
		column(&table, "p90_ns", NULL, 0, cell_time(c->p90_ns));
		column(&table, "p99_ns", "p99", 9, cell_time(c->p99_ns));
		column(&table, "max_ns", NULL, 0, cell_time(c->max_ns));
		column(&table, "mean_ns", "mean", 9, cell_time(c->mean_ns));
		column(&table, "outliers", " outliers folded in", 0,
		       shown_as(cell_count(c->outliers), strf(" %zu", c->outliers).text));
		if (!table.row)
			continue;
		put(table.row, "capped", json_boolean(c->capped));
		put_number(table.row, "fast_id", shape->clusters[0].id);
		put_period(table.row, capture, &c->period);
		put_contrast(table.row, capture, &c->contrast);
		if (c->drift.period.found)
			put_drift(put_child(table.row, "drift", json_object()), capture, &c->drift);
	}
	table_end(&table);
}

static void print_shape(FILE *out, const struct capture *capture,
			const struct shape_clusters *shape)
{
	const struct sketch_sketch *example = &shape->all.table->example;

	fprintf(out, "\nSHAPE %u  %s\n", example->shape,
		elide_middle(path_label(capture, example), PATH_WIDTH).text);
	add_clusters((struct table){ .out = out, .no_gap = true }, capture, shape);
	for (size_t i = 1; i <= shape->count; i++)
		explain(out, capture, &shape->clusters[i % shape->count], shape->clusters);
}

static void print_heading(FILE *out, const struct clustering *c)
{
	struct losses losses;

	fprintf(out, "%s: ", time_str(span(c->capture->first_ns, c->capture->last_ns)).text);
	if (c->nr_conditions)
		fprintf(out, "%llu of ", c->selected);
	fprintf(out, "%llu sketch%s, in %zu shape%s and %zu cluster%s\n", c->rows->count,
		plural(c->rows->count, "es"), c->nr_shapes, plural(c->nr_shapes, "s"),
		c->nr_clusters, plural(c->nr_clusters, "s"));
	losses_of(c->capture, &losses);
	print_losses(out, &losses);
	if (c->rows->unsampled)
		fprintf(out, "NOTE left out, with no latency: %llu partial or unfinished\n",
			c->rows->unsampled);
	if (c->rows->clipped)
		fprintf(out, "NOTE event counts cut to %u: %llu\n", CELL_MAX_COUNT,
			c->rows->clipped);
}

void print_clusters_text(FILE *out, const struct clustering *c)
{
	print_heading(out, c);
	if (!c->rows->count)
		fputs("No sketches: no work was seen to pass from one thread to another and finish.\n",
		      out);
	else if (!c->selected)
		fputs("No sketches meet the conditions.\n", out);
	else if (c->nr_clusters == c->nr_shapes)
		fputs("No shape has a slow group.\n", out);
	for (size_t i = 0; i < c->nr_shapes && i < MAX_SHAPES; i++)
		print_shape(out, c->capture, &c->shapes[i]);
	if (c->nr_shapes > MAX_SHAPES)
		fprintf(out, "\nand %zu more shape%s; --json lists all\n",
			c->nr_shapes - MAX_SHAPES, plural(c->nr_shapes - MAX_SHAPES, "s"));
	print_places(out, c->capture, TEXT_COLUMNS);
}

json_t *clusters_json(const struct clustering *clustering)
{
	struct losses losses;
	struct table table;
	json_t *root;

	losses_of(clustering->capture, &losses);
	root = begin_json(clustering->capture, &losses);
	put_number(root, "sketches", clustering->rows->count);
	put_number(root, "selected", clustering->selected);
	put_number(root, "unsampled", clustering->rows->unsampled);
	put_number(root, "clipped_counts", clustering->rows->clipped);
	table = json_table(root, "clusters");
	for (size_t i = 0; i < clustering->nr_shapes; i++)
		add_clusters(table, clustering->capture, &clustering->shapes[i]);
	return root;
}
