// SPDX-License-Identifier: GPL-2.0
/* Whatever is encoded comes back as it was, and malformed deltas are refused. */
#include <stdlib.h>

#include "capture/delta.h"

#include "common.h"

static struct chunk deltas, back;

static void assert_round_trip(void)
{
	assert_true(delta_encode(&deltas, &chunk));
	assert_true(delta_decode(&back, &deltas));
	assert_int_equal(memcmp(&back, &chunk, CHUNK_HEADER_SIZE + chunk.size), 0);
}

static void add_requests(unsigned int count)
{
	for (unsigned int i = 1; i <= count; i++)
		add_request(&chunk, i, i * MSEC, MSEC + i);
}

static __u64 random_word(void)
{
	__u64 value = (__u64)random() << 33 ^ (__u64)random() << 2 ^ random();

	return (__s64)value >> random() % 64;
}

static void requests_shrink(void **state)
{
	chunk.now_ns = T0;
	add_requests(100);
	assert_round_trip();
	assert_in_range(deltas.size, 1, chunk.size / 8);
}

/* Each of these would put the encoder out of step with the records, if it lost their ends. */
static void long_records_cost_only_themselves(void **state)
{
	struct sketch_tier tier = {};
	struct sketch_sketch *sketch;

	memset(tier.cgroup, 'x', sizeof(tier.cgroup));
	add_record(&chunk, SKETCH_REC_TIER, &tier, sizeof(tier));
	sketch = add_sketch(&chunk, (struct sketch_sketch){});
	while (sketch->header.size < 65536)
		add_slice(&chunk, sketch, (struct sketch_slice){ .nr_events = SKETCH_MAX_EVENTS });
	assert_round_trip();
	assert_in_range(deltas.size, 1, chunk.size / 12);
}

static void only_the_balance_is_left_out(void **state)
{
	struct sketch_slice *slice;

	add_requests(10);
	slice = add_slice(&chunk, add_sketch(&chunk, (struct sketch_sketch){}),
			  (struct sketch_slice){ .balance = ~0U, .holds = 1, .asked_tier = 0xffff });
	assert_true(delta_encode(&deltas, &chunk) && delta_decode(&back, &deltas));
	slice->balance = 0;
	assert_int_equal(memcmp(&back, &chunk, CHUNK_HEADER_SIZE + chunk.size), 0);
}

static void records_may_be_cut_anywhere(void **state)
{
	size_t whole;

	add_requests(10);
	whole = chunk.size;
	for (chunk.size = whole / 2 / 8 * 8; chunk.size <= whole; chunk.size += 8)
		assert_round_trip();
}

/* Every type and size of record, with any values in its fields, up to a full chunk. */
static void noise_comes_back(void **state)
{
	for (unsigned int sparseness = 2; sparseness < 20; sparseness++) {
		for (chunk.size = 0; chunk.size < CHUNK_MAX_DATA;) {
			enum sketch_record_type type = SKETCH_REC_SKETCH + random() % 6;
			size_t count = min(1 + (size_t)random() % 34, (CHUNK_MAX_DATA - chunk.size) / 8);
			__u64 words[34] = {};

			/* A head is always whole, so that no field is taken for a slice's header. */
			if (type == SKETCH_REC_SKETCH && count != sizeof(struct sketch_sketch) / 8)
				type = SKETCH_REC_WAIT;
			for (size_t i = 1; i < count; i++)
				words[i] = random() % sparseness ? 0 : random_word();
			if (type == SKETCH_REC_SLICE)
				words[offsetof(struct sketch_slice, balance) / 8] &= ~0ULL << 32;
			add_record(&chunk, type, words, 8 * count);
		}
		assert_round_trip();
	}
}

static void what_would_not_shrink_is_left_alone(void **state)
{
	add_requests(10);
	chunk.type = CHUNK_FACTS;
	assert_false(delta_encode(&deltas, &chunk));
	chunk.type = CHUNK_RECORDS;
	chunk.size -= 4;
	assert_false(delta_encode(&deltas, &chunk));
	chunk.size = CHUNK_MAX_DATA;
	memset(chunk.data, 0, chunk.size);
	assert_false(delta_encode(&deltas, &chunk));
	memset(chunk.data, 0xff, chunk.size);
	assert_false(delta_encode(&deltas, &chunk));
}

#define decodes(text)	decodes_bytes(text, sizeof(text) - 1)
#define NEW_WAIT	"\x03\x07\x06\0\0\0\x60\0\0"

static bool decodes_bytes(const char *bytes, size_t size)
{
	deltas.size = size;
	memcpy(deltas.data, bytes, size);
	return delta_decode(&back, &deltas);
}

/* Written by hand from Documentation/capture-format.rst. */
static void the_documented_format_decodes(void **state)
{
	const struct sketch_wait *waits = (const void *)back.data;

	assert_true(decodes(NEW_WAIT "\x2c\x05\x31\xe8\x03\x38\x14\x40\x03\x01\x07\x38\xfe"));
	assert_int_equal(back.size, 2 * sizeof(*waits));
	assert_int_equal(waits[0].waker_tid, 5);
	assert_int_equal(waits[0].ran_ns, 1023);
	assert_int_equal(waits[1].waker_tid, 5);
	assert_int_equal(waits[1].start_ns, 2023);
	assert_int_equal(waits[1].woken_ns, 2041);
}

static void malformed_deltas_are_refused(void **state)
{
	assert_true(decodes(NEW_WAIT));
	assert_false(decodes("\x01\x07"));			/* an unused slot */
	assert_false(decodes("\x03\x07\x06\0\0\0\x60"));	/* a cut header */
	assert_false(decodes(NEW_WAIT "\x31\xe8"));		/* a cut step */
	assert_false(decodes("\x31\xe8\x03"));			/* a step with no part */
	assert_false(decodes("\x03\x07\x06\0\0\0\x58\0\0"));	/* too short a wait */
	assert_false(decodes("\x03\x07\x06\0\0\0\x08\x01\0"));	/* too long a one */
	assert_false(decodes("\x03\x07\x03\0\0\0\x60\0\0"));	/* a type with no layout */
	assert_false(decodes("\x04\x01ghijklm"));
	assert_false(decodes("\x04\0"));
	assert_false(decodes("\x05\x01ghijklmn"));
}

static void deltas_cannot_outgrow_a_chunk(void **state)
{
	assert_true(decodes(NEW_WAIT));
	while (back.size + sizeof(struct sketch_wait) <= CHUNK_MAX_DATA) {
		memcpy(deltas.data + deltas.size, "\x01\x07", 2);
		deltas.size += 2;
		back.size += sizeof(struct sketch_wait);
	}
	assert_true(delta_decode(&back, &deltas));
	memcpy(deltas.data + deltas.size, "\x01\x07", 2);
	deltas.size += 2;
	assert_false(delta_decode(&back, &deltas));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(requests_shrink),
		TEST(long_records_cost_only_themselves),
		TEST(only_the_balance_is_left_out),
		TEST(records_may_be_cut_anywhere),
		TEST(noise_comes_back),
		TEST(what_would_not_shrink_is_left_alone),
		TEST(the_documented_format_decodes),
		TEST(malformed_deltas_are_refused),
		TEST(deltas_cannot_outgrow_a_chunk),
	};

	return cmocka_run_group_tests_name("delta", tests, NULL, NULL);
}
