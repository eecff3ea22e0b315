// SPDX-License-Identifier: GPL-2.0
/* Numbers names and stacks while recording, and writes each into the capture once. */
#include <string.h>

#include "capture/facts.h"
#include "lib/hashmap.h"
#include "lib/util.h"
#include "record/stacks.h"

struct interned_name {
	const char *key;	/* its kind as a digit, and then its text */
	__u32 number;
};

struct interned_node {
	struct node_key {
		__u32 caller, name;
	} __packed key;
	__u32 number;
};

__u32 intern_name(struct interner *interner, enum symbol_kind kind, const char *text)
{
	char key[1 + SYMBOL_MAX_LEN] = { '0' + kind };
	struct interned_name *name;

	memcpy(key + 1, text, strnlen(text, SYMBOL_MAX_LEN - 1));
	name = hashmap_get_within(&interner->names, SYMBOLS_MAX_NAMES - 1, key);
	if (!name)
		return 0;
	name->number = name->number ?: interner->names.count;
	return name->number;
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
		used += strlen(interner->names.entries[i]->key) + 1;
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
		const char *key = interner->names.entries[interner->written_names]->key;
		unsigned char *kind = chunk->data + chunk->size;

		if (!put_bytes(chunk, key, strlen(key) + 1))
			break;
		*kind -= '0';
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
	return 0;
}

void interner_free(struct interner *interner)
{
	hashmap_free(&interner->names);
	hashmap_free(&interner->nodes);
}
