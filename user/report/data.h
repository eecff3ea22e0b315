/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a page's data. page/types.d.ts describes the result. */
#ifndef SKETCH_REPORT_DATA_H
#define SKETCH_REPORT_DATA_H

#include "lib/json.h"
#include "model/names.h"
#include "report/page.h"

#define KIB	((size_t)1024)

/* What another command would print, in memory: print to catch_output(), then take the text. */
struct catcher {
	FILE *file;
	char *text;
	size_t size;
};

FILE *catch_output(struct catcher *catcher);
char *caught_text(struct catcher *catcher);	/* to be freed */
json_t *caught_json(struct catcher *catcher);

/* Say what the page leaves out, beside the @section that it concerns. */
void add_note(json_t *root, const char *section, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Keep the first items, up to @most and to @bytes of the page. Returns how many went. */
size_t trim_list(json_t *list, size_t most, size_t bytes);

/* The same, with a note of the @things that went. */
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

void put_heat(json_t *root, const struct page *page);
void put_waits(json_t *root, const struct page *page);
void put_flames(json_t *root, const struct page *page);
void put_timeline(json_t *root, const struct page *page);

#endif
