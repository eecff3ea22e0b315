/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the sections of the summary. They run under the tracer's lock. */
#ifndef SKE_EXPORT_SUMMARY_H
#define SKE_EXPORT_SUMMARY_H

#include "export.h"
#include "text.h"

#define SKE_COLUMNS	100
#define SKE_TOP_MAX	12

/* The heaviest few of a table, heaviest first. */
struct ske_top {
	unsigned int limit, count, offered;
	struct {
		u64 weight;
		unsigned int index;
	} best[SKE_TOP_MAX];
};

/* The time that figures cover. */
struct ske_period {
	bool recent;		/* else it is all the time since the load or the reset */
	u64 ns;			/* how much of it was traced */
};

/* A line under construction. What does not fit is left out. */
struct ske_line {
	struct seq_file *m;
	unsigned int number;	/* of the lines before it */
	size_t length;
	char text[SKE_COLUMNS + 1];
};

/* layout.c */
void ske_top_offer(struct ske_top *top, u64 weight, unsigned int index);
__printf(2, 3) void ske_line_add(struct ske_line *line, const char *format, ...);
void ske_line_name(struct ske_line *line, const char *name, size_t end);
void ske_line_tier(struct ske_line *line, u16 tier, u16 beside, const struct ske_ports *ports,
		   size_t end);
void ske_line_clause(struct ske_line *line, const char *clause);
void ske_line_server(struct ske_line *line, u16 tier, const struct ske_ports *ports);
void ske_line_count(struct ske_line *line, u64 count, const char *noun);
void ske_line_ratio(struct ske_line *line, u64 value, u64 times, u64 per);
void ske_line_time(struct ske_line *line, int width, u64 ns);
void ske_line_end(struct ske_line *line);
unsigned int ske_percent(u64 part, u64 whole);
bool ske_tier_is_ours(u16 tier);
bool ske_tier_is_kernel(u16 tier);

/* summary_services.c */
unsigned int ske_summary_services(struct ske_line *line, const struct ske_period *period,
				  const struct ske_period *whole, unsigned int last_line);

/* summary_threads.c */
void ske_summary_add_waker(struct ske_line *line, u16 tier, enum sketch_time time, bool recent);
void ske_summary_add_queue_reason(struct ske_line *line, u16 tier, bool recent);
bool ske_summary_lost(struct ske_line *line, const struct ske_period *period, const char *when);
bool ske_summary_running(struct ske_line *line, const struct ske_period *period, const char *when);
void ske_summary_stuck(struct ske_line *line);

/* Less than a twentieth of one thread's time explains nothing. */
static inline bool ske_period_matters(const struct ske_period *period, u64 ns)
{
	return ns && ns >= period->ns / 20;
}

#endif
