// SPDX-License-Identifier: GPL-2.0
/* The grammar of the control file. */
#include "export/parse.h"
#include "machine.h"

static struct ske_command request;

static const char *parse(const char *text)
{
	return ske_control_parse(text, strlen(text), &request);
}

static void one_write_holds_several_words(void **state)
{
	assert_null(parse(" pid=4194304\tcomm=a\\x20\\x3D\ncgroup=/x/y  budget=2.5% reset stop\n"));
	assert_int_equal(request.given,
			 SKE_SET_FILTER | SKE_SET_BUDGET | SKE_SET_RESET | SKE_SET_STOP);
	assert_int_equal(request.pid, 4194304);
	assert_int_equal(request.budget, 250);
	assert_string_equal(request.comm, "a =");
	assert_string_equal(request.cgroup, "/x/y");
}

static void an_empty_value_clears(void **state)
{
	assert_null(parse("pid=7 comm=x cgroup=/x budget=1 pid= comm= cgroup= budget="));
	assert_int_equal(request.given, SKE_SET_FILTER | SKE_SET_BUDGET);
	assert_false(request.pid || request.budget || request.comm[0] || request.cgroup[0]);
}

static void every_budget_reads_exactly(void **state)
{
	char text[32];
	u32 i;

	for (i = 0; i <= SKE_BUDGET_WHOLE; i++) {
		snprintf(text, sizeof(text), "budget=%u.%02u", i / 100, i % 100);
		assert_null(parse(text));
		assert_int_equal(request.budget, i);
	}
}

static void bad_words_are_refused(void **state)
{
	static const char * const bad[] = {
		"", "\n ", "go", "START", "starts", "start stop", "reset=1", "reset bogus", "pid",
		"pid=-1", "pid=1x", "pid=4194305", "pid=4294967297", "budget=100.01", "budget=101",
		"mode=schedx", "mode=1",
		"budget=.5", "budget=1.", "budget=0.001", "budget=%", "budget=1%%",
		"comm=0123456789abcdef", "comm=\\", "comm=\\x4", "comm=\\xg0", "comm=\\x00",
		"comm=\\n", "cgroup=relative",
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		if (!parse(bad[i]))
			fail_msg("accepted \"%s\"", bad[i]);
	assert_non_null(ske_control_parse("comm=a\0b", 8, &request));
}

static void the_limits_are_inclusive(void **state)
{
	char text[SKE_CONTROL_MAX + 1] = "cgroup=/";

	memset(text + 8, 'a', sizeof(text) - 8);
	assert_null(ske_control_parse(text, SKE_CONTROL_MAX, &request));
	assert_int_equal(strlen(request.cgroup), SKE_CONTROL_MAX - strlen("cgroup="));
	assert_non_null(ske_control_parse(text, sizeof(text), &request));
	assert_null(parse("comm=0123456789abcde"));
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_write_holds_several_words),
		cmocka_unit_test(an_empty_value_clears),
		cmocka_unit_test(every_budget_reads_exactly),
		cmocka_unit_test(bad_words_are_refused),
		cmocka_unit_test(the_limits_are_inclusive),
	};

	return cmocka_run_group_tests_name("control", tests, NULL, NULL);
}
