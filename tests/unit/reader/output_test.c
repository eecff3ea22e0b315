// SPDX-License-Identifier: GPL-2.0
/* The formats of output. */
#include <jansson.h>

#include "export/output.h"
#include "common.h"

#define HOSTILE	"\033[2J\"\\N&lt;\n\xff>"
#define ESCAPED	"\\x1b[2J\"\\x5cN&lt;\\x0a\\xff\\x3e"

static char text[65536];

static const char *printed(void (*print)(FILE *, const struct show *))
{
	FILE *out = fmemopen(text, sizeof(text), "w");

	print(out, show);
	fclose(out);
	return text;
}

static void print_indented_json(FILE *out, const struct show *what)
{
	print_json(out, show_json(what), false);
}

static void text_explains_a_lock(void **state)
{
	add_lock_holder(&chunk);
	ask(SUBJECT_SLOWEST, 0);
	printed(print_show_text);
	assert_contains(text, "50%    holder 1300: blocked (io, block dev:254:0), while app waits (lock, futex 0x1000)");
	assert_contains(text, "queued for CPU 0, last behind spinner");
}

static void long_path_folds_its_short_steps(void **state)
{
	for (__u64 at = T0 + SEC; at < T0 + SEC + 900 * USEC; at += 30 * USEC)
		add_wait(&chunk, NULL, (struct sketch_wait){
			.tier = APP, .reason = SKETCH_WHY_CPU, .start_ns = at, .woken_ns = at,
			.ran_ns = at + 10 * USEC,
		});
	add_lock_holder(&chunk);
	ask(SUBJECT_SLOWEST, 0);
	assert_contains(printed(print_show_text), "60 short steps:  run 700 us  queued 300 us");
	assert_contains(text, "blocked (io, block dev:254:0)");
}

static void losses_show_in_every_format(void **state)
{
	struct sketch_loss loss = { .lost = 41 };

	add_record(&chunk, SKETCH_REC_LOSS, &loss, sizeof(loss));
	ask(SUBJECT_SHAPES, 0);
	assert_contains(printed(print_show_text), "lost_stream=41");
	assert_contains(printed(print_dot), "lost_stream=41");
	assert_contains(printed(print_indented_json), "\"lost_stream\": 41");
}

static void json_has_the_promised_keys(void **state)
{
	json_int_t count, p50_ns, true_ns;
	const char *path, *name;
	json_t *root;

	add_tier(&chunk, CLIENT, HOSTILE);
	add_request(&chunk, 1, 0, MSEC);
	add_request(&chunk, 2, SEC, MSEC);
	ask(SUBJECT_SHAPES, 0);
	root = json_loads(printed(print_indented_json), 0, NULL);
	assert_int_equal(json_unpack(root, "{s:[{s:s, s:I, s:I, s:[{s:s, s:I}]}]}", "shapes",
				     "path", &path, "count", &count, "p50_ns", &p50_ns, "tiers",
				     "name", &name, "true_ns", &true_ns),
			 0);
	assert_string_equal(path, ESCAPED ">app>db");
	assert_string_equal(name, ESCAPED);
	assert_int_equal(count, 2);
	assert_int_equal(p50_ns, REQUEST_NS + MSEC);
	assert_int_equal(true_ns, 600 * USEC);
	json_decref(root);
}

static void large_id_is_exact_in_json(void **state)
{
	add_request(&chunk, ~0ULL, 0, MSEC);
	ask(SUBJECT_SKETCH, ~0ULL);
	assert_contains(printed(print_indented_json), "\"id\": \"18446744073709551615\"");
}

static void hostile_names_stay_text(void **state)
{
	add_tier(&chunk, DB, HOSTILE);
	add_request(&chunk, 1, 0, MSEC);
	for (int slowest = 0; slowest < 2; slowest++) {
		ask(slowest ? SUBJECT_SLOWEST : SUBJECT_SHAPES, 0);
		assert_contains(printed(print_show_text), ESCAPED);
		assert_null(strpbrk(text, "\033\xff"));
		assert_contains(printed(print_dot), "\\\\x1b[2J\\\"\\\\x5cN&amp;lt;\\\\x0a");
		assert_null(strpbrk(text, "\033\xff"));
	}
}

static void print_trace(FILE *out, const struct show *what)
{
	const struct detail *detail = what->sketches.items[0];
	struct otlp otlp = otlp_begin(out, what->model, "/", NULL);

	otlp_write(&otlp, &detail->sketch, detail->slices);
	otlp_end(&otlp);
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* Slice 1 has lost its parent, and slices 2 and 3 claim each other. */
static void broken_sketch_is_one_trace(void **state)
{
	struct sketch_sketch *sketch = add_sketch(&chunk, (struct sketch_sketch){
		.header.flags = SKETCH_PARTIAL, .id = 5, .start_ns = T0, .nr_stages = 1,
		.stages = { { APP } },
	});
	static const __u32 parents[] = { 9, 3, 2 };
	static const size_t parent_spans[] = { 0, 0, 2 };
	json_t *root, *spans;

	for (__u32 i = 0; i < ARRAY_SIZE(parents); i++)
		add_slice(&chunk, sketch, (struct sketch_slice){
			.id = i + 1, .parent = parents[i], .tier = APP, .start_ns = T0 + i,
		});
	ask(SUBJECT_SKETCH, 5);
	root = json_loads(printed(print_trace), 0, NULL);
	assert_int_equal(json_unpack(root, "{s:[{s:[{s:o}]}!]}", "resourceSpans", "scopeSpans",
				     "spans", &spans), 0);
	assert_int_equal(json_array_size(spans), 4);
	assert_string_equal(text_of(json_array_get(spans, 0), "name"), "app [partial]");
	assert_null(text_of(json_array_get(spans, 0), "parentSpanId"));
	for (size_t i = 0; i < ARRAY_SIZE(parents); i++)
		assert_string_equal(text_of(json_array_get(spans, i + 1), "parentSpanId"),
				    text_of(json_array_get(spans, parent_spans[i]), "spanId"));
	assert_contains(text, "\"sketch.link_quality\",\"value\":{\"stringValue\":\"unknown\"");
	json_decref(root);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(text_explains_a_lock),	  TEST(losses_show_in_every_format),
		TEST(json_has_the_promised_keys), TEST(large_id_is_exact_in_json),
		TEST(hostile_names_stay_text),	  TEST(long_path_folds_its_short_steps),
		TEST(broken_sketch_is_one_trace),
	};

	return cmocka_run_group_tests_name("output", tests, NULL, NULL);
}
