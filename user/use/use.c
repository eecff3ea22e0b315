// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "use/use.h"

#define PLAIN	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:@+-"

const char *const use_resource_names[USE_RESOURCES] = {
	"cpus", "cpu", "memory", "disk", "interface", "tcp", "lock", "pipe", "pool", "tasks",
	"descriptors", "cpu-quota", "memory-limit", "io-limit", "task-limit",
};

const char *const use_metric_names[USE_METRICS] = { "utilisation", "saturation", "errors" };

static bool is_plain(const char *word)
{
	return *word && *word != '-' && !word[strspn(word, PLAIN)];
}

/* Each of our own commands is "sketch VERB FILE", and perhaps options. */
static struct str with_file(const struct use *use, const char *command)
{
	const char *place = strstr(command, " FILE");

	if (!place || (*use->file && !is_plain(use->file)))
		return strf("%s", command);
	return strf("%.*s%s%s%s", (int)(place - command), command, *use->file ? " " : "",
		    use->file, place + strlen(" FILE"));
}

struct use_row *row_add(struct use *use, enum use_resource resource, const char *name,
			const char *next)
{
	struct use_row *row = array_add(use->rows, use->nr_rows);

	*row = (struct use_row){
		.resource = resource,
		.name = must_have(strdup(name)),
		.next = must_have(strdup(with_file(use, next).text)),
		.measures = { { .unit = "" }, { .unit = "" }, { .unit = "" } },
	};
	return row;
}

void row_set(struct use_row *row, enum use_metric metric, double value, const char *unit,
	     double hot_from)
{
	if (!isfinite(value))
		return;
	row->measures[metric] = (struct use_measure){ USE_KNOWN, value >= hot_from, value, unit };
	row->hot |= value >= hot_from;
}

void row_figure(struct use_row *row, const char *name, double value)
{
	if (isfinite(value) && row->nr_figures < USE_MAX_FIGURES)
		row->figures[row->nr_figures++] = (struct use_figure){ name, value };
}

struct str why_str(const char *option, const char *name)
{
	if (!is_plain(name))
		return strf("sketch why FILE");
	return strf("sketch why FILE %s %s", option, name);
}

double increase_of(const struct reading *reading)
{
	if (reading->last_ns <= reading->first_ns || reading->last < reading->peak)
		return NAN;
	return growth_of(reading);
}

double rate_of(const struct reading *reading)
{
	return increase_of(reading) * SEC / max(span(reading->first_ns, reading->last_ns), 1);
}

size_t each_meter(struct use *use, const char *kind,
		  void (*add)(struct use *use, const struct meter *meter))
{
	const struct meter *meter;
	size_t count = 0;

	hashmap_for_each(meter, &use->capture->facts.meters) {
		if (strcmp(meter->kind, kind))
			continue;
		add(use, meter);
		count++;
	}
	return count;
}

struct use *use_new(struct model *model)
{
	struct use *use = must_zalloc(1, sizeof(*use));

	use->model = model;
	use->capture = model->capture;
	use->file = "FILE";
	traced_begin(use, model);
	return use;
}

static int greater_first(const struct use_row *a, const struct use_row *b, enum use_metric metric)
{
	double x = a->measures[metric].value, y = b->measures[metric].value;

	return compare_reals(y, x);
}

static int by_heat(const void *left, const void *right)
{
	const struct use_row *a = left, *b = right;

	return compare(a->resource, b->resource) ?: compare(b->hot, a->hot) ?:
	       greater_first(a, b, USE_UTILISATION) ?: greater_first(a, b, USE_SATURATION) ?:
	       strverscmp(a->name, b->name);
}

static void add_notes(struct use *use)
{
	const struct facts *facts = &use->capture->facts;
	__u64 folded =
		use->folded + use->model->folded + facts->folded_cgroups + facts->folded_meters;

	if (!facts_meter(facts, "cpus", ""))
		texts_add(&use->notes, "The capture has none of the kernel's counters.");
	else if (use->capture->state != CAPTURE_WHOLE)
		texts_add(&use->notes,
			  "The capture has no end, so counters stop at their last reading.");
	else if (use->window_ns < SEC / 2)
		texts_add(&use->notes,
			  "CPU and disk time come in ticks, which are coarse over %s.",
			  time_str(use->window_ns).text);
	if (folded)
		texts_add(&use->notes, "%llu records or cgroups did not fit the analysis.", folded);
}

void use_finish(struct use *use)
{
	use->window_ns = span(use->capture->first_ns, use->capture->last_ns);
	add_notes(use);
	traced_add_rows(use);
	counters_add_rows(use);
	array_sort(use->rows, use->nr_rows, sizeof(*use->rows), by_heat);
	for (size_t i = 0; i < use->nr_rows; i++)
		use->nr_hot += use->rows[i].hot;
}

void use_free(struct use *use)
{
	for (size_t i = 0; i < use->nr_rows; i++) {
		free(use->rows[i].name);
		free(use->rows[i].next);
	}
	traced_free(use->traced);
	free(use->rows);
	texts_free(&use->notes);
	free(use);
}
