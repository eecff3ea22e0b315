// SPDX-License-Identifier: GPL-2.0
/* Text layout for the summary. Widths are in bytes, so a line never exceeds its columns. */
#include "labels.h"
#include "probes/probes.h"
#include "summary.h"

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

void ske_line_add(struct ske_line *line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	line->length += vscnprintf(line->text + line->length, sizeof(line->text) - line->length,
				   format, args);
	va_end(args);
}

/* Add the whole of @clause, or else nothing. */
void ske_line_clause(struct ske_line *line, const char *clause)
{
	if (line->length + strlen(clause) <= SKE_COLUMNS)
		ske_line_add(line, "%s", clause);
}

/*
 * Add a user's text, escaped. If it would pass column @end, its middle is left out: similar names
 * differ at their ends.
 */
void ske_line_name(struct ske_line *line, const char *name, size_t end)
{
	/* The tracer's lock is held. */
	static char whole[SKE_ESCAPED(SKETCH_CGROUP_LEN)];
	size_t room = ske_elapsed(line->length, min_t(size_t, end, SKE_COLUMNS));

	if (ske_escape_prose(whole, sizeof(whole), name) > room) {
		if (room < 2 * strlen("..."))
			return;
		room += line->length;
		line->length += ske_escape_prose(line->text + line->length,
						 (room - line->length) / 3 + 1, name);
		ske_line_add(line, "...");
		name += ske_elapsed(SKE_COLUMNS, strlen(name));
		while ((*name & 0xc0) == 0x80 ||
		       line->length + ske_escape_prose(whole, sizeof(whole), name) > room)
			name++;
	}
	ske_line_add(line, "%s", whole);
}

static void add_labelled(struct ske_line *line, const char *name, const char *label, size_t end)
{
	char text[SKETCH_PROCESS_LEN + SKE_LABEL_LEN + 4];

	snprintf(text, sizeof(text), label[0] ? "%s (%s)" : "%s", name, label);
	ske_line_name(line, text, end);
}

/*
 * Add the tier's name, and what tells it from the tier @beside, which the reader knows already or
 * is SKETCH_TIER_NONE. @ports may be NULL.
 */
void ske_line_tier(struct ske_line *line, u16 tier, u16 beside, const struct ske_ports *ports,
		   size_t end)
{
	const struct sketch_tier *record = ske_tier_or_other(tier);
	const char *name = ske_tier_short_name(record);
	char label[SKE_LABEL_LEN] = "";

	if (ske_tier_is_peer(record)) {
		add_labelled(line, record->cgroup, "not traced", end);
		return;
	}
	if (record->id < SKETCH_FIXED_TIERS) {
		ske_line_name(line, tier == SKETCH_TIER_REMOTE ? "untraced servers" :
								 "other programs", end);
		return;
	}
	if (!ske_tiers_share_program(tier, beside)) {
		if (strcmp(name, ske_tier_process(record)))
			ske_label_add(label, "%s", ske_tier_process(record));
		ske_label_add_place(label, record);
	}
	if (ports)
		ske_label_add_ports(label, ports);
	add_labelled(line, name, label, end);
}

/* As a heading: the process comes first. */
void ske_line_server(struct ske_line *line, u16 tier, const struct ske_ports *ports)
{
	const struct sketch_tier *record = ske_tier_or_other(tier);
	char label[SKE_LABEL_LEN] = "";

	if (ske_tier_is_peer(record) || record->id < SKETCH_FIXED_TIERS) {
		ske_line_tier(line, tier, SKETCH_TIER_NONE, NULL, SKE_COLUMNS);
		return;
	}
	if (strcmp(ske_tier_short_name(record), ske_tier_process(record)))
		ske_label_add(label, "threads named %s", record->name);
	ske_label_add_place(label, record);
	ske_label_add_ports(label, ports);
	add_labelled(line, ske_tier_process(record), label, SKE_COLUMNS);
}

/* Such as "1,250 requests". @noun may be NULL. */
void ske_line_count(struct ske_line *line, u64 count, const char *noun)
{
	char digits[24];
	int length = scnprintf(digits, sizeof(digits), "%llu", count), i;

	for (i = 0; i < length; i++)
		ske_line_add(line, i && (length - i) % 3 == 0 ? ",%c" : "%c", digits[i]);
	if (noun)
		ske_line_add(line, " %s%s", noun, count == 1 ? "" : "s");
}

/* Add @value * @times / @per, with decimals if it is small. */
void ske_line_ratio(struct ske_line *line, u64 value, u64 times, u64 per)
{
	u64 hundredths = (mul_u64_u64_div_u64(value, 200 * times, per ?: 1) + 1) / 2;

	if (hundredths >= 995)
		ske_line_count(line, (hundredths + 50) / 100, NULL);
	else if (hundredths >= 10 || !value)
		ske_line_add(line, "%llu.%llu", (hundredths + 5) / 100, (hundredths + 5) / 10 % 10);
	else if (hundredths)
		ske_line_add(line, "0.0%llu", hundredths);
	else
		ske_line_add(line, "under 0.01");
}

void ske_line_time(struct ske_line *line, int width, u64 ns)
{
	char text[SKE_DURATION_TEXT];

	ske_line_add(line, "%*s", width, ske_duration_text(text, ns));
}

void ske_line_end(struct ske_line *line)
{
	seq_write(line->m, line->text, line->length);
	seq_putc(line->m, '\n');
	line->length = 0;
	line->number++;
}

/* Rounded, and at most 100. */
unsigned int ske_percent(u64 part, u64 whole)
{
	return part ? (mul_u64_u64_div_u64(part, 200, max(part, whole)) + 1) / 2 : 0;
}

bool ske_tier_is_kernel(u16 tier)
{
	const struct sketch_tier *record = ske_tier_or_other(tier);

	return record->id >= SKETCH_FIXED_TIERS && !record->program[0] && !ske_tier_is_peer(record);
}

/* The module's threads, its loader and the reader. Their cost has a line of its own. */
bool ske_tier_is_ours(u16 tier)
{
	const struct sketch_tier *record = ske_tier_or_other(tier);

	if (!record->program[0])
		return !strcmp(record->name, "sketchd");
	return !strcmp(record->program, "sketch") || !strcmp(record->name, "insmod") ||
	       !strcmp(record->name, "modprobe");
}
