// SPDX-License-Identifier: GPL-2.0
/*
 * Delta compression of the stream's records for the history, where nearly all expire unread. A
 * record is much like the last one with the same header, so there is no search as in zstd and LZ4.
 * This takes a sixth of zstd's time and a third of LZ4's, for up to 1.6 times zstd's size. The
 * format never leaves the process.
 *
 * Records are cut into parts: a sketch's head, each of its members, or any other record. A part
 * is encoded as a byte that names the slot of its base, or NEW_BASE and its header; then a step for
 * each word that differs from the base's; then END. A step is a byte, with the number of words to
 * keep and the length of the difference, and then the difference.
 */
#include <endian.h>
#include <string.h>

#include "lib/util.h"
#include "uapi/sketch.h"
#include "watch/history.h"

#define SLOTS		255
#define NEW_BASE	SLOTS
#define END		0xff
/* So that no step is END. A longer record is several parts. */
#define MOST_WORDS	32

typedef __u64 __attribute__((may_alias)) word;

static const word blank[MOST_WORDS];

static unsigned int slot_of(word header)
{
	return (header * 0x9e3779b97f4a7c15ULL >> 32) * SLOTS >> 32;
}

/* Any word will do for a header: a wrong one only compresses badly. */
static size_t words_in_part(word first, size_t left)
{
	struct sketch_header header;

	memcpy(&header, &first, sizeof(header));
	if (header.type == SKETCH_REC_SKETCH)
		header.size = sizeof(struct sketch_sketch);
	return min(min(header.size / sizeof(word) ?: 1, MOST_WORDS), left);
}

static unsigned char *put_word(unsigned char *out, word value, size_t bytes)
{
	value = htole64(value);
	memcpy(out, &value, sizeof(value));
	return out + bytes;
}

static word get_word(const unsigned char *in, size_t bytes)
{
	word value;

	memcpy(&value, in, sizeof(value));
	return le64toh(value) & ~0ULL >> 8 * (sizeof(value) - bytes);
}

static unsigned char *put_steps(unsigned char *out, const word *part, const word *base,
				size_t count)
{
	for (size_t i = 1, next = 1; i < count; i++) {
		word difference = part[i] ^ base[i];
		size_t last_byte;

		if (!difference)
			continue;
		last_byte = (63 ^ __builtin_clzll(difference)) / 8;
		*out = (i - next) * 8 + last_byte;
		out = put_word(out + 1, difference, last_byte + 1);
		next = i + 1;
	}
	*out = END;
	return out + 1;
}

size_t delta_encode(unsigned char *encoded, const void *records, size_t size)
{
	const word *bases[SLOTS] = {}, *part = records, *end = part + size / sizeof(word);
	unsigned char *out = encoded;

	for (size_t count; part < end; part += count) {
		unsigned int slot = slot_of(*part);
		const word *base = bases[slot];

		count = words_in_part(*part, end - part);
		if (base && *base == *part) {
			*out++ = slot;
		} else {
			*out = NEW_BASE;
			out = put_word(out + 1, *part, sizeof(word));
			base = blank;
		}
		out = put_steps(out, part, base, count);
		bases[slot] = part;
	}
	return out - encoded;
}

static const unsigned char *take_steps(word *at, const unsigned char *in)
{
	while (*in != END) {
		size_t bytes = *in % 8 + 1;

		at += *in / 8 + 1;
		*at ^= get_word(in + 1, bytes);
		in += bytes + 1;
	}
	return in + 1;
}

void delta_decode(void *records, size_t size, const unsigned char *encoded)
{
	word *part = records, *end = part + size / sizeof(word);
	const word *bases[SLOTS] = {};

	for (size_t count; part < end; part += count) {
		const word *base = *encoded == NEW_BASE ? blank : bases[*encoded];
		word header = base == blank ? get_word(encoded + 1, sizeof(word)) : *base;

		count = words_in_part(header, end - part);
		memcpy(part, base, count * sizeof(word));
		*part = header;
		encoded = take_steps(part, encoded + 1 + (base == blank ? sizeof(word) : 0));
		bases[slot_of(header)] = part;
	}
}
