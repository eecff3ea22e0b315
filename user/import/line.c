// SPDX-License-Identifier: GPL-2.0
/*
 * The columns that begin a line, of which the process and the flags may be missing:
 *
 *	Web Content-1203    (   1190) [002] d.h3.  76.211513: sched_waking: ...
 *	    <idle>-0       2d.h3.  76.211513: sched_waking: ...		trace-cmd report -l
 *	    <idle>-0       2d.h3.  1513us+: sched_waking: ...		the latency format
 */
#include <ctype.h>
#include <string.h>

#include "import/line.h"
#include "import/pattern.h"
#include "lib/util.h"

/* Room for a padded name, after that of an instance. */
#define MAX_TASK_COLUMN	128
#define MAX_SECONDS	(1ULL << 32)

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

static bool scan_unsigned(const char **text, __u32 *value)
{
	__s64 wide;

	if (!isdigit((unsigned char)**text) || !scan_number(text, 10, &wide) ||
	    (__u64)wide >= EVENT_NO_TID)
		return false;
	*value = wide;
	return true;
}

/* "(   1190)", or dashes if it is unknown. */
static bool scan_process(const char **text, __u32 *tgid)
{
	const char *at = skip_spaces(*text + 1);

	if (*at == '-')
		at += strspn(at, "-");
	else if (!scan_unsigned(&at, tgid))
		return false;
	*text = at + 1;
	return *at == ')';
}

static bool scan_cpu(const char **text, __u32 *cpu)
{
	if (**text != '[')
		return scan_unsigned(text, cpu);
	++*text;
	return scan_unsigned(text, cpu) && *(*text)++ == ']';
}

/* The flags differ in number and order between kernels, but no other uses these letters. */
static void scan_flags(const char **text, struct foreign *event)
{
	size_t length = strcspn(*text, " \t");

	if (isdigit((unsigned char)**text))
		return;
	event->context = strcspn(*text, "hHszZ") < length ? CONTEXT_INTERRUPT : CONTEXT_TASK;
	*text = skip_spaces(*text + length);
}

static enum line_type scan_time(const char **text, __u64 *ns)
{
	const char *at = *text;
	__s64 whole;

	if (!isdigit((unsigned char)*at) || !scan_number(&at, 10, &whole))
		return LINE_NOTHING;
	if (*at == ':')
		return LINE_TICKS;
	if (after_prefix(at, "us") && at[2] && (__u64)whole < MAX_SECONDS * 1000000) {
		*ns = whole * 1000;
		at += 3;
	} else if (*at == '.' && (__u64)whole < MAX_SECONDS) {
		*ns = whole * SEC;
		at++;
		for (__u64 unit = SEC / 10; isdigit((unsigned char)*at); unit /= 10)
			*ns += (*at++ - '0') * unit;
	} else {
		return LINE_NOTHING;
	}
	*text = at + 1;
	return *at == ':' ? LINE_EVENT : LINE_NOTHING;
}

/* *@text is after the dash that may end the task's name. */
static enum line_type scan_columns(const char **text, struct foreign *event)
{
	event->tgid = EVENT_NO_TID;
	event->context = CONTEXT_UNKNOWN;
	if (!scan_unsigned(text, &event->tid) || skip_spaces(*text) == *text)
		return LINE_NOTHING;
	*text = skip_spaces(*text);
	if (**text == '(' && !scan_process(text, &event->tgid))
		return LINE_NOTHING;
	*text = skip_spaces(*text);
	if (!scan_cpu(text, &event->cpu))
		return LINE_NOTHING;
	*text = skip_spaces(*text);
	scan_flags(text, event);
	return scan_time(text, &event->time_ns);
}

static enum line_type parse_event(const char *line, struct foreign *event)
{
	const char *end = line + strnlen(line, MAX_TASK_COLUMN), *dash;

	for (dash = line; (dash = memchr(dash, '-', end - dash)); dash++) {
		const char *text = dash + 1;
		enum line_type type = scan_columns(&text, event);

		if (type == LINE_NOTHING)
			continue;
		if (!after_prefix(line, "<...>"))
			copy_name(event->comm, sizeof(event->comm), line, dash - line);
		if (type == LINE_EVENT)
			line_parse_body(skip_spaces(text), event);
		return type;
	}
	return LINE_NOTHING;
}

static bool parse_gap(const char *line, struct foreign *event)
{
	static const char *const patterns[] = {
		"CPU:%d1 [LOST %d0 EVENTS]", "CPU:%d1 [%d0 EVENTS DROPPED]",
		"CPU:%d1 [LOST EVENTS]", "CPU:%d1 [EVENTS DROPPED]",
		"##### CPU %d1 buffer started %*",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		event->args[0] = 0;
		if (!pattern_match(patterns[i], line, event))
			continue;
		event->type = SKETCH_EV_LOST;
		event->cpu = min((__u64)event->args[1], ~0U);
		return true;
	}
	return false;
}

static bool parse_heading(const char *line, struct foreign *event)
{
	event->type = FOREIGN_MACHINE;
	if (pattern_match("# entries-in-buffer/entries-written: %d3/%d1 #P:%d0", line, event)) {
		event->args[1] = span(event->args[3], event->args[1]);
		return true;
	}
	event->args[1] = UNKNOWN;
	return pattern_match("cpus=%d0", line, event);
}

static bool says_nothing(const char *line)
{
	static const char *const starts[] = { "#", "=> ", "version = ", "TRACE:" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (after_prefix(line, starts[i]))
			return true;
	return !*line || (after_prefix(line, "CPU ") && strstr(line, " is empty"));
}

enum line_type line_parse(const char *line, struct foreign *event)
{
	enum line_type type;

	line = skip_spaces(line);
	type = parse_event(line, event);
	if (type != LINE_NOTHING)
		return type;
	foreign_init(event, FOREIGN_UNREADABLE, event->position);
	if (parse_gap(line, event) || parse_heading(line, event))
		return LINE_EVENT;
	event->type = FOREIGN_UNREADABLE;
	return says_nothing(line) ? LINE_NOTHING : LINE_EVENT;
}
