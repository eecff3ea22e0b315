// SPDX-License-Identifier: GPL-2.0
/* Text layout for the summary. Widths are in bytes, so a line never exceeds its columns. */
#include "summary.h"
#include "tracer.h"

void ske_top_offer(struct ske_top *top, u64 weight, unsigned int index)
{
	unsigned int i;

	if (!weight)
		return;
	top->offered++;
	if (top->count < top->limit)
		top->count++;
	else if (weight <= top->best[top->count - 1].weight)
		return;
	for (i = top->count - 1; i && top->best[i - 1].weight < weight; i--)
		top->best[i] = top->best[i - 1];
	top->best[i].weight = weight;
	top->best[i].index = index;
}

/* Rows with recent activity outrank all rows without. */
void ske_top_offer_recent(struct ske_top *top, u64 recent, u64 total, unsigned int index)
{
	ske_top_offer(top, recent ? BIT_ULL(63) + recent : total, index);
}

void ske_line_add(struct ske_line *line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	line->length += vscnprintf(line->text + line->length, sizeof(line->text) - line->length,
				   format, args);
	va_end(args);
}

/* Add a user's text, escaped. If it would pass column @end, it is cut with a tilde. */
void ske_line_name(struct ske_line *line, const char *name, size_t end)
{
	char whole[SKE_ESCAPED(SKE_TIER_NAME_LEN)];
	size_t room;

	end = min_t(size_t, end, SKE_COLUMNS);
	if (line->length >= end)
		return;
	room = end - line->length;
	if (ske_escape(whole, sizeof(whole), name) <= room) {
		ske_line_add(line, "%s", whole);
		return;
	}
	line->length += ske_escape(line->text + line->length, room, name);
	ske_line_add(line, "~");
}

void ske_line_pad(struct ske_line *line, size_t column)
{
	if (line->length < column)
		ske_line_add(line, "%*s", (int)(column - line->length), "");
}

void ske_line_count(struct ske_line *line, int width, u64 count)
{
	char digits[24], grouped[32];
	int length = scnprintf(digits, sizeof(digits), "%llu", count), i, used = 0;

	for (i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			grouped[used++] = ',';
		grouped[used++] = digits[i];
	}
	grouped[used] = '\0';
	ske_line_add(line, width ? " %*s" : "%*s", max(width - 1, 0), grouped);
}

void ske_line_time(struct ske_line *line, int width, u64 ns)
{
	char text[SKE_DURATION_TEXT];

	ske_line_add(line, "%*s", width, ske_duration_text(text, ns));
}

void ske_line_share(struct ske_line *line, int width, u64 part, u64 whole)
{
	ske_line_add(line, "%*llu%%", max(width - 1, 0),
		     whole ? (mul_u64_u64_div_u64(part, 200, whole) + 1) / 2 : 0);
}

/* Such as "futex 0x7f3a1c000b40 lock" or "pipe:[48211] full". */
void ske_line_object(struct ske_line *line, u8 kind, u64 object, u8 reason)
{
	char text[SKE_OBJECT_TEXT];

	ske_object_text(text, kind, object);
	if (kind == SKETCH_KIND_FUTEX)
		ske_line_add(line, "futex %s %s", text,
			     reason == SKETCH_WHY_LOCK ? "lock" : "signal");
	else if (text[0] != '-')
		ske_line_add(line, "%s %s", text, ske_reason_name(reason));
	else if (kind == SKETCH_KIND_OTHER && reason != SKETCH_WHY_EMPTY)
		ske_line_add(line, "kernel %s",
			     reason == SKETCH_WHY_IO ? "wait" : ske_reason_name(reason));
	else
		ske_line_add(line, "%s%s", ske_kind_name(kind),
			     reason == SKETCH_WHY_LOCK ? " lock" : "");
}

size_t ske_line_names_end(const struct ske_line *line, size_t column)
{
	return line->has_past ? column - SKE_RECENT_WIDTH : column;
}

static void end_field(struct ske_line *line, size_t column, const char *text)
{
	if (line->has_past)
		ske_line_add(line, " %*s", max((int)(column - line->length) - 1, 0), text);
	ske_line_pad(line, column);
}

/* End the name column with the row's recent figure, if that can differ from its total. */
void ske_line_recent(struct ske_line *line, size_t column, u64 ns)
{
	char text[SKE_DURATION_TEXT];

	end_field(line, column, ns ? ske_duration_text(text, ns) : "-");
}

/* End the name column with the period that the figures cover. */
void ske_line_period(struct ske_line *line, size_t column, bool recent)
{
	char text[32];

	snprintf(text, sizeof(text), "last %llu s", div_u64(ske_tracer.recent_ns, SKE_SECOND));
	end_field(line, column, recent ? text : "in all");
}

void ske_line_end(struct ske_line *line)
{
	seq_write(line->m, line->text, line->length);
	seq_putc(line->m, '\n');
	line->length = 0;
}

/*
 * Begin a section, and return true, unless it is empty. @order says how totals are
 * ranked, or is NULL if the section has no column of recent figures.
 */
bool ske_line_heading(struct ske_line *line, const struct ske_top *top, const char *title,
		      const char *order, size_t column, const char *columns)
{
	if (!top->count)
		return false;
	ske_line_end(line);
	ske_line_add(line, "%s%s", title, order && !line->has_past ? order : "");
	if (top->offered > top->count)
		ske_line_add(line, " (%u of %u)", top->count, top->offered);
	if (order)
		ske_line_period(line, column, true);
	ske_line_pad(line, column);
	/* A long title uses up the blanks before the first column's name. */
	for (; column < line->length && columns[0] == ' ' && columns[1] == ' '; column++)
		columns++;
	ske_line_add(line, "%s", columns);
	ske_line_end(line);
	return true;
}
