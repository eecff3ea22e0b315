// SPDX-License-Identifier: GPL-2.0
/* The helpers that every layer shares. */
#include "lib/text.h"
#include "lib/file.h"
#include "lib/map.h"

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

			assert_true(100 * below < count * percent && count * percent <= 100 * (below + 1));
		}
	}
}

static int greatest_first(const void *left, const void *right)
{
	return compare(((const struct key *)right)->a, ((const struct key *)left)->a);
}

static void a_full_map_finds_but_does_not_grow(void **state)
{
	struct map map = {};
	const struct key *first = map_get_within(&map, (struct key){ .a = 1 }, sizeof(*first), 2);

	assert_non_null(map_get_within(&map, (struct key){ .a = 2 }, sizeof(*first), 2));
	assert_null(map_get_within(&map, (struct key){ .a = 3 }, sizeof(*first), 2));
	map_sort(&map, greatest_first);
	assert_ptr_equal(map.entries[1], first);
	assert_ptr_equal(map_get_within(&map, *first, sizeof(*first), 2), first);
	map_free(&map);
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
		cmocka_unit_test(files_are_read_by_line),
	};

	return cmocka_run_group_tests_name("base", tests, enter_folder, remove_folder);
}
