// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#include "report/data.h"

FILE *catch_output(struct catcher *catcher)
{
	catcher->file = must_have(open_memstream(&catcher->text, &catcher->size));
	return catcher->file;
}

char *caught_text(struct catcher *catcher)
{
	return must_have(fclose(catcher->file) ? NULL : catcher->text);
}

json_t *caught_json(struct catcher *catcher)
{
	char *text = caught_text(catcher);
	json_t *value = json_loads(text, 0, NULL);

	free(text);
	return must_have(value);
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

/* html.c writes each '<' as six bytes. */
static int count_bytes(const char *text, size_t size, void *total)
{
	for (size_t i = 0; i < size; i++)
		*(size_t *)total += text[i] == '<' ? 6 : 1;
	return 0;
}

size_t trim_list(json_t *list, size_t most, size_t bytes)
{
	size_t count = json_array_size(list), kept = 0, total = 0;

	while (kept < min(count, most)) {
		json_dump_callback(json_array_get(list, kept), count_bytes, &total,
				   JSON_COMPACT | JSON_ENCODE_ANY);
		if (total > bytes)
			break;
		kept++;
	}
	for (size_t i = count; i > kept; i--)
		json_array_remove(list, i - 1);
	return count - kept;
}

void trim_and_note(json_t *root, const char *section, json_t *list, size_t most, size_t bytes,
		   const char *things)
{
	size_t count = json_array_size(list), gone = trim_list(list, most, bytes);

	if (gone)
		add_note(root, section, "Only the first %zu of %zu %s are here.", count - gone,
			 count, things);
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
