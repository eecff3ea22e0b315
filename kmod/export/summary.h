/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the sections of the summary. They run under the tracer's lock. */
#ifndef SKE_EXPORT_SUMMARY_H
#define SKE_EXPORT_SUMMARY_H

#include "export.h"
#include "text.h"

#define SKE_COLUMNS	100
#define SKE_NAME_END	36
#define SKE_TOP_MAX	6
/* The column of recent figures takes this much from the end of the name column. */
#define SKE_RECENT_WIDTH	10

/* The heaviest few of a table, heaviest first. */
struct ske_top {
	unsigned int limit, count, offered;
	struct {
		u64 weight;
		unsigned int index;
	} best[SKE_TOP_MAX];
};

/* A line under construction. What does not fit is left out. */
struct ske_line {
	struct seq_file *m;
	bool has_past;		/* the totals reach further back than the recent figures */
	size_t length;
	char text[SKE_COLUMNS + 1];
};

void ske_top_offer(struct ske_top *top, u64 weight, unsigned int index);
void ske_top_offer_recent(struct ske_top *top, u64 recent, u64 total, unsigned int index);

__printf(2, 3) void ske_line_add(struct ske_line *line, const char *format, ...);
void ske_line_name(struct ske_line *line, const char *name, size_t end);
void ske_line_pad(struct ske_line *line, size_t column);
void ske_line_count(struct ske_line *line, int width, u64 count);
void ske_line_time(struct ske_line *line, int width, u64 ns);
void ske_line_share(struct ske_line *line, int width, u64 part, u64 whole);
void ske_line_object(struct ske_line *line, u8 kind, u64 object, u8 reason);
size_t ske_line_names_end(const struct ske_line *line, size_t column);
void ske_line_recent(struct ske_line *line, size_t column, u64 ns);
void ske_line_period(struct ske_line *line, size_t column, bool recent);
void ske_line_end(struct ske_line *line);
bool ske_line_heading(struct ske_line *line, const struct ske_top *top, const char *title,
		      const char *order, size_t column, const char *columns);

void ske_summary_queued(struct ske_line *line, const struct ske_edges *edges);
void ske_summary_waiting(struct ske_line *line);
void ske_summary_cpus(struct ske_line *line);

#endif
