// SPDX-License-Identifier: GPL-2.0
/* Nothing from a capture is ever markup: it is JSON with no '<' in it, which becomes text nodes. */
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#include "report/output.h"

extern const char report_style[], report_script[];

/* Only main.js does anything when it is read, so the order of the others is free. */
#define SCRIPTS \
	"common,address,breakdown,findings,shapes,hosts,waterfall,clusters,heat,waits," \
	"lanes,paint,timeline,flame,machine,diff,main"

__asm__(".pushsection .rodata\n"
	".globl report_style, report_script\n"
	"report_style:\n"
	".incbin \"report/page/style.css\"\n"
	".byte 0\n"
	"report_script:\n"
	".irp name," SCRIPTS "\n"
	".incbin \"report/page/\\name\\().js\"\n"
	".endr\n"
	".byte 0\n"
	".popsection");

/* The page may load nothing, send nothing, and parse no string as HTML. */
#define POLICY \
	"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; " \
	"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

static const char head[] =
	"<!DOCTYPE html>\n"
	"<html lang=\"en\">\n"
	"<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>sketch report</title>\n";

static int print_escaped(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(text[i], out);
	}
	return 0;
}

void print_html(FILE *out, json_t *root)
{
	fprintf(out, "%s<style>\n%s</style>\n<body>\n", head, report_style);
	fputs("<noscript>This report is drawn by its own script. Allow JavaScript to see it.</noscript>\n",
	      out);
	fputs("<script type=\"application/json\" id=\"data\">", out);
	json_dump_callback(root, print_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(6));
	fprintf(out, "</script>\n<script>\n'use strict';\n%s</script>\n</html>\n", report_script);
	json_decref(root);
}

void add_note(json_t *root, const char *section, const char *format, ...)
{
	json_t *note = add_object(json_object_get(root, "notes"));
	va_list args;

	put_string(note, "section", section);
	va_start(args, format);
	put(note, "text", json_vsprintf(format, args));
	va_end(args);
}

/* The page has each '<' as six bytes. */
static int count_bytes(const char *text, size_t size, void *total)
{
	for (size_t i = 0; i < size; i++)
		*(size_t *)total += text[i] == '<' ? 6 : 1;
	return 0;
}

static bool take_room(const json_t *item, size_t *room)
{
	size_t bytes = 0;

	json_dump_callback(item, count_bytes, &bytes, JSON_COMPACT | JSON_ENCODE_ANY);
	if (bytes > *room)
		return false;
	*room -= bytes;
	return true;
}

bool append_within(json_t *list, json_t *item, size_t *room)
{
	bool fits = take_room(item, room);

	if (fits)
		json_array_append(list, item);
	json_decref(item);
	return fits;
}

void trim_and_note(json_t *root, const char *section, json_t *list, size_t most, size_t bytes,
		   const char *things)
{
	size_t count = json_array_size(list), kept = 0;

	while (kept < min(count, most) && take_room(json_array_get(list, kept), &bytes))
		kept++;
	for (size_t i = count; i > kept; i--)
		json_array_remove(list, i - 1);
	if (kept < count)
		add_note(root, section, "Only the first %zu of %zu %s are here.", kept, count,
			 things);
}

struct names names_new(json_t *object)
{
	return (struct names){ put_child(object, "names", json_array()), json_object() };
}

__u64 name_index(struct names *names, const char *name)
{
	json_t *index = json_object_get(names->indices, name);

	if (!index) {
		index = put_child(names->indices, name, json_integer(json_array_size(names->list)));
		add_string(names->list, name);
	}
	return json_integer_value(index);
}

void names_free(struct names *names)
{
	json_decref(names->indices);
}

json_t *add_numbers(json_t *list, const __u64 *numbers, size_t count)
{
	json_t *row = json_array();

	for (size_t i = 0; i < count; i++)
		add_number(row, numbers[i]);
	json_array_append_new(list, row);
	return row;
}
