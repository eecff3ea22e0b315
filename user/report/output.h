/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of 'sketch report': JSON, and a script that draws it. */
#ifndef SKETCH_REPORT_OUTPUT_H
#define SKETCH_REPORT_OUTPUT_H

#include "diff/diff.h"
#include "model/output.h"
#include "report/page.h"

void print_report(FILE *out, const struct input *input, const struct page *page);
void print_diff_report(FILE *out, const struct input *input, const struct diff *diff);

/* The parts of a page's data. page/types.d.ts describes the result. */

#define KIB	((size_t)1024)

/* Say what the page leaves out, beside the @section that it concerns. */
void add_note(json_t *root, const char *section, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Takes over @item. False if it needs more than the @room bytes that are left. */
bool append_within(json_t *list, json_t *item, size_t *room);
/* Keep the first items, up to @most and to @bytes of the page, and note the @things that went. */
void trim_and_note(json_t *root, const char *section, json_t *list, size_t most, size_t bytes,
		   const char *things);

/* Strings that recur, each of which is stored once and known by its index. */
struct names {
	json_t *list, *indices;
};

/* The list goes into @object; free only the rest, with names_free(). */
struct names names_new(json_t *object);
__u64 name_index(struct names *names, const char *name);
void names_free(struct names *names);

/* Appends an array of the numbers, and returns that. */
json_t *add_numbers(json_t *list, const __u64 *numbers, size_t count);

/* Print the whole page around it, and free it. */
void print_html(FILE *out, json_t *root);

void put_waits(json_t *root, const struct page *page);
void put_timeline(json_t *root, const struct page *page);

#endif
