// SPDX-License-Identifier: GPL-2.0
/* Numbers names and stacks while recording, and writes each into the capture once. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/facts.h"
#include "lib/hashmap.h"
#include "lib/util.h"
#include "record/stacks.h"

struct interned_name {
	const char *key;	/* its kind as a digit, and then its text */
	__u32 number;
	__u32 length;		/* of those; the key of a provisional name goes on */
};

struct interned_node {
	struct node_key {
		__u32 caller, name;
	} __packed key;
	__u32 number;
};

static __u32 number_of(struct interner *interner, const char *key, size_t length)
{
	struct interned_name *name =
		hashmap_get_within(&interner->names, SYMBOLS_MAX_NAMES - 1, key);

	if (!name)
		return 0;
	name->number = name->number ?: interner->names.count;
	name->length = length;
	return name->number;
}

__u32 intern_name(struct interner *interner, enum symbol_kind kind, const char *text)
{
	char key[1 + SYMBOL_MAX_LEN] = { '0' + kind };
	size_t length = strnlen(text, SYMBOL_MAX_LEN - 1);

	memcpy(key + 1, text, length);
	return number_of(interner, key, 1 + length);
}

/* No other SYMBOL_UNNAMED has a slash, being the last part of a path. */
__u32 intern_provisional(struct interner *interner, const char *text)
{
	char key[64];

	if (interner->names.count >= SYMBOLS_MAX_NAMES / 2 ||
	    interner->nodes.count >= SYMBOLS_MAX_NODES / 2) {
		interner->header.flags |= SYMBOLS_TOO_LARGE;
		return 0;
	}
	snprintf(key, sizeof(key), "%c%s/%zu", '0' + SYMBOL_UNNAMED, text, interner->names.count);
	return number_of(interner, key, strcspn(key, "/"));
}

void intern_rename(struct interner *interner, __u32 provisional, __u32 name)
{
	*array_add(interner->renames, interner->nr_renames) = (struct rename){ provisional, name };
}

__u32 intern_stack(struct interner *interner, const __u32 *names, unsigned int count)
{
	__u32 stack = NO_STACK;

	while (count--) {
		struct node_key key = { stack, names[count] };
		struct interned_node *node =
			hashmap_get_within(&interner->nodes, SYMBOLS_MAX_NODES - 1, key);

		if (!node) {
			interner->header.folded++;
			break;
		}
		node->number = node->number ?: interner->nodes.count;
		stack = node->number;
	}
	return stack;
}

static bool put_bytes(struct chunk *chunk, const void *data, size_t size)
{
	if (size > CHUNK_MAX_DATA - chunk->size)
		return false;
	memcpy(chunk->data + chunk->size, data, size);
	chunk->size += size;
	return true;
}

/* Nodes go only with, or after, the last of the names. */
static void fill(struct interner *interner, struct chunk *chunk)
{
	struct symbols_header header = interner->header;
	size_t used = sizeof(header);

	for (size_t i = interner->written_names; i < interner->names.count && used < CHUNK_MAX_DATA;
	     i++)
		used += interner->names.entries[i]->length + 1;
	header.nr_nodes = min(interner->nodes.count - interner->written_nodes,
			      span(used, CHUNK_MAX_DATA) / sizeof(struct stack_node));
	chunk->type = CHUNK_SYMBOLS;
	chunk->size = 0;
	put_bytes(chunk, &header, sizeof(header));
	for (size_t i = 0; i < header.nr_nodes; i++) {
		struct node_key key = interner->nodes.entries[interner->written_nodes++]->key;

		put_bytes(chunk, &(struct stack_node){ key.caller, key.name },
			  sizeof(struct stack_node));
	}
	for (; interner->written_names < interner->names.count; interner->written_names++) {
		const struct interned_name *name = interner->names.entries[interner->written_names];
		unsigned char *kind = chunk->data + chunk->size;

		if (!put_bytes(chunk, name->key, name->length + 1))
			break;
		kind[0] -= '0';
		kind[name->length] = '\0';
	}
}

static bool has_unwritten(const struct interner *interner)
{
	return !interner->began || interner->written_names < interner->names.count ||
	       interner->written_nodes < interner->nodes.count ||
	       memcmp(&interner->written, &interner->header, sizeof(interner->header));
}

int interner_flush(struct interner *interner, struct sink sink, struct chunk *chunk,
		   struct error *error)
{
	while (has_unwritten(interner)) {
		fill(interner, chunk);
		interner->began = true;
		interner->written = interner->header;
		if (sink.put(sink.target, chunk, error))
			return -1;
	}
	while (interner->nr_renames) {
		size_t count = min(interner->nr_renames, CHUNK_MAX_DATA / sizeof(struct rename));

		interner->nr_renames -= count;
		chunk->type = CHUNK_RENAMES;
		chunk->size = 0;
		put_bytes(chunk, interner->renames + interner->nr_renames,
			  count * sizeof(struct rename));
		if (sink.put(sink.target, chunk, error))
			return -1;
	}
	return 0;
}

void interner_free(struct interner *interner)
{
	hashmap_free(&interner->names);
	hashmap_free(&interner->nodes);
	free(interner->renames);
}
