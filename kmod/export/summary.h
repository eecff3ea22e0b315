/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the sections of the summary. They run under the tracer's lock. */
#ifndef SK_EXPORT_SUMMARY_H
#define SK_EXPORT_SUMMARY_H

#include "export.h"
#include "text.h"

#define SK_COLUMNS	100
#define SK_NAME_END	36
#define SK_TOP_MAX	6
/* Of the column of recent figures, which takes the end of the names'. */
#define SK_RECENT_WIDTH	10

/* The heaviest few of a table, heaviest first. */
struct sk_top {
	unsigned int limit, count, offered;
	struct {
		u64 weight;
		unsigned int index;
	} best[SK_TOP_MAX];
};

/* A line under construction. What does not fit is left out. */
struct sk_line {
	struct seq_file *m;
	bool has_past;		/* the totals reach further back than the recent figures */
	size_t length;
	char text[SK_COLUMNS + 1];
};

void sk_top_offer(struct sk_top *top, u64 weight, unsigned int index);
void sk_top_offer_recent(struct sk_top *top, u64 recent, u64 total, unsigned int index);

__printf(2, 3) void sk_line_add(struct sk_line *line, const char *format, ...);
void sk_line_name(struct sk_line *line, const char *name, size_t end);
void sk_line_pad(struct sk_line *line, size_t column);
void sk_line_count(struct sk_line *line, int width, u64 count);
void sk_line_time(struct sk_line *line, int width, u64 ns);
void sk_line_share(struct sk_line *line, int width, u64 part, u64 whole);
void sk_line_object(struct sk_line *line, u8 kind, u64 object, u8 reason);
size_t sk_line_names_end(const struct sk_line *line, size_t column);
void sk_line_recent(struct sk_line *line, size_t column, u64 ns);
void sk_line_period(struct sk_line *line, size_t column, bool recent);
void sk_line_end(struct sk_line *line);
bool sk_line_heading(struct sk_line *line, const struct sk_top *top, const char *title,
		     const char *order, size_t column, const char *columns);

void sk_summary_queued(struct sk_line *line, const struct sk_edges *edges);
void sk_summary_waiting(struct sk_line *line);
void sk_summary_cpus(struct sk_line *line);

#endif
