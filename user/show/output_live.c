// SPDX-License-Identifier: GPL-2.0
/* One screen of "show --every": shapes, and the waits that cost time. */
#include <locale.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "model/output.h"
#include "show/show.h"

#define CUT_MARK	"..."
#define FIGURES_WIDTH	36	/* a count and three times */
#define MOST_PATH_WIDTH	72
#define SHAPE_ROWS	2
#define TITLE_ROWS	2	/* with the empty one above */

struct screen {
	FILE *out;
	unsigned int columns, rows_left;
	const struct show *show;
	const struct capture *capture;
};

/* The bytes of @text that fit in @width columns, which is then set to the columns that they take. */
static size_t fitting(const char *text, unsigned int *width)
{
	unsigned int used = 0;
	size_t bytes = 0;

	while (text[bytes]) {
		mbstate_t state = {};
		wchar_t wide;
		long length = mbrtowc(&wide, text + bytes, strlen(text + bytes), &state);
		int columns = length > 0 ? wcwidth(wide) : 1;

		if (columns < 0)
			columns = 2;
		if (used + columns > *width)
			break;
		used += columns;
		bytes += length > 0 ? length : 1;
	}
	*width = used;
	return bytes;
}

/* Cut to @width columns, with a mark; and if @padded, never narrower. */
static struct str fit(const char *text, unsigned int width, bool padded)
{
	unsigned int used = width;
	size_t bytes = fitting(text, &used);
	const char *mark = text[bytes] && width > strlen(CUT_MARK) ? CUT_MARK : "";

	used = width - strlen(mark);
	bytes = fitting(text, &used);
	return strf("%.*s%s%*s", (int)bytes, text, mark,
		    padded ? (int)(width - strlen(mark) - used) : 0, "");
}

static void __attribute__((format(printf, 2, 3)))
line(struct screen *screen, const char *format, ...)
{
	struct str text;
	va_list args;

	if (!screen->rows_left)
		return;
	screen->rows_left--;
	va_start(args, format);
	vsnprintf(text.text, sizeof(text.text), format, args);
	va_end(args);
	fprintf(screen->out, "%s\n", fit(text.text, screen->columns, false).text);
}

static void print_heading(struct screen *screen)
{
	const struct capture *capture = screen->capture;
	const struct losses *losses = &screen->show->model->losses;
	struct str lost = {};

	line(screen, "Last %s, coverage %.4g%%: %llu sketches on %s; q quits",
	     time_str(span(capture->first_ns, capture->last_ns)).text,
	     coverage_percent(losses->coverage), screen->show->nr_requests,
	     cpus_str(capture).text);
	if (losses->stopped)
		line(screen, "NOTE the module is stopped or paused; see /proc/sketch/control");
	if (losses->filter)
		line(screen, "NOTE %s", readable(filter_str(losses->filter).text).text);
	if (counted(capture, "held_ns"))
		line(screen, "NOTE tracing in full: the module's budget is suspended while this runs");
	for (unsigned int i = 0; i < losses->count; i++)
		if (!losses->items[i].is_of_views &&
		    strcmp(losses->items[i].name, "lost_budget_ns"))
			lost = strf("%s %s=%llu", lost.text, losses->items[i].name,
				    losses->items[i].count);
	if (lost.text[0])
		line(screen, "NOTE detail is missing:%s", lost.text);
}

static void print_stuck(struct screen *screen)
{
	const struct capture *capture = screen->capture;
	const struct thread_facts *thread = NULL;
	size_t others = 0;

	for (size_t i = 0; i < capture->facts.nr_threads; i++) {
		const struct thread_facts *found = &capture->facts.threads[i];

		if (found->state == THREAD_RUNNING || found->state_ns < STUCK_NS ||
		    is_recorder(capture, found->tid, found->tgid))
			continue;
		others += !!thread;
		thread = thread && thread->state_ns >= found->state_ns ? thread : found;
	}
	/* In a pause, the threads' states are stale. */
	if (!thread || screen->show->model->losses.stopped ||
	    !traced_between(&capture->gaps, capture->last_ns - 1, capture->last_ns))
		return;
	line(screen, "STILL WAITING %s, for %s (%s)%s", prose(thread->tier).text,
	     time_str(thread->state_ns).text,
	     thread->state == THREAD_QUEUED ? "queued" :
	     strf("%s, %s", ske_reason_name(thread->reason),
		  carrier_str(thread->kind, thread->object).text).text,
	     others ? strf(", and %zu more", others).text : "");
}

static void print_shape(struct screen *screen, const struct shape *shape, unsigned int width)
{
	const struct sketch_sketch *example = &shape->example;
	struct str shares = {};

	line(screen, "%s %8llu %8s %8s %8s",
	     fit(path_label(screen->capture, example).text, width, true).text, shape->count,
	     time_str(shape->p50_ns).text, time_str(shape->p99_ns).text,
	     time_str(shape->max_ns).text);
	if (shape->uncertain)
		shares = strf("  unknown %.0f%%", percent(shape->unknown_ns, shape->total_ns));
	for (unsigned int i = 0; i < example->nr_stages && shape->uncertain < shape->count; i++)
		shares = strf("%s  %s %.0f%%", shares.text,
			      tier_label(screen->capture, example->stages[i].tier).text,
			      percent(shape->tiers[i].true_ns, shape->total_ns));
	line(screen, "  true latency%s", shares.text);
}

static struct str title_str(const char *title, size_t shown, size_t count)
{
	return shown < count ? strf("%s, %zu of %zu", title, shown, count) :
			       strf("%s by total", title);
}

static void print_shape_table(struct screen *screen, size_t shown, size_t count)
{
	unsigned int width = min(max(span(FIGURES_WIDTH, screen->columns), SKETCH_NAME_LEN),
				 MOST_PATH_WIDTH);

	line(screen, "%s", "");
	if (!count) {
		line(screen, "No sketches were seen.");
		return;
	}
	line(screen, "%s %8s %8s %8s %8s",
	     fit(title_str("SHAPES", shown, count).text, width, true).text, "count",
	     "p50", "p99", "max");
	for (size_t i = 0; i < shown; i++)
		print_shape(screen, screen->show->shapes[i], width);
}

/* The end is what a narrow screen cuts off, so the other tier comes before the object. */
static struct str wait_str(const struct capture *capture, const struct wait_key *key)
{
	bool queued = key->reason == SKETCH_WHY_CPU;
	struct str by = {};

	if (key->by_tier != SKETCH_TIER_NONE)
		by = strf(", %s %s", queued ? "behind" : "by",
			  tier_label(capture, key->by_tier).text);
	return strf("%s%s, %s", queued ? "CPU" : ske_reason_name(key->reason), by.text,
		    queued ? ske_queue_reason_name(key->queue_reason) :
			     carrier_str(key->kind, key->object).text);
}

static void print_waits(struct screen *screen)
{
	const struct model *model = screen->show->model;
	size_t shown = min(model->waits.count, span(TITLE_ROWS, screen->rows_left));

	line(screen, "%s", "");
	if (!model->waits.count) {
		line(screen, "No waits were seen.");
		return;
	}
	line(screen, "%-17s %5s %8s %8s  for what",
	     title_str("WAITS", shown, model->waits.count).text, "count", "total", "max");
	for (size_t i = 0; i < shown; i++) {
		const struct wait_sum *sum = model->waits.entries[i];

		line(screen, "%s %7llu %8s %8s  %s",
		     fit(tier_label(screen->capture, sum->key.tier).text, SKETCH_NAME_LEN - 1, true)
			     .text,
		     sum->time.count, time_str(sum->time.total_ns).text,
		     time_str(sum->time.max_ns).text, wait_str(screen->capture, &sum->key).text);
	}
}

/* The waits keep two fifths of the rows if they can use them. */
static void print_tables(struct screen *screen)
{
	const struct show *show = screen->show;
	size_t rows = span(2ULL * TITLE_ROWS, screen->rows_left), count = 0;

	while (count < show->nr_shapes && show->shapes[count]->count)
		count++;
	rows -= min(show->model->waits.count, rows * 2 / 5);
	print_shape_table(screen, min(count, rows / SHAPE_ROWS), count);
	print_waits(screen);
}

/* In the rows that are left. */
static void print_legend(struct screen *screen)
{
	struct legend legend = legend_of(screen->capture);

	if (legend.labels.count && screen->rows_left > TITLE_ROWS) {
		line(screen, "%s", "");
		line(screen, LEGEND_TITLE);
		for (size_t i = 0; i < legend.labels.count; i++)
			line(screen, "%s", legend_str(&legend, i, screen->columns).text);
	}
	legend_free(&legend);
}

void print_screen(FILE *out, const struct show *show, unsigned int columns, unsigned int rows)
{
	struct screen screen = { out, columns, rows, show, show ? show->capture : NULL };
	/* Names are UTF-8 in any locale. Without this one, each byte is taken for a column. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t before = uselocale(utf8);

	if (show) {
		print_heading(&screen);
		print_stuck(&screen);
		print_tables(&screen);
		print_legend(&screen);
	} else {
		line(&screen, "Sampling; q quits");
	}
	uselocale(before);
	if (utf8)
		freelocale(utf8);
}
