// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "mine/stages.h"

/* Unless a support is given, a pattern must come twice, and in this part of the windows. */
#define LEAST_PART	50

struct mining *mining_new(struct model *model, struct mine_settings settings)
{
	const struct capture *capture = model->capture;
	struct mining *mining = must_zalloc(1, sizeof(*mining));

	settings.window_ns = settings.window_ns ?: MINE_WINDOW_NS;
	mining->capture = capture;
	mining->settings = settings;
	mining->fold = fold_new(capture, ruler_of(settings.window_ns, settings.overlap_ns));
	model_observe(model, (struct observer){
		.sketch = fold_sketch,
		.raw_wait = fold_wait,
		.event = settings.source == SOURCE_SLICES ? NULL : fold_event,
		.data = mining->fold,
	});
	return mining;
}

/* Single events have exact times, but a recording of a few classes misses most of what went on. */
static struct grid *choose_grid(struct mining *mining)
{
	enum mine_source *source = &mining->settings.source;
	struct fold *fold = mining->fold;

	if (*source == SOURCE_BEST)
		*source = fold->events.count > fold->slices.count / 2 ? SOURCE_EVENTS :
									SOURCE_SLICES;
	return *source == SOURCE_EVENTS ? &fold->events : &fold->slices;
}

/* Single events start and stop within the capture, and the time outside them is not a lull. */
static void find_extent(struct table *table)
{
	const struct mining *mining = table->mining;
	const struct ruler *ruler = table->ruler;
	__u64 end_ns = span(mining->capture->first_ns, mining->capture->last_ns);

	if (mining->settings.source == SOURCE_EVENTS) {
		table->first_cell = min(mining->fold->first_event_ns / ruler->cell_ns,
					ruler->nr_cells);
		end_ns = mining->fold->last_event_ns + 1;
	}
	if (end_ns / ruler->cell_ns >= ruler->nr_cells)
		end_ns = ruler->nr_cells * ruler->cell_ns;
	table->length_ns = span(table->first_cell * ruler->cell_ns, end_ns);
}

/* The last window may run past the end, by up to half a step. */
static void count_windows(struct table *table)
{
	struct mining *mining = table->mining;
	const struct mine_settings *settings = &mining->settings;
	__u64 step_ns = settings->window_ns - settings->overlap_ns;
	__u64 twice = (settings->window_ns + step_ns - 1) / step_ns + 1;
	__u64 fewest = max(twice, settings->fewest_windows);

	mining->nr_windows =
		1 + (span(settings->window_ns, table->length_ns) + step_ns / 2) / step_ns;
	mining->least_support = support_is_set(settings->support) ?
				support_of(settings->support, mining->nr_windows) :
				max(fewest, mining->nr_windows / LEAST_PART);
}

static void find_busiest_contacts(struct table *table)
{
	const struct contact *contact;
	__u64 *busiest = must_zalloc(table->mining->capture->nr_tiers, sizeof(*busiest));

	map_for_each(contact, &table->mining->fold->contacts) {
		busiest[contact->key.a] = max(busiest[contact->key.a], contact_count(contact));
		busiest[contact->key.b] = max(busiest[contact->key.b], contact_count(contact));
	}
	table->busiest = busiest;
}

static void note_limits(const struct table *table, const struct grid *grid)
{
	struct mining *mining = table->mining;

	if (grid->late)
		texts_add(&mining->caveats,
			  "Only the first %s were mined, and not %llu later events; give a longer --window.",
			  time_str(capture_ns(table, table->length_ns)).text, grid->late);
	if (was_sampled(&mining->losses))
		texts_add(&mining->caveats,
			  "Under a budget bursts can be missed, and steady work can look unusual.");
	if (grid->crowded)
		texts_add(&mining->caveats, "%llu events did not fit the analysis.", grid->crowded);
	if (mining->fold->lost_contacts)
		texts_add(&mining->caveats, "%llu messages and wake-ups did not fit the analysis.",
			  mining->fold->lost_contacts);
	if (mining->settings.source == SOURCE_EVENTS && mining->capture->trace.lost)
		texts_add(&mining->caveats, "%llu single events were lost while recording.",
			  mining->capture->trace.lost);
	if (mining->nr_windows < mining->least_support)
		texts_add(&mining->caveats, "A pattern needs %u windows, and there are only %u.",
			  mining->least_support, mining->nr_windows);
}

int mining_finish(struct mining *mining, struct error *error)
{
	struct grid *grid = choose_grid(mining);
	struct table table = { .mining = mining, .ruler = &grid->ruler };
	int result;

	losses_of(mining->capture, &mining->losses);
	mining->events = grid->count;
	mining->spread = grid->spread;
	find_extent(&table);
	count_windows(&table);
	note_limits(&table, grid);
	find_busiest_contacts(&table);
	items_list(&table, grid);
	bursts_rank(mining);
	groups_join(&table);
	result = patterns_find(&table, error);
	for (size_t i = 0; i < table.nr_columns; i++)
		free(table.columns[i].windows);
	free(table.columns);
	free(table.busiest);
	return result;
}

void mining_free(struct mining *mining)
{
	for (size_t i = 0; i < mining->nr_items; i++) {
		free(mining->items[i].tier);
		free(mining->items[i].event);
		free(mining->items[i].name);
	}
	patterns_drop(mining, 0);
	fold_free(mining->fold);
	free(mining->items);
	free(mining->patterns);
	free(mining->bursts);
	texts_free(&mining->caveats);
	free(mining);
}
