// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "capture/capture.h"
#include "capture/hosts.h"
#include "capture/records.h"
#include "kmod/export/text.h"
#include "lib/text.h"
#include "lib/util.h"

struct capture *capture_new(void)
{
	struct capture *capture = must_zalloc(1, sizeof(*capture));

	*array_add(capture->tiers, capture->nr_tiers) = (struct sketch_tier){ .name = "[none]" };
	*array_add(capture->tiers, capture->nr_tiers) = (struct sketch_tier){ .name = "[other]" };
	*array_add(capture->tiers, capture->nr_tiers) =
		(struct sketch_tier){ .name = SKETCH_REMOTE_NAME };
	capture->tier_notes = must_zalloc(CAPTURE_TIERS, sizeof(*capture->tier_notes));
	capture->max_tiers = CAPTURE_TIERS;
	capture->max_chunks = ~0ULL;
	return capture;
}

void capture_free(struct capture *capture)
{
	tdestroy(capture->provisional.tree, free);
	facts_free(&capture->facts);
	trace_free(&capture->trace);
	free(capture->gaps.items);
	symbols_free(&capture->symbols);
	free(capture->filter);
	free(capture->tiers);
	free(capture->tier_notes);
	free(capture->sketches);
	free(capture->slices);
	free(capture->waits);
	free(capture->copies);
	free(capture->messages);
	hosts_free(capture->hosts);
	free(capture);
}

static void set_counter(struct capture *capture, const char *name, __u64 value)
{
	struct counter *counter = capture->counters;
	struct counter *end = counter + capture->nr_counters;

	while (counter < end && strcmp(counter->name, name))
		counter++;
	if (counter == end) {
		if (capture->nr_counters == CAPTURE_COUNTERS)
			return;
		capture->nr_counters++;
		memcpy(counter->name, name, strlen(name) + 1);
		counter->first = value;
	}
	counter->last = value;
}

/* A file may hold anything, so the value is escaped anew. */
static void add_filter(char **filter, const char *line)
{
	static const char *const keys[] = { "pid", "comm", "cgroup" };
	char raw[SKETCH_CGROUP_LEN], value[SKE_ESCAPED(sizeof(raw))], *pair = NULL;

	append(&pair, " %s", line);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		facts_text(pair, keys[i], raw, sizeof(raw));
		if (ske_escape(value, sizeof(value), raw))
			append(filter, "%s%s=%s", *filter ? " " : "", keys[i], value);
	}
	free(pair);
}

/* Of the rest, only lines of a plain key and a number are kept, so keys need no escaping. */
static void add_stats(struct capture *capture, const struct chunk *chunk)
{
	char *text = must_zalloc(chunk->size + 1, 1), *rest = text, *line, *filter = NULL;

	memcpy(text, chunk->data, chunk->size);
	while ((line = strsep(&rest, "\n"))) {
		size_t key = strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_");

		if (after_prefix(line, "filter_")) {
			add_filter(&filter, after_prefix(line, "filter_"));
			continue;
		}
		if (!key || key >= sizeof(capture->counters->name) || line[key] != '=' ||
		    line[key + 1] < '0' || line[key + 1] > '9')
			continue;
		line[key] = '\0';
		set_counter(capture, line, strtoull(line + key + 1, NULL, 10));
	}
	if (filter) {
		free(capture->filter);
		capture->filter = filter;
	}
	capture->nr_stats++;
	free(text);
}

int capture_put(void *target, const struct chunk *chunk, struct error *error)
{
	struct capture *capture = target;

	if (capture->state == CAPTURE_DAMAGED)
		return 0;
	capture->first_ns = capture->first_ns ?: chunk->now_ns;
	capture->last_ns = chunk->now_ns;

	switch (chunk->type) {
	case CHUNK_RECORDS:
		return records_add(capture, chunk->data, chunk->size, error);
	case CHUNK_STATS:
		add_stats(capture, chunk);
		break;
	case CHUNK_FACTS:
		facts_add(&capture->facts, chunk->data, chunk->size, chunk->now_ns);
		break;
	case CHUNK_TRACE:
		trace_add(capture, chunk);
		break;
	case CHUNK_SYMBOLS:
		if (!symbols_add(&capture->symbols, chunk))
			capture->state = CAPTURE_DAMAGED;
		break;
	case CHUNK_RENAMES:
		if (!symbols_rename(&capture->symbols, chunk))
			capture->state = CAPTURE_DAMAGED;
		break;
	case CHUNK_END:
		capture->state = CAPTURE_WHOLE;
		records_end(capture);
		trace_end(capture);
		break;
	}
	return 0;
}

void gaps_add(struct gaps *gaps, const struct sketch_gap *record)
{
	struct gap gap = { record->from_ns, record->until_ns ?: GAP_OPEN, 0 };
	struct gap *last = gaps->count ? &gaps->items[gaps->count - 1] : NULL;

	if (gap.until_ns < gap.from_ns)
		return;
	/* If an open gap's end was lost, it lasts until that of the next. */
	if (last && last->until_ns == GAP_OPEN) {
		last->until_ns = max(gap.until_ns, last->from_ns);
	} else if (!last || gap.from_ns >= last->until_ns) {
		gap.before_ns = last ? last->before_ns + last->until_ns - last->from_ns : 0;
		*array_add(gaps->items, gaps->count) = gap;
	}
}

/* The last gap that began before @ns, or NULL. */
static const struct gap *gap_before(const struct gaps *gaps, __u64 ns)
{
	size_t low = 0, high = gaps->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (gaps->items[middle].from_ns < ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &gaps->items[low - 1] : NULL;
}

/* The time on a clock that stands still in gaps. */
static __u64 traced_until(const struct gaps *gaps, __u64 ns)
{
	const struct gap *gap = gap_before(gaps, ns);

	return gap ? ns - gap->before_ns - (min(ns, gap->until_ns) - gap->from_ns) : ns;
}

__u64 traced_between(const struct gaps *gaps, __u64 from_ns, __u64 until_ns)
{
	return span(traced_until(gaps, from_ns), traced_until(gaps, until_ns));
}

void last_traced(const struct gaps *gaps, __u64 *from_ns, __u64 *until_ns)
{
	const struct gap *gap = gap_before(gaps, *until_ns);

	if (gap && gap->until_ns >= *until_ns) {
		*until_ns = max(gap->from_ns, *from_ns);
		gap = gap_before(gaps, gap->from_ns);
	}
	if (gap)
		*from_ns = max(*from_ns, gap->until_ns);
}
