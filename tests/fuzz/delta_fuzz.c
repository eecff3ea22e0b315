// SPDX-License-Identifier: GPL-2.0
/* The input is decoded as deltas, and is also encoded as records. So is what it decodes to. */
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "capture/delta.h"
#include "uapi/sketch.h"

static struct chunk input, deltas, records, back;

/* Nothing may change but a slice's balance, which becomes 0. */
static void check_round_trip(const struct chunk *chunk)
{
	const size_t balance_at = offsetof(struct sketch_slice, balance) / sizeof(__u32);
	const __u32 *before = (const void *)chunk->data, *after = (const void *)back.data;

	if (!delta_encode(&deltas, chunk))
		return;
	assert(delta_decode(&back, &deltas) && back.size == chunk->size);
	for (size_t i = 0; i < chunk->size / sizeof(__u32); i++)
		assert(after[i] == before[i] ||
		       (!after[i] && i >= balance_at &&
			(__u16)before[i - balance_at] == SKETCH_REC_SLICE));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size > CHUNK_MAX_DATA)
		return 0;
	input.type = CHUNK_RECORDS;
	input.size = size;
	memcpy(input.data, data, size);
	check_round_trip(&input);
	if (delta_decode(&records, &input))
		check_round_trip(&records);
	return 0;
}
