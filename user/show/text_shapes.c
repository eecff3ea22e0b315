// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/util.h"
#include "model/names.h"
#include "model/text.h"

#define MAX_SHAPES	10
#define MAX_BACKGROUND	5
#define MAX_EVENTS	5

static bool shows_all(const struct report *report)
{
	return report->query.shape != ANY_SHAPE;
}

/* Escapes can make a name longer than the kernel's own limit. */
static int name_width(const struct capture *capture, const struct sketch_sketch *sketch)
{
	size_t width = SKETCH_NAME_LEN - 1;

	for (unsigned int i = 0; i < sketch->nr_stages; i++)
		width = max(width, strlen(tier_str(capture, sketch->stages[i].tier).text));
	return width;
}

/* Means over the sketches that contributed: partial ones add to the account but not to latency. */
static void print_tier(FILE *out, const struct report *report, const struct shape *shape,
		       unsigned int stage)
{
	const struct shape_tier *tier = &shape->tiers[stage];
	__u64 all = shape->count + shape->partial, certain = shape->count - shape->uncertain;

	fprintf(out, "  %-*s ", name_width(report->capture, shape->example),
		tier_str(report->capture, shape->example->stages[stage].tier).text);
	if (certain)
		fprintf(out, "%8s %3.0f%%", time_str(tier->true_ns / certain).text,
			percent(tier->true_ns, shape->total_ns));
	else
		fprintf(out, "%8s %4s", "-", "-");
	for (unsigned int time = 0; time < SKETCH_TIME_AFTER; time++)
		fprintf(out, " %8s",
			tier->time_ns[time] ? time_str(tier->time_ns[time] / all).text : "-");
	fputc('\n', out);
}

/* Only where some tier is called more than once in a sketch. */
static void print_calls(FILE *out, const struct capture *capture, const struct shape *shape)
{
	const char *title = "  calls in each";

	for (unsigned int i = 0; i < shape->example->nr_stages; i++) {
		if (shape->tiers[i].calls <= shape->count)
			continue;
		fprintf(out, "%s  %s %.1f", title,
			tier_str(capture, shape->example->stages[i].tier).text,
			(double)shape->tiers[i].calls / shape->count);
		title = "";
	}
	if (!*title)
		fputc('\n', out);
}

static void print_shape(FILE *out, const struct report *report, const struct shape *shape)
{
	const struct capture *capture = report->capture;
	const struct sketch_sketch *example = shape->example;
	int width = name_width(capture, example);

	fprintf(out, "\nSHAPE %u  %s\n  count %llu", example->shape,
		path_str(capture, example).text, shape->count);
	if (shape->uncertain)
		fprintf(out, " (%llu uncertain)", shape->uncertain);
	if (shape->partial)
		fprintf(out, " (+%llu partial)", shape->partial);
	if (shape->count)
		fprintf(out, "  p50 %s  p90 %s  p99 %s  max %s (sketch %llu)",
			time_str(shape->p50_ns).text, time_str(shape->p90_ns).text,
			time_str(shape->p99_ns).text, time_str(shape->max_ns).text,
			example->id);

	fprintf(out, "\n  %-*s %13s", width, "mean per sketch", "true latency");
	for (unsigned int time = 0; time < SKETCH_TIME_AFTER; time++)
		fprintf(out, " %8s", time_name(time));
	fputc('\n', out);
	for (unsigned int i = 0; i < example->nr_stages; i++)
		print_tier(out, report, shape, i);
	if (shape->uncertain)
		fprintf(out, "  %-*s %8s %3.0f%%\n", width, "unknown", "",
			percent(shape->unknown_ns, shape->total_ns));
	print_calls(out, capture, shape);

	for (unsigned int i = 0; i < example->nr_stages; i++) {
		if (!shape->tiers[i].vector.count)
			continue;
		fprintf(out, "  %-*s", width, tier_str(capture, example->stages[i].tier).text);
		print_vector(out, capture, &shape->tiers[i].vector, shape->count + shape->partial,
			     shows_all(report) ? CAPTURE_EVENTS : MAX_EVENTS);
	}
}

static void print_background(FILE *out, const struct report *report, const struct shape *shapes,
			     size_t count)
{
	fprintf(out, "\n%-17s %8s %8s  events\n", "OUTSIDE SKETCHES", "run", "queued");
	for (size_t i = 0; i < count && i < MAX_BACKGROUND; i++) {
		const struct shape_tier *tier = &shapes[i].tiers[0];

		fprintf(out, "  %-15s %8s %8s", path_str(report->capture, shapes[i].example).text,
			time_str(tier->time_ns[SKETCH_TIME_RUN]).text,
			time_str(tier->time_ns[SKETCH_TIME_QUEUED]).text);
		print_vector(out, report->capture, &tier->vector, 1,
			     shows_all(report) ? CAPTURE_EVENTS : MAX_EVENTS - 1);
	}
	if (count > MAX_BACKGROUND)
		fprintf(out, "  and %zu more; --json lists all\n", count - MAX_BACKGROUND);
}

void print_shapes(FILE *out, const struct report *report)
{
	const struct shapes *all = &report->shapes;
	size_t count = 0;

	while (count < all->count && !all->shapes[count].background)
		count++;
	if (!count)
		fputs("No sketches: no thread passed work to another.\n", out);
	for (size_t i = 0; i < count && i < MAX_SHAPES; i++)
		print_shape(out, report, &all->shapes[i]);
	if (count > MAX_SHAPES)
		fprintf(out, "\nand %zu more shapes; --json lists all\n", count - MAX_SHAPES);
	if (all->count > count)
		print_background(out, report, all->shapes + count, all->count - count);
}
