// SPDX-License-Identifier: GPL-2.0
/* Whatever is packed comes back as it was, within the room that was promised. */
#include <stdlib.h>

#include "watch/history.h"

#include "common.h"

/* Every buffer has its exact size, for the sanitizer to guard. Returns the packed size. */
static size_t round_trip(const void *data, size_t size)
{
	unsigned char *room = must_alloc(DELTA_BOUND(size));
	void *plain = memcpy(must_alloc(size), data, size), *back = must_alloc(size);
	size_t packed = delta_encode(room, plain, size);

	room = must_have(realloc(room, packed + DELTA_SLACK));
	delta_decode(back, size, room);
	assert_int_equal(memcmp(back, data, size), 0);
	free(room);
	free(plain);
	free(back);
	return packed;
}

static void requests_shrink(void **state)
{
	for (unsigned int i = 1; i <= 100; i++)
		add_request(&chunk, i, i * MSEC, MSEC + i);
	assert_in_range(round_trip(chunk.data, chunk.size), 1, chunk.size / 3);
}

static void records_may_be_cut_anywhere(void **state)
{
	add_request(&chunk, 1, 0, MSEC);
	add_request(&chunk, 2, SEC, MSEC);
	for (size_t size = 0; size <= chunk.size; size += 8)
		round_trip(chunk.data, size);
}

/* Headers that never repeat, of one word each. */
static void the_worst_case_fits(void **state)
{
	struct sketch_header headers[1000];

	for (unsigned int i = 0; i < ARRAY_SIZE(headers); i++)
		headers[i] = (struct sketch_header){ .flags = i, .size = 8 };
	assert_int_equal(round_trip(headers, sizeof(headers)) + 8, DELTA_BOUND(sizeof(headers)));
}

static void noise_comes_back(void **state)
{
	__u64 words[4096];

	for (unsigned int sparseness = 1; sparseness <= 64; sparseness++) {
		for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
			words[i] = (__u64)random() << 33 ^ random();
			words[i] = random() % sparseness ? ~0ULL : words[i] >> random() % 64;
		}
		round_trip(words, sizeof(words));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(requests_shrink),
		TEST(records_may_be_cut_anywhere),
		TEST(the_worst_case_fits),
		TEST(noise_comes_back),
	};

	return cmocka_run_group_tests_name("delta", tests, NULL, NULL);
}
