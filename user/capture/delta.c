// SPDX-License-Identifier: GPL-2.0
/*
 * A record is much like the last one of its type from the same tier, once its times are counted
 * from each other. So only the fields that differ are stored, and there is no search as in zstd.
 * A slice's balance, which only the stitcher needs, is left out. All other bytes come back as they
 * were, even if they are no records.
 *
 * A part is a sketch's head, one of its members, or any other record.
 */
#include <endian.h>
#include <string.h>

#include "capture/delta.h"
#include "lib/util.h"
#include "uapi/sketch.h"

typedef __u64 __attribute__((may_alias)) word;

#define SLOT_BITS	9
#define SLOTS		(1 << SLOT_BITS)
#define MOST_WORDS	32
#define MOST_PLAIN	255	/* words */
/* The top byte of a real header is zero. */
#define HEADER_BYTES	7
/* This leaves room for one more part, and for a whole word to be stored or loaded after it. */
#define MOST_ENCODED	(CHUNK_MAX_DATA - 2 * sizeof(word) * MOST_PLAIN)

/*
 * The two codes of a part have the top bit of its slot added. A greater code is a step: the index
 * of a half word times 4, plus the length of its difference less 1.
 */
enum code { CODE_PART = 0, CODE_NEW_PART = 2, CODE_WORDS = 4, FIRST_STEP = 8 };

/* A word is counted from nothing, from an earlier word of its part, or from one of these. */
enum origin { FROM_CLOCK = MOST_WORDS, FROM_SKETCH };

/* The word of a part that holds the field. */
#define AT(type, field)	(offsetof(struct sketch_##type, field) / sizeof(word))

/* All but @key are part of the file format. A record may grow without a change here. */
static const struct layout {
	unsigned char least;	/* words */
	unsigned char clock;	/* the word that sets the clock */
	unsigned char key;	/* the word that, with the header, chooses a slot */
	unsigned char origins[MOST_WORDS];
} layouts[] = {
	[SKETCH_REC_SKETCH] = {
		21, AT(sketch, start_ns), AT(sketch, shape), {
			[AT(sketch, start_ns)] = FROM_CLOCK,
		},
	},
	[SKETCH_REC_SLICE] = {
		20, AT(slice, sent_ns), AT(slice, tier), {
			[AT(slice, sketch)] = FROM_SKETCH,
			[AT(slice, sent_ns)] = FROM_CLOCK,
			[AT(slice, start_ns)] = AT(slice, sent_ns),
			[AT(slice, end_ns)] = AT(slice, start_ns),
			[AT(slice, until_ns)] = AT(slice, end_ns),
		},
	},
	[SKETCH_REC_WAIT] = {
		12, AT(wait, ran_ns), AT(wait, tier), {
			[AT(wait, start_ns)] = FROM_CLOCK,
			[AT(wait, woken_ns)] = AT(wait, start_ns),
			[AT(wait, ran_ns)] = AT(wait, woken_ns),
		},
	},
	[SKETCH_REC_QUEUE] = {
		13, AT(queue, ran_ns), AT(queue, tier), {
			[AT(queue, ran_ns)] = FROM_CLOCK,
		},
	},
	[SKETCH_REC_MESSAGE] = {
		12, AT(message, ns), AT(message, length), {
			[AT(message, ns)] = FROM_CLOCK,
		},
	},
};

/* Call @function with the type as a constant, so that its layout becomes straight code. */
#define for_type(type, function, ...) (							\
	(type) == SKETCH_REC_SLICE ? function(SKETCH_REC_SLICE, __VA_ARGS__) :		\
	(type) == SKETCH_REC_WAIT ? function(SKETCH_REC_WAIT, __VA_ARGS__) :		\
	(type) == SKETCH_REC_SKETCH ? function(SKETCH_REC_SKETCH, __VA_ARGS__) :	\
	(type) == SKETCH_REC_QUEUE ? function(SKETCH_REC_QUEUE, __VA_ARGS__) :		\
	(type) == SKETCH_REC_MESSAGE ? function(SKETCH_REC_MESSAGE, __VA_ARGS__) : 0)

/* Both sides keep this, and begin it afresh for each chunk. */
struct context {
	word clock, sketch;
	const word *latest[ARRAY_SIZE(layouts)];	/* the base that each type used last */
	word headers[SLOTS];				/* 0 while a slot is unused */
	word bases[SLOTS][MOST_WORDS];			/* its last part, less the origins */
};

static void context_begin(struct context *context)
{
	static const word blank[MOST_WORDS];

	memset(context, 0, offsetof(struct context, bases));
	for (size_t type = 0; type < ARRAY_SIZE(layouts); type++)
		context->latest[type] = blank;
}

static __always_inline struct sketch_header header_of(word first)
{
	struct sketch_header header;

	memcpy(&header, &first, sizeof(header));
	return header;
}

/* The words of a part with this header; 0 if they do not fit its layout, or the @left words. */
static __always_inline size_t words_in_part(unsigned int type, word header, size_t left)
{
	size_t least = layouts[type].least;
	size_t count = type == SKETCH_REC_SKETCH ? least : header_of(header).size / sizeof(word);

	return count >= least && count <= MOST_WORDS && count <= left ? count : 0;
}

static __always_inline void claim_slot(struct context *context, size_t slot, word header,
				       unsigned int type)
{
	context->headers[slot] = header;
	memmove(context->bases[slot], context->latest[type], sizeof(*context->bases));
}

static __always_inline word origin_of(const struct context *context, const word *part,
				      unsigned int origin)
{
	if (origin >= FROM_CLOCK)
		return origin == FROM_CLOCK ? context->clock : context->sketch;
	return origin ? part[origin] : 0;
}

static __always_inline void end_part(struct context *context, const word *part, const word *base,
				     unsigned int type)
{
	context->latest[type] = base;
	context->clock = part[layouts[type].clock];
	if (type == SKETCH_REC_SKETCH)
		context->sketch = part[AT(sketch, id)];
}

/* Stores a whole word, of which @bytes count. */
static __always_inline unsigned char *put_number(unsigned char *out, word value, size_t bytes)
{
	value = htole64(value);
	memcpy(out, &value, sizeof(value));
	return out + bytes;
}

/* Loads a whole word, and gives its first @bytes as a signed number. */
static __always_inline word get_number(const unsigned char *in, size_t bytes)
{
	unsigned int spare = 8 * (sizeof(word) - bytes);
	word value;

	memcpy(&value, in, sizeof(value));
	return (__s64)(le64toh(value) << spare) >> spare;
}

static __always_inline unsigned char *put_step(unsigned char *out, size_t half, __u32 difference)
{
	size_t last_byte;

	if (!difference)
		return out;
	/* The highest bit that differs from the one below it is the last that the sign needs. */
	last_byte = (31U ^ __builtin_clz(difference ^ difference << 1)) / 8;
	*out = half * 4 + last_byte;
	return put_number(out + 1, difference, last_byte + 1);
}

/* Many words hold two fields, so each half has its own step. */
static __always_inline unsigned char *put_word(unsigned char *out, word *base, size_t index,
					       word value)
{
	word difference = value - base[index];

	if (!difference)
		return out;
	base[index] = value;
	out = put_step(out, 2 * index, difference);
	difference -= (__s32)difference;
	return difference ? put_step(out, 2 * index + 1, difference >> 32) : out;
}

/* Returns the words encoded, or 0 if this is no such part. */
static __always_inline size_t put_part(unsigned int type, struct context *restrict context,
				       unsigned char **to, const word *restrict part, size_t left)
{
	const struct layout *layout = &layouts[type];
	size_t count = words_in_part(type, *part, left), slot;
	unsigned char *out = *to;
	word *base;

	if (!count || *part >> (8 * HEADER_BYTES - 1))
		return 0;
	slot = (*part * 31 + part[layout->key]) * 0x9e3779b97f4a7c15ULL >> (64 - SLOT_BITS);
	base = context->bases[slot];
	*out++ = CODE_PART + slot / 256;
	*out++ = slot;
	if (context->headers[slot] != *part) {
		out[-2] = CODE_NEW_PART + slot / 256;
		out = put_number(out, *part, HEADER_BYTES);
		claim_slot(context, slot, *part, type);
	}
#pragma GCC unroll 32
	for (size_t i = 1; i < layout->least; i++) {
		word value = part[i] - origin_of(context, part, layout->origins[i]);

		if (type == SKETCH_REC_SLICE && i == AT(slice, balance))
			value &= le64toh(~0ULL << 32);
		out = put_word(out, base, i, value);
	}
	for (size_t i = layout->least; i < count; i++)
		out = put_word(out, base, i, part[i]);
	end_part(context, part, base, type);
	*to = out;
	return count;
}

/* The size is only a hint, of where the next part may begin. */
static size_t put_plain(unsigned char **to, const word *part, const word *end)
{
	size_t count = min(header_of(*part).size / sizeof(word) ?: 1, (size_t)(end - part));
	unsigned char *out = *to;

	count = min(count, MOST_PLAIN);
	*out++ = CODE_WORDS;
	*out++ = count;
	*to = mempcpy(out, part, count * sizeof(word));
	return count;
}

bool delta_encode(struct chunk *deltas, const struct chunk *records)
{
	const word *part = (const word *)records->data, *end = part + records->size / sizeof(word);
	unsigned char *out = deltas->data;
	struct context context;

	if (records->type != CHUNK_RECORDS || records->size % sizeof(word))
		return false;
	context_begin(&context);
	while (part < end && out <= deltas->data + MOST_ENCODED)
		part += for_type(header_of(*part).type, put_part, &context, &out, part, end - part) ?:
			put_plain(&out, part, end);
	deltas->type = CHUNK_DELTAS;
	deltas->size = out - deltas->data;
	deltas->now_ns = records->now_ns;
	return deltas->size < min(records->size, MOST_ENCODED);
}

struct input {
	const unsigned char *at, *end;
};

/* Returns the words decoded, or 0 if the part is malformed. */
static __always_inline size_t get_part(unsigned int type, struct context *restrict context,
				       struct input *in, word *restrict part, size_t left,
				       size_t slot, word header)
{
	const struct layout *layout = &layouts[type];
	size_t count = words_in_part(type, header, left);
	word *base = context->bases[slot];

	if (!count)
		return 0;
	if (context->headers[slot] != header)
		claim_slot(context, slot, header, type);
	while (in->at < in->end && *in->at >= FIRST_STEP) {
		size_t code = *in->at, bytes = code % 4 + 1;

		base[code / 8] += get_number(in->at + 1, bytes) << (code & 4) * 8;
		in->at += 1 + bytes;
	}
	*part = header;
#pragma GCC unroll 32
	for (size_t i = 1; i < layout->least; i++)
		part[i] = base[i] + origin_of(context, part, layout->origins[i]);
	for (size_t i = layout->least; i < count; i++)
		part[i] = base[i];
	end_part(context, part, base, type);
	return count;
}

static __always_inline size_t get_any(struct context *context, struct input *in, word *part,
				      size_t left)
{
	size_t code = in->at[0], number = in->at[1], slot = code % 2 * 256 + number;
	word header = context->headers[slot];

	in->at += 2;
	if (code >= CODE_WORDS) {
		if (code > CODE_WORDS || number > left || in->at + number * sizeof(word) > in->end)
			return 0;
		memcpy(part, in->at, number * sizeof(word));
		in->at += number * sizeof(word);
		return number;
	}
	if (code >= CODE_NEW_PART) {
		header = get_number(in->at, HEADER_BYTES);
		in->at += HEADER_BYTES;
	}
	return for_type(header_of(header).type, get_part, context, in, part, left, slot, header);
}

bool delta_decode(struct chunk *records, const struct chunk *deltas)
{
	word *first = (word *)records->data, *part = first;
	struct input in = { deltas->data, deltas->data + deltas->size };
	struct context context;

	if (deltas->size >= MOST_ENCODED)
		return false;
	context_begin(&context);
	while (in.at < in.end) {
		size_t left = first + CHUNK_MAX_DATA / sizeof(word) - part;
		size_t count = get_any(&context, &in, part, left);

		if (!count)
			return false;
		part += count;
	}
	records->type = CHUNK_RECORDS;
	records->size = (part - first) * sizeof(word);
	records->now_ns = deltas->now_ns;
	return in.at == in.end;
}
