// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "hosts/hosts.h"
#include "model/output.h"
#include "show/show.h"

#define MAX_SHAPES	10
#define MAX_BACKGROUND	5
#define SHAPE_EVENTS	5
#define SLICE_EVENTS	6
#define MAX_INDENT	12
#define MAX_STEPS	40	/* a longer path has its short steps folded */

/* One line of the first @limit events, with each count divided by @per. */
static void print_vector(FILE *out, const struct capture *capture, const struct vector *vector,
			 __u64 per, size_t limit)
{
	for (size_t i = 0; i < vector->count && i < limit; i++) {
		double each = (double)vector->events[i].count / per;

		fprintf(out, "  %s %.*f", event_str(capture, vector->events[i].event).text,
			per == 1 ? 0 : each < 0.1 ? 3 : 1, each);
	}
	if (vector->count > limit)
		fprintf(out, "  (+%zu)", vector->count - limit);
	fputc('\n', out);
}

static bool shows_all(const struct show *show)
{
	return show->query.shape != ANY_SHAPE;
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
static void print_tier(FILE *out, const struct show *show, const struct shape *shape,
		       unsigned int stage)
{
	const struct shape_tier *tier = &shape->tiers[stage];
	__u64 all = shape->count + shape->partial, certain = shape->count - shape->uncertain;

	fprintf(out, "  %-*s ", name_width(show->capture, &shape->example),
		tier_str(show->capture, shape->example.stages[stage].tier).text);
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

	for (unsigned int i = 0; i < shape->example.nr_stages; i++) {
		if (shape->tiers[i].calls <= shape->count)
			continue;
		fprintf(out, "%s  %s %.1f", title,
			tier_str(capture, shape->example.stages[i].tier).text,
			(double)shape->tiers[i].calls / shape->count);
		title = "";
	}
	if (!*title)
		fputc('\n', out);
}

static void print_shape(FILE *out, const struct show *show, const struct shape *shape)
{
	const struct capture *capture = show->capture;
	const struct sketch_sketch *example = &shape->example;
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
		print_tier(out, show, shape, i);
	if (shape->uncertain)
		fprintf(out, "  %-*s %8s %3.0f%%\n", width, "unknown", "",
			percent(shape->unknown_ns, shape->total_ns));
	print_calls(out, capture, shape);

	for (unsigned int i = 0; i < example->nr_stages; i++) {
		if (!shape->tiers[i].vector.count)
			continue;
		fprintf(out, "  %-*s", width, tier_str(capture, example->stages[i].tier).text);
		print_vector(out, capture, &shape->tiers[i].vector, shape->count + shape->partial,
			     shows_all(show) ? CAPTURE_EVENTS : SHAPE_EVENTS);
	}
}

static void print_background(FILE *out, const struct show *show, const struct shape **shapes,
			     size_t count)
{
	fprintf(out, "\n%-17s %8s %8s  events\n", "OUTSIDE SKETCHES", "run", "queued");
	for (size_t i = 0; i < count && i < MAX_BACKGROUND; i++) {
		const struct shape_tier *tier = &shapes[i]->tiers[0];

		fprintf(out, "  %-15s %8s %8s", path_str(show->capture, &shapes[i]->example).text,
			time_str(tier->time_ns[SKETCH_TIME_RUN]).text,
			time_str(tier->time_ns[SKETCH_TIME_QUEUED]).text);
		print_vector(out, show->capture, &tier->vector, 1,
			     shows_all(show) ? CAPTURE_EVENTS : SHAPE_EVENTS - 1);
	}
	if (count > MAX_BACKGROUND)
		fprintf(out, "  and %zu more; --json lists all\n", count - MAX_BACKGROUND);
}

static void print_shapes(FILE *out, const struct show *show)
{
	size_t count = 0;

	while (count < show->nr_shapes && !show->shapes[count]->key.background)
		count++;
	if (!count)
		fputs("No sketches: no thread passed work to another.\n", out);
	for (size_t i = 0; i < count && i < MAX_SHAPES; i++)
		print_shape(out, show, show->shapes[i]);
	if (count > MAX_SHAPES)
		fprintf(out, "\nand %zu more shapes; --json lists all\n", count - MAX_SHAPES);
	if (show->nr_shapes > count)
		print_background(out, show, show->shapes + count, show->nr_shapes - count);
}

static struct str offset_str(const struct sketch *sketch, __u64 ns)
{
	__u64 start_ns = sketch->head.start_ns;

	return strf("%c%s", ns < start_ns ? '-' : '+',
		    time_str(max(ns, start_ns) - min(ns, start_ns)).text);
}

static void print_account(FILE *out, const struct capture *capture,
			  const struct sketch_slice *slice, int indent)
{
	struct vector vector = {};

	fprintf(out, "%*s", indent, "");
	for (unsigned int time = 0; time < SKETCH_TIMES; time++)
		if (slice->time_ns[time])
			fprintf(out, "  %s %s", time_name(time),
				time_str(slice->time_ns[time]).text);
	vector_add(&vector, slice);
	vector_rank(&vector);
	fputs(vector.count ? "  |" : "", out);
	print_vector(out, capture, &vector, 1, SLICE_EVENTS);
	vector_free(&vector);
}

static void print_slice(FILE *out, const struct capture *capture, const struct sketch *sketch,
			const struct tree_node *node)
{
	const struct sketch_slice *slice = node->slice;
	int indent = 2 * min(node->depth, MAX_INDENT);

	fprintf(out, "  %9s %9s  %*s%s", offset_str(sketch, slice->start_ns).text,
		time_str(span(slice->start_ns, slice->end_ns)).text, indent, "",
		tier_str(capture, slice->tier).text);
	if (slice->tid)
		fprintf(out, " %u", own_tid(capture, slice->tid));
	if (slice->header.flags & SKETCH_SLICE_FOLDED)
		fprintf(out, "  %llu calls", slice->object);
	else if (slice->kind != SKETCH_KIND_OTHER)
		fprintf(out, "  %s", carrier_str(slice->kind, slice->object).text);
	for (unsigned int bit = 0; slice_flag_name(bit); bit++)
		if (slice->header.flags & 1U << bit)
			fprintf(out, " [%s]", slice_flag_name(bit));
	fputc('\n', out);
	if (!is_stand_in(slice) && !(slice->header.flags & SKETCH_SLICE_NETWORK) &&
	    (slice->nr_events || slice->end_ns > slice->start_ns))
		print_account(out, capture, slice, 22 + indent);
}

static struct str wait_str(const struct sketch_wait *wait)
{
	return strf("%s, %s", ske_reason_name(wait->reason),
		    carrier_str(wait->kind, wait->object).text);
}

static void print_state(FILE *out, const struct capture *capture, const struct step *step)
{
	const struct sketch_wait *wait = step->wait;

	fputs(step_name(step->state), out);
	if (step->state == STEP_QUEUED) {
		fprintf(out, " for CPU %u", own_cpu(capture, wait->cpu));
		if (wait->behind_tier != SKETCH_TIER_NONE)
			fprintf(out, " behind %s", tier_str(capture, wait->behind_tier).text);
	} else if (step->state == STEP_BLOCKED) {
		fprintf(out, " (%s)", wait_str(wait).text);
		if (wait->waker_tier != SKETCH_TIER_NONE)
			fprintf(out, " until woken by %s", waker_str(capture, wait).text);
	} else if (step->state == STEP_BUSY) {
		fputs(" with other work", out);
	}
	if (step->via)
		fprintf(out, ", while %s waits (%s)", tier_str(capture, step->via->tier).text,
			wait_str(step->via).text);
}

static void print_columns(FILE *out, const struct sketch *sketch, __u64 start_ns, __u64 ns)
{
	fprintf(out, "  %9s %9s %3.0f%%  ", offset_str(sketch, start_ns).text,
		time_str(ns).text, percent(ns, sketch->head.latency_ns));
}

static void print_step(FILE *out, const struct capture *capture, const struct sketch *sketch,
		       const struct step *step)
{
	print_columns(out, sketch, step->start_ns, step->ns);
	fprintf(out, "%*s", 2 * (int)step->depth, "");
	if (step->tid)
		fprintf(out, "%s %u: ", tier_str(capture, step->tier).text,
			own_tid(capture, step->tid));
	else if (step->state == STEP_NETWORK)
		fprintf(out, "%s: ", tier_str(capture, step->tier).text);
	print_state(out, capture, step);
	fputc('\n', out);
}

static void print_states(FILE *out, const struct step *steps, size_t count)
{
	__u64 totals[STEP_STATES] = {};

	for (size_t i = 0; i < count; i++)
		totals[steps[i].state] += steps[i].ns;
	for (unsigned int state = 0; state < STEP_STATES; state++)
		if (totals[state])
			fprintf(out, "  %s %s", step_name(state), time_str(totals[state]).text);
	fputc('\n', out);
}

static void print_path(FILE *out, const struct capture *capture, const struct detail *detail)
{
	const struct sketch *sketch = &detail->sketch;
	const struct step *steps = detail->path.steps;
	size_t count = detail->path.count;
	__u64 least_ns = count > MAX_STEPS ? sketch->head.latency_ns / MAX_STEPS : 0;

	fputs("  critical path\n", out);
	for (size_t first = 0, next; first < count; first = next) {
		__u64 ns = steps[first].ns;

		for (next = first + 1;
		     next < count && max(steps[first].ns, steps[next].ns) < least_ns; next++)
			ns += steps[next].ns;
		if (next == first + 1) {
			print_step(out, capture, sketch, &steps[first]);
		} else {
			print_columns(out, sketch, steps[first].start_ns, ns);
			fprintf(out, "%zu short steps:", next - first);
			print_states(out, steps + first, next - first);
		}
	}
}

static void print_totals(FILE *out, const struct capture *capture, const struct detail *detail)
{
	const struct sketch_sketch *head = &detail->sketch.head;

	if (is_uncertain(head)) {
		fputs("  true latency  unknown\n", out);
	} else if (!(head->header.flags & SKETCH_NO_SAMPLE)) {
		fputs("  true latency", out);
		for (unsigned int i = 0; i < head->nr_stages; i++)
			fprintf(out, "  %s %s", tier_str(capture, head->stages[i].tier).text,
				time_str(head->stages[i].true_ns).text);
		fputc('\n', out);
	}
	fputs("  on the path ", out);
	print_states(out, detail->path.steps, detail->path.count);
}

static void print_sketch(FILE *out, const struct capture *capture, const struct detail *detail)
{
	const struct sketch_sketch *head = &detail->sketch.head;

	fprintf(out, "SKETCH %llu  %s  %s  (shape %u%s%s%s)\n", head->id,
		path_str(capture, head).text, time_str(head->latency_ns).text, head->shape,
		is_uncertain(head) ? ", uncertain" : "",
		head->header.flags & SKETCH_PARTIAL ? ", partial" : "",
		head->header.flags & SKETCH_UNFINISHED ? ", unfinished" : "");
	print_totals(out, capture, detail);
	fputs("  slices\n", out);
	for (unsigned int i = 0; i < detail->tree.count; i++)
		print_slice(out, capture, &detail->sketch, &detail->tree.nodes[i]);
	print_path(out, capture, detail);
}

static void print_unfinished(FILE *out, const struct show *show)
{
	const struct details *open = &show->unfinished;

	fprintf(out, "\n%-24s %9s  path so far\n", "UNFINISHED, oldest first", "age");
	for (size_t i = 0; i < open->count; i++) {
		const struct sketch_sketch *head = &open->items[i]->sketch.head;

		fprintf(out, "  %-22llu %9s  %s\n", head->id, time_str(head->latency_ns).text,
			path_str(show->capture, head).text);
	}
	if (open->left_out)
		fprintf(out, "  and %zu more\n", open->left_out);
}

void print_sketches(FILE *out, const struct show *show)
{
	const struct details *details = &show->sketches;

	if (!details->count)
		fputs("No finished sketches.\n", out);
	for (size_t i = 0; i < details->count; i++) {
		fputs(i ? "\n" : "", out);
		print_sketch(out, show->capture, details->items[i]);
	}
	if (details->left_out)
		fprintf(out, "\nand %zu more; choose a shape with --shape, or use --json\n",
			details->left_out);
	if (show->unfinished.count)
		print_unfinished(out, show);
}

void print_show_text(FILE *out, const struct show *show)
{
	const struct capture *capture = show->capture;

	if (wants_shapes(&show->query) && capture->hello.version)
		fprintf(out, "%s: %llu sketches, %zu unfinished\n", capture_str(capture).text,
			show->nr_requests, show->nr_unfinished);
	print_losses(out, &show->model->losses);
	if (!wants_shapes(&show->query))
		print_sketches(out, show);
	print_hosts(out, capture);
	if (wants_shapes(&show->query))
		print_shapes(out, show);
}
