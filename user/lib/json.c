// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdlib.h>

#include "hosts/output.h"
#include "lib/util.h"
#include "model/names.h"

void put_number(json_t *object, const char *key, __u64 value)
{
	put(object, key, json_integer(min(value, LLONG_MAX)));
}

void put_string(json_t *object, const char *key, const char *text)
{
	put(object, key, json_string(text));
}

void put_id(json_t *object, const char *key, __u64 id)
{
	put_string(object, key, strf("%llu", id).text);
}

json_t *put_child(json_t *object, const char *key, json_t *child)
{
	put(object, key, child);
	return child;
}

void add_number(json_t *array, __u64 value)
{
	json_array_append_new(array, json_integer(min(value, LLONG_MAX)));
}

void add_string(json_t *array, const char *text)
{
	json_array_append_new(array, json_string(text));
}

void put_notes(json_t *object, const char *key, const struct texts *notes)
{
	json_t *list = put_child(object, key, json_array());

	for (size_t i = 0; i < notes->count; i++)
		add_string(list, notes->items[i]);
}

json_t *add_object(json_t *array)
{
	json_t *object = json_object();

	json_array_append_new(array, object);
	return object;
}

json_t *begin_json(const struct capture *capture, const struct losses *losses)
{
	json_t *root, *counts, *list;

	json_set_alloc_funcs(must_alloc, free);
	root = json_object();
	put_string(root, "release", escape(capture->hello.release).text);
	put_string(root, "arch", escape(capture->hello.arch).text);
	put_number(root, "cpus", capture->hello.cpus);
	put_number(root, "duration_ns", span(capture->first_ns, capture->last_ns));
	put(root, "complete", json_boolean(capture->state == CAPTURE_WHOLE));
	put(root, "stopped", json_boolean(losses->stopped));
	put(root, "coverage", json_real(losses->coverage));
	put_string(root, "filter", losses->filter ?: "");
	put_number(root, "uncertain", losses->uncertain);
	counts = put_child(root, "losses", json_object());
	for (unsigned int i = 0; i < losses->count; i++)
		put_number(counts, losses->items[i].name, losses->items[i].count);
	list = put_child(root, "lacks", json_array());
	for (enum lack lack = 0; lack < LACKS; lack++)
		if (lacks(losses, lack))
			add_string(list, lack_texts[lack].key);
	put_hosts(root, capture);
	return root;
}

void end_json(FILE *out, json_t *root, bool one_line)
{
	json_dumpf(root, out, JSON_REAL_PRECISION(6) | (one_line ? JSON_COMPACT : JSON_INDENT(2)));
	fputc('\n', out);
	json_decref(root);
}
