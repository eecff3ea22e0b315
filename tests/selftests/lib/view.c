// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "module.h"
#include "view.h"

struct pattern {
	char source[512];
	char strings[512];
	struct record words;
};

static void decode(char *value)
{
	const char *from = value;

	while (*from) {
		char hex[3] = "";

		if (*from != '\\') {
			*value++ = *from++;
			continue;
		}
		if (from[1] != 'x' || !isxdigit(from[2]) || !isxdigit(from[3]))
			die("bad escape at '%s'", from);
		memcpy(hex, from + 2, 2);
		*value++ = strtol(hex, NULL, 16);
		from += 4;
	}
	*value = '\0';
}

static void parse_line(char *line, struct record *record)
{
	char *word;

	record->nr_fields = 0;
	while ((word = strsep(&line, " "))) {
		char *value = strchr(word, '=');

		if (!value || value == word || strchr(value + 1, '='))
			die("'%s' is not key=value", word);
		if (record->nr_fields == MAX_FIELDS)
			die("more than %d keys in a record", MAX_FIELDS);
		*value++ = '\0';
		decode(value);
		record->fields[record->nr_fields++] = (struct field){ word, value };
	}
}

struct view *view_read(const char *name)
{
	size_t size, lines = 0;
	char path[256], *text, *rest;
	struct view *view;

	snprintf(path, sizeof(path), "%s%s", *name == '/' ? "" : PROC_DIR "/", name);
	text = read_file(path, &size);
	if (strlen(text) != size || (size && text[size - 1] != '\n'))
		die("%s holds a NUL or an unfinished line", path);
	for (size_t i = 0; i < size; i++)
		lines += text[i] == '\n';

	view = malloc(sizeof(*view) + lines * sizeof(*view->records));
	rest = strdup(text);
	if (!view || !rest)
		die("no memory for %s", path);
	view->text = text;
	view->strings = rest;
	view->nr_records = lines;
	for (size_t i = 0; i < lines; i++)
		parse_line(strsep(&rest, "\n"), &view->records[i]);
	return view;
}

void view_free(struct view *view)
{
	free(view->text);
	free(view->strings);
	free(view);
}

static void compile(struct pattern *pattern, const char *format, va_list args)
{
	vsnprintf(pattern->source, sizeof(pattern->source), format, args);
	strcpy(pattern->strings, pattern->source);
	pattern->words.nr_fields = 0;
	if (*pattern->strings)
		parse_line(pattern->strings, &pattern->words);
}

#define COMPILE(pattern, format) do {		\
	va_list args;				\
						\
	va_start(args, format);			\
	compile(pattern, format, args);		\
	va_end(args);				\
} while (0)

static const char *look_up(const struct record *record, const char *key, size_t length)
{
	for (int i = 0; i < record->nr_fields; i++) {
		const struct field *field = &record->fields[i];

		if (!strncmp(field->key, key, length) && !field->key[length])
			return field->value;
	}
	return NULL;
}

static bool matches(const struct record *record, const struct pattern *pattern)
{
	for (int i = 0; i < pattern->words.nr_fields; i++) {
		const struct field *word = &pattern->words.fields[i];
		size_t length = strcspn(word->key, "!");
		const char *value = look_up(record, word->key, length);
		bool equal = value && !strcmp(value, word->value);

		if (equal == (word->key[length] == '!'))
			return false;
	}
	return true;
}

static const struct record *first_match(const struct view *view, const struct pattern *pattern)
{
	const struct record *record;

	for_each_record(record, view)
		if (matches(record, pattern))
			return record;
	return NULL;
}

bool record_matches(const struct record *record, const char *match, ...)
{
	struct pattern pattern;

	COMPILE(&pattern, match);
	return matches(record, &pattern);
}

const struct record *view_find(const struct view *view, const char *match, ...)
{
	struct pattern pattern;

	COMPILE(&pattern, match);
	return first_match(view, &pattern);
}

const struct record *view_get(const struct view *view, const char *match, ...)
{
	const struct record *record;
	struct pattern pattern;

	COMPILE(&pattern, match);
	record = first_match(view, &pattern);
	if (!record) {
		view_print(view, "%s", "");
		die("no record above has '%s'", pattern.source);
	}
	return record;
}

size_t view_count(const struct view *view, const char *match, ...)
{
	const struct record *record;
	struct pattern pattern;
	size_t count = 0;

	COMPILE(&pattern, match);
	for_each_record(record, view)
		count += matches(record, &pattern);
	return count;
}

uint64_t view_sum(const struct view *view, const char *key, const char *match, ...)
{
	const struct record *record;
	struct pattern pattern;
	uint64_t sum = 0;

	COMPILE(&pattern, match);
	for_each_record(record, view)
		if (matches(record, &pattern))
			sum += record_number(record, key);
	return sum;
}

void view_print(const struct view *view, const char *match, ...)
{
	const char *line = view->text;
	const struct record *record;
	struct pattern pattern;

	COMPILE(&pattern, match);
	for_each_record(record, view) {
		int length = strcspn(line, "\n");

		if (matches(record, &pattern))
			note("  %.*s", length, line);
		line += length + 1;
	}
}

const char *record_text(const struct record *record, const char *key)
{
	const char *value = look_up(record, key, strlen(key));

	if (!value)
		die("a record lacks the key '%s'", key);
	return value;
}

uint64_t record_number(const struct record *record, const char *key)
{
	const char *value = record_text(record, key);
	char *end;
	uint64_t number = strtoull(value, &end, 0);

	if (!isdigit(*value) || *end)
		die("%s=%s is not a number", key, value);
	return number;
}

uint64_t stats_number(const char *key)
{
	struct view *stats = view_read("stats");
	const struct record *record;

	for_each_record(record, stats) {
		if (look_up(record, key, strlen(key))) {
			uint64_t number = record_number(record, key);

			view_free(stats);
			return number;
		}
	}
	die("stats lacks the key '%s'", key);
}

uint64_t sketch_count(const char *path)
{
	struct view *shapes = view_read("sketches");
	uint64_t count = view_sum(shapes, "count", "path=%s", path) +
			 view_sum(shapes, "partial", "path=%s", path);

	view_free(shapes);
	return count;
}

uint64_t event_count(const char *path, const char *tier, const char *event)
{
	struct view *vectors = view_read("vectors");
	uint64_t count = 0;

	if (path) {
		struct view *shapes = view_read("sketches");
		const struct record *shape;

		for_each_record(shape, shapes)
			if (record_matches(shape, "path=%s", path))
				count += view_sum(vectors, "count", "shape=%s tier=%s event=%s",
						  record_text(shape, "shape"), tier, event);
		view_free(shapes);
	} else {
		count = view_sum(vectors, "count", "tier=%s event=%s", tier, event);
	}
	view_free(vectors);
	return count;
}
