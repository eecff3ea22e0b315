// SPDX-License-Identifier: GPL-2.0
#include "common.h"

struct chunk chunk;
struct capture *capture;
struct report report;
struct error error;

int start_test(void **state)
{
	chunk.size = 0;
	add_names(&chunk);
	capture = capture_new();
	report = (struct report){};
	error = (struct error){};
	return 0;
}

int end_test(void **state)
{
	report_free(&report);
	capture_free(capture);
	return 0;
}

void load(void)
{
	assert_int_equal(capture_put(capture, &chunk, &error), 0);
	chunk.size = 0;
}

void put_chunk(enum chunk_type type, __u64 now_ns)
{
	chunk.type = type;
	chunk.now_ns = now_ns;
	assert_int_equal(capture_put(capture, &chunk, &error), 0);
	chunk.size = 0;
}

void put_text(enum chunk_type type, const char *text)
{
	chunk.size = strlen(text);
	memcpy(chunk.data, text, chunk.size);
	put_chunk(type, T0);
}

void ask(enum subject subject, __u64 id)
{
	load();
	assert_int_not_equal(capture->state, CAPTURE_DAMAGED);
	report_free(&report);
	report_make(&report, capture, (struct query){ subject, id, ANY_SHAPE, 10 });
}

void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' is not in: %s", part, text);
}
