// SPDX-License-Identifier: GPL-2.0
/* The helpers that every layer shares. */
#include "lib/text.h"
#include "lib/file.h"
#include "lib/hashmap.h"
#include "lib/options.h"

#include "common.h"
#include "folder.h"

static bool is_duration(const char *text, __u64 *ns)
{
	return read_duration(text, strlen(text), ns);
}

static void durations_are_exact(void **state)
{
	__u64 ns;

	for (unsigned int hundredths = 0; hundredths < 1000; hundredths++) {
		assert_true(is_duration(strf("%u.%02ums", hundredths / 100, hundredths % 100).text,
					&ns));
		assert_int_equal(ns, hundredths * 10000ULL);
	}
	assert_true(is_duration("1.5", &ns) && ns == 1500 * MSEC);
	assert_true(is_duration("2h", &ns) && ns == 7200 * SEC);
	assert_true(read_duration("3m..4m", 2, &ns) && ns == 180 * SEC);
}

static void what_is_no_duration_is_refused(void **state)
{
	static const char *const texts[] = {
		"", ".", "ms", "-1s", "+1s", " 1s", "1 s", "1e3", "0x10", "inf", "nan", "1.2.3s", "1d",
		"9999999999999h", "0000000000000000000000000000000000000001s",
	};
	__u64 ns;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_false(is_duration(texts[i], &ns));
}

static void a_percentile_is_the_least_value_with_that_share_at_or_below_it(void **state)
{
	for (size_t count = 1; count < 300; count++) {
		for (unsigned int percent = 1; percent <= 100; percent++) {
			size_t below = percentile_index(count, percent);

			assert_true(100 * below < count * percent &&
				    count * percent <= 100 * (below + 1));
		}
	}
}

struct pair {
	struct pair_key {
		__u8 small;
		__u64 large;
	} __packed key;
};

static int greatest_first(const void *left, const void *right)
{
	return compare(((const struct pair *)right)->key.large,
		       ((const struct pair *)left)->key.large);
}

static void a_full_map_finds_but_does_not_grow(void **state)
{
	DECLARE_HASHMAP(struct pair) map = {};
	const struct pair *first = hashmap_get_within(&map, 2, (struct pair_key){ 0, 1 });

	assert_non_null(hashmap_get_within(&map, 2, (struct pair_key){ 0, 2 }));
	assert_null(hashmap_get_within(&map, 2, (struct pair_key){ 0, 3 }));
	hashmap_sort(&map, greatest_first);
	assert_ptr_equal(map.entries[1], first);
	assert_ptr_equal(hashmap_get_within(&map, 2, first->key), first);
	hashmap_free(&map);
}

static void entries_keep_their_place_and_order_as_a_map_grows(void **state)
{
	DECLARE_HASHMAP(struct number { __u64 key; }) numbers = {};
	DECLARE_HASHMAP(struct name { const char *key; }) names = {};

	for (__u64 i = 0; i < 10000; i++) {
		struct str text = strf("%.0llu", i);

		hashmap_get(&numbers, i << 40);
		hashmap_get(&names, text.text);
	}
	for (__u64 i = 0; i < 10000; i++) {
		struct str text = strf("%.0llu", i);

		assert_ptr_equal(hashmap_find(&numbers, i << 40), numbers.entries[i]);
		assert_null(hashmap_find(&numbers, (i << 40) + 1));
		assert_ptr_equal(hashmap_find(&names, text.text), names.entries[i]);
		assert_string_equal(names.entries[i]->key, text.text);
	}
	hashmap_free(&numbers);
	hashmap_free(&names);
}

static void selection_agrees_with_sorting(void **state)
{
	unsigned short dice[3] = { 1, 2, 3 };
	__u64 values[500], sorted[500];

	for (unsigned int bits = 0; bits < 64; bits += 3) {
		for (size_t i = 0; i < ARRAY_SIZE(values); i++)
			values[i] = ((__u64)jrand48(dice) << 32 ^ jrand48(dice)) >> bits;
		sort_numbers(memcpy(sorted, values, sizeof(values)), ARRAY_SIZE(sorted));
		assert_int_equal(percentile_of(values, 500, 50), sorted[249]);
		assert_int_equal(percentile_of(values, 500, 99), sorted[494]);
	}
}

static void add_rows(struct table table)
{
	for (unsigned int i = 0; i < 3; i++) {
		if (!table_row(&table))
			continue;
		column(&table, "name", "NAME", -5, cell_printf("r%u", i));
		column(&table, "ns", "time", 7, known_if(i, cell_time(i * MSEC)));
		column(&table, "id", NULL, 0, present_if(!i, cell_count(7)));
		column(&table, NULL, "note", -6, present_if(!i, cell_text("new")));
	}
	table_end(&table);
}

static void one_table_gives_text_and_json(void **state)
{
	json_t *root = json_object();
	char text[256] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	add_rows((struct table){ .out = out, .most = 2, .rest = "in --json" });
	add_rows(json_table(root, "rows"));
	print_json(out, root, true);
	fclose(out);
	assert_string_equal(text,
			    "\nNAME     time note\nr0          ? new\nr1     1.0 ms -\n(1 more in --json)\n{\"rows\":[{\"name\":\"r0\",\"ns\":null,\"id\":7},{\"name\":\"r1\",\"ns\":1000000},{\"name\":\"r2\",\"ns\":2000000}]}\n");
}

static void one_table_gives_parsing_help_and_completion(void **state)
{
	static const char *const colours[] = { "red", "blue", NULL };
	static struct files files;
	static int colour;
	static __u64 ns;
	static struct option options[] = {
		OPTION_CHOICE("--colour", "NAME", &colour, colours, "one\nor the other"),
		OPTION_TIME("--for", &ns, "so long", .letter = 'f'),
		{}
	};
	const struct command command = {
		.name = "paint", .usage = "FILE", .about = "Paint.", .example = "paint it",
		.options = options, .files = &files,
	};
	char text[512] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	assert_int_equal(options_parse(&command, (char *[]){ "--colour=blue", "a", "-f2ms", NULL },
				       &error), 0);
	assert_true(colour == 1 && ns == 2 * MSEC && files.count == 1);
	assert_int_equal(options_parse(&command, (char *[]){ "--col", "red", NULL }, &error), -1);
	options_help(out, &command);
	options_complete(out, &command, "--colour");
	options_complete(out, &command, "a");
	fclose(out);
	assert_contains(text, "  --colour NAME         one\n                        or the other\n");
	assert_contains(text, "  -f, --for TIME        so long\n");
	assert_contains(text, "red\nblue\n--help\n--colour\n--for\n");
}

static void files_are_read_by_line(void **state)
{
	char *all = NULL, line[8];

	put_file("a/b", "one\n\nunended");
	for (struct lines lines = lines_open("a/%c", 'b'); lines_next(&lines);)
		append(&all, "[%s]", lines.text);
	for (struct lines lines = lines_open("missing"); lines_next(&lines);)
		append(&all, "?");
	assert_string_equal(all, "[one\n][\n][unended]");
	free(all);
	assert_true(first_line(lines_open("a/b"), line, sizeof(line)));
	assert_string_equal(line, "one");
	assert_false(first_line(lines_open("missing"), line, sizeof(line)));
	assert_string_equal(line, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_exact),
		cmocka_unit_test(what_is_no_duration_is_refused),
		cmocka_unit_test(a_percentile_is_the_least_value_with_that_share_at_or_below_it),
		cmocka_unit_test(a_full_map_finds_but_does_not_grow),
		cmocka_unit_test(entries_keep_their_place_and_order_as_a_map_grows),
		cmocka_unit_test(selection_agrees_with_sorting),
		cmocka_unit_test(one_table_gives_text_and_json),
		cmocka_unit_test(one_table_gives_parsing_help_and_completion),
		cmocka_unit_test(files_are_read_by_line),
	};

	return cmocka_run_group_tests_name("base", tests, enter_folder, remove_folder);
}
