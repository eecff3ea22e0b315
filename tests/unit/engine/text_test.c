// SPDX-License-Identifier: GPL-2.0
/* How names, durations and objects are spelled. */
#include "export/text.h"
#include "machine.h"

static void assert_escaped(const char *name, size_t size, const char *expected)
{
	char out[64];

	assert_int_equal(ske_escape(out, size, name), strlen(expected));
	assert_string_equal(out, expected);
}

static void separators_and_controls_are_escaped(void **state)
{
	assert_escaped("kworker/u8:3", 64, "kworker/u8:3");
	assert_escaped("a b=c>d\\", 64, "a\\x20b\\x3dc\\x3ed\\x5c");
	assert_escaped("\n\033[2J\177", 64, "\\x0a\\x1b[2J\\x7f");
	assert_escaped("\xc2\x9b", 64, "\\xc2\\x9b");
	assert_escaped("\xe2\x80\xae", 64, "\\xe2\\x80\\xae");
}

static void only_valid_utf8_passes(void **state)
{
	assert_escaped("\xc3\xa9\xe6\x97\xa5\xf0\x9f\x90\xa7", 64,
		       "\xc3\xa9\xe6\x97\xa5\xf0\x9f\x90\xa7");
	assert_escaped("\xc0\xaf", 64, "\\xc0\\xaf");
	assert_escaped("\xed\xa0\x80", 64, "\\xed\\xa0\\x80");
	assert_escaped("\xf4\x90\x80\x80", 64, "\\xf4\\x90\\x80\\x80");
	assert_escaped("x\xe6\x97", 64, "x\\xe6\\x97");
}

static void a_long_name_is_cut_between_characters(void **state)
{
	assert_escaped("abc", 1, "");
	assert_escaped("a b", 5, "a");
	assert_escaped("a b", 6, "a\\x20");
	assert_escaped("a\xc3\xa9", 3, "a");
}

static void durations_round_into_the_next_unit(void **state)
{
	char out[SKE_DURATION_TEXT];

	assert_string_equal(ske_duration_text(out, 0), "0 ns");
	assert_string_equal(ske_duration_text(out, 999), "999 ns");
	assert_string_equal(ske_duration_text(out, 1000), "1.0 us");
	assert_string_equal(ske_duration_text(out, 1249999), "1.2 ms");
	assert_string_equal(ske_duration_text(out, 1250000), "1.3 ms");
	assert_string_equal(ske_duration_text(out, 99949), "99.9 us");
	assert_string_equal(ske_duration_text(out, 99950), "100 us");
	assert_string_equal(ske_duration_text(out, 999499), "999 us");
	assert_string_equal(ske_duration_text(out, 999500), "1.0 ms");
	assert_string_equal(ske_duration_text(out, ~0ULL), "18446744074 s");
}

static void objects_are_spelled_as_documented(void **state)
{
	static const struct {
		u32 kind;
		u64 object;
		const char *name, *text;
	} cases[] = {
		{ SKETCH_KIND_FUTEX, 0x7f3a1c000b40, "futex", "0x7f3a1c000b40" },
		{ SKETCH_KIND_PIPE, 12, "pipe", "pipe:[12]" },
		{ SKETCH_KIND_TCP, 80, "tcp", "tcp:80" },
		{ SKETCH_KIND_UDP, 53, "udp", "udp:53" },
		{ SKETCH_KIND_UNIX, 7, "unix", "socket:[7]" },
		{ SKETCH_KIND_EVENTFD, ~0ULL, "eventfd", "eventfd:[18446744073709551615]" },
		{ SKETCH_KIND_SYSV, 0, "sysv", "msg:0" },
		{ SKETCH_KIND_SYSV, SKETCH_SYSV_SEM | 3, "sysv", "sem:3" },
		{ SKETCH_KIND_BLOCK, 259 << 20 | 2, "block", "dev:259:2" },
		{ SKETCH_KIND_BLOCK, 0, "block", "-" },
		{ SKETCH_KIND_IRQ, 1, "irq", "-" },
		{ SKETCH_KINDS, 1, "other", "-" },
	};
	char out[SKE_OBJECT_TEXT];
	u32 i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(ske_kind_name(cases[i].kind), cases[i].name);
		assert_string_equal(ske_object_text(out, cases[i].kind, cases[i].object),
				    cases[i].text);
	}
	assert_string_equal(ske_reason_name(SKETCH_WHY_LOCK), "lock");
	assert_string_equal(ske_reason_name(SKETCH_REASONS), "other");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(separators_and_controls_are_escaped),
		cmocka_unit_test(only_valid_utf8_passes),
		cmocka_unit_test(a_long_name_is_cut_between_characters),
		cmocka_unit_test(durations_round_into_the_next_unit),
		cmocka_unit_test(objects_are_spelled_as_documented),
	};

	return cmocka_run_group_tests_name("text", tests, NULL, NULL);
}
